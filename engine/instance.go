package engine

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

const (
	firstBackoff = 250 * time.Millisecond
	// longestBackoff is for a URL, which is tried for ever since networks come back.
	longestBackoff = 30 * time.Second
	// crashLoop is how many runs in a row may end without having been of use.
	crashLoop = 5
	// steadyAfter is the uptime from which a run counts as having been of use.
	steadyAfter = 30 * time.Second
	stderrLines = 8
)

var errStopped = errors.New("it was stopped")

// An instance keeps one backend of a server running.
type instance struct {
	server  *server
	owner   *Session // nil when shared
	opening upstream.HandshakeMode
	// exitedAtStart is true if the last launch did. Only the supervisor uses it.
	exitedAtStart bool
	// serving is nil unless the state is ready.
	serving atomic.Pointer[backend]
	lists   [wire.ListKinds]listing

	mu       sync.Mutex
	now      status
	settled  chan struct{} // closed when the state is one that lasts
	tried    chan struct{} // closed when the present start has succeeded or failed
	cancel   context.CancelFunc
	finished chan struct{} // closed when the latest supervisor has left nothing running
	watchers map[string]map[*subscription]struct{}
}

type status struct {
	State      operator.ServerState
	Since      time.Time
	Reason     string
	LastStderr []string
	Starts     int
}

func (s status) lasting() bool { return s.State != operator.Starting && s.State != operator.Restarting }

func newInstance(s *server, owner *Session, opening upstream.HandshakeMode) *instance {
	i := &instance{
		server: s, owner: owner, opening: opening, cancel: func() {},
		now:     status{State: operator.Starting, Since: time.Now()},
		settled: make(chan struct{}), tried: make(chan struct{}), finished: make(chan struct{}),
		watchers: map[string]map[*subscription]struct{}{},
	}
	close(i.finished)
	return i
}

func (i *instance) status() status {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.now
}

// restart replaces the supervisor. The new one waits until the old has left nothing running.
func (i *instance) restart() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cancel()
	ctx, cancel := context.WithCancel(i.server.engine.ctx)
	previous, finished := i.finished, make(chan struct{})
	i.cancel, i.finished = cancel, finished
	i.set(status{State: operator.Starting}, nil)
	go func() {
		defer close(finished)
		<-previous
		i.supervise(ctx)
	}()
}

// halt stops the instance, and returns a channel that is closed when nothing is left.
func (i *instance) halt() <-chan struct{} {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cancel()
	if i.now.State != operator.Stopped {
		i.set(status{State: operator.Stopped}, nil)
	}
	return i.finished
}

// enter changes the state, unless the supervisor that ctx belongs to has been replaced.
func (i *instance) enter(ctx context.Context, next status, b *backend) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if ctx.Err() == nil {
		i.set(next, b)
	}
}

func (i *instance) set(next status, b *backend) {
	s, was := i.server, i.now
	next.Since, next.Starts = time.Now(), was.Starts
	if next.State == operator.Starting {
		next.Starts++
	}
	i.now = next
	i.serving.Store(b)
	if next.lasting() && !was.lasting() {
		close(i.settled)
	} else if was.lasting() && !next.lasting() {
		i.settled = make(chan struct{})
	}
	if starting := next.State == operator.Starting; !starting && was.State == operator.Starting {
		close(i.tried)
	} else if starting && was.State != operator.Starting {
		i.tried = make(chan struct{})
	}

	words := string(next.State)
	if i.owner != nil {
		words += " for session " + i.owner.id
	} else if i != s.main {
		words += " for legacy clients"
	}
	if next.Reason != "" && next.State != operator.Starting {
		words += ": " + next.Reason
	}
	e := s.engine
	// A plain first start would only push real lines out of the pane.
	if next.State != operator.Starting && (next.State != operator.Ready || next.Starts > 1) {
		e.logs.Add(s.name, record.Host, words)
	}
	e.audit.Event(record.Event{Time: next.Since, Server: s.name, Kind: string(next.State), Message: words})
	e.report("%s: %s", s.name, strings.Join(append([]string{words}, next.LastStderr...), " | "))
	e.changes.note()
	if was.listed() != next.listed() && next.State != operator.Ready {
		go i.announceAll()
	}
}

// listed reports whether clients are shown what the instance offers.
func (s status) listed() bool { return s.State != operator.Failed && s.State != operator.Stopped }

func (i *instance) supervise(ctx context.Context) {
	for failures := 1; ctx.Err() == nil; failures++ {
		started := time.Now()
		b, err := i.launch(ctx)
		if err == nil {
			i.enter(ctx, status{State: operator.Ready}, b)
			go i.resume(b)
			select {
			case <-ctx.Done():
				b.close(errStopped)
				return
			case <-b.ended():
				err = b.link.Err()
			}
			if b.useful.Load() || time.Since(started) > steadyAfter {
				failures = 1
			}
		}

		e, remote := i.server.engine, i.server.kind() == "remote"
		next := status{State: operator.Restarting, Reason: e.mask(err.Error()), LastStderr: e.logs.LastStderr(i.server.name, started, stderrLines)}
		_, exited := errors.AsType[*upstream.ExitError](err)
		i.exitedAtStart = b == nil && exited
		switch {
		case remote && i.server.settings.Load().Fault == "":
			if failures > 1 {
				next.State = operator.Failed
			}
		case b == nil && !exited:
			next.State = operator.Failed
		case failures >= crashLoop:
			next.State = operator.Failed
			next.Reason += fmt.Sprintf(", in a crash loop of %d runs", failures)
		}
		i.enter(ctx, next, nil)
		if b != nil {
			b.close(err)
		}
		if next.State == operator.Failed && (!remote || i.server.settings.Load().Fault != "") {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(firstBackoff<<min(failures-1, 10), longestBackoff)):
		}
		if next.State == operator.Restarting {
			next.State = operator.Starting
			i.enter(ctx, next, nil)
		}
	}
}

// await returns the backend once the instance serves, or says why it does not.
func (i *instance) await(ctx context.Context) (*backend, error) {
	for {
		i.mu.Lock()
		now, settled, b := i.now, i.settled, i.serving.Load()
		i.mu.Unlock()
		if b != nil && b.alive() {
			return b, nil
		}
		var retry <-chan time.Time
		if b != nil {
			settled, retry = nil, time.After(time.Millisecond) // its supervisor is about to notice
		} else if now.lasting() {
			return nil, now.explain(i.server.name)
		}
		select {
		case <-settled:
		case <-retry:
		case <-ctx.Done():
			return nil, i.status().explain(i.server.name)
		}
	}
}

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
	const longest = 300
	quoted := []byte("\nIts last lines on stderr:")
	for _, line := range lines {
		quoted = fmt.Appendf(quoted, "\n%.*s", longest, line)
	}
	return string(quoted)
}
