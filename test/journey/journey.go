// Package journey holds the keys and the expected texts with which the scenarios drive the wizard. Tests of cmd/kubehop play
// the same parts on the demo, so that a changed screen fails there in seconds, and not in the lab after an hour.
package journey

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/termtest"
)

const enter = "\r"

// Wizard is kubehop on a terminal of 80×24.
type Wizard struct {
	*termtest.Terminal
	t     *testing.T
	began time.Time
}

// On follows a wizard that has just been started.
func On(t *testing.T, terminal *termtest.Terminal) Wizard { return Wizard{terminal, t, time.Now()} }

// deadEnds are on the screens that wait for an operator after something has gone wrong.
var deadEnds = []string{" r retry  ", " r resume  ", " q stop before ", " q stop here"}

// Shows waits until all the texts are on the screen, and logs it. It fails at once if the run has stopped.
// Case is ignored, as a setting begins with a capital only where the screen has room for sentences.
func (w Wizard) Shows(texts ...string) Wizard {
	w.t.Helper()
	w.Until(strings.Join(texts, " and "), func(screen string) bool {
		has := func(text string) bool { return strings.Contains(strings.ToLower(screen), strings.ToLower(text)) }
		if slices.ContainsFunc(deadEnds, has) {
			w.t.Fatalf("the run has stopped, while waiting for %q:\n%s", texts, screen)
		}
		return !slices.ContainsFunc(texts, func(text string) bool { return !has(text) })
	})
	w.t.Logf("after %s:\n%s", time.Since(w.began).Round(time.Second), w.Screen())
	return w
}

// answers is Shows for a screen that no run precedes, so that a scenario which is stuck there does not wait as long as for a hop.
func (w Wizard) answers(texts ...string) Wizard {
	w.t.Helper()
	patience := w.Patience
	defer func() { w.Patience = patience }()
	w.Patience = min(patience, 5*time.Minute)
	return w.Shows(texts...)
}

// RenewsExpiredCertificates goes from a cluster that is down to the renewal's summary.
func (w Wizard) RenewsExpiredCertificates(version string) {
	w.t.Helper()
	w.answers("This cluster is down", "enter plan the renewal").Types(enter)
	if strings.Contains(w.answers("[Plan]", "Renewal of", "tab commands").Screen(), "enter findings") {
		w.Types(enter)
		w.answers("[Findings]", "enter continue")
	}
	w.Types(enter)
	w.starts("Renews")
	w.Shows("[Summary]", "are renewed", version, "enter go on to the upgrade")
}

// GoesOnToTheUpgrade leaves a renewal's summary.
func (w Wizard) GoesOnToTheUpgrade() { w.Types(enter) }

// ChoosesNewest takes the target that is proposed, which must be this one, and ends on the Path screen.
func (w Wizard) ChoosesNewest(from, to string) {
	w.t.Helper()
	w.answers("[Cluster]", "Kubernetes "+from, "enter continue").Types(enter)
	w.answers("[Target]", "▸ "+to, "enter choose").Types(enter)
	w.answers("[Path]", "from "+from+" to "+to)
}

// MovesAllButCgroups turns on the upgrades of etcd, the runtime and the add-ons, and repairs what keeps the nodes from
// staying on cgroup v1. It goes from the Path screen to the findings.
func (w Wizard) MovesAllButCgroups() {
	w.t.Helper()
	w.answers("E etcd", "R runtime", "A add-ons").Types("E")
	w.answers("E etcd moves").Types("R")
	w.answers("R runtime moves").Types("A")
	w.answers("A add-ons move", "C cgroup v1 stays", "enter continue").Types(enter)
	w.answers("[Findings]", "1 blocker", "· cgroup-v1 ·", "f repair").Types("f")
	w.answers("failCgroupV1 to false", "y add the repair").Types("y")
}

// TakesThePath changes no setting.
func (w Wizard) TakesThePath() {
	w.t.Helper()
	w.answers("[Path]", "enter continue").Types(enter)
}

// AcceptsTheFindings wants no blocker.
func (w Wizard) AcceptsTheFindings() {
	w.t.Helper()
	w.answers("[Findings]", "Nothing blocks", "enter continue").Types(enter)
}

// StartsHop confirms the first hop of this process.
func (w Wizard) StartsHop(number, of int) {
	w.t.Helper()
	w.starts(fmt.Sprintf("Hop %d of %d", number, of))
}

func (w Wizard) starts(title string) {
	w.t.Helper()
	w.Shows(title, "To start, type", "enter start").Types("yes" + enter)
}

// IsAskedToGoOn waits until the hop before this one is done.
func (w Wizard) IsAskedToGoOn(version string) Wizard {
	w.t.Helper()
	return w.Shows("Go on to "+version+"?", "y go on")
}

// GoesOnTo confirms these later hops, each when its turn has come.
func (w Wizard) GoesOnTo(versions ...string) {
	w.t.Helper()
	for _, version := range versions {
		w.IsAskedToGoOn(version).Types("y")
	}
}

// IsKilled ends the process with no chance to tidy.
func (w Wizard) IsKilled() {
	w.t.Helper()
	w.Receives(syscall.SIGKILL).Ends()
}

// Resumes goes on with an unfinished run, in the middle of this hop.
func (w Wizard) Resumes(number, of int) {
	w.t.Helper()
	w.answers("unfinished upgrade", fmt.Sprintf("%d of %d hops", number-1, of), "y resume").Types("y")
	w.StartsHop(number, of)
}

// Finishes waits for the summary, and leaves.
func (w Wizard) Finishes(from, to string) {
	w.t.Helper()
	w.Shows("[Summary]", "went from "+from+" to "+to).Types(enter).Exits(0)
}
