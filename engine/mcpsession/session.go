package mcpsession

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
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/wire"
)

const (
	// These bound the requests that one client can make the host remember.
	maxInFlight     = 4096
	maxInFlightSize = 256 << 20
	// drainTimeout is how long the running calls of a client that has closed its input have to finish.
	drainTimeout = 5 * time.Second
)

// SessionOptions describe a client's connection.
type SessionOptions struct {
	Transport record.Transport
	// Servers are those that the client sees.
	Servers catalog.Selection
	// Place is where the client works. If it has no project, the client's first root may become one.
	Place project.Place
	// Directory is where the client started its bridge, even if that is in no project.
	Directory string
	// Key, if set, lets the client's hooks share the session.
	Key string
	// Stateless marks a session of modern HTTP requests, whose ids may collide.
	Stateless bool
	// Push, if set, sends a line that belongs to no request. It must not block.
	Push func(line []byte)
}

// A Session is one client. It is safe for concurrent use.
type Session struct {
	host     *Options
	unrouted *traffic.Log
	options  SessionOptions
	gated    *gate.Session
	ctx      context.Context // ends with the session, and its cause is an ending
	cancel   context.CancelCauseFunc
	ended    func() // called last of all

	client atomic.Pointer[client]
	// listed says which lists the client has read, and so should hear changes of.
	listed [wire.ListKinds]atomic.Bool
	// startupWait is how many nanoseconds the client has waited for servers that had never been seen.
	startupWait atomic.Int64
	// lastResources is the server that last answered a call and has resources, since a result may link to one that is not listed.
	lastResources atomic.Pointer[servers.Server]
	// openedApps has, as its keys, the servers whose Apps the client may be showing.
	openedApps sync.Map
	// A session with no project asks its client for roots once, and closes rootsKnown when it has the answer.
	askedForRoots atomic.Bool
	rootsKnown    chan struct{}
	order         order
	questions     questions
	parked        parkedCalls
	tasks         tasks
	clientTasks   clientTasks

	mu       sync.Mutex
	requests map[*Request]struct{} // in flight; nil once the session has ended
	size     int                   // of those requests, in bytes
	byID     map[string]*Request
	// beating is true while a timer is set to report the progress of silent requests.
	beating bool
	// drained, if set, is closed when the last request that is owed a reply has ended.
	drained       chan struct{}
	subscriptions map[*subscription]struct{}
}

// An ending is why a session ended. It is also recorded as who denied the session's requests.
type ending approvals.Decider

func (e ending) Error() string { return "the session was ended by " + string(e) }

func newSession(host *Options, unrouted *traffic.Log, options SessionOptions) *Session {
	if options.Push == nil {
		options.Push = func([]byte) {}
	}
	s := &Session{
		host: host, unrouted: unrouted, options: options, gated: host.Gate.JoinSession(options.Key, options.Transport, options.Place),
		requests: map[*Request]struct{}{}, byID: map[string]*Request{}, subscriptions: map[*subscription]struct{}{},
		rootsKnown: make(chan struct{}),
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.client.Store(&client{})
	return s
}

// ID names the session to the operator and in the audit.
func (s *Session) ID() string { return s.gated.ID() }

// Place is where the session works.
func (s *Session) Place() project.Place { return s.gated.Place() }

// QuietSince returns when an idle HTTP session's last call ended. Many HTTP clients leave without saying so.
func (s *Session) QuietSince() (since time.Time, quiet bool) {
	since, idle := s.gated.IdleSince()
	return since, idle && s.options.Transport == record.ViaHTTP
}

// Row describes the session for the console.
func (s *Session) Row() operator.Session {
	row := s.gated.Row()
	row.Server = s.options.Servers.String()
	return row
}

// SetPaused makes the session's calls wait, or lets them go on.
func (s *Session) SetPaused(paused bool) { s.gated.SetPaused(paused) }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Ended reports whether the session has ended.
func (s *Session) Ended() bool { return s.ctx.Err() != nil }

// Close ends the session of a client that has gone.
func (s *Session) Close() { s.End(approvals.ByDisconnection) }

// End ends the session at once: its waiting requests are denied in the name of by, its calls are cancelled, and its grants go.
func (s *Session) End(by approvals.Decider) {
	s.mu.Lock()
	requests := s.requests
	s.requests = nil
	s.mu.Unlock()
	if requests == nil {
		<-s.Done()
		return
	}

	s.gated.Withdraw(by)
	for r := range requests {
		r.interrupt(by)
	}
	for _, sub := range s.allSubscriptions() {
		s.unsubscribe(sub)
	}
	s.gated.Close(by)
	s.cancel(ending(by))
	s.host.Servers.EndSession(s)
	s.ended()
}

// Drain ends the session of a client that has closed its input. Nothing more
// is approved for it, and what already runs has a moment to finish.
func (s *Session) Drain() {
	drained := make(chan struct{})
	s.mu.Lock()
	s.drained = drained
	s.closeIfDrained()
	s.mu.Unlock()
	s.gated.Withdraw(approvals.ByDisconnection)
	// The calls of a paused session have no prompts to withdraw, and would run if the operator resumed it now.
	for _, r := range s.inFlight() {
		if s.gated.Paused() && r.gated != nil && !r.hasRun() {
			r.interrupt(approvals.ByDisconnection)
		}
	}
	select {
	case <-drained:
	case <-s.Done():
	case <-time.After(drainTimeout):
	}
	s.Close()
}

// closeIfDrained is called with s.mu held.
func (s *Session) closeIfDrained() {
	if s.drained == nil {
		return
	}
	for r := range s.requests {
		if r.purpose != wire.Listen {
			return
		}
	}
	close(s.drained)
	s.drained = nil
}

// track counts a request as in flight.
func (s *Session) track(r *Request, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.requests == nil:
		return errors.New("the session has ended")
	case len(s.requests) >= maxInFlight:
		return fmt.Errorf("this session already has %d requests in flight, which is the limit", maxInFlight)
	case s.size+len(r.frame.Raw) > maxInFlightSize:
		return fmt.Errorf("this session's requests in flight would pass the limit of %d MiB; wait for some replies", maxInFlightSize>>20)
	case s.byID[id] != nil:
		return wire.Errorf(wire.CodeInvalidRequest, "a request with this id is still in flight")
	}
	s.requests[r] = struct{}{}
	s.size += len(r.frame.Raw)
	s.setID(r, id)
	if r.meta.Get(wire.MetaProgress) != nil {
		s.startHeartbeat()
	}
	return nil
}

// setID is called with s.mu held.
func (s *Session) setID(r *Request, id string) {
	if !s.options.Stateless && id != "" {
		s.byID[id] = r
	}
}

// takeID lets the client cancel a request under the id of its repeat.
func (s *Session) takeID(r *Request, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setID(r, id)
}

// freeID lets the client use a request's id again.
func (s *Session) freeID(r *Request, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[id] == r {
		delete(s.byID, id)
	}
}

func (s *Session) requestWithID(id string) *Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id]
}

// untrack counts a request as no longer in flight.
func (s *Session) untrack(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.requests, r)
	s.size -= len(r.frame.Raw)
	s.closeIfDrained()
}

func (s *Session) inFlight() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.requests))
}

func (s *Session) push(frame wire.Frame) { s.options.Push(frame.Line()) }

// withoutCredentials masks what a server sends outside a result, if it holds one of the configuration's credentials.
// A result waits for the operator in that case, but a log message or a list has no moment at which it could.
func (s *Session) withoutCredentials(body wire.Object) wire.Object {
	p := s.host.Policy()
	if len(p.Credentials) == 0 {
		return body
	}
	var masked wire.Object
	for _, member := range body {
		masked = append(masked, wire.Member{Key: member.Key, Value: p.WithoutCredentials(member.Value)})
	}
	return masked
}
