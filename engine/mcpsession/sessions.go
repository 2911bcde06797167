// Package mcpsession is the client's side of MCP: sessions in either era, lists, subscriptions and requests for input.
//
// Start with [Sessions.Open], and [Session.Handle], which takes one frame. A session answers by itself whatever the
// host knows already. A request that has a server do something becomes a [Call], which goes to [Options.Perform].
package mcpsession

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/wire"
)

// Options connect the sessions to the rest of their host.
type Options struct {
	Version string
	// Policy returns the policy in force.
	Policy  func() *policy.Policy
	Gate    *gate.Gate
	Servers *servers.Set
	Changes *changes.Signal
	// Report is told in words of what happens.
	Report func(words string)
	// Perform sees a call through to its end. It must not block.
	Perform func(*Call)
	// Opened, if set, is told of each new session. It must not block.
	Opened func(SessionOptions)
}

// Sessions are all the MCP clients of one host. It is safe for concurrent use.
type Sessions struct {
	// Unrouted holds the recent frames that concern no one server.
	Unrouted traffic.Log

	options Options
	// bridges counts those that are connected now.
	bridges atomic.Int32

	mu     sync.Mutex
	open   []*Session // oldest first
	closed bool
}

// New returns a set with no sessions.
func New(options Options) *Sessions { return &Sessions{options: options} }

var errClosing = errors.New("the host is shutting down")

// Open starts a session with no grants.
func (ss *Sessions) Open(options SessionOptions) (*Session, error) {
	for _, server := range options.Servers.Named() {
		// A token outlives the removal of one of its servers.
		if err := ss.CheckServer(server); err != nil && options.Transport != record.ViaHTTP {
			return nil, err
		}
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.closed {
		return nil, errClosing
	}
	s := newSession(&ss.options, &ss.Unrouted, options)
	s.ended = func() { ss.remove(s) }
	ss.open = append(ss.open, s)
	if ss.options.Opened != nil {
		ss.options.Opened(options)
	}
	ss.options.Changes.Soon()
	return s, nil
}

// CheckServer says why no client can be given this one server, if that is so.
func (ss *Sessions) CheckServer(name string) error {
	_, err := ss.options.Servers.Find(name)
	return err
}

// IdleTimeout is how long a session keeps its grants without making a call.
func (ss *Sessions) IdleTimeout() time.Duration { return ss.options.Policy().Security.SessionTimeout }

func (ss *Sessions) remove(s *Session) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.open = slices.DeleteFunc(ss.open, func(other *Session) bool { return other == s })
	ss.options.Changes.Soon()
}

// All returns the open sessions, oldest first.
func (ss *Sessions) All() []*Session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return slices.Clone(ss.open)
}

// Find returns the open session with this id.
func (ss *Sessions) Find(id string) (*Session, error) {
	for _, s := range ss.All() {
		if s.ID() == id {
			return s, nil
		}
	}
	return nil, fmt.Errorf("no session has the id %q", id)
}

// InFlight returns the requests of every session that have not been answered yet.
func (ss *Sessions) InFlight() (requests []*Request) {
	for _, s := range ss.All() {
		requests = append(requests, s.inFlight()...)
	}
	return requests
}

// Close ends every session, and lets no other begin.
func (ss *Sessions) Close() {
	ss.mu.Lock()
	ss.closed = true
	ss.mu.Unlock()
	for _, s := range ss.All() {
		s.End(approvals.ByShutdown)
	}
}

// ListChanged tells the sessions that use an instance that one of its lists has changed.
func (ss *Sessions) ListChanged(i *servers.Instance, kind wire.ListKind) {
	for _, s := range ss.All() {
		if i.Serves(s) {
			s.announce(i.Server().Name(), kind)
		}
	}
}

// Notify passes a server's notification to a session, if that is open and wants it.
func (ss *Sessions) Notify(session string, notification wire.Frame) {
	if s, err := ss.Find(session); err == nil && s.client.Load().wants(&notification) {
		notification.Body = s.withoutCredentials(notification.Body)
		s.push(notification)
	}
}
