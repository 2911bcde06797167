package mcpsession

// Many clients give up on a request that is silent for a minute, and start that time anew when they hear of progress.
// So the host reports progress itself while a request waits or runs in silence, if the client gave a token for that.

import (
	"math"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

const (
	heartbeatInterval = time.Second
	// maxSilentBeats is how many heartbeats a request may stay silent for.
	maxSilentBeats = 4
	// Progress must rise, so the host adds a step each time. The step is tiny, so that the server's own figures stay true.
	stepsPerUnit = 1e6
)

// progress is what a client has been told of one request.
type progress struct {
	// last holds the params of the server's last report.
	last wire.Object
	// status is what the server last said of its task, if the client has no tasks.
	status string
	value  float64
	// raised is true if the host has made value higher than the server did.
	raised      bool
	silentBeats int
}

func (p *progress) raise() {
	p.value = min(p.value, math.MaxFloat32) // It must stay a number that JSON can hold.
	p.value = max(math.Round(p.value*stepsPerUnit+1)/stepsPerUnit, math.Nextafter(p.value, math.MaxFloat64))
	p.raised = true
}

// sendProgress is called with r.mu held.
func (r *Request) sendProgress(params wire.Object) {
	if r.outcome != "" || r.to.progressToken == nil {
		return
	}
	r.progress.silentBeats = 0
	if r.progress.raised {
		params = params.With("progress", wire.Encode(r.progress.value))
	}
	r.to.stream.Send(wire.Frame{Method: wire.NotifyProgress, Body: params.With(wire.MetaProgress, r.to.progressToken)}.Line())
}

// relayProgress passes on a server's report.
func (r *Request) relayProgress(params wire.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &r.progress
	p.last = params
	if value, ok := params.Number("progress"); ok && (value > p.value || !p.raised) {
		p.value = value
		p.raised = false
	} else {
		p.raise()
	}
	r.sendProgress(params)
}

// KeepWaiting implements [gate.Caller].
func (c *Call) KeepWaiting(interval time.Duration) (stop func()) {
	stopped := false // guarded by c.mu
	var report func()
	report = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if stopped || c.outcome != "" {
			return
		}
		c.progress.raise()
		c.sendProgress(c.progress.last.With("message", wire.Quote("waiting for the operator")))
		time.AfterFunc(interval, report)
	}
	report()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		stopped = true
	}
}

// startHeartbeat sets one timer for all of the session's requests, so that a quick call sets none. The caller holds s.mu.
func (s *Session) startHeartbeat() {
	// `mcpconsole call` has no time limit, and prints what it hears.
	if !s.beating && s.options.Transport != record.ViaCall {
		s.beating = true
		time.AfterFunc(heartbeatInterval, s.heartbeat)
	}
}

func (s *Session) heartbeat() {
	s.mu.Lock()
	s.beating = false
	var listening []*Request
	for r := range s.requests {
		if r.purpose != wire.Listen && r.meta.Get(wire.MetaProgress) != nil {
			listening = append(listening, r)
			s.startHeartbeat()
		}
	}
	s.mu.Unlock()
	for _, r := range listening {
		r.breakSilence()
	}
}

// breakSilence repeats the server's last report, if there was one. The client of a task is not waiting, and needs none.
func (r *Request) breakSilence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.silentBeats++
	if r.progress.silentBeats >= maxSilentBeats && r.task == nil {
		r.progress.raise()
		r.sendProgress(r.progress.last)
	}
}
