package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Rollback refuses a backup whose machines are not the cluster's any more, and otherwise says what to know beforehand.
func Rollback(saved *cluster.Saved, facts *cluster.Facts) (notes []string, err error) {
	if what := membershipFault(saved, facts); what != "" {
		return nil, &cluster.Problem{
			Outcome: cluster.Refused, What: cluster.Printable(what), State: "nothing has changed",
			Fix: "make the control planes and etcd's members those of the backup again, or adapt the RESTORE.md in " + saved.Dir,
		}
	}
	var joined, missing, undrained []string
	present := map[string]bool{}
	for _, node := range facts.Nodes {
		if node.Host == nil {
			continue
		}
		switch was := saved.Node(node.Host); {
		case was == nil && node.Kubelet.Minor() > saved.From.Kubernetes.Minor():
			return nil, &cluster.Problem{
				Outcome: cluster.Refused, Where: node.Name, State: "nothing has changed", Fix: "drain it, run `kubeadm reset` there, and take it out of the inventory",
				What: fmt.Sprintf("this node has joined since the backup, and its kubelet %s would be newer than the API servers", node.Kubelet),
			}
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
	notes = []string{"What hooks have done, and reboots, are not undone."}
	note(undrained, "These nodes cannot be drained, so their kubelets are stopped until the control plane is back")
	note(joined, "These nodes have joined since the backup; restart their kubelets afterwards, so that they register again")
	note(missing, "These nodes of the backup are left as they are; keep one with a newer kubelet switched off")
	return notes, nil
}

func membershipFault(saved *cluster.Saved, facts *cluster.Facts) string {
	hosts := map[*cluster.SavedNode]*cluster.Host{}
	for _, host := range facts.Hosts {
		was := saved.Node(host)
		if hosts[was] = host; host.ControlPlane() && (was == nil || len(was.Images) == 0) {
			return host.Name + " has become a control plane since the backup"
		}
	}
	restorable := map[string]bool{}
	for i := range saved.Nodes {
		was := &saved.Nodes[i]
		host := hosts[was]
		switch {
		case was.Etcd == nil && len(was.Images) == 0:
		case host == nil || host.Err != nil:
			return was.Host + " ran a control plane or etcd at the backup, and is not among the hosts"
		case was.Etcd == nil:
		case was.Etcd.WALDir != "" || was.Etcd.DataDir == "" || was.Etcd.Unit != "" && was.Etcd.Path == "":
			return "kubehop cannot restore the etcd on " + was.Host + ": it needs a plain program or a static pod, with all its data in one directory"
		case host.Member() != nil && host.Member().Name != was.Etcd.Name:
			return fmt.Sprintf("%s runs the etcd member %s, not %s", was.Host, host.Member().Name, was.Etcd.Name)
		default:
			restorable[was.Etcd.Name] = true
		}
	}
	for _, member := range saved.Members {
		if !restorable[member.Name] {
			return "no host of the backup runs the etcd member " + member.Name
		}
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
