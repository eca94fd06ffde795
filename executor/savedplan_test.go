package executor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/report"
	"github.com/kubehop/kubehop/internal/sim"
)

// savePlan saves a plan and reads it back. With ends, it has a sitting for each.
func (w *world) savePlan(target string, p process, ends ...string) *cluster.Approval {
	w.Helper()
	session, err := w.open(p)
	w.must(err)
	defer session.Close()
	preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: target}, cluster.DefaultOptions().With(p.options))
	w.must(err)
	for _, text := range ends {
		end, err := cluster.ParseStopPoint(text)
		w.must(err)
		preview.Sittings = append(preview.Sittings, cluster.Sitting{End: end})
	}
	return w.saved(session, preview)
}

func (w *world) saved(session *Session, preview *cluster.Preview) *cluster.Approval {
	w.Helper()
	written, err := session.SavePlan(w.Context(), preview, filepath.Join(w.TempDir(), "plan.json"))
	w.must(err)
	read, err := approval.Read(written.File)
	w.must(err)
	return read
}

// follow is `upgrade --plan`, which reads the plan's configuration again.
func (w *world) follow(saved *cluster.Approval, sitting int, p process) (_ cluster.Summary, err error) {
	w.Helper()
	p.options.Settings, err = config.Load(saved.Plan.Options.File)
	w.must(err)
	adapt := p.adapt
	p.adapt = func(config *Config) {
		config.Approval, config.Sitting = saved, sitting
		if adapt != nil {
			adapt(config)
		}
	}
	return w.inSession(p, func(s *Session) (cluster.Summary, error) { return s.FollowPlan(w.contextOf(p)) })
}

func (w *world) refusesPlan(saved *cluster.Approval, sitting int, p process, says ...string) {
	w.Helper()
	before := len(w.seen(cluster.StepStarted))
	_, err := w.follow(saved, sitting, p)
	w.ends(err, cluster.Refused, says...)
	if len(w.seen(cluster.StepStarted)) != before {
		w.Error("the refusal has changed the cluster")
	}
}

func (w *world) hasKubelets(want string) {
	w.Helper()
	var got []string
	for _, node := range w.State().Nodes {
		got = append(got, node.Kubelet.Series())
		if node.OurCordon || node.Tainted {
			w.Errorf("%s is left cordoned or tainted", node.Name)
		}
	}
	if strings.Join(got, " ") != want {
		w.Errorf("the kubelets are %s, want %s", got, want)
	}
}

func (w *world) configured(text string) cluster.Options {
	w.Helper()
	file := filepath.Join(filepath.Dir(w.stateDir), "kubehop.yaml")
	w.must(os.WriteFile(file, []byte(text), 0o600))
	settings, err := config.Load(file)
	w.must(err)
	return cluster.Options{Settings: settings}
}

func (w *world) latestReport() *report.Report {
	w.Helper()
	session, err := w.open(process{})
	w.must(err)
	defer session.Close()
	runs, err := session.config.Store.Histories(session.place)
	w.must(err)
	return report.New(runs[len(runs)-1])
}

// laggingSource hides the newest releases, as they were not out when a plan was made.
type laggingSource struct {
	cluster.Hosts
	offered []cluster.Version
}

func (h laggingSource) Offers(ctx context.Context, host *cluster.Host, first, last int, options cluster.Options) (cluster.Offers, error) {
	offers, err := h.Hosts.Offers(ctx, host, first, last, options)
	offers.Versions = cluster.Filter(offers.Versions, func(version cluster.Version) bool { return slices.Contains(h.offered, version) })
	return offers, err
}

func (h laggingSource) Survey(
	ctx context.Context, host *cluster.Host, facts *cluster.Facts, route []cluster.Hop, options cluster.Options,
) (*cluster.HostSurvey, error) {
	survey, err := h.Hosts.Survey(ctx, host, facts, route, options)
	if err == nil {
		survey.Runtime.Packages = cluster.Filter(survey.Runtime.Packages, func(offer cluster.RuntimePackage) bool {
			return slices.Contains(h.offered, offer.Version)
		})
	}
	return survey, err
}

func TestNewerPatchesDoNotMoveASavedPlan(t *testing.T) {
	runtime := sim.Runtime{Version: v("1.7.24"), Origin: cluster.OriginDocker, Packages: []cluster.Version{v("2.3.8"), v("2.3.9")}}
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 1, Offers: []cluster.Version{v("1.33.9"), v("1.34.9")}, Runtime: runtime}, func(w *world) {
		earlier := func(config *Config) {
			config.Hosts = laggingSource{config.Hosts, []cluster.Version{v("1.33.4"), v("1.34.3"), v("2.3.8")}}
		}
		saved := w.savePlan("1.34", process{adapt: earlier, options: cluster.Options{UpgradeRuntime: "2.3"}})
		if today := w.savePlan("1.34", process{}).Plan.Route(); today[0].Kubernetes != v("1.33.9") {
			t.Fatalf("no newer patch is on offer: %v", today)
		}
		summary := w.succeeds(w.follow(saved, 0, process{}))
		w.isAt("1.34.3")
		if summary.Route[0].Kubernetes != v("1.33.4") || w.node("worker1").Runtime != v("2.3.8") {
			t.Errorf("went by %v, to containerd %s", summary.Route, w.node("worker1").Runtime)
		}
		before := len(w.seen(cluster.StepStarted))
		if w.succeeds(w.follow(saved, 0, process{})); len(w.seen(cluster.StepStarted)) != before {
			t.Error("a plan that is done has changed something")
		}
	})
}

func TestAnotherVersionOfARuntimeIsRefused(t *testing.T) {
	runtime := sim.Runtime{Version: v("1.7.24"), Origin: cluster.OriginDocker, Packages: []cluster.Version{v("2.3.8")}}
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 1, Runtime: runtime}, func(w *world) {
		saved := w.savePlan("1.33", process{options: cluster.Options{UpgradeRuntime: "2.3", Fix: []string{cluster.FindingRuntimeUnavailable}}})
		withdrawn := func(config *Config) { config.Hosts = laggingSource{config.Hosts, []cluster.Version{v("1.33.4")}} }
		w.refusesPlan(saved, 0, process{adapt: withdrawn}, "not in the plan: install the container runtime: containerd 2.3.9 (archive), on cp1, worker1")
	})
}

type editedConfigAPI struct{ cluster.API }

func (a editedConfigAPI) Objects(ctx context.Context) (cluster.Objects, error) {
	objects, err := a.API.Objects(ctx)
	objects.Config.Text += "certificateValidityPeriod: 17520h\n"
	return objects, err
}

func TestWhatDiffersFromASavedPlanIsRefusedAndShown(t *testing.T) {
	const hook = "hooks: [{name: page, at: after-hop, run: 'page --pin 4711'}]\n"
	for name, c := range map[string]struct {
		change func(*world) process
		says   string
	}{
		"a node has gone": {func(w *world) process { w.Remove("worker2"); return process{without: "worker2"} }, "worker2: no longer in the cluster"},
		"a kubelet has moved": {
			func(w *world) process { w.SetKubelet("worker1", v("1.31.4")); return process{} },
			"worker1: the kubelet is v1.31.4, which is not on the plan's path",
		},
		"a twin": {
			func(*world) process { return process{adapt: func(c *Config) { c.Hosts = elsewhereHosts{c.Hosts} }} }, "none of its control planes",
		},
		"another endpoint": {func(*world) process { return process{adapt: func(c *Config) { c.API = elsewhereAPI{c.API} }} }, "the plan is for the endpoint"},
		"kubeadm-config": {
			func(*world) process { return process{adapt: func(c *Config) { c.API = editedConfigAPI{c.API} }} }, "kubeadm-config has changed",
		},
		"a hook's text": {func(w *world) process { w.configured(strings.Replace(hook, "4711", "4712", 1)); return process{} }, "hooks: page has changed"},
		"a new warning": {func(w *world) process { w.Deploy("lonely", 1, 0, 1); return process{} }, "new warning drain-outage"},
		"a new blocker": {func(w *world) process { w.Deploy("ledger", 1, 1, 1); return process{} }, "new blocker drain-budget"},
		"upgraded past it": {
			func(w *world) process { w.succeeds(w.upgrade("1.34", process{})); return process{} }, "the API server is v1.34.3, which is not on the plan's path",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, 2, func(w *world) {
				saved := w.savePlan("1.33", process{options: w.configured(hook)})
				w.refusesPlan(saved, 0, c.change(w), saved.ShortDigest(), c.says)
			})
		})
	}
}

func TestANodeThatHasJoinedIsRefused(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		saved := w.savePlan("1.33", process{})
		w.Cluster = sim.New(sim.Spec{ControlPlanes: 1, Workers: 2, Version: v("1.32.3"), Clock: cluster.WallClock{}})
		w.refusesPlan(saved, 0, process{}, "worker2: joined since the plan was made")
	})
}

func TestPodsThatCameAndWentDoNotVoidAPlan(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.AddWorkload(sim.Workload{Name: "pinned", Replicas: 1, Pinned: "worker1"})
		w.AddWorkload(sim.Workload{Name: "gone", Replicas: 1})
		saved := w.savePlan("1.34", process{})
		if !slices.Contains(saved.Plan.Approved, "drain-no-room:shop/pinned") {
			t.Fatal(saved.Plan.Approved)
		}
		w.DeleteWorkload("gone")
		w.DeleteWorkload("pinned")
		w.AddWorkload(sim.Workload{Name: "pinned", Replicas: 1, Pinned: "worker2"})
		w.succeeds(w.follow(saved, 0, process{}))
		w.isAt("1.34.3")
	})
}

func TestABlockerOfThePlanItselfMustBeCorrectedFirst(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.Deploy("ledger", 1, 1, 1)
		saved := w.savePlan("1.33", process{})
		w.refusesPlan(saved, 0, process{}, "drain-budget", "make a new plan with --ignore")
		w.DeleteWorkload("ledger")
		saved.Plan.Rehearsal = &cluster.Rehearsal{Findings: []cluster.Finding{{ID: cluster.FindingRejected, Severity: cluster.Blocker, Nodes: []string{"cp1"}}}}
		w.refusesPlan(saved, 0, process{}, cluster.FindingRejected)
		saved.Plan.Options.Ignore = []string{cluster.FindingRejected + ":cp1"}
		w.succeeds(w.follow(saved, 0, process{}))
	})
}

func TestSittingsEachEndWhereThePlanSays(t *testing.T) {
	for _, sameBastion := range []bool{true, false} {
		inWorld(t, 1, 4, func(w *world) {
			saved := w.savePlan("1.34", process{options: cluster.Options{MaxUnavailable: cluster.Quota{Value: 2}}},
				"v1.33.4,workers=0", "v1.33.4,workers=2", "v1.33.4", "v1.34.3")
			night := func() process {
				time.Sleep(24 * time.Hour)
				if sameBastion {
					return process{}
				}
				return process{stateDir: w.TempDir()}
			}
			for i, behind := range []int{4, 2, 0} {
				w.refusesPlan(saved, i+2, night(), "is not finished")
				summary := w.succeeds(w.follow(saved, i+1, night()))
				left := cluster.Filter(w.State().Nodes, func(node sim.NodeState) bool { return node.Kubelet != v("1.33.4") || node.OurCordon || node.Tainted })
				if len(left) != behind || summary.Closed || !summary.BetweenSittings || !strings.Contains(strings.Join(summary.Todo, ""), "--sitting") {
					t.Fatalf("after sitting %d: %+v\n%+v", i+1, left, summary)
				}
				before := len(w.seen(cluster.StepStarted))
				if w.succeeds(w.follow(saved, i+1, night())); len(w.seen(cluster.StepStarted)) != before {
					t.Errorf("sitting %d ran twice", i+1)
				}
			}
			w.succeeds(w.follow(saved, 0, night()))
			w.isAt("1.34.3")
			if drains := w.node("worker1").Drains; drains != 2 {
				t.Errorf("%d drains", drains)
			}
		})
	}
}

func TestSittingsKeepTheDrainsThatFewestDrainsSaves(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		saved := w.savePlan("1.34", process{options: cluster.Options{Kubelets: cluster.FewestDrains}}, "v1.33.4", "v1.34.3")
		w.succeeds(w.follow(saved, 0, process{}))
		w.hasKubelets("1.32 1.32 1.32")
		w.succeeds(w.follow(saved, 0, process{stateDir: w.TempDir()}))
		w.isAt("1.34.3")
		if drains := w.node("worker1").Drains; drains != 1 {
			t.Errorf("%d drains", drains)
		}
	})
}

func TestAResumeKeepsToItsSittingWithoutThePlansFile(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		saved := w.savePlan("1.34", process{}, "v1.33.4,workers=2", "v1.33.4", "v1.34.3")
		w.FailNext("worker2", cluster.StepKubelet, "broken")
		w.FailNext("worker3", cluster.StepKubelet, "broken")
		_, err := w.follow(saved, 1, process{})
		w.must(os.Remove(saved.File))
		for tries := 0; err != nil && tries < 2; tries++ {
			w.ends(err, cluster.Failed)
			_, err = w.resume(process{})
		}
		w.must(err)
		behind := cluster.Filter(w.State().Nodes, func(node sim.NodeState) bool { return node.Kubelet == v("1.32.3") })
		if len(behind) != 1 || !w.said(cluster.Noted, "sitting 1 of 3 is done") || len(w.seen(cluster.StepFailed)) == 0 {
			t.Errorf("behind: %+v", behind)
		}
	})
}

func TestAFailureIsNotHiddenByTheEndOfTheSitting(t *testing.T) {
	inWorld(t, 1, 4, func(w *world) {
		saved := w.savePlan("1.33", process{options: cluster.Options{MaxUnavailable: cluster.Quota{Value: 3}}}, "v1.33.4,workers=2", "v1.33.4")
		var once bool
		_, err := w.follow(saved, 1, process{on: func(_ *Session, event cluster.Event) {
			if event.Type == cluster.StepDone && event.Step == cluster.StepUncordon && event.Node != "cp1" && !once {
				once = true
				for _, node := range w.State().Nodes {
					w.FailNext(node.Name, cluster.StepKubelet, "broken")
				}
			}
		}})
		w.ends(err, cluster.Failed, "broken")
	})
}

func TestBetweenSittingsOnlyWhatTheRunLeftBehindIsApproved(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		saved := w.savePlan("1.34", process{}, "v1.33.4", "v1.34.3")
		during := when("worker2", cluster.StepKubelet, func() { w.Deploy("during", 1, 0, 1) })
		w.succeeds(w.follow(saved, 1, process{fault: during, adapt: func(config *Config) { config.Ticket = "CHG-1" }}))
		w.Deploy("after", 1, 0, 1)
		w.succeeds(w.follow(saved, 1, process{})) // which must not approve it
		w.refusesPlan(saved, 2, process{}, "new warning drain-outage", "(shop/after)", "--ignore ID")
		_, err := w.resume(process{})
		w.ends(err, cluster.Refused, "(shop/after)")

		accepting := cluster.Options{Ignore: []string{"drain-outage:shop/after"}}
		w.succeeds(w.resume(process{options: accepting, adapt: func(config *Config) { config.Ticket = "CHG-2" }}))
		w.isAt("1.34.3")
		got := w.latestReport()
		if got.Ticket != "CHG-1" || got.Attempts[len(got.Attempts)-1].Ticket != "CHG-2" || got.Plan.Digest != saved.Digest ||
			!slices.Equal(got.Plan.Added, []string{"--ignore=drain-outage:shop/after"}) ||
			!slices.Equal(got.Plan.Arisen, []string{"drain-outage:shop/during", "drain-outage:shop/after"}) {
			t.Errorf("%s %+v %+v", got.Ticket, got.Attempts, got.Plan)
		}
	})
}

func TestANewLossStopsARunThatIsAtWork(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		options := cluster.Options{DeleteEmptyDirData: true}
		saved := w.savePlan("1.34", process{options: options})
		finding := func(p process, act func(*Session) (cluster.Summary, error)) error {
			_, err := w.inSession(p, func(s *Session) (cluster.Summary, error) {
				s.check = func(in preflight.Input) []cluster.Finding {
					if in.Facts.Config.Version == v("1.32.3") {
						return nil
					}
					return []cluster.Finding{{ID: cluster.FindingEmptyDir, Severity: cluster.Warning, Objects: []string{"shop/cache"}}}
				}
				return act(s)
			})
			return err
		}
		follow := func(s *Session) (cluster.Summary, error) { s.config.Approval = saved; return s.FollowPlan(w.Context()) }
		w.ends(finding(process{}, follow), cluster.Failed, "new warning drain-emptydir", "shop/cache")
		w.hasKubelets("1.33 1.33")
		w.must(finding(process{options: options}, func(s *Session) (cluster.Summary, error) { return s.Resume(w.Context()) }))
		w.isAt("1.34.3")
	})
}

func TestAResumeTakesNoOtherWorkUnlessItLeavesThePlan(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		saved := w.savePlan("1.34", process{options: w.configured("hooks: [{name: page, at: after-hop, run: page}]\n")})
		w.FailNext("worker1", cluster.StepKubelet, "broken")
		_, err := w.follow(saved, 0, process{})
		w.ends(err, cluster.Failed)

		_, err = w.resume(process{options: cluster.Options{Reboot: true}})
		w.ends(err, cluster.Refused, "--reboot is not in the plan", "--off-plan")
		w.configured("hooks: [{name: page, at: after-hop, run: page harder}]\n")
		_, err = w.resume(process{options: cluster.Options{DrainTimeout: time.Hour}})
		if w.ends(err, cluster.Refused, "hooks: page has changed"); strings.Contains(err.Error(), "options:") {
			t.Errorf("a time limit or the refused flag counts: %v", err)
		}
		w.succeeds(w.resume(process{adapt: func(config *Config) { config.OffPlan = true }}))
		w.isAt("1.34.3")
		if left := w.latestReport().Plan.Left; left == nil || left.Operator != "ops@bastion" {
			t.Errorf("%+v", left)
		}
	})
}

func TestANewPlanTakesOverAHalfDoneHop(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.FailNext("worker2", cluster.StepKubelet, "broken")
		_, err := w.follow(w.savePlan("1.34", process{}), 0, process{})
		w.ends(err, cluster.Failed)
		w.succeeds(w.follow(w.savePlan("1.34", process{options: cluster.Options{Reboot: true}}), 0, process{}))
		w.isAt("1.34.3")
	})
}

func TestARunStaysBoundAfterAnAbandonedRollback(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.FailNext("worker1", cluster.StepKubelet, "broken")
		_, err := w.follow(w.savePlan("1.33", process{}), 0, process{})
		w.ends(err, cluster.Failed)
		w.killRollback("cp1", cluster.StepRestorePrepare)
		w.succeeds(w.abandon())
		_, err = w.resume(process{options: cluster.Options{Reboot: true}})
		w.ends(err, cluster.Refused, "--reboot is not in the plan")
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestStopAfterNeedsNoSavedPlan(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		until := func(text string) process {
			return process{adapt: func(config *Config) { config.StopAfter, _ = cluster.ParseStopPoint(text) }}
		}
		_, err := w.upgrade("1.34", until("1.33.5"))
		w.ends(err, cluster.BadInput, "is no hop of this path")
		w.succeeds(w.upgrade("1.34", until("1.33,workers=0")))
		w.hasKubelets("1.33 1.32 1.32")
		if w.State().Partial == nil {
			t.Error("the cluster has no record of the workers that are left")
		}
		w.succeeds(w.upgrade("1.34", until("1.33")))
		w.succeeds(w.upgrade("1.34", until("1.33,workers=1")))
		w.hasKubelets("1.33 1.33 1.33")
		w.succeeds(w.resume(process{}))
		w.isAt("1.34.3")
	})
}

func TestAKilledSittingIsResumedAndEndsWhereItShould(t *testing.T) {
	for moment, killed := 1, true; killed; moment += 23 {
		inWorld(t, 1, 2, func(w *world) {
			w.unchecked = true
			saved, count := w.savePlan("1.34", process{}, "v1.33.4,workers=1", "v1.34.3"), 0
			var err error
			killed, err = w.dying(process{}, func(sim.Op) error {
				if count++; count == moment {
					return errDead
				}
				return nil
			}, func(p process) error { _, err := w.follow(saved, 1, p); return err })
			w.must(err)
			w.succeeds(w.follow(saved, 1, process{}))
			if behind := cluster.Filter(w.State().Nodes, func(node sim.NodeState) bool { return node.Kubelet == v("1.32.3") }); len(behind) != 1 {
				t.Fatalf("killed at %d, and behind are %+v", moment, behind)
			}
			w.succeeds(w.follow(saved, 2, process{}))
			w.isAt("1.34.3")
		})
	}
}

// A run must never take its own progress for a difference, whatever it moves. Each sitting here is as short as one can be.
func TestEveryScenarioKeepsToItsOwnPlan(t *testing.T) {
	followed := 0
	for _, scenario := range sim.Scenarios() {
		if scenario.Maintain != nil {
			continue
		}
		t.Run(scenario.Name, func(t *testing.T) {
			inWorld(t, 1, 1, func(w *world) {
				w.Cluster, _ = scenario.Build(sim.Spec{ControlPlanes: 1, Workers: 2, Clock: cluster.WallClock{}})
				p := process{catalog: scenario.Catalog}
				session, err := w.open(p)
				w.must(err)
				defer session.Close()
				options := cluster.DefaultOptions().With(cluster.Options{WholeStack: true})
				preview, err := session.Preview(w.Context(), scenario.Target, options)
				if err != nil {
					return // as the scenario intends
				}
				for _, finding := range preview.Findings {
					if finding.Blocks() && finding.Repair != "" {
						options.Fix = append(options.Fix, finding.ID)
					}
				}
				preview, err = session.Preview(w.Context(), scenario.Target, options)
				w.must(err)
				for _, finding := range cluster.Filter(preview.Findings, cluster.Finding.Blocks) {
					options.Ignore = append(options.Ignore, finding.ID)
				}
				preview = session.Replan(preview, preview.Route(), options)
				for window := time.Minute; preview.Sittings == nil; window += time.Minute {
					preview.Sittings, _ = plan.Sittings(preview, window)
				}
				saved := w.saved(session, preview)
				for i := range preview.Sittings {
					time.Sleep(24 * time.Hour)
					_, err := w.follow(saved, i+1, p)
					if err != nil && len(w.seen(cluster.StepFailed)) > 0 {
						return // as the scenario intends
					}
					w.must(err)
				}
				w.hasKubelets(strings.TrimSpace(strings.Repeat(preview.Route()[len(preview.Plans)-1].Kubernetes.Series()+" ", 3)))
				followed++
			})
		})
	}
	if followed < 10 {
		t.Errorf("only %d scenarios came to their end", followed)
	}
}
