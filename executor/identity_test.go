package executor

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func TestAJournalIsNotFollowedOnceTheClusterHasGoneBack(t *testing.T) {
	stopAfterHop := func(session *Session, event cluster.Event) {
		if event.Type == cluster.HopDone {
			session.Stop()
		}
	}
	for name, stop := range map[string]func(*world){
		"between hops": func(w *world) {
			_, err := w.upgrade("1.34", process{on: stopAfterHop})
			w.ends(err, cluster.Stopped)
		},
		"in a hop": func(w *world) { w.kill("1.34", "worker2", cluster.StepKubelet) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, 2, func(w *world) {
				stop(w)
				time.Sleep(2 * cluster.LockLifetime)
				_, err := w.rollBack(process{stateDir: t.TempDir()}, w.latestBackup())
				w.must(err)

				_, err = w.resume(process{})
				w.ends(err, cluster.Refused, "v1.32.3", "kubehop upgrade")
				w.isAt("1.32.3")
				summary := w.succeeds(w.upgrade("1.34", process{}))
				if w.isAt("1.34.3"); len(summary.Backups) != 2 || summary.Backups[0].From.Kubernetes != v("1.32.3") {
					t.Errorf("the backups: %+v", summary.Backups)
				}
			})
		})
	}
}

// elsewhereHosts and elsewhereAPI show the simulated cluster at other addresses, and behind another endpoint.
type (
	elsewhereHosts struct{ cluster.Hosts }
	elsewhereAPI   struct{ cluster.API }
)

func (h elsewhereHosts) Inspect(ctx context.Context, name string) (*cluster.Host, error) {
	host, err := h.Hosts.Inspect(ctx, name)
	if err == nil {
		for component, text := range host.Manifests {
			host.Manifests[component] = strings.ReplaceAll(text, "sim-", "twin-")
		}
	}
	return host, err
}

func (a elsewhereAPI) Objects(ctx context.Context) (cluster.Objects, error) {
	objects, err := a.API.Objects(ctx)
	objects.Config.Endpoint = "api.twin.invalid:6443"
	return objects, err
}

// twin returns another cluster with the same keys and node names, seen from the same state directory.
func (w *world) twin(controlPlanes int) *world {
	spec := sim.Spec{ControlPlanes: controlPlanes, Workers: 2, Pace: 1, Clock: cluster.WallClock{}, Version: v("1.32.3")}
	spec.Offers = []cluster.Version{v("1.33.4")}
	return &world{T: w.T, Cluster: sim.New(spec), stateDir: w.stateDir}
}

func TestClustersWithTheSameKeysDoNotShareARun(t *testing.T) {
	consenting := process{options: cluster.Options{DeleteUnmanagedPods: true}}
	inWorld(t, 1, 2, func(w *world) {
		w.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
		first, err := w.upgrade("1.33", consenting)
		w.ends(err, cluster.Failed)

		twin := w.twin(1)
		_, err = twin.upgrade("1.33", process{adapt: func(config *Config) { config.API = elsewhereAPI{config.API} }})
		twin.ends(err, cluster.Refused, "api.twin.invalid:6443", "--state-dir")
		twin.isAt("1.32.3")

		second := twin.succeeds(twin.upgrade("1.33", process{adapt: func(config *Config) { config.Hosts = elsewhereHosts{config.Hosts} }}))
		if twin.isAt("1.33.4"); second.Options.DeleteUnmanagedPods || len(second.Backups) != 1 ||
			filepath.Dir(second.Backups[0].Dir) == filepath.Dir(first.Backups[0].Dir) {
			t.Errorf("the twin's run: %+v", second.Run)
		}
		if resumed := w.succeeds(w.resume(process{})); resumed.ID != first.ID {
			t.Errorf("the first cluster's run is lost: %+v", resumed.Run)
		}
		w.isAt("1.33.4")
	})
}

func TestATwinFindsItsOwnJournalWhileAControlPlaneIsDown(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		twin, p := w.twin(3), process{adapt: func(config *Config) { config.Hosts = elsewhereHosts{config.Hosts} }}
		twin.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
		failed, err := twin.upgrade("1.33", p)
		twin.ends(err, cluster.Failed)
		twin.CutPower("cp3", 1e6)
		session, err := twin.open(p)
		twin.must(err)
		defer session.Close()
		if found := session.LastRun(); found.ID != failed.ID {
			t.Errorf("found the run %+v", found)
		}
	})
}

func TestAHopIsFoundWithoutItsJournalWhereKubeletsWereAPatchAhead(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		for _, node := range w.State().Nodes {
			w.SetKubelet(node.Name, v("1.32.5"))
		}
		w.kill("1.33", "cp2", cluster.StepUpgradeNode)
		w.must(os.RemoveAll(w.stateDir))
		w.succeeds(w.upgrade("1.33", process{}))
		w.isAt("1.33.4")
	})
}
