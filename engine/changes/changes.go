// Package changes tells watchers that some state has changed and is worth reading again.
// A signal carries nothing else, so several may be merged into one and nothing is lost.
package changes

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// minInterval keeps [Signal.Soon] to about 30 signals a second.
const minInterval = time.Second / 30

// A Signal fans out to any number of watchers. The zero value is ready to use, and no method blocks.
type Signal struct {
	watching atomic.Int32
	// scheduled is set while a signal is on its way, so that a further change costs only an atomic load.
	scheduled atomic.Bool

	mu       sync.Mutex
	watchers map[chan struct{}]struct{}
	lastSent time.Time
}

// Watch returns a channel that is signalled once at the start, and then after every change. It closes when ctx ends.
func (s *Signal) Watch(ctx context.Context) <-chan struct{} {
	watcher := make(chan struct{}, 1)
	watcher <- struct{}{}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers == nil {
		s.watchers = map[chan struct{}]struct{}{}
	}
	s.watchers[watcher] = struct{}{}
	s.watching.Add(1)
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, watcher)
		s.watching.Add(-1)
		close(watcher)
	})
	return watcher
}

// Watched reports whether anyone is watching.
func (s *Signal) Watched() bool { return s.watching.Load() > 0 }

// Now signals every watcher at once.
func (s *Signal) Now() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSent = time.Now()
	for watcher := range s.watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

// Soon signals every watcher within a thirtieth of a second. It is cheap enough to call for every frame.
func (s *Signal) Soon() {
	if !s.Watched() || s.scheduled.Load() || s.scheduled.Swap(true) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	time.AfterFunc(minInterval-time.Since(s.lastSent), func() {
		s.scheduled.Store(false)
		s.Now()
	})
}
