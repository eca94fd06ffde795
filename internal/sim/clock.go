package sim

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// FastClock runs some times faster than the wall clock.
type FastClock struct {
	Start time.Time
	Speed time.Duration
}

func (c FastClock) Now() time.Time { return c.Start.Add(time.Since(c.Start) * c.Speed) }

// Sleep waits for d of simulated time.
func (c FastClock) Sleep(ctx context.Context, d time.Duration) error {
	return cluster.WallClock{}.Sleep(ctx, d/c.Speed)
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
