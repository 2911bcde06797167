package run

import (
	"sync"
	"time"
)

// A timeLimit is a timer that can be paused, so that the time for which a connection waits for a person does not count.
type timeLimit struct {
	mu sync.Mutex
	// timer is nil before start and after stop.
	timer  *time.Timer
	pauses int
	// left is how much time there was at since.
	left  time.Duration
	since time.Time
}

func (l *timeLimit) start(limit time.Duration, expire func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.left = limit
	l.since = time.Now()
	l.timer = time.AfterFunc(limit, expire)
}

func (l *timeLimit) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
}

// pause holds the timer until resume is called. Pauses may overlap.
func (l *timeLimit) pause() (resume func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pauses++
	if l.pauses == 1 && l.timer != nil {
		l.timer.Stop()
		l.left -= time.Since(l.since)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.pauses--
		if l.pauses == 0 && l.timer != nil {
			l.since = time.Now()
			l.timer.Reset(l.left)
		}
	}
}
