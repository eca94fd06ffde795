package kube

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// shortestWait is the shortest wait, so that many changes in a row wake the caller only once.
	shortestWait = 200 * time.Millisecond
	// pollInterval is the longest wait while there is no watch, and the shortest time between two attempts at one.
	pollInterval = time.Second
	// idleLimit is how long the watches outlive their last user.
	idleLimit = 30 * time.Second

	anyNode = ""
)

// changes shares one watch of nodes and one of pods. It keeps no objects, only when each node last changed.
type changes struct {
	core typedcorev1.CoreV1Interface // with no timeout

	mu      sync.Mutex
	waiters int
	idle    *time.Timer
	stop    context.CancelFunc // nil unless the watches run or are starting
	tried   time.Time
	began   time.Time            // zero unless they run; anything may have changed before it
	latest  map[string]time.Time // by node
	changed chan struct{}        // closed and replaced whenever began or latest changes
}

// AwaitChange returns once a node or its pods have changed after since, or any if node is empty, and after limit at
// the latest. While it cannot watch, it returns after a second.
func (c *Client) AwaitChange(ctx context.Context, node string, since time.Time, limit time.Duration) error {
	start := time.Now()
	c.changes.enter(ctx)
	defer c.changes.leave()
	for {
		wait, changed := c.changes.waitTime(node, since, limit)
		select {
		case <-changed:
		case <-time.After(time.Until(start.Add(wait))):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// waitTime returns how long a wait should last in all, and a channel that is closed when that may be different.
func (w *changes) waitTime(node string, since time.Time, limit time.Duration) (time.Duration, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.began.After(since), w.latest[node].After(since):
		return min(limit, shortestWait), nil
	case w.began.IsZero():
		return min(limit, pollInterval), w.changed
	}
	return limit, w.changed
}

// enter starts the watches if need be. Nothing restarts them while nobody waits.
func (w *changes) enter(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters++
	if w.stop == nil && time.Since(w.tried) >= pollInterval {
		ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
		w.stop, w.tried = stop, time.Now()
		go func() {
			w.follow(ctx)
			stop()
			w.announce(func() { w.stop, w.began = nil, time.Time{} })
		}()
	}
}

func (w *changes) leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters--
	if w.idle != nil {
		w.idle.Stop()
	}
	w.idle = time.AfterFunc(idleLimit, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.waiters == 0 && w.stop != nil {
			w.stop()
		}
	})
}

func (w *changes) announce(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	close(w.changed)
	w.changed = make(chan struct{})
}

// follow returns when either watch ends or cannot begin. The error is dropped: callers poll meanwhile, and get it themselves.
func (w *changes) follow(ctx context.Context) {
	nodes, err := watchFromNow(ctx, w.core.Nodes().List, w.core.Nodes().Watch)
	if err != nil {
		return
	}
	defer nodes.Stop()
	pods, err := watchFromNow(ctx, w.core.Pods("").List, w.core.Pods("").Watch)
	if err != nil {
		return
	}
	defer pods.Stop()
	w.announce(func() { w.began = time.Now() })
	for {
		var event watch.Event
		select {
		case event = <-nodes.ResultChan():
		case event = <-pods.ResultChan():
		}
		var node string
		switch object := event.Object.(type) {
		case *corev1.Node:
			node = object.Name
		case *corev1.Pod:
			node = object.Spec.NodeName
		default:
			return
		}
		w.announce(func() { w.latest[node], w.latest[anyNode] = time.Now(), time.Now() })
	}
}

// watchFromNow lists one object to learn the present version. A watch with no version would begin by sending them all.
func watchFromNow[List metav1.ListInterface](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error),
	begin func(context.Context, metav1.ListOptions) (watch.Interface, error),
) (watch.Interface, error) {
	present, err := list(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	return begin(ctx, metav1.ListOptions{ResourceVersion: present.GetResourceVersion()})
}
