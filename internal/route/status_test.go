package route

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestBothAxesAreShownWithTheirSources(t *testing.T) {
	facts := clusterAt("1.29.3")
	facts.Distributions, facts.InventoryVersions.Distribution = furyctlRecord("v1.29.1"), "1.29.1"
	readings, disagreements := Versions(facts)
	for _, want := range []Reading{
		{"kube-apiserver", "cp2", "v1.29.3", "the running pod's image"},
		{"kubelet", "w1", "v1.29.3", "the Node's status"},
		{"kubeadm-config", "", "v1.29.3", "ConfigMap kube-system/kubeadm-config"},
		{"kubeadm binary", "w2", "v1.29.3", "/usr/bin/kubeadm on disk"},
		{"KFD distribution", "", "v1.29.1", "Secret kube-system/furyctl-config"},
		{"wished distribution", "", "1.29.1", "the inventory"},
	} {
		if !slices.Contains(readings, want) {
			t.Errorf("%v is missing from %v", want, readings)
		}
	}
	if len(disagreements) > 0 {
		t.Errorf("KFD 1.29.1 ships Kubernetes 1.29.3, yet: %q", disagreements)
	}
}

func TestDisagreements(t *testing.T) {
	for want, change := range map[string]func(*cluster.Facts){
		"API servers differ: v1.29.3 on cp1; v1.28.7 on cp2": func(f *cluster.Facts) { runAt(f.Nodes[1], "1.28.7", cluster.APIServer) },
		"kube-scheduler differs from its node's API server":  func(f *cluster.Facts) { runAt(f.Nodes[1], "1.28.7", cluster.Scheduler) },
		"kubeadm-config says v1.30.1":                        func(f *cluster.Facts) { f.Config.Version = ver("1.30.1") },
		"kube-proxy runs v1.28.7":                            func(f *cluster.Facts) { f.KubeProxy.Image = "kube-proxy:v1.28.7" },
		"v1.29.3: v1.28.7 on w1":                             func(f *cluster.Facts) { f.Nodes[2].Kubelet = ver("1.28.7") },
		"w1 (v1.30.1) is ahead of the control plane":         func(f *cluster.Facts) { f.Nodes[2].Kubelet = ver("1.30.1") },
		"next restart: v1.30.1 on w2":                        func(f *cluster.Facts) { f.Hosts[3].Kubelet.Version = ver("1.30.1") },
		"nor the control plane: v1.30.1 on w2":               func(f *cluster.Facts) { f.Hosts[3].Kubeadm.Version = ver("1.30.1") },
		"ships Kubernetes v1.28.7, but the cluster runs":     func(f *cluster.Facts) { f.Distributions = furyctlRecord("v1.28.1") },
		"names Kubernetes v1.30.1, but the cluster runs":     func(f *cluster.Facts) { f.InventoryVersions.Kubernetes = "v1.30.1" },
		"looks like a distribution's version":                func(f *cluster.Facts) { f.InventoryVersions.Kubernetes = "2.4.0" },
		"1.29.4 looks like a KFD version": func(f *cluster.Facts) {
			f.Distributions, f.InventoryVersions.Kubernetes = furyctlRecord("v1.29.1"), "1.29.4"
		},
		"1.29.10 looks like a Kubernetes version": func(f *cluster.Facts) {
			f.Distributions, f.InventoryVersions.Distribution = furyctlRecord("v1.29.1"), "1.29.10"
		},
	} {
		facts := clusterAt("1.29.3")
		change(facts)
		_, disagreements := Versions(facts)
		expectText(t, strings.Join(disagreements, "\n"), want)
	}
}

func TestNodesThatAgreeShareARow(t *testing.T) {
	facts := clusterAt("1.29.3")
	facts.Nodes[2].Kubelet = ver("1.28.7")
	readings, _ := Versions(facts)
	var text string
	for _, row := range Agreements(readings) {
		text += row.What + " " + row.Version + " " + row.Where() + "\n"
	}
	expectText(t, text, "kubelet v1.29.3 cp1, cp2, w2\nkubelet v1.28.7 w1\nkubeadm-config v1.29.3 \n")
}
