package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Minors is a range of minors of Kubernetes, with both its ends.
type Minors struct{ First, Last int }

func (m Minors) Has(minor int) bool { return m.First <= minor && minor <= m.Last }

func (m Minors) String() string { return fmt.Sprintf("1.%d to 1.%d", m.First, m.Last) }

// KnownMinors are those whose releases the tables hold.
func KnownMinors() Minors {
	oldest, newest := route.PublishedMinors()
	return Minors{oldest, newest}
}

// LastPatch returns the newest known release of a minor, which must be among KnownMinors.
func LastPatch(minor int) cluster.Version {
	return slices.MaxFunc(route.Published(minor), cluster.Version.Compare)
}

// SupportedOn returns an early patch of the oldest minor that is supported on a day. It leaves at least one minor to go to,
// however old the tables are by then.
func SupportedOn(day time.Time) cluster.Version {
	const earlyPatch = 4
	known := KnownMinors()
	minor := known.First
	for ; minor < known.Last-1; minor++ {
		if end := route.EndOfLife(LastPatch(minor)); end == "" || end >= day.Format(time.DateOnly) {
			break
		}
	}
	patches := route.Published(minor)
	return patches[min(earlyPatch, len(patches)-1)]
}

// From moves a scenario to a release among its Starts. Its package source then offers every known release up to the minor last.
func (s Scenario) From(start cluster.Version, last int) Scenario {
	last = max(start.Minor(), min(last, KnownMinors().Last))
	s.Version, s.Target, s.Offers = start.String(), cluster.Target{Kubernetes: LastPatch(last).Series()}, nil
	for minor := start.Minor(); minor <= last; minor++ {
		s.Offers = append(s.Offers, cluster.Map(route.Published(minor), cluster.Version.String)...)
	}
	if !s.Runtime.Version.IsZero() {
		return s
	}
	// A scenario that is not about the runtime or etcd has them new enough, so that they do not hide what it is about.
	if !route.ContainerdServes(newRuntime(s.Runtime).installed.Version, LastPatch(last)) {
		releases := route.ContainerdReleases()
		s.Runtime.Version = releases[slices.IndexFunc(releases, func(v cluster.Version) bool { return route.ContainerdServes(v, LastPatch(last)) })]
	}
	for minor := start.Minor() + 1; minor <= last; minor++ {
		if patch, needed := route.EtcdPatchBefore(LastPatch(minor)); needed && patch.Minor() == route.EtcdFor(start).Minor() {
			s.StackedEtcd = patch
		}
	}
	return s
}
