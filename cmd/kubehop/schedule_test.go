package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func TestAPlanShowsTheScheduleInEveryFormat(t *testing.T) {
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
	preview.Facts.Survey.Installed = []cluster.InstalledAddon{
		{Name: "cert-manager", Version: cluster.VersionOf("1.16.5"), Method: cluster.AddonByManifest},
		{Name: "Calico", Version: cluster.VersionOf("3.29.1"), Method: cluster.AddonByHelm,
			Releases: []cluster.AddonRelease{{Name: "calico", Namespace: "tigera", Chart: "tigera-operator", Status: "deployed"}}},
	}
	preview = opened.Replan(preview, preview.Route(), preview.Options)
	noScript := func(cluster.Step) string { return "" }

	var brief, text, markdown strings.Builder
	if err := present.Plan(preview, noScript).WriteText(&brief); err != nil {
		t.Fatal(err)
	}
	wantWords(t, brief.String(), "Calico 3.29 -> 3.31 hop 2 by Helm; no rollback", "by you: it was installed from manifests", "leaves out 2 upgrades",
		"Also due add-ons: add --whole-stack", "addons: - These network plugins and add-ons are installed (Calico")
	if err := present.PlanInFull(preview, noScript).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	wantWords(t, text.String(), "Calico 3.29 -> 3.31, before hop 2 to v3.31.7, by Helm: tigera/calico to tigera-operator v3.31.7; no rollback",
		"to v1.17.4, by you: it was installed from manifests", "Without --upgrade-addons, this run leaves out 2 upgrades", "BLOCKER addon-out-of-range")
	if err := present.ChangeRequest(preview, noScript).WriteMarkdown(&markdown); err != nil {
		t.Fatal(err)
	}
	wantWords(t, markdown.String(), "## Schedule of add-ons", "| Calico 3.29 → 3.31, before hop 2 | to v3.31.7")
	written, err := json.Marshal(newPlanReport(preview, noScript).Schedule)
	if err != nil {
		t.Fatal(err)
	}
	wantWords(t, string(written),
		`"from":"v3.29.1","to":"v3.31.7","hop":{"kubernetes":"v1.33.13"},"hopNumber":2,"at":"before-control-plane","by":"helm"`, `"gaps":[]`)
}
