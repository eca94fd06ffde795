version: 1
mirrors:
  packages: https://mirror.example.com/kubernetes
  packagesKey: 0123456789ABCDEF0123456789ABCDEF01234567
  binaries: https://mirror.example.com/release
  images: registry.example.com/kubernetes
  etcd: https://mirror.example.com/etcd
patches: /etc/kubernetes/patches
addons:
  - {name: settings, path: addons, at: before-control-plane, kubernetes: "1.32", timeout: 15m}
hooks:
  - {name: patch, at: drained, on: node, distribution: 2.5.0, timeout: 30m, run: unattended-upgrade}
groups:
  - {name: databases, nodes: [db-1, "disk in (ssd, nvme)"], maxUnavailable: 1}
