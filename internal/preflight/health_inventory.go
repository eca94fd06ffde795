package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

var hostUnreachable = check{
	id: cluster.FindingUnreachable, severity: cluster.Blocker, title: "A host could not be inspected",
	severities: blockerOrWarning,
	about: "SSH, sudo or the inspection failed on a host of the inventory. " +
		"It is only a warning if all nodes were found on the other hosts. " +
		"If the inventory gives the host a role, kubehop stops before the checks: fix it, or take it out of the file.",
	run: func(in Input) (found []finding) {
		severity := cluster.Warning
		if slices.ContainsFunc(in.Facts.Nodes, lacksHost) {
			severity = cluster.Blocker
		}
		for _, host := range in.Facts.Hosts {
			if host.Err != nil {
				found = append(found, finding{
					Severity: severity, Nodes: []string{host.Name},
					Message: "These hosts could not be inspected, so they can be neither checked nor upgraded",
					Detail:  host.Name + ": " + host.Err.Error(),
					Fix:     "Make SSH and sudo work for the inventory's user, or take hosts that are gone out of the inventory.",
				})
			}
		}
		return found
	},
}

var nodeNotInInventory = check{
	id: "node-not-in-inventory", severity: cluster.Blocker, title: "A node is missing from the inventory",
	about: "The inventory has no host for this node. It would be left behind, and kubeadm refuses to go on once a " +
		"kubelet is too old, even that of a dead machine.",
	run: func(in Input) (found []finding) {
		unreachable := cluster.Filter(in.Facts.Hosts, func(host *cluster.Host) bool { return host.Err != nil })
		for _, node := range in.Facts.Nodes {
			if node.Host != nil || slices.ContainsFunc(unreachable, func(host *cluster.Host) bool { return host.Name == node.Name }) {
				continue
			}
			f := finding{
				Nodes:   []string{node.Name},
				Message: "These nodes have no host in the inventory, so they would be left behind",
				Fix:     "Add the machines to the inventory; `kubehop init HOST` prints one with every node.",
			}
			if !node.Ready {
				f.Fix = command("kubectl", "delete", "node", node.Name) + "  # only if the machine is gone for good; else add it to the inventory"
			}
			if len(unreachable) > 0 {
				f.Detail = "They may be among the hosts that could not be inspected."
			}
			found = append(found, f)
		}
		return found
	},
}

var roleDiffers = check{
	id: "role-differs", severity: cluster.Warning, title: "The inventory and the cluster disagree on a role",
	about: "kubehop goes by what runs on the host. The difference may mean that the inventory is out of date.",
	run: func(in Input) (found []finding) {
		for _, node := range in.Facts.Nodes {
			if lacksHost(node) {
				continue
			}
			listed := slices.Contains(node.Host.ListedRoles, cluster.RoleControlPlane)
			if listed == node.ControlPlane() || !listed && !slices.Contains(node.Host.ListedRoles, cluster.RoleWorker) {
				continue
			}
			found = append(found, finding{
				Nodes:   []string{node.Name},
				Message: "The inventory gives these nodes another role than they have; kubehop goes by the cluster",
				Fix:     "In the inventory, give " + node.Host.Name + " the role " + string(node.Role()) + ".",
			})
		}
		return found
	},
}

var hostOutsideCluster = check{
	id: "host-outside-cluster", severity: cluster.Info, title: "A host is not a node of this cluster",
	about: "A load balancer, an external etcd member or a machine that has not joined. It is left alone.",
	run: func(in Input) (found []finding) {
		inside := cluster.Map(in.Facts.Nodes, func(node *cluster.Node) *cluster.Host { return node.Host })
		for _, host := range in.Facts.Hosts {
			if host.Err == nil && !slices.Contains(inside, host) {
				found = append(found, finding{
					Nodes:   []string{host.Name},
					Message: "These hosts are not nodes of this cluster, and are left alone",
					Fix:     "Nothing, unless they should be nodes: then see why their kubelet has not registered.",
				})
			}
		}
		return found
	},
}
