package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// StackedMove is what happens to a stacked etcd at one hop.
type StackedMove struct {
	// From is the oldest member's version before the hop, and To the least that the hop's kubeadm installs.
	From, To cluster.Version
	// NewMinor is set if kubeadm takes the first member to a later minor.
	NewMinor bool
	// Patch is the release of From's minor to which kubehop takes every member first. It is zero if there is no such step.
	Patch cluster.Version
}

// Lacks reports whether the members are too old for the next minor, unless they are patched first.
func (m StackedMove) Lacks() bool { return m.NewMinor && m.From.Less(EtcdBeforeNext(m.From.Minor())) }

// StackedMoves follows a stacked etcd along a route. The moves are zero where etcd is external or its versions are unknown.
func StackedMoves(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) []StackedMove {
	moves := make([]StackedMove, len(hops))
	oldest, newest := facts.EtcdVersions()
	if facts.Config.ExternalEtcd || oldest.IsZero() {
		return moves
	}
	patching := options.UpgradeEtcd != "" || slices.Contains(options.Fix, cluster.FindingEtcdMinimum)
	chosen := cluster.VersionOf(options.UpgradeEtcd)
	for i, hop := range hops {
		move := StackedMove{From: oldest}
		if hop.TouchesNodes() {
			move.To = cluster.VersionOf(cmp.Or(facts.Config.EtcdTag, DefaultsAtLeast(hop.Kubernetes).Etcd)).Core()
		}
		move.NewMinor = move.To.Minor() > newest.Minor() // if one member has it already, the others must follow
		if patching && move.Lacks() {
			move.Patch = EtcdBeforeNext(oldest.Minor())
		}
		// While etcd is ahead of kubeadm's own, kubeadm neither rewrites its manifest nor renews its certificates. So a version
		// that the operator names is installed only just before the next minor, or in a hop of its own.
		if chosen.Minor() == newest.Minor() && oldest.Less(chosen) && move.Patch.Less(chosen) && (move.NewMinor || !hop.TouchesNodes()) {
			move.Patch = chosen
		}
		moves[i] = move
		oldest = slices.MaxFunc([]cluster.Version{oldest, move.Patch, move.To}, cluster.Version.Compare)
		newest = slices.MaxFunc([]cluster.Version{newest, oldest}, cluster.Version.Compare)
	}
	return moves
}

// EtcdImage names the image of a release of etcd. Repository is where the cluster's other images come from.
// kubeadm's tags are written 3.5.32-0. A cluster that pins one of etcd's own, as v3.5.21, keeps that form.
func EtcdImage(config cluster.KubeadmConfig, repository string, etcd cluster.Version) string {
	tag := etcd.String()
	if !strings.HasPrefix(config.EtcdTag, "v") {
		tag = strings.TrimPrefix(tag, "v") + "-0"
	}
	return strings.TrimSuffix(cmp.Or(config.EtcdRepository, repository), "/") + "/etcd:" + tag
}

// EtcdPatchBefore returns the patch that a stock cluster's etcd needs before the hop to a release, if that brings a new minor.
func EtcdPatchBefore(kubernetes cluster.Version) (cluster.Version, bool) {
	before := EtcdFor(upstream(kubernetes.Minor()-1, 0))
	patch := EtcdBeforeNext(before.Minor())
	return patch, EtcdFor(kubernetes).Minor() > before.Minor() && before.Less(patch)
}

// EtcdHasV2 reports whether a release of etcd still has the v2 API.
func EtcdHasV2(etcd cluster.Version) bool { return etcd.Minor() <= 5 }

// EtcdLeavesV2 returns the hop at which etcd goes beyond the last minor with the v2 API.
func EtcdLeavesV2(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) (cluster.Hop, bool) {
	beyond := func(etcd cluster.Version) bool { return !EtcdHasV2(etcd) }
	if _, newest := facts.EtcdVersions(); beyond(newest) {
		return cluster.Hop{}, false
	}
	moves, paths := StackedMoves(facts, hops, options), EtcdPaths(facts, hops, options.UpgradeEtcd)
	for i, hop := range hops {
		if beyond(moves[i].To) || slices.ContainsFunc(paths[i], beyond) {
			return hop, true
		}
	}
	return cluster.Hop{}, false
}
