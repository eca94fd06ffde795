apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: demo
controlPlaneEndpoint: api.demo.invalid:6443
imageRepository: registry.k8s.io
kubernetesVersion: v1.32.3
