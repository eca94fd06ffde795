package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/report"
)

// planFormat1 holds a plan in two sittings for the demo's cluster with two workers, and its configuration.
const planFormat1 = "testdata/stored/plan-1/"

func TestAStoredPlanOpensWholeAndIsCarriedOutInTwoSittings(t *testing.T) {
	saved, err := approval.Read(planFormat1 + "plan.json")
	text, readErr := os.ReadFile(planFormat1 + "plan.json")
	settings, loadErr := config.Load(planFormat1 + "kubehop.yaml")
	if err != nil || readErr != nil || loadErr != nil {
		t.Fatal(err, readErr, loadErr)
	}
	wantWhole(t, text, saved.Plan)

	flags, store := &clusterFlags{ticket: saved.Plan.Ticket, follow: followFlags{approval: saved}}, journal.Store{Dir: t.TempDir()}
	flags.options.given.Settings = settings
	simulated, open := simulate("healthy", store.Dir, flags)
	for _, want := range []string{"v1.32.13", "v1.33.13"} {
		opened, err := open(t.Context(), "", nil, func(cluster.Event) {})
		if err == nil {
			_, err = flags.reach(t.Context(), opened)
			opened.Close()
		}
		if err != nil || simulated.State().Config.String() != want {
			t.Fatalf("at %s, want %s: %v", simulated.State().Config, want, err)
		}
	}
	runs, err := store.Histories(onlyCluster(t, store))
	var out strings.Builder
	if err != nil || len(runs) != 1 || report.New(runs[0]).Document().WriteMarkdown(&out) != nil {
		t.Fatal(runs, err)
	}
	wantWords(t, out.String(), "| Status | done |", "| Ticket | CHG-1042 |", "| Its digest | "+saved.Digest+" |", "under the ticket CHG-1042")
}

func TestTheChangeRequestHasTheSittingsWithTheirCommands(t *testing.T) {
	command, flags := newPlanCommand(), &clusterFlags{inventory: "my hosts.ini", ticket: "CHG-7"}
	_, open := simulate("healthy", t.TempDir(), flags)
	opened, err := open(t.Context(), "", nil, func(cluster.Event) {})
	if err != nil || command.Flags().Set("user", "ops") != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	preview, err := opened.Preview(t.Context(), cluster.Target{Kubernetes: "1.33"}, cluster.DefaultOptions())
	save := saveFlags{out: filepath.Join(t.TempDir(), "plan.json"), window: 10 * time.Minute}
	if err == nil {
		err = save.book(t.Context(), command, flags, opened, preview)
	}
	var out strings.Builder
	if err != nil || present.ChangeRequest(preview, func(cluster.Step) string { return "" }).WriteMarkdown(&out) != nil {
		t.Fatal(err)
	}
	wantWords(t, out.String(), "| Ticket | CHG-7 |", "| Digest | "+preview.Approval.Digest+" |", "### Sitting 2 of 2", "| Leaves | every node at v1.32.13 |",
		"kubehop upgrade -i 'my hosts.ini' --user ops --plan "+save.out+" --plan-digest "+preview.Approval.ShortDigest()+" --sitting 2 --stop-by 10m")
}

func TestJourneySavesAPlanAndCarriesOutItsFirstSitting(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "plan") //nolint:usetesting // a short path, which no screen folds
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "plan.json")
	term := startOnTerminal(t, 80, 24, "demo --instant --to 1.33 --ticket CHG-7")
	term.Sees("[Cluster]").Types(keyEnter).Sees("[Path]").Types(keyEnter).Sees("[Findings]", "w save the plan").Types("w")
	term.Sees("Length of a window").Types("10m" + keyEnter).Sees("Sitting 2").Types("\x15" + file + keyEnter).Sees("The plan is saved").Types("q").Exits(0)

	term = startOnTerminal(t, 80, 24, "demo --instant --plan "+file)
	term.Sees("as the saved plan has them", "CHG-7").Types(keyEnter).Sees("enter start", "1 of 2 ends after").Types("yes" + keyEnter)
	term.Sees("[Summary]", "This sitting is done").Types(keyEnter).Exits(0).Sees("--sitting 2")

	startOnTerminal(t, 80, 24, "demo --instant --workers 4 --plan "+file).Sees("worker4: joined", "q quit").Types("q").Exits(3)
}
