package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Sittings splits a preview's route into parts that each fit a window. A hop is split only if it is too long for a sitting of
// its own, and then only between two workers: by then every control plane is done, and the others' kubelets are within their skew.
func Sittings(preview *cluster.Preview, window time.Duration) ([]cluster.Sitting, error) {
	s := splitter{budget: cluster.Usable(window)}
	for _, plans := range cluster.Grouped(preview.Plans, func(plan cluster.HopPlan) cluster.Version { return plan.Hop.Kubernetes }) {
		s.add(newStretch(preview.Facts, plans))
	}
	s.close()
	// Only a piece that cannot be split goes beyond the budget, and it has its sitting to itself.
	takes := time.Duration(s.longest.EstimateSeconds) * time.Second
	if needed := max(takes, leastWindow(preview.Plans)); needed > window {
		return nil, cluster.Refusal(fmt.Sprintf("the window is too short: %s cannot be split, and is expected to take %s", s.longest.Work[0], takes),
			fmt.Sprintf("give --window at least %s", needed))
	}
	return s.sittings, nil
}

type splitter struct {
	budget   time.Duration
	sittings []cluster.Sitting
	longest  cluster.Sitting
	// open is the sitting that is being filled, and used the time that it has so far.
	open cluster.Sitting
	used time.Duration
}

func (s *splitter) close() {
	if len(s.open.Work) > 0 {
		s.open.EstimateSeconds = int(math.Ceil(s.used.Seconds()))
		s.sittings = append(s.sittings, s.open)
	}
	if s.open.EstimateSeconds > s.longest.EstimateSeconds {
		s.longest = s.open
	}
	s.open, s.used = cluster.Sitting{}, 0
}

func (s *splitter) add(hop stretch) {
	if whole := hop.part(0, hop.pieces()).Estimate(); whole <= s.budget && s.used+whole > s.budget {
		s.close()
	}
	for from := 0; from < hop.pieces(); {
		fitting := sort.Search(hop.pieces()-from, func(more int) bool { return s.used+hop.part(from, from+more+1).Estimate() > s.budget })
		if fitting == 0 && len(s.open.Work) > 0 {
			s.close()
			continue
		}
		to := from + max(1, fitting)
		part := hop.part(from, to)
		s.used += part.Estimate()
		s.open.Work, s.open.Drains = append(s.open.Work, hop.work(from, to)), s.open.Drains+part.Drains()
		s.open.End, s.open.State = hop.end(to)
		if from = to; from < hop.pieces() {
			s.close()
		}
	}
}

// stretch is the hops to one version of Kubernetes. It has a piece for all up to the first worker's turn, and one for each turn.
// What follows the last turn belongs to its piece.
type stretch struct {
	last   cluster.HopPlan
	phases []cluster.Phase
	// pieceOf gives each task's piece, by phase.
	pieceOf [][]int
	// turns counts the workers that it drains, ahead those that are there already, and workers all.
	turns, ahead, workers int
}

func newStretch(facts *cluster.Facts, plans []cluster.HopPlan) stretch {
	s := stretch{last: plans[len(plans)-1], workers: len(facts.Workers())}
	ahead := facts.WorkersAt(s.last.Hop.Kubernetes)
	s.ahead = len(ahead)
	for _, plan := range plans {
		s.phases = append(s.phases, plan.Phases...)
	}
	for _, phase := range s.phases {
		s.pieceOf = append(s.pieceOf, cluster.Map(phase.Tasks, func(task cluster.Task) int {
			if task.DrainsWorker() && !slices.Contains(ahead, task.Node) {
				s.turns++
			}
			return s.turns
		}))
	}
	return s
}

func (s stretch) pieces() int { return s.turns + 1 }

// part returns the pieces from one up to, but not including, another. A hop that is taken up again is backed up again.
func (s stretch) part(from, to int) (part cluster.HopPlan) {
	for i, phase := range s.phases {
		var tasks []cluster.Task
		for j, task := range phase.Tasks {
			if piece := s.pieceOf[i][j]; from <= piece && piece < to || task.Steps[0].Kind == cluster.StepBackup {
				tasks = append(tasks, task)
			}
		}
		phase.Tasks = tasks
		part.Phases = append(part.Phases, phase)
	}
	return part
}

func (s stretch) work(from, to int) string {
	hop, turns := s.last.Hop.String(), cluster.Count(to-max(1, from), "worker")
	switch {
	case from == 0 && to == s.pieces():
		return "the hop to " + hop
	case from == 0 && to == 1:
		return "the control plane's hop to " + hop
	case from == 0:
		return "the control plane and " + turns + " to " + hop
	case to == s.pieces():
		return turns + " to " + hop + ", which ends that hop"
	}
	return turns + " to " + hop
}

// end returns the point before a piece, and the cluster's state there.
func (s stretch) end(piece int) (cluster.StopPoint, string) {
	version := s.last.Hop.Kubernetes.String()
	point, behind := cluster.StopPoint{Kubernetes: version}, s.last.Deferred+len(s.last.LeftOut)
	if piece < s.pieces() {
		point.Within, point.Workers = true, s.ahead+piece-1
		behind = s.workers - point.Workers
	}
	if s.last.DeferredControlPlanes > 0 {
		nodes := cluster.Count(behind+s.last.DeferredControlPlanes, "node")
		return point, fmt.Sprintf("the control plane at %s, with the kubelets of %s behind", version, nodes)
	}
	if behind == 0 {
		return point, "every node at " + version
	}
	return point, fmt.Sprintf("the control plane at %s, with %d of %s behind", version, behind, cluster.Count(s.workers, "worker"))
}

// ParseWindow reads the length of a window.
func ParseWindow(text string) (time.Duration, error) {
	window, err := time.ParseDuration(text)
	if err != nil || window < time.Minute {
		return 0, errors.New("write a length of a minute or more, such as 4h or 90m")
	}
	return window, nil
}
