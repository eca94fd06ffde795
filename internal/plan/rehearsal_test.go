package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// toRehearse returns a control plane and three workers at 1.25, and the inputs of three hops.
func toRehearse(change func(nodes []*cluster.Node)) (hops []Input, nodes []*cluster.Node) {
	version := cluster.VersionOf("1.25.3")
	for _, name := range []string{"cp1", "w1", "w2", "w3"} {
		flags := "--hostname-override=" + name + " --container-runtime=remote"
		host := &cluster.Host{
			Name: name, NodeName: name, KubeletArgs: strings.Fields(flags), Install: cluster.Install{Method: cluster.Apt, Arch: "amd64"},
			Survey: &cluster.HostSurvey{
				KubeletConfig:    cluster.File{Text: "providerID: " + name},
				KubeletFlagFiles: []cluster.File{{Path: cluster.KubeadmFlagsFile, Text: `ARGS="` + flags + `"`}},
			},
		}
		nodes = append(nodes, &cluster.Node{Name: name, Host: host, Kubelet: version, Ready: true})
	}
	nodes[0].Host.Manifests = cluster.Manifests{cluster.APIServer: "server", cluster.EtcdPod: "etcd"}
	change(nodes)
	facts := &cluster.Facts{Objects: cluster.Objects{Nodes: nodes, Config: cluster.KubeadmConfig{Version: version}}}
	var route []cluster.Hop
	for _, next := range cluster.Map([]string{"1.26.3", "1.27.16", "1.28.15"}, cluster.VersionOf) {
		route, version = append(route, cluster.Hop{Release: cluster.Release{Kubernetes: next}, From: cluster.Release{Kubernetes: version}}), next
	}
	return cluster.Map(route, func(hop cluster.Hop) Input {
		return Input{Facts: facts, Hop: hop, Route: route, Options: cluster.Options{Ignore: []string{cluster.FindingRejected}}}
	}), nodes
}

func TestOneNodeIsRehearsedForEachKubeletConfiguration(t *testing.T) {
	for want, change := range map[string]func([]*cluster.Node){
		"cp1 w1 w2 w3":   func([]*cluster.Node) {},
		"cp1 w1 | w3 w2": func(nodes []*cluster.Node) { nodes[2].Host.Cgroup, nodes[3].Host.Cgroup = 1, 1 }, // w3 has the copy
		"cp1 w3 w2 | w1": func(nodes []*cluster.Node) { nodes[1].Host.Survey.KubeletConfig.Text = "maxPods: 5" },
		"cp1 w3 w1 | w2": func(nodes []*cluster.Node) { nodes[2].Host.KubeletArgs = []string{"--v=2"} },
	} {
		hops, nodes := toRehearse(change)
		host := nodes[3].Host
		if !strings.Contains(want, "|") {
			host = nodes[0].Host
		}
		hop := Rehearsal(hops, nodes[0], host).Hops[2]
		if got := strings.Join(cluster.Map(hop.Nodes, func(trial cluster.NodeTrial) string { return strings.Join(trial.Nodes, " ") }), " | "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		for _, step := range hop.Downloads {
			if slices.Contains(step.SkipImages, "kube-apiserver") == (step.Host == host.Name) {
				t.Errorf("%s: %s skips %v", want, step.Host, step.SkipImages)
			}
		}
	}
}

func TestALaterHopIsRehearsedOnWhatTheEarlierOnesLeave(t *testing.T) {
	hops, nodes := toRehearse(func(nodes []*cluster.Node) { nodes[3].Host.Survey = nil })
	patch := cluster.DefaultPatchesDir + "/etcd_kubehop+json.yaml"
	hops[1].Repairs = []cluster.Repair{{Kind: cluster.WriteFile, Node: "cp1", Path: patch, After: "a patch"}}
	planned := Rehearsal(hops, nodes[0], nodes[0].Host)
	trial := planned.Hops[1].Nodes[0]
	if !slices.Equal(trial.Patches, []cluster.File{{Path: patch, Text: "a patch"}}) || len(planned.Hops[0].Nodes[0].Patches) > 0 {
		t.Errorf("the patches are %v", trial.Patches)
	}
	if !slices.Contains(trial.Repaired, cluster.File{Path: cluster.KubeadmFlagsFile, Text: `ARGS="--hostname-override=cp1"`}) {
		t.Errorf("kubeadm 1.26 has not cleaned %v", trial.Repaired)
	}
	if !slices.Equal(planned.Unsurveyed, []string{"w3"}) {
		t.Error(planned.Unsurveyed)
	}
}

func TestARehearsalMakesNoNodeTrustAKey(t *testing.T) {
	hops, nodes := toRehearse(func(nodes []*cluster.Node) { nodes[0].Host.Survey.Source.Key = "a new key" })
	hop := Rehearsal(hops, nodes[0], nodes[0].Host).Hops[0]
	for _, step := range append(hop.Downloads, hop.Nodes[0].Files, hop.Nodes[0].Start) {
		if step.Install.Method != cluster.Binaries || step.Source.Key != "" || step.Kind == cluster.StepRepositoryKey {
			t.Errorf("%+v", step)
		}
	}
}

func TestABundleIsDeliveredAsWholeAsTheUpgradeNeedsIt(t *testing.T) {
	hops, nodes := toRehearse(func([]*cluster.Node) {})
	hops[0].Options.Bundle = "/bundle.zip"
	steps := Rehearsal(hops, nodes[0], nodes[1].Host).Hops[0].Downloads
	for _, step := range cluster.Filter(steps, func(step cluster.Step) bool { return step.Kind == cluster.StepDeliver }) {
		if slices.Contains(step.SkipImages, "pause") || slices.Contains(step.SkipImages, "kube-apiserver") {
			t.Errorf("%s does not get %v", step.Host, step.SkipImages)
		}
	}
	if len(steps) != 4 {
		t.Errorf("want a delivery and an import on each of two hosts, got %d steps", len(steps))
	}
}
