package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

type jobKey struct {
	version cluster.Version
	kind    cluster.StepKind
	name    string
}

type job struct {
	attempt string
	state   cluster.JobState
	output  []string
	next    time.Time // of its next line
}

// act is one moment of a command: a wait, a line of output, and what then happens. A non-empty result fails the command.
type act struct {
	seconds float64
	line    string
	effect  func() (failure string)
}

func does(effect func()) func() string { return func() string { effect(); return "" } }

func (c *Cluster) start(n *node, step cluster.Step, attempt string) {
	key := jobKey{step.Version, step.Kind, step.Name}
	if old := n.jobs[key]; old != nil && (old.state == cluster.JobRunning || old.attempt == attempt) {
		return
	}
	for its, other := range n.jobs {
		ahead := its.version != step.Version && (its.kind == cluster.StepStage || step.Kind == cluster.StepStage)
		if other.state == cluster.JobRunning && !ahead {
			c.violate("two commands at once on %s", n.name)
		}
	}
	started := &job{attempt: attempt, state: cluster.JobRunning}
	n.jobs[key] = started
	if lines, ok := n.failures[step.Kind]; ok {
		delete(n.failures, step.Kind)
		started.output = lines[:len(lines)-1]
		c.play(n, started, []act{{3, "", func() string { return lines[len(lines)-1] }}})
		return
	}
	c.play(n, started, c.script(n, step))
}

func (c *Cluster) play(n *node, j *job, acts []act) {
	if len(acts) == 0 {
		j.state = cluster.JobSucceeded
		return
	}
	j.next = c.now.Add(c.scaled(acts[0].seconds))
	c.onNode(n, acts[0].seconds, func() {
		if acts[0].line != "" {
			j.output = append(j.output, acts[0].line)
		}
		if acts[0].effect != nil {
			if failure := acts[0].effect(); failure != "" {
				j.output, j.state = append(j.output, failure), cluster.JobFailed
				return
			}
		}
		c.play(n, j, acts[1:])
	})
}

func (c *Cluster) script(n *node, step cluster.Step) []act {
	if step.Restore != nil {
		return c.restoreScript(n, step)
	}
	version := step.Version
	switch step.Kind {
	case cluster.StepStage:
		return []act{
			{6, fmt.Sprintf("Get:1 https://pkgs.k8s.io/core:/stable:/v%s/deb kubeadm %s", version.Series(), version), func() string {
				if !slices.Contains(c.spec.Offers, version) && version != c.spec.Version {
					return fmt.Sprintf("error: the package source has no kubeadm %s", version)
				}
				return ""
			}},
			{6, "pulling registry.k8s.io/kube-proxy:" + version.ImageTag(), nil},
			{8, "staged " + version.String(), nil},
		}
	case cluster.StepValidateFlags:
		return []act{{2, fmt.Sprintf("kubelet %s accepts its flags", version), nil}}
	case cluster.StepHook:
		return []act{{1, "", does(func() { c.ranHook(step) })}}
	case cluster.StepRestartKubelet:
		return []act{{1, "", does(func() { c.restartKubelet(n) })}, {5, "", nil}}
	case cluster.StepReboot:
		return []act{{1, "", does(func() { c.reboot(n) })}}
	case cluster.StepEtcd:
		return []act{{2, fmt.Sprintf("etcd %s started", step.Etcd.Version), does(func() { c.moveEtcd(n, step.Etcd.Version) })}}
	case cluster.StepRecover:
		return []act{{1, "", does(func() { c.mend(n) })}, {8, "", nil}}
	case cluster.StepUpgradeApply, cluster.StepUpgradeNode:
		return c.kubeadm(n, step)
	case cluster.StepKubelet:
		return c.kubeletScript(n, version)
	case cluster.StepRepositoryKey, cluster.StepMoveSource, cluster.StepStageEtcd, cluster.StepRepair: // these change nothing that is simulated
		return []act{{1, step.Title, nil}}
	}
	return []act{{0, "", func() string { return fmt.Sprintf("error: the simulator knows no command for the step %q", step.Kind) }}}
}

func (c *Cluster) ranHook(step cluster.Step) {
	if n := c.byName[step.Node]; step.Hook.At == cluster.Drained && (!n.cordoned || len(n.pods) > 0) {
		c.violate("a hook for a drained node ran on one that was not: %s", n.name)
	}
	c.log = append(c.log, strings.TrimSpace("hook "+step.Name+" "+step.Node))
}

func (c *Cluster) reboot(n *node) {
	if !n.cordoned || len(n.pods) > 0 {
		c.violate("a node was rebooted that was not drained: %s", n.name)
	}
	n.rebooting = true
	c.onNode(n, 3, func() {
		if n.Reboots++; n.controlPlane {
			c.disturb(n)
		}
		c.cutPower(n, 60)
	})
}

func (c *Cluster) mend(n *node) {
	for _, part := range n.components {
		if !part.movedOut.IsZero() {
			part.movedOut = cluster.Version{}
			c.restart(n, part, 8)
		}
	}
}

func (c *Cluster) restart(n *node, part *component, seconds float64) {
	part.ready = false
	part.restarts++
	restarts := part.restarts
	c.onNode(n, seconds, func() { part.ready = part.ready || part.restarts == restarts && part.movedOut.IsZero() })
}

func (c *Cluster) beginInstall(n *node) {
	n.installed = cluster.Version{}
	if !n.cordoned || len(n.pods) > 0 {
		c.violate("a kubelet was replaced on a node that was not drained: %s", n.name)
	}
}

func (c *Cluster) restartKubelet(n *node) {
	n.KubeletRestarts++
	if n.controlPlane {
		c.disturb(n)
	}
	c.startKubelet(n)
}

func (c *Cluster) startKubelet(n *node) {
	n.kubeletUp = false
	if n.job(cluster.Step{Kind: cluster.StepKubelet, Version: n.installed}).state == cluster.JobInterrupted {
		n.putBack()
	}
	if n.installed.IsZero() || n.held || n.installed == n.badKubelet {
		return
	}
	for _, part := range n.components {
		c.restart(n, part, 6)
	}
	c.onNode(n, 3, func() {
		moved := n.kubelet != n.installed
		n.kubelet, n.kubeletUp = n.installed, true
		for _, plane := range c.controlPlanes() {
			if moved && !plane.held && plane.components[cluster.APIServer].version.Minor() < n.kubelet.Minor() {
				c.violate("a kubelet is newer than an API server: %s", n.name, plane.name)
			}
		}
	})
}

func defaults(version cluster.Version) route.Components {
	known, _ := route.Defaults(version.Core())
	return known
}
