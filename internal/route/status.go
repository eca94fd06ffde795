package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Reading is one version and where it was read.
type Reading struct {
	What    string `json:"what"`
	Node    string `json:"node,omitempty"`
	Version string `json:"version"`
	Source  string `json:"source"`
}

// Versions returns every version that the facts hold, and where they disagree.
func Versions(facts *cluster.Facts) ([]Reading, []string) {
	disagreements := slices.Concat(runningDisagreements(facts), diskDisagreements(facts), recordDisagreements(facts))
	return readings(facts), cluster.Map(disagreements, cluster.Printable)
}

// Agreement is a reading that several nodes share.
type Agreement struct {
	Reading // without its Node
	Nodes   []string
}

// Agreements merges the readings that differ only in their node, so that a large cluster fits on a screen.
func Agreements(readings []Reading) (merged []Agreement) {
	withoutNode := func(r Reading) Reading { return Reading{What: r.What, Version: r.Version, Source: r.Source} }
	for shared, alike := range cluster.Grouped(readings, withoutNode) {
		agreement := Agreement{Reading: shared}
		for _, reading := range alike {
			if reading.Node != "" {
				agreement.Nodes = append(agreement.Nodes, reading.Node)
			}
		}
		merged = append(merged, agreement)
	}
	return merged
}

// Where names the first few nodes.
func (a Agreement) Where() string { return cluster.List(a.Nodes) }

func readings(facts *cluster.Facts) (all []Reading) {
	add := func(what, node, version, source string) {
		if version != "" {
			all = append(all, Reading{cluster.Printable(what), cluster.Printable(node), cluster.Printable(version), cluster.Printable(source)})
		}
	}
	for _, component := range cluster.VersionedComponents() {
		for _, node := range facts.Nodes {
			if pod, runs := node.Pods[component]; runs {
				add(string(component), node.Name, cmp.Or(pod.Version().String(), pod.Image), "the running pod's image")
			}
		}
	}
	for _, node := range facts.Nodes {
		add(kubelet, node.Name, node.Kubelet.String(), "the Node's status")
	}
	add("kubeadm-config", "", facts.Config.Version.String(), "ConfigMap kube-system/kubeadm-config")
	if addon := facts.KubeProxy; addon != nil {
		add("kube-proxy", "", cmp.Or(facts.KubeProxy.Version().String(), addon.Image), "DaemonSet kube-system/"+addon.Name)
	}
	if addon := facts.CoreDNS; addon != nil {
		add("coredns", "", cmp.Or(cluster.TagOf(addon.Image), addon.Image), "Deployment kube-system/"+addon.Name)
	}
	for _, member := range facts.Etcd.Members {
		add("etcd", member.Name, bare(member.Version), "the member's status")
	}
	for _, host := range facts.Hosts {
		add("kubeadm binary", cmp.Or(host.NodeName, host.Name), host.Kubeadm.Version.String(), host.Kubeadm.Path+" on disk")
	}
	for _, host := range facts.Hosts {
		add("kubelet binary", cmp.Or(host.NodeName, host.Name), host.Kubelet.Version.String(), host.Kubelet.Path+" on disk")
	}
	for _, record := range facts.Distributions {
		add(record.Name+" distribution", "", record.Version, record.Source)
	}
	add("wished Kubernetes", "", facts.InventoryVersions.Kubernetes, "the inventory")
	add("wished distribution", "", facts.InventoryVersions.Distribution, "the inventory")
	return all
}

// disagreement groups nodes by the version that of returns, as in "WHAT: v1.32.3 on cp1, cp2; v1.33.4 on cp3".
// It returns nothing if of returns no version for any node.
func disagreement(facts *cluster.Facts, what string, of func(*cluster.Node) string) []string {
	var parts []string
	for text, nodes := range cluster.Grouped(facts.Nodes, of) {
		if text != "" {
			parts = append(parts, text+" on "+cluster.List(nodeNames(nodes)))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{what + ": " + strings.Join(parts, "; ")}
}

// unless returns a version's text, or nothing if it is the expected one.
func unless(expected, v cluster.Version) string {
	if v == expected {
		return ""
	}
	return v.String()
}

func runningDisagreements(facts *cluster.Facts) (found []string) {
	oldest, newest := facts.APIServers()
	if oldest.IsZero() {
		return nil
	}
	if oldest != newest {
		found = disagreement(facts, "the API servers differ", func(n *cluster.Node) string { return n.Pods[cluster.APIServer].Version().String() })
	}
	for _, component := range []cluster.Component{cluster.ControllerManager, cluster.Scheduler} {
		differing := func(n *cluster.Node) string {
			return unless(n.Pods[cluster.APIServer].Version(), n.Pods[component].Version())
		}
		found = append(found, disagreement(facts, string(component)+" differs from its node's API server", differing)...)
	}
	if configured := facts.Config.Version; !configured.IsZero() && configured != newest {
		found = append(found, fmt.Sprintf("kubeadm-config says %s, but an API server runs %s", configured, newest))
	}
	if proxy := facts.KubeProxy.Version(); !proxy.IsZero() && proxy.Core() != newest.Core() {
		found = append(found, fmt.Sprintf("kube-proxy runs %s, but an API server runs %s", proxy, newest))
	}
	if description, ahead := kubeletsAhead(facts, oldest); description != "" {
		found = append(found, description+": "+wayOutOfSkew(facts, ahead))
	}
	kubelets := disagreement(facts, "kubelets differ from the API server's "+newest.String(), func(n *cluster.Node) string {
		if n.Kubelet.Minor() > oldest.Minor() {
			return ""
		}
		return unless(newest, n.Kubelet)
	})
	return append(found, kubelets...)
}

func diskDisagreements(facts *cluster.Facts) []string {
	kubelets := disagreement(facts, "the kubelet on disk is not the one that runs, and takes over at the next restart", func(n *cluster.Node) string {
		if n.Host == nil {
			return ""
		}
		return unless(n.Kubelet, n.Host.Kubelet.Version)
	})
	_, newest := facts.APIServers()
	kubeadms := disagreement(facts, "kubeadm on disk matches neither the node's kubelet nor the control plane", func(n *cluster.Node) string {
		if n.Host == nil || n.Host.Kubeadm.Version == n.Kubelet {
			return ""
		}
		return unless(newest, n.Host.Kubeadm.Version)
	})
	return append(kubelets, kubeadms...)
}

// recordDisagreements compares what the inventory and the distribution's records say with what runs.
func recordDisagreements(facts *cluster.Facts) (found []string) {
	running, _ := facts.APIServers()
	if running.IsZero() {
		return nil
	}
	kfd, runsKFD := builtInKFD(), slices.ContainsFunc(facts.Distributions, isKFD)
	distribution, _ := parseSelector("", facts.InventoryVersions.Distribution) // a branch name is compared as text
	for i, record := range facts.Distributions {
		recorded := cluster.VersionOf(record.Version)
		differs := func(text string) bool {
			return text != record.Version && (recorded.IsZero() || cluster.VersionOf(text) != recorded)
		}
		if shipped := kfd.find(selector{}, exactly(recorded)); isKFD(record) && len(shipped) == 1 && shipped[0].Kubernetes != running {
			found = append(found, fmt.Sprintf("%s records KFD %s, which ships Kubernetes %s, but the cluster runs %s",
				record.Source, record.Version, shipped[0].Kubernetes, running))
		}
		if first := facts.Distributions[0]; i > 0 && strings.EqualFold(first.Name, record.Name) && differs(first.Version) {
			found = append(found, fmt.Sprintf("%s records %s %s, but %s records %s", first.Source, first.Name, first.Version, record.Source, record.Version))
		}
		if i == 0 && distribution.typed() && differs(distribution.text) {
			found = append(found, fmt.Sprintf("the inventory names distribution %s, but %s records %s", distribution.text, record.Source, record.Version))
		}
	}
	if runsKFD && distribution.exact() && !distribution.version.IsZero() &&
		len(kfd.find(selector{}, distribution)) == 0 && len(kfd.find(distribution, selector{})) > 0 {
		found = append(found,
			fmt.Sprintf("the inventory's distribution version %s looks like a Kubernetes version: KFD has no such release", distribution.text))
	}
	kubernetes, err := parseSelector("", facts.InventoryVersions.Kubernetes)
	switch {
	case err != nil:
		found = append(found, fmt.Sprintf("the inventory's Kubernetes version %q is not a version", kubernetes.text))
	case kubernetes.matches(running):
	case kubernetes.version.Major() != 1:
		found = append(found, "in the inventory, "+notKubernetes(kubernetes.version))
	case runsKFD && kubernetes.exact() && len(kfd.find(selector{}, kubernetes)) > 0 && len(kfd.find(kubernetes, selector{})) == 0:
		found = append(found,
			fmt.Sprintf("the inventory's Kubernetes version %s looks like a KFD version; the cluster runs Kubernetes %s", kubernetes.text, running))
	default:
		found = append(found, fmt.Sprintf("the inventory names Kubernetes %s, but the cluster runs %s", kubernetes.text, running))
	}
	return found
}
