package mcpsession

import (
	"context"
	"slices"
	"sync"
	"time"
)

// An order sends one session's calls to each server in the order in which they arrived. Without it a call that
// waits for the disk or for its server to start would be overtaken. The zero value is ready to use.
type order struct {
	mu       sync.Mutex
	byServer map[string][]*turn // oldest first
}

// A turn is one call's place in an order. The nil turn has always come.
type turn struct {
	order  *order
	server string

	// The rest is guarded by order.mu.
	aside bool          // later calls need not wait for this one
	wake  chan struct{} // made by await
	timer *time.Timer   // set by leaveAfter
}

func (o *order) join(server string) *turn {
	t := &turn{order: o, server: server}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byServer == nil {
		o.byServer = map[string][]*turn{}
	}
	o.byServer[server] = append(o.byServer[server], t)
	return t
}

// first is called with o.mu held.
func (o *order) first(server string) *turn {
	for _, t := range o.byServer[server] {
		if !t.aside {
			return t
		}
	}
	return nil
}

// update changes the turns of t's server, and wakes the call whose turn it then is.
func (t *turn) update(change func()) {
	if t == nil {
		return
	}
	t.order.mu.Lock()
	defer t.order.mu.Unlock()
	change()
	if next := t.order.first(t.server); next != nil && next.wake != nil {
		close(next.wake)
		next.wake = nil
	}
}

func (t *turn) hasCome() bool {
	if t == nil {
		return true
	}
	t.order.mu.Lock()
	defer t.order.mu.Unlock()
	return t.order.first(t.server) == t
}

func (t *turn) await(ctx context.Context) error {
	wake := make(chan struct{})
	t.update(func() { t.wake = wake })
	select {
	case <-wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// standAside lets later calls go first, or takes the place up again.
func (t *turn) standAside(aside bool) { t.update(func() { t.aside = aside }) }

// leave gives the place up for good.
func (t *turn) leave() {
	t.update(func() {
		if t.timer != nil {
			t.timer.Stop()
		}
		if at := slices.Index(t.order.byServer[t.server], t); at >= 0 {
			t.order.byServer[t.server] = slices.Delete(t.order.byServer[t.server], at, at+1)
		}
	})
}

// leaveAfter gives the place up after a delay, unless leave is called sooner.
func (t *turn) leaveAfter(delay time.Duration) {
	if delay == 0 {
		t.leave()
		return
	}
	t.update(func() {
		if slices.Contains(t.order.byServer[t.server], t) {
			t.timer = time.AfterFunc(delay, t.leave)
		}
	})
}
