package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
)

// replayer goes through a run's records in order.
type replayer struct {
	*Report
	history  journal.History
	done     int                        // hops
	last     time.Time                  // of the record before
	open     map[stepKey]int            // steps that have not ended, as indexes of Steps
	nodes    map[string]int             // as indexes of Nodes
	moving   map[string]cluster.Version // where the present hop is planned to move each node's kubelet
	runtimes map[stepKey]string         // what each planned step of a runtime installs
	// hasBaseline is set after the first record of what worked. Later ones only add to that.
	hasBaseline bool
}

type stepKey struct {
	node, name string
	kind       cluster.StepKind
}

func replay(report *Report, history journal.History) {
	r := replayer{Report: report, history: history, open: map[stepKey]int{}, nodes: map[string]int{}, moving: map[string]cluster.Version{}}
	r.runtimes = map[stepKey]string{}
	r.Attempts = []Attempt{{Operator: r.Operator, Started: r.Started, Status: Killed, Ticket: history.Records[0].Run.Ticket}}
	for _, name := range history.Records[0].Run.Skipped {
		r.Skipped = append(r.Skipped, Skip{Place{Time: r.Started, Hop: 1, Node: name}, "left alone from the start, as it could not be reached"})
	}
	for _, record := range history.Records {
		r.apply(record)
		r.followCertificates(record)
		r.last = record.Time.UTC()
		r.Attempts[len(r.Attempts)-1].Updated = r.last
	}
	if r.Status == Running {
		r.Attempts[len(r.Attempts)-1].Status = Running
		r.closeAll(Running)
	}
	r.closeAll(Unfinished)
	slices.SortStableFunc(r.Commands, func(a, b Command) int { return a.Time.Compare(b.Time) })
	slices.SortStableFunc(r.Nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name)) })
}

func (r *replayer) apply(record journal.Record) {
	place := Place{Time: record.Time.UTC(), Hop: min(r.done+1, len(r.Hops)), Node: record.Node, Step: record.Step, Name: record.Name}
	key := stepKey{record.Node, record.Name, record.Step}
	r.addonRecord(place, record)
	r.applyGate(record, place)
	switch record.Type {
	case journal.RunResumed:
		r.closeAll(Unfinished)
		r.Attempts = append(r.Attempts, Attempt{Operator: record.Operator, Started: place.Time, Status: Killed, Ticket: record.Ticket})
	case journal.RunEnded:
		r.closeAll(Unfinished)
		r.Todo = cluster.Map(record.Todo, cluster.MaskLogins)
		if attempt := &r.Attempts[len(r.Attempts)-1]; record.Exit != nil {
			attempt.Exit, attempt.Message = record.Exit, withoutOutput(record.Message)
			attempt.Status = statusOfExit(*record.Exit, r.done >= len(r.Hops))
		}
	case journal.Confirmed:
		findings := append([]cluster.Finding{}, cluster.Map(record.Findings, masked)...) // never null in JSON
		r.Confirmations = append(r.Confirmations, Confirmation{place, record.Operator, record.Unattended, findings})
	case journal.Planned:
		if record.Plan != nil {
			r.planned(&r.Hops[place.Hop-1], *record.Plan)
		}
	case journal.StepStarted:
		r.close(key, Unfinished, r.last)
		r.open[key] = len(r.Steps)
		r.Steps = append(r.Steps, Step{Place: place, Title: cluster.MaskLogins(strings.TrimPrefix(record.Message, record.Node+": "))})
		r.node(record.Node)
	case journal.StepDone:
		r.close(key, Done, place.Time)
		if runtime, moved := r.runtimes[key]; moved {
			r.node(record.Node).Runtime = runtime
		}
		if record.Step.Description().InstallsKubelet {
			r.node(record.Node).Kubelet = cmp.Or(r.moving[record.Node], r.Hops[place.Hop-1].To.Kubernetes) // a recovery is in no plan
		}
	case journal.StepFailed:
		if _, began := r.open[key]; !began { // it failed at asking whether it was done already
			r.Steps = append(r.Steps, Step{Place: place, Title: string(record.Step), Status: Failed})
			r.node(record.Node)
		}
		r.close(key, Failed, place.Time)
		r.Failures = append(r.Failures, Failure{place, withoutOutput(record.Message)})
	case journal.Ended:
		place.Time = place.Time.Add(-record.Took)
		r.Commands = append(r.Commands, Command{place, cluster.MaskLogins(record.Message), seconds(record.Took), record.Exit})
	case journal.Evicting, journal.Deleting:
		r.Evictions = append(r.Evictions, Eviction{place, record.Message, record.Type == journal.Deleting})
	case journal.Skipped:
		r.Skipped = append(r.Skipped, Skip{place, cmp.Or(record.Message, "skipped by "+record.Operator)})
		delete(r.moving, record.Node)
	case journal.HopDone:
		r.closeAll(Unfinished)
		for name, version := range r.moving { // a step that ended while no process watched has no record of its end
			r.node(name).Kubelet = version
		}
		clear(r.moving)
		r.done++
	}
}

// planned learns the nodes' roles, and what the hop leaves undone on purpose.
func (r *replayer) planned(hop *Hop, plan cluster.HopPlan) {
	for step := range plan.Steps() {
		switch node := r.node(step.Node); {
		case step.ControlPlane:
			node.Role = cluster.RoleControlPlane
		case step.Quorum && node.Role == cluster.RoleWorker:
			node.Role = cluster.RoleEtcd
		}
		if step.Kind.Description().InstallsKubelet {
			r.moving[step.Node] = step.Version
		}
		if step.Kind == cluster.StepToContainerd {
			r.runtimes[stepKey{step.Node, step.Name, step.Kind}] = "containerd"
		}
		if step.Kind == cluster.StepRuntime && step.Runtime != nil {
			r.runtimes[stepKey{step.Node, step.Name, step.Kind}] = step.Runtime.String()
		}
		if step.Kind == cluster.StepVerify && r.Rollback == nil { // a resume may have chosen fewer nodes
			for _, name := range step.Behind {
				delete(r.moving, name)
			}
		}
	}
	// A resume plans only what is left of the runtimes' steps, so the first plan that has any describes them.
	if len(hop.Runtimes) == 0 {
		hop.Runtimes = present.RuntimeMoves(plan)
	}
	hop.LeftOut, hop.Notes = plan.LeftOut, []string{}
	if kept := plan.KeptKubelets(); kept != "" {
		hop.Notes = append(hop.Notes, "the kubelet stays as it is on "+kept)
	}
	if r.history.LeavesDistribution(plan.Hop) {
		hop.Notes = append(hop.Notes, fmt.Sprintf("the distribution's own changes for %s are no part of this run", hop.To.Distribution))
	}
}

// node returns a node's entry, which it adds if need be. The whole cluster's steps get one that is not kept.
func (r *replayer) node(name string) *Node {
	if name == "" {
		return &Node{}
	}
	if _, known := r.nodes[name]; !known {
		r.nodes[name] = len(r.Nodes)
		r.Nodes = append(r.Nodes, Node{Name: name, Role: cluster.RoleWorker})
	}
	return &r.Nodes[r.nodes[name]]
}

func (r *replayer) close(key stepKey, status Status, end time.Time) {
	if i, began := r.open[key]; began {
		r.Steps[i].Status, r.Steps[i].Seconds = status, seconds(end.Sub(r.Steps[i].Time))
		delete(r.open, key)
	}
}

// closeAll ends the open steps at the last sign of life, so that a night's pause is not counted as work.
func (r *replayer) closeAll(status Status) {
	for key := range r.open {
		r.close(key, status, r.last)
	}
}
