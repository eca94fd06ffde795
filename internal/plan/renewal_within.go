package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// A hop's repair and a rollback use the steps of a renewal. Their StepRenew names no file: the executor reads the host's
// certificates when its turn comes, as a restore replaces them, and the checks have seen only some.

// renewalOf returns the repair that renews a node's certificates, or nil.
func (p planner) renewalOf(node *cluster.Node) *cluster.Repair {
	// No check reads a host that only runs etcd. Its certificates were probably issued with those of its clients.
	unchecked := node.Host.NodeName == "" && slices.ContainsFunc(p.Facts.Etcd.Members, func(member cluster.EtcdMember) bool {
		return member.Host == node.Host.Name
	})
	i := slices.IndexFunc(p.Repairs, func(repair cluster.Repair) bool {
		return repair.Kind == cluster.RenewCertificates && (repair.Node == node.Name || unchecked)
	})
	if i < 0 {
		return nil
	}
	return &p.Repairs[i]
}

// renews is also true of a node whose files are new, so that no finding is left, and which has not been restarted since.
func (p planner) renews(node *cluster.Node) bool {
	reloaded := func(job cluster.Job) bool { return job.Kind == cluster.StepReload && job.State == cluster.JobSucceeded }
	return p.renewalOf(node) != nil || node.Host.InRenewal() && !slices.ContainsFunc(node.Host.Jobs, reloaded)
}

func (p planner) renewals() (servers, workers cluster.Phase) {
	nodes := cluster.Filter(p.Facts.Machines(), p.renews)
	servers = oneByOne("renew certificates", each(cluster.Filter(nodes, holdsQuorum), p.renewAndReload))
	workers = window("renew workers' certificates", p.Options.MaxUnavailable.Of(len(p.Facts.Workers())),
		each(slices.DeleteFunc(nodes, holdsQuorum), p.renewAndReload))
	return servers, workers
}

func (p planner) renewAndReload(node *cluster.Node) []cluster.Step {
	host := renewalHost{Host: node.Host, version: p.version, member: node.Host.Member() != nil}
	steps := slices.Concat([]cluster.Step{host.step(cluster.StepRenew, "renew its certificates")}, host.reload(), host.health())
	steps[0].Repair = p.renewalOf(node)
	for _, step := range steps {
		step.Renewing.Again = steps[0].Repair != nil
	}
	return steps
}

// restoreData renews on every host if the backup has an expired certificate on any: the kubelets' own are not in it, and
// may have expired too. Nothing needs a reload, as each host's programs start afterwards.
func (r rollbackPlanner) restoreData(title string) func(*cluster.Node) []cluster.Step {
	return func(node *cluster.Node) []cluster.Step {
		steps := r.restoring(cluster.StepRestoreData, title)(node)
		if !r.back.Renews {
			return steps
		}
		renew := r.step(cluster.StepRenew, node, "renew the restored certificates")
		renew.Name, renew.Renewing = r.back.Label, &cluster.Renewing{}
		return append(steps, renew)
	}
}
