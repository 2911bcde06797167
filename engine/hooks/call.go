package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/chans"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/wire"
)

// reportTimeout is how long the result of an allowed call is awaited, if the agent's turn does not end first.
const reportTimeout = time.Hour

// A Call is one use of an agent's tool, from the hook before it to the hook after it. It is safe for concurrent use.
type Call struct {
	use
	id      record.ID
	session *Session
	gated   *gate.Call
	request []byte // the call as MCP would spell it, for the console
	ctx     context.Context
	cancel  context.CancelFunc

	// allowed is closed once the agent may run the call. The fields after it do not change from then on.
	allowed          chan struct{}
	prepared         preparation
	allowance        agent.Answer
	answeredByPerson bool
	ticket           *ticket
	// reported is closed once the agent has given the result, or never will. Report is then set, or else abandoned says why not.
	reported  chan struct{}
	reporting sync.Once
	report    *agent.Event
	abandoned string

	mu    sync.Mutex
	ended bool
	// notes are for the model, and lastWord is what the hook that waits for the end of the call says.
	notes    []string
	lastWord agent.Answer
}

func newCall(s *Session, u use) *Call {
	c := &Call{use: u, id: record.NewID(), session: s, allowed: make(chan struct{}), reported: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	params := wire.Object{}.With("name", wire.Quote(u.event.Tool)).With("arguments", u.event.Input)
	c.request = wire.Frame{Method: wire.MethodCallTool, Body: params}.Line()
	arrival := record.Call{ID: c.id, Time: time.Now(), Client: u.agent.Name, Method: wire.MethodCallTool, RequestSize: len(c.request)}
	c.gated = s.Begin(arrival, subjectFirst(u.event.Input), gate.Hook{})
	c.gated.Describe(u.agent.Name, u.event.Tool)
	return c
}

// ID is that of the call's record.
func (c *Call) ID() record.ID { return c.id }

// Context ends with the call.
func (c *Call) Context() context.Context { return c.ctx }

// Gated returns the gate's side of the call.
func (c *Call) Gated() *gate.Call { return c.gated }

// Exchange is the call as the traffic shows it while it is in flight.
func (c *Call) Exchange() *traffic.Exchange {
	return &traffic.Exchange{Call: c.gated.Record(), Request: c.request}
}

// Prepare works out what the call would do under a policy. Its work lets the agent run it, and returns the agent's report.
func (c *Call) Prepare(p *policy.Policy) (policy.Action, local.Work, error) {
	s := c.session
	sh := s.host.options.Shell()
	if sh == nil {
		return policy.Action{Effect: policy.Effect{Complete: true}}, local.Work{}, errors.New("mcpconsole's shell is stopped. Tell the user.")
	}
	rights := func() []approvals.Need { return p.Rights(s.Standing()) }
	call := local.Call{Policy: p, Session: s.ID(), Client: c.agent.Name, Place: s.Place(), Rights: rights}
	prepared, err := c.prepare(sh, call)
	work := prepared.Work
	work.Run = func(ctx context.Context, permit local.Permit) (json.RawMessage, error) {
		return c.run(ctx, prepared, permit)
	}
	return prepared.actionOf(c.use), work, err
}

func (c *Call) run(ctx context.Context, prepared preparation, permit local.Permit) (json.RawMessage, error) {
	c.prepared = prepared
	c.answeredByPerson = permit.Scope != ""
	c.allowance = agent.Answer{Decision: agent.Allow, Changes: prepared.changes}
	if prepared.isRunByHost() {
		c.ticket = newTicket()
		c.allowance.Changes = map[string]string{"command": c.replacement()}
	}
	close(c.allowed)
	defer time.AfterFunc(reportTimeout, func() { c.giveUp("The agent has reported no result.") }).Stop()
	if c.ticket != nil {
		if result, ran := c.runLine(ctx, permit); ran {
			return result, nil
		}
	}
	select {
	case <-c.reported:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if permit.Checkpoint != nil {
		notes := permit.Checkpoint.Record()
		c.mu.Lock()
		c.notes = notes
		c.mu.Unlock()
	}
	if c.report == nil {
		return nil, &gate.Refusal{Outcome: record.Cancelled, Words: c.abandoned + " The call may or may not have run."}
	}
	return resultOf(c.report.Result, c.report.Failed), nil
}

// resultOf gives an agent's report the form of an MCP result, which the scanner and the console know.
func resultOf(text string, failed bool) json.RawMessage {
	return wire.Encode(wire.Fields{"content": []wire.Fields{{"type": "text", "text": text}}, "isError": failed})
}

// isRepeatedBy reports whether an event asks about this very call again, as Codex does about a patch that it finds in a command.
func (c *Call) isRepeatedBy(event *agent.Event) bool {
	return event.Call != "" && event.Call == c.event.Call && !chans.IsClosed(c.reported) && c.agent.DoesTheSame(c.event, event)
}

// awaitsReportOf reports whether the call is allowed, and is the one that an event is about. Not every event has the call's id.
func (c *Call) awaitsReportOf(event *agent.Event) bool {
	switch {
	case !chans.IsClosed(c.allowed) || chans.IsClosed(c.reported):
		return false
	case event.Call != "" && c.event.Call != "":
		return event.Call == c.event.Call
	}
	return c.agent.DoesTheSame(c.event, event) || c.agent.DoesTheSame(c.event.Changed(c.allowance.Changes), event)
}

// awaitDecision returns the answer for the hook before the call. If that hook goes first, the call is withdrawn.
func (c *Call) awaitDecision(ctx context.Context) agent.Answer {
	select {
	case <-c.allowed:
	case <-c.ctx.Done():
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		c.Fail(record.Cancelled, errors.New("The agent withdrew this call."))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return deny(c.lastWord.Words)
	}
	return c.allowance
}

// takeReport returns the answer for the hook after the call, once its changes are recorded and its result is scanned.
func (c *Call) takeReport(ctx context.Context, event *agent.Event) agent.Answer {
	c.reporting.Do(func() {
		c.report = event
		close(c.reported)
	})
	if c.goesOnInBackground() {
		return agent.Answer{}
	}
	select {
	case <-c.ctx.Done():
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastWord
}

// giveUp ends a call of which the agent will report nothing. A line that the host runs goes on while the agent keeps its process.
func (c *Call) giveUp(why string) {
	if !chans.IsClosed(c.allowed) {
		c.Fail(record.Cancelled, errors.New("The agent withdrew this call."))
	}
	c.reporting.Do(func() {
		c.abandoned = why
		close(c.reported)
	})
}

// interrupt ends a call whose session is ending.
func (c *Call) interrupt(by approvals.Decider) {
	if chans.IsClosed(c.allowed) {
		c.Fail(record.Cancelled, fmt.Errorf("the session was ended by %s; the call may or may not have taken effect", by))
		return
	}
	denial := gate.Denial(approvals.Decision{By: by})
	if by == approvals.ByShutdown {
		denial = fmt.Errorf("%w %s", denial, startTheConsole)
	}
	c.Fail(record.Denied, denial)
}

// Fail ends the call, and tells the model why.
func (c *Call) Fail(outcome record.Outcome, err error) {
	words := c.session.host.options.Policy().Mask(err.Error())
	answer := agent.Answer{Words: words}
	if outcome == record.Withheld {
		answer.Decision = agent.Deny
	}
	c.end(outcome, resultOf(words, true), answer)
}

// Finish ends a call whose result the model may see.
func (c *Call) Finish(outcome record.Outcome, reply *wire.Frame) {
	c.mu.Lock()
	answer := agent.Answer{Words: strings.Join(c.notes, " ")}
	c.mu.Unlock()
	c.end(outcome, reply.Raw, answer)
}

// end records the call. Only its first use has any effect.
func (c *Call) end(outcome record.Outcome, result []byte, lastWord agent.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	c.ended = true
	c.lastWord = lastWord
	host := c.session.host
	reply := wire.Frame{Body: wire.Members(result)}.Line()
	host.Traffic.Add(&traffic.Exchange{Call: c.gated.Finish(outcome, result, len(reply)), Request: c.request, Reply: reply})
	c.session.forget(c)
	c.cancel()
	host.options.Changes.Soon()
}
