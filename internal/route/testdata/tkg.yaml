# Seven Tanzu templates, as reported in github.com/vmware/terraform-provider-vcd/issues/1248.
version: 1
name: TKG
releases:
  - distribution: 2.2.0
    kubernetes: v1.25.7+vmware.2
  - distribution: 2.4.0
    kubernetes: v1.25.13+vmware.1
  - distribution: 2.4.0
    kubernetes: v1.26.8+vmware.1
  - distribution: 2.4.0
    kubernetes: v1.27.5+vmware.1
  - distribution: 2.5.0
    kubernetes: v1.26.11+vmware.1
  - distribution: 2.5.0
    kubernetes: v1.27.8+vmware.1
  - distribution: 2.5.0
    kubernetes: v1.28.4+vmware.1
