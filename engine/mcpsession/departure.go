package mcpsession

import (
	"cmp"
	"fmt"
	"time"

	"mcpconsole/engine/departure"
	"mcpconsole/engine/record"
)

// A watchedCaller is a call as the gate sees it. While it waits for a person, it ends if its own user leaves without a word.
type watchedCaller struct{ *Call }

// KeepWaiting implements [gate.Caller].
func (c watchedCaller) KeepWaiting(interval time.Duration) (stop func()) {
	stopProgress := c.Call.KeepWaiting(interval)
	if !c.callsTool() || c.hasRun() {
		return stopProgress
	}
	left := departure.Watch(departure.Call{
		Client: c.client.name, Directory: cmp.Or(c.session.options.Directory, c.session.Place().Dir),
		UserHome: c.session.host.Policy().Source.UserHome,
		Tool:     c.frame.Body.Text("name"), Arguments: c.toolArguments(), Arrived: c.arrival.Time,
	})
	if left == nil {
		return stopProgress
	}
	answered := make(chan struct{})
	checked := make(chan struct{})
	go func() {
		defer close(checked)
		c.endIfLeft(left, answered)
	}()
	return func() {
		stopProgress()
		close(answered)
		<-checked
	}
}

// endIfLeft looks from time to time, and once more after the answer, so that an approval just after the user has left runs nothing.
func (c watchedCaller) endIfLeft(left func() string, answered <-chan struct{}) {
	const interval = 250 * time.Millisecond
	for waiting := true; waiting; {
		select {
		case <-answered:
			waiting = false
		case <-time.After(interval):
		}
		if how := left(); how != "" {
			c.Fail(record.Cancelled, fmt.Errorf("this call did not run, because %s while it waited for approval", how))
			return
		}
	}
}
