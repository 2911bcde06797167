package gate

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
)

// A Session is one party that acts, and holds grants of its own. It is safe for concurrent use.
type Session struct {
	gate      *Gate
	id        string
	transport record.Transport
	place     atomic.Pointer[project.Place]
	// key names the session to those who may join it, and joined has their transports. Gate.sharing guards both, and onClose.
	key     string
	joined  []record.Transport
	onClose func(by approvals.Decider)

	mu       sync.Mutex
	record   record.Session
	calls    int64
	inFlight int
	active   time.Time // when a call last began or ended
	// resumed is closed when a pause ends, and is nil while there is no pause.
	resumed chan struct{}
	// heldResults wait for the operator, by the key of their call.
	heldResults map[string]heldResult
}

// OpenSession starts a session with no grants.
func (g *Gate) OpenSession(transport record.Transport, place project.Place) *Session {
	now := time.Now()
	s := &Session{gate: g, id: approvals.NewID(), transport: transport, active: now, heldResults: map[string]heldResult{}}
	s.record = record.Session{ID: s.id, Transport: transport, Started: now}
	g.Grants.OpenSession(s.id)
	g.Queue.OpenSession(s.id)
	s.setPlace(place)
	return s
}

// Place is where the session works.
func (s *Session) Place() project.Place { return *s.place.Load() }

func (s *Session) setPlace(place project.Place) record.Session {
	s.gate.Grants.SetProject(s.id, place.Root)
	s.place.Store(&place)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Project = place.Root
	s.record.Directory = place.Dir
	s.record.Claimed = place.Claimed
	return s.record
}

// ClaimProject gives a session that has no project the one that its client names. The claim confers no right.
func (s *Session) ClaimProject(place project.Place) {
	place.Claimed = true
	s.gate.options.Audit.Session(s.setPlace(place))
	s.gate.options.Changes.Soon()
}

// ID names the session to the operator and in the audit.
func (s *Session) ID() string { return s.id }

// Introduce records what the client says of itself, if that is news. None of it confers a right.
func (s *Session) Introduce(client, revision string) {
	s.mu.Lock()
	known := s.record.Client == client && s.record.Revision == revision
	if revision == "" && s.record.Client != "" { // Its hooks have joined a session whose client has spoken over MCP.
		s.mu.Unlock()
		return
	}
	s.record.Client = client
	s.record.Revision = revision
	introduced := s.record
	s.mu.Unlock()
	if known {
		return
	}
	s.gate.options.Audit.Session(introduced)
	s.gate.report("session %s (%s) speaks %s over %s", s.id, client, cmp.Or(revision, "for its own tools"), s.transport)
	s.gate.options.Changes.Soon()
}

// Withdraw denies the session's waiting requests in the name of by, and lets it make no more.
func (s *Session) Withdraw(by approvals.Decider) { s.gate.Queue.CloseSession(s.id, by) }

// Close withdraws the session's requests, ends its grants, and records its end.
func (s *Session) Close(by approvals.Decider) {
	s.Withdraw(by)
	s.unshare(by)
	s.gate.Grants.CloseSession(s.id)
	s.mu.Lock()
	ended := s.record
	s.mu.Unlock()
	ended.Ended = time.Now()
	s.gate.options.Audit.Session(ended)
	s.gate.report("session %s (%s) was ended by %s", s.id, ended.Client, by)
}

// Standing is what the policy needs to know of the session.
func (s *Session) Standing() policy.Session {
	return policy.Session{Place: s.Place(), Operator: s.transport == record.ViaConsole, Held: s.held, Rules: s.rules}
}

func (s *Session) rules() (approvals.Rules, error) { return s.gate.Grants.RulesOf(s.id) }
func (s *Session) held() []approvals.Need          { return s.gate.Grants.Held(s.id) }

// Row describes the session for the console.
func (s *Session) Row() operator.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expireIfIdle(time.Now())
	return operator.Session{
		Session: s.record, Active: s.active, Paused: s.resumed != nil, Calls: s.calls, InFlight: s.inFlight, Grants: s.gate.Grants.List(s.id),
	}
}

// IdleSince returns when the session's last call ended. Idle is false while one is in flight.
func (s *Session) IdleSince() (since time.Time, idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active, s.inFlight == 0
}

func (s *Session) callBegan(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expireIfIdle(now)
	s.calls++
	s.inFlight++
	s.gate.inFlight.Add(1)
	s.active = now
}

func (s *Session) callEnded(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	s.gate.inFlight.Add(-1)
	s.active = now
}

// expireIfIdle takes back the grants of a session that has made no call for session_timeout. The caller holds s.mu.
func (s *Session) expireIfIdle(now time.Time) {
	limit := s.gate.options.Policy().Security.SessionTimeout
	if limit > 0 && s.inFlight == 0 && now.Sub(s.active) > limit {
		s.gate.Grants.ExpireGrants(s.id)
		clear(s.heldResults)
	}
}

// SetPaused makes the session's calls wait, or lets them go on.
func (s *Session) SetPaused(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if paused && s.resumed == nil {
		s.resumed = make(chan struct{})
	} else if !paused && s.resumed != nil {
		close(s.resumed)
		s.resumed = nil
	}
}

// Paused reports whether the session's calls must wait.
func (s *Session) Paused() bool { return s.pauseEnd() != nil }

func (s *Session) pauseEnd() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resumed
}
