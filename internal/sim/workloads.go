package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

type Workload struct {
	// Kind is Deployment and Namespace is shop, unless they are set.
	Kind, Namespace, Name string
	Replicas              int
	// MinAvailable is its disruption budget. Zero means that it has none.
	MinAvailable int
	// StartSeconds is how long a new pod takes to become ready.
	StartSeconds float64
	// On names the nodes of the first pods. The scheduler places the others.
	On []string
	// Pinned is a node selector for one node, and Apart an anti-affinity that allows one pod on each node.
	Pinned string
	Apart  bool
	// Pool is a node selector for the nodes whose label "pool" has this value.
	Pool string
	// OnControlPlanes tolerates their taint, as CoreDNS does.
	OnControlPlanes bool
	// Broken replicas are never ready, and neither are their successors.
	Broken int
	// Updated replicas belong to a Deployment's second ReplicaSet, as in the middle of a rollout.
	Updated int
	// Unscaled marks an operator's kind that has no scale subresource, and so does not say how many pods it wants.
	Unscaled bool
	// RebuildSeconds is how long Longhorn takes to rebuild the volume that one of these pods held a replica of.
	RebuildSeconds float64
}

type workload struct {
	Workload
	pods []*pod
	// fewestReady is the lowest number of ready replicas that an eviction has left.
	fewestReady int
	rebuilt     time.Time
}

func (w *workload) id() cluster.Workload {
	return cluster.Workload{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
}

type pod struct {
	name, uid string
	owner     *workload
	// replica numbers the pod within its workload. Its successor has the same number.
	replica int
	// madeUnder is the version in kubeadm-config when the pod was made.
	madeUnder  cluster.Version
	node       *node // nil while it fits nowhere
	ready      bool
	readySince time.Time
	// routed is set once the nodes' proxies send requests to the pod, which is a moment after it is ready.
	routed      bool
	terminating bool
}

func (c *Cluster) deployWorkloads() {
	names := []string{"storefront", "checkout", "search", "catalog"}
	for i := range (c.spec.Workers + 1) / 2 {
		w := Workload{Name: names[i%len(names)], Replicas: 4, MinAvailable: 3, StartSeconds: 4}
		if i >= len(names) {
			w.Name += fmt.Sprint(i/len(names) + 1)
		}
		if c.spec.Workers < 2 {
			w.Replicas, w.MinAvailable = 1, 0 // further replicas would have nowhere to go
		}
		c.deploy(w)
	}
}

func (c *Cluster) deploy(spec Workload) {
	spec.Kind, spec.Namespace = cmp.Or(spec.Kind, "Deployment"), cmp.Or(spec.Namespace, "shop")
	w := &workload{Workload: spec, fewestReady: spec.Replicas}
	c.workloads = append(c.workloads, w)
	c.byOwner[w.id()] = w
	for replica := range spec.Replicas {
		p := c.newPod(w, replica)
		if replica < len(spec.On) {
			c.bind(p, c.byName[spec.On[replica]])
		} else {
			c.schedule(p)
		}
		p.ready, p.routed = !p.broken(), !p.broken()
	}
}

func (c *Cluster) newPod(w *workload, replica int) *pod {
	c.podsMade++
	p := &pod{uid: fmt.Sprintf("00000000-0000-4000-8000-%012x", c.podsMade), owner: w, replica: replica, madeUnder: c.config}
	p.name = fmt.Sprintf("%s-%05x", p.controller().Name, c.podsMade*0x9e37%0xfffff)
	if w.Kind == "StatefulSet" {
		p.name = fmt.Sprintf("%s-%d", w.Name, replica)
	}
	w.pods = append(w.pods, p)
	c.pods[p.uid] = p
	return p
}

// controller is what owns the pod directly: for a Deployment, one of its ReplicaSets.
func (p *pod) controller() cluster.Workload {
	owner := p.owner.id()
	if owner.Kind == "Deployment" {
		owner.Kind, owner.Name = "ReplicaSet", owner.Name+"-"+p.templateHash()
	}
	return owner
}

func (p *pod) templateHash() string {
	if p.replica < p.owner.Updated {
		return "84c6b9"
	}
	return "5d7f4c"
}

func (p *pod) broken() bool { return p.replica >= p.owner.Replicas-p.owner.Broken }

// schedule takes the workers in turn, and those that are tainted only if there is no other.
func (c *Cluster) schedule(p *pod) {
	for _, nodes := range [][]*node{c.untainted, c.nodes[c.spec.ControlPlanes:]} {
		for range nodes {
			c.nextNode++
			if n := nodes[c.nextNode%len(nodes)]; c.fits(p, n) {
				c.bind(p, n)
				return
			}
		}
	}
	if i := slices.IndexFunc(c.controlPlanes(), func(n *node) bool { return c.fits(p, n) }); i >= 0 && p.owner.OnControlPlanes {
		c.bind(p, c.nodes[i])
		return
	}
	c.unplaced = append(c.unplaced, p)
}

const podsOnANode = 110

func (c *Cluster) fits(p *pod, n *node) bool {
	w := p.owner
	if n.cordoned || n.off || c.byName[n.name] != n || len(n.pods) >= podsOnANode {
		return false
	}
	if w.Pinned != "" && w.Pinned != n.name || w.Pool != "" && w.Pool != n.labels["pool"] {
		return false
	}
	return !w.Apart || !slices.ContainsFunc(n.pods, func(other *pod) bool { return other.owner == w })
}

func (c *Cluster) bind(p *pod, n *node) {
	const proxySeconds = 2
	p.node = n
	n.pods = append(n.pods, p)
	c.after(p.owner.StartSeconds, func() {
		if !p.ready {
			p.ready, p.readySince = !p.terminating && !p.broken(), c.now
		}
	})
	c.after(p.owner.StartSeconds+proxySeconds, func() { p.routed = p.ready })
}

func (c *Cluster) schedulePending() {
	unplaced := c.unplaced
	c.unplaced = nil
	for _, p := range unplaced {
		c.schedule(p)
	}
}

func (c *Cluster) taint(n *node, tainted bool) {
	switch {
	case n.tainted == tainted:
	case tainted:
		i, last := slices.Index(c.untainted, n), len(c.untainted)-1
		c.untainted[i] = c.untainted[last]
		c.untainted = c.untainted[:last]
	default:
		c.untainted = append(c.untainted, n)
	}
	n.tainted = tainted
}

func (p *pod) serving() bool { return p.ready && p.node != nil && !p.node.off }

func (w *workload) available() int { return len(cluster.Filter(w.pods, (*pod).serving)) }

func (c *Cluster) replicasOf(w *workload) cluster.Replicas {
	replicas := cluster.Replicas{Wanted: w.Replicas, Guessed: w.Unscaled}
	for _, p := range w.pods {
		replicas.Pods = append(replicas.Pods, cluster.Replica{
			UID: p.uid, Ready: p.serving(), Terminating: p.terminating, ReadySince: p.readySince, Budgeted: w.MinAvailable > 0,
			Unschedulable: p.node == nil, BeforeHop: !p.serving() && !p.terminating && p.madeUnder != c.config,
		})
	}
	if w.Unscaled {
		replicas.Wanted = replicas.Count(func(p cluster.Replica) bool { return !p.Terminating })
	}
	return replicas
}

func (c *Cluster) evict(p *pod) error {
	if w := p.owner; p.serving() && w.available() <= w.MinAvailable {
		reason := fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", w.Name, w.MinAvailable, w.available())
		return &cluster.BudgetError{Reason: reason}
	}
	c.terminate(p)
	return nil
}

func (c *Cluster) terminate(p *pod) {
	w, served := p.owner, p.serving()
	p.ready, p.terminating = false, true
	c.evictions++
	w.rebuilt = c.now.Add(c.scaled(w.RebuildSeconds))
	if served {
		c.checkEviction(w, p.node)
	}
	// A StatefulSet's pod has the name of the one that it replaces, so it must wait until that has gone. Operators do the same.
	waits := w.Kind == "StatefulSet" || w.Unscaled
	if !waits {
		c.schedule(c.newPod(w, p.replica))
	}
	c.after(3, func() {
		same := func(other *pod) bool { return other == p }
		w.pods = slices.DeleteFunc(w.pods, same)
		p.node.pods = slices.DeleteFunc(p.node.pods, same)
		delete(c.pods, p.uid)
		c.schedulePending()
		if waits {
			c.schedule(c.newPod(w, p.replica))
		}
	})
}

func (c *Cluster) checkEviction(w *workload, from *node) {
	c.checkNoRestart(from)
	w.fewestReady = min(w.fewestReady, w.available())
	switch {
	case w.Replicas < 2:
	case w.available() == 0:
		c.violate("a drain left "+w.Name+" with no ready replica: %s", from.name)
	case !slices.ContainsFunc(w.pods, func(p *pod) bool { return p.serving() && p.routed }):
		c.violate("a drain left "+w.Name+" with no replica that the proxies know: %s", from.name)
	}
}
