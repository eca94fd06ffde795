apiVersion: kubehop/v1
kind: Inventory
kubernetes: v1.34.3
defaults:
  user: ops
  keyFile: /keys/cluster
  jumps: [ops@gate.example.com]
hosts:
  - {name: cp1, address: 192.0.2.11, roles: [control-plane, etcd]}
  - {name: w1, address: 192.0.2.21, port: 2222, roles: [worker]}
  - root@192.0.2.22
