package engine

import (
	"errors"
	"fmt"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

const (
	verdictRead    = "read"
	verdictWrite   = "write"
	verdictRefused = "refused"
)

var errDeniedByRule = errors.New("the configuration denies this tool")

// arguments are what is scanned, shown and recorded of a call.
func (c *call) arguments() []byte {
	params := c.request.Body
	more := slices.ContainsFunc(params, func(m wire.Member) bool {
		return string(m.Key) != "name" && string(m.Key) != "arguments" && string(m.Key) != "_meta"
	})
	if !c.isTool() || more {
		return params.Without("_meta").JSON()
	}
	return c.toolArguments()
}

func (c *call) toolArguments() []byte {
	if arguments := c.request.Body.Get("arguments"); arguments != nil && string(arguments) != "null" {
		return arguments
	}
	return []byte("{}")
}

func (c *call) denied(to target) bool { return to.instance.server.rule(to.entry) == config.Deny }

// judge scans a call and works out what it needs. It runs none of it.
func (c *call) judge() (plan local.Plan, err error) {
	plan.Verdict = verdictRead
	if !c.audited() {
		return plan, nil
	}
	policy, s, arguments := c.engine.policy.Load(), c.target.instance.server, c.arguments()
	flagged := c.alert("arguments", policy.scanner.Arguments(arguments))
	if c.isTool() {
		plan, err = c.judgeTool()
	}
	if err != nil {
		plan.Verdict = verdictRefused
	}
	c.mu.Lock()
	c.record.Verdict = plan.Verdict
	c.mu.Unlock()
	if err != nil {
		return plan, err
	}

	if !s.isShell() {
		if plan.Paths != nil {
			arguments = wire.Array([][]byte{arguments, plan.Paths})
		}
		plan.Needs = append(plan.Needs, policy.shell.Protected.Named(arguments, *s.bases.Load(), plan.Verdict != verdictRead)...)
	}
	if policy.Approvals.AskToAdmit && c.session.options.Transport != byHand {
		admission := []approvals.Need{{Kind: approvals.Admission, Why: "this is its first call"}}
		plan.Needs = append(plan.Needs, c.engine.desk.Missing(c.session.id, admission)...)
	}
	if flagged && policy.Threats.Hold {
		plan.Needs = append(plan.Needs, approvals.Need{Kind: approvals.EachTime, Subject: "run a call that raised an alert", Why: `threats.mode is "hold"`})
	}
	return plan, nil
}

func (c *call) judgeTool() (plan local.Plan, err error) {
	s, tool, arguments := c.target.instance.server, c.target.entry, c.toolArguments()
	if c.check != nil {
		if err := c.check(tool.Bindings); err != nil {
			return plan, err
		}
	}
	rule, why := s.gate(tool)
	switch {
	case rule == config.Deny:
		return plan, errDeniedByRule
	case !wire.IsObject(arguments):
		return plan, wire.Errorf(wire.CodeInvalidParams, "arguments must be an object")
	case c.target.backend.local != nil:
		call := local.Call{Session: c.session.id, Tool: tool.Name, Arguments: arguments, Granted: c.granted()}
		if plan, err = c.target.backend.local.Judge(call); err != nil || s.isShell() {
			return plan, err
		}
	}

	if plan.Verdict = verdictWrite; tool.ReadOnly {
		plan.Verdict = verdictRead
	}
	if rule == config.Ask {
		plan.Needs = append(plan.Needs, approvals.Need{Kind: approvals.Tool, Subject: tool.Exposed, Version: tool.Digest, Why: why})
	}
	if tool.Change() != "" {
		plan.Needs = append(plan.Needs, approvals.Need{
			Kind: approvals.EachTime, Subject: fmt.Sprintf("call %s, whose definition has changed", tool.Exposed),
			Why: "it asks until the change is accepted in the alerts",
		})
	}
	return plan, nil
}

// granted is all that the session may do unasked.
func (c *call) granted() []approvals.Need {
	return append(c.engine.desk.Granted(c.session.id), c.autoApproved()...)
}

func (c *call) autoApproved() (needs []approvals.Need) {
	for _, category := range c.engine.Config().Approvals.AutoApprove {
		needs = append(needs, approvals.Need{Kind: approvals.Category, Subject: category})
	}
	return needs
}

// alert raises the findings, and reports whether any is more than a note.
func (c *call) alert(place string, findings []threat.Finding) (flagged bool) {
	if len(findings) == 0 {
		return false
	}
	about := c.snapshot()
	raised := c.engine.alerts.raise(record.Alert{Call: about.ID, Session: about.Session, Server: about.Server, Tool: about.Tool, Place: record.Place(place)}, findings)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alerts = append(c.alerts, raised...)
	return slices.ContainsFunc(raised, func(a record.Alert) bool { return a.Severity != record.Low })
}
