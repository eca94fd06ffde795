package sim

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim/graph"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keptCluster(t *testing.T, name string) (client *Client, dir string) {
	t.Helper()
	scenario, _ := ScenarioNamed(name)
	c, client := scenario.Build(Spec{ControlPlanes: 3, Workers: 2, Clock: cluster.WallClock{}, Pace: 1})
	dir = t.TempDir()
	must(t, c.KeepIn(dir, Demo{Scenario: name, Instant: true}))
	return client, dir
}

func loaded(t *testing.T, dir string) *Client {
	t.Helper()
	_, _, client, err := Load(dir)
	must(t, err)
	return client
}

// data returns all that is stored of a cluster, but for its clock.
func data(t *testing.T, c *Cluster) string {
	t.Helper()
	now, pace := c.now, c.spec.Pace
	c.now, c.spec.Pace = time.Time{}, 0
	text, err := graph.Encode(c)
	c.now, c.spec.Pace = now, pace
	must(t, err)
	return string(text)
}

func TestEveryFieldCanBeStored(t *testing.T) {
	if err := graph.Check[Cluster](); err != nil {
		t.Errorf(`%v; make it plain data, or tag it store:"-" and have Cluster.rebuild make it again`, err)
	}
}

func TestEveryScenarioIsReadAsItWasStored(t *testing.T) {
	for _, scenario := range Scenarios() {
		synctest.Test(t, func(t *testing.T) {
			client, dir := keptCluster(t, scenario.Name)
			time.Sleep(time.Hour)
			client.cluster.State()
			if want, got := data(t, client.cluster), data(t, loaded(t, dir).cluster); got != want {
				t.Errorf("%s was stored as\n%s\nand read as\n%s", scenario.Name, want, got)
			}
		})
	}
}

func TestWhatIsUnderWayEndsInTheStoredClusterAndGoesOnInTheLiveOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, dir := keptCluster(t, "healthy")
		apply := cluster.Step{Kind: cluster.StepUpgradeApply, Host: "cp1", Version: cluster.VersionOf("1.32.13")}
		must(t, client.Hosts().Start(t.Context(), apply, "first"))
		must(t, client.API().Cordon(t.Context(), "worker1"))
		pods, err := client.API().Evictable(t.Context(), "worker1")
		must(t, err)
		must(t, client.API().Evict(t.Context(), pods[0]))

		stored := loaded(t, dir)
		if state, err := stored.Hosts().State(t.Context(), apply); state != cluster.JobSucceeded {
			t.Errorf("the stored job is %v, %v", state, err)
		}
		if state, err := client.Hosts().State(t.Context(), apply); state != cluster.JobRunning || client.cluster.State().Config == apply.Version {
			t.Errorf("storing has taken the live job to %v, %v", state, err)
		}
		time.Sleep(time.Hour)
		client.cluster.State()
		if live, stored := data(t, client.cluster), data(t, stored.cluster); live != stored {
			t.Errorf("the live cluster ends as\n%s\nand the stored one as\n%s", live, stored)
		}
	})
}

func TestAStoredClustersCertificatesStillExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, dir := keptCluster(t, "years-behind")
		_, err := loaded(t, dir).API().Objects(t.Context())
		must(t, err)
		time.Sleep(13 * 24 * time.Hour)
		if _, err := loaded(t, dir).API().Objects(t.Context()); err == nil {
			t.Error("the API answers after its certificates have ended")
		}
	})
}

func TestOneProcessAtATimeChangesAStoredCluster(t *testing.T) {
	first, dir := keptCluster(t, "healthy")
	second := loaded(t, dir)
	refused := func(want string) {
		t.Helper()
		err := second.API().Cordon(t.Context(), "worker2")
		if cluster.OutcomeOf(err) != cluster.Locked || !strings.Contains(err.Error(), want) || second.cluster.byName["worker2"].cordoned {
			t.Errorf("got %v, want a refusal that says %q", err, want)
		}
	}
	_, err := second.API().Objects(t.Context())
	must(t, err)
	refused("is changing")
	must(t, first.API().Cordon(t.Context(), "worker1"))
	must(t, first.cluster.Release())
	refused("has changed")
	must(t, loaded(t, dir).API().Cordon(t.Context(), "worker2"))
}

func TestAChangeThatCannotBeStoredFails(t *testing.T) {
	client, dir := keptCluster(t, "healthy")
	must(t, os.Mkdir(filepath.Join(dir, FileName+".next"), 0o700))
	if err := client.API().Cordon(t.Context(), "worker1"); err == nil || !strings.Contains(err.Error(), "cannot be stored") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatIsNotAsWrittenIsRefused(t *testing.T) {
	_, dir := keptCluster(t, "healthy")
	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	must(t, err)
	for want, changed := range map[string][]byte{
		"checksum is wrong":          bytes.Replace(text, []byte("sim-1.invalid"), []byte("sim-9.invalid"), 1),
		"has format 2":               bytes.Replace(text, []byte(`"version":1`), []byte(`"version":2`), 1),
		"unexpected end":             text[:len(text)/2],
		"is not a simulated cluster": []byte("{}"),
	} {
		must(t, os.WriteFile(path, changed, 0o600))
		if _, _, _, err := Load(dir); cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheDemoStartsFromASupportedRelease(t *testing.T) {
	for day, want := range map[string]string{"2025-09-01": "v1.31.4", "2026-10-27": "v1.34.4", "2026-10-28": "v1.35.4"} {
		if at, err := time.Parse(time.DateOnly, day); err != nil || SupportedOn(at).String() != want {
			t.Errorf("%s: got %s, want %s; %v", day, SupportedOn(at), want, err)
		}
	}
	if start := SupportedOn(time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)); start.Minor() != KnownMinors().Last-1 {
		t.Errorf("with stale tables it starts at %s", start)
	}
}
