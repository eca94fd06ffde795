package sim

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// workload is a ReplicaSet with a disruption budget.
type workload struct {
	cluster.Workload
	replicas int
	// minAvailable is its budget. Zero means that it has none.
	minAvailable int
	pods         []*pod
	// startSeconds is how long a new pod takes to become ready.
	startSeconds float64
	lastDrained  *node
}

type pod struct {
	name        string
	owner       *workload
	node        *node // nil while it fits nowhere
	ready       bool
	terminating bool
}

func (c *Cluster) deployWorkloads() {
	names := []string{"storefront", "checkout", "search", "catalog"}
	for i := range (c.spec.Workers + 1) / 2 {
		name := names[i%len(names)]
		if i >= len(names) {
			name = fmt.Sprintf("%s%d", name, i/len(names)+1)
		}
		minAvailable := 3
		if c.spec.Workers < 2 {
			minAvailable = 0 // no budget could be met
		}
		c.deploy(name, 4, minAvailable)
	}
}

func (c *Cluster) deploy(name string, replicas, minAvailable int) *workload {
	w := &workload{Workload: cluster.Workload{Kind: "ReplicaSet", Namespace: "shop", Name: name}, replicas: replicas, minAvailable: minAvailable, startSeconds: 4}
	c.workloads, c.byOwner[w.Workload] = append(c.workloads, w), w
	for range replicas {
		c.newPod(w).ready = true
	}
	return w
}

func (c *Cluster) newPod(w *workload) *pod {
	c.podsMade++
	p := &pod{name: fmt.Sprintf("%s-%05x", w.Name, c.podsMade*0x9e37%0xfffff), owner: w}
	w.pods, c.pods[p.name] = append(w.pods, p), p
	c.schedule(p)
	return p
}

// schedule takes the workers in turn, and those that are steered away from only if there is no other.
func (c *Cluster) schedule(p *pod) {
	for _, workers := range [][]*node{c.welcoming, c.nodes[c.spec.ControlPlanes:]} {
		for range workers {
			c.nextNode++
			if n := workers[c.nextNode%len(workers)]; !n.cordoned && !n.off && c.byName[n.name] == n && len(n.pods) < podsOnANode {
				p.node, n.pods = n, append(n.pods, p)
				c.after(p.owner.startSeconds, func() { p.ready = !p.terminating })
				return
			}
		}
	}
	c.unplaced = append(c.unplaced, p)
}

const podsOnANode = 110

func (c *Cluster) schedulePending() {
	unplaced := c.unplaced
	c.unplaced = nil
	for _, p := range unplaced {
		c.schedule(p)
	}
}

func (c *Cluster) steer(n *node, away bool) {
	switch {
	case n.steered == away:
	case away:
		i, last := slices.Index(c.welcoming, n), len(c.welcoming)-1
		c.welcoming[i] = c.welcoming[last]
		c.welcoming = c.welcoming[:last]
	default:
		c.welcoming = append(c.welcoming, n)
	}
	n.steered = away
}

func (p *pod) serving() bool { return p.ready && p.node != nil && !p.node.off }

func (w *workload) available() (count int) {
	for _, p := range w.pods {
		if p.serving() {
			count++
		}
	}
	return count
}

func (c *Cluster) evict(p *pod) error {
	w := p.owner
	if p.serving() && w.available() <= w.minAvailable {
		return &cluster.BudgetError{Reason: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", w.Name, w.minAvailable, w.available())}
	}
	if p.serving() && w.available() == 1 && w.lastDrained != nil && w.lastDrained != p.node && w.lastDrained.cordoned {
		c.violate("two drains left "+w.Name+" with no replica: %s", p.node.name, w.lastDrained.name)
	}
	w.lastDrained = p.node
	c.terminate(p)
	return nil
}

func (c *Cluster) terminate(p *pod) {
	w := p.owner
	p.ready, p.terminating = false, true
	c.evictions++
	c.newPod(w)
	c.after(3, func() {
		same := func(other *pod) bool { return other == p }
		w.pods, p.node.pods = slices.DeleteFunc(w.pods, same), slices.DeleteFunc(p.node.pods, same)
		delete(c.pods, p.name)
	})
}
