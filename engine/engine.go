// Package engine is the call path, written once for every kind of client and server:
//
//	route → judge → gate → run → scan → record
//
// Start with call.go, which is that path. An [Engine] keeps the servers
// running, a [Session] takes one client's frames, and the console sees it all
// through [operator.Host].
//
// Concurrency: a call that needs no waiting runs on the goroutine that read it,
// and its reply on the one that read that, so nothing on the path may block.
// Whatever waits, for a person, a disk or a server, moves to its own goroutine first.
package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/logs"
	"mcpconsole/engine/store"
)

// Options say what an engine hosts.
type Options struct {
	Config *config.Config
	// Source is where Config came from.
	Source  config.Source
	Version string
	// Connect is the command line that clients should launch, and HTTP their URL.
	Connect []string
	HTTP    string
	// Guest marks an engine with no socket of its own. It can ask a person only while a host watches it.
	Guest bool
	// Only, if set, is the one server to start.
	Only string
	// HeadStart holds the servers back, which could otherwise take every core from the caller.
	HeadStart time.Duration
	// Report, if set, is told in words of what happens. The text is masked, but not yet safe to print.
	Report func(words string)
}

// An Engine hosts servers for sessions. It is safe for concurrent use.
type Engine struct {
	options Options
	started time.Time
	ctx     context.Context
	cancel  context.CancelFunc

	desk    *approvals.Desk
	audit   *audit.Log
	logs    *logs.Store
	alerts  *alerts
	changes *changes
	// unrouted is the traffic that concerns no one server.
	unrouted traffic

	policy  atomic.Pointer[policy]
	servers atomic.Pointer[[]*server]
	// noticeFault is why the last notify.command failed.
	noticeFault atomic.Pointer[string]

	bridges   atomic.Int32 // connected now
	reloading sync.Mutex
	saving    sync.Mutex // the tools for an offline bridge

	mu       sync.Mutex
	sessions map[string]*Session // nil once closed
	reload   reloadState
}

// New starts the servers, side by side, and returns without waiting for any.
func New(options Options) (*Engine, error) {
	home := options.Source.Home
	if err := os.MkdirAll(home.State, 0o700); err != nil {
		return nil, err
	}
	e := &Engine{options: options, started: time.Now(), sessions: map[string]*Session{}, changes: newChanges()}
	var err error
	if e.desk, err = approvals.Open(&store.File[[]approvals.Grant]{Path: home.Path("rules.json")}, e.changes.urgent); err != nil {
		return nil, err
	}
	if e.alerts, err = openAlerts(e); err != nil {
		return nil, err
	}
	if e.audit, err = audit.Open(home.Path("audit.db"), options.Config.Audit); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.logs = logs.New(logs.Options{
		Dir: home.Path("logs"), Changed: e.changes.note, Mask: e.mask,
		MaskUnfinished: func(text string) string { return e.policy.Load().scanner.MaskUnfinished(text) },
	})
	e.servers.Store(new([]*server))
	e.apply(options.Config, nil)
	return e, nil
}

// Close denies what waits, ends every session and process, and completes the record.
func (e *Engine) Close() error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	sessions := e.allSessions()
	e.mu.Lock()
	e.sessions = nil
	e.mu.Unlock()
	for _, session := range sessions {
		session.end(shutdown)
	}
	e.cancel()
	var stopping sync.WaitGroup
	for _, s := range e.allServers() {
		stopping.Go(s.stop)
	}
	stopping.Wait()
	// Clients that are behind get a moment to read their last replies.
	for deadline := time.Now().Add(time.Second); e.bridges.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	e.saving.Lock()
	defer e.saving.Unlock()
	e.logs.Close()
	return e.audit.Close()
}

// Config is the configuration in force.
func (e *Engine) Config() *config.Config { return e.policy.Load().Config }

func (e *Engine) mask(text string) string { return e.policy.Load().scanner.Mask(text) }

func (e *Engine) report(format string, args ...any) {
	if e.options.Report != nil {
		e.options.Report(e.mask(fmt.Sprintf(format, args...)))
	}
}

func (e *Engine) allServers() []*server { return *e.servers.Load() }

func (e *Engine) server(name string) (*server, error) {
	for _, s := range e.allServers() {
		if s.name == name {
			return s, nil
		}
	}
	var names []string
	for _, s := range e.allServers() {
		names = append(names, s.name)
	}
	return nil, fmt.Errorf("no server is called %q; the servers are %q", name, names)
}

// CheckServer says why no client can be given this one server, if that is so.
func (e *Engine) CheckServer(name string) error {
	_, err := e.server(name)
	return err
}

// allSessions are in the order in which they began.
func (e *Engine) allSessions() []*Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.sessions), func(a, b *Session) int { return a.started.Compare(b.started) })
}

func (e *Engine) session(id string) (*Session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if session := e.sessions[id]; session != nil {
		return session, nil
	}
	return nil, fmt.Errorf("no session has the id %q", id)
}
