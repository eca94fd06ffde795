package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func wantWords(t *testing.T, text string, all ...string) {
	t.Helper()
	for _, want := range all {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestStatusShowsAPartialRunInstallMethodsAndExternalEtcd(t *testing.T) {
	version := cluster.VersionOf("1.33.4")
	worker := &cluster.Host{Name: "w1", NodeName: "w1", Install: cluster.Install{Method: cluster.Zypper}}
	facts := &cluster.Facts{Hosts: []*cluster.Host{worker, {Name: "db1", Etcd: &cluster.EtcdService{}}}}
	facts.Nodes, facts.Config.ExternalEtcd = []*cluster.Node{{Name: "w1", Host: worker, Kubelet: cluster.VersionOf("1.32.3"), Ready: true}}, true
	facts.Partial = &cluster.PartialRun{Version: version, Target: cluster.Target{Kubernetes: "1.34"}, Left: 1, Operator: "root@bastion"}
	facts.Etcd.Members = []cluster.EtcdMember{
		{Name: "etcd-a", Host: "db1", Endpoint: "https://192.0.2.1:2379", Version: cluster.VersionOf("3.4.13"), Leader: true},
		{Name: "etcd-b", Endpoint: "https://192.0.2.2:2379", Fault: "connection refused"},
	}
	var out strings.Builder
	present.NewStatus(facts, nil, nil).WriteText(&out)
	for _, start := range []string{"HOST ", "w1 ", "db1 ", "etcd-a ", "kubelet ", "A run to "} {
		if !strings.Contains(out.String(), "\n"+start) {
			t.Errorf("no line has %q in its first column:\n%s", start, &out)
		}
	}
	wantWords(t, out.String(), "w1 w1 worker v1.32.3 zypper Ready", "db1 etcd reached, not a node",
		"A run to 1.34 left 1 node behind v1.33.4 on purpose (root@bastion",
		"etcd-a db1 https://192.0.2.1:2379 3.4.13 healthy, leader", "etcd-b (not in the inventory) https://192.0.2.2:2379 connection refused")
}

func TestStatusShowsBothAxesOfALargeCluster(t *testing.T) {
	version := cluster.VersionOf("1.29.3")
	facts := &cluster.Facts{Hosts: []*cluster.Host{{Name: "db1", ListedRoles: []cluster.Role{cluster.RoleEtcd}}, {Name: "lost", Err: errors.New("no route")}}}
	facts.Distributions = []cluster.DistributionRecord{{Name: "KFD", Version: "v1.28.1", Source: "Secret kube-system/furyctl-config"}}
	for i := range 50 {
		facts.Nodes = append(facts.Nodes, &cluster.Node{Name: fmt.Sprint("n", i), Kubelet: version})
	}
	facts.Nodes[0].Pods = map[cluster.Component]cluster.StaticPod{cluster.APIServer: {Image: "kube-apiserver:v1.29.3"}}
	report := present.NewStatus(facts, &cluster.Run{Route: []cluster.Hop{{Release: cluster.Release{Kubernetes: cluster.VersionOf("1.30.3")}}}}, nil)
	var out strings.Builder
	report.WriteText(&out)
	wantWords(t, out.String(),
		"Kubernetes v1.29.3, end of life 2025-02-28", "db1 etcd reached", "lost unreachable",
		"kubelet v1.29.3 n0, n1, n2, n3, n4 and 45 more", "KFD distribution v1.28.1 Secret kube-system/furyctl-config",
		"ships Kubernetes v1.28.7, but the cluster runs v1.29.3", "An upgrade to v1.30.3 is unfinished")
	if report.Hosts[1].Error != "no route" {
		t.Errorf("the unreachable host is %+v", report.Hosts[1])
	}
}
