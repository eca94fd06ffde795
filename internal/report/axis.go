package report

import (
	"slices"
	"time"
)

// axis maps time to a percentage. It cuts long pauses short, or a resume on the next night would squeeze all work to a line.
type axis struct {
	start, end time.Time
	gaps       []gap
	// cut is what each gap counts as, and length what the whole does.
	cut, length time.Duration
}

type gap struct{ from, to time.Time }

func newAxis(steps []Step) axis {
	steps = slices.SortedFunc(slices.Values(steps), func(a, b Step) int { return a.Time.Compare(b.Time) })
	a := axis{start: steps[0].Time, end: steps[0].Time}
	var idle time.Duration
	for _, step := range steps {
		if step.Time.After(a.end) {
			a.gaps = append(a.gaps, gap{a.end, step.Time})
			idle += step.Time.Sub(a.end)
		}
		if step.end().After(a.end) {
			a.end = step.end()
		}
	}
	a.length = a.end.Sub(a.start)
	a.cut = max(time.Second, (a.length-idle)/14)
	a.gaps = slices.DeleteFunc(a.gaps, func(g gap) bool { return g.to.Sub(g.from) < max(time.Minute, 2*a.cut) })
	for _, g := range a.gaps {
		a.length -= g.to.Sub(g.from) - a.cut
	}
	a.length = max(a.length, time.Millisecond)
	return a
}

func (a axis) x(t time.Time) float64 {
	offset := float64(t.Sub(a.start))
	for _, g := range a.gaps {
		whole := g.to.Sub(g.from)
		offset -= float64(min(max(t.Sub(g.from), 0), whole)) * (1 - float64(a.cut)/float64(whole))
	}
	return 100 * offset / float64(a.length)
}

func (a axis) timeAt(x float64) time.Time {
	t := a.start.Add(time.Duration(x / 100 * float64(a.length)))
	for _, g := range a.gaps {
		inside := float64(min(max(t.Sub(g.from), 0), a.cut)) / float64(a.cut)
		t = t.Add(time.Duration(inside * float64(g.to.Sub(g.from)-a.cut)))
	}
	return t
}
