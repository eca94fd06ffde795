package main

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func TestTheChangeRequestSaysWhatBlocksAndHowToGoBack(t *testing.T) {
	_, open := simulate("blocker", "/srv/state", &clusterFlags{})
	opened, err := open(t.Context(), "", nil, func(cluster.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	preview, err := opened.Preview(t.Context(), cluster.Target{Kubernetes: "1.33"}, cluster.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := present.ChangeRequest(preview, func(cluster.Step) string { return "echo ```" }).WriteMarkdown(&out); err != nil {
		t.Fatal(err)
	}
	wantWords(t, out.String(), "blocked by drain-budget", "v1.31.4 → v1.32.13 → v1.33.13", "| Estimate | about", "### BLOCKER drain-budget", "| Fix | kubectl",
		"### Hop 2: v1.32.13 → v1.33.13", "| cp1, cp2, cp3, worker1, worker2 |", "copied to /srv/state/clusters/", "kubehop rollback", "````text echo ``` ````")
}
