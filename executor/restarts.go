package executor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// restarts keeps workers' evictions apart from the restart of a control plane, where their turns run side by side. A new kubelet
// restarts the static pods. Until another controller manager leads and each proxy has its watches back, a Service would go on
// sending requests to a pod that was evicted. All else in a worker's turn can do without that: its pods' stopping, its kubelet
// and its health.
type restarts struct {
	mu sync.Mutex
	// sideBySide is false while the turns follow each other, and nothing has to be kept apart.
	sideBySide bool
	// planes holds the control planes from the start of their kubelet's step until they are healthy. One that fails stays.
	planes map[string]bool
	// evicting holds the workers whose turn has begun, and which may still evict.
	evicting map[string]bool
	// asking counts the drains that are asking for evictions now, and asked is when one last did.
	asking int
	asked  time.Time
}

// evictionsFirst is how long a control plane lets workers go on evicting. A drain may be waiting for a budget, or for that very node.
const evictionsFirst = time.Minute

// reset prepares for a group of phases. A control plane whose kubelet an earlier attempt has installed may still be restarting.
func (c *restarts) reset(group cluster.PhaseGroup, facts *cluster.Facts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planes, c.evicting = map[string]bool{}, map[string]bool{}
	if c.sideBySide = (cluster.HopPlan{Phases: group.Beside}).DrainsBesideControlPlanes(); !c.sideBySide {
		return
	}
	for _, node := range facts.ControlPlanes() {
		for _, task := range group.Lead.Tasks {
			if task.Node == node.Name && node.Host.Job(task.Steps[0].Version, cluster.StepKubelet) != cluster.JobAbsent {
				c.planes[node.Name] = true
			}
		}
	}
}

// underWay names a control plane that is restarting, if there is one.
func (c *restarts) underWay() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.first()
}

func (c *restarts) first() string {
	if len(c.planes) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Keys(c.planes)))
}

func (c *restarts) turnBegins(task cluster.Task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sideBySide && task.DrainsWorker() {
		c.evicting[task.Node] = true
	}
}

// passed is told of each step that is done or skipped. A node is uncordoned only when it is healthy.
func (c *restarts) passed(step cluster.Step) {
	if step.Kind == cluster.StepDrain && !step.ControlPlane || step.Kind == cluster.StepUncordon {
		c.forget(step.Node)
	}
}

func (c *restarts) forget(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.evicting, node)
	delete(c.planes, node)
}

// beginEvictions names the control plane that is in the way. If there is none, endEvictions must follow.
func (c *restarts) beginEvictions() (plane string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if plane = c.first(); plane == "" {
		c.asking++
	}
	return plane
}

func (c *restarts) endEvictions(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asking, c.asked = c.asking-1, now
}

// begin says what a control plane's restart still waits for. Once no worker is evicting, or it has no more patience, it holds
// back any further eviction.
func (c *restarts) begin(plane string, now time.Time, patient bool) (pending string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !c.sideBySide:
		return ""
	case patient && !c.planes[plane] && len(c.evicting) > 0:
		return "the evictions from " + cluster.List(slices.Sorted(maps.Keys(c.evicting)))
	}
	c.planes[plane] = true
	if c.asking > 0 || now.Sub(c.asked) < proxyDelay {
		return "the nodes' proxies to learn of the last eviction"
	}
	return ""
}

// awaitEvictions comes before a control plane's new kubelet.
func (r *run) awaitEvictions(ctx context.Context, step cluster.Step) error {
	if !step.ControlPlane {
		return nil
	}
	began := r.config.Clock.Now()
	return r.wait(ctx, step, reconnectLimit, func() (string, error) {
		now := r.config.Clock.Now()
		if pending := r.restarts.begin(step.Node, now, now.Sub(began) < evictionsFirst); pending != "" {
			return pending, r.control.stopRequested()
		}
		return "", nil
	})
}

// evictBetweenRestarts is evictAll, but for a worker not while a control plane restarts. That time is not the drain's.
func (d *drainer) evictBetweenRestarts(ctx context.Context, on nodePods) (string, error) {
	if d.step.ControlPlane {
		return d.evictAll(ctx, on)
	}
	if !slices.ContainsFunc(on.pods, func(pod cluster.Pod) bool { return !pod.Terminating }) {
		d.restarts.forget(d.step.Node)
		return d.evictAll(ctx, on)
	}
	if plane := d.restarts.beginEvictions(); plane != "" {
		now := d.config.Clock.Now()
		if !d.held.IsZero() {
			d.moved = d.moved.Add(now.Sub(d.held))
		}
		d.held = now
		return "the control plane on " + plane + " to be back", nil
	}
	d.held = time.Time{}
	defer func() { d.restarts.endEvictions(d.config.Clock.Now()) }()
	return d.evictAll(ctx, on)
}
