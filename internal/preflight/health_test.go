package preflight

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestHealth(t *testing.T) {
	pod := func(in Input, node string, component cluster.Component, tag string, ready bool) {
		nodeNamed(in, node).Pods[component] = cluster.StaticPod{Image: "registry.k8s.io/" + string(component) + ":" + tag, Ready: ready}
	}
	for _, scenario := range []struct {
		name, id string
		severity cluster.Severity
		says     string
		cause    func(in Input)
	}{
		{"a node's host refuses SSH", "host-unreachable", cluster.Blocker, "w1: refused", func(in Input) {
			node := nodeNamed(in, "w1")
			*node.Host, node.Host = cluster.Host{Name: "w1", Err: errors.New("refused")}, nil
		}},
		{"a host that is no node refuses SSH", "host-unreachable", cluster.Warning, "lb", func(in Input) {
			in.Facts.Hosts = append(in.Facts.Hosts, &cluster.Host{Name: "lb", Err: errors.New("refused")})
		}},
		{"a node joined after the inventory was written", "node-not-in-inventory", cluster.Blocker, "kubehop init", func(in Input) {
			nodeNamed(in, "w2").Host = nil
		}},
		{"a dead machine's Node remains", "node-not-in-inventory", cluster.Blocker, "kubectl delete node w2", func(in Input) {
			nodeNamed(in, "w2").Host, nodeNamed(in, "w2").Ready = nil, false
		}},
		{"a control plane is listed as a worker", "role-differs", cluster.Warning, "give cp2 the role control-plane", func(in Input) {
			nodeNamed(in, "cp2").Host.ListedRoles = []cluster.Role{cluster.RoleWorker}
			nodeNamed(in, "cp1").Host.ListedRoles = nil
			nodeNamed(in, "cp3").Host.ListedRoles = []cluster.Role{cluster.RoleWorker, cluster.RoleControlPlane}
		}},
		{"the inventory has a load balancer", "host-outside-cluster", cluster.Info, "lb", func(in Input) {
			in.Facts.Hosts = append(in.Facts.Hosts, &cluster.Host{Name: "lb"})
		}},
		{"a worker is down", "node-not-ready", cluster.Blocker, "w1", func(in Input) { nodeNamed(in, "w1").Ready = false }},
		{"a disk is filling", "node-pressure", cluster.Warning, "cp1: DiskPressure", func(in Input) {
			in.Facts.Survey.Nodes[0].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue}}
		}},
		{"a scheduler crashes", "control-plane-unhealthy", cluster.Blocker, "kube-scheduler-cp2 is not ready", func(in Input) {
			pod(in, "cp2", cluster.Scheduler, "v1.31.4", false)
		}},
		{"an etcd pod is gone", "control-plane-unhealthy", cluster.Blocker, "etcd-cp3 is missing", func(in Input) {
			delete(nodeNamed(in, "cp3").Pods, cluster.EtcdPod)
		}},
		{"apt upgraded a kubelet", "kubelet-ahead", cluster.Warning, "w1: kubelet v1.32.1", func(in Input) {
			nodeNamed(in, "w1").Kubelet = cluster.VersionOf("1.32.1")
		}},
		{"a kubelet is two minors ahead", "kubelet-ahead", cluster.Blocker, "install kubelet v1.31.4", func(in Input) {
			nodeNamed(in, "w1").Kubelet = cluster.VersionOf("1.33.1")
		}},
		{"the operator cordoned a node", "node-cordoned", cluster.Info, "kubectl uncordon w1", func(in Input) { nodeNamed(in, "w1").Cordoned = true }},
		{"an etcd member is down", "etcd-unhealthy", cluster.Blocker, "exec etcd-cp2 -- etcdctl", func(in Input) {
			in.Facts.Etcd.Members[0].Fault = "no answer"
		}},
		{"etcd cannot be asked", "etcd-unhealthy", cluster.Blocker, "expired", func(in Input) {
			in.Facts.Etcd = cluster.EtcdStatus{Err: errors.New("expired")}
		}},
		{"etcd is full", "etcd-alarm", cluster.Blocker, "alarm disarm", func(in Input) { in.Facts.Etcd.Alarms = []string{"NOSPACE"} }},
		{"a join never finished", "etcd-learner", cluster.Blocker, "cp3", func(in Input) { in.Facts.Etcd.Members[2].Learner = true }},
		{"etcd has no member to spare", "etcd-two-members", cluster.Warning, "cp2", func(in Input) { in.Facts.Etcd.Members = in.Facts.Etcd.Members[:2] }},
		{"someone upgraded one API server", "unfinished-upgrade", cluster.Warning, "kube-apiserver on cp2 is at v1.31.4", func(in Input) {
			pod(in, "cp1", cluster.APIServer, "v1.32.3", true)
		}},
		{"furyctl stopped half way", "furyctl-unfinished", cluster.Blocker, "status: failed", func(in Input) {
			in.Facts.Survey.FuryctlUpgrade = "status: failed"
		}},
		{"furyctl installed the cluster", "record-goes-stale", cluster.Warning, "KFD v1.31.0", func(in Input) {
			in.Facts.Distributions = []cluster.DistributionRecord{
				{Name: "KFD", Version: "v1.31.1", Ours: true}, {Name: "KFD", Version: "v1.31.0", Source: "furyctl-config"},
			}
		}},
		{"kured runs", "node-controller", cluster.Warning, "patch daemonset kured", func(in Input) {
			kured := &deploy(in, "kured", "w1")[0]
			kured.Spec.Containers[0].Image = "ghcr.io/kubereboot/kured:1.17.1"
			kured.OwnerReferences[0].Kind, kured.OwnerReferences[0].Name = "DaemonSet", "kured"
		}},
		{"Karpenter runs", "node-controller", cluster.Warning, "scale deployment scaler --replicas 0", func(in Input) {
			deploy(in, "scaler", "w1")[0].Spec.Containers[0].Image = "registry.example.com:5000/karpenter/controller:1.5.0@sha256:00"
		}},
		{"Cluster API owns a node", "cluster-api", cluster.Blocker, "w1", func(in Input) { nodeNamed(in, "w1").Annotations["cluster.x-k8s.io/machine"] = "m" }},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			in := healthy("1.31.4", "1.32.3", "1.33.6")
			deploy(in, "web", "w1", "w2")
			silent(t, in, scenario.id)
			scenario.cause(in)
			fires(t, in, scenario.id, scenario.severity, scenario.says)
		})
	}
}

func TestExternalEtcdNeedsNoPods(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	in.Facts.Config.ExternalEtcd = true
	for _, node := range in.Facts.ControlPlanes() {
		delete(node.Pods, cluster.EtcdPod)
	}
	silent(t, in, "control-plane-unhealthy")
}

func TestOurOwnUnfinishedHopDoesNotBlockItsResume(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	target := in.Route[0].Kubernetes
	cp, worker := nodeNamed(in, "cp1"), nodeNamed(in, "w1")
	cp.Host.Jobs = []cluster.Job{{Version: target, Kind: cluster.StepUpgradeApply, State: cluster.JobInterrupted}}
	cp.Pods[cluster.APIServer] = cluster.StaticPod{Image: "registry.k8s.io/kube-apiserver:v1.32.3"}
	in.Facts.Etcd.Members[0].Fault = "no answer"
	worker.Ready, worker.Cordoned, worker.OurCordon = false, true, true
	deploy(in, "web", "w2") // its twin was evicted, and has not been made again
	protect(in, "web", 1)

	if blockers := cluster.BlockersUpTo(Run(in), target); len(blockers) > 0 {
		t.Errorf("got %+v", blockers)
	}
	silent(t, in, "unfinished-upgrade")
	silent(t, in, "node-cordoned")

	in.Facts.Etcd.Members[1].Fault = "no answer"
	if blockers := cluster.BlockersUpTo(Run(in), target); len(blockers) != 1 || blockers[0].Nodes[0] != "cp2" {
		t.Errorf("a member that the hop has not touched must block, got %+v", blockers)
	}
}
