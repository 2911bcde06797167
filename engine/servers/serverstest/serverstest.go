// Package serverstest hosts servers whose backends live in memory, so that tests can run under testing/synctest.
package serverstest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/engine/changes"
	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/logs"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A Host is a set of servers with what it needs around it.
type Host struct {
	*servers.Set
	Changes changes.Signal
	// Launch, if set, may change a backend before it serves, or keep it from starting. It is not called for the shell.
	Launch func(*Backend) error
	// ListChanged and Notify, if set, are as in [servers.Options].
	ListChanged func(*servers.Instance, wire.ListKind)
	Notify      func(session string, notification wire.Frame)

	t      *testing.T
	source config.Source
	policy atomic.Pointer[policy.Policy]

	mu       sync.Mutex
	backends []*Backend
	findings []threat.Finding
}

// NewHost has no servers until [Host.Configure]. It must be called inside a synctest bubble.
func NewHost(t *testing.T) *Host {
	dir := t.TempDir()
	h := &Host{t: t, source: config.Source{Home: config.Home{ConfigFile: filepath.Join(dir, "config.toml"), State: dir}}}
	h.policy.Store(h.load(""))
	same := func(text string) string { return text }
	store := logs.New(logs.Options{Dir: filepath.Join(dir, "logs"), Mask: same, MaskUnfinished: same, Changed: func() {}})
	ctx, cancel := context.WithCancel(context.Background())
	h.Set = servers.NewSet(ctx, servers.Options{
		Policy: h.Policy, Logs: store, Changes: &h.Changes, Launch: h.launch, Report: func(string) {}, Record: func(record.Event) {},
		Alert: h.alert, ListChanged: h.listChanged, Notify: h.notify,
	})
	t.Cleanup(func() {
		cancel()
		h.Stop()
		store.Close()
	})
	return h
}

func (h *Host) load(text string) *policy.Policy {
	h.t.Helper()
	if err := os.WriteFile(h.source.Home.ConfigFile, []byte(text), 0o600); err != nil {
		h.t.Fatal(err)
	}
	cfg, err := config.Load(h.source)
	if err != nil {
		h.t.Fatal(err)
	}
	return policy.New(cfg, h.source)
}

// Configure puts a configuration in force, and returns when nothing more happens without time passing.
func (h *Host) Configure(text string) {
	h.t.Helper()
	next := h.load(text)
	old := h.policy.Swap(next)
	h.Apply(config.Compare(old.Config, next.Config).Restart)
	synctest.Wait()
}

// Policy is the one in force.
func (h *Host) Policy() *policy.Policy { return h.policy.Load() }

// Backends returns every backend that was launched for a server, oldest first.
func (h *Host) Backends(server string) []*Backend {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.backends), func(b *Backend) bool { return b.Instance.Server().Name() != server })
}

// Findings returns what the scans of definitions have found.
func (h *Host) Findings() []threat.Finding {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.findings)
}

func (h *Host) alert(_ record.Alert, findings []threat.Finding) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.findings = append(h.findings, findings...)
}

func (h *Host) listChanged(i *servers.Instance, kind wire.ListKind) {
	if h.ListChanged != nil {
		h.ListChanged(i, kind)
	}
}

func (h *Host) notify(session string, notification wire.Frame) {
	if h.Notify != nil {
		h.Notify(session, notification)
	}
}

func (h *Host) launch(_ context.Context, i *servers.Instance) (servers.Backend, error) {
	b := &Backend{Instance: i, About: servers.Info{Revision: wire.LatestLegacy, CanAsk: true}}
	b.ctx, b.end = context.WithCancelCause(context.Background())
	h.mu.Lock()
	h.backends = append(h.backends, b)
	h.mu.Unlock()
	if i.Server().Name() == config.ShellServer {
		return b, nil
	}
	b.About.Capabilities = wire.Fields{"tools": wire.Fields{}, "resources": wire.Fields{}}.Object()
	b.SetList(wire.Tools, Tool("read", true), Tool("write", false))
	b.SetList(wire.Prompts, `{"name":"greet"}`)
	b.SetList(wire.Resources, `{"uri":"test://note","name":"note"}`)
	if h.Launch != nil {
		if err := h.Launch(b); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Tool is the definition of a tool that takes any arguments.
func Tool(name string, readOnly bool) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%t}}`, name, readOnly)
}

// A Backend keeps the requests that it is sent, for the test to answer through their Caller.
type Backend struct {
	Instance *servers.Instance
	About    servers.Info
	// TTL, if set, is for how long it says that its lists are fresh.
	TTL *time.Duration

	ctx context.Context
	end context.CancelCauseFunc

	mu       sync.Mutex
	lists    [wire.ListKinds][][]byte
	listErr  error
	requests []*servers.Request
	events   []string
}

// SetList changes what the backend lists. It announces nothing.
func (b *Backend) SetList(kind wire.ListKind, definitions ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lists[kind] = nil
	for _, definition := range definitions {
		b.lists[kind] = append(b.lists[kind], []byte(definition))
	}
}

// FailLists makes every list fail with err, until it is called with nil.
func (b *Backend) FailLists(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listErr = err
}

// Requests returns what the backend has been sent, in order.
func (b *Backend) Requests() []*servers.Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests)
}

// Events returns, in words, all else that the backend has been told.
func (b *Backend) Events() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.events)
}

func (b *Backend) note(event string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, event)
}

// The rest implements [servers.Backend].

func (b *Backend) List(_ context.Context, kind wire.ListKind) (upstream.Listing, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	listing := upstream.Listing{Entries: b.lists[kind]}
	if b.TTL != nil {
		listing.Expires = time.Now().Add(*b.TTL)
	}
	return listing, b.listErr
}

func (b *Backend) Send(request *servers.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests = append(b.requests, request)
}

func (b *Backend) Watch(_ context.Context, uri string) error {
	b.note("watch " + uri)
	return nil
}

func (b *Backend) Info() *servers.Info                      { return &b.About }
func (*Backend) Prepare(local.Call) (local.Work, error)     { return local.Work{}, nil }
func (b *Backend) Cancel(_ *servers.Request, reason string) { b.note("cancel: " + reason) }
func (b *Backend) Unwatch(uri string)                       { b.note("unwatch " + uri) }
func (b *Backend) RootsChanged()                            { b.note("roots changed") }
func (*Backend) EndSession(string)                          {}
func (*Backend) PIDs() []int                                { return nil }
func (b *Backend) Done() <-chan struct{}                    { return b.ctx.Done() }
func (b *Backend) Err() error                               { return context.Cause(b.ctx) }
func (b *Backend) Close(cause error)                        { b.end(cause) }
