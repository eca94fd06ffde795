package present

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/work"
)

// Outgrown says which parts around Kubernetes a route leaves behind, unless they are moved too.
type Outgrown struct{ Etcd, Runtime, Cgroups, Addons bool }

// OutgrownBy looks at the cluster as it is now, whatever the preview's options move.
func OutgrownBy(preview *cluster.Preview) (outgrown Outgrown) {
	if len(preview.Plans) == 0 || IsPass(preview) {
		return outgrown
	}
	facts, hops := preview.Facts, preview.Route()
	last := hops[len(hops)-1].Kubernetes
	etcd, _ := facts.EtcdVersions()
	outgrown.Etcd = slices.ContainsFunc(route.StackedMoves(facts, hops, cluster.Options{}), route.StackedMove.Lacks) ||
		facts.Config.ExternalEtcd && !etcd.IsZero() && etcd.Minor() < route.EtcdFor(last).Minor()
	outgrown.Runtime = slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool {
		moves, lacks := work.RuntimeOf(node, cluster.Options{UpgradeRuntime: cluster.RuntimeAsNeeded}).Advance(last, true)
		return len(moves) > 0 || lacks != ""
	})
	outgrown.Cgroups = last.Minor() >= cluster.FirstMinorWithoutCgroupV1 &&
		slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool { return node.Host != nil && node.Host.CgroupVersion() == 1 })
	outgrown.Addons = slices.ContainsFunc(preview.Schedule.Moves, func(move cluster.AddonMove) bool { return move.By != cluster.AddonMoverConfig })
	return outgrown
}

// Unmoved names the outgrown parts that these options leave as they are. --whole-stack moves them all.
func (o Outgrown) Unmoved(options cluster.Options) (names []string) {
	add := func(unmoved bool, name string) {
		if unmoved {
			names = append(names, name)
		}
	}
	add(o.Etcd && options.UpgradeEtcd == "" && !slices.Contains(options.Fix, cluster.FindingEtcdMinimum), "etcd")
	add(o.Runtime && options.UpgradeRuntime == "", "runtime")
	add(o.Cgroups && !options.CgroupV2, "cgroups")
	add(o.Addons && !options.UpgradeAddons, "add-ons")
	return names
}
