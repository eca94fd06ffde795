//go:build lab

package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// race is one upgrade, which the runbook and kubehop each make on a fresh cluster of their own.
type race struct {
	name                   string
	controlPlanes, workers int
	replicas, stopSeconds  int
	from                   string
	hops                   []string
	// flags are kubehop's.
	flags string
}

func BenchmarkAgainstTheRunbook(b *testing.B) {
	threeHops := []string{"1.32.3", "1.33.4", "1.34.3"}
	for _, r := range []race{
		{"one-hop", 3, 3, 4, 5, "1.33.4", []string{"1.34.3"}, ""},
		{"three-hops", 3, 3, 4, 5, "1.31.4", threeHops, "--kubelets fewest-drains"},
		{"eight-workers", 1, 8, 16, 30, "1.31.4", threeHops, "--kubelets fewest-drains --max-unavailable 25%"},
	} {
		var baseline time.Duration
		b.Run(r.name+"/runbook", func(b *testing.B) {
			l := r.up(b)
			baseline, _ = r.measure(b, l, r.byRunbook)
		})
		b.Run(r.name+"/kubehop", func(b *testing.B) {
			l := r.up(b)
			estimate := r.estimate(l)
			took, limit := r.measure(b, l, r.byKubehop)
			b.ReportMetric(estimate.Seconds(), "estimate-seconds")
			b.ReportMetric(estimate.Seconds()/took.Seconds(), "estimate-of-time")
			if baseline > 0 {
				b.ReportMetric(took.Seconds()/baseline.Seconds(), "of-runbook")
				b.ReportMetric(limit.Seconds()/baseline.Seconds(), "limit-of-runbook")
			}
		})
	}
}

func (r race) target() string { return r.hops[len(r.hops)-1] }

func (r race) up(b *testing.B) lab {
	offer(b, r.hops...)
	l := up(b, r.from, r.controlPlanes, r.workers)
	l.deploySlowWeb(r.replicas, r.stopSeconds)
	return l
}

// measure times an upgrade to the end of its command. The limit is the part of that in which a control plane was away.
func (r race) measure(b *testing.B, l lab, upgrade func(lab) (evictions int)) (took, limit time.Duration) {
	stopWeb, stopAPI, stopWatching := l.requestWeb(), func() (answered, lost int) { return 0, 0 }, l.watchServers(r.controlPlanes)
	if r.controlPlanes > 1 {
		stopAPI = l.requestAPI()
	}
	began := time.Now()
	evictions := upgrade(l)
	took, limit = time.Since(began), stopWatching()

	answered, lost := stopWeb()
	apiAnswered, apiLost := stopAPI()
	l.eventually(`kubectl -n kube-system rollout status daemonset/kube-proxy --timeout=10s`)
	l.expect("the kubelets", l.sh("cp1", "kubectl get nodes -o jsonpath='{..kubeletVersion}' | xargs -n1 | sort -u"), "v"+r.target())
	for unit, value := range map[string]int{
		"ns/op": 0, "seconds": int(took.Seconds()), "limit-seconds": int(limit.Seconds()), "evictions": evictions,
		"requests": answered + lost, "lost": lost, "api-requests": apiAnswered + apiLost, "api-lost": apiLost,
	} {
		b.ReportMetric(float64(value), unit)
	}
	return took, limit
}

func (r race) byRunbook(l lab) (evictions int) {
	script, err := filepath.Abs("lab/runbook")
	l.check(err)
	l.Log(l.do(append([]string{"run", script}, r.hops...)...))
	log, err := os.ReadFile(l.home("runbook.log"))
	l.check(err)
	return strings.Count(string(log), " evicted\n")
}

func (r race) arguments(command ...string) []string {
	return slices.Concat(command, []string{"-i", inventory, "--to", r.target(), keepEtcd}, strings.Fields(r.flags))
}

// estimate returns what kubehop expects before it has seen this cluster make a hop.
func (r race) estimate(l lab) time.Duration {
	var planned struct{ EstimateSeconds int }
	stdout, _ := l.kubehop(0, r.arguments("plan", "-o", "json")...)
	l.check(json.Unmarshal([]byte(stdout), &planned))
	return time.Duration(planned.EstimateSeconds) * time.Second
}

func (r race) byKubehop(l lab) (evictions int) {
	began := time.Now()
	run := l.start(r.arguments("upgrade")...)
	run.finish(0)
	l.Log(profile(began, run.seen))
	for _, e := range run.seen {
		if e.Type == "pod-evicted" {
			evictions++
		}
	}
	return evictions
}
