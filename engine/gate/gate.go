// Package gate decides whether an action may go ahead, and keeps the record of it: the grants, the prompt,
// the scan for threats and the audit. It knows nothing of frames, connections or servers, so an action may come from anywhere.
//
// Start with [Gate.OpenSession]. [Session.Begin] starts a [Call], [Call.Authorize] holds it until it may run,
// and [Call.Finish] records how it ended.
package gate

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"mcpconsole/approvals"
	"mcpconsole/engine/changes"
	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/store"
)

// Audit is where the gate puts its records. Only Commit waits for the disk.
type Audit interface {
	// Commit stores a call with its approval. If it fails, the call must not run.
	Commit(record.Call, record.Decision) error
	Call(record.Call)
	Decision(record.Decision)
	Alert(record.Alert)
	Connection(record.Connection)
	Session(record.Session)
}

// Options connect a gate to the rest of its host.
type Options struct {
	// Policy returns the policy in force.
	Policy  func() *policy.Policy
	Audit   Audit
	Changes *changes.Signal
	// Report is told in words of what happens. The words are not yet masked.
	Report func(words string)
	// Attended reports whether a prompt would reach a console. It may wait a moment to find out.
	Attended func(context.Context) bool
}

// A Gate serves every session of one host. It is safe for concurrent use.
type Gate struct {
	Grants *approvals.Grants
	Queue  *approvals.Queue
	Alerts *Alerts

	options Options
	ctx     context.Context // ends with the host
	// notifyFault is why the last notify.command failed.
	notifyFault atomic.Pointer[error]
	inFlight    atomic.Int64

	// sharing guards the sessions that others may join, and what they keep about that.
	sharing sync.Mutex
	shared  []*Session
}

// InFlight counts the calls of all sessions that have begun and not ended.
func (g *Gate) InFlight() int { return int(g.inFlight.Load()) }

// Open reads the saved rules and mutes from the state directory. Programs that the gate starts end with ctx.
func Open(ctx context.Context, options Options) (*Gate, error) {
	grants, err := approvals.OpenGrants(SavedRules(options.Policy().Source.Home), options.Changes.Now)
	if err != nil {
		return nil, err
	}
	alerts, err := openAlerts(options)
	if err != nil {
		return nil, err
	}
	return &Gate{Grants: grants, Queue: approvals.NewQueue(grants, options.Changes.Now), Alerts: alerts, options: options, ctx: ctx}, nil
}

// SavedRules is the store of what was granted always.
func SavedRules(home config.Home) approvals.Store {
	return &store.File[approvals.Rules]{Path: home.Path("rules.json")}
}

// Fault says what is wrong with the gate now, if anything is.
func (g *Gate) Fault() error {
	if fault := g.notifyFault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Revoke takes back a grant or a saved rule.
func (g *Gate) Revoke(id string) error {
	grant, err := g.Grants.Revoke(id)
	if err == nil {
		g.report("the grant to %s was revoked", grant.Need)
	}
	return err
}

func (g *Gate) report(format string, args ...any) { g.options.Report(fmt.Sprintf(format, args...)) }
