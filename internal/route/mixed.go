package route

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func checkControlPlane(facts *cluster.Facts) error {
	oldest, newest := facts.APIServers()
	if oldest.IsZero() {
		return cluster.Refusal("no running API server shows its version, so there is no start for a path",
			"check that the kube-apiserver pods in kube-system are static pods of kubeadm, with a version as their image tag")
	}
	if newest.Minor() > oldest.Minor()+1 {
		return cluster.Refusal(fmt.Sprintf("the API servers run %s and %s, more than one minor apart, so the older cannot join the newer in one hop",
			oldest, newest),
			fmt.Sprintf("on %s, run `kubeadm upgrade node` by hand or join the node anew; if it is gone for good, delete its Node",
				cluster.List(nodesWhere(facts, func(n *cluster.Node) bool { return n.Pods[cluster.APIServer].Version() == oldest }))))
	}
	return nil
}

func nodesWhere(facts *cluster.Facts, test func(*cluster.Node) bool) []string {
	return nodeNames(cluster.Filter(facts.Nodes, test))
}

func nodeNames(nodes []*cluster.Node) []string {
	return cluster.Map(nodes, func(n *cluster.Node) string { return n.Name })
}

// unfinished says why the cluster must first be brought to its newest API server's version, if it must.
// A kubelet that is only a patch behind can wait for a later hop, unless there is none.
func unfinished(facts *cluster.Facts, isTarget bool) (reasons []string) {
	_, version := facts.APIServers()
	add := func(format string, test func(*cluster.Node) bool) {
		if names := nodesWhere(facts, test); len(names) > 0 {
			reasons = append(reasons, fmt.Sprintf(format, cluster.List(names)))
		}
	}
	add("the control plane on %s runs another version", func(n *cluster.Node) bool {
		return slices.ContainsFunc(cluster.VersionedComponents(), func(c cluster.Component) bool {
			running := n.Pods[c].Version()
			return !running.IsZero() && running != version
		})
	})
	if configured := facts.Config.Version; !configured.IsZero() && configured != version {
		reasons = append(reasons, "kubeadm-config says "+configured.String())
	}
	if facts.KubeProxy.Lags(version) {
		reasons = append(reasons, "kube-proxy runs "+facts.KubeProxy.Version().String())
	}
	add("an earlier run left work on %s", func(n *cluster.Node) bool { return n.MidHop(version) })
	lags := func(n *cluster.Node) bool { return n.Host != nil && !n.Kubelet.IsZero() && n.Kubelet.Less(version) }
	add("the kubelet is on an older minor on %s", func(n *cluster.Node) bool { return lags(n) && n.Kubelet.Minor() < version.Minor() })
	add("the kubelet is on an older patch on %s", func(n *cluster.Node) bool { return isTarget && lags(n) && n.Kubelet.Minor() == version.Minor() })
	if partial := facts.Partial; partial != nil && len(reasons) > 0 {
		reasons = append(reasons, fmt.Sprintf("%s left them for later on %s", partial.Operator, partial.Time.Format(time.DateOnly)))
	}
	return reasons
}

// kubeletsAhead describes the kubelets that are a minor ahead of an API server, and returns the newest of them.
func kubeletsAhead(facts *cluster.Facts, apiServer cluster.Version) (description string, newest cluster.Version) {
	ahead := cluster.Filter(facts.Nodes, func(n *cluster.Node) bool { return n.Kubelet.Minor() > apiServer.Minor() })
	if len(ahead) == 0 {
		return "", newest
	}
	names := cluster.Map(ahead, func(n *cluster.Node) string { return fmt.Sprintf("%s (%s)", n.Name, n.Kubelet) })
	newest = slices.MaxFunc(ahead, func(a, b *cluster.Node) int { return a.Kubelet.Compare(b.Kubelet) }).Kubelet
	return fmt.Sprintf("the kubelet on %s is ahead of the control plane (%s), so pods may fail there though the node is Ready",
		cluster.List(names), apiServer), newest
}

// wayOutOfSkew tells how to get a kubelet that is ahead back within the skew policy.
func wayOutOfSkew(facts *cluster.Facts, kubelet cluster.Version) string {
	_, apiServer := facts.APIServers()
	back := fmt.Sprintf("drain the node and put its kubelet back to %s", apiServer)
	if kubelet.Minor() == apiServer.Minor() || kubelet.Minor() == apiServer.Minor()+1 && len(unfinished(facts, false)) == 0 {
		return fmt.Sprintf("bring the control plane up to it in one hop, with --to %s; or %s", kubelet.Series(), back)
	}
	return back
}

// checkSkew refuses a route whose first change to the nodes leaves a kubelet ahead: drains would send pods there.
func checkSkew(facts *cluster.Facts, hops []cluster.Hop) *cluster.Problem {
	reached, _ := facts.APIServers()
	description, newest := kubeletsAhead(facts, reached)
	if description == "" {
		return nil
	}
	first := slices.IndexFunc(hops, cluster.Hop.TouchesNodes)
	if first < 0 {
		return cluster.Refusal(description+", and this target does not move the control plane", wayOutOfSkew(facts, newest))
	}
	reached = hops[first].Kubernetes
	if newest.Minor() > reached.Minor() {
		return cluster.Refusal(fmt.Sprintf("%s, and would still be after the first hop, to %s", description, reached), wayOutOfSkew(facts, newest))
	}
	addNotes(&hops[first], description+"; this hop repairs that by bringing the control plane up")
	return nil
}

// kubeletNotes names the kubelets that a hop treats unusually.
func kubeletNotes(facts *cluster.Facts, hop cluster.Hop) (notes []string) {
	if names := nodesWhere(facts, func(n *cluster.Node) bool {
		return hop.Kubernetes.Less(n.Kubelet) || n.Kubelet == hop.Kubernetes && !hop.Finishing
	}); len(names) > 0 {
		notes = append(notes, fmt.Sprintf("the kubelet on %s is at %s or newer already, and is left as it is", cluster.List(names), hop.Kubernetes))
	}
	if names := nodesWhere(facts, func(n *cluster.Node) bool {
		return hop.Finishing && n.Host != nil && !n.Kubelet.IsZero() && max(n.Kubelet.Minor(), n.Host.Managed.Minor()) < hop.Kubernetes.Minor()-1
	}); len(names) > 0 {
		notes = append(notes, fmt.Sprintf("the kubelet on %s moves up several minors at once, "+
			"without the changes that the kubeadms in between make to its flags", cluster.List(names)))
	}
	return notes
}
