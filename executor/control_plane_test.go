package executor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
)

func fewestDrains() process { return process{options: cluster.Options{Kubelets: cluster.FewestDrains}} }

func TestAControlPlanesKubeletSkipsAMinorAndIsRestartedInstead(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.34", fewestDrains()))
		w.isAt("1.34.3")
		if plane := w.node("cp2"); plane.Drains != 1 || plane.KubeadmRuns != 2 || plane.KubeletRestarts != 2 {
			t.Errorf("%+v", plane.Tally)
		}
	})
}

func TestAControlPlanesKubeletIsNeverLeftBehindAWorkers(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		p := fewestDrains()
		p.options.Settings = settings(t, `hooks: [{name: patch, at: drained, kubernetes: "1.33", nodes: [worker1], run: x}]`)
		w.succeeds(w.upgrade("1.34", p))
		if plane, hooked, other := w.node("cp1").Drains, w.node("worker1").Drains, w.node("worker2").Drains; plane != 2 || hooked != 2 || other != 1 {
			t.Errorf("%d, %d and %d drains", plane, hooked, other)
		}
	})
}

func TestARollbackReturnsAControlPlaneToTheKubeletThatItHadKept(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.34", fewestDrains()))
		w.rollsBack()
		w.hasKubelets("1.32 1.32 1.32 1.32")
		w.succeeds(w.upgrade("1.34", fewestDrains()))
		w.isAt("1.34.3")
	})
}

func TestAControlPlaneWhoseOldKubeletDoesNotRestartStopsTheRunThere(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.FailNext("cp1", cluster.StepRestartKubelet, "error: the old kubelet does not start")
		_, err := w.upgrade("1.34", fewestDrains())
		if w.ends(err, cluster.Failed, "does not start"); w.node("cp2").KubeadmRuns != 0 {
			t.Error("the next control plane was upgraded")
		}
	})
}

// kubeadmSpy notes whether a control plane's kubeadm was allowed to restart the kubelet.
type kubeadmSpy struct {
	cluster.Hosts
	allowed *bool
}

func (s kubeadmSpy) Start(ctx context.Context, step cluster.Step, token string) error {
	if step.Kind == cluster.StepUpgradeApply && step.Version == v("1.33.4") {
		*s.allowed = step.MayRestartKubelet
	}
	return s.Hosts.Start(ctx, step, token)
}

func TestAnUndrainedControlPlanesKubeletRestartsOnlyWhereNoServiceWouldNotice(t *testing.T) {
	apart, together := []string{"cp1", "worker1"}, []string{"cp1", "cp1"}
	for name, test := range map[string]struct {
		workload        sim.Workload
		allowed, evicts bool
	}{
		"a replica elsewhere":   {sim.Workload{Name: "web", Replicas: 2, On: apart}, true, false},
		"all replicas here":     {sim.Workload{Name: "web", Replicas: 2, On: together}, false, false},
		"a budget":              {sim.Workload{Name: "web", Replicas: 2, On: apart, MinAvailable: 1}, false, false},
		"CoreDNS here":          {sim.Workload{Namespace: "kube-system", Name: "coredns", Replicas: 2, On: together}, true, true},
		"CoreDNS with a budget": {sim.Workload{Namespace: "kube-system", Name: "coredns", Replicas: 2, On: together, MinAvailable: 1}, false, false},
		"the only CoreDNS":      {sim.Workload{Namespace: "kube-system", Name: "coredns", Replicas: 1, On: together[:1]}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, 2, func(w *world) {
				w.AddWorkload(test.workload)
				p, allowed := fewestDrains(), false
				p.options.Ignore = []string{cluster.FindingReplicas}
				p.adapt = func(config *Config) { config.Hosts = kubeadmSpy{config.Hosts, &allowed} }
				w.succeeds(w.upgrade("1.34", p))
				evicted := slices.ContainsFunc(w.seen(cluster.PodEvicted), func(event cluster.Event) bool { return event.Step == cluster.StepUpgradeApply })
				if restarted := w.node("cp1").KubeletRestarts == 2; allowed != test.allowed || restarted != test.allowed || evicted != test.evicts {
					t.Errorf("allowed: %t, restarted: %t, evicted: %t", allowed, restarted, evicted)
				}
			})
		})
	}
}

// withDaemon is an API in which a DaemonSet with a probe has a pod on each control plane, and so many ready pods in all.
type withDaemon struct {
	cluster.API
	ready int
}

var ingress = cluster.Workload{Kind: "DaemonSet", Namespace: "edge", Name: "ingress"}

func (a withDaemon) NonEvictable(ctx context.Context, node string) ([]cluster.Pod, error) {
	pods, err := a.API.NonEvictable(ctx, node)
	return append(pods, cluster.Pod{Namespace: "edge", Name: "ingress-" + node, Owner: ingress, Ready: true, Probed: true, Replica: true}), err
}

func (a withDaemon) Replicas(ctx context.Context, workload cluster.Workload) (cluster.Replicas, error) {
	if workload != ingress {
		return a.API.Replicas(ctx, workload)
	}
	return cluster.Replicas{Wanted: a.ready, Pods: slices.Repeat([]cluster.Replica{{Ready: true}}, a.ready)}, nil
}

func TestAKubeletWithTheOnlyPodOfADaemonSetIsNotRestarted(t *testing.T) {
	for ready, want := range map[int]bool{1: false, 3: true} {
		inWorld(t, 1, 2, func(w *world) {
			allowed := !want
			adapt := func(config *Config) {
				config.Hosts, config.API = kubeadmSpy{config.Hosts, &allowed}, withDaemon{config.API, ready}
			}
			if w.succeeds(w.upgrade("1.33", process{adapt: adapt})); allowed != want {
				t.Errorf("with %d ready pods, a restart is allowed: %t", ready, allowed)
			}
		})
	}
}

// withScratch is an API in which every pod has an emptyDir.
type withScratch struct{ cluster.API }

func (a withScratch) Evictable(ctx context.Context, node string) ([]cluster.Pod, error) {
	pods, err := a.API.Evictable(ctx, node)
	for i := range pods {
		pods[i].EmptyDir = true
	}
	return pods, err
}

func TestAnUnattendedRunNamesEachPodThatLosesItsData(t *testing.T) {
	for want, adapt := range map[int]func(*Config){0: func(*Config) {}, 1: func(config *Config) { config.API = withScratch{config.API} }} {
		inWorld(t, 1, 2, func(w *world) {
			w.AddWorkload(sim.Workload{Namespace: "shop", Name: "cache", Replicas: 2, On: []string{"worker1", "worker2"}})
			w.succeeds(w.upgrade("1.33", process{adapt: adapt, options: cluster.Options{DeleteEmptyDirData: true}}))
			var brief present.Brief
			lines := brief.Lines(w.seen(cluster.PodEvicted)[0])
			if len(lines) != want || want > 0 && !strings.HasSuffix(lines[0], "; its emptyDir data is lost") {
				t.Errorf("got %q, want %d lines", lines, want)
			}
		})
	}
}

// unbalanced is hosts that hold the cluster's address themselves.
type unbalanced struct{ cluster.Hosts }

func (h unbalanced) Inspect(ctx context.Context, name string) (*cluster.Host, error) {
	host, err := h.Hosts.Inspect(ctx, name)
	if err == nil {
		host.HoldsEndpoint = true
	}
	return host, err
}

func TestCoreDNSIsSpreadOnlyWhereNothingIsLost(t *testing.T) {
	for name, test := range map[string]struct {
		adapt  func(*Config)
		evicts bool
	}{
		"behind a balancer":           {func(*Config) {}, true},
		"with an emptyDir":            {func(config *Config) { config.API = withScratch{config.API} }, false},
		"while the proxies reconnect": {func(config *Config) { config.Hosts = unbalanced{config.Hosts} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			inPacedWorld(t, 3, 1, 1, func(w *world) {
				w.AddWorkload(sim.Workload{Namespace: "kube-system", Name: "coredns", Replicas: 2, On: []string{"cp2", "cp2"}, OnControlPlanes: true})
				w.succeeds(w.upgrade("1.33", process{adapt: test.adapt, options: cluster.Options{DeleteEmptyDirData: true}}))
				evicted := slices.ContainsFunc(w.seen(cluster.PodEvicted), func(event cluster.Event) bool { return event.Step.RunsKubeadm() })
				if evicted != test.evicts {
					t.Errorf("evicted: %t", evicted)
				}
			})
		})
	}
}

// slowProbes is an API in which cp1's new scheduler is never reported as ready.
type slowProbes struct {
	cluster.API
	answer error
}

func (a slowProbes) Node(ctx context.Context, name string) (*cluster.Node, error) {
	node, err := a.API.Node(ctx, name)
	if err == nil && name == "cp1" {
		pod := node.Pods[cluster.Scheduler]
		pod.Ready = false
		node.Pods[cluster.Scheduler] = pod
	}
	return node, err
}

func (a slowProbes) ComponentReady(ctx context.Context, host string, component cluster.Component) error {
	return errors.Join(a.answer, a.API.ComponentReady(ctx, host, component))
}

func TestAComponentThatAnswersNeedNotWaitForItsProbe(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{adapt: func(config *Config) { config.API = slowProbes{config.API, nil} }}))
	})
	inWorld(t, 3, 1, func(w *world) {
		_, err := w.upgrade("1.33", process{adapt: func(config *Config) { config.API = slowProbes{config.API, errors.New("it answers 500")} }})
		if w.ends(err, cluster.Failed, "kube-scheduler to be ready"); w.node("cp2").KubeadmRuns != 0 {
			t.Error("the next control plane was upgraded")
		}
	})
}

// idleLease is an API in which the controller manager's lease is not renewed.
type idleLease struct{ cluster.API }

func (a idleLease) LeaderLease(ctx context.Context, component cluster.Component) (string, error) {
	if component == cluster.ControllerManager {
		return "7", nil
	}
	return a.API.LeaderLease(ctx, component)
}

func TestAControlPlanesTurnWaitsForALeaderButNotForEver(t *testing.T) {
	for _, idle := range []bool{false, true} {
		inWorld(t, 3, 1, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{adapt: func(config *Config) {
				if idle {
					config.API = idleLease{config.API}
				}
			}}))
			if w.said(cluster.StepWaiting, "a kube-controller-manager to lead") != idle {
				t.Errorf("with an idle lease: %t", idle)
			}
		})
	}
}

func TestEvictionsWaitForTheProxiesAfterTheOnlyAPIServerWasAway(t *testing.T) {
	for controlPlanes, waits := range map[int]bool{1: true, 3: false} {
		inPacedWorld(t, controlPlanes, 2, 1, func(w *world) {
			w.AddWorkload(sim.Workload{Name: "web", Replicas: 2, On: []string{"cp1", "worker1"}})
			w.succeeds(w.upgrade("1.33", process{}))
			if slices.ContainsFunc(w.seen(cluster.StepWaiting), func(event cluster.Event) bool {
				return event.Node == "cp1" && event.Message == "the nodes' proxies to reconnect to the API"
			}) != waits {
				t.Errorf("with %d control planes", controlPlanes)
			}
		})
	}
}
