package servers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

const maxStderrLines = 8

// An Instance keeps one backend of a server running. It is safe for concurrent use.
type Instance struct {
	host      *host
	server    *Server
	owner     Session // nil when it is shared
	handshake upstream.HandshakeMode
	// exitedAtStart is true if the last launch ended with the process's exit. Only the supervisor uses it.
	exitedAtStart bool
	// answered is true if the present backend has answered a call.
	answered atomic.Bool
	// serving is nil unless the state is ready.
	serving  atomic.Pointer[Backend]
	lists    [wire.ListKinds]listing
	watchers watchers

	mu      sync.Mutex
	now     status
	changed chan struct{} // closed, and replaced, at each change of state
	cancel  context.CancelFunc
	stopped chan struct{} // closed when the latest supervisor has left nothing running
}

type status struct {
	State      operator.ServerState
	Since      time.Time
	Reason     string
	LastStderr []string
	Starts     int
}

// inTransit reports whether the state will change by itself shortly.
func (s status) inTransit() bool {
	return s.State == operator.Starting || s.State == operator.Restarting
}

// listed reports whether clients are shown what the instance offers.
func (s status) listed() bool { return s.State != operator.Failed && s.State != operator.Stopped }

func (s status) explain(server string) error {
	words := fmt.Sprintf("server %s is not running (%s)", server, s.State)
	if s.Reason != "" {
		words += ": " + s.Reason
	}
	return errors.New(words + quoteStderr(s.LastStderr))
}

func quoteStderr(lines []string) string {
	if len(lines) == 0 {
		return ""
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
		host: s.host, server: s, owner: owner, handshake: handshake, cancel: func() {},
		now: status{State: operator.Starting, Since: time.Now()}, changed: make(chan struct{}), stopped: make(chan struct{}),
	}
	close(i.stopped)
	return i
}

// Server is the one that this is an instance of.
func (i *Instance) Server() *Server { return i.server }

// Serves reports whether a session may be using the instance.
func (i *Instance) Serves(session Session) bool { return i.owner == nil || i.owner == session }

// Backend returns nil unless the instance serves.
func (i *Instance) Backend() Backend {
	if backend := i.serving.Load(); backend != nil {
		return *backend
	}
	return nil
}

// NoteAnswer says that the backend has answered a call. If it exits later, that is no sign of a crash loop.
func (i *Instance) NoteAnswer() { i.answered.Store(true) }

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
func (i *Instance) restart() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cancel()
	ctx, cancel := context.WithCancel(i.host.ctx)
	previous := i.stopped
	stopped := make(chan struct{})
	i.cancel = cancel
	i.stopped = stopped
	i.setStatus(status{State: operator.Starting}, nil)
	go func() {
		defer close(stopped)
		<-previous
		i.supervise(ctx)
	}()
}

// stop does not wait. It returns a channel that is closed when nothing is left running.
func (i *Instance) stop() <-chan struct{} {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cancel()
	if i.now.State != operator.Stopped {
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
	next.Starts = was.Starts
	if next.State == operator.Starting {
		next.Starts++
	}
	i.now = next
	if backend == nil {
		i.serving.Store(nil)
	} else {
		i.serving.Store(&backend)
	}
	close(i.changed)
	i.changed = make(chan struct{})
	i.reportStatus(next)
	if was.listed() != next.listed() && next.State != operator.Ready {
		go i.announceLists()
	}
}

func (i *Instance) reportStatus(now status) {
	name := i.server.name
	words := string(now.State)
	if i.owner != nil {
		words += " for session " + i.owner.ID()
	} else if i != i.server.main {
		words += " for legacy clients"
	}
	if now.Reason != "" && now.State != operator.Starting {
		words += ": " + now.Reason
	}
	// An uneventful first start would only push real lines out of the pane.
	if now.State != operator.Starting && (now.State != operator.Ready || now.Starts > 1) {
		i.Log(record.Host, words)
	}
	i.host.Record(record.Event{Time: now.Since, Server: name, Kind: string(now.State), Message: words})
	i.host.Report(name + ": " + strings.Join(append([]string{words}, now.LastStderr...), " | "))
	i.host.Changes.Soon()
}

// await returns the backend once the instance serves, or says why it does not.
func (i *Instance) await(ctx context.Context) (Backend, error) {
	for {
		now, backend, changed := i.observe()
		if backend != nil && backend.Err() == nil {
			return backend, nil
		}
		// If there is a backend, it has just ended, and the supervisor is about to change the state.
		if backend == nil && !now.inTransit() {
			return nil, now.explain(i.server.name)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, i.status().explain(i.server.name)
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
