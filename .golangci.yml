version: "2"
run:
  build-tags: [lab, openssh]
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  settings:
    lll:
      line-length: 160
      tab-width: 4
    # Imports run one way: cmd, then tui and executor, then internal, then inventory.
    depguard:
      rules:
        below-the-top: # nothing looks up
          files: ["**/internal/**", "**/inventory/*.go", "!$test"]
          deny:
            - pkg: github.com/kubehop/kubehop/tui
            - pkg: github.com/kubehop/kubehop/executor
        behind-the-interfaces: # only cmd chooses between a real and a simulated cluster
          files: ["**/executor/*.go", "**/internal/discover/*.go", "**/internal/rehearse/*.go", "**/tui/*.go", "!$test"]
          deny:
            - pkg: github.com/kubehop/kubehop/tui
            - pkg: github.com/kubehop/kubehop/executor
            - pkg: github.com/kubehop/kubehop/internal/remote
            - pkg: github.com/kubehop/kubehop/internal/node
            - pkg: github.com/kubehop/kubehop/internal/kube$
            - pkg: github.com/kubehop/kubehop/internal/etcd
            - pkg: github.com/kubehop/kubehop/internal/sim
            - pkg: github.com/kubehop/kubehop/internal/sandbox
        pure: # facts in, values out
          files: ["**/internal/cluster/*.go", "**/internal/work/*.go", "**/internal/schedule/*.go", "**/internal/plan/*.go", "**/internal/preflight/*.go", "**/internal/kubeadmconfig/*.go", "**/internal/retired/*.go", "**/internal/diagnose/*.go", "!$test"]
          deny:
            - pkg: os
            - pkg: net/http
            - pkg: github.com/kubehop/kubehop/internal/remote
            - pkg: github.com/kubehop/kubehop/internal/node
            - pkg: github.com/kubehop/kubehop/internal/kube$
            - pkg: github.com/kubehop/kubehop/internal/etcd
            - pkg: github.com/kubehop/kubehop/internal/sim
            - pkg: github.com/kubehop/kubehop/internal/journal
            - pkg: github.com/kubehop/kubehop/internal/backup
            - pkg: github.com/kubehop/kubehop/internal/bundle
        checks-before-plan: # the checks read each node's work, and the plan reads their repairs
          files: ["**/internal/preflight/*.go", "!$test"]
          deny:
            - pkg: github.com/kubehop/kubehop/internal/plan
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
