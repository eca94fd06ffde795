package preflight

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAGroupMustHoldANode(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	in.Options.Groups = []cluster.Group{{Name: "storage", Nodes: []string{"w1"}}}
	silent(t, in, "group-empty")
	in.Options.Groups[0].Nodes = []string{"pool=mistyped"}
	fires(t, in, "group-empty", cluster.Blocker, "storage")
}

func TestDeferredKubeletsAreNotedOnlyWhereOneCanSkipAMinor(t *testing.T) {
	in := healthy("1.31.4", "1.32.3", "1.33.4")
	silent(t, in, "kubelets-deferred")
	in.Options.Kubelets = cluster.FewestDrains
	fires(t, in, "kubelets-deferred", cluster.Info, "skew policy")
	in.Route = in.Route[:1]
	silent(t, in, "kubelets-deferred")
}

func TestANodeWithoutTheConfiguredPatchesIsNamed(t *testing.T) {
	in := healthyOf(1, 1, "1.31.4", "1.32.3")
	silent(t, in, "patches-missing")
	in.Options.Patches = "/opt/patches"
	surveyOf(in, "cp1").Patches = []cluster.File{{Path: "/opt/patches/etcd.yaml"}}
	if f := fires(t, in, "patches-missing", cluster.Warning, "/opt/patches"); !slices.Equal(f.Nodes, []string{"w1"}) {
		t.Errorf("got %+v", f)
	}
}
