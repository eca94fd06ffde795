package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Rollback refuses a backup whose machines are not the cluster's any more, and otherwise says what to know beforehand.
// Stopped names the machines that this rollback has stopped. They may be unreachable, as long as a majority of etcd is reachable.
func Rollback(saved *cluster.Saved, facts *cluster.Facts, options cluster.Options, stopped []string) (notes []string, err error) {
	refuse := func(node, what, fix string) error {
		return cluster.RefusalUnchanged(what, fix).At(node)
	}
	if what := membershipFault(saved, facts, stopped); what != "" {
		return nil, refuse("", cluster.Printable(what),
			"make the control planes and etcd's members those of the backup again, or adapt the RESTORE.md in "+saved.Dir)
	}
	var joined, missing, undrained []string
	present := map[string]bool{}
	for _, node := range facts.Nodes {
		tooNew := node.Kubelet.Minor() > saved.From.Kubernetes.Minor()
		if node.Host == nil && tooNew && !leftOutOfRollback(saved, node.Name, options) {
			return nil, refuse(node.Name,
				fmt.Sprintf("this node is not in the inventory, and its kubelet %s would be newer than the API servers", node.Kubelet),
				fmt.Sprintf("add it to the inventory; or switch it off, and add --ignore %s:%s", cluster.FindingUnreachable, node.Name))
		}
		if node.Host == nil {
			continue
		}
		switch was := saved.Node(node.Host); {
		case was == nil && tooNew:
			return nil, refuse(node.Name,
				fmt.Sprintf("this node has joined since the backup, and its kubelet %s would be newer than the API servers", node.Kubelet),
				"drain it, run `kubeadm reset` there, and take it out of the inventory")
		case was == nil:
			joined = append(joined, node.Name)
		case !node.Ready && was.Kubelet != node.Host.Kubelet.Version:
			undrained = append(undrained, node.Name)
		}
		present[node.Name] = true
	}
	for _, node := range saved.Nodes {
		if !present[node.Name] && !node.Kubelet.IsZero() {
			missing = append(missing, node.Name)
		}
	}
	note := func(names []string, text string) {
		if len(names) > 0 {
			notes = append(notes, cluster.Printable(text+": "+cluster.List(names)+"."))
		}
	}
	notes = []string{"No hook runs, and what hooks and reboots have done is not undone."}
	note(undrained, "These nodes cannot be drained, so their kubelets are stopped until the control plane is back")
	note(joined, "These nodes have joined since the backup; restart their kubelets afterwards, so that they register again")
	note(missing, "These nodes of the backup are left as they are; keep one with a newer kubelet switched off")
	runtimes, err := runtimesInRollback(saved, facts)
	if err != nil {
		return nil, err
	}
	return append(notes, runtimes...), nil
}

// leftOutOfRollback reports whether the operator has accepted a rollback without a node, by its own name or its host's.
func leftOutOfRollback(saved *cluster.Saved, node string, options cluster.Options) bool {
	was := saved.Node(&cluster.Host{NodeName: node})
	return options.Accepts(cluster.FindingUnreachable, node) || was != nil && options.Accepts(cluster.FindingUnreachable, was.Host)
}

// membershipFault says how the control planes or etcd's members differ from those of the backup. It is empty if they do not.
func membershipFault(saved *cluster.Saved, facts *cluster.Facts, stopped []string) string {
	hosts := map[*cluster.SavedNode]*cluster.Host{}
	for _, host := range facts.Hosts {
		was := saved.Node(host)
		hosts[was] = host
		if host.ControlPlane() && (was == nil || len(was.Images) == 0) {
			return host.Name + " has become a control plane since the backup"
		}
	}
	restorable, present := map[string]bool{}, 0
	for i := range saved.Nodes {
		was := &saved.Nodes[i]
		host := hosts[was]
		switch {
		case !was.HoldsQuorum():
		case host == nil && slices.Contains(stopped, was.Name):
			if was.Etcd != nil {
				restorable[was.Etcd.Name] = true
			}
		case host == nil || host.Err != nil:
			return was.Host + " ran a control plane or etcd at the backup, and is not among the hosts"
		case was.Etcd == nil:
		case !restorableMember(was.Etcd):
			return "kubehop cannot restore the etcd on " + was.Host + ": it needs a plain program or a static pod, with all its data in one directory"
		case was.Etcd.Unit != "" && host.Etcd == nil:
			return was.Host + " has lost its unit " + was.Etcd.Unit
		case host.Member() != nil && host.Member().Name != was.Etcd.Name:
			return fmt.Sprintf("%s runs the etcd member %s, not %s", was.Host, host.Member().Name, was.Etcd.Name)
		case host.Member() != nil && host.Member().PeerURL != was.Etcd.PeerURL:
			return fmt.Sprintf("the etcd member on %s is at %s, not %s", was.Host, host.Member().PeerURL, was.Etcd.PeerURL)
		default:
			restorable[was.Etcd.Name] = true
			present++
		}
	}
	for _, member := range saved.Members {
		if !restorable[member.Name] {
			return "no host of the backup runs the etcd member " + member.Name
		}
	}
	if 2*present <= len(saved.Members) {
		return fmt.Sprintf("only %d of etcd's %d members can be reached, which is no majority", present, len(saved.Members))
	}
	for _, member := range facts.Etcd.Members {
		if !slices.ContainsFunc(saved.Members, func(was cluster.SavedMember) bool { return was.Name == member.Name && was.PeerURL == member.PeerURL }) {
			return fmt.Sprintf("the etcd member %s at %s has joined since the backup", member.Name, member.PeerURL)
		}
	}
	if now := len(facts.Etcd.Members); now > 0 && now != len(saved.Members) {
		return fmt.Sprintf("etcd had %d members at the backup, and has %d", len(saved.Members), now)
	}
	return ""
}

func restorableMember(member *cluster.EtcdService) bool {
	return member != nil && member.WALDir == "" && member.DataDir != "" && (member.Unit == "" || member.Path != "")
}

var sharedEtcd = check{
	id: cluster.FindingSharedEtcd, severity: cluster.Blocker, title: "A rollback would rewind keys that are not this cluster's",
	about: "Raised by `rollback`: etcd holds keys outside the API server's prefix, as it does when another cluster or a network " +
		"plugin shares it. A snapshot is restored whole. Accepting the finding accepts that those keys go back too.",
}

var noRollback = check{
	id: "no-rollback", severity: cluster.Warning, title: "A rollback would lack a host or a program that it needs",
	about: "It needs each member of etcd on a host of the inventory, with all its data in one directory: as a static pod on a node of " +
		"the cluster, or as a plain program that the unit `etcd` starts. It also needs [a few programs](failures.md#what-the-hosts-need) " +
		"on the hosts. The snapshot is taken all the same.",
	run: func(in Input) (found []finding) {
		machines := in.Facts.Machines()
		for _, member := range in.Facts.Etcd.Members {
			if !slices.ContainsFunc(machines, func(node *cluster.Node) bool {
				runs := node.Host.Member()
				return restorableMember(runs) && runs.Name == member.Name
			}) {
				found = append(found, finding{
					Objects: []string{member.Name}, Message: "A rollback could not restore these members of etcd",
					Fix: "Add their machines to the inventory, if they are missing. Otherwise be ready to restore the snapshot by hand.",
				})
			}
		}
		for _, node := range machines {
			for _, f := range rollbackLacks(in, node.Host) {
				f.Nodes = []string{node.Name}
				found = append(found, f)
			}
		}
		return found
	},
}

// rollbackLacks says what would stop a rollback on a host, though the upgrade does without it.
func rollbackLacks(in Input, host *cluster.Host) (found []finding) {
	programs, readOnly := host.EtcdSystem.Missing, host.EtcdSystem.ReadOnly.Rollback
	if survey := host.Survey; survey != nil && host.NodeName != "" {
		readOnly = slices.Concat(readOnly, survey.ReadOnly.Rollback)
		if _, stacked := host.Manifests[cluster.EtcdPod]; stacked && !survey.Has(containerTool(host)) {
			programs = slices.Concat(programs, []string{containerTool(host)})
		}
		if !pullsSingleImages(in, host) {
			found = append(found, finding{
				Objects: []string{"crictl"}, Message: "A rollback could not pull an old image again, once the kubelet has removed it",
				Fix: "Install crictl, which the package cri-tools has.",
			})
		}
	}
	if len(programs) > 0 {
		found = append(found, finding{
			Objects: programs, Message: "A program that a rollback runs to restore etcd is not installed", Fix: "Install " + cluster.List(programs) + ".",
		})
	}
	if len(readOnly) > 0 {
		found = append(found, finding{
			Objects: readOnly, Message: "A rollback must write to " + cluster.List(distinct(readOnly)) + ", and root cannot", Fix: "Make it writable.",
		})
	}
	return found
}
