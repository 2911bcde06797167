package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// SessionOptions describe a client's connection.
type SessionOptions struct {
	// Transport is as in record.Session.
	Transport record.Transport
	// Server, if set, is the one server that the client sees, under its own names.
	Server string
	// Stateless marks a session of modern HTTP requests, whose ids may collide.
	Stateless bool
	// Push sends a line that belongs to no request. It must not block.
	Push func(line []byte)
}

// A Session is one client. It is safe for concurrent use.
type Session struct {
	engine  *Engine
	options SessionOptions
	id      string
	started time.Time
	ctx     context.Context
	cancel  context.CancelCauseFunc
	client  atomic.Pointer[client]
	// listed says which lists the client has read, and so should hear changes of.
	listed [wire.ListKinds]atomic.Bool

	mu     sync.Mutex
	calls  map[*call]struct{} // in flight; nil once ended
	byID   map[string]*call
	count  int64
	active time.Time
	// resumed is closed when a pause ends, and nil when there is none.
	resumed chan struct{}
	// emptied is closed when a leaving client's last call ends.
	emptied       chan struct{}
	asks          map[string]chan wire.Frame
	lastAsk       int64
	subscriptions map[*subscription]struct{}
	repeats       map[string]repeat
	// lastResources is the server whose result last came with resources that it may not list.
	lastResources *server
}

// An ending is why a session ends. It is also recorded as who denied its requests.
type ending string

const (
	disconnection ending = "disconnection"
	shutdown      ending = "shutdown"
	dismissal     ending = "the operator"
	overflow      ending = "the limit on output that its client has not read"
)

func (e ending) Error() string { return "the session was ended by " + string(e) }

var errClosing = errors.New("the host is shutting down")

// Open starts a session with no grants.
func (e *Engine) Open(options SessionOptions) (*Session, error) {
	if options.Server != "" {
		if err := e.CheckServer(options.Server); err != nil {
			return nil, err
		}
	}
	if options.Push == nil {
		options.Push = func([]byte) {}
	}
	now := time.Now()
	s := &Session{
		engine: e, options: options, id: approvals.NewID(), started: now, active: now,
		calls: map[*call]struct{}{}, byID: map[string]*call{}, asks: map[string]chan wire.Frame{},
		subscriptions: map[*subscription]struct{}{}, repeats: map[string]repeat{},
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.client.Store(&client{})
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sessions == nil {
		return nil, errClosing
	}
	e.sessions[s.id] = s
	e.desk.Enter(s.id)
	e.changes.note()
	return s, nil
}

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Ended reports whether the session has ended.
func (s *Session) Ended() bool { return s.ctx.Err() != nil }

// Close ends the session at once: its requests are denied, its calls cancelled and its grants gone.
func (s *Session) Close() { s.end(disconnection) }

func (s *Session) end(why ending) {
	e := s.engine
	s.mu.Lock()
	calls, subscriptions := slices.Collect(maps.Keys(s.calls)), slices.Collect(maps.Keys(s.subscriptions))
	ended := s.calls == nil
	s.calls = nil
	s.mu.Unlock()
	if ended {
		<-s.Done()
		return
	}

	for _, c := range calls {
		c.interrupt(why)
	}
	e.desk.Leave(s.id, string(why))
	for _, subscription := range subscriptions {
		s.unsubscribe(subscription)
	}
	last := s.record()
	last.Ended = time.Now()
	e.audit.Session(last)
	e.report("session %s (%s) was ended by %s", s.id, last.Client, string(why))
	s.cancel(why)
	for _, server := range e.allServers() {
		server.release(s)
	}
	e.mu.Lock()
	delete(e.sessions, s.id)
	e.mu.Unlock()
	e.changes.note()
}

// Drain ends the session of a client that has closed its input. Nothing more
// is approved for it, and what already runs has a moment to finish.
func (s *Session) Drain() {
	const grace = 5 * time.Second
	emptied := make(chan struct{})
	s.mu.Lock()
	s.emptied = emptied
	s.noteEmptied()
	s.mu.Unlock()
	s.engine.desk.Withdraw(s.id, string(disconnection))
	select {
	case <-emptied:
	case <-s.Done():
	case <-time.After(grace):
	}
	s.Close()
}

func (s *Session) noteEmptied() {
	if s.emptied == nil {
		return
	}
	for c := range s.calls {
		if !c.listening() {
			return
		}
	}
	close(s.emptied)
	s.emptied = nil
}

// mostInFlight bounds what one client can make the host remember.
const mostInFlight = 4096

// admit counts a call as in flight.
func (s *Session) admit(c *call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.calls == nil:
		return errors.New("the session has ended")
	case len(s.calls) >= mostInFlight:
		return fmt.Errorf("this session already has %d requests in flight, which is the limit", mostInFlight)
	case s.byID[c.to.key] != nil:
		return wire.Errorf(wire.CodeInvalidRequest, "a request with this id is still in flight")
	}
	if c.audited() {
		s.lapseIfIdle(c.record.Time)
		s.count++
		s.active = c.record.Time
	}
	s.calls[c] = struct{}{}
	if !s.options.Stateless {
		s.byID[c.to.key] = c
	}
	return nil
}

// freeID lets the client use a call's id again.
func (s *Session) freeID(c *call, key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[key] == c {
		delete(s.byID, key)
	}
}

// forget counts a call as no longer in flight.
func (s *Session) forget(c *call, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.calls, c); c.audited() {
		s.active = now
	}
	s.noteEmptied()
}

// lapseIfIdle takes back the grants of a session that has made no call for too long. Pings do not count.
func (s *Session) lapseIfIdle(now time.Time) {
	if limit := s.engine.Config().Security.SessionTimeout; limit > 0 && now.Sub(s.active) > limit && s.busy() == 0 {
		s.engine.desk.Lapse(s.id)
		clear(s.repeats)
	}
}

func (s *Session) busy() (calls int) {
	for c := range s.calls {
		if c.audited() {
			calls++
		}
	}
	return calls
}

func (s *Session) inFlight() []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.calls))
}

func (s *Session) pause(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if paused && s.resumed == nil {
		s.resumed = make(chan struct{})
	} else if !paused && s.resumed != nil {
		close(s.resumed)
		s.resumed = nil
	}
}

// paused returns nil, or a channel that is closed when the pause ends.
func (s *Session) paused() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resumed
}

func (s *Session) record() record.Session {
	client := s.client.Load()
	return record.Session{ID: s.id, Client: client.name, Transport: s.options.Transport, Revision: client.revision, Started: s.started}
}

func (s *Session) push(frame wire.Frame) { s.options.Push(frame.Line()) }

// ask sends a legacy client a request, and waits for its reply.
func (s *Session) ask(ctx context.Context, send func(line []byte), request wire.Frame) wire.Frame {
	replied := make(chan wire.Frame, 1)
	s.mu.Lock()
	s.lastAsk++
	// The session is in the id, so that a late reply from before a reconnection matches nothing.
	request.ID = wire.Quote(fmt.Sprint(s.id, "-", s.lastAsk))
	s.asks[string(request.ID)] = replied
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.asks, string(request.ID))
	}()

	send(request.Line())
	select {
	case reply := <-replied:
		return reply
	case <-s.Done():
		return wire.Failure(nil, errors.New("the client has gone"))
	case <-ctx.Done():
		send(wire.Frame{Method: "notifications/cancelled", Body: wire.Object{}.With("requestId", request.ID)}.Line())
		return wire.Failure(nil, errors.New("the call has ended"))
	}
}
