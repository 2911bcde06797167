package servers

// This file chooses which instance of a server serves a session.
//
// The main instance belongs to no session, and its lists are what a session sees until it has an instance of its own.
// If the server is shared, the main instance serves everyone. Otherwise it serves nobody: the first session to make a call
// takes it over, and a dormant copy of its lists takes its place. Other sessions then start their own, and when the
// last of them has ended, the main instance runs again. So no process ever serves two sessions, even one after the other.
//
// The main instance of a server that uses ${MCPCONSOLE_PROJECT} runs in the console's project, and only a session of that
// project takes it over. See project.go.
//
// A shared server of a legacy revision shakes hands once for all sessions, so it is not told of any client's extensions.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpconsole/engine/chans"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// MaxInstances bounds the processes or connections of one server, since clients that vanish leave their sessions open for a while.
const MaxInstances = 64

var errSessionEnded = errors.New("the session has ended")

// A Session may own an instance.
type Session interface {
	ID() string
	Ended() bool
	Place() project.Place
	// QuietSince returns when the session's last call ended, if it has none in flight and its client may have left unnoticed.
	QuietSince() (since time.Time, quiet bool)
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
	// DeclaresMore is true if its capabilities go beyond those that are assumed of any client. See [ExceedsAssumed].
	DeclaresMore bool
}

// wants is what a client needs of its instance, given what is known of the server.
type wants struct {
	// own is true if no other session may use the instance.
	own bool
	// handshake is true if the instance must be told in its handshake what this client can do, such as list its roots.
	handshake bool
	// legacy is true if it must speak the legacy era, although the server prefers the modern one.
	legacy bool
}

func (s *Server) wantsOf(client Client, server *Info) wants {
	settings := s.Settings()
	// The shell and PowerShell keep their sessions apart by themselves, but only within one project.
	if s.kind == operator.ShellServer || s.kind == operator.PowerShellServer {
		return wants{own: settings.UsesProject()}
	}
	// A legacy server keeps the roots that it is told, so they must not be another session's. A sandbox shows one session's project.
	roots := settings.Roots && client.HasRoots && (!client.Modern || !server.Modern() || settings.Sandbox != nil)
	// In the modern era a server may not send requests, and some tools of a server that has both eras rely on them.
	legacy := server.AlsoLegacy && !client.Modern && (roots || client.GivesInput)
	return wants{own: !settings.Shared || roots, handshake: roots || client.DeclaresMore && !settings.Shared, legacy: legacy}
}

// Listing returns the instance whose lists a client sees. It starts one only if the main instance cannot provide them.
func (s *Server) Listing(client Client) *Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own := s.owned[client.Session]; own != nil {
		return own
	}
	main := s.Main()
	if s.mayStartOnlyFor(client.Session) {
		own, _, _ := s.startOwn(client.Session, wants{own: true}, nil) // At the limit it returns the main instance.
		return own
	}
	if info := main.Info(); info != nil && s.legacy != nil && s.wantsOf(client, info) == (wants{legacy: true}) && s.legacy.helps() {
		return s.legacy
	}
	return main
}

// Assign returns the instance that is to serve a client's calls, and starts it if need be. It does not wait.
// The backend is nil unless the client may use it now; until then, Await may still choose another instance.
func (s *Server) Assign(client Client) (*Instance, Backend, error) { return s.assign(client, false) }

// assign hands over the main instance only once all its lists have been read, unless hurry is set.
// What a server lists after a session's first call may be that session's secret, so other sessions are not shown it.
func (s *Server) assign(client Client, hurry bool) (*Instance, Backend, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own := s.owned[client.Session]; own != nil {
		return own, own.Backend(), nil
	}
	main := s.Main()
	info := main.Info()
	switch {
	case s.Settings().NeedsProject() && s.Settings().Fault == "" && projectOf(client.Session) == "":
		return main, nil, s.errNoProject()
	case s.mayStartOnlyFor(client.Session):
		return s.startOwn(client.Session, wants{own: true}, nil)
	case info == nil:
		return main, nil, nil
	}
	chosen := main
	switch want := s.wantsOf(client, info); {
	case want.own && client.Session.Ended():
		return main, nil, errSessionEnded
	case want.own && (s.Settings().Shared || main.Backend() == nil || s.inOtherProject(client.Session)):
		return s.startOwn(client.Session, want, info)
	case want.own && !hurry && !main.hasAllLists():
		return main, nil, nil
	case want.own && (want.handshake || want.legacy):
		// The running process has had the wrong handshake for this client. It goes, in case the server cannot run twice.
		s.handOver(client.Session, info)
		s.retire(client.Session)
		return s.startOwn(client.Session, want, info, s.retiring...)
	case want.own:
		s.handOver(client.Session, info)
	case want.legacy:
		if s.legacy == nil {
			s.legacy = main.sibling(nil, upstream.Initialize)
			s.legacy.restart()
		}
		if s.legacy.helps() {
			chosen = s.legacy
		}
	}
	backend := chosen.Backend()
	if backend != nil {
		chosen.noteUser(client.Session)
	}
	return chosen, backend, nil
}

// handOver gives the running main instance to a session. The caller holds s.mu.
func (s *Server) handOver(session Session, info *Info) {
	running := s.Main()
	dormant := running.sibling(nil, upstream.Probe)
	dormant.fallDormant(info)
	s.main.Store(dormant)
	running.setOwner(session)
	s.owned[session] = running
}

// startOwn starts an instance for one session, once the channels are closed. Server is nil if nothing is known of it yet.
// The caller holds s.mu.
func (s *Server) startOwn(session Session, want wants, server *Info, after ...<-chan struct{}) (*Instance, Backend, error) {
	if len(s.owned) >= MaxInstances && !s.retireQuietest() {
		const words = "server %s already runs for %d sessions, which is the limit; end some of them, or set shared = true for it"
		return s.Main(), nil, fmt.Errorf(words, s.name, MaxInstances)
	}
	handshake := upstream.Discover
	if server == nil {
		handshake = upstream.Probe
	} else if want.legacy || !server.Modern() {
		handshake = upstream.Initialize
	}
	own := s.Main().sibling(session, handshake)
	own.mayBeModern = want.legacy
	s.owned[session] = own
	own.startAfter(after...)
	return own, nil, nil
}

// retireQuietest stops the instance of the session that has been quiet for longest, and reports whether there was one.
// If that session does call again, it gets a new instance. The caller holds s.mu.
func (s *Server) retireQuietest() bool {
	var quietest Session
	var earliest time.Time
	for session := range s.owned {
		if since, quiet := session.QuietSince(); quiet && (quietest == nil || since.Before(earliest)) {
			quietest, earliest = session, since
		}
	}
	if quietest == nil {
		return false
	}
	s.owned[quietest].Log(record.Host, "stopped for the idle session "+quietest.ID()+", to make room for another session")
	s.retire(quietest)
	return true
}

// helps is false of the instance for legacy clients if the server cannot run twice, or could send no requests anyway.
func (i *Instance) helps() bool {
	backend := i.Backend()
	return i.status().State != operator.Failed && (backend == nil || backend.Info().CanAsk)
}

// Await is Assign, but waits until the instance serves, or says why it does not.
func (s *Server) Await(ctx context.Context, client Client) (*Instance, Backend, error) {
	ctx, cancel := s.withStartLimit(ctx)
	defer cancel()
	s.retryURL(s.Listing(client))
	// The choice can change with each step: only a running main instance shows whether another is needed, and that other may fail.
	var failed *Instance
	for hurry := false; ; {
		i, backend, err := s.assign(client, hurry)
		switch {
		case err != nil || backend != nil && backend.Err() == nil:
			return i, backend, err
		case i == failed || ctx.Err() != nil:
			return i, nil, i.explain(client.Session)
		case backend == nil && !hurry && i == s.Main() && i.Backend() != nil:
			AwaitLists(ctx, []*Instance{i}, wire.Tools, wire.Prompts, wire.Resources, wire.Templates)
			hurry = true
		case !i.awaitServing(ctx):
			failed = i
		}
	}
}

// withStartLimit bounds the wait for a start, which may take longer than a call of a server with a short `timeout`.
func (s *Server) withStartLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if settings := s.Settings(); settings.Timeout > 0 {
		return context.WithTimeout(ctx, settings.StartLimit(upstream.MinHandshakeTimeout))
	}
	return context.WithCancel(ctx)
}

// retryURL tries a URL that is down again. Its supervisor does so ever more rarely, but a call is reason to try now.
func (s *Server) retryURL(i *Instance) {
	if s.kind == operator.RemoteServer && i.status().State == operator.Failed {
		i.restart()
	}
}

// RootsChanged passes on the news to the instance that the client has to itself, if there is one.
func (s *Server) RootsChanged(client Client) {
	i := s.Listing(client)
	if backend := i.Backend(); backend != nil && i.Owner() == client.Session && s.Settings().Roots {
		backend.RootsChanged()
	}
}

// endSession stops what a session alone was using. If nothing else runs then, the main instance starts for the next session.
func (s *Server) endSession(session Session) {
	if backend := s.Main().Backend(); backend != nil {
		go backend.EndSession(session.ID())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owned[session] == nil {
		return
	}
	served := s.owned[session].Backend() != nil
	s.retire(session)
	for other, own := range s.owned {
		// It may have failed only because the server cannot run twice, so the session's next call tries again.
		if served && own.status().State == operator.Failed {
			s.retire(other)
		}
	}
	if len(s.owned) == 0 && s.Main().status().Dormant {
		s.Main().startAfter(s.retiring...)
	}
}

// retire stops a session's instance and forgets it, but for the wait until it is gone. The caller holds s.mu.
func (s *Server) retire(session Session) {
	if s.owned[session].status().State == operator.Failed {
		s.problems.set(secondProcessTopic, "")
	}
	s.retiring = append(slices.DeleteFunc(slices.Clone(s.retiring), chans.IsClosed), s.owned[session].stop())
	delete(s.owned, session)
}
