version: 2
project_name: kubehop

before:
  hooks: [make extras]

builds:
  - main: ./cmd/kubehop
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }} -X main.commit={{ .FullCommit }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*
      - test/lab/README.md # the manual links to these two
      - internal/schedule/projects.yaml
      - {src: "extras/kubehop.*", dst: completions, strip_parent: true}
      - {src: "extras/man/*", dst: man, strip_parent: true}

nfpms:
  - formats: [deb, rpm]
    description: Upgrade kubeadm clusters over SSH, one minor at a time
    homepage: https://github.com/kubehop/kubehop
    maintainer: The kubehop project
    license: Apache-2.0
    section: admin
    contents:
      - {src: extras/kubehop.bash, dst: /usr/share/bash-completion/completions/kubehop}
      - {src: extras/kubehop.zsh, dst: /usr/share/zsh/vendor-completions/_kubehop, packager: deb}
      - {src: extras/kubehop.zsh, dst: /usr/share/zsh/site-functions/_kubehop, packager: rpm}
      - {src: extras/kubehop.fish, dst: /usr/share/fish/vendor_completions.d/kubehop.fish}
      - {src: "extras/man/*", dst: /usr/share/man/man1/}
      - {src: LICENSE, dst: /usr/share/doc/kubehop/copyright}
      - {src: LICENSE, dst: /usr/share/doc/kubehop/LICENSE}
      - {src: README.md, dst: /usr/share/doc/kubehop/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/kubehop/CHANGELOG.md}
      - {src: CONTRIBUTING.md, dst: /usr/share/doc/kubehop/CONTRIBUTING.md}
      - {src: "docs/*", dst: /usr/share/doc/kubehop/docs/}
      - {src: test/lab/README.md, dst: /usr/share/doc/kubehop/test/lab/README.md}
      - {src: internal/schedule/projects.yaml, dst: /usr/share/doc/kubehop/internal/schedule/projects.yaml}

checksum:
  name_template: checksums.txt

release:
  github: {owner: kubehop, name: kubehop}
