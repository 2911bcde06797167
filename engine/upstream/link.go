// Package upstream speaks MCP, in either era, to one process or URL.
//
// Start with [Open], which returns a [Link] once the server has shaken hands.
// A link gives each request an id of its own, so any number of sessions can
// share it, and routes what comes back to the [Caller] that it belongs to.
// Callbacks run on the link's reading goroutine, with no lock held, and must not block.
package upstream

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// Options say what to open, and how.
type Options struct {
	Server  config.Server
	Home    config.Home
	Version string
	// Handshake is what an earlier Link learned, or what the caller insists on.
	Handshake HandshakeMode
	// Capabilities are what a legacy server is told that its client can do.
	Capabilities wire.Object
	Observer     Observer
	// Start, if set, starts the server's process in place of [proc.Start].
	Start func(*exec.Cmd) (Child, error)
}

// An Observer is told about everything on a link that belongs to no single request.
type Observer interface {
	// Stderr returns the writer that receives the process's stderr.
	Stderr() io.WriteCloser
	Log(stream record.Stream, text string)
	// Problem reports a diagnosis. A later one on the same topic replaces it, and empty words clear it.
	Problem(topic, words string)
	// Exchanged reports a frame, or a request with its reply, that belongs to no session.
	Exchanged(method string, request, reply []byte, started time.Time, failed bool)
	// Notified passes on a notification. If only one session has ever used the link, session names it.
	Notified(frame wire.Frame, session string)
	// Asked passes on a request that came with no call in flight.
	Asked(ctx context.Context, request wire.Frame) wire.Frame
}

// A Caller waits for one request. It gets exactly one Reply or Fail, unless it cancels first.
type Caller interface {
	Reply(wire.Frame)
	Fail(error)
	// Notify passes on progress, a log message, or the state of the task that the server has made of the request.
	Notify(wire.Frame)
	// Ask passes on a legacy server's request, and returns the reply. Unlike the others, it may block.
	Ask(ctx context.Context, request wire.Frame) wire.Frame
}

// A Request is a frame to send under a new id.
type Request struct {
	Frame wire.Frame
	// Meta is the frame's _meta. Its progress token, if any, is replaced.
	Meta     wire.Object
	Session  string // empty for the host's own
	Bindings mcphttp.Params
	// Timeout is how long the server may give no sign of life, such as progress. Zero means no limit.
	Timeout time.Duration
	Caller  Caller
	// Repairs are the faults that were repaired in its reply. The link sets them before it calls Reply.
	Repairs []string

	id       int64
	ahead    int // how many requests were in flight when it was sent
	deadline time.Time
	abort    context.CancelFunc
	task     *task // set if the server has answered with one
}

// A transport carries lines to a server, and hands what arrives to Link.receive.
type transport interface {
	// send does not block. Its request is nil for a notification or a reply.
	send(line []byte, frame *wire.Frame, request *Request) error
	// close returns once no process or connection is left.
	close()
}

// A Link is a connection to a server. It is safe for concurrent use.
type Link struct {
	options   Options
	transport transport
	ctx       context.Context // ends with the link, and its cause says why
	end       context.CancelCauseFunc

	// These are fixed once Open returns.
	wire.ServerInfo
	PID int
	// AlsoLegacy is true of a modern link whose server offers both eras.
	AlsoLegacy bool
	// Learned is the handshake to use next time, if finding out cost a wait or a second start.
	Learned HandshakeMode

	mu       sync.Mutex
	revision string
	lastID   int64
	pending  map[int64]*Request
	// abandoned are the cancelled requests, with the time until which a late reply to each is no fault.
	abandoned map[int64]time.Time
	// asks are the server's own requests that wait for a client's reply, by the server's id.
	asks map[string]context.CancelFunc
	// asking counts those by session. While a client is being asked, its calls do not run out of time.
	asking map[string]int
	// users are the sessions that have ever sent a request.
	users soleUser

	watches map[string]context.CancelFunc // by resource, on a modern link
	alarm   *time.Timer                   // one for all deadlines, so that a call sets no timer
	alarmAt time.Time
}

// abandonTimeout is how long a server may go on with a request after it was cancelled.
const abandonTimeout = 30 * time.Second

// Revision returns the protocol revision in use.
func (l *Link) Revision() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revision
}

// Modern reports whether the link is of the modern era.
func (l *Link) Modern() bool { return l.Revision() == wire.Modern }

// Done is closed when the link has ended, and Err then says why.
func (l *Link) Done() <-chan struct{} { return l.ctx.Done() }

// Err is nil until the link has ended.
func (l *Link) Err() error { return context.Cause(l.ctx) }

// Close fails the requests in flight with cause, and returns once no process is left.
func (l *Link) Close(cause error) {
	l.lost(cause)
	l.transport.close()
}

// lost ends the link, and fails the requests in flight.
func (l *Link) lost(cause error) {
	l.mu.Lock()
	l.end(cause)
	failed := l.pending
	l.pending = nil
	l.alarm.Stop()
	l.mu.Unlock()
	for _, request := range failed {
		request.Caller.Fail(l.Err())
	}
}

// Send sends a request, once. It does not block.
func (l *Link) Send(request *Request) {
	l.mu.Lock()
	if l.pending == nil {
		l.mu.Unlock()
		request.Caller.Fail(l.Err())
		return
	}
	l.lastID++
	request.id = l.lastID
	l.pending[request.id] = request
	request.ahead = len(l.pending) - 1
	l.users.add(request.Session)
	l.startTimeout(request)
	l.mu.Unlock()

	frame := request.numbered()
	if err := l.transport.send(frame.Line(), &frame, request); err != nil {
		l.fail(request.id, err)
	}
}

var metaKey = []byte("_meta")

// numbered returns the frame to send, whose id is also its progress token. A tool call with a time limit
// always has a token, since progress is how a server shows that it is still at work.
func (r *Request) numbered() wire.Frame {
	const opening = `{"` + wire.MetaProgress + `":`
	frame := r.Frame
	// Most calls have no other _meta, so one buffer holds both that and the id.
	onlyToken := strconv.AppendInt(append(make([]byte, 0, len(opening)+len("1234567890}")), opening...), r.id, 10)
	frame.ID = onlyToken[len(opening):]
	wantsProgress := r.Meta.Get(wire.MetaProgress) != nil || r.Timeout > 0 && frame.Method == wire.MethodCallTool
	switch {
	case wantsProgress && len(r.Meta) == 0:
		// The params usually have room to spare, and nothing else appends to them.
		frame.Body = append(frame.Body.Without("_meta"), wire.Member{Key: metaKey, Value: append(onlyToken, '}')})
	case wantsProgress:
		frame.Body = frame.Body.With("_meta", r.Meta.With(wire.MetaProgress, frame.ID).JSON())
	case len(r.Meta) > 0:
		frame.Body = frame.Body.With("_meta", r.Meta.JSON())
	default:
		frame.Body = frame.Body.Without("_meta")
	}
	return frame
}

// InFlight returns the requests that wait for a reply, the oldest first.
func (l *Link) InFlight() (requests []*Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(l.pending)) {
		requests = append(requests, l.pending[id])
	}
	return requests
}

// PauseTimeLimits keeps a session's requests from running out of time. Resume starts their time anew.
func (l *Link) PauseTimeLimits(session string) (resume func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asking[session]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.doneAsking(session)
	}
}

// post sends a notification or a reply. It ignores errors, since a broken transport ends the link, which is reported.
func (l *Link) post(frame wire.Frame) { _ = l.transport.send(frame.Line(), &frame, nil) }

// take removes a request from those in flight. It returns nil if the request was not there.
func (l *Link) take(id int64) *Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	request := l.pending[id]
	delete(l.pending, id)
	if request != nil && request.task != nil {
		request.task.stop()
	}
	return request
}

func (l *Link) fail(id int64, err error) {
	if request := l.take(id); request != nil {
		request.Caller.Fail(err)
	}
}

// Cancel gives up on a request, and reports whether it was still in flight.
func (l *Link) Cancel(request *Request, reason string) bool {
	l.mu.Lock()
	id, abort := request.id, request.abort
	task := request.task
	inFlight := l.pending[id] == request
	if inFlight {
		delete(l.pending, id)
		l.abandoned[id] = time.Now().Add(abandonTimeout)
		l.setAlarm(l.abandoned[id])
	}
	// Over modern HTTP, closing the response cancels the request, and no notification is sent.
	closingCancels := abort != nil && l.revision == wire.Modern
	l.mu.Unlock()
	if !inFlight {
		return false
	}
	if task != nil {
		task.stop()
		l.cancelTask(task.id)
	} else if !closingCancels && request.Frame.Method != wire.MethodInitialize && request.Frame.Method != wire.MethodDiscover {
		l.post(wire.Frame{Method: wire.NotifyCancelled, Body: wire.Fields{"requestId": id, "reason": reason}.Object()})
	}
	if abort != nil {
		abort()
	}
	return true
}

// startTimeout starts or restarts a request's time limit, if it has one. The caller holds l.mu.
func (l *Link) startTimeout(request *Request) {
	if request.Timeout > 0 {
		request.deadline = time.Now().Add(request.Timeout)
		l.setAlarm(request.deadline)
	}
}

// setAlarm makes expire run no later than at. The caller holds l.mu.
func (l *Link) setAlarm(at time.Time) {
	if l.pending != nil && (l.alarmAt.IsZero() || at.Before(l.alarmAt)) {
		l.alarmAt = at
		l.alarm.Reset(time.Until(at))
	}
}

// expire ends what is overdue, and sets the alarm for the next.
func (l *Link) expire() {
	var overdue []*Request
	now := time.Now()
	l.mu.Lock()
	l.alarmAt = time.Time{}
	for _, request := range l.pending {
		switch {
		case request.Timeout == 0 || l.asking[request.Session] > 0:
		case now.Before(request.deadline):
			l.setAlarm(request.deadline)
		default:
			overdue = append(overdue, request)
		}
	}
	for id, until := range l.abandoned {
		if now.Before(until) {
			// The alarm is a second late, so that a flood of cancellations is removed in batches.
			l.setAlarm(until.Add(time.Second))
		} else {
			delete(l.abandoned, id)
		}
	}
	l.mu.Unlock()
	for _, request := range overdue {
		if l.Cancel(request, "time limit") {
			request.Caller.Fail(&TimeoutError{request.Timeout})
		}
	}
}

// TimeoutError reports a request that was not answered in time.
type TimeoutError struct{ Limit time.Duration }

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("no reply within the time limit of %s", e.Limit)
}
