package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

func describeNode(node *cluster.Node) cluster.PlannedNode {
	return cluster.PlannedNode{Name: node.Name, Role: node.Role(), Kubelet: node.Kubelet, APIServer: node.Pods[cluster.APIServer].Version()}
}

// OtherCluster says that this is not the plan's cluster at all. Clusters that were built with the same keys share an ID.
func OtherCluster(plan *cluster.SavedPlan, facts *cluster.Facts, controlPlanes []cluster.Machine) []string {
	planned := plan.Cluster
	shared := func(machine cluster.Machine) bool { return slices.ContainsFunc(planned.ControlPlanes, machine.MayBe) }
	var difference string
	switch config := facts.Config; {
	case facts.ID != planned.ID:
		difference = fmt.Sprintf("the plan is for %s (ID %s), and this is %s (ID %s)", planned.Name, planned.ID, config.ClusterName, facts.ID)
	case config.Endpoint != planned.Endpoint:
		difference = fmt.Sprintf("the plan is for the endpoint %q, and this one's is %q", planned.Endpoint, config.Endpoint)
	case !slices.ContainsFunc(controlPlanes, shared):
		difference = "it has the keys of the plan's cluster, and none of its control planes"
	default:
		return nil
	}
	return labelled("cluster", []string{difference})
}

// OtherNodes names the nodes that are not in the plan, or at a version that is neither their first nor one of its hops'.
func OtherNodes(plan *cluster.SavedPlan, facts *cluster.Facts) []string {
	planned := map[string]cluster.PlannedNode{}
	for _, node := range plan.Cluster.Nodes {
		planned[node.Name] = node
	}
	offRoute := func(now, then cluster.Version) bool { return !now.IsZero() && now != then && !plan.Passes(now) }
	differs := func(node *cluster.Node) string {
		now := describeNode(node)
		switch then, known := planned[node.Name]; {
		case !known:
			return "joined since the plan was made"
		case now.Role != then.Role:
			return fmt.Sprintf("now a %s, and in the plan a %s", now.Role, then.Role)
		case offRoute(now.APIServer, then.APIServer):
			return fmt.Sprintf("the API server is %s, which is not on the plan's path from %s", now.APIServer, then.APIServer)
		case offRoute(now.Kubelet, then.Kubelet):
			return fmt.Sprintf("the kubelet is %s, which is not on the plan's path from %s", now.Kubelet, then.Kubelet)
		}
		return ""
	}
	var differences []string
	for how, nodes := range cluster.Grouped(facts.Nodes, differs) {
		if how != "" {
			differences = append(differences, cluster.List(nodeNames(nodes))+": "+how)
		}
	}
	return labelled("nodes", differences)
}

// GoneNodes names the plan's nodes that the cluster no longer has, but for those that the run has gone on without.
func GoneNodes(plan *cluster.SavedPlan, facts *cluster.Facts, skipped []string) []string {
	planned := cluster.Map(plan.Cluster.Nodes, func(node cluster.PlannedNode) string { return node.Name })
	if gone := cluster.Without(planned, slices.Concat(nodeNames(facts.Nodes), skipped)); len(gone) > 0 {
		return labelled("nodes", []string{cluster.List(gone) + ": no longer in the cluster"})
	}
	return nil
}

func nodeNames(nodes []*cluster.Node) []string {
	return cluster.Map(nodes, func(node *cluster.Node) string { return node.Name })
}

// AtStart reports whether nothing shows that any of the plan has been carried out.
func AtStart(plan *cluster.SavedPlan, preview *cluster.Preview) bool {
	return len(preview.Plans) == len(plan.Hops) && slices.Equal(cluster.Map(preview.Facts.Nodes, describeNode), plan.Cluster.Nodes)
}

// OtherKubeadmConfig holds only until the run has begun, as kubeadm and the repairs rewrite that text.
func OtherKubeadmConfig(plan *cluster.SavedPlan, facts *cluster.Facts, secret []byte) []string {
	if (digester{secret, plan.Salt}).ofText(facts.Config.Text) == plan.Cluster.KubeadmConfig {
		return nil
	}
	return labelled("cluster", []string{"the ClusterConfiguration in kube-system/kubeadm-config has changed"})
}

// Target pins every release that is still ahead, so that no newer patch takes its place.
func Target(plan *cluster.SavedPlan, facts *cluster.Facts) cluster.Target {
	goal := plan.From
	if len(plan.Hops) > 0 {
		goal = plan.Hops[len(plan.Hops)-1].Release
	}
	target := cluster.Target{Kubernetes: goal.Kubernetes.String(), Distribution: goal.Distribution}
	_, running := facts.APIServers()
	for _, hop := range plan.Hops {
		if running.Less(hop.Kubernetes) && hop.Kubernetes.Less(goal.Kubernetes) {
			target.Via = append(target.Via, hop.Kubernetes.String())
		}
	}
	target.Via = slices.Compact(target.Via)
	return target
}

// Distribution returns the version of the distribution that the plan has brought the cluster to. It is empty where kubehop has
// recorded one. Another tool's record would be out of date.
func Distribution(plan *cluster.SavedPlan, facts *cluster.Facts) string {
	running, _ := facts.APIServers()
	reached := func(record cluster.DistributionRecord) bool {
		return record.Ours && slices.ContainsFunc(plan.Hops, func(hop cluster.ApprovedHop) bool {
			return hop.Distribution == record.Version || hop.From.Distribution == record.Version && hop.Kubernetes == running
		})
	}
	if slices.ContainsFunc(facts.Distributions, reached) {
		return ""
	}
	for _, hop := range plan.Hops {
		if hop.Kubernetes == running && running != plan.From.Kubernetes {
			return hop.Distribution
		}
	}
	return plan.From.Distribution
}

// OtherRoute says how some hops differ from what is left of the plan's. One of them may only finish a hop that was begun.
func OtherRoute(plan *cluster.SavedPlan, hops []cluster.Hop) []string {
	whole := func(hops []cluster.Hop) []string {
		return cluster.Map(cluster.Filter(hops, func(hop cluster.Hop) bool { return !hop.Finishing }), cluster.Hop.String)
	}
	approved, now := whole(plan.Route()), whole(hops)
	finishesOther := len(hops) > 0 && hops[0].Finishing && !plan.Passes(hops[0].Kubernetes)
	if !finishesOther && len(now) <= len(approved) && slices.Equal(now, approved[len(approved)-len(now):]) {
		return nil
	}
	describe := func(hops []cluster.Hop) string {
		return cmp.Or(strings.Join(cluster.Map(hops, cluster.Hop.String), ", "), "no hop")
	}
	differences := []string{"the plan has " + describe(plan.Route()) + ", and the cluster now needs " + describe(hops)}
	if finishesOther {
		differences = append(differences, "the first hop "+hops[0].Reason)
	}
	return labelled("path", differences)
}
