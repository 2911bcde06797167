package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/powershell"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/wire"
)

var _ operator.Host = (*Engine)(nil)

// State implements operator.Host.
func (e *Engine) State() (operator.State, error) {
	cfg := e.Config()
	state := operator.State{Pending: e.desk.Pending(), Rules: e.desk.Rules(), Notices: cfg.Notices, Host: operator.HostInfo{
		Version: e.options.Version, PID: os.Getpid(), Started: e.started, ConfigFile: cfg.Path,
		Connect: e.options.Connect, HTTP: e.options.HTTP, Bell: cfg.Notify.Bell, Notify: cfg.Notify.Terminal,
		Confinement: "the shell is not running",
	}}
	state.Alerts, state.Muted = e.alerts.state()
	busy := e.busyServers()
	for _, s := range e.allServers() {
		state.Servers = append(state.Servers, s.row(busy[s.name]))
	}
	jobs := map[string][]operator.Job{}
	if sh := e.shell(); sh != nil {
		state.Host.Directory = sh.Directory()
		state.Host.Confined, state.Host.Confinement = sh.Confinement()
		for _, job := range sh.Jobs() {
			jobs[job.Session] = append(jobs[job.Session], operator.Job{ID: job.ID, Command: e.label(job.Command), Started: job.Started})
		}
	}
	for _, session := range e.allSessions() {
		row := session.row()
		row.Jobs = jobs[session.id]
		state.Sessions = append(state.Sessions, row)
	}

	e.mu.Lock()
	reload := e.reload
	e.mu.Unlock()
	state.Reload = reload.waiting
	for _, fault := range []error{e.audit.Fault(), reload.fault} {
		if fault != nil {
			state.Faults = append(state.Faults, e.mask(fault.Error()))
		}
	}
	if fault := e.noticeFault.Load(); fault != nil {
		state.Faults = append(state.Faults, *fault)
	}
	return state, nil
}

// shell is nil unless the shell serves.
func (e *Engine) shell() *shell.Server {
	if s, err := e.server(config.ShellServer); err == nil {
		if b := s.main.serving.Load(); b != nil {
			return b.local.(*shell.Server)
		}
	}
	return nil
}

func (e *Engine) busyServers() map[string]int {
	busy := map[string]int{}
	for _, c := range e.inFlight() {
		busy[c.snapshot().Server]++
	}
	return busy
}

func (s *Session) row() operator.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lapseIfIdle(time.Now())
	return operator.Session{
		Session: s.record(), Server: s.options.Server, Active: s.active, Paused: s.resumed != nil,
		Calls: s.count, InFlight: s.busy(), Grants: s.engine.desk.Grants(s.id),
	}
}

func (s *server) row(inFlight int) operator.Server {
	now := s.main.status()
	row := operator.Server{
		Name: s.name, Kind: operator.ServerKind(s.kind()), State: now.State, Since: now.Since, Reason: now.Reason, LastStderr: now.LastStderr,
		Restarts: max(0, now.Starts-1), InFlight: inFlight,
	}
	row.Calls, row.Errors = s.traffic.counts()
	for _, tool := range s.main.list(wire.Tools).Entries() {
		if tool.Withheld == "" {
			row.Tools++
		}
	}
	if b := s.main.serving.Load(); b != nil {
		if row.PID = cmp.Or(b.pids()...); b.link != nil {
			row.Revision = b.link.Revision()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(s.problems)) {
		row.Problems = append(row.Problems, s.problems[topic])
	}
	return row
}

// pids are the processes that serve now. PowerShell's come and go with its sessions.
func (b *backend) pids() []int {
	if workers, ok := b.local.(*powershell.Server); ok {
		return workers.PIDs()
	}
	if b.link == nil || b.link.PID == 0 {
		return nil
	}
	return []int{b.link.PID}
}

// Server implements operator.Host.
func (e *Engine) Server(name string) (operator.ServerDetail, error) {
	s, err := e.server(name)
	if err != nil {
		return operator.ServerDetail{}, err
	}
	settings := s.settings.Load()
	detail := operator.ServerDetail{
		Server: s.row(e.busyServers()[name]), Recent: s.traffic.recent(),
		Target:   e.mask(cmp.Or(settings.URL, strings.Join(append([]string{settings.Command}, settings.Args...), " "))),
		ToolList: s.entries(wire.Tools), Prompts: s.entries(wire.Prompts),
		Resources: slices.Concat(s.entries(wire.Resources), s.entries(wire.Templates)),
	}
	if b := s.main.serving.Load(); b != nil {
		detail.Identity = e.label(strings.TrimSpace(b.Identity.Text("name") + " " + b.Identity.Text("version")))
	}
	for _, i := range s.instances() {
		if b := i.serving.Load(); b != nil {
			for _, pid := range b.pids() {
				detail.Memory += proc.Memory(pid)
			}
		}
	}
	if sorted := slices.Sorted(slices.Values(detail.Recent)); len(sorted) > 0 {
		detail.P50, detail.P99 = sorted[len(sorted)/2], sorted[len(sorted)*99/100]
	}
	return detail, nil
}

func (s *server) entries(kind wire.ListKind) (entries []operator.Entry) {
	mask := s.engine.mask
	for _, entry := range s.main.list(kind).Entries() {
		shown := operator.Entry{
			Name: mask(entry.Name), Exposed: mask(entry.Exposed), Definition: json.RawMessage(mask(string(entry.Definition))),
			Withheld: mask(entry.Withheld), Change: entry.Change(),
		}
		if rule, _ := s.gate(entry); kind == wire.Tools {
			shown.Gate = config.ToolRule(string(rule))
		}
		entries = append(entries, shown)
	}
	return entries
}

// Logs implements operator.Host.
func (e *Engine) Logs(query operator.LogQuery) ([]record.Line, error) {
	return e.logs.Query(query), nil
}
