package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// running is what a cluster runs at one point of a route.
type running struct {
	versioned []componentVersions // the components that carry Kubernetes' version
	// etcd is a tag, and dnsImage a whole image. Without a cluster, both are what the start's kubeadm installs.
	etcd, dnsImage string
	stackedEtcd    bool
	pinnedEtcd     string
}

// componentVersions is the versions of one component across the nodes.
type componentVersions struct {
	component string
	versions  []cluster.Version
}

const kubelet = "kubelet"

func (p *planner) runningAtStart() *running {
	if p.facts == nil {
		tags := p.tagsOf(p.start)
		now := &running{etcd: tags.Etcd, dnsImage: "coredns:" + tags.CoreDNS, stackedEtcd: true}
		for _, name := range []string{string(cluster.APIServer), string(cluster.ControllerManager), string(cluster.Scheduler), "kube-proxy", kubelet} {
			now.versioned = append(now.versioned, componentVersions{name, []cluster.Version{p.start.Kubernetes}})
		}
		return now
	}
	now := &running{dnsImage: p.dns.image, pinnedEtcd: p.facts.Config.EtcdTag}
	across := func(name string, of func(*cluster.Node) cluster.Version) {
		versions := slices.DeleteFunc(cluster.Map(p.facts.Nodes, of), cluster.Version.IsZero)
		now.versioned = append(now.versioned, componentVersions{name, slices.Compact(versions)})
	}
	for _, component := range cluster.VersionedComponents() {
		across(string(component), func(n *cluster.Node) cluster.Version { return n.Pods[component].Version() })
	}
	if p.facts.KubeProxy != nil {
		across("kube-proxy", func(*cluster.Node) cluster.Version { return p.facts.KubeProxy.Version() })
	}
	across(kubelet, func(n *cluster.Node) cluster.Version { return n.Kubelet })
	for _, node := range p.facts.Nodes {
		if pod, runs := node.Pods[cluster.EtcdPod]; runs && !p.facts.Config.ExternalEtcd {
			if !now.stackedEtcd || pod.Version().Less(cluster.VersionOf(now.etcd)) {
				now.etcd, now.stackedEtcd = cluster.TagOf(pod.Image), true
			}
		}
	}
	return now
}

// tagsOf returns what a release installs. In a cluster that is kubeadm's choice, whatever a catalog says.
func (p *planner) tagsOf(r release) Components {
	defaults, known := Defaults(r.Kubernetes)
	if known && p.facts != nil {
		return defaults
	}
	return Components{Etcd: cmp.Or(r.etcd, defaults.Etcd), CoreDNS: cmp.Or(r.coreDNS, defaults.CoreDNS)}
}

// move fills in what a hop changes, and advances now to the hop's end.
func (p *planner) move(hop *cluster.Hop, to release, now *running) *cluster.Problem {
	for i := range now.versioned {
		seen := &now.versioned[i]
		from := seen.String()
		for j, v := range seen.versions {
			if seen.component != kubelet || v.Less(to.Kubernetes) {
				seen.versions[j] = to.Kubernetes
			}
		}
		hop.Moves = append(hop.Moves, cluster.Move{Component: seen.component, From: from, To: to.Kubernetes.String()})
	}
	tags := p.tagsOf(to)
	if now.stackedEtcd {
		etcd := cmp.Or(now.pinnedEtcd, tags.Etcd)
		if now.pinnedEtcd != "" {
			addNotes(hop, fmt.Sprintf("etcd is pinned to %s by etcd.local.imageTag in kubeadm-config", etcd))
		}
		if v := cluster.VersionOf(etcd); !v.IsZero() && v.Core().Less(cluster.VersionOf(now.etcd).Core()) {
			addNotes(hop, fmt.Sprintf("%s comes with the older etcd %s; kubeadm keeps %s", to.Kubernetes, etcd, now.etcd))
			etcd = now.etcd
		}
		hop.Moves = append(hop.Moves, cluster.Move{Component: "etcd", From: now.etcd, To: etcd})
		now.etcd = etcd
	}
	dns := dnsOutcome{image: "coredns:" + tags.CoreDNS}
	if p.facts != nil {
		var problem *cluster.Problem
		if dns, problem = p.dns.planHop(now.dnsImage, to); problem != nil {
			return problem
		}
		addNotes(hop, dns.Note)
		addNotes(hop, kubeletNotes(p.facts, *hop)...)
	}
	if now.dnsImage != "" {
		hop.Moves = append(hop.Moves, cluster.Move{Component: "coredns", From: cluster.TagOf(now.dnsImage), To: cluster.TagOf(dns.image)})
	}
	now.dnsImage = dns.image
	return nil
}

func (s componentVersions) String() string {
	sorted := slices.SortedFunc(slices.Values(s.versions), cluster.Version.Compare)
	return strings.Join(cluster.Map(slices.Compact(sorted), cluster.Version.String), ", ")
}
