package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestStatusShowsBothAxesOfALargeCluster(t *testing.T) {
	version := cluster.VersionOf("1.29.3")
	facts := &cluster.Facts{Hosts: []*cluster.Host{{Name: "db1", Hints: []string{"etcd"}}, {Name: "lost", Err: errors.New("no route")}}}
	facts.Distributions = []cluster.DistributionRecord{{Name: "KFD", Version: "v1.28.1", Source: "Secret kube-system/furyctl-config"}}
	for i := range 50 {
		facts.Nodes = append(facts.Nodes, &cluster.Node{Name: fmt.Sprint("n", i), Kubelet: version})
	}
	facts.Nodes[0].Pods = map[cluster.Component]cluster.StaticPod{cluster.APIServer: {Image: "kube-apiserver:v1.29.3"}}
	report := newStatusReport(facts, &cluster.Run{}, nil)
	var out strings.Builder
	report.write(&out)
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"Kubernetes v1.29.3, end of life 2025-02-28", "db1 etcd reached", "lost unreachable",
		"kubelet v1.29.3 n0, n1, n2, n3, n4 and 45 more", "KFD distribution v1.28.1 Secret kube-system/furyctl-config",
		"ships Kubernetes v1.28.7, but the cluster runs v1.29.3", "was not closed",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, out.String())
		}
	}
	if report.Hosts[1].Error != "no route" {
		t.Errorf("the unreachable host is %+v", report.Hosts[1])
	}
}
