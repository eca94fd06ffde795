package preflight

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func TestEveryReleaseNoteIsCheckedSaidOrSkipped(t *testing.T) {
	byMinor, err := readReleaseNotes()
	if err != nil {
		t.Fatal(err)
	}
	ids := cluster.Map(allChecks(), func(c check) string { return c.id })
	for minor := 20; minor < 100; minor++ {
		inTables := minor <= route.NewestKnownMinor()
		notes, listed := byMinor[minor]
		if inTables && !listed {
			t.Errorf("release_notes.yaml lacks 1.%d, which the other tables know", minor)
		}
		length := 0
		for _, note := range notes {
			length += len(note.Say)
			if len(note.PRs) == 0 || (note.Skip == "") == (note.Say == "" && len(note.Checks) == 0) {
				t.Errorf("1.%d: %+v needs its pull requests, and either checks and say, or skip", minor, note)
			}
			if unknown := cluster.Without(note.Checks, ids); len(unknown) > 0 {
				t.Errorf("1.%d: there is no check %v", minor, unknown)
			}
		}
		if listed && (length == 0 || length > 240) {
			t.Errorf("the line of 1.%d has %d characters", minor, length)
		}
	}
}

func TestEachMinorOnThePathHasOneLine(t *testing.T) {
	found := findingsOf(onPath("1.32.3 1.32.13 1.33.4 1.33.13 1.34.3"), "release-notes")
	if hops := cluster.Map(found, func(f cluster.Finding) string { return f.Hop.String() }); !slices.Equal(hops, []string{"v1.33.4", "v1.34.3"}) {
		t.Errorf("got %v", hops)
	}
	fires(t, onPath("1.23.6 1.24.3"), "release-notes", cluster.Info, "1.24: new ServiceAccounts get no token Secret; ", "CHANGELOG-1.24.md")
	fires(t, onPath("1.98.0 1.99.0"), "release-notes", cluster.Info, "has no notes on this minor", "CHANGELOG-1.99.md")
}

func TestChangesThatDeleteOrStopThingsAreSaid(t *testing.T) {
	fires(t, onPath("1.19.16 1.20.15"), "release-notes", cluster.Info, "owner is in another namespace")
	fires(t, onPath("1.20.15 1.21.14"), "release-notes", cluster.Info, "kube-dns")
}
