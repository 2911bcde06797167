package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/proc"
)

const (
	refreshInterval = time.Second / 30
	// After about a second with no change, the host counts as idle.
	quietTick, quietTicks = 500 * time.Millisecond, 2
)

// changes merges any number of changes into "look again" signals.
type changes struct {
	// noted is set while a signal is on its way, so that a further change costs one load.
	noted    atomic.Bool
	watching atomic.Int32
	// recent is how many more ticks of the quiet timer must pass with no change. It runs only while this is above 0.
	recent atomic.Int32

	mu       sync.Mutex
	watchers map[chan struct{}]struct{}
	signaled time.Time
}

func newChanges() *changes { return &changes{watchers: map[chan struct{}]struct{}{}} }

// note signals soon.
func (c *changes) note() {
	if c.recent.Load() != quietTicks && c.recent.Swap(quietTicks) == 0 {
		time.AfterFunc(quietTick, c.tick)
	}
	if c.watching.Load() == 0 || c.noted.Load() || c.noted.Swap(true) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	time.AfterFunc(refreshInterval-time.Since(c.signaled), func() {
		c.noted.Store(false)
		c.urgent()
	})
}

func (c *changes) tick() {
	if c.recent.Add(-1) > 0 {
		time.AfterFunc(quietTick, c.tick)
	} else {
		proc.Trim()
	}
}

// urgent signals now.
func (c *changes) urgent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.signaled = time.Now()
	for watcher := range c.watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

// Watch implements operator.Host.
func (e *Engine) Watch(ctx context.Context) <-chan struct{} {
	c, watcher := e.changes, make(chan struct{}, 1)
	watcher <- struct{}{}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchers[watcher] = struct{}{}
	c.watching.Add(1)
	go func() {
		select {
		case <-ctx.Done():
		case <-e.ctx.Done():
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, watcher)
		c.watching.Add(-1)
		close(watcher)
	}()
	return watcher
}
