package executor

import (
	"cmp"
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
	// planes holds the control planes from the start of their kubelet's step until they are healthy, each with a channel that
	// closes then. One that fails stays, with nil.
	planes map[string]chan struct{}
	// evicting holds the workers whose turn has begun, and which may still evict.
	evicting map[string]bool
	// asking counts the drains that are asking for evictions now, and asked is when one last did. quiet closes when none is.
	asking int
	quiet  chan struct{}
	asked  time.Time
}

// evictionsFirst is how long a control plane lets workers go on evicting. A drain may be waiting for a budget, or for that very node.
const evictionsFirst = time.Minute

// reset prepares for a group of phases. A control plane whose kubelet an earlier attempt has installed may still be restarting.
func (c *restarts) reset(group cluster.PhaseGroup, facts *cluster.Facts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planes, c.evicting = map[string]chan struct{}{}, map[string]bool{}
	if c.sideBySide = (cluster.HopPlan{Phases: group.Beside}).DrainsBesideControlPlanes(); !c.sideBySide {
		return
	}
	for _, node := range facts.ControlPlanes() {
		for _, task := range group.Lead.Tasks {
			if task.Node == node.Name && node.Host.Job(task.Steps[0].Version, cluster.StepKubelet) != cluster.JobAbsent {
				c.planes[node.Name] = make(chan struct{})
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
	if back := c.planes[node]; back != nil {
		close(back)
	}
	delete(c.evicting, node)
	delete(c.planes, node)
}

// fail wakes the drains that wait for a control plane whose task has failed. They may still not evict, and find the run stopping.
func (c *restarts) fail(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if back := c.planes[node]; back != nil {
		close(back)
		c.planes[node] = nil
	}
}

// beginEvictions names the control plane that is in the way. If there is none, endEvictions must follow.
func (c *restarts) beginEvictions() (plane string, back <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if plane = c.first(); plane != "" {
		return plane, c.planes[plane]
	}
	if c.asking++; c.asking == 1 {
		c.quiet = make(chan struct{})
	}
	return "", nil
}

func (c *restarts) endEvictions(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asking, c.asked = c.asking-1, now; c.asking == 0 {
		close(c.quiet)
		c.quiet = nil
	}
}

// stillEvicting names the workers that a control plane's restart would hold up.
func (c *restarts) stillEvicting() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.evicting))
}

// begin holds back any further eviction. It returns when the last was asked for, once none is being asked for any more.
func (c *restarts) begin(ctx context.Context, plane string) (last time.Time, err error) {
	c.mu.Lock()
	if !c.sideBySide {
		c.mu.Unlock()
		return last, nil
	}
	if c.planes[plane] == nil {
		c.planes[plane] = make(chan struct{})
	}
	quiet := c.quiet
	c.mu.Unlock()
	err = awaitClosed(ctx, quiet)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.asked, err
}

// awaitClosed returns at once for nil.
func awaitClosed(ctx context.Context, signal <-chan struct{}) error {
	if signal != nil {
		select {
		case <-signal:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// awaitEvictions comes before a control plane's new kubelet.
func (r *run) awaitEvictions(ctx context.Context, step cluster.Step) error {
	if !step.ControlPlane {
		return nil
	}
	if err := r.waitAtMost(ctx, step, evictionsFirst, func() (string, error) {
		if workers := r.restarts.stillEvicting(); len(workers) > 0 {
			return "the evictions from " + cluster.List(workers), r.control.stopRequested()
		}
		return "", nil
	}); err != nil {
		return err
	}
	last, err := r.restarts.begin(ctx, step.Node)
	if err != nil {
		return err
	}
	return r.waitAtMost(ctx, step, proxyDelay, func() (string, error) {
		if r.config.Clock.Now().Sub(last) < proxyDelay {
			return "the nodes' proxies to learn of the last eviction", r.control.stopRequested()
		}
		return "", nil
	})
}

// evictBetweenRestarts is evictAll, but for a worker not while a control plane restarts. That has deadlines of its own, and its
// time is not the drain's.
func (d *drainer) evictBetweenRestarts(ctx context.Context, on nodePods) (string, error) {
	if d.step.ControlPlane {
		return d.evictAll(ctx, on)
	}
	if !slices.ContainsFunc(on.pods, func(pod cluster.Pod) bool { return !pod.Terminating }) {
		d.restarts.forget(d.step.Node)
		return d.evictAll(ctx, on)
	}
	if plane, back := d.restarts.beginEvictions(); plane != "" {
		began, pending := d.config.Clock.Now(), "the control plane on "+plane+" to be back"
		d.events.about(d.step, cluster.StepWaiting, pending)
		err := awaitClosed(ctx, back)
		d.moved = d.moved.Add(d.since(began))
		pending = cmp.Or(d.waitsFor, "its next eviction") // the pods must be listed again
		d.events.about(d.step, cluster.StepWaiting, pending)
		return pending, err
	}
	defer func() { d.restarts.endEvictions(d.config.Clock.Now()) }()
	pending, err := d.evictAll(ctx, on)
	d.waitsFor = pending
	return pending, err
}
