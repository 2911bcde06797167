package mcpsession

import (
	"context"
	"slices"
	"sync"
	"time"
)

// An order keeps one session's calls of each server in the order in which they arrived, both in the operator's queue and
// on their way to the server. Without it a call that waits for the disk, or for its server to start, would be overtaken.
// The zero value is ready to use.
type order struct {
	mu       sync.Mutex
	byServer map[string][]*turn // oldest first
}

// A phase is how far a call has come.
type phase int

const (
	judging  phase = iota // it is not yet known whether the call must ask
	prompted              // it waits for a person, so later calls may go first
	allowed               // it is about to be sent, or has been and is still exclusive
)

// A turn is one call's place in an order. The nil turn never waits.
type turn struct {
	order  *order
	server string

	// The rest is guarded by order.mu.
	phase phase
	wake  chan struct{} // made by await
	timer *time.Timer   // set by leaveAfter
	// overdue is true if an earlier call has already held this one up for as long as it may.
	overdue bool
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

// next returns the call that may raise its prompt, and the one that may be sent. The caller holds o.mu.
func (o *order) next(server string) (toAsk, toSend *turn) {
	for _, t := range o.byServer[server] {
		if toSend == nil && t.phase != prompted {
			toSend = t
		}
		if t.phase == judging {
			return t, toSend
		}
	}
	return nil, toSend
}

// update makes a change, wakes the calls whose turn it then is, and reports whether t's has come.
func (t *turn) update(change func()) (hasCome bool) {
	if t == nil {
		return true
	}
	t.order.mu.Lock()
	defer t.order.mu.Unlock()
	change()
	toAsk, toSend := t.order.next(t.server)
	for _, next := range [...]*turn{toAsk, toSend} {
		if next != nil && next.wake != nil {
			close(next.wake)
			next.wake = nil
		}
	}
	return t == toAsk || t == toSend
}

// enter moves the call on to a phase, and reports whether it may take that phase's next step now.
func (t *turn) enter(next phase) (hasCome bool) { return t.update(func() { t.phase = next }) }

// await returns once the call may take the next step of its phase.
func (t *turn) await(ctx context.Context) error {
	wake := make(chan struct{})
	if t.update(func() { t.wake = wake }) {
		return nil
	}
	select {
	case <-wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// leave gives the place up for good.
func (t *turn) leave() { t.update(t.remove) }

// remove is called with order.mu held.
func (t *turn) remove() {
	if t.timer != nil {
		t.timer.Stop()
	}
	if at := slices.Index(t.order.byServer[t.server], t); at >= 0 {
		t.order.byServer[t.server] = slices.Delete(t.order.byServer[t.server], at, at+1)
	}
}

// leaveAfter gives the place up after a delay, unless leave is called sooner. If the delay runs
// out, the calls that wait by then all go at once, so that the delays of slow calls do not add up.
func (t *turn) leaveAfter(delay time.Duration) {
	t.update(func() {
		if delay == 0 || t.overdue {
			t.remove()
		} else if slices.Contains(t.order.byServer[t.server], t) {
			t.timer = time.AfterFunc(delay, t.expire)
		}
	})
}

func (t *turn) expire() {
	t.update(func() {
		t.remove()
		for _, later := range t.order.byServer[t.server] {
			later.overdue = later.overdue || later.phase == allowed
		}
	})
}
