package engine

import (
	"slices"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// How much of a call the audit keeps. What passed the gate is worth more room than a read.
const (
	readArgumentsKept  = 4 << 10
	gatedArgumentsKept = 64 << 10
	resultKept         = 1 << 10
)

func (c *call) snapshot() record.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.record
}

func (c *call) setOutcome(outcome record.Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done {
		c.record.Outcome = outcome
	}
	c.engine.changes.note()
}

// commit records a decision. An approval is on disk, with its call, before commit returns.
func (c *call) commit(request string, needs []approvals.Need, decision approvals.Decision) error {
	e := c.engine
	needs = slices.Clone(needs)
	for at := range needs {
		needs[at].Subject, needs[at].Why = e.mask(needs[at].Subject), e.mask(needs[at].Why)
	}
	decision.Reason = e.mask(decision.Reason)
	arguments := e.policy.Load().scanner.Preview(c.arguments(), gatedArgumentsKept)

	c.mu.Lock()
	decided := record.Decision{Time: time.Now(), Call: c.record.ID, Request: request, Session: c.session.id, Needs: needs, Decision: decision}
	c.decisions = append(c.decisions, decided)
	c.record.Arguments = arguments
	if !c.done && decision.Allow {
		c.record.Outcome = record.Running
	}
	about := c.record
	c.mu.Unlock()
	if request != "" {
		e.report("request %s was %s by %s", request, map[bool]string{true: "allowed", false: "denied"}[decision.Allow], decision.By)
	}
	if !decision.Allow {
		e.audit.Decision(decided)
		return nil
	}

	// No lock is held while the disk works. If the call ended meanwhile, its last word must come last.
	err := e.audit.Commit(about, decided)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done && c.record != about {
		e.audit.Call(c.record)
	}
	if err != nil {
		return &refusal{record.Denied, "This call was denied because its record could not be written: " + err.Error()}
	}
	return nil
}

func (c *call) hasDecision(request string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.decisions, func(d record.Decision) bool { return d.Request == request })
}

// store puts a finished call in the traffic and the audit. The caller holds c.mu.
func (c *call) store(reply *wire.Frame, line []byte) {
	e := c.engine
	if c.audited() {
		scanner := e.policy.Load().scanner
		if c.record.Arguments == "" {
			c.record.Arguments = scanner.Preview(c.arguments(), readArgumentsKept)
		}
		if reply != nil {
			c.record.Result = scanner.Preview(wire.Payload(line), resultKept)
		}
		if c.server == nil {
			_, name := c.subject()
			c.record.Tool = e.label(name)
		}
		e.audit.Call(c.record)
	}
	kept := &e.unrouted
	if c.server != nil {
		kept = &c.server.traffic
	}
	kept.add(&exchange{Call: c.record, request: c.request.Raw, reply: line})
	if c.isTool() {
		kept.count(c.record.Outcome, c.ran)
	}
	e.changes.note()
}
