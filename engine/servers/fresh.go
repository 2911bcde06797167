package servers

// This file decides how long a client waits for a server's lists, and how long a copy of one stays fresh.

import (
	"context"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/wire"
)

const (
	// listTimeout is how long a client's request waits for a running server's list. Some clients give up after 5 s.
	listTimeout = 3 * time.Second
	// StartupGrace is how long after its start a server is still waited for.
	StartupGrace = 45 * time.Second
)

// Stale reports whether a fresher list is worth waiting for. One that is overdue is not.
func (i *Instance) Stale(kind wire.ListKind) bool {
	l := &i.lists[kind]
	began := l.began.Load()
	return l.announced.Load() != l.read.Load() && (began == nil || time.Since(*began) < listTimeout)
}

// Expire marks a list as stale if a client that asked the server itself might now get another.
func (i *Instance) Expire(kind wire.ListKind) {
	backend := i.Backend()
	if backend == nil {
		return
	}
	l := &i.lists[kind]
	offered := backend.Info().Capabilities.Object(wire.Lists[kind].Capability)
	announces := offered.True("listChanged")
	switch hint := l.hint.Load(); {
	case hint == nil && (offered == nil || announces || kind == wire.Tools):
	case hint != nil && time.Now().Before(hint.expires):
	case hint != nil && announces && !hint.lasted:
		// A time of 0 is what a server gives by default, and this one announces its changes.
	default:
		l.unchanged.Store(0)
		l.markStale()
	}
}

// A ttlHint is what a server's `ttlMs` said of a list.
type ttlHint struct {
	expires time.Time
	// lasted is false if the list was never fresh.
	lasted bool
}

func hintFor(expires time.Time) *ttlHint {
	if expires.IsZero() {
		return nil
	}
	return &ttlHint{expires: expires, lasted: time.Now().Before(expires)}
}

// FreshFor is how long a client may keep the list that these instances give together: no longer than any of them allows.
func FreshFor(instances []*Instance, kind wire.ListKind) time.Duration {
	var left []time.Duration
	for _, i := range instances {
		info := i.Info()
		switch hint := i.lists[kind].hint.Load(); {
		case i.status().State == operator.Disabled:
		case info != nil && kind != wire.Tools && info.Capabilities.Get(wire.Lists[kind].Capability) == nil:
		case info == nil || hint == nil || i.Stale(kind):
			return 0
		default:
			left = append(left, max(time.Until(hint.expires), 0))
		}
	}
	if len(left) == 0 {
		return 0
	}
	return slices.Min(left)
}

// Unseen returns the instances that are starting, and of which one of these lists is not known yet.
func Unseen(instances []*Instance, kinds ...wire.ListKind) []*Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool {
		now := i.status()
		starting := now.State == operator.Starting && now.Reason == "" && time.Since(now.Since) < StartupGrace
		return !starting || !slices.ContainsFunc(kinds, func(kind wire.ListKind) bool { return i.List(kind) == nil })
	})
}

// AwaitStarts waits until each of the instances has started or failed, or until ctx ends.
func AwaitStarts(ctx context.Context, instances []*Instance) {
	for _, i := range instances {
		i.AwaitStart(ctx)
	}
}

// AwaitLists waits, for a short while, until those of the instances that are running have fresh copies of these lists.
func AwaitLists(ctx context.Context, instances []*Instance, kinds ...wire.ListKind) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var waiting sync.WaitGroup
	for _, i := range instances {
		if i.status().State != operator.Ready || !slices.ContainsFunc(kinds, i.Stale) {
			continue
		}
		waiting.Go(func() {
			for _, kind := range kinds {
				i.catchUp(kind)
			}
		})
	}
	go func() {
		waiting.Wait()
		cancel()
	}()
	<-ctx.Done()
}
