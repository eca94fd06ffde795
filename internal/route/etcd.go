package route

import (
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

// SoundEtcd returns the patch of an etcd minor that kubehop installs. For 3.5 and 3.6 it is the one that etcd's upgrade
// guides ask of every member before the next minor.
func SoundEtcd(minor int) cluster.Version {
	return cluster.VersionOf(fmt.Sprintf("3.%d.%d", minor, map[int]int{4: 37, 5: 32, 6: 11}[minor]))
}

// EtcdFor returns the etcd that a release's kubeadm installs, or that of the newest release known before it.
func EtcdFor(kubernetes cluster.Version) cluster.Version {
	defaults, _ := Defaults(upstream(min(kubernetes.Minor(), NewestKnownMinor()), kubernetes.Patch()))
	return cluster.VersionOf(defaults.Etcd).Core()
}

// EtcdPaths returns EtcdPath for each hop, after the hops before it. All are empty where etcd is stacked.
func EtcdPaths(facts *cluster.Facts, hops []cluster.Hop, choice string) [][]cluster.Version {
	paths := make([][]cluster.Version, len(hops))
	if !facts.Config.ExternalEtcd {
		return paths
	}
	oldest, newest := facts.ExternalEtcdVersions()
	for i, hop := range hops {
		paths[i] = EtcdPath(oldest, newest, hop.Kubernetes, choice)
		if len(paths[i]) > 0 {
			oldest = paths[i][len(paths[i])-1]
			newest = oldest
		}
	}
	return paths
}

// EtcdPath returns the versions through which an external etcd goes for a hop, one minor at a time, from its oldest
// and newest member. choice is the value of --upgrade-etcd.
func EtcdPath(oldest, newest, kubernetes cluster.Version, choice string) (path []cluster.Version) {
	goal := cluster.VersionOf(choice)
	if shipped := EtcdFor(kubernetes); choice == cluster.EtcdAsNeeded && oldest.Less(shipped) {
		goal = SoundEtcd(shipped.Minor())
		if goal.Less(shipped) {
			goal = shipped
		}
	}
	if choice != "" && goal.Less(newest) && oldest.Minor() < newest.Minor() {
		goal = newest // finish a move between two minors that was begun
	}
	if oldest.IsZero() || !oldest.Less(goal) {
		return nil
	}
	for minor := oldest.Minor(); minor < goal.Minor(); minor++ {
		// If one member has the next minor already, the others follow at once. 3.4 asks for no particular patch.
		if stop := SoundEtcd(minor); oldest.Less(stop) && minor >= newest.Minor() && (minor > oldest.Minor() || minor > 4) {
			path = append(path, stop)
		}
	}
	return append(path, goal)
}
