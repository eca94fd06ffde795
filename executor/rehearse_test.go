package executor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func (w *world) rehearse(target string, p process, request cluster.RehearsalRequest) (*cluster.Rehearsal, error) {
	w.Helper()
	// Only what comes after the preview meets the fault.
	var begun atomic.Bool
	if fault := p.fault; fault != nil {
		p.fault = func(op sim.Op) error {
			if !begun.Load() {
				return nil
			}
			return fault(op)
		}
	}
	p.adapt = func(config *Config) { config.Sandboxes = w.Connect(p.fault).Sandboxes() }
	session, err := w.open(p)
	if err != nil {
		w.Fatal(err)
	}
	defer session.Close()
	preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: target}, cluster.DefaultOptions().With(p.options))
	if err != nil {
		w.Fatal(err)
	}
	begun.Store(true)
	result, err := session.Rehearse(w.contextOf(p), preview, request)
	if _, open := w.Rehearsed(); len(open) > 0 {
		w.Errorf("a sandbox is still open on %v", open)
	}
	return result, err
}

// rehearses wants each hop's result, and each finding's severity, ID and hop.
func (w *world) rehearses(target string, options cluster.Options, hops string, findings ...string) *cluster.Rehearsal {
	w.Helper()
	result, err := w.rehearse(target, process{options: options}, cluster.RehearsalRequest{})
	if err != nil {
		w.Fatal(err)
	}
	w.wantRehearsal(result, hops, findings...)
	return result
}

func (w *world) wantRehearsal(result *cluster.Rehearsal, hops string, findings ...string) {
	w.Helper()
	results := cluster.Map(result.Hops, func(hop cluster.RehearsedHop) string {
		switch {
		case hop.Passed:
			return "passed"
		case hop.Tried:
			return "failed"
		}
		return "untried"
	})
	found := cluster.Map(result.Findings, func(f cluster.Finding) string { return string(f.Severity) + " " + f.Heading() })
	if strings.Join(results, " ") != hops || !slices.Equal(found, findings) {
		w.Fatalf("got %v with %q, want %s with %q\n%+v", results, found, hops, findings, result.Findings)
	}
}

// wantRehearsed wants these lines in this order, among others.
func (w *world) wantRehearsed(lines ...string) {
	w.Helper()
	log, _ := w.Rehearsed()
	for rest := log; len(lines) > 0; lines = lines[1:] {
		i := slices.Index(rest, lines[0])
		if i < 0 {
			w.Fatalf("%q is missing, or too early, in:\n%s", lines[0], strings.Join(log, "\n"))
		}
		rest = rest[i+1:]
	}
}

func TestARehearsalWalksTheRouteAndAsksTheClusterOnlyForASnapshot(t *testing.T) {
	inWorld(t, 3, 3, func(w *world) {
		w.SetSpareMemory("cp2", 9<<30)
		result, err := w.rehearse("1.34", process{fault: func(op sim.Op) error {
			if !slices.Contains([]string{"Room", "OpenSandbox", "Sandbox", "Snapshot"}, op.Name) {
				w.Errorf("the rehearsal has called %s", op.Name)
			}
			return nil
		}}, cluster.RehearsalRequest{})
		if err != nil {
			w.Fatal(err)
		}
		w.wantRehearsal(result, "passed passed")
		w.wantRehearsed("cp2: files of cp2", "cp2: restore v3.5.32", "cp2: etcd v3.5.32 and kube-apiserver v1.32.3",
			"cp2: migrate v1.33.4", "cp2: kubeadm v1.33.4", "cp2: kubelet v1.33.4", "cp2: trial v1.33.4", "cp2: kube-proxy v1.33.4",
			"cp2: etcd v3.5.32 and kube-apiserver v1.33.4", // kubeadm's own etcd is older
			"cp2: migrate v1.34.3", "cp2: kubelet v1.34.3", "cp2: etcd v3.6.5 and kube-apiserver v1.34.3")
		if log, _ := w.Rehearsed(); slices.ContainsFunc(log, func(line string) bool { return !strings.HasPrefix(line, "cp2: ") }) {
			w.Errorf("the nodes' kubelets are alike, and yet another host was used: %q", log)
		}
	})
}

func TestWhatARehearsalFinds(t *testing.T) {
	for name, test := range map[string]struct {
		flaw          sim.Flaw
		hops, finding string
	}{
		"kubeadm":    {sim.Flaw{Program: "kubeadm"}, "failed untried", "blocker target-rejects-flags, at v1.33.4"},
		"etcd":       {sim.Flaw{Program: "etcd"}, "failed untried", "blocker target-rejects-flags, at v1.33.4"},
		"scheduler":  {sim.Flaw{Program: "kube-scheduler"}, "failed failed", "blocker target-rejects-flags, at v1.33.4"},
		"kubelet":    {sim.Flaw{Program: "kubelet", Minor: 34}, "passed failed", "blocker target-rejects-flags, at v1.34.3"},
		"kube-proxy": {sim.Flaw{Program: "kube-proxy", Minor: 34}, "passed failed", "blocker target-rejects-flags, at v1.34.3"},
		"migration":  {sim.Flaw{Program: "migrate"}, "passed passed", "warning not-rehearsed, at v1.33.4"},
		"the data":   {sim.Flaw{Program: "kube-apiserver", OnData: true}, "failed untried", "blocker copy-does-not-start, at v1.33.4"},
		"today too":  {sim.Flaw{Program: "kube-apiserver", OnData: true, Minor: 32}, "failed untried", "blocker copy-does-not-start, at v1.33.4"},
		"unreadable": {sim.Flaw{Unreadable: "secrets/shop/key"}, "failed failed", "blocker object-unreadable, at v1.33.4"},
		"dropped":    {sim.Flaw{Dropped: "things.example/its words", Minor: 34}, "passed failed", "blocker object-dropped, at v1.34.3"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, 1, func(w *world) {
				if test.flaw.Words = "its words"; test.flaw.Minor == 0 {
					test.flaw.Minor = 33
				}
				w.AddFlaw(test.flaw)
				found := w.rehearses("1.34", cluster.Options{}, test.hops, test.finding).Findings[0]
				if !strings.Contains(found.Message+found.Detail+strings.Join(found.Objects, ""), "its words") {
					w.Errorf("the program's words are missing from %+v", found)
				}
				if strings.Contains(found.Detail, "present release does not start") != (test.flaw.Minor == 32) {
					w.Errorf("the detail is wrong about the present release: %s", found.Detail)
				}
			})
		})
	}
}

func TestAnAcceptedFindingPassesAHopOnlyIfThatWasTriedToItsEnd(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.AddFlaw(sim.Flaw{Minor: 33, Dropped: "things.example/a"})
		w.rehearses("1.33", cluster.Options{Ignore: []string{"object-dropped:things.example/a"}}, "passed", "blocker object-dropped, at v1.33.4 (accepted)")
	})
	inWorld(t, 1, 1, func(w *world) {
		w.AddFlaw(sim.Flaw{Minor: 33, Program: "etcd"})
		w.rehearses("1.34", cluster.Options{Ignore: []string{cluster.FindingRejected}}, "failed untried",
			"blocker not-rehearsed, at v1.33.4", "blocker target-rejects-flags, at v1.33.4 (accepted)")
	})
}

func TestARehearsalSaysOnceWhatItCouldNotTry(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.NeedNetwork(cluster.Reading{
			Sealed: map[string]int{"secrets": 7}, Converted: []string{"things.example"}, Aggregated: []string{"v1beta1.metrics.k8s.io"},
		})
		chart := &cluster.ChartStep{ChartMove: cluster.ChartMove{Action: cluster.ChartUpgrade, Chart: "shop", Version: "2.0.0"}}
		addons := []cluster.AddonSource{{Name: "shop", Helm: chart, At: cluster.AfterWorkers, Scope: cluster.Scope{Kubernetes: "1.34"}}}
		found := w.rehearses("1.34", cluster.Options{Settings: cluster.Settings{File: "simulated.yaml", Addons: addons}}, "passed passed",
			"warning not-rehearsed", "warning not-rehearsed, at v1.34.3", "info not-rehearsed").Findings
		objects := slices.Concat(found[0].Objects, found[1].Objects, found[2].Objects)
		if !slices.Equal(objects, []string{"secrets", "things.example", "shop", "v1beta1.metrics.k8s.io"}) || !strings.Contains(found[0].Message, "7 objects") {
			w.Errorf("%+v", found)
		}
	})
}

func TestTheCopysEtcdTakesTheStepsThatTheUpgradeWill(t *testing.T) {
	moving := cluster.Options{UpgradeEtcd: cluster.EtcdAsNeeded}
	inWorldOf(t, sim.Spec{ControlPlanes: 3, Version: v("1.33.4"), StackedEtcd: v("3.5.21")}, func(w *world) {
		w.rehearses("1.34", moving, "passed")
		w.wantRehearsed("cp1: restore v3.5.21", "cp1: etcd v3.5.32", "cp1: etcd v3.6.5 and kube-apiserver v1.34.3")
	})
	inWorldOf(t, sim.Spec{ControlPlanes: 3, Version: v("1.33.4"), ExternalEtcd: v("3.4.13")}, func(w *world) {
		w.rehearses("1.34", cluster.Options{}, "passed")
		w.wantRehearsed("cp1: restore v3.4.13", "cp1: etcd v3.4.13 and kube-apiserver v1.34.3")
		w.rehearses("1.34", moving, "passed")
		w.wantRehearsed("cp1: etcd v3.5.37", "cp1: etcd v3.6.18", "cp1: etcd v3.6.18 and kube-apiserver v1.34.3")
	})
}

func TestAddonsMeetTheAPIServerThatTheyWillInTheUpgrade(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		chart := &cluster.ChartStep{ChartMove: cluster.ChartMove{Action: cluster.ChartUpgrade, Chart: "shop", Version: "2.0.0"}}
		options := cluster.Options{Settings: cluster.Settings{File: "simulated.yaml", Addons: []cluster.AddonSource{
			{Name: "network", Path: "/network", At: cluster.BeforeControlPlane}, {Name: "ingress", Path: "/ingress", At: cluster.AfterControlPlane},
			{Name: "shop", Helm: chart, At: cluster.AfterWorkers, Scope: cluster.Scope{Kubernetes: "1.34"}},
		}}}
		w.AddFlaw(sim.Flaw{Minor: 33, Addon: "ingress", Words: "no such kind"})
		result := w.rehearses("1.34", options, "failed failed", "blocker fails-on-copy, at v1.33.4", "info not-rehearsed, at v1.34.3")
		w.wantRehearsed("cp1: network on v1.32.3", "cp1: ingress on v1.33.4", "cp1: network on v1.33.4", "cp1: shop 2.0.0 on v1.34.3")
		if !strings.Contains(result.Findings[0].Message, "no such kind") {
			w.Error(result.Findings[0].Message)
		}
	})
}

func TestRepairsGoToTheCopy(t *testing.T) {
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 1, Version: v("1.34.3")}, func(w *world) {
		w.UseCgroupV1()
		w.rehearses("1.35", cluster.Options{Fix: []string{"cgroup-v1"}}, "passed")
		w.wantRehearsed("cp1: kubelet-config/kubelet on v1.34.3", "cp1: kubelet v1.35.2")
	})
}

func TestARehearsalNeedsRoom(t *testing.T) {
	inWorld(t, 2, 1, func(w *world) {
		w.SetSpareMemory("cp1", 900<<20)
		w.SetSpareMemory("cp2", 1000<<20)
		_, err := w.rehearse("1.33", process{}, cluster.RehearsalRequest{})
		if log, _ := w.Rehearsed(); cluster.OutcomeOf(err) != cluster.Refused || !strings.Contains(err.Error(), "cp1 has 900 MiB") || len(log) > 0 {
			w.Fatal(err, log)
		}
		if _, err := w.rehearse("1.33", process{}, cluster.RehearsalRequest{On: "nobody"}); cluster.OutcomeOf(err) != cluster.BadInput {
			w.Error(err)
		}
		if _, err := w.rehearse("1.33", process{}, cluster.RehearsalRequest{On: "worker1", Memory: 8 << 30}); cluster.OutcomeOf(err) != cluster.Refused {
			w.Error(err)
		}
		result, err := w.rehearse("1.33", process{}, cluster.RehearsalRequest{On: "worker1", Memory: 2 << 30})
		if err != nil || !result.Passed() || result.Host != "worker1" || result.MemoryCap != 2<<30 {
			w.Fatal(result, err)
		}
		w.wantRehearsed("worker1: files of cp2", "worker1: restore v3.5.32", "cp2: kubeadm v1.33.4", "worker1: trial v1.33.4")
	})
}

func TestEachDistinctKubeletIsTriedWhereItRuns(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.SetKubelet("worker2", v("1.31.4"))
		w.SetKubelet("worker3", v("1.31.4"))
		options := cluster.Options{Kubelets: cluster.FewestDrains}
		w.rehearses("1.33", options, "passed passed")
		w.wantRehearsed("worker2: kubelet v1.33.4")
	})
}

func TestNoFaultMakesARehearsalPassOrLeavesASandbox(t *testing.T) {
	for nth, reached := int32(1), true; reached; nth++ {
		inPacedWorld(t, 1, 1, 0, func(w *world) {
			w.unchecked = true
			var calls atomic.Int32
			result, err := w.rehearse("1.33", process{fault: func(sim.Op) error {
				if calls.Add(1) == nth {
					return errors.New("it broke")
				}
				return nil
			}}, cluster.RehearsalRequest{})
			switch reached = calls.Load() >= nth; {
			case !reached:
			case err != nil && cluster.OutcomeOf(err) != cluster.Refused:
				w.Errorf("at call %d: %v", nth, err)
			case err == nil && (result.Passed() || !strings.Contains(result.Findings[0].Message, "it broke")):
				w.Errorf("at call %d: %+v", nth, result)
			}
		})
	}
}

func TestAnInterruptedRehearsalHasNoResult(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		_, err := w.rehearse("1.34", process{ctx: ctx}, cluster.RehearsalRequest{Progress: func(hop cluster.Version, _ string) {
			if hop.Minor() == 34 {
				cancel()
			}
		}})
		if _, stateErr := os.Stat(w.stateDir); !errors.Is(err, context.Canceled) || stateErr == nil {
			w.Error(err, stateErr)
		}
	})
}

func TestLaterPreviewsAndTheRunCarryTheRehearsalThatCoversThem(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		covered := func(target string, options cluster.Options) bool {
			session, err := w.open(process{})
			if err != nil {
				w.Fatal(err)
			}
			defer session.Close()
			preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: target}, cluster.DefaultOptions().With(options))
			if err != nil {
				w.Fatal(err)
			}
			return preview.Rehearsal != nil
		}
		w.rehearses("1.33", cluster.Options{}, "passed")
		addon := cluster.Settings{File: "simulated.yaml", Addons: []cluster.AddonSource{{Name: "ingress", Path: "/ingress", At: cluster.AfterWorkers}}}
		if !covered("1.33", cluster.Options{Reboot: true}) || covered("1.34", cluster.Options{}) || covered("1.33", cluster.Options{Settings: addon}) {
			w.Error("a rehearsal must cover just its own route and add-ons")
		}
		summary, err := w.upgrade("1.33", process{})
		if err != nil || summary.Rehearsal == nil || !summary.Rehearsal.Passed() {
			w.Error(summary.Rehearsal, err)
		}
		stored, _ := filepath.Glob(filepath.Join(w.stateDir, "clusters/*/rehearsal.json"))
		if err := os.WriteFile(stored[0], []byte(`{"version": 2}`), 0o600); err != nil || covered("1.34", cluster.Options{}) {
			w.Fatal(err)
		}
		if last := w.events[len(w.events)-1]; last.Type != cluster.Warned || !strings.Contains(last.Message, "format 2") {
			w.Errorf("a result that cannot be read goes unnoticed: %+v", last)
		}
	})
}

func TestNoRehearsalStartsBesideARun(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		if _, err := w.Connect(nil).Hosts().Claim(w.Context(), "cp1", cluster.Lock{Token: "another run"}, false); err != nil {
			w.Fatal(err)
		}
		if _, err := w.rehearse("1.33", process{}, cluster.RehearsalRequest{}); cluster.OutcomeOf(err) != cluster.Locked {
			w.Error(err)
		}
	})
}
