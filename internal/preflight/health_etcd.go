package preflight

import (
	"cmp"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// etcdctlLine returns a command that runs etcdctl against a healthy member.
func etcdctlLine(in Input, args ...string) string {
	members := in.Facts.Etcd.Members
	sound := slices.IndexFunc(members, func(m cluster.EtcdMember) bool { return m.Fault == "" && !m.Learner && nodeOfMember(in, m) != nil })
	if in.Facts.Config.ExternalEtcd || sound < 0 {
		return command(append([]string{"etcdctl"}, args...)...)
	}
	const pki = "/etc/kubernetes/pki/etcd/"
	return command(append([]string{
		"kubectl", "-n", "kube-system", "exec", "etcd-" + nodeOfMember(in, members[sound]).Name, "--", "etcdctl",
		"--cacert", pki + "ca.crt", "--cert", pki + "healthcheck-client.crt", "--key", pki + "healthcheck-client.key",
	}, args...)...)
}

// onEtcd runs a check only if etcd has answered.
func onEtcd(run func(in Input) []finding) func(in Input) []finding {
	return func(in Input) []finding {
		if err := in.Facts.Etcd.Err; err != nil {
			return []finding{notChecked("etcd did not list its members: " + err.Error())}
		}
		if len(in.Facts.Etcd.Members) == 0 {
			return []finding{notChecked("etcd did not list its members")}
		}
		return run(in)
	}
}

var etcdUnhealthy = check{
	id: "etcd-unhealthy", severity: cluster.Blocker, title: "An etcd member is not healthy",
	severities: blockerOrWarning,
	about: "A hop restarts each member in turn, so with one down already the cluster may lose its quorum. " +
		"It is a warning for a member in the middle of kubehop's own hop, and for an external etcd that cannot be reached.",
	run: func(in Input) []finding {
		err := in.Facts.Etcd.Err
		if err == nil {
			return onEtcd(faultyMembers)(in)
		}
		f := finding{
			Message: "No member of etcd answers, so its health is unknown and no backup can be taken", Detail: err.Error(),
			Fix: "Check that etcd runs, and that its client certificates on the control planes are valid.",
		}
		if in.Facts.Config.ExternalEtcd {
			f.Severity = cluster.Warning
		}
		return []finding{in.warnIfMidHop(f, in.Facts.ControlPlanes()...)}
	},
}

func faultyMembers(in Input) (found []finding) {
	for _, member := range in.Facts.Etcd.Members {
		if member.Fault == "" {
			continue
		}
		name := cmp.Or(member.Name, member.Endpoint)
		f := finding{
			Objects: []string{name}, Message: "Members of etcd are not healthy", Detail: name + ": " + member.Fault,
			Fix: etcdctlLine(in, "member", "list") + "  # repair the member; if its machine is gone: member remove ID",
		}
		if node := nodeOfMember(in, member); node != nil {
			f.Nodes = []string{node.Name}
			f = in.warnIfMidHop(f, node)
		}
		found = append(found, f)
	}
	return found
}

// nodeOfMember returns the node whose static pod the member is, if any.
func nodeOfMember(in Input, member cluster.EtcdMember) *cluster.Node {
	for _, node := range in.Facts.Nodes {
		if node.Host != nil && node.Host.Name == member.Host || member.Host == "" && node.Name == member.Name {
			return node
		}
	}
	return nil
}

var etcdAlarm = check{
	id: cluster.FindingEtcdAlarm, severity: cluster.Blocker, title: "etcd has raised an alarm",
	about: "With NOSPACE etcd takes no writes. With CORRUPT a member's data differs from the others'.",
	run: onEtcd(func(in Input) (found []finding) {
		// The alarms come with a member's status, as its version does.
		members := in.Facts.Etcd.Members
		if !slices.ContainsFunc(members, func(m cluster.EtcdMember) bool { return m.Fault == "" || !m.Version.IsZero() }) {
			found = append(found, notChecked("no member of etcd gave its status: "+members[0].Fault))
		}
		for _, alarm := range in.Facts.Etcd.Alarms {
			found = append(found, finding{
				Message: "etcd has raised an alarm, and may refuse writes", Detail: alarm,
				Fix: "# For NOSPACE, compact and defragment; for CORRUPT, replace the member. Then:\n" + etcdctlLine(in, "alarm", "disarm"),
			})
		}
		return found
	}),
}

var etcdLearner = check{
	id: "etcd-learner", severity: cluster.Blocker, title: "An etcd member is a learner",
	about: "A learner has no vote, so there are fewer members to spare than it seems. A join that never finished leaves one.",
	run: onEtcd(func(in Input) (found []finding) {
		for _, member := range in.Facts.Etcd.Members {
			if member.Learner {
				found = append(found, finding{
					Objects: []string{cmp.Or(member.Name, member.Endpoint)}, Message: "These members of etcd are learners, and have no vote",
					Fix: etcdctlLine(in, "member", "list") + "  # then: member promote ID, or member remove ID",
				})
			}
		}
		return found
	}),
}

var etcdTwoMembers = check{
	id: "etcd-two-members", severity: cluster.Warning, title: "etcd has two members",
	about: "Both are needed for a quorum, so the whole API is away while either restarts.",
	run: onEtcd(func(in Input) []finding {
		members := in.Facts.Etcd.Members
		if len(members) != 2 || in.Facts.Config.ExternalEtcd {
			return nil
		}
		return []finding{{
			Objects: []string{members[0].Name, members[1].Name}, Message: "etcd has two members, so the API is away while either restarts",
			Fix: "Join a third control plane first, or expect the API to be away twice in each hop. Running pods are not affected.",
		}}
	}),
}
