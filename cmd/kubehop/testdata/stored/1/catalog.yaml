version: 1
name: Acme
releases:
  - {distribution: 2.4.0, kubernetes: v1.26.8+acme.1, coredns: v1.9.3_acme.4, etcd: v3.5.6_acme.2, upgradesTo: [2.5.0]}
  - {distribution: 2.5.0, kubernetes: v1.27.8+acme.1, coredns: v1.10.1_acme.1}
  - {distribution: 2.5.1, kubernetes: v1.27.9+acme.1}
