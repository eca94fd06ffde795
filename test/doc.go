// Package test holds the end-to-end scenarios, which run kubehop against real kubeadm clusters in the lab.
//
// They need the build tag lab and root; lab/README.md has the command. They check the results by asking the cluster.
package test
