package preflight

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestDrainForecast(t *testing.T) {
	hook := func(in Input, app string) {
		in.Facts.Survey.Webhooks = append(in.Facts.Survey.Webhooks, cluster.Webhook{
			Configuration: "validatingwebhookconfiguration/" + app, Namespace: "shop", Service: app, Selector: map[string]string{"app": app},
		})
	}
	for _, scenario := range []struct {
		name, id string
		severity cluster.Severity
		says     string
		cause    func(in Input)
	}{
		{"one replica that must stay", "drain-budget", cluster.Blocker, "shop/db: it needs 1 of 1 pods", func(in Input) {
			deploy(in, "db", "cp1")
			protect(in, "db", 1)
		}},
		{"two budgets for one pod", "drain-budget", cluster.Blocker, "several budgets: web, also", func(in Input) { protect(in, "web", 1).Name = "also" }},
		{"a budget that cannot count", "drain-budget", cluster.Blocker, "cannot count", func(in Input) { in.Facts.Survey.Budgets[0].Status.ExpectedPods = 0 }},
		{"both replicas are tied to one node", "drain-budget", cluster.Blocker, "2 pods on w1 cannot start elsewhere: its volume", func(in Input) {
			pods := deploy(in, "db", "w1", "w1")
			pinVolume(in, &pods[0])
			pinVolume(in, &pods[1])
			protect(in, "db", 1)
		}},
		{"a replica crashes", "drain-budget-spent", cluster.Warning, "1 of 2 pods are ready", func(in Input) {
			deploy(in, "db", "w1", "w2")[0].Status.Conditions = nil
			protect(in, "db", 1)
		}},
		{"Rook guards an OSD", "drain-budget-managed", cluster.Info, "Rook", func(in Input) {
			deploy(in, "rook-ceph-osd", "w1")
			protect(in, "rook-ceph-osd", 1)
		}},
		{"a pod was run by hand", cluster.FindingUnmanaged, cluster.Blocker, "shop/debug-0", func(in Input) {
			deploy(in, "debug", "w1")[0].OwnerReferences = nil
		}},
		{"a control plane's pod has scratch data", cluster.FindingEmptyDir, cluster.Blocker, "shop/cache-0", func(in Input) {
			addEmptyDir(&deploy(in, "cache", "cp2")[0])
		}},
		{"a local volume", "drain-no-room", cluster.Warning, "Deployment shop/db: its volume cannot move", func(in Input) {
			pinVolume(in, &deploy(in, "db", "w1")[0])
		}},
		{"a node selector", "drain-no-room", cluster.Warning, "node selector", func(in Input) {
			deploy(in, "gpu", "w1")[0].Spec.NodeSelector = map[string]string{corev1.LabelHostname: "w1"}
		}},
		{"the other worker is cordoned", "drain-no-room", cluster.Warning, "taints", func(in Input) { nodeNamed(in, "w2").Cordoned = true }},
		{"a pod as big as a node", "drain-no-room", cluster.Warning, "shop/big: no other node has room", func(in Input) {
			deploy(in, "big", "w1")[0].Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("3950m")
		}},
		{"a replica on every worker", "drain-no-room", cluster.Warning, "anti-affinity", func(in Input) { spread(&deploy(in, "db", "w1", "w2")[0]) }},
		{"a host port on every worker", "drain-no-room", cluster.Warning, "host port", func(in Input) {
			for _, pod := range deploy(in, "edge", "w1", "w2") {
				pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
			}
		}},
		{"one replica", "drain-outage", cluster.Warning, "scale deployment db --replicas 2", func(in Input) { deploy(in, "db", "w1") }},
		{"a webhook with one replica", "drain-webhook", cluster.Warning, "served from one node", func(in Input) {
			deploy(in, "policy", "w1")
			hook(in, "policy")
		}},
		{"a webhook that was left behind", "drain-webhook", cluster.Warning, "kubectl delete validatingwebhookconfiguration/old", func(in Input) {
			hook(in, "old")
		}},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			in := healthy("1.31.4", "1.32.3")
			deploy(in, "web", "w1", "w2")
			protect(in, "web", 1)
			hook(in, "web")
			silent(t, in, scenario.id)
			scenario.cause(in)
			fires(t, in, scenario.id, scenario.severity, scenario.says)
			if scenario.severity != cluster.Blocker {
				silent(t, in, "drain-budget")
			}
			in.Route[0].Kubernetes = in.Route[0].From.Kubernetes // a distribution's step drains nothing
			silent(t, in, scenario.id)
		})
	}
}

func TestPodsThatADrainLeavesAreNoLoss(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	pods := deploy(in, "stays", "w1", "w1", "w1", "")
	for i := range pods {
		addEmptyDir(&pods[i])
	}
	pods[0].OwnerReferences[0].Kind = "DaemonSet"
	pods[1].OwnerReferences, pods[1].Annotations = nil, map[string]string{corev1.MirrorPodAnnotationKey: "x"}
	pods[2].OwnerReferences, pods[2].Status.Phase = nil, corev1.PodSucceeded
	silent(t, in, cluster.FindingEmptyDir)
	silent(t, in, cluster.FindingUnmanaged)
}

func TestConsentToLoss(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	pod := &deploy(in, "debug", "w1")[0]
	pod.OwnerReferences = nil
	addEmptyDir(pod)
	// The executor takes consent by pod, so a node's name must not pass here and then fail at the drain.
	in.Options.Ignore = []string{cluster.FindingEmptyDir + ":w1", cluster.FindingUnmanaged + ":shop/debug-0"}
	if fires(t, in, cluster.FindingEmptyDir, cluster.Blocker).Accepted || !fires(t, in, cluster.FindingUnmanaged, cluster.Blocker).Accepted {
		t.Error("only the finding that was accepted by pod may pass")
	}
	in.Options = cluster.Options{DeleteEmptyDirData: true}
	fires(t, in, cluster.FindingEmptyDir, cluster.Warning)
	fires(t, in, cluster.FindingUnmanaged, cluster.Blocker)
	in.Options.DeleteUnmanagedPods = true
	fires(t, in, cluster.FindingUnmanaged, cluster.Warning)
}

func TestAFinishedNodeIsNextDrainedAHopLater(t *testing.T) {
	in := healthy("1.31.4", "1.32.3", "1.33.6")
	nodeNamed(in, "w1").Kubelet = in.Route[0].Kubernetes
	addEmptyDir(&deploy(in, "cache", "w1")[0])
	fires(t, in, cluster.FindingEmptyDir, cluster.Blocker, "v1.33.6")
}

func TestSmallClustersCanBeUpgraded(t *testing.T) {
	for node, in := range map[string]Input{"cp1": healthyOf(1, 0, "1.31.4", "1.32.3"), "w1": healthyOf(1, 1, "1.31.4", "1.32.3")} {
		pods := deploy(in, "coredns", node, node)
		for i := range pods {
			pods[i].Namespace = "kube-system"
			pods[i].Spec.Tolerations = []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane"}}
		}
		if node == "cp1" {
			fires(t, in, cluster.FindingReplicas, cluster.Warning, "cannot be avoided")
		}
		if slices.ContainsFunc(Run(in), cluster.Finding.Blocks) {
			t.Errorf("got %+v", Run(in))
		}
		deploy(in, "web", node, node)
		if !slices.ContainsFunc(findingsOf(in, cluster.FindingReplicas), cluster.Finding.Blocks) {
			t.Errorf("web on %s needs no consent", node)
		}
		protect(in, "web", 1)
		fires(t, in, "drain-budget", cluster.Blocker, `"maxUnavailable":2`)
	}
}

func TestANodeThatWeDrainedCountsAsRoom(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	nodeNamed(in, "w1").Cordoned, nodeNamed(in, "w1").OurCordon = true, true
	in.Facts.Survey.Nodes[3].Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	deploy(in, "web", "w2", "w2")
	protect(in, "web", 1)
	silent(t, in, "drain-no-room")
	silent(t, in, "drain-budget")
}

// BenchmarkRun checks 1,000 nodes with 30,000 pods. In a full cluster every pod is tried on every node.
func BenchmarkRun(b *testing.B) {
	for name, request := range map[string]string{"roomy": "100m", "full": "200m"} {
		in := healthyOf(3, 997, "1.31.4", "1.32.3", "1.33.6", "1.34.3")
		for w := range 10_000 {
			app, on := fmt.Sprint("app", w), func(i int) string { return fmt.Sprint("w", (3*w+i)%997+1) }
			pods := deploy(in, app, on(0), on(1), on(2))
			for i := range pods {
				pods[i].Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(request)
				switch w % 4 {
				case 0:
					pinVolume(in, &pods[i])
				case 1:
					spread(&pods[i])
				case 2:
					addEmptyDir(&pods[i])
				}
			}
			if w%10 == 0 {
				protect(in, app, 2)
			}
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Run(in)
			}
		})
	}
}

func TestNodesWithReplicatedStorage(t *testing.T) {
	in := healthy("1.31.4", "1.32.3")
	deploy(in, "web", "cp1")
	deploy(in, "rook-ceph-osd", "w1", "")
	deploy(in, "manager", "w2")[0].Labels["longhorn.io/component"] = "instance-manager"
	if nodes := in.Facts.Survey.ReplicatedStorageNodes(); len(nodes) != 2 || !nodes["w1"] || !nodes["w2"] {
		t.Errorf("got %v", nodes)
	}
	if nodes := (*cluster.Survey)(nil).ReplicatedStorageNodes(); len(nodes) > 0 {
		t.Errorf("got %v", nodes)
	}
}
