package report

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
)

var pages = flag.String("pages", "", "write the reports of the simulated runs into this directory, to look at")

// bastion runs the real executor on a simulated cluster at 1.32.3, in a bubble where waiting takes no time.
type bastion struct {
	*testing.T
	*sim.Cluster
	store   journal.Store
	options cluster.Options
	on      func(cluster.Event)
}

func onBastion(t *testing.T, controlPlanes, workers int, scenario func(*bastion)) {
	synctest.Test(t, func(t *testing.T) {
		offers := []cluster.Version{cluster.VersionOf("1.32.3"), cluster.VersionOf("1.33.4"), cluster.VersionOf("1.34.3")}
		spec := sim.Spec{ControlPlanes: controlPlanes, Workers: workers, Pace: 1, Clock: cluster.WallClock{}, Version: offers[0], Offers: offers}
		spec.StackedEtcd = cluster.VersionOf("3.5.32") // new enough for 1.34
		scenario(&bastion{T: t, Cluster: sim.New(spec), store: journal.Store{Dir: t.TempDir(), Volatile: true}, on: func(cluster.Event) {}})
	})
}

func (b *bastion) as(user string, do func(context.Context, *executor.Session) error) error {
	client := b.Connect(nil)
	session, err := executor.Open(b.Context(), executor.Config{
		Hosts: client.Hosts(), API: client.API(), Etcd: client.Etcd(), Helm: client.Helm(), Clock: cluster.WallClock{}, Store: b.store, Options: b.options,
		Inventory: b.Inventory(), InventoryPath: "/srv/hosts.ini", User: user, Bastion: "bastion", Emit: b.on,
	})
	must(b.T, err)
	defer session.Close()
	return do(b.Context(), session)
}

func (b *bastion) reach(user, target string) error {
	return b.as(user, func(ctx context.Context, session *executor.Session) error {
		_, err := session.Reach(ctx, cluster.Target{Kubernetes: target})
		return err
	})
}

func (b *bastion) clusterID() string {
	ids, err := b.store.ClusterIDs()
	must(b.T, err)
	return ids[0]
}

func (b *bastion) histories() []journal.History {
	all, err := b.store.Histories(b.clusterID())
	must(b.T, err)
	return all
}

func (b *bastion) report() *Report { all := b.histories(); return New(all[len(all)-1]) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// render returns a report in every format, by its file extension.
func render(t *testing.T, report *Report) map[string]string {
	var text, markdown, page bytes.Buffer
	document := report.Document()
	must(t, document.WriteText(&text))
	must(t, document.WriteMarkdown(&markdown))
	must(t, document.WriteHTML(&page))
	data, err := json.MarshalIndent(report, "", " ")
	must(t, err)
	all := map[string]string{"txt": text.String(), "md": markdown.String(), "html": page.String(), "json": string(data)}
	for extension, content := range all {
		if *pages != "" {
			must(t, os.WriteFile(filepath.Join(*pages, t.Name()+"."+extension), []byte(content), 0o600))
		}
	}
	return all
}

func wantEverywhere(t *testing.T, report *Report, words ...string) {
	t.Helper()
	for format, content := range render(t, report) {
		for _, word := range words {
			if !strings.Contains(content, word) {
				t.Errorf("%s lacks %q", format, word)
			}
		}
	}
}

func TestAFailureAndAResumeOnTheNextNight(t *testing.T) {
	onBastion(t, 3, 3, func(b *bastion) {
		b.Deploy("billing-db", 1, 1, 10)
		b.options = cluster.Options{Ignore: []string{"drain-budget"}, DeletePastBudget: []string{"shop/billing-db"}}
		b.FailNext("worker2", cluster.StepKubelet, "error: token=hunter2", "failed to write: No space left on device")
		if err := b.reach("day", "1.34"); err == nil || !strings.Contains(err.Error(), "hunter2") {
			t.Fatal("want a failure that quotes the command:", err)
		}
		failed := b.report()
		if failed.Status != Failed || !failed.Resumable || failed.After != failed.Before || failed.Hops[0].Status != Unfinished ||
			failed.Hops[1].Status != NotStarted {
			t.Errorf("%+v %+v", failed.Summary, failed.Hops)
		}
		time.Sleep(20 * time.Hour)
		must(b.T, b.reach("night", "1.34"))

		r := b.report()
		if r.Status != Done || r.Resumable || r.Before.String() != "v1.32.3" || r.After.String() != "v1.34.3" {
			t.Errorf("%+v", r.Summary)
		}
		if a := r.Attempts; len(a) != 2 || *a[0].Exit != 1 || a[0].Status != Failed || a[1].Operator != "night@bastion" || a[1].Status != Done {
			t.Errorf("%+v", a)
		}
		if len(r.Failures) != 1 || r.Failures[0].Node != "worker2" || len(r.Confirmations) != 3 || r.Confirmations[2].Hop != 2 {
			t.Errorf("%+v %+v", r.Failures, r.Confirmations)
		}
		if bad := slices.DeleteFunc(slices.Clone(r.Commands), Command.succeeded); len(bad) != 1 || bad[0].Node != "worker2" || bad[0].Exit == nil {
			t.Errorf("%+v", bad)
		}
		if !slices.ContainsFunc(r.Evictions, func(e Eviction) bool { return e.Deleted && strings.HasPrefix(e.Pod, "shop/billing-db") }) {
			t.Error("the deletion is missing")
		}
		if len(r.Nodes) != 6 || r.Nodes[2].Role != cluster.RoleControlPlane || r.Nodes[3].Role != cluster.RoleWorker ||
			r.Nodes[5].Kubelet != r.After.Kubernetes {
			t.Errorf("%+v", r.Nodes)
		}
		chart := r.timeline(1)
		second := slices.DeleteFunc(slices.Clone(r.Steps), func(step Step) bool { return step.Hop != 2 })
		lanes := r.lanes(second, newAxis(second))
		if !slices.IsSortedFunc(lanes[4:], func(a, b lane) int { return a.turn.Compare(b.turn) }) || lanes[4].turn.Equal(lanes[6].turn) {
			t.Error("the workers are not in the order of their turns")
		}
		if len(chart.Pauses) != 1 || chart.Pauses[0].Width > 10 || len(chart.Marks) != 1 || chart.Ticks[4].Label == chart.Ticks[0].Label {
			t.Errorf("the night between takes %+v", chart.Pauses)
		}

		archive, err := os.ReadFile(filepath.Join(r.Backups[0].Dir, "node-worker1.tar.gz"))
		must(b.T, err)
		wantEverywhere(b.T, r, "day@bastion", "night@bastion", "drain-budget", "kubeadm upgrade apply", fmt.Sprintf("%x", sha256.Sum256(archive)))
		if slices.ContainsFunc(b.histories()[0].Records, func(r journal.Record) bool { return strings.Contains(r.Message, "hunter2") }) {
			t.Error("the journal quotes a command's output")
		}
		for format, content := range render(b.T, r) {
			if strings.Contains(content, "hunter2") {
				t.Errorf("%s quotes a command's output", format)
			}
		}
	})
}

func TestARunInProgressAndTheSameRunKilled(t *testing.T) {
	onBastion(t, 1, 2, func(b *bastion) {
		var running *Report
		var written []byte
		var path string
		b.on = func(event cluster.Event) {
			if event.Type == cluster.StepStarted && event.Step == cluster.StepKubelet && event.Node == "worker1" {
				path = filepath.Join(b.store.Dir, "clusters", b.clusterID(), "journal.jsonl")
				running = b.report()
				written, _ = os.ReadFile(path)
			}
		}
		must(b.T, b.reach("ops", "1.33"))
		must(b.T, os.WriteFile(path, append(written, `{"crc32":1,"rec`...), 0o600))
		killed := b.report()
		for r, want := range map[*Report][2]Status{running: {Running, Running}, killed: {Killed, Unfinished}} {
			last := r.Steps[len(r.Steps)-1]
			if r.Status != want[0] || r.Attempts[0].Status != want[0] || last.Status != want[1] || last.Node != "worker1" || r.Resumable != (r == killed) {
				t.Errorf("%+v, %+v", r.Summary, last)
			}
			if !r.Nodes[1].Kubelet.IsZero() || r.Nodes[0].Kubelet.String() != "v1.33.4" {
				t.Errorf("%+v", r.Nodes)
			}
			wantEverywhere(b.T, r, string(want[0]), string(want[1]))
		}

		b.on = func(cluster.Event) {}
		time.Sleep(time.Hour)
		must(b.T, b.reach("ops", "1.33"))
		r := b.report()
		if cut := r.Steps[len(killed.Steps)-1]; r.Attempts[0].Status != Killed || cut.Status != Unfinished || cut.Seconds > 60 {
			t.Errorf("%+v, %+v", r.Attempts, cut)
		}
	})
}

func TestARollbackAndTheRunThatItEnded(t *testing.T) {
	onBastion(t, 1, 2, func(b *bastion) {
		b.FailNext("worker2", cluster.StepKubelet, "broken")
		if b.reach("ops", "1.33") == nil {
			t.Fatal("no failure")
		}
		must(b.T, b.as("ops", func(ctx context.Context, session *executor.Session) error {
			preview, err := session.PreviewRollback(ctx, "")
			if err == nil {
				_, err = session.RollBack(ctx, preview)
			}
			return err
		}))
		upgrade, back := New(b.histories()[0]), b.report()
		if upgrade.Status != Failed || upgrade.Resumable || upgrade.FollowedBy != back.Run {
			t.Errorf("%+v", upgrade)
		}
		if back.Kind != "rollback" || back.Status != Done || back.After.String() != "v1.32.3" || !back.Rollback.RestoresEtcd ||
			back.Nodes[0].Kubelet != back.After.Kubernetes {
			t.Errorf("%+v %+v", back.Summary, back.Nodes)
		}
		must(b.T, os.RemoveAll(upgrade.Backups[0].Dir))
		wantEverywhere(b.T, b.report(), "rollback", upgrade.Backups[0].SHA256, "no longer there", "unpack the backup")
	})
}

func TestManyWorkersBecomeThinLinesButForTheOneThatFailed(t *testing.T) {
	workers := 40
	if *pages != "" {
		workers = 197
	}
	onBastion(t, 3, workers, func(b *bastion) {
		unlucky := b.Inventory().Hosts[30].Name
		b.FailNext(unlucky, cluster.StepKubelet, "failed to write: No space left on device")
		if b.reach("ops", "1.33") == nil {
			t.Fatal("no failure")
		}
		time.Sleep(10 * time.Minute)
		must(b.T, b.reach("ops", "1.33"))
		var labelled []string
		for _, lane := range b.report().timeline(1).Lanes {
			if !lane.Thin {
				labelled = append(labelled, lane.Name)
			}
			for _, bar := range lane.Bars {
				if bar.X < 0 || bar.Width <= 0 || bar.X+bar.Width > 101 {
					t.Errorf("%+v", bar)
				}
			}
		}
		if !slices.Equal(labelled, []string{"(cluster)", "cp1", "cp2", "cp3", unlucky}) {
			t.Error(labelled)
		}
		wantEverywhere(b.T, b.report(), b.Inventory().Hosts[42].Name)
	})
}

func TestOnlyKubeletsThatMovedAreReportedAndWhereTo(t *testing.T) {
	kubeletOf := func(r *Report, name string) string {
		return r.Nodes[slices.IndexFunc(r.Nodes, func(node Node) bool { return node.Name == name })].Kubelet.String()
	}
	onBastion(t, 1, 2, func(b *bastion) {
		b.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
		if b.reach("day", "1.33") == nil {
			t.Fatal("the hop did not fail")
		}
		b.options.Nodes = []string{"worker1"}
		must(b.T, b.reach("night", "1.33"))
		if r := b.report(); kubeletOf(r, "worker1") != "v1.33.4" || kubeletOf(r, "worker2") != "" {
			t.Errorf("%+v", r.Nodes)
		}
	})
	onBastion(t, 1, 1, func(b *bastion) {
		b.options.Kubelets = cluster.FewestDrains
		must(b.T, b.reach("ops", "1.34"))
		must(b.T, b.as("ops", func(ctx context.Context, session *executor.Session) error {
			preview, err := session.PreviewRollback(ctx, "")
			if err == nil {
				_, err = session.RollBack(ctx, preview)
			}
			return err
		}))
		if r := b.report(); kubeletOf(r, "cp1") != "v1.32.3" || kubeletOf(r, "worker1") != "v1.32.3" {
			t.Errorf("%+v", r.Nodes)
		}
	})
}
