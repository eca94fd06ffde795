//go:build lab

package test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

func (l lab) command(args ...string) *exec.Cmd {
	fmt.Fprintf(l.output, "\n%s kubehop %s\n", time.Now().Format(time.TimeOnly), strings.Join(args, " "))
	return exec.CommandContext(l.Context(), labScript, append([]string{"run", os.Getenv("KUBEHOP_BINARY")}, args...)...)
}

// kubehop runs a command on the bastion, and returns its standard output and error. It must exit with the code.
func (l lab) kubehop(code int, args ...string) (stdout, stderr string) {
	l.Helper()
	var out, diagnostics bytes.Buffer
	command := l.command(args...)
	command.Stdout, command.Stderr = io.MultiWriter(&out, l.output), io.MultiWriter(&diagnostics, l.output)
	began := time.Now()
	_ = command.Run() // the exit code is checked instead
	l.Logf("kubehop %s: exit %d after %s\n%s", strings.Join(args, " "), command.ProcessState.ExitCode(),
		time.Since(began).Round(100*time.Millisecond), &diagnostics)
	if command.ProcessState.ExitCode() != code {
		l.Fatalf("want exit code %d\n%s", code, &out)
	}
	return out.String(), diagnostics.String()
}

// refused runs a command that must exit with the code and say these things.
func (l lab) refused(code int, says []string, args ...string) {
	l.Helper()
	_, stderr := l.kubehop(code, args...)
	l.mentions(stderr, says...)
}

func (l lab) mentions(text string, wanted ...string) {
	l.Helper()
	for _, words := range wanted {
		if !strings.Contains(text, words) {
			l.Errorf("%q is missing from:\n%s", words, text)
		}
	}
}

// unpadded takes the padding out of tables, whose columns are as wide as their longest cell.
func unpadded(text string) string { return strings.Join(strings.Fields(text), " ") }

type finding struct {
	ID, Severity, Message string
	Nodes, Objects        []string
}

type plan struct {
	Hops     []struct{ Kubernetes string }
	Findings []finding
	Schedule struct {
		Moves []struct {
			To, At    string
			HopNumber int
		}
	}
}

func (l lab) plan(code int, args ...string) (planned plan) {
	l.Helper()
	stdout, _ := l.kubehop(code, append([]string{"plan", "-i", inventory, "-o", "json"}, args...)...)
	l.check(json.Unmarshal([]byte(stdout), &planned))
	for _, found := range planned.Findings {
		l.Logf("  %s %s: %s %v %v", found.Severity, found.ID, found.Message, found.Nodes, found.Objects)
	}
	return planned
}

// names reports whether a finding with the ID names the node or object.
func (p plan) names(id, name string) bool {
	return slices.ContainsFunc(p.Findings, func(f finding) bool {
		return f.ID == id && strings.Contains(strings.Join(slices.Concat(f.Nodes, f.Objects, []string{f.Message}), " "), name)
	})
}

type event struct {
	Type, Hop, Node, Step, Message string
	arrived                        time.Time
}

func (e event) String() string {
	return fmt.Sprintf("%s %s %s %s %s: %s", e.arrived.Format(time.TimeOnly), e.Hop, e.Type, e.Node, e.Step, e.Message)
}

// longestRun is more than any one command of a scenario takes.
const longestRun = 3 * time.Hour

// process is an unattended run in the background.
type process struct {
	lab
	command *exec.Cmd
	stderr  bytes.Buffer
	events  chan event
	seen    []event
}

func (l lab) start(args ...string) *process {
	l.Helper()
	p := &process{lab: l, command: l.command(append(args, "--yes", "-o", "json")...), events: make(chan event, 100_000)}
	p.command.Stderr = io.MultiWriter(&p.stderr, l.output)
	stdout, err := p.command.StdoutPipe()
	l.check(err)
	l.check(p.command.Start())
	l.Logf("started kubehop %s", strings.Join(args, " "))
	go func() {
		defer close(p.events)
		lines := bufio.NewScanner(stdout)
		lines.Buffer(nil, 16<<20) // a hop's plan is one line
		for lines.Scan() {
			var next event
			if err := json.Unmarshal(lines.Bytes(), &next); err != nil {
				next = event{Type: "not JSON", Message: lines.Text()}
			}
			next.arrived = time.Now()
			fmt.Fprintln(l.output, next)
			p.events <- next
		}
	}()
	return p
}

// until reads events until one matches, the time is up or the run has ended, and reports whether the run is still going.
func (p *process) until(limit time.Duration, matches func(event) bool) (going bool) {
	timeUp := time.After(limit)
	for {
		select {
		case <-timeUp:
			return true
		case next, open := <-p.events:
			if !open {
				return false
			}
			p.seen = append(p.seen, next)
			if next.Type == "not JSON" {
				p.Errorf("standard output holds %q", next.Message)
			} else if next.Type != "output" && next.Type != "step-done" && next.Message != "" {
				p.Log(next)
			}
			if matches(next) {
				return true
			}
		}
	}
}

func nothing(event) bool { return false }

// await returns when a node's step says something.
func (p *process) await(node, step, words string) {
	p.Helper()
	if !p.until(longestRun, func(e event) bool { return e.Node == node && e.Step == step && strings.Contains(e.Message, words) }) {
		p.finish(0)
		p.Fatalf("the run ended before %s on %s said %q", step, node, words)
	}
}

// awaitStart returns when a step begins. The node is empty for a step of the whole cluster.
func (p *process) awaitStart(node, step string) {
	p.Helper()
	if !p.until(longestRun, func(e event) bool { return e.Type == "step-started" && e.Node == node && e.Step == step }) {
		p.finish(0)
		p.Fatalf("the run ended before it began %s on %q", step, node)
	}
}

// awaitUnlessSaid is await for words that may have come while the scenario did something else.
func (p *process) awaitUnlessSaid(node, step, words string) {
	p.Helper()
	if !slices.ContainsFunc(p.seen, func(e event) bool { return e.Node == node && e.Step == step && strings.Contains(e.Message, words) }) {
		p.await(node, step, words)
	}
}

// failsAt wants exit code 1, from this step on this node, and an error that names the node.
func (p *process) failsAt(node, step string) {
	p.Helper()
	p.mentions(p.finish(1), node+": ")
	if p.count("step-failed", node, step) == 0 {
		p.Errorf("it was not %s on %s that failed", step, node)
	}
}

// finish waits for one of the exit codes, and returns standard error.
func (p *process) finish(codes ...int) string {
	p.Helper()
	p.until(longestRun, nothing)
	_ = p.command.Wait() // the exit code is checked instead
	p.Log(p.stderr.String())
	if got := p.command.ProcessState.ExitCode(); !slices.Contains(codes, got) {
		for _, last := range p.seen[max(0, len(p.seen)-30):] {
			p.Log(last)
		}
		p.Fatalf("exit code %d, want %d", got, codes)
	}
	return p.stderr.String()
}

func (p *process) kill() {
	p.Helper()
	p.check(p.command.Process.Kill())
	p.finish(-1)
}

// killUnlessDone is for a run that may succeed at any moment.
func (p *process) killUnlessDone() (killed bool) {
	p.Helper()
	p.check(p.command.Process.Kill())
	p.finish(-1, 0)
	return !p.command.ProcessState.Success()
}

func (p *process) count(eventType, node, step string) (count int) {
	for _, e := range p.seen {
		if e.Type == eventType && e.Node == node && e.Step == step {
			count++
		}
	}
	return count
}
