// Package engine wires a host together, reloads its configuration, and shows it to the console as an [operator.Host].
//
// Start with perform in call.go, which lists the stages of a call in order. The stages themselves belong to
// four packages: mcpsession speaks to clients, policy judges, gate asks and records, and servers runs.
package engine

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/config"
	"mcpconsole/engine/export"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/hooks"
	"mcpconsole/engine/logs"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/undo"
	"mcpconsole/engine/wire"
)

const auditFile = "audit.db"

// Options say what an engine hosts.
type Options struct {
	Config *config.Config
	// Source is where Config came from.
	Source  config.Source
	Version string
	// Connect is the command line that clients should launch, and HTTP is their URL.
	Connect []string
	HTTP    string
	// Guest marks an engine with no socket of its own. It can ask a person only while a host watches it.
	Guest bool
	// Only, if set, are the servers to start.
	Only catalog.Selection
	// Report, if set, is told in words of what happens. The text is masked, but not yet safe to print.
	Report func(words string)
}

// An Engine hosts servers for sessions. It is safe for concurrent use.
type Engine struct {
	// ChangeLog is the store of checkpoints.
	operator.ChangeLog
	// Sessions is where clients come in, and Hooks is where agents' own tools do.
	Sessions *mcpsession.Sessions
	Hooks    *hooks.Host

	options Options
	started time.Time
	ctx     context.Context // ends when the engine closes
	cancel  context.CancelFunc
	policy  atomic.Pointer[policy.Policy]
	changes changes.Signal

	audit   *audit.Log
	undo    *undo.Store
	logs    *logs.Store
	gate    *gate.Gate
	servers *servers.Set
	stores  storeWatch
	// exporter holds nil while the export is turned off.
	exporter atomic.Pointer[export.Exporter]
	guarded  guardedCalls

	hookFindings hookFindings

	// reloading is held while the policy is replaced or the engine closes, and reload is what became of the last saved configuration.
	reloading sync.Mutex
	reload    atomic.Pointer[reloadState]
}

// New starts the servers, side by side, and returns without waiting for any.
func New(options Options) (_ *Engine, err error) {
	home := options.Source.Home
	if err := os.MkdirAll(home.State, 0o700); err != nil {
		return nil, err
	}
	e := &Engine{options: options, started: time.Now()}
	e.policy.Store(policy.New(options.Config, options.Source))
	e.reload.Store(&reloadState{})
	e.hookFindings.latest = map[placedAgent][]operator.HookFinding{}
	if e.audit, err = audit.Open(home.Path(auditFile), options.Config.Audit); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.gate, err = gate.Open(e.ctx, gate.Options{Policy: e.Policy, Audit: e.audit, Changes: &e.changes, Report: e.report, Attended: e.attended})
	if err != nil {
		e.cancel()
		e.audit.Close()
		return nil, err
	}
	e.undo = e.openCheckpoints()
	e.ChangeLog = e.undo
	e.logs = logs.New(logs.Options{
		Dir: home.Path("logs"), Changed: e.changes.Soon, Mask: e.mask,
		MaskUnfinished: func(text string) string { return e.Policy().Scanner.MaskUnfinished(text) },
	})
	e.servers = servers.NewSet(e.ctx, servers.Options{
		Version: options.Version, Only: options.Only, Policy: e.Policy, Logs: e.logs, Changes: &e.changes,
		Report: e.report, Record: e.audit.Event, ServesHTTPAt: e.servesHTTPAt,
		Watch: !options.Guest, Running: e.runningCalls, MayTakeBack: e.guarded.mayTakeBack,
		Alert:       func(about record.Alert, findings []threat.Finding) { e.gate.Alerts.Raise(about, findings) },
		ListChanged: func(i *servers.Instance, kind wire.ListKind) { e.Sessions.ListChanged(i, kind) },
		Notify:      func(session string, notification wire.Frame) { e.Sessions.Notify(session, notification) },
	})
	e.Sessions = mcpsession.New(mcpsession.Options{
		Version: options.Version, Policy: e.Policy, Gate: e.gate, Servers: e.servers, Changes: &e.changes, Report: e.report,
		Perform: func(c *mcpsession.Call) { e.perform(c) },
		Opened:  func(opened mcpsession.SessionOptions) { e.prepareCheckpoint(opened.Transport, opened.Place) },
	})
	e.Hooks = hooks.NewHost(hooks.HostOptions{
		Policy: e.Policy, Gate: e.gate, Changes: &e.changes, Shell: e.servers.Shell, Opened: e.prepareCheckpoint,
		Perform: func(c *hooks.Call) { e.perform(agentCall{c}) },
	})
	e.startExport(options.Config)
	e.applyToServers(nil)
	e.watchStores()
	if !options.Guest {
		e.undo.Maintain()
	}
	go proc.TrimWhenIdle(e.ctx)
	return e, nil
}

// Close denies what waits, ends every session and process, and completes the record.
func (e *Engine) Close() error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	e.stopWatchingStores()
	e.Hooks.Close()
	e.Sessions.Close()
	e.cancel()
	e.servers.Stop()
	e.undo.Close()
	e.Sessions.AwaitBridges()
	e.logs.Close()
	e.stopExport()
	return e.audit.Close()
}

// Policy is the one in force.
func (e *Engine) Policy() *policy.Policy { return e.policy.Load() }

func (e *Engine) mask(text string) string { return e.Policy().Mask(text) }

func (e *Engine) report(words string) {
	if e.options.Report != nil {
		e.options.Report(e.mask(words))
	}
}

// attended reports whether a prompt would reach a console. A guest may be a moment from joining a host that has just started.
func (e *Engine) attended(ctx context.Context) bool {
	const joinTimeout = 3 * time.Second
	if !e.options.Guest || e.changes.Watched() {
		return true
	}
	host, err := socket.DialClients(e.options.Source.Home)
	if err != nil {
		return false
	}
	host.Close()
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	for !e.changes.Watched() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err() == nil
}
