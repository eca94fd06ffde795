# The templates of tkg.yaml with two CoreDNS and etcd versions, from github.com/vmware/terraform-provider-vcd/issues/1248.
version: 1
name: TKG
releases:
  - distribution: 2.2.0
    kubernetes: v1.25.7+vmware.2
  - distribution: 2.4.0
    kubernetes: v1.25.13+vmware.1
    coredns: v1.10.1_vmware.7
    etcd: v3.5.7_vmware.6
  - distribution: 2.4.0
    kubernetes: v1.26.8+vmware.1
  - distribution: 2.4.0
    kubernetes: v1.27.5+vmware.1
  - distribution: 2.5.0
    kubernetes: v1.26.11+vmware.1
    coredns: v1.9.3_vmware.19
    etcd: v3.5.10_vmware.1
  - distribution: 2.5.0
    kubernetes: v1.27.8+vmware.1
  - distribution: 2.5.0
    kubernetes: v1.28.4+vmware.1
