package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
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

// action is one part of a simulated script: a wait, a line of output, and an effect. An effect that returns text fails the job.
type action struct {
	seconds float64
	line    string
	effect  func() (failure string)
}

func does(effect func()) func() string { return func() string { effect(); return "" } }

func (c *Cluster) start(n *node, step cluster.Step, attempt string) {
	key := jobOf(step)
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
		c.play(n, started, []action{{3, "", func() string { return lines[len(lines)-1] }}})
		return
	}
	if script, known := scripts[step.Kind]; known {
		c.play(n, started, script(c, n, step))
	} else {
		started.state = cluster.JobFailed
		started.output = []string{fmt.Sprintf("error: the simulator knows no command for the step %q", step.Kind)}
	}
}

func (c *Cluster) play(n *node, j *job, actions []action) {
	if len(actions) == 0 {
		j.state = cluster.JobSucceeded
		return
	}
	j.next = c.now.Add(c.scaled(actions[0].seconds))
	c.onNode(n, actions[0].seconds, func() {
		if actions[0].line != "" {
			j.output = append(j.output, actions[0].line)
		}
		if actions[0].effect != nil {
			if failure := actions[0].effect(); failure != "" {
				j.output = append(j.output, failure)
				j.state = cluster.JobFailed
				return
			}
		}
		c.play(n, j, actions[1:])
	})
}

// scripts holds what the simulator plays in place of each step kind's real script.
var scripts = map[cluster.StepKind]scriptFunc{
	cluster.StepStage:           (*Cluster).stageScript,
	cluster.StepUpgradeApply:    (*Cluster).kubeadm,
	cluster.StepUpgradeNode:     (*Cluster).kubeadm,
	cluster.StepKubelet:         (*Cluster).kubeletScript,
	cluster.StepStageRuntime:    (*Cluster).stageRuntimeScript,
	cluster.StepRuntime:         (*Cluster).runtimeScript,
	cluster.StepRuntimeBack:     (*Cluster).runtimeBackScript,
	cluster.StepRenew:           (*Cluster).renewScript,
	cluster.StepRevive:          (*Cluster).reviveScript,
	cluster.StepReload:          (*Cluster).reloadScript,
	cluster.StepRepositoryKey:   printTitle,
	cluster.StepCgroup:          (*Cluster).cgroupScript,
	cluster.StepCgroupBoot:      (*Cluster).cgroupBootScript,
	cluster.StepCgroupBack:      (*Cluster).cgroupBackScript,
	cluster.StepImportImages:    printTitle,
	cluster.StepMoveSource:      printTitle,
	cluster.StepStageEtcd:       printTitle,
	cluster.StepBeginPass:       printTitle,
	cluster.StepNodeDone:        printTitle,
	cluster.StepRepair:          repairScript,
	cluster.StepStageContainerd: stageContainerdScript,
	cluster.StepToContainerd:    (*Cluster).toContainerdScript,
	cluster.StepDockerBack:      (*Cluster).dockerBackScript,
	cluster.StepValidateFlags: func(_ *Cluster, n *node, step cluster.Step) []action {
		if step.Name == cluster.TrialFiles {
			return []action{{1, fmt.Sprintf("kubeadm %s accepts its configuration", step.Version), nil}}
		}
		actions := []action{{1, fmt.Sprintf("kubelet %s accepts its flags and its configuration", step.Version), nil}}
		if n.controlPlane {
			actions = append(actions, action{8, fmt.Sprintf("the control plane of %s starts with its flags and files", step.Version), nil})
		}
		return actions
	},
	cluster.StepHook: func(c *Cluster, _ *node, step cluster.Step) []action {
		return []action{{1, "", does(func() { c.ranHook(step) })}}
	},
	cluster.StepRestartKubelet: func(c *Cluster, n *node, _ cluster.Step) []action {
		return []action{{1, "", does(func() { c.restartKubelet(n) })}, {5, "", nil}}
	},
	cluster.StepReboot: func(c *Cluster, n *node, _ cluster.Step) []action {
		return []action{{1, "", does(func() { c.reboot(n) })}}
	},
	cluster.StepEtcd: func(c *Cluster, n *node, step cluster.Step) []action {
		if step.EtcdImage != "" {
			return []action{{2, "", does(func() { c.patchEtcd(n, step.EtcdImage) })}, {20, fmt.Sprintf("etcd %s started", step.Etcd.Version), nil}}
		}
		return []action{{2, fmt.Sprintf("etcd %s started", step.Etcd.Version), does(func() { c.moveEtcd(n, step.Etcd.Version) })}}
	},
	cluster.StepRecover: func(c *Cluster, n *node, _ cluster.Step) []action {
		return []action{{1, "", does(func() { c.restoreManifests(n) })}, {8, "", nil}}
	},
	cluster.StepRestorePrepare: rollbackScript(func(_ *Cluster, n *node, step cluster.Step) { n.prepared = step.Restore.Label }),
	cluster.StepRestoreKubelet: rollbackScript((*Cluster).downgrade),
	cluster.StepRestoreStop:    rollbackScript((*Cluster).stopControlPlane),
	cluster.StepRestoreData:    rollbackScript((*Cluster).restore),
	cluster.StepRestoreStart:   rollbackScript((*Cluster).startRestored),
	cluster.StepRestoreRelease: rollbackScript((*Cluster).release),
}

type scriptFunc func(*Cluster, *node, cluster.Step) []action

// printTitle is the script of a step that changes nothing that is simulated.
func printTitle(_ *Cluster, _ *node, step cluster.Step) []action {
	return []action{{1, step.Title, nil}}
}

func (c *Cluster) stageScript(_ *node, step cluster.Step) []action {
	version := step.Version
	return []action{
		{6, fmt.Sprintf("Get:1 https://pkgs.k8s.io/core:/stable:/v%s/deb kubeadm %s", version.Series(), version), func() string {
			if !slices.Contains(c.spec.Offers, version) && version != c.spec.Version {
				return fmt.Sprintf("error: the package source has no kubeadm %s", version)
			}
			return ""
		}},
		{6, "pulling registry.k8s.io/kube-proxy:" + version.ImageTag(), nil},
		{8, "staged " + version.String(), nil},
	}
}

func (c *Cluster) ranHook(step cluster.Step) {
	if step.Hook.At.NeedsEmptyNode() {
		c.checkDrained(c.byName[step.Node], "a hook for a drained node ran on one that was not: %s")
	}
	c.log = append(c.log, strings.TrimSpace("hook "+step.Name+" "+step.Node))
}

func (c *Cluster) reboot(n *node) {
	c.checkDrained(n, "a node was rebooted that was not drained: %s")
	n.rebooting = true
	c.onNode(n, 3, func() {
		n.Reboots++
		c.checkOthersUp(n)
		c.cutPower(n, 60)
	})
}

// restoreManifests puts back the static pods that an interrupted kubeadm had moved out.
func (c *Cluster) restoreManifests(n *node) {
	for _, part := range n.components {
		if !part.interruptedAt.IsZero() {
			part.interruptedAt = cluster.Version{}
			c.restart(n, part, 8)
		}
	}
}

func (c *Cluster) restart(n *node, part *component, seconds float64) {
	part.ready, part.held = false, heldCertificates{end: n.certificatesEnd(part.name)}
	part.restarts++
	restarts := part.restarts
	c.onNode(n, seconds, func() {
		if part.restarts == restarts && part.interruptedAt.IsZero() {
			part.ready = c.accepted(n, part)
			part.held.rejected = !part.ready
		}
	})
}

func (c *Cluster) checkDrained(n *node, violation string) {
	if !n.cordoned || len(n.pods) > 0 {
		c.violate(violation, n.name)
	}
}
