package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// manyLanes is where workers that met no trouble become thin lines with no label.
const manyLanes = 30

// timeline is one hop's steps, with a lane for each node. Positions are percentages of its width.
type timeline struct {
	Title  string
	Lanes  []lane
	Thin   int
	Ticks  []span
	Pauses []span
	Marks  []span // resumes
}

type lane struct {
	Name      string
	Thin, Bad bool
	Bars      []span
	rank      int
	turn      time.Time // when it was first drained, or its kubelet moved
}

type span struct {
	X, Width     float64
	Class, Label string
}

// timeline returns nil for a hop with no steps.
func (r *Report) timeline(number int) *timeline {
	steps := slices.DeleteFunc(slices.Clone(r.Steps), func(step Step) bool { return step.Hop != number })
	if len(steps) == 0 {
		return nil
	}
	scale, hop := newAxis(steps), r.Hops[number-1]
	chart := &timeline{Title: oneLine(fmt.Sprintf("Hop %d: %s to %s", number, hop.From, hop.To)), Lanes: r.lanes(steps, scale)}
	for i := range chart.Lanes {
		if l := &chart.Lanes[i]; len(chart.Lanes) > manyLanes && l.rank == workerRank && !l.Bad {
			l.Thin = true
			chart.Thin++
		}
	}
	for i := range 5 {
		chart.Ticks = append(chart.Ticks, span{X: float64(i) * 25, Label: scale.timeAt(float64(i) * 25).Format(time.TimeOnly)})
	}
	for _, gap := range scale.gaps {
		from := scale.x(gap.from)
		chart.Pauses = append(chart.Pauses, span{X: from, Width: scale.x(gap.to) - from, Label: took(seconds(gap.to.Sub(gap.from)))})
	}
	for _, attempt := range r.Attempts[1:] {
		if attempt.Started.After(scale.start) && attempt.Started.Before(scale.end) {
			chart.Marks = append(chart.Marks, span{X: scale.x(attempt.Started), Label: oneLine("resumed at " + stamp(attempt.Started) + " by " + attempt.Operator)})
		}
	}
	return chart
}

const workerRank = 3

func (r *Report) lanes(steps []Step, scale axis) []lane {
	lanes, index := []lane{{Name: Place{}.where()}}, map[string]int{"": 0}
	for _, node := range r.Nodes {
		index[node.Name] = len(lanes)
		lanes = append(lanes, lane{Name: oneLine(node.Name), rank: 1 + slices.Index([]cluster.Role{cluster.RoleEtcd, cluster.RoleControlPlane, cluster.RoleWorker}, node.Role), turn: scale.end.Add(1)})
	}
	for _, step := range steps {
		l, x := &lanes[index[step.Node]], min(scale.x(step.Time), 100-leastWidth)
		bar := span{X: x, Width: max(leastWidth, scale.x(step.end())-x), Class: activity(step.Step)}
		bar.Label = oneLine(fmt.Sprintf("%s: %s, %s, %s, %s", step.where(), step.Title, step.Time.Format(time.TimeOnly), took(step.Seconds), step.Status))
		if step.Status != Done {
			bar.Class, bar.Width, l.Bad = string(step.Status), max(3*leastWidth, bar.Width), l.Bad || step.Status != Running
		}
		if l.Bars = append(l.Bars, bar); (activity(step.Step) == "drain" || movesKubelet(step.Step)) && step.Time.Before(l.turn) {
			l.turn = step.Time
		}
	}
	for _, l := range lanes { // what went wrong is drawn last, on top
		slices.SortStableFunc(l.Bars, func(a, b span) int { return cmp.Compare(layer(a), layer(b)) })
	}
	slices.SortStableFunc(lanes, func(a, b lane) int { return cmp.Or(cmp.Compare(a.rank, b.rank), a.turn.Compare(b.turn)) })
	return slices.DeleteFunc(lanes, func(l lane) bool { return len(l.Bars) == 0 })
}

// leastWidth keeps the shortest step visible.
const leastWidth = 0.2

func layer(bar span) int {
	return slices.Index([]Status{Running, Unfinished, Failed}, Status(bar.Class))
}

// activity groups the kinds of step into the few that colours can tell apart.
func activity(kind cluster.StepKind) string {
	switch kind {
	case cluster.StepUpgradeApply, cluster.StepUpgradeNode, cluster.StepEtcd, cluster.StepRestoreStop, cluster.StepRestoreData, cluster.StepRestoreStart:
		return "upgrade"
	case cluster.StepCordon, cluster.StepDrain:
		return "drain"
	case cluster.StepKubelet, cluster.StepRestoreKubelet, cluster.StepRestartKubelet, cluster.StepReboot:
		return "kubelet"
	case cluster.StepControlPlaneHealth, cluster.StepNodeHealth, cluster.StepKubeletHealth, cluster.StepUncordon, cluster.StepSettle, cluster.StepVerify:
		return "health"
	}
	return "other"
}
