package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// healthy returns a fresh kubeadm cluster at the first version, with a route through the others.
// Its nodes are cp1 to cp3, w1 and w2.
func healthy(from string, hops ...string) Input { return healthyOf(3, 2, from, hops...) }

func healthyOf(controlPlanes, workers int, from string, hops ...string) Input {
	version := cluster.VersionOf(from)
	facts := &cluster.Facts{ID: "test", Time: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC), Survey: &cluster.Survey{}}
	facts.EtcdV2 = map[string]cluster.EtcdV2{}
	facts.StateDisk = cluster.Disk{Mount: "/state", Free: 100 << 30}
	facts.Config = cluster.KubeadmConfig{ClusterName: "kubernetes", Version: version, ImageRepository: "registry.k8s.io"}
	for i := range controlPlanes {
		addNode(facts, fmt.Sprint("cp", i+1), version, true)
	}
	for i := range workers {
		addNode(facts, fmt.Sprint("w", i+1), version, false)
	}
	in := Input{Facts: facts}
	for _, hop := range hops {
		next := cluster.VersionOf(hop)
		in.Route = append(in.Route, cluster.Hop{Release: cluster.Release{Kubernetes: next}, From: cluster.Release{Kubernetes: version}})
		version = next
	}
	addHostSurveys(in)
	return in
}

func addNode(facts *cluster.Facts, name string, version cluster.Version, controlPlane bool) {
	host := &cluster.Host{
		Name: name, NodeName: name, ListedRoles: []cluster.Role{cluster.RoleWorker},
		Kubeadm: cluster.Binary{Path: "/usr/bin/kubeadm", Version: version},
		Kubelet: cluster.Binary{Path: "/usr/bin/kubelet", Version: version},
		Install: cluster.Install{Method: cluster.Apt, Arch: "amd64"},
	}
	node := &cluster.Node{
		Name: name, Host: host, Kubelet: version, Ready: true, Runtime: "containerd://2.2.0",
		Labels: map[string]string{corev1.LabelHostname: name}, Annotations: map[string]string{},
	}
	object := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: node.Labels, Annotations: node.Annotations}}
	object.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("8Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	if controlPlane {
		const role = "node-role.kubernetes.io/control-plane"
		host.ListedRoles, node.Labels[role] = []cluster.Role{cluster.RoleControlPlane}, ""
		object.Spec.Taints = []corev1.Taint{{Key: role, Effect: corev1.TaintEffectNoSchedule}}
		host.Manifests, node.Pods = map[cluster.Component]string{}, map[cluster.Component]cluster.StaticPod{}
		for _, component := range cluster.Components() {
			host.Manifests[component] = ""
			node.Pods[component] = cluster.StaticPod{Image: "registry.k8s.io/" + string(component) + ":" + version.ImageTag(), Ready: true}
		}
		node.Pods[cluster.EtcdPod] = cluster.StaticPod{Image: "registry.k8s.io/etcd:3.5.32-0", Ready: true}
		facts.EtcdV2[name] = cluster.EtcdV2{}
		facts.Etcd.Members = append(facts.Etcd.Members, cluster.EtcdMember{
			Name: name, Host: name, Version: cluster.VersionOf("3.5.32"), Leader: name == "cp1", DBSize: 20 << 20,
		})
	}
	facts.Hosts, facts.Nodes = append(facts.Hosts, host), append(facts.Nodes, node)
	facts.Survey.Nodes = append(facts.Survey.Nodes, object)
}

func nodeNamed(in Input, name string) *cluster.Node {
	return in.Facts.Nodes[slices.IndexFunc(in.Facts.Nodes, func(n *cluster.Node) bool { return n.Name == name })]
}

// findingsOf runs only the one check, where that alone raises the finding.
func findingsOf(in Input, id string) []cluster.Finding {
	checks := slices.DeleteFunc(allChecks(), func(c check) bool { return c.id != id || c.run == nil })
	if len(checks) == 0 {
		checks = allChecks()
	}
	return slices.DeleteFunc(findings(in.prepared(), checks...), func(f cluster.Finding) bool { return f.ID != id })
}

// fires is reports for a severity that the check chooses itself, and must therefore declare for the manual.
func fires(t *testing.T, in Input, id string, severity cluster.Severity, texts ...string) cluster.Finding {
	t.Helper()
	checks := allChecks()
	documented := checks[slices.IndexFunc(checks, func(c check) bool { return c.id == id })].documentedSeverities()
	if len(in.Route) > 0 && !slices.Contains(documented, severity) {
		t.Errorf("%s is a %s, but its check declares only %v", id, severity, documented)
	}
	return reports(t, in, id, severity, texts...)
}

// reports returns the one finding with the ID. It must have the severity, and hold each of the texts somewhere.
func reports(t *testing.T, in Input, id string, severity cluster.Severity, texts ...string) cluster.Finding {
	t.Helper()
	found := findingsOf(in, id)
	if len(found) != 1 || found[0].Severity != severity {
		t.Fatalf("want one %s %s, got %+v", severity, id, found)
	}
	f := found[0]
	whole := strings.Join(slices.Concat(f.Nodes, f.Objects, []string{f.Hop.String(), f.Message, f.Detail, f.Fix, f.Repair}), "\n")
	for _, text := range texts {
		if !strings.Contains(whole, text) {
			t.Errorf("%s does not say %q:\n%s", id, text, whole)
		}
	}
	if f.Repair != "" && Validate(cluster.Options{Fix: []string{id}}) != nil {
		t.Errorf("%s offers a repair that its check does not describe, so --fix would refuse it", id)
	}
	if f.Message == "" || f.Fix == "" {
		t.Errorf("%s lacks a message or a fix: %+v", id, f)
	}
	return f
}

// silent fails if there is a finding with the ID.
func silent(t *testing.T, in Input, id string) {
	t.Helper()
	if found := findingsOf(in, id); len(found) > 0 {
		t.Errorf("want no %s, got %+v", id, found)
	}
}
