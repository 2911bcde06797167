package servers

// This file chooses which instance of a server serves a client.

import (
	"context"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A Session may own an instance.
type Session interface {
	ID() string
	Ended() bool
	// Capabilities are those of its client.
	Capabilities() wire.Object
	// AskClient passes on a request that a server made while no call was in flight, and returns the reply.
	AskClient(ctx context.Context, from *Server, request wire.Frame) wire.Frame
}

// A Client is what decides which instance serves a request.
type Client struct {
	Session Session
	Modern  bool
	// HasRoots is true if it can list its roots, and GivesInput if it can answer sampling or elicitation.
	HasRoots, GivesInput bool
}

// Running returns the instance that serves a client now. It settles for the main one in place of one that has not been started.
func (s *Server) Running(client Client) *Instance { return s.instanceFor(client, false) }

// Assign returns the instance that is to serve a client's calls, and starts it if need be.
func (s *Server) Assign(client Client) *Instance { return s.instanceFor(client, true) }

func (s *Server) instanceFor(client Client, start bool) *Instance {
	settings := s.Settings()
	main := s.main.Backend()
	// A legacy server keeps the roots that it is told, so they must not be another session's.
	keepsRoots := settings.Roots && client.HasRoots && (!client.Modern || main == nil || !main.Info().Modern())
	private := !settings.Shared || keepsRoots
	// In the modern era a server may not send requests, and some tools of a server that has both eras rely on them.
	needsLegacy := !client.Modern && (keepsRoots || client.GivesInput)
	if !private && !needsLegacy {
		return s.main
	}
	var owner Session
	if private {
		owner = client.Session
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.others[owner]; other != nil {
		if !private && !other.helpsLegacyClients() {
			return s.main
		}
		return other
	}
	if !start || main == nil || client.Session.Ended() || !private && !main.Info().AlsoLegacy {
		return s.main
	}
	handshake := upstream.Discover
	if !main.Info().Modern() || needsLegacy && main.Info().AlsoLegacy {
		handshake = upstream.Initialize
	}
	other := newInstance(s, owner, handshake)
	s.others[owner] = other
	other.restart()
	return other
}

// helpsLegacyClients is false if the server cannot run twice, or could send no requests anyway. The main instance then serves them.
func (i *Instance) helpsLegacyClients() bool {
	backend := i.Backend()
	return i.status().State != operator.Failed && (backend == nil || backend.Info().CanAsk)
}

// Await returns the instance for a client's calls once that serves, or says why it does not.
func (s *Server) Await(ctx context.Context, client Client) (*Instance, Backend, error) {
	ctx, cancel := s.WithTimeLimit(ctx)
	defer cancel()
	// A URL that is down is tried ever more rarely, but a call is reason to try now.
	if now := s.main.status(); s.kind == operator.RemoteServer && now.State == operator.Failed && time.Since(now.Since) > time.Second {
		s.main.restart()
	}
	// The choice can change with each step: only a running main instance shows whether another is needed, and that other may fail.
	i := s.Assign(client)
	for {
		backend, err := i.await(ctx)
		next := s.Assign(client)
		if next == i {
			return i, backend, err
		}
		if ctx.Err() != nil {
			return next, nil, next.status().explain(s.name)
		}
		i = next
	}
}

// RootsChanged passes on the news to the instance that the client has to itself, if there is one.
func (s *Server) RootsChanged(client Client) {
	i := s.Running(client)
	if backend := i.Backend(); backend != nil && i.owner == client.Session && s.Settings().Roots {
		backend.RootsChanged()
	}
}

// endSession stops what a session alone was using. That stays listed until it is gone, so that Stop waits for it.
func (s *Server) endSession(session Session) {
	if backend := s.main.Backend(); backend != nil {
		go backend.EndSession(session.ID())
	}
	s.mu.Lock()
	own := s.others[session]
	s.mu.Unlock()
	if own == nil {
		return
	}
	stopped := own.stop()
	go func() {
		<-stopped
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.others, session)
	}()
}
