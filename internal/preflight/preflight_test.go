package preflight

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAFreshClusterHasNothingToReport(t *testing.T) {
	for _, in := range []Input{healthy("1.24.3", "1.25.3"), healthy("1.31.4", "1.32.3", "1.33.6", "1.34.3"), healthy("1.31.4")} {
		deploy(in, "coredns", "w1", "w2")
		for _, f := range Run(in) {
			if f.Severity != cluster.Info {
				t.Errorf("from %s: %+v", in.Facts.Config.Version, f)
			}
		}
	}
}

func TestTheSameFaultOnManyNodesIsOneShortFinding(t *testing.T) {
	in := healthyOf(1, 200, "1.31.4", "1.32.3")
	for _, node := range in.Facts.Workers() {
		node.Ready = false
	}
	f := fires(t, in, "node-not-ready", cluster.Blocker, "# and 180 more")
	if len(f.Nodes) != 200 || strings.Count(f.Fix, "\n") != mostBlocks {
		t.Errorf("got %+v", f)
	}
}

func TestMergingLosesNoMessage(t *testing.T) {
	found := merge([]cluster.Finding{{ID: "a", Message: "one", Detail: "1"}, {ID: "a", Message: "two", Detail: "2"}, {ID: "a", Message: "one"}})
	if len(found) != 1 || found[0].Message != "one (and 1 more)" || found[0].Detail != "1\ntwo\n2" || found[0].Nodes == nil {
		t.Errorf("got %+v", found)
	}
}

func TestIgnoringOneNodeLeavesTheOthersBlocking(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	nodeNamed(in, "w1").Ready, nodeNamed(in, "w2").Ready = false, false
	in.Options.Ignore = []string{"node-not-ready:w1"}
	found := findingsOf(in, "node-not-ready")
	if len(found) != 2 || !found[0].Blocks() || !slices.Equal(found[0].Nodes, []string{"w2"}) || !found[1].Accepted || strings.Contains(found[0].Fix, "w1") {
		t.Errorf("got %+v", found)
	}
	in.Options.Ignore = []string{"node-not-ready"}
	if f := fires(t, in, "node-not-ready", cluster.Blocker, "w1", "w2"); f.Blocks() {
		t.Errorf("got %+v", f)
	}
}

func TestAFindingOnSeveralObjectsIsSplit(t *testing.T) {
	whole := cluster.Finding{ID: "a", Nodes: []string{"n1", "n2"}, Objects: []string{"x", "y"}}
	parts := splitAccepted(whole, cluster.Options{Ignore: []string{"a:x", "a:n1", "b:y"}}, false)
	rest := parts[len(parts)-1]
	if len(parts) != 3 || rest.Accepted || !slices.Equal(rest.Nodes, []string{"n2"}) || !slices.Equal(rest.Objects, []string{"y"}) {
		t.Errorf("got %+v", parts)
	}
}

func TestFixMarksOnlyWhatCanBeRepaired(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	in.Options.Fix = []string{"a"}
	found := findings(in, check{id: "a", severity: cluster.Blocker, run: func(Input) []finding {
		return []finding{{Repair: "drop it"}, {}}
	}})
	if len(found) != 2 || !found[0].Blocks() || !found[1].Repairing {
		t.Errorf("got %+v", found)
	}
}

func TestAKubeletThatIsAheadOfTheHopIsNotDrained(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	deploy(in, "web", "w2")[0].OwnerReferences = nil
	fires(t, in, cluster.FindingUnmanaged, cluster.Blocker)
	nodeNamed(in, "w2").Kubelet = cluster.VersionOf("1.32.9")
	silent(t, in, cluster.FindingUnmanaged)
}

func TestStepsThatKeepKubernetesDoNotCountAsTheFirstHop(t *testing.T) {
	in := healthy("1.31.4", "1.31.4", "1.32.3")
	nodeNamed(in, "w1").Kubelet = cluster.VersionOf("1.32.1")
	fires(t, in, "kubelet-ahead", cluster.Warning, "The first hop corrects this")

	in.Facts.Distributions = []cluster.DistributionRecord{{Name: "KFD", Version: "v1.31.0", Source: "furyctl-config"}}
	fires(t, in, "record-goes-stale", cluster.Warning)
	in.Route = in.Route[:1]
	silent(t, in, "record-goes-stale")
}

func TestNothingBlocksAnEmptyRoute(t *testing.T) {
	in := healthy("1.31.4")
	nodeNamed(in, "w1").Ready = false
	deploy(in, "web", "w2")[0].OwnerReferences = nil
	fires(t, in, "node-not-ready", cluster.Warning)
	silent(t, in, cluster.FindingUnmanaged)
}

func TestACheckThatCouldNotRunSaysSo(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	silent(t, in, cluster.FindingNotChecked)
	in.Facts.Survey.Faults = map[cluster.SurveyPart]string{cluster.PartPods: "forbidden"}
	unchecked(t, in, cluster.FindingEmptyDir, cluster.Blocker, "could not read the pods: forbidden")
	unchecked(t, in, "addons", cluster.Warning, "could not read the pods: forbidden")
	in.Facts.Survey = nil
	unchecked(t, in, "api-called", cluster.Blocker, "the API was not surveyed")
	unchecked(t, in, "api-in-helm-release", cluster.Warning, "the API was not surveyed")
}

func TestNamesStayText(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	node := nodeNamed(in, "w1")
	node.Name, node.Ready = "w1;\x1b[31m $(id)", false
	f := fires(t, in, "node-not-ready", cluster.Blocker, "kubectl describe node 'w1; $(id)'")
	if f.Nodes[0] != "w1; $(id)" {
		t.Errorf("got %q", f.Nodes)
	}
}

func TestValidate(t *testing.T) {
	if err := Validate(cluster.Options{Ignore: []string{cluster.FindingNoBackup, cluster.FindingNotReady, "drain-budget:shop/web"}}); err != nil {
		t.Error(err)
	}
	for want, options := range map[string]cluster.Options{
		"did you mean drain-budget?":     {Ignore: []string{"drain-bugdet:shop/web"}},
		"did you mean drain-emptydir?":   {Ignore: []string{"emptydir"}},
		"fix: use an ID that":            {Ignore: []string{"zzzzzzzzzzzzzzzzzzzzzzz"}},
		"names no object":                {Ignore: []string{"drain-budget:"}},
		"drain-budget has no repair":     {Fix: []string{"drain-budget"}},
		`--fix: there is no finding "x"`: {Fix: []string{"x"}},
	} {
		if err := Validate(options); err == nil || !strings.Contains(err.Error(), want) || cluster.OutcomeOf(err) != cluster.BadInput {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestARepairThatWouldFailIsNotOffered(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	in.Options.Fix = []string{"a"}
	failing := change{summary: "second", apply: func(string) (string, error) { return "", errors.New("not YAML") }}
	c := check{id: "a", severity: cluster.Blocker, run: func(Input) []finding {
		return []finding{{changes: []change{{summary: "first"}, failing}}}
	}}
	if found := findings(in, c); len(found) != 1 || !found[0].Blocks() || len(c.changesDue(in, in.Route[0])) > 0 {
		t.Errorf("got %+v", found)
	}
}

func TestTheOrderOfRepairs(t *testing.T) {
	want := []string{
		"stray-manifest", "manifest-drift", "etcd-data-dir", "kubelet-drift", "image-drift", "addon-drift",
		"removed-flag", "removed-gate", "removed-admission-plugin",
		"image-repository", "cgroup-driver", "cgroup-v1", "certificate-expiry", "certificate-not-renewed",
	}
	var got []string
	for _, c := range checksInRepairOrder() {
		if slices.Contains(want, c.id) {
			got = append(got, c.id)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
