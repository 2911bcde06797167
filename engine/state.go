package engine

import (
	"context"
	"fmt"
	"os"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
)

var _ operator.Host = (*Engine)(nil)

// Watch implements [operator.Host].
func (e *Engine) Watch(ctx context.Context) <-chan struct{} {
	ctx, cancel := context.WithCancel(ctx)
	stopWaitingForClose := context.AfterFunc(e.ctx, cancel)
	context.AfterFunc(ctx, func() { stopWaitingForClose() })
	return e.changes.Watch(ctx)
}

// State implements [operator.Host].
func (e *Engine) State() (operator.State, error) {
	p := e.Policy()
	reload := e.reload.Load()
	state := operator.State{
		Host: operator.HostInfo{
			Version: e.options.Version, PID: os.Getpid(), Started: e.started, ConfigFile: p.Path,
			Connect: e.options.Connect, HTTP: e.options.HTTP, Bell: p.Notify.Bell, Notify: p.Notify.Terminal,
			UserHome: p.Source.UserHome, Confinement: "the shell is not running",
		},
		Pending: e.gate.Queue.Pending(), Rules: e.gate.Grants.Rules(), Alerts: e.gate.Alerts.Latest(), Muted: e.gate.Alerts.Muted(),
		Reload: reload.waiting, Notices: p.Notices,
	}
	inFlight := e.inFlightByServer()
	for _, server := range e.servers.All() {
		row := server.Row()
		row.InFlight = inFlight[row.Name]
		state.Servers = append(state.Servers, row)
	}

	jobs := map[string][]operator.Job{}
	if shell := e.servers.Shell(); shell != nil {
		state.Host.Directory = shell.Directory(p, project.Place{})
		state.Host.Confined = p.Shell.Confined
		state.Host.Confinement = p.Shell.Confinement
		for _, job := range shell.Jobs() {
			row := operator.Job{ID: job.ID, Command: p.Label(job.Command), Started: job.Started}
			for _, port := range job.Ports {
				row.Ports = append(row.Ports, operator.Port{Port: port.Inside, URL: fmt.Sprint("http://localhost:", port.Host)})
			}
			jobs[job.Session] = append(jobs[job.Session], row)
		}
	}
	state.Sessions = e.sessionRows()
	e.describeHooks(state.Sessions)
	for i, row := range state.Sessions {
		state.Sessions[i].Jobs = jobs[row.ID]
	}

	for _, fault := range slices.Concat([]error{e.auditFault()}, e.stores.currentFaults(), []error{reload.fault, e.gate.Fault()}) {
		if fault != nil {
			state.Faults = append(state.Faults, p.Mask(fault.Error()))
		}
	}
	e.showAuditRecoveries()
	banner, notices := e.stores.recoveryWords()
	export := e.exportStatus()
	state.Faults = slices.Concat(state.Faults, export.Faults, banner)
	state.Notices = slices.Concat(state.Notices, export.Notices, notices)
	return state, nil
}

// sessionRows has one row for a session that an agent's hooks share with its connection over MCP.
func (e *Engine) sessionRows() (rows []operator.Session) {
	for _, session := range e.Sessions.All() {
		rows = append(rows, session.Row())
	}
	for _, session := range e.Hooks.Sessions() {
		at := slices.IndexFunc(rows, func(row operator.Session) bool { return row.ID == session.ID() })
		if at < 0 {
			at = len(rows)
			rows = append(rows, session.Row())
		}
		rows[at].Hooks = operator.HooksOn
	}
	slices.SortStableFunc(rows, func(a, b operator.Session) int { return a.Started.Compare(b.Started) })
	return rows
}

func (e *Engine) inFlightByServer() map[string]int {
	counts := map[string]int{}
	for _, request := range e.Sessions.InFlight() {
		if gated := request.Gated(); gated != nil {
			counts[gated.Server()]++
		}
	}
	return counts
}

// Server implements [operator.Host].
func (e *Engine) Server(name string) (operator.ServerDetail, error) {
	server, err := e.servers.Find(name)
	if err != nil {
		return operator.ServerDetail{}, err
	}
	detail := server.Detail()
	detail.InFlight = e.inFlightByServer()[name]
	return detail, nil
}

// Logs implements [operator.Host].
func (e *Engine) Logs(query operator.LogQuery) ([]record.Line, error) {
	return e.logs.Query(query), nil
}
