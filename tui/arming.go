package tui

import "time"

const (
	// armDelay is how long input must pause, after all of a question has been shown, before the keys that
	// agree to it work. It includes the renderer's wait for its next frame.
	armDelay = 400*time.Millisecond + time.Second/framesPerSecond
	// armTick is how often the screen is updated while a question waits to arm.
	armTick = 100 * time.Millisecond
)

// An arming keeps a key that was meant for something else from agreeing to a question.
type arming struct {
	// quietSince is when the wait for arming began, or zero if it has not. lastTick is when that wait was last checked.
	quietSince, lastTick time.Time
	armed                bool
}

func (a *arming) disarm() {
	a.armed = false
	a.quietSince = time.Time{}
}

// update arms once the question has been ready for armDelay with no input.
func (a *arming) update(events *loop, ready bool) {
	if !ready {
		a.disarm()
		return
	}
	// A terminal that accepts no output blocks the event loop, and has not shown the question. Missed ticks reveal that.
	stalled := !a.armed && events.now.Sub(a.lastTick) > 3*armTick
	if a.quietSince.IsZero() || stalled {
		a.quietSince = time.Now() // events.now would count the time that laying out a large request took.
	}
	a.lastTick = time.Now()
	left := armDelay - events.now.Sub(a.quietSince)
	a.armed = left <= 0
	if !a.armed {
		events.redrawAt(events.now.Add(min(left, armTick)))
	}
}

func (a *arming) status() string {
	return ifElse(a.armed, green.render("● ready"), faint.render("○ wait…"))
}
