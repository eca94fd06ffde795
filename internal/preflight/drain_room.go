package preflight

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kubehop/kubehop/internal/cluster"
)

// room foresees whether the scheduler finds another node for an evicted pod. It errs towards yes: it places each pod
// by itself, and leaves out pod affinity, topology spread and extended resources.
type room struct {
	nodes   map[string]*corev1.Node
	open    []*berth
	byLabel map[[2]string][]*berth
	volumes map[string]*corev1.NodeSelector // by claim, as NAMESPACE/NAME
	// exclusive holds the claims whose volumes one node at a time can attach.
	exclusive map[string]bool
	pods      podIndex
	rivals    map[rivalry]map[string]int
	// latest is where the last search ended. The next starts there, as a workload's pods come in a row.
	latest int
}

// berth is a node that takes pods, with what it has left.
type berth struct {
	node              *corev1.Node
	taints            []corev1.Taint
	cpu, memory, pods int64
	lowestPriority    int32
	ports             []corev1.ContainerPort
}

// rivalry is one anti-affinity term of one revision of a workload.
type rivalry struct {
	workload cluster.Workload
	revision string
	term     int
}

func roomParts() []cluster.SurveyPart {
	return []cluster.SurveyPart{cluster.PartPods, cluster.PartNodes, cluster.PartVolumes}
}

func roomOf(in Input, pods podIndex) *room {
	survey := in.Facts.Survey
	r := &room{
		nodes: map[string]*corev1.Node{}, byLabel: map[[2]string][]*berth{}, volumes: map[string]*corev1.NodeSelector{},
		exclusive: map[string]bool{}, pods: pods, rivals: map[rivalry]map[string]int{},
	}
	for i := range survey.Nodes {
		r.nodes[survey.Nodes[i].Name] = &survey.Nodes[i]
	}
	berths := map[string]*berth{}
	for _, node := range in.Facts.Nodes {
		returns := in.outOfService(node)
		if object := r.nodes[node.Name]; object != nil && (node.Ready || returns) && (!node.Cordoned || node.OurCordon) {
			b := newBerth(object, returns)
			berths[node.Name], r.open = b, append(r.open, b)
			for key, value := range object.Labels {
				r.byLabel[[2]string{key, value}] = append(r.byLabel[[2]string{key, value}], b)
			}
		}
	}
	for pod := range livePods(survey) {
		if b := berths[pod.Spec.NodeName]; b != nil {
			cpu, memory := requestsOf(pod)
			b.cpu, b.memory, b.pods = b.cpu-cpu, b.memory-memory, b.pods-1
			b.lowestPriority, b.ports = min(b.lowestPriority, scheduling.PodPriority(pod)), append(b.ports, hostPortsOf(pod)...)
		}
	}
	for _, volume := range survey.Volumes {
		shared := slices.ContainsFunc(volume.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOnce })
		if claim := volume.Spec.ClaimRef; claim != nil && len(volume.Spec.AccessModes) > 0 && !shared && volume.Spec.NFS == nil && volume.Spec.HostPath == nil {
			r.exclusive[claim.Namespace+"/"+claim.Name] = true
		}
		if claim, affinity := volume.Spec.ClaimRef, volume.Spec.NodeAffinity; claim != nil && affinity != nil && affinity.Required != nil && volume.Status.Phase != corev1.VolumeReleased {
			r.volumes[claim.Namespace+"/"+claim.Name] = affinity.Required
		}
	}
	return r
}

func newBerth(node *corev1.Node, returns bool) *berth {
	passing := []string{corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}
	has := node.Status.Allocatable
	return &berth{
		node: node, cpu: has.Cpu().MilliValue(), memory: has.Memory().Value(), pods: has.Pods().Value(), lowestPriority: math.MaxInt32,
		taints: slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
			return taint.Effect == corev1.TaintEffectPreferNoSchedule || returns && slices.Contains(passing, taint.Key)
		}),
	}
}

func requestsOf(pod *corev1.Pod) (milliCPU, memory int64) {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	return requests.Cpu().MilliValue(), requests.Memory().Value()
}

func hostPortsOf(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for i := range pod.Spec.Containers {
		for _, port := range pod.Spec.Containers[i].Ports {
			if port.HostPort != 0 {
				ports = append(ports, corev1.ContainerPort{HostPort: port.HostPort, HostIP: port.HostIP, Protocol: port.Protocol})
			}
		}
	}
	return ports
}

// whyStuck says why no other node would take the pod. It is empty if one would.
func (r *room) whyStuck(pod *corev1.Pod) string {
	var volumes []*corev1.NodeSelector
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && r.volumes[pod.Namespace+"/"+claim.ClaimName] != nil {
			volumes = append(volumes, r.volumes[pod.Namespace+"/"+claim.ClaimName])
		}
	}
	candidates, reason := r.narrow(pod, volumes)
	demands, furthest := r.demandsOf(pod, volumes), -1
	for i := range candidates {
		at := (r.latest + i) % len(candidates)
		b := candidates[at]
		if b.node.Name == pod.Spec.NodeName {
			continue
		}
		unmet := slices.IndexFunc(demands, func(d demand) bool { return !d.met(b) })
		if unmet < 0 {
			r.latest = at
			return ""
		}
		if unmet > furthest {
			furthest, reason = unmet, demands[unmet].reason
		}
	}
	return reason
}

const (
	stuckByVolume   = "its volume cannot move to another node"
	stuckBySelector = "no other node matches its node selector or affinity"
)

// narrow returns the nodes worth trying, and the reason to give if that leaves no other node.
func (r *room) narrow(pod *corev1.Pod, volumes []*corev1.NodeSelector) (candidates []*berth, reason string) {
	candidates, reason = r.open, "no other node takes pods"
	require := func(key, value, why string) {
		if fewer := r.byLabel[[2]string{key, value}]; len(fewer) < len(candidates) {
			candidates, reason = fewer, why
		}
	}
	for _, volume := range volumes {
		if terms := volume.NodeSelectorTerms; len(terms) == 1 {
			for _, e := range terms[0].MatchExpressions {
				if e.Operator == corev1.NodeSelectorOpIn && len(e.Values) == 1 {
					require(e.Key, e.Values[0], stuckByVolume)
				}
			}
		}
	}
	for key, value := range pod.Spec.NodeSelector {
		require(key, value, stuckBySelector)
	}
	return candidates, reason
}

// demand is one thing that a pod asks of a node.
type demand struct {
	reason string
	met    func(b *berth) bool
}

// demandsOf lists the cheap tests first, as a full cluster puts them to every node for every pod.
func (r *room) demandsOf(pod *corev1.Pod, volumes []*corev1.NodeSelector) []demand {
	cpu, memory := requestsOf(pod)
	priority, ports, affinity := scheduling.PodPriority(pod), hostPortsOf(pod), nodeaffinity.GetRequiredNodeAffinity(pod)
	demands := []demand{
		{"the other nodes have taints that it does not tolerate", func(b *berth) bool {
			return !slices.ContainsFunc(b.taints, func(taint corev1.Taint) bool {
				return !scheduling.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, true)
			})
		}},
		{"no other node has room for its requests", func(b *berth) bool {
			return priority > b.lowestPriority || b.pods > 0 && cpu <= max(0, b.cpu) && memory <= max(0, b.memory)
		}},
		{stuckBySelector, func(b *berth) bool { ok, _ := affinity.Match(b.node); return ok }},
		{"its host port is taken on the other nodes", func(b *berth) bool {
			return !slices.ContainsFunc(ports, func(port corev1.ContainerPort) bool { return slices.Contains(b.ports, port) })
		}},
	}
	for _, volume := range volumes {
		selector := nodeaffinity.NewLazyErrorNodeSelector(volume)
		demands = append(demands, demand{stuckByVolume, func(b *berth) bool { ok, _ := selector.Match(b.node); return ok }})
	}
	if pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil {
		for i, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			demands = append(demands, r.keepApart(pod, i, term))
		}
	}
	return demands
}

// keepApart is the demand of an anti-affinity term, as far as it concerns the pod's own namespace.
func (r *room) keepApart(pod *corev1.Pod, position int, term corev1.PodAffinityTerm) demand {
	domainOf := func(node string) string {
		if r.nodes[node] == nil {
			return ""
		}
		return r.nodes[node].Labels[term.TopologyKey]
	}
	key := rivalry{cluster.WorkloadOf(pod), pod.Labels["pod-template-hash"], position}
	if r.rivals[key] == nil {
		r.rivals[key] = map[string]int{}
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil || slices.Contains(term.Namespaces, pod.Namespace) {
			for _, rival := range r.pods.matching(pod.Namespace, term.LabelSelector) {
				r.rivals[key][domainOf(rival.Spec.NodeName)]++
			}
		}
	}
	rivals, vacated := r.rivals[key], domainOf(pod.Spec.NodeName)
	return demand{"its anti-affinity rules out the other nodes", func(b *berth) bool {
		domain := b.node.Labels[term.TopologyKey]
		return domain == "" || domain == vacated || rivals[domain] == 0
	}}
}
