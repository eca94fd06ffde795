package preflight

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestEachEntryOfAGroupMustChooseANode(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	in.Options.Groups = []cluster.Group{{Name: "db", Nodes: []string{"w1", "kubernetes.io/hostname=w2"}}}
	silent(t, in, "group-member-unknown")
	in.Options.Groups[0].Nodes = []string{"w1", "v2", "disk=sdd"}
	if f := fires(t, in, "group-member-unknown", cluster.Blocker, "db"); !slices.Equal(f.Objects, []string{"disk=sdd", "v2"}) {
		t.Errorf("%+v", f)
	}
}

// withDistribution returns a route from 2.0.0 to 3.0.0 and 3.2.0, of which the last step keeps Kubernetes.
func withDistribution() Input {
	in := healthy("1.31.4", "1.32.3", "1.32.3")
	in.Route[0].From.Distribution, in.Route[0].Distribution = "2.0.0", "3.0.0"
	in.Route[1].From.Distribution, in.Route[1].Distribution = "3.0.0", "3.2.0"
	return in
}

func TestAnAddonOrHookThatNoHopChoosesIsNamed(t *testing.T) {
	const used, missed, elsewhere = "", "scope-missed", "not-in-route"
	plain, partial, finishing := healthy("1.31.4", "1.32.3", "1.33.4"), healthy("1.31.4", "1.32.3"), healthy("1.31.4", "1.32.3")
	partial.Options.ControlPlaneOnly, finishing.Route[0].Finishing = true, true
	for _, test := range []struct {
		in                             Input
		kubernetes, distribution, want string
	}{
		{plain, "", "", used},
		{plain, "1.32", "", used},
		{plain, "1.33.4", "", used},
		{plain, "1.32.1", "", missed},
		{plain, "1.32.9", "", missed},
		{plain, "1.33.9", "", missed},
		{plain, "1.31.4", "", elsewhere},
		{plain, "1.31.9", "", elsewhere},
		{plain, "1.31", "", elsewhere},
		{plain, "1.34", "", elsewhere},
		{plain, "1.34.2", "", elsewhere},
		{plain, "", "3.0.0", missed},
		{plain, "1.34", "3.0.0", elsewhere},
		{partial, "1.32.9", "", elsewhere},
		{finishing, "1.32.9", "", elsewhere},
		{finishing, "", "3.0.0", elsewhere},
		{withDistribution(), "", "v3.2.0", used},
		{withDistribution(), "", "3.1.0", missed},
		{withDistribution(), "", "3.1", missed},
		{withDistribution(), "", "3.2.1", missed},
		{withDistribution(), "", "three", missed},
		{withDistribution(), "1.33", "3.0.0", missed},
		{withDistribution(), "", "2.0.0", elsewhere},
		{withDistribution(), "", "4", elsewhere},
	} {
		scope, in := cluster.Scope{Kubernetes: test.kubernetes, Distribution: test.distribution}, test.in
		in.Options.Addons = []cluster.AddonSource{{Name: "cni", At: cluster.AfterControlPlane, Scope: scope}}
		in.Options.Hooks = []cluster.Hook{{Name: "check", At: cluster.BeforeHop, Scope: scope}}
		found := slices.Concat(findingsOf(in, missed), findingsOf(in, elsewhere))
		if test.want == used && len(found) == 0 {
			continue
		}
		if len(found) != 1 || found[0].ID != test.want || found[0].Blocks() != (test.want == missed) ||
			!slices.Equal(found[0].Objects, []string{"check", "cni"}) {
			t.Errorf("%+v on the way to %s: want %q, got %+v", scope, in.Route[len(in.Route)-1].Release, test.want, found)
		}
	}
}

func TestAHookForADrainIsNamedWhereNobodyIsDrained(t *testing.T) {
	in := withDistribution()
	in.Options.Hooks = []cluster.Hook{{Name: "patch", At: cluster.Drained, Scope: cluster.Scope{Distribution: "3.2.0"}}}
	fires(t, in, "scope-missed", cluster.Blocker, "drains no node")
	in.Options.Hooks[0].Scope = cluster.Scope{}
	silent(t, in, "scope-missed")
	silent(t, in, "not-in-route")
	in.Route = in.Route[1:]
	silent(t, in, "scope-missed")
	fires(t, in, "not-in-route", cluster.Info, "drains no node")
}

func TestAnAddonThatWaitsForTheWorkersLeftOutIsNamed(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	in.Options.Addons = []cluster.AddonSource{{Name: "ingress", At: cluster.AfterWorkers}}
	in.Options.Nodes = []string{"w1"}
	fires(t, in, "not-in-route", cluster.Info, "left out")
	in.Options.Nodes = []string{"w1", "w2"}
	silent(t, in, "not-in-route")
}
