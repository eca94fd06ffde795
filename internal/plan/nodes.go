package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// planner knows which nodes a hop still concerns, and in which order.
type planner struct {
	Input
	version                cluster.Version
	controlPlanes, workers []*cluster.Node
	// lead runs `kubeadm upgrade apply`. It is nil once the control plane is finished.
	lead *cluster.Node
	// config is kubeadm's configuration as it will be after the repairs.
	config cluster.KubeadmConfig
	dns    route.DNSPlan
}

func newPlanner(in Input) planner {
	p := planner{Input: in, version: in.Hop.Kubernetes, config: in.Facts.Config}
	p.dns, _ = route.CoreDNS(in.Facts, p.version) // a CoreDNS that cannot be migrated has had the route refused
	for _, repair := range in.Repairs {
		if repair.Kind == cluster.EditConfigMap && repair.Path == "kubeadm-config/ClusterConfiguration" {
			if repaired, err := cluster.ParseKubeadmConfig(repair.After); err == nil {
				p.config = repaired
			}
		}
	}
	for _, node := range in.Facts.Nodes {
		switch {
		case node.Host == nil || !node.MidHop(p.version) && !p.needsKubeadm(node) && !p.movesKubelet(node):
		case node.ControlPlane():
			p.controlPlanes = append(p.controlPlanes, node)
		default:
			p.workers = append(p.workers, node)
		}
	}
	p.chooseLead()
	return p
}

// chooseLead puts first the control plane that has come furthest, so that a hop goes on where it was begun.
func (p *planner) chooseLead() {
	progress := func(node *cluster.Node) int {
		switch {
		case node.Host.Job(p.version, cluster.StepUpgradeApply) != cluster.JobAbsent:
			return 3
		case !p.needsKubeadm(node) || node.Host.Job(p.version, cluster.StepUpgradeNode) != cluster.JobAbsent:
			return 0
		case node.Pods[cluster.APIServer].Version() == p.version:
			return 2
		}
		return 1
	}
	if len(p.controlPlanes) == 0 {
		return
	}
	if best := slices.MaxFunc(p.controlPlanes, func(a, b *cluster.Node) int { return progress(a) - progress(b) }); progress(best) > 0 {
		p.lead = best
		others := slices.DeleteFunc(p.controlPlanes, func(node *cluster.Node) bool { return node == best })
		p.controlPlanes = slices.Insert(others, 0, best)
	}
}

// needsKubeadm is false for a node that has a receipt, or that somebody else has brought all the way to the version.
func (p planner) needsKubeadm(node *cluster.Node) bool {
	if p.Facts.Config.Version != p.version {
		return true
	}
	if node.ControlPlane() && (!node.ControlPlaneAt(p.version) || p.Facts.KubeProxy.Lags(p.version)) {
		return true
	}
	return node.Host.Managed != p.version && (node.Kubelet.Less(p.version) || node.MidHop(p.version))
}

// movesKubelet stays true for the rest of a hop once the install has begun, so that its later steps are not lost.
func (p planner) movesKubelet(node *cluster.Node) bool {
	return node.Kubelet.Less(p.version) || node.Host.Job(p.version, cluster.StepKubelet) != cluster.JobAbsent
}

// ahead returns the workers whose kubelets are a minor ahead of an API server, if others can take their pods.
func (p planner) ahead() []*cluster.Node {
	oldest, _ := p.Facts.APIServers()
	ahead := slices.DeleteFunc(slices.Clone(p.workers), func(node *cluster.Node) bool {
		return node.Kubelet.Minor() <= oldest.Minor() || node.Kubelet.Minor() > p.version.Minor() || oldest.Minor() != p.version.Minor()-1
	})
	if len(ahead) == len(p.Facts.Workers()) {
		return nil
	}
	return ahead
}

// waves splits the workers. Those that need no drain are handed back first, to take the others' pods. Then one canary
// goes, and those that hold replicated data go alone.
func (p planner) waves() (undrained, canary, alone, together []*cluster.Node) {
	storage := p.Facts.Survey.ReplicatedStorageNodes()
	for _, node := range p.workers {
		switch {
		case !p.movesKubelet(node):
			undrained = append(undrained, node)
		case canary == nil:
			canary = append(canary, node)
		case storage[node.Name] || holdsQuorum(node):
			alone = append(alone, node)
		default:
			together = append(together, node)
		}
	}
	return undrained, canary, alone, together
}

func holdsQuorum(node *cluster.Node) bool {
	_, stacked := node.Host.Manifests[cluster.EtcdPod]
	return node.ControlPlane() || stacked || slices.Contains(node.Host.Hints, "etcd")
}
