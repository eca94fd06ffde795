version: 2
project_name: kubehop

builds:
  - main: ./cmd/kubehop
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }} -X main.commit={{ .FullCommit }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [README.md, docs/*]

checksum:
  name_template: checksums.txt
