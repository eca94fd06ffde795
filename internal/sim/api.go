package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

type api struct{ *Client }

func (api) Use([]*cluster.Host) {}

func (a api) Objects(ctx context.Context) (objects cluster.Objects, err error) {
	err = a.onAPI(ctx, Op{Name: "Objects"}, func() (err error) {
		c := a.cluster
		for _, n := range c.nodes {
			if c.byName[n.name] != nil {
				objects.Nodes = append(objects.Nodes, n.object())
			}
		}
		objects.Addons, objects.Distributions, objects.Partial = c.addons(), slices.Clone(c.distribution), c.partial
		external := ""
		if !c.spec.ExternalEtcd.IsZero() {
			external = `etcd: {external: {endpoints: ["https://127.0.0.1:2379"], caFile: /etc/kubernetes/pki/etcd/ca.crt,
  certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt, keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key}}
`
		}
		objects.Config, err = cluster.ParseKubeadmConfig(fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: demo
controlPlaneEndpoint: api.demo.invalid:6443
imageRepository: registry.k8s.io
kubernetesVersion: %s
%s`, c.config, external+c.encryptionSettings))
		return err
	})
	return objects, err
}

func (n *node) ready() bool { return n.kubeletUp && !n.off }

func (n *node) object() *cluster.Node {
	object := &cluster.Node{
		Name: n.name, Kubelet: n.kubelet, Ready: n.ready(), Cordoned: n.cordoned, OurCordon: n.ours, Tainted: n.tainted, Labels: n.labels,
		Runtime: "containerd://" + plain(n.runtime.reported), Pods: map[cluster.Component]cluster.StaticPod{},
	}
	for name, part := range n.components {
		if part.interruptedAt.IsZero() && n.isStatic(name) {
			object.Pods[name] = cluster.StaticPod{Image: part.image(name), Ready: n.runs(name), Instance: fmt.Sprint(part.restarts)}
		}
	}
	n.describeDocker(object)
	return object
}

func (c *Cluster) addons() cluster.Addons {
	addons := cluster.Addons{
		CoreDNS:   &cluster.Addon{Name: "coredns", Image: "registry.k8s.io/coredns/coredns:" + c.coreDNS},
		KubeProxy: &cluster.Addon{Name: "kube-proxy", Image: "registry.k8s.io/kube-proxy:" + c.proxy.ImageTag()},
		Corefile:  ".:53 {\n    errors\n    kubernetes cluster.local\n    forward . /etc/resolv.conf\n}\n",
	}
	if c.now.Before(c.rolloutEnds) {
		addons.KubeProxy.Pending = "its pods are being replaced"
	}
	if c.proxy.IsZero() {
		addons.KubeProxy, addons.LeftoverConfigMaps = nil, []string{"kube-proxy"}
	}
	if c.proxyHidden {
		addons.Hidden = addons.LeftoverConfigMaps
	}
	return addons
}

func (a api) Addons(ctx context.Context) (addons cluster.Addons, err error) {
	err = a.onAPI(ctx, Op{Name: "Addons"}, func() error { addons = a.cluster.addons(); return nil })
	return addons, err
}

func (a api) ServerVersion(ctx context.Context, host string) (version cluster.Version, err error) {
	err = a.onHost(ctx, Op{Name: "ServerVersion", Node: host}, func(n *node) {
		if a.cluster.serves(n) {
			version = n.components[cluster.APIServer].version
		}
	})
	if err == nil && version.IsZero() {
		err = cluster.Lost(errRefused)
	}
	return version, err
}

func (a api) Node(ctx context.Context, name string) (object *cluster.Node, err error) {
	err = a.onNode(ctx, Op{Name: "Node", Node: name}, func(n *node) { object = n.object() })
	return object, err
}

func (a api) Heartbeat(ctx context.Context, name string) (beat string, err error) {
	err = a.onNode(ctx, Op{Name: "Heartbeat", Node: name}, func(n *node) {
		if n.ready() && !n.silent {
			beat = a.cluster.now.String()
		}
	})
	return beat, err
}

func (a api) Evictable(ctx context.Context, name string) (pods []cluster.Pod, err error) {
	err = a.onNode(ctx, Op{Name: "Evictable", Node: name}, func(n *node) {
		for _, p := range n.pods {
			pods = append(pods, cluster.Pod{
				Namespace: p.owner.Namespace, Name: p.name, UID: p.uid, Ready: p.serving(), Terminating: p.terminating, Probed: true,
				Replica: p.owner.id().Kind != "InstanceManager", // Longhorn's pods are never restarted
				Owner:   p.owner.id(), WorkloadName: p.owner.id().WorkloadName(),
			})
		}
	})
	return pods, err
}

func (a api) NonEvictable(ctx context.Context, name string) (pods []cluster.Pod, err error) {
	err = a.onNode(ctx, Op{Name: "NonEvictable", Node: name}, func(n *node) {
		proxy := cluster.Workload{Kind: "DaemonSet", Namespace: "kube-system", Name: "kube-proxy"}
		pods = []cluster.Pod{{Namespace: proxy.Namespace, Name: "kube-proxy-" + n.name, Ready: n.ready(), Owner: proxy}}
	})
	return pods, err
}

func (a api) Cordon(ctx context.Context, name string) error {
	return a.onNode(ctx, Op{Name: "Cordon", Node: name}, func(n *node) {
		if !n.cordoned {
			n.cordoned, n.ours = true, true
			n.Drains++
			a.cluster.takeCopies(n)
			a.cluster.countCordon()
		}
	})
}

func (a api) Uncordon(ctx context.Context, name string) error {
	return a.onNode(ctx, Op{Name: "Uncordon", Node: name}, func(n *node) {
		a.cluster.taint(n, false)
		if n.ours {
			n.cordoned, n.ours = false, false
			a.cluster.cordoned--
			a.cluster.returnCopies(n)
			a.cluster.schedulePending()
		}
	})
}

func (a api) Evict(ctx context.Context, target cluster.Pod) error {
	return a.onAPI(ctx, Op{Name: "Evict"}, func() error {
		if p := a.cluster.pods[target.UID]; p != nil && !p.terminating {
			return a.cluster.evict(p)
		}
		return nil
	})
}

func (a api) Delete(ctx context.Context, target cluster.Pod) error {
	return a.onAPI(ctx, Op{Name: "Delete"}, func() error {
		if p := a.cluster.pods[target.UID]; p != nil && !p.terminating {
			a.cluster.terminate(p)
		}
		return nil
	})
}

func (a api) Taint(ctx context.Context, name string, tainted bool) error {
	return a.onNode(ctx, Op{Name: "Taint", Node: name}, func(n *node) { a.cluster.taint(n, tainted) })
}

func (a api) EndpointReady(ctx context.Context, host string) error {
	return a.onAPI(ctx, Op{Name: "EndpointReady", Node: host}, func() error { return nil })
}

func (a api) ComponentReady(ctx context.Context, host string, component cluster.Component) error {
	runs := false
	err := a.onHost(ctx, Op{Name: "ComponentReady", Node: host}, func(n *node) { runs = n.runs(component) })
	if err == nil && !runs {
		err = cluster.Lost(errRefused)
	}
	return err
}

func (a api) LeaderLease(ctx context.Context, component cluster.Component) (lease string, err error) {
	err = a.onAPI(ctx, Op{Name: "LeaderLease"}, func() error {
		lease = "not renewed"
		if slices.ContainsFunc(a.cluster.controlPlanes(), func(n *node) bool { return n.runs(component) }) {
			lease = a.cluster.now.String()
		}
		return nil
	})
	return lease, err
}

// AwaitChange only sleeps, as the real client does when it cannot watch.
func (a api) AwaitChange(ctx context.Context, _ string, _ time.Time, _ time.Duration) error {
	return a.cluster.spec.Clock.Sleep(ctx, time.Second)
}

func (a api) Replicas(ctx context.Context, owner cluster.Workload) (replicas cluster.Replicas, err error) {
	err = a.onAPI(ctx, Op{Name: "Replicas"}, func() error {
		replicas.Guessed = true // for a controller that has been deleted
		if w := a.cluster.byOwner[owner]; w != nil {
			replicas = a.cluster.replicasOf(w)
		}
		return nil
	})
	return replicas, err
}

func (a api) EditConfigMap(ctx context.Context, repair cluster.Repair) error {
	if repair.Path != "kubelet-config/kubelet" {
		return errors.New("the simulated cluster has no ConfigMap that can be edited, but the kubelet's")
	}
	return a.do(ctx, Op{Name: "EditConfigMap"}, func() error { a.cluster.kubeletConfig = repair.After; return nil })
}

func (api) RestoreAddonEdits(context.Context, bool) error {
	return errors.New("the simulated cluster has no add-on that can be edited")
}
