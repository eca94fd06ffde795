package sim

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Speed is how many times faster than the wall clock a cluster's time passes.
type Speed int

// Instant is the speed at which nothing takes any time.
const Instant Speed = 0

// SetSpeed gives the cluster a new clock, which starts from now or from the cluster's own time, whichever is later.
// No operation may be under way.
func (c *Cluster) SetSpeed(speed Speed) cluster.Clock {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	ahead := max(0, c.now.Sub(now))
	c.spec.Clock, c.spec.Pace = fastClock{start: now, ahead: ahead, speed: time.Duration(speed)}, 1
	if speed == Instant {
		c.spec.Clock, c.spec.Pace = &InstantClock{skipped: ahead}, 0
	}
	return c.spec.Clock
}

type fastClock struct {
	start        time.Time
	ahead, speed time.Duration
}

func (c fastClock) Now() time.Time { return c.start.Add(c.ahead + time.Since(c.start)*c.speed) }

// Sleep waits for d of simulated time.
func (c fastClock) Sleep(ctx context.Context, d time.Duration) error {
	return cluster.WallClock{}.Sleep(ctx, d/c.speed)
}

// InstantClock never waits: a sleep moves it on instead.
type InstantClock struct {
	mu      sync.Mutex
	skipped time.Duration
}

func (c *InstantClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.skipped)
}

// Sleep moves the clock on, and lets others run.
func (c *InstantClock) Sleep(ctx context.Context, d time.Duration) error {
	c.mu.Lock()
	until := c.skipped + d
	c.mu.Unlock()
	runtime.Gosched()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipped = max(c.skipped, until)
	return context.Cause(ctx)
}
