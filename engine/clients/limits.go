package clients

import (
	"cmp"
	"strconv"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/upstream"
)

// limits are the time limits of a server.
type limits struct {
	call, start time.Duration
	// isChosen is true if the user gave call, and false if it is the client's default.
	isChosen bool
	// total, if set, bounds a call that keeps reporting progress, which call does not.
	total time.Duration
}

// maxLimit is about the longest time that the timers of JavaScript can hold.
const maxLimit = 24 * 24 * time.Hour

func fixedLimits(usual limits) func(*view, bool) limits {
	return func(*view, bool) limits { return usual }
}

// duration reads a number of units. It returns zero for anything else.
func duration(written string, unit time.Duration) time.Duration {
	count, err := strconv.ParseFloat(written, 64)
	if err != nil || !(count > 0) {
		return 0
	}
	return time.Duration(min(count*float64(unit), float64(maxLimit)))
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s" }

// limitsOf returns the limits that the client puts on an entry, which may be nil.
func (v *view) limitsOf(n *document.Node) (l limits) {
	if v.client.usualLimits != nil {
		l = v.client.usualLimits(v, entry{Node: n}.address() != nil)
	}
	if chosen := v.client.chosenLimit(n); chosen > 0 {
		l.call = chosen
		l.isChosen = true
	}
	l.start = cmp.Or(chosenStartLimit(n), l.start)
	return l
}

func (c client) chosenLimit(n *document.Node) time.Duration {
	limit := n.Get(c.limitKey)
	return duration(cmp.Or(limit.Get("execution"), limit).String(), c.limitUnit)
}

func chosenStartLimit(n *document.Node) time.Duration {
	inMilliseconds := cmp.Or(n.Get("startup_timeout_ms"), n.Get("timeout", "startup"))
	return cmp.Or(duration(n.Get("startup_timeout_sec").String(), time.Second), duration(inMilliseconds.String(), time.Millisecond))
}

func (t *translation) readLimits() {
	t.take(t.client.limitKey, "startup_timeout_sec", "startup_timeout_ms")
	t.limits = t.setup.base.limitsOf(t.Node)
}

// limitFields returns the keys that give a server at least the time that each of some entries had. usual is the server without them.
func limitFields(usual config.Server, group []*translation) (fields []field) {
	var call, start time.Duration
	for _, t := range group {
		if t.limits.isChosen {
			call = max(call, t.limits.call)
		} else {
			call = max(call, t.limits.call, usual.Timeout)
		}
		start = max(start, t.limits.start)
	}
	if call != usual.Timeout {
		set(&fields, "timeout", seconds(call))
	}
	if start > max(call, upstream.MinHandshakeTimeout) {
		set(&fields, "startup_timeout", seconds(start))
	}
	return fields
}
