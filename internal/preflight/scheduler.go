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

// scheduler predicts whether kube-scheduler finds another node for an evicted pod. It errs towards yes: it places each pod
// by itself, and leaves out pod affinity, topology spread and extended resources.
type scheduler struct {
	nodes       map[string]*corev1.Node
	schedulable []*candidate
	byLabel     map[[2]string][]*candidate
	volumes     map[string]*corev1.NodeSelector // by claim, as NAMESPACE/NAME
	// exclusive holds the claims whose volumes one node at a time can attach.
	exclusive map[string]bool
	pods      podIndex
	// avoided counts, for each anti-affinity term, the pods that it matches in each topology domain.
	avoided map[antiAffinityTerm]map[string]int
	// latest is where the last search ended. The next starts there, as a workload's pods come in a row.
	latest int
}

// candidate is a node that takes pods, with the resources that it has left.
type candidate struct {
	node              *corev1.Node
	taints            []corev1.Taint
	cpu, memory, pods int64
	lowestPriority    int32
	ports             []corev1.ContainerPort
}

// antiAffinityTerm is one anti-affinity term of one revision of a workload.
type antiAffinityTerm struct {
	workload cluster.Workload
	revision string
	term     int
}

// schedulerParts lists what newScheduler reads.
func schedulerParts() []cluster.SurveyPart {
	return []cluster.SurveyPart{cluster.PartPods, cluster.PartNodes, cluster.PartVolumes}
}

func newScheduler(in Input, pods podIndex) *scheduler {
	survey := in.Facts.Survey
	s := &scheduler{
		nodes: map[string]*corev1.Node{}, byLabel: map[[2]string][]*candidate{}, volumes: map[string]*corev1.NodeSelector{},
		exclusive: map[string]bool{}, pods: pods, avoided: map[antiAffinityTerm]map[string]int{},
	}
	for i := range survey.Nodes {
		s.nodes[survey.Nodes[i].Name] = &survey.Nodes[i]
	}
	byName := map[string]*candidate{}
	for _, node := range in.Facts.Nodes {
		returns := in.outOfService(node)
		if object := s.nodes[node.Name]; object != nil && (node.Ready || returns) && (!node.Cordoned || node.OurCordon) {
			c := newCandidate(object, returns)
			byName[node.Name] = c
			s.schedulable = append(s.schedulable, c)
			for key, value := range object.Labels {
				s.byLabel[[2]string{key, value}] = append(s.byLabel[[2]string{key, value}], c)
			}
		}
	}
	for _, pod := range livePods(survey) {
		if c := byName[pod.Spec.NodeName]; c != nil {
			cpu, memory := requestsOf(pod)
			c.cpu, c.memory, c.pods = c.cpu-cpu, c.memory-memory, c.pods-1
			c.lowestPriority = min(c.lowestPriority, scheduling.PodPriority(pod))
			c.ports = append(c.ports, hostPortsOf(pod)...)
		}
	}
	for _, volume := range survey.Volumes {
		spec := volume.Spec
		if spec.ClaimRef == nil {
			continue
		}
		claim := spec.ClaimRef.Namespace + "/" + spec.ClaimRef.Name
		shared := slices.ContainsFunc(spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOnce })
		if len(spec.AccessModes) > 0 && !shared && spec.NFS == nil && spec.HostPath == nil {
			s.exclusive[claim] = true
		}
		if spec.NodeAffinity != nil && spec.NodeAffinity.Required != nil && volume.Status.Phase != corev1.VolumeReleased {
			s.volumes[claim] = spec.NodeAffinity.Required
		}
	}
	return s
}

// newCandidate describes an empty node. If it returns from kubehop's own drain, the taints of that drain are left out.
func newCandidate(node *corev1.Node, returns bool) *candidate {
	temporary := []string{corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}
	has := node.Status.Allocatable
	return &candidate{
		node: node, cpu: has.Cpu().MilliValue(), memory: has.Memory().Value(), pods: has.Pods().Value(), lowestPriority: math.MaxInt32,
		taints: slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
			return taint.Effect == corev1.TaintEffectPreferNoSchedule || returns && slices.Contains(temporary, taint.Key)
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

// whyStuck says why no other node would take the pod, going by the node that came closest. It is empty if one would.
func (s *scheduler) whyStuck(pod *corev1.Pod) string {
	var volumes []*corev1.NodeSelector
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && s.volumes[pod.Namespace+"/"+claim.ClaimName] != nil {
			volumes = append(volumes, s.volumes[pod.Namespace+"/"+claim.ClaimName])
		}
	}
	candidates, reason := s.narrow(pod, volumes)
	predicates, furthest := s.predicatesOf(pod, volumes), -1
	for i := range candidates {
		at := (s.latest + i) % len(candidates)
		c := candidates[at]
		if c.node.Name == pod.Spec.NodeName {
			continue
		}
		unmet := slices.IndexFunc(predicates, func(d predicate) bool { return !d.met(c) })
		if unmet < 0 {
			s.latest = at
			return ""
		}
		if unmet > furthest {
			furthest, reason = unmet, predicates[unmet].reason
		}
	}
	return reason
}

const (
	stuckByVolume   = "its volume cannot move to another node"
	stuckBySelector = "no other node matches its node selector or affinity"
)

// narrow returns the nodes worth trying, and the reason to give if that leaves no other node.
func (s *scheduler) narrow(pod *corev1.Pod, volumes []*corev1.NodeSelector) (candidates []*candidate, reason string) {
	candidates, reason = s.schedulable, "no other node takes pods"
	require := func(key, value, why string) {
		if fewer := s.byLabel[[2]string{key, value}]; len(fewer) < len(candidates) {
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

// predicate is one condition that a node must meet to take a pod.
type predicate struct {
	reason string
	met    func(c *candidate) bool
}

// predicatesOf lists the cheap ones first, as in a full cluster they are tried on every node for every pod.
func (s *scheduler) predicatesOf(pod *corev1.Pod, volumes []*corev1.NodeSelector) []predicate {
	cpu, memory := requestsOf(pod)
	priority, ports, affinity := scheduling.PodPriority(pod), hostPortsOf(pod), nodeaffinity.GetRequiredNodeAffinity(pod)
	predicates := []predicate{
		{"the other nodes have taints that it does not tolerate", func(c *candidate) bool {
			return !slices.ContainsFunc(c.taints, func(taint corev1.Taint) bool {
				return !scheduling.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, true)
			})
		}},
		{"no other node has room for its requests", func(c *candidate) bool {
			return priority > c.lowestPriority || c.pods > 0 && cpu <= max(0, c.cpu) && memory <= max(0, c.memory)
		}},
		{stuckBySelector, func(c *candidate) bool { ok, _ := affinity.Match(c.node); return ok }},
		{"its host port is taken on the other nodes", func(c *candidate) bool {
			return !slices.ContainsFunc(ports, func(port corev1.ContainerPort) bool { return slices.Contains(c.ports, port) })
		}},
	}
	for _, volume := range volumes {
		selector := nodeaffinity.NewLazyErrorNodeSelector(volume)
		predicates = append(predicates, predicate{stuckByVolume, func(c *candidate) bool { ok, _ := selector.Match(c.node); return ok }})
	}
	if pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil {
		for i, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			predicates = append(predicates, s.antiAffinity(pod, i, term))
		}
	}
	return predicates
}

// antiAffinity is the predicate of an anti-affinity term, as far as it concerns the pod's own namespace.
func (s *scheduler) antiAffinity(pod *corev1.Pod, position int, term corev1.PodAffinityTerm) predicate {
	domainOf := func(node string) string {
		if s.nodes[node] == nil {
			return ""
		}
		return s.nodes[node].Labels[term.TopologyKey]
	}
	key := antiAffinityTerm{cluster.WorkloadOf(pod), pod.Labels["pod-template-hash"], position}
	if s.avoided[key] == nil {
		s.avoided[key] = map[string]int{}
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil || slices.Contains(term.Namespaces, pod.Namespace) {
			for _, other := range s.pods.matching(pod.Namespace, term.LabelSelector) {
				s.avoided[key][domainOf(other.Spec.NodeName)]++
			}
		}
	}
	avoided, vacated := s.avoided[key], domainOf(pod.Spec.NodeName)
	return predicate{"its anti-affinity rules out the other nodes", func(c *candidate) bool {
		domain := c.node.Labels[term.TopologyKey]
		return domain == "" || domain == vacated || avoided[domain] == 0
	}}
}
