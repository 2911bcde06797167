package servers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/crash"
	"mcpconsole/engine/logs"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// An Instance keeps one backend of a server running. It is safe for concurrent use.
type Instance struct {
	host      *host
	server    *Server
	number    int64 // rises with each instance of the server; two may be made at the same time
	handshake upstream.HandshakeMode
	// project is what ${MCPCONSOLE_PROJECT} stands for, or empty if there is none. It never changes.
	project string
	// mayBeModern is true if the legacy era was chosen only so that the server can send requests.
	mayBeModern bool
	// exitedAtStart is true if the last launch ended with the process's exit. Only the supervisor uses it.
	exitedAtStart bool
	// launched says which program the latest backend runs.
	launched atomic.Pointer[launchKey]
	// answered is true if the present backend has answered a call.
	answered atomic.Bool
	// serving is nil unless the state is ready.
	serving  atomic.Pointer[Backend]
	lists    [wire.ListKinds]listing
	watchers watchers
	// owner is nil unless the instance belongs to one session. It is set once.
	owner atomic.Pointer[Session]
	// stderr is that of the latest process.
	stderr atomic.Pointer[logs.Output]
	// scripts are as they were when the latest backend started.
	scripts atomic.Pointer[scripts]

	mu      sync.Mutex
	now     status
	changed chan struct{} // closed, and replaced, at each change of state
	users   []Session     // the first two that have been given it
	cancel  context.CancelFunc
	stopped chan struct{} // closed when the latest supervisor has left nothing running
}

type status struct {
	State operator.ServerState
	Since time.Time
	// Reason says why it does not serve. It begins with Crash, the error that the process printed, if there is one.
	Reason, Crash string
	LastStderr    []string
	// Dormant marks a main instance that is ready but runs nothing, because a session has taken over its process.
	Dormant bool
	// Info is what that process said of itself.
	Info *Info
	// Started is true once the instance has been started.
	Started bool
}

// inTransit reports whether the state will change by itself shortly.
func (s status) inTransit() bool {
	return s.State == operator.Starting || s.State == operator.Restarting
}

// listed reports whether clients are shown what the instance offers.
func (s status) listed() bool { return s.State == operator.Ready || s.inTransit() }

// explain tells a session why the instance does not serve.
func (i *Instance) explain(to Session) error {
	now := i.status()
	words := fmt.Sprintf("server %s is not running (%s)", i.server.name, now.State)
	if now.Reason != "" && i.usedByOtherThan(to.ID()) {
		words += ": " + strings.TrimPrefix(now.Reason, now.Crash+afterCrash) // The error may be about another session's call.
	} else if now.Reason != "" {
		words += ": " + now.Reason
	}
	return errors.New(words + i.quoteStderr(to.ID(), now.LastStderr))
}

// noteUser remembers that a session has been given the instance.
func (i *Instance) noteUser(session Session) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if len(i.users) < 2 && !slices.Contains(i.users, session) {
		i.users = append(i.users, session)
	}
}

func (i *Instance) usedByOtherThan(session string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.ContainsFunc(i.users, func(user Session) bool { return user.ID() != session })
}

// afterCrash is between the error that a process printed, and how it ended.
const afterCrash = "; "

// lastWords returns the error with which the latest process ended, if it printed one, and the lines of its stderr that say most.
func (i *Instance) lastWords(ending error) (summary string, lines []string) {
	const maxLines = 8
	output := i.stderr.Load()
	if output == nil {
		return "", nil
	}
	lines = (*output).Tail()
	// A process that was killed, or ended in good order, has survived any error that it printed.
	if exit, exited := errors.AsType[*upstream.ExitError](ending); exited && exit.Exit.Code != 0 && exit.Exit.Signal == "" {
		if report, found := crash.Find(lines, i.server.Settings().InProject(i.project).Cwd); found {
			return strings.TrimSuffix(report.String(), "."), report.Lines // The sentence goes on with how it ended.
		}
	}
	return "", lines[max(len(lines)-maxLines, 0):]
}

// quoteStderr words the lines for a session, unless they could be about another session's calls.
func (i *Instance) quoteStderr(session string, lines []string) string {
	switch {
	case len(lines) == 0:
		return ""
	case i.usedByOtherThan(session):
		return "\nOther sessions share this server, so only the operator can see its last lines on stderr."
	}
	const maxLength = 300
	quoted := []byte("\nIts last lines on stderr:")
	for _, line := range lines {
		quoted = fmt.Appendf(quoted, "\n%.*s", maxLength, line)
	}
	return string(quoted)
}

func newInstance(s *Server, owner Session, handshake upstream.HandshakeMode) *Instance {
	i := &Instance{
		host: s.host, server: s, number: s.instancesMade.Add(1), handshake: handshake, cancel: func() {},
		now: status{State: operator.Starting, Since: time.Now()}, changed: make(chan struct{}), stopped: make(chan struct{}),
	}
	close(i.stopped)
	if owner != nil {
		i.owner.Store(&owner)
		i.project = projectOf(owner)
	} else {
		i.project = s.host.project
	}
	return i
}

// sibling makes another instance of the same server, which starts out with this one's lists.
func (i *Instance) sibling(owner Session, handshake upstream.HandshakeMode) *Instance {
	other := newInstance(i.server, owner, handshake)
	for kind := range i.lists {
		list := i.lists[kind].list.Load()
		other.lists[kind].list.Store(list)
		other.lists[kind].shown.Store(list)
	}
	return other
}

// fallDormant makes a new instance stand for a server that says this of itself, with no backend.
func (i *Instance) fallDormant(info *Info) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.now = status{State: operator.Ready, Since: time.Now(), Info: info, Dormant: true}
}

// Owner returns nil unless the instance belongs to one session.
func (i *Instance) Owner() Session {
	if owner := i.owner.Load(); owner != nil {
		return *owner
	}
	return nil
}

func (i *Instance) setOwner(session Session) {
	i.owner.Store(&session)
	i.host.Changes.Soon()
}

// Info returns what the server says of itself, or nil unless the instance is ready.
func (i *Instance) Info() *Info {
	if backend := i.Backend(); backend != nil {
		return backend.Info()
	}
	return i.status().Info
}

// Server is the one that this is an instance of.
func (i *Instance) Server() *Server { return i.server }

// Serves reports whether a session may be using the instance.
func (i *Instance) Serves(session Session) bool { return i.Owner() == nil || i.Owner() == session }

// Backend returns nil unless the instance serves.
func (i *Instance) Backend() Backend {
	if backend := i.serving.Load(); backend != nil {
		return *backend
	}
	return nil
}

// NoteAnswer says that the backend has answered a call. If it exits later, that is no sign of a crash loop.
func (i *Instance) NoteAnswer() {
	i.answered.Store(true)
	i.server.noteActivity()
}

func (i *Instance) status() status {
	now, _, _ := i.observe()
	return now
}

// observe returns the state with its backend, and a channel that is closed when the state changes.
func (i *Instance) observe() (status, Backend, <-chan struct{}) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.now, i.Backend(), i.changed
}

// restart replaces the supervisor. The new one waits until the old has left nothing running.
func (i *Instance) restart() { i.startAfter() }

// startAfter is restart, but also waits until the channels are closed. A server may be unable to run twice at once.
func (i *Instance) startAfter(others ...<-chan struct{}) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cancel()
	if i.server.Settings().Disabled {
		i.setStatus(status{State: operator.Disabled, Reason: "its configuration has enabled = false"}, nil)
		return
	}
	ctx, cancel := context.WithCancel(i.host.ctx)
	previous := i.stopped
	stopped := make(chan struct{})
	i.cancel = cancel
	i.stopped = stopped
	i.setStatus(status{State: operator.Starting}, nil)
	go func() {
		defer close(stopped)
		<-previous
		for _, other := range others {
			<-other
		}
		i.supervise(ctx)
	}()
}

// stop does not wait. It returns a channel that is closed when nothing is left running.
func (i *Instance) stop() <-chan struct{} {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cancel()
	if i.now.State != operator.Stopped && i.now.State != operator.Disabled {
		i.setStatus(status{State: operator.Stopped}, nil)
	}
	return i.stopped
}

// enter changes the state, unless the supervisor that ctx belongs to has been replaced.
func (i *Instance) enter(ctx context.Context, next status, backend Backend) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if ctx.Err() == nil {
		i.setStatus(next, backend)
	}
}

// setStatus is called with i.mu held.
func (i *Instance) setStatus(next status, backend Backend) {
	was := i.now
	next.Since = time.Now()
	next.Started = true
	i.now = next
	if backend == nil {
		i.serving.Store(nil)
	} else {
		i.serving.Store(&backend)
	}
	close(i.changed)
	i.changed = make(chan struct{})
	i.server.noteActivity()
	i.reportStatus(next)
	if was.listed() != next.listed() {
		go i.announceLists()
	}
}

func (i *Instance) reportStatus(now status) {
	name := i.server.name
	words := string(now.State)
	if owner := i.Owner(); owner != nil {
		words += " for session " + owner.ID()
	} else if i != i.server.Main() {
		words += " for legacy clients"
	}
	if now.Reason != "" && now.State != operator.Starting {
		words += ": " + now.Reason
	}
	// Uneventful starts, and the ends of sessions, would only push real lines out of the pane.
	uneventful := now.State == operator.Ready && i.server.restarts.Load() == 0 || now.State == operator.Stopped && i.Owner() != nil
	if now.State != operator.Starting && !uneventful {
		i.Log(record.Host, words)
	}
	i.host.Record(record.Event{Time: now.Since, Server: name, Kind: string(now.State), Message: words})
	i.host.Report(name + ": " + strings.Join(append([]string{words}, now.LastStderr...), " | "))
	i.host.Changes.Soon()
}

// awaitServing waits while the state will change by itself, and reports whether the instance then serves or is dormant.
func (i *Instance) awaitServing(ctx context.Context) bool {
	for {
		now, backend, changed := i.observe()
		if now.Dormant || backend != nil && backend.Err() == nil {
			return true
		}
		// If there is a backend, it has just ended, and the supervisor is about to change the state.
		if backend == nil && !now.inTransit() {
			return false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// AwaitStart waits until the start that is under way, if any, has succeeded or failed. It reports whether the instance serves.
func (i *Instance) AwaitStart(ctx context.Context) bool {
	for {
		now, backend, changed := i.observe()
		if now.State != operator.Starting {
			return backend != nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
