package executor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/sim"
)

// download lets change alter the preview first.
func (w *world) download(target string, p process, request cluster.DownloadRequest, change ...func(*cluster.Preview)) (*cluster.Download, error) {
	session, err := w.open(p)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	preview, err := session.Preview(w.contextOf(p), cluster.Target{Kubernetes: target}, cluster.DefaultOptions().With(p.options))
	if err != nil {
		return nil, err
	}
	for _, alter := range change {
		alter(preview)
	}
	return session.Download(w.contextOf(p), preview, request)
}

func (w *world) downloads(target string, p process) *cluster.Download {
	w.Helper()
	result, err := w.download(target, p, cluster.DownloadRequest{})
	if w.must(err); len(result.Faults()) > 0 {
		w.Fatal(result.Faults())
	}
	return result
}

func (w *world) downloadedOn(name string) string {
	host, err := w.Connect(nil).Hosts().Inspect(w.Context(), name)
	w.must(err)
	downloads, _ := host.JobVersions()
	return fmt.Sprint(downloads)
}

func TestADownloadChangesNothingAndEachHopStillVerifies(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		result := w.downloads("1.35", process{fault: func(op sim.Op) error {
			if op.Name == "Start" && op.Step != cluster.StepStage || slices.Contains([]string{"Cordon", "Taint", "Evict", "Snapshot"}, op.Name) {
				t.Errorf("a download did %+v", op)
			}
			return nil
		}})
		const all = "[v1.33.4 v1.34.3 v1.35.2]"
		if len(result.Nodes) != 3 || fmt.Sprint(result.Nodes[2].Releases) != all || w.downloadedOn("worker2") != all {
			t.Fatalf("%+v", result)
		}
		if summary := w.succeeds(w.resume(process{})); summary.ID != "" {
			t.Errorf("it has left a run: %+v", summary)
		}

		w.succeeds(w.upgrade("1.33", process{}))
		w.succeeds(w.maintain(process{options: cluster.Options{Reboot: true}}))
		if left := w.downloadedOn("worker2"); left != "[v1.34.3 v1.35.2]" {
			t.Errorf("a shorter upgrade and a maintenance have left %s", left)
		}
		w.succeeds(w.upgrade("1.35", process{}))
		w.isAt("1.35.2")
		verified := cluster.Filter(w.seen(cluster.StepDone), func(e cluster.Event) bool { return e.Message == "verify the downloaded programs and images" })
		if len(verified) != 9 {
			t.Errorf("three nodes have verified three hops %d times", len(verified))
		}
	})
}

func TestADownloadFetchesRuntimesAndEtcdAndBeginsNoHop(t *testing.T) {
	spec := sim.Spec{ControlPlanes: 3, Workers: 1, Version: v("1.33.4"), StackedEtcd: v("3.5.21"), Pace: briskPace}
	spec.Runtime = sim.Runtime{Version: v("1.6.20"), Origin: cluster.OriginArchive}
	inWorldOf(t, spec, func(w *world) {
		p := process{options: cluster.Options{UpgradeEtcd: cluster.EtcdAsNeeded, UpgradeRuntime: "1.7.35"}}
		w.downloads("1.34", p)
		session, err := w.open(p)
		w.must(err)
		facts, err := session.Status(w.Context())
		w.must(err)
		session.Close()
		var names []string
		for _, job := range facts.Nodes[0].Host.Jobs {
			kind, _, _ := strings.Cut(job.Name, ".")
			names = append(names, kind)
		}
		if fmt.Sprint(slices.Compact(names)) != "[stage stage-etcd stage-runtime]" || facts.Nodes[0].MidHop(v("1.34.3")) {
			t.Errorf("jobs: %v", facts.Nodes[0].Host.Jobs)
		}
		w.succeeds(w.upgrade("1.34", p))
		w.isAt("1.34.3")
	})
}

func TestANodeThatCannotDownloadHoldsUpNoOther(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.FailNext("worker1", cluster.StepStage, "error: something unheard of")
		result, err := w.download("1.34", process{}, cluster.DownloadRequest{})
		w.must(err)
		faults := result.Faults()
		if len(faults) != 1 || faults[0].Node != "worker1" || len(faults[0].Releases) > 0 || !strings.Contains(faults[0].Fault, "unheard of") {
			t.Fatalf("%+v", result)
		}
		if strings.Contains(faults[0].Fix, "resume") || w.downloadedOn("worker2") != "[v1.33.4 v1.34.3]" {
			t.Errorf("%+v", result)
		}
		w.downloads("1.34", process{})
	})
}

func TestADownloadRefusesWithoutRoomOrConsentToAKey(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		free := func(bytes int64) func(*cluster.Preview) {
			return func(preview *cluster.Preview) {
				disk := cluster.Disk{Mount: "/", Size: 20 << 30, Free: bytes}
				preview.Facts.Workers()[0].Host.Survey.Disks = map[cluster.DiskUse]cluster.Disk{cluster.DiskStaging: disk, cluster.DiskImages: disk}
			}
		}
		_, err := w.download("1.35", process{}, cluster.DownloadRequest{}, free(1<<30))
		w.ends(err, cluster.Refused, "too little free space")
		_, err = w.download("1.35", process{}, cluster.DownloadRequest{}, free(4400<<20))
		w.ends(err, cluster.Refused, "may evict pods", "--allow-low-disk")

		_, err = w.download("1.35", process{}, cluster.DownloadRequest{LowDisk: true}, free(1<<30))
		w.ends(err, cluster.Refused, "too little free space")

		needsKey := func(preview *cluster.Preview) {
			facts := preview.Facts
			facts.Workers()[0].Host.Survey.Source = cluster.Source{Key: "text", Fingerprint: "ABCD"}
			preview.Plans[0] = plan.Hop(plan.Input{Facts: facts, Hop: preview.Plans[0].Hop, Options: preview.Options})
		}
		_, err = w.download("1.33", process{}, cluster.DownloadRequest{}, needsKey)
		w.ends(err, cluster.Refused, "worker1", "ABCD", "--trust-keys")
		if left := w.downloadedOn("cp1"); left != "[]" {
			t.Errorf("a refusal has left %s", left)
		}
		_, err = w.download("1.33", process{}, cluster.DownloadRequest{TrustKeys: true, LowDisk: true}, needsKey, free(2<<30))
		w.must(err)
	})
}

func TestADownloadAndAnUpgradeLockEachOtherOut(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		var upgradeErr, downloadErr error
		w.downloads("1.33", process{fault: when("cp1", cluster.StepStage, func() { _, upgradeErr = w.upgrade("1.33", process{stateDir: t.TempDir()}) })})
		w.ends(upgradeErr, cluster.Locked)
		w.succeeds(w.upgrade("1.33", process{fault: when("cp1", cluster.StepStage, func() {
			_, downloadErr = w.download("1.34", process{stateDir: t.TempDir()}, cluster.DownloadRequest{})
		})}))
		w.ends(downloadErr, cluster.Locked)
	})
}

func TestAKilledDownloadIsRunAgainOrFollowedByTheUpgrade(t *testing.T) {
	for _, again := range []bool{true, false} {
		inWorld(t, 1, 1, func(w *world) {
			killed, _ := w.dying(process{}, deathAt("worker1", cluster.StepStage), func(p process) error {
				_, err := w.download("1.34", p, cluster.DownloadRequest{})
				return err
			})
			if !killed {
				t.Fatal("it was not killed")
			}
			if again {
				w.downloads("1.34", process{})
			}
			w.succeeds(w.upgrade("1.34", process{}))
			w.isAt("1.34.3")
		})
	}
}

func TestDownloadsBetweenSittingsAreRemovedWithoutTheHopsReceipts(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		point, err := cluster.ParseStopPoint("1.33,workers=1")
		w.must(err)
		first := w.succeeds(w.upgrade("1.35", process{adapt: func(config *Config) { config.StopAfter = point }}))
		time.Sleep(48 * time.Hour)
		w.downloads("1.35", process{})
		session, err := w.open(process{})
		w.must(err)
		removed, err := session.RemoveDownloads(w.Context())
		w.must(err)
		session.Close()
		if fmt.Sprint(removed.Hops) != "[v1.35.2]" || w.downloadedOn("worker1") != "[]" || w.node("worker1").Files == 0 {
			t.Errorf("%+v", removed)
		}
		if second := w.succeeds(w.resume(process{})); second.ID != first.ID || w.node("worker1").Drains != 3 {
			t.Errorf("the run %s went on as %s, with %+v", first.ID, second.ID, w.node("worker1"))
		}
		w.isAt("1.35.2")
	})
}

func TestARefusedHopLeavesTheLaterDownloads(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.downloads("1.34", process{})
		w.FailNext("cp1", cluster.StepValidateFlags, "error: something unheard of")
		_, err := w.upgrade("1.34", process{})
		w.ends(err, cluster.Refused)
		if left := w.downloadedOn("cp1"); left != "[v1.34.3]" {
			t.Errorf("left: %s", left)
		}
	})
}

func TestDownloadsAreNothingToRollBack(t *testing.T) {
	inPacedWorld(t, 1, 1, briskPace, func(w *world) {
		w.downloads("1.34", process{})
		w.succeeds(w.upgrade("1.33", process{}))
		w.rollsBack()
		again, err := w.rollBack(process{}, "")
		if w.must(err); len(again.Plan.Phases) > 0 || w.downloadedOn("worker1") != "[v1.34.3]" {
			t.Errorf("with %s left, a second rollback does %+v", w.downloadedOn("worker1"), again.Plan.Phases)
		}
	})
}
