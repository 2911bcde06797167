package gate

import "time"

// A stopwatch adds up the time for which a call waits for people. Waits that overlap count once.
type stopwatch struct {
	total time.Duration
	// open counts the waits that have not ended, the first of which began at since.
	open  int
	since time.Time
}

func (s *stopwatch) read(now time.Time) time.Duration {
	if s.open == 0 {
		return s.total
	}
	return s.total + now.Sub(s.since)
}

// AwaitPerson says that the call waits for a person until done is called. That time is not part of the call's duration.
func (c *Call) AwaitPerson() (done func()) {
	change := func(by int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		now := time.Now()
		c.waits = stopwatch{total: c.waits.read(now), open: c.waits.open + by, since: now}
	}
	change(1)
	return func() { change(-1) }
}

// updateTimes divides the time since the call arrived between waiting and working. The caller holds the lock.
func (c *Call) updateTimes(now time.Time) {
	c.record.Waited = c.waits.read(now)
	c.record.Duration = now.Sub(c.record.Time) - c.record.Waited
}
