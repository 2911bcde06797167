package servers

// This file decides on the connections of a sandboxed server.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
)

// A Gate is the call that a request belongs to, as far as a sandboxed server's connections need it. Both methods may wait for a person.
type Gate interface {
	// ConnectServer decides on a connection, unless the configuration lists its host, and records it with the call.
	ConnectServer(ctx context.Context, hostPort string, listed bool) (done func(sent, received int64, err error), refusal error)
	// DecideForServer only decides.
	DecideForServer(ctx context.Context, hostPort string) (refusal error)
}

// pauseAfter is how long a decision takes before it counts as a wait for a person. Quicker ones leave time limits alone, so that a
// server which connects again and again still runs out of time.
const pauseAfter = 200 * time.Millisecond

func (b *serverSandbox) connect(ctx context.Context, hostPort string) (done func(sent, received int64, err error), refusal error) {
	s := b.instance.server
	hostPort = config.CanonicalHostPort(hostPort)
	calls := b.callsInFlight()
	listed, forbidden := b.judge(hostPort)
	ofOneSession := len(calls) > 0 && !slices.ContainsFunc(calls, func(c *sandboxCaller) bool {
		return c.request.Session != calls[0].request.Session
	})
	if ofOneSession && !listed {
		defer b.pauseTimeLimits(calls[0].request.Session)()
	}
	recorded := func(int64, int64, error) {}
	switch {
	case forbidden != nil:
		refusal = forbidden
	case len(calls) == 1:
		recorded, refusal = calls[0].request.Gate.ConnectServer(ctx, hostPort, listed)
	case listed:
	case ofOneSession:
		refusal = calls[0].request.Gate.DecideForServer(ctx, hostPort)
	default:
		refusal = errors.New(hostPort + " is not in the server's sandbox.network, and there was no call of one session to ask about.")
	}
	if forbidden != nil || len(calls) != 1 {
		s.recordConnection(hostPort, refusal)
	}
	if refusal != nil {
		s.deniedHost(hostPort, refusal)
		if ofOneSession {
			for _, call := range calls {
				call.noteRefusal(refusal)
			}
		}
		return nil, refusal
	}
	closed := s.reachedHost(hostPort)
	return func(sent, received int64, err error) {
		closed(sent, received, err)
		recorded(sent, received, err)
	}, nil
}

// judge says what the configuration in force makes of a host.
func (b *serverSandbox) judge(hostPort string) (listed bool, forbidden error) {
	s := b.instance.server
	if err := s.forbidsHost(hostPort); err != nil {
		return false, err
	}
	// A registry takes uploads too, so it is open only while the launcher fetches the server.
	isRegistry := slices.ContainsFunc(b.plan.Registries, func(registry string) bool { return config.CanonicalHostPort(registry) == hostPort })
	return s.listsHost(hostPort) || isRegistry && b.link.Load() == nil, nil
}

// forbidsHost returns why no grant lets the server reach a host, or nil.
func (s *Server) forbidsHost(hostPort string) error {
	if rule, denied := s.host.Policy().Network.Deny.Match(hostPort); denied {
		return &policy.HostError{HostPort: hostPort, Rule: rule}
	}
	if s.host.ServesHTTPAt != nil && s.host.ServesHTTPAt(hostPort) {
		return fmt.Errorf("mcpconsole itself listens at %s, and no program may connect to it.", hostPort)
	}
	return nil
}

func (s *Server) listsHost(hostPort string) bool {
	rules := s.host.Policy().Network.Allow
	if own := s.Settings().Sandbox; own != nil {
		rules = slices.Concat(rules, own.Network)
	}
	_, listed := rules.Match(hostPort)
	return listed
}

// callsInFlight returns the calls that the server is working on, the oldest first.
func (b *serverSandbox) callsInFlight() (calls []*sandboxCaller) {
	link := b.link.Load()
	if link == nil {
		return nil
	}
	for _, request := range link.InFlight() {
		if call, ok := request.Caller.(*sandboxCaller); ok && call.request.Gate != nil {
			calls = append(calls, call)
		}
	}
	return calls
}

// pauseTimeLimits keeps a session's calls from running out of time while a person decides.
func (b *serverSandbox) pauseTimeLimits(session string) (resume func()) {
	paused := make(chan func(), 1)
	timer := time.AfterFunc(pauseAfter, func() { paused <- b.link.Load().PauseTimeLimits(session) })
	return func() {
		if !timer.Stop() {
			(<-paused)()
		}
	}
}
