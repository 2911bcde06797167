package gate

import (
	"context"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
)

// AskToKeep asks whether to put back changes that the call has made to files which later run ungated, and that were taken back.
// It works after the call has been answered too, and reports whether the operator said yes.
func (c *Call) AskToKeep(plan policy.Plan, changes []approvals.Effect) bool {
	if !c.gate.options.Attended(c.gate.ctx) {
		return false
	}
	p := c.gate.options.Policy()
	plan.Missing = []approvals.Need{{
		Kind: approvals.EachTime, Protected: true, Subject: "keep a change to a file that later runs without asking you",
		Why: "git, your editor or an agent would run it outside the sandbox",
	}}
	plan.OffersProject = false
	plan.OffersUnconfined = false
	request := c.prompt(p, Request{Plan: plan})
	request.TakenBack = true
	request.Effects = effectsOf(c.gate.ctx, p, Request{Effects: func(context.Context) []approvals.Effect { return changes }})
	answer, err := c.askAside(c.gate.ctx, p, request)
	return err == nil && answer.Allow
}

// HoldUntil keeps the caller waiting until done is closed, for as long as it can be kept.
func (c *Call) HoldUntil(ctx context.Context, done <-chan struct{}) {
	defer c.AwaitPerson()()
	defer c.keepWaiting()()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(c.holdLeft()):
	}
}

// AlertToChange raises an alert about what a call has done to files that later run ungated.
func (a *Alerts) AlertToChange(call record.ChangeSet, severity record.Severity, words string) {
	about := record.Alert{Call: call.Call, Session: call.Session, Server: call.Server, Tool: call.Tool, Place: record.InResult}
	a.Raise(about, []threat.Finding{{Kind: "file access", Pattern: "change to a file that runs later", Severity: severity, Context: words}})
}
