package gate

// This file lets an agent's hooks and its connection over MCP be one session.

import (
	"context"
	"slices"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
)

// JoinSession returns the open session with this key, if it has the same project and nobody has joined it by this transport.
// Otherwise it opens one. An empty key is no session's.
func (g *Gate) JoinSession(key string, transport record.Transport, place project.Place) *Session {
	if key == "" {
		return g.OpenSession(transport, place)
	}
	g.sharing.Lock()
	defer g.sharing.Unlock()
	at := slices.IndexFunc(g.shared, func(s *Session) bool {
		return s.key == key && s.Place().Root == place.Root && !slices.Contains(s.joined, transport)
	})
	if at < 0 {
		at = len(g.shared)
		g.shared = append(g.shared, g.OpenSession(transport, place))
	}
	s := g.shared[at]
	s.key = key
	s.joined = append(s.joined, transport)
	g.options.Changes.Soon()
	return s
}

// Leave undoes [Gate.JoinSession], and reports whether the caller was the last in an open session. It must then close the session.
func (s *Session) Leave(transport record.Transport) (last bool) {
	s.gate.sharing.Lock()
	defer s.gate.sharing.Unlock()
	last = slices.Equal(s.joined, []record.Transport{transport})
	s.joined = slices.DeleteFunc(s.joined, func(other record.Transport) bool { return other == transport })
	s.onClose = nil
	if last {
		s.gate.shared = slices.DeleteFunc(s.gate.shared, func(other *Session) bool { return other == s })
	}
	return last
}

// OnClose has closed called if another party closes the session.
func (s *Session) OnClose(closed func(by approvals.Decider)) {
	s.gate.sharing.Lock()
	defer s.gate.sharing.Unlock()
	s.onClose = closed
}

// unshare lets nobody else join the session, and tells those who have.
func (s *Session) unshare(by approvals.Decider) {
	s.gate.sharing.Lock()
	s.gate.shared = slices.DeleteFunc(s.gate.shared, func(other *Session) bool { return other == s })
	closed := s.onClose
	s.joined = nil
	s.gate.sharing.Unlock()
	if closed != nil {
		closed(by)
	}
}

// Hook is the [Caller] of an agent's own tool. It waits until the prompt expires, and needs to be told nothing meanwhile.
type Hook struct{}

// KeepWaiting implements [Caller].
func (Hook) KeepWaiting(time.Duration) (stop func()) { return func() {} }

// AwaitTurnToAsk implements [Caller].
func (Hook) AwaitTurnToAsk(context.Context) error { return nil }

// Prompted implements [Caller].
func (Hook) Prompted(bool) {}

// CanElicit implements [Caller].
func (Hook) CanElicit() bool { return false }

// Elicit implements [Caller].
func (Hook) Elicit(context.Context, string) bool { return false }

func (c *Call) isByHook() bool { return c.caller == Hook{} }
