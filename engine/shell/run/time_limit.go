package run

import (
	"fmt"
	"sync"
	"time"
)

// checkTime stops a line that has run for used, or returns how much longer it may run before the next check.
func (r *Run) checkTime(used time.Duration) (more time.Duration) {
	const advice = "To run it for longer, or to start a server, end the line with & and follow it with get_job_output"
	_, lastWrite := r.Latest()
	more = min(time.Until(lastWrite.Add(r.Timeout)), r.MaxTime-used)
	switch {
	case r.MaxTime <= r.Timeout:
		r.stop(fmt.Errorf("it reached %w of %v", ErrTimeLimit, r.Timeout))
	case used >= r.MaxTime:
		r.stop(fmt.Errorf("it reached %w of %v for a line that keeps printing. %s", ErrTimeLimit, r.MaxTime, advice))
	case more <= 0:
		r.stop(fmt.Errorf("it reached %w of %v without printing anything in that time. %s", ErrTimeLimit, r.Timeout, advice))
	default:
		return more
	}
	return 0
}

// A timeLimit is a timer that can be paused, so that the time for which a connection waits for a person does not count.
type timeLimit struct {
	mu sync.Mutex
	// timer is nil before start and after stop.
	timer  *time.Timer
	pauses int
	// left is how much time there was at since, and given is all the time that has been given.
	left, given time.Duration
	since       time.Time
}

// start calls expire when the limit is used up. If that returns more time, it is called again when that is used up too.
func (l *timeLimit) start(limit time.Duration, expire func(used time.Duration) (more time.Duration)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.left = limit
	l.given = limit
	l.since = time.Now()
	l.timer = time.AfterFunc(limit, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.timer == nil || l.pauses > 0 {
			return
		}
		l.left = expire(l.given)
		l.given += l.left
		l.since = time.Now()
		if l.left > 0 {
			l.timer.Reset(l.left)
		}
	})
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
