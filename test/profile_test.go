//go:build lab

package test

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// watchServers asks each API server whether it is ready, twice a second. One is not while it or its etcd is being replaced.
// The result stops asking, and returns the time in which any was not.
func (l lab) watchServers(controlPlanes int) (stop func() time.Duration) {
	l.Helper()
	arguments := []string{"run", "sh", "-c", `while sleep 0.5; do curl -fsk --fail-early -m 2 "$@" >/dev/null && echo ready || echo away; done`, "sh"}
	for i := range controlPlanes {
		arguments = append(arguments, fmt.Sprintf("https://cp%d:6443/readyz", i+1))
	}
	asking := exec.CommandContext(l.Context(), labScript, arguments...)
	stdout, err := asking.StdoutPipe()
	l.check(err)
	l.check(asking.Start())
	total := make(chan time.Duration, 1)
	go func() {
		var away time.Duration
		last := time.Now()
		for answers := bufio.NewScanner(stdout); answers.Scan(); last = time.Now() {
			if answers.Text() == "away" {
				away += time.Since(last)
			}
		}
		total <- away
	}()
	return func() time.Duration {
		l.check(asking.Process.Kill())
		_ = asking.Wait() // it was killed
		return <-total
	}
}

// profile says where a run's time went, by kind of step. Steps that run together share their time, so the rows add up to the whole.
func profile(began time.Time, events []event) string {
	const between = "(checks and planning)"
	type step struct{ node, kind string }
	shares, counts, running, last := map[string]time.Duration{}, map[string]int{}, map[step]bool{}, began
	for _, e := range events {
		for each := range running {
			shares[each.kind] += e.arrived.Sub(last) / time.Duration(len(running))
		}
		if len(running) == 0 {
			shares[between] += e.arrived.Sub(last)
		}
		last = e.arrived
		switch e.Type {
		case "step-started":
			running[step{e.Node, e.Step}] = true
			counts[e.Step]++
		case "step-done", "step-failed":
			delete(running, step{e.Node, e.Step})
		}
	}
	lines := []string{"profile: seconds, steps, kind"}
	for _, kind := range slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Compare(shares[b], shares[a]) }) {
		lines = append(lines, fmt.Sprintf("profile: %6.0f %4d  %s", shares[kind].Seconds(), counts[kind], kind))
	}
	return strings.Join(lines, "\n")
}
