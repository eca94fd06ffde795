package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// LongPause is the time after which a run no longer trusts its backup, its checks or the operator's consent.
const LongPause = 30 * time.Minute

// state is the latest run, as its records add up.
type state struct {
	run               *cluster.Run
	hopStarted        time.Time
	apiAway           time.Time
	movesControlPlane bool
	hiding            bool
	nodes             map[string]string // by host
	quorum            map[string]bool   // by host
	begun             []cluster.StepKind
	confirmed         []cluster.Finding
	terms             cluster.Terms
	standing          *Standing
	selected          map[string][]string // nodes, by label selector
	// tookOver is zero again once another command has been started.
	tookOver time.Time
	// upgrade is the run that was the latest when this rollback began.
	upgrade *state
	moves   moveLog
	timings timings

	// These hold for the present hop.
	baselines     map[string]Baseline
	started, done map[stepOfNode]bool
	// dueAgain holds the steps that followed a node's drain, and have not been begun since it was drained once more.
	dueAgain map[stepOfNode]bool
	unproven []cluster.AddonMove
	// latest describes each node's latest step. failed keeps the one that failed as the run's last, while others end their turns.
	latest map[string]string
	failed bool
	// trusted is when all checks last passed, moved on by each step that was finished for the first time soon after.
	trusted time.Time
}

type stepOfNode struct {
	node string
	step cluster.StepKind
	name string
}

func (s *state) apply(record Record) {
	if record.Type == RunStarted && record.Run != nil {
		s.beginRun(*record.Run)
	}
	run := s.run
	if run == nil || record.Type == Probed { // probes are also tried during a pause, which they must not hide
		return
	}
	if record.Type == TookOver { // it is written before the operator confirms a resume, so it does not end a pause
		s.tookOver = record.Time
		return
	}
	if !run.Updated.IsZero() && record.Time.Sub(run.Updated) > LongPause {
		run.ResumedAt = record.Time
	}
	run.Updated = record.Time
	s.followApproval(record)
	s.failed = s.failed && record.Type != RunResumed && record.Plan == nil

	switch {
	case record.Options != nil:
		run.Options = *record.Options
	case record.Plan != nil:
		s.planned(record)
	case record.Before != nil:
		s.baselines[record.Node] = *record.Before
	case record.Backup != nil:
		run.Backups = append(slices.Clip(run.Backups), *record.Backup)
		run.Applied = run.Applied && record.Backup.MidHop
		s.moves.backedUp(record.Backup.Dir)
	case record.Standing != nil:
		s.standing = record.Standing
	case record.Terms != nil:
		s.terms = *record.Terms
	case record.Type == Confirmed:
		s.confirmed = append(slices.Clip(s.confirmed), record.Findings...)
		if !run.Confirmed {
			run.Confirmed, s.hopStarted = true, record.Time
		}
	case record.Type == StepStarted:
		s.stepStarted(record)
		s.moveStepStarted(record)
	case record.Type == StepDone:
		s.stepDone(record)
		s.moveStepDone(record)
	case record.Type == StepFailed && !s.failed && s.latest[record.Node] != "":
		run.LastStep, s.failed = s.latest[record.Node], true
	case record.Type == APIAway:
		s.apiAway = record.Time
	case record.Type == Skipped:
		run.Skipped = append(slices.Clip(run.Skipped), record.Node)
	case record.Type == Releasing:
		maps.DeleteFunc(s.done, func(step stepOfNode, _ bool) bool { return step.step == cluster.StepRestoreStop })
	case record.Type == HopDone && len(run.Left()) > 0:
		var took time.Duration
		if run.Confirmed {
			took = record.Time.Sub(s.hopStarted)
		}
		run.Done, run.Written = append(slices.Clip(run.Done), took), nil
		run.Closed = len(run.Left()) == 0
		s.beginHop()
	case record.Type == RunClosed, record.Type == Abandoned:
		run.Closed, run.Abandoned = true, record.Type == Abandoned
	}
}

func (s *state) beginRun(run cluster.Run) {
	last := *s
	*s = state{run: &run, nodes: map[string]string{}, quorum: map[string]bool{}, selected: map[string][]string{}}
	s.moves, s.timings = last.moves, last.timings
	s.beginHop()
	switch {
	case run.Rollback != nil && last.run != nil && last.run.Rollback == nil:
		s.upgrade = &last
	case run.Continues != "" && last.upgrade != nil:
		// What the upgrade had done stays done, except on the nodes that the rollback had begun to take back.
		s.begun, s.confirmed, s.standing = last.upgrade.begun, last.upgrade.confirmed, last.upgrade.standing
		takenBack := map[string]bool{}
		for step := range last.started {
			takenBack[step.node] = takenBack[step.node] || step.step == cluster.StepRestoreKubelet
		}
		for step := range last.upgrade.done {
			s.done[step] = !takenBack[step.node]
		}
	}
}

func (s *state) beginHop() {
	s.run.Confirmed, s.run.LastStep, s.trusted = false, "", time.Time{}
	s.baselines, s.started, s.done = map[string]Baseline{}, map[stepOfNode]bool{}, map[stepOfNode]bool{}
	s.dueAgain, s.unproven = map[stepOfNode]bool{}, nil
	s.latest, s.failed = map[string]string{}, false
}

func (s *state) planned(record Record) {
	if record.Checked {
		s.trusted = record.Time
	}
	for selector, nodes := range record.Selected {
		s.selected[selector] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.selected[selector], nodes))))
	}
	unnamed := len(s.run.ControlPlanes) == 0 // as in format 1
	for step := range record.Plan.Steps() {
		s.nodes[step.Host] = step.Node
		s.quorum[step.Host] = s.quorum[step.Host] || step.Quorum || step.ControlPlane
		s.movesControlPlane = s.movesControlPlane || step.ControlPlane && step.Kind.RunsKubeadm()
		if machine := (cluster.Machine{Node: step.Node}); unnamed && step.ControlPlane && !slices.Contains(s.run.ControlPlanes, machine) {
			s.run.ControlPlanes = append(s.run.ControlPlanes, machine)
		}
	}
}

func (s *state) stepStarted(record Record) {
	run := s.run
	s.latest[record.Node], run.Applied = record.Message, run.Applied || appliesAddon(record)
	if !s.failed {
		run.LastStep = record.Message
	}
	step := stepOfNode{record.Node, record.Step, record.Name}
	s.started[step] = true
	delete(s.dueAgain, step)
	if record.Step == cluster.StepDrain {
		s.reopenTurn(record.Node)
	}
	if record.Step == cluster.StepRenew { // a restart from before these files does not count
		maps.DeleteFunc(s.done, func(done stepOfNode, _ bool) bool { return done.node == record.Node && done.step.OfRenewal() })
	}
	if record.Step.Description().RunsScript {
		s.tookOver = time.Time{}
	}
	s.hiding = s.hiding || record.Step == cluster.StepHideConfigMaps
	if !slices.Contains(s.begun, record.Step) {
		s.begun = append(slices.Clip(s.begun), record.Step)
	}
	if record.Written != nil {
		run.Written = append(slices.Clip(run.Written), *record.Written)
	}
}

// reopenTurn forgets the steps that follow a node's uncordon, as each drain needs its own. A resume that adds work drains
// a finished node again.
func (s *state) reopenTurn(node string) {
	steps := []stepOfNode{{node, cluster.StepSettle, ""}}
	if s.done[steps[0]] { // the soaks have not seen the node's new work
		steps = append(steps, stepOfNode{"", cluster.StepSoak, cluster.SoakCanary}, stepOfNode{"", cluster.StepSoak, cluster.SoakHop})
	}
	steps = append(steps, stepOfNode{node, cluster.StepStorage, string(cluster.AfterNode)})
	for _, hook := range s.run.Options.Hooks {
		if hook.At == cluster.AfterNode {
			steps = append(steps, stepOfNode{node, cluster.StepHook, hook.Name})
		}
	}
	for _, step := range steps {
		if s.done[step] {
			s.done[step], s.dueAgain[step] = false, true
		}
	}
}

func (s *state) stepDone(record Record) {
	step := stepOfNode{record.Node, record.Step, record.Name}
	if !s.done[step] && record.Time.Sub(s.trusted) <= LongPause {
		s.trusted = record.Time
	}
	if record.Class != nil {
		s.timings.learn(*record.Class, record.Took)
	}
	s.done[step] = true
	s.hiding = s.hiding && record.Step != cluster.StepRestoreConfigMaps
}

// ask answers a question about the latest run.
func ask[T any](j *Journal, answer func(*state) T) T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return answer(&j.state)
}

func (s *state) copyOfRun() *cluster.Run {
	if s == nil || s.run == nil {
		return nil
	}
	return new(*s.run)
}

// Run returns the latest run, or nil if there has been none.
func (j *Journal) Run() *cluster.Run { return ask(j, (*state).copyOfRun) }

// Upgrade returns the run that came before the latest, if that is a rollback, or nil.
func (j *Journal) Upgrade() *cluster.Run {
	return ask(j, func(s *state) *cluster.Run { return s.upgrade.copyOfRun() })
}

// NodeOf returns the node that a host was when the latest run was planned.
func (j *Journal) NodeOf(host string) string {
	return ask(j, func(s *state) string { return s.nodes[host] })
}

// Selected returns the nodes that a hook's label selector has chosen for any plan of the latest run.
func (j *Journal) Selected(selector string) []string {
	return ask(j, func(s *state) []string { return s.selected[selector] })
}

// HoldsQuorum reports whether the latest run has known a host to run etcd or an API server.
func (j *Journal) HoldsQuorum(host string) bool {
	return ask(j, func(s *state) bool { return s.quorum[host] })
}

// MovesControlPlane reports whether any plan of the latest run has had kubeadm run on a control plane.
func (j *Journal) MovesControlPlane() bool {
	return ask(j, func(s *state) bool { return s.movesControlPlane })
}

// Begun returns the kinds of step that the latest run has begun, in any of its hops and processes.
func (j *Journal) Begun() []cluster.StepKind {
	return ask(j, func(s *state) []cluster.StepKind { return s.begun })
}

// TookOver returns since when the latest run is known to have had no command on any host, or the zero time.
func (j *Journal) TookOver() time.Time { return ask(j, func(s *state) time.Time { return s.tookOver }) }

// APIAway returns when the latest run last found a restarted API server away, or the zero time.
func (j *Journal) APIAway() time.Time { return ask(j, func(s *state) time.Time { return s.apiAway }) }

// Hiding reports whether the latest run has begun to hide a ConfigMap, and has not finished the step that puts it back.
func (j *Journal) Hiding() bool { return ask(j, func(s *state) bool { return s.hiding }) }

// ConfirmedFindings returns every finding with which a hop of the latest run was confirmed.
func (j *Journal) ConfirmedFindings() []cluster.Finding {
	return ask(j, func(s *state) []cluster.Finding { return s.confirmed })
}

// Terms returns what the operator last agreed to in the latest run, if that is a rollback.
func (j *Journal) Terms() cluster.Terms {
	return ask(j, func(s *state) cluster.Terms { return s.terms })
}

// ChecksHold reports whether the present hop has passed all its checks, and has made progress ever since.
// Retries that get nowhere do not count.
func (j *Journal) ChecksHold(now time.Time) bool {
	return ask(j, func(s *state) bool { return now.Sub(s.trusted) <= LongPause })
}

// Baseline returns a node's pods from before its drain in the present hop.
func (j *Journal) Baseline(node string) (Baseline, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	baseline, ok := j.state.baselines[node]
	return baseline, ok
}

// Started reports whether a step of the present hop has ever been begun.
func (j *Journal) Started(step cluster.Step) bool {
	return ask(j, func(s *state) bool { return s.started[stepOfNode{step.Node, step.Kind, step.Name}] })
}

// Finished reports whether a step of the present hop has once been completed.
func (j *Journal) Finished(step cluster.Step) bool {
	return ask(j, func(s *state) bool { return s.done[stepOfNode{step.Node, step.Kind, step.Name}] })
}

// DueAgain reports whether a step that follows a node's drain was completed, and that node has been drained again since.
func (j *Journal) DueAgain(step cluster.Step) bool {
	return ask(j, func(s *state) bool { return s.dueAgain[stepOfNode{step.Node, step.Kind, step.Name}] })
}
