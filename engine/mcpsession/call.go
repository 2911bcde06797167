package mcpsession

import (
	"context"
	"errors"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/local"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// ErrMustWait is returned by a method that would have had to wait, and was told not to.
var ErrMustWait = errors.New("the call would have to wait")

// A Call is a request that has a server do something. Every one passes the gate.
//
// One goroutine at a time takes it through [Call.Route], [Call.Prepare], [Call.AwaitTurn] and [Call.Send].
// Any other may end it meanwhile.
type Call struct {
	*Request
	check func(mcphttp.Params) error
	turn  *turn
	// subscription is the one that the call adds a resource to, if that is what it does.
	subscription *subscription
	target       target
	// approved is set by Send, and rounds counts how often the call has been sent again with the client's input.
	approved Approved
	rounds   int
	// forwarded are the params that were last sent, and needsTask is true if the server has refused to answer without a task.
	forwarded wire.Object
	needsTask bool
	// released, if set, is closed when the call has ended and let go of all that it held.
	released chan struct{}

	// The rest is guarded by Request.mu.
	sent   *servers.Request // nil unless sentTo owes it a reply
	sentTo servers.Backend
	result *servers.Result // nil until a hosted server has answered
	input  pendingInput
}

// start hands the call to the host, or ends it if the session can take no more.
func (c *Call) start() error {
	s := c.session
	c.gated = s.gated.Begin(c.arrival, c.arguments(), watchedCaller{c})
	c.cleanUp = c.release
	if server := c.expectedServer(); server != nil {
		c.turn = s.order.join(server.Name())
	}
	if err := s.track(c.Request, c.to.key); err != nil {
		c.gated.Discard()
		c.turn.leave()
		return err
	}
	s.host.Changes.Soon()
	s.host.Perform(c)
	return nil
}

// release lets go of all that an ended call held.
func (c *Call) release(outcome record.Outcome) {
	c.turn.leave()
	c.mu.Lock()
	sent := c.sent
	backend := c.sentTo
	result := c.result
	c.mu.Unlock()
	if result != nil {
		c.target.server().CheckResult(result)
	}
	if sent != nil {
		backend.Cancel(sent, "the call was "+string(outcome))
	}
	if sub := c.subscription; sub != nil && sub.uri != "" && outcome != record.OK {
		c.session.unsubscribe(sub)
	}
	if c.released != nil {
		close(c.released)
	}
}

// arguments are what is scanned, shown and recorded of a call.
func (c *Call) arguments() []byte {
	params := c.frame.Body
	hasMore := slices.ContainsFunc(params, func(m wire.Member) bool {
		return string(m.Key) != "name" && string(m.Key) != "arguments" && string(m.Key) != "_meta"
	})
	if !c.callsTool() || hasMore {
		return params.Without("_meta").JSON()
	}
	return c.toolArguments()
}

func (r *Request) toolArguments() []byte {
	if arguments := r.frame.Body.Get("arguments"); arguments != nil && string(arguments) != "null" {
		return arguments
	}
	return []byte("{}")
}

// OnlyLooks reports whether the call is a completion or a subscription. Those return no content, and a client
// sends a completion for each key that its user presses, so their arguments raise neither alerts nor prompts.
func (c *Call) OnlyLooks() bool {
	return c.frame.Method == wire.MethodComplete || c.subscription != nil
}

// Prepare has a routed call's backend work out what it would do under a policy, and returns the action for that
// policy to judge. An error refuses the call, but the action is still worth judging, for a rule that denies it.
func (c *Call) Prepare(p *policy.Policy) (action policy.Action, work local.Work, err error) {
	action = policy.Action{Server: c.target.server().Name(), Arguments: c.gated.Arguments()}
	if c.OnlyLooks() {
		action.Effect = policy.Effect{Verdict: record.VerdictRead, Complete: true}
	}
	if !c.callsTool() {
		return action, work, nil
	}
	action.Tool = c.target.entry
	if c.check != nil {
		if err := c.check(action.Tool.Bindings); err != nil {
			return action, work, err
		}
	}
	arguments := c.toolArguments()
	if !wire.IsObject(arguments) {
		return action, work, wire.Errorf(wire.CodeInvalidParams, "arguments must be an object")
	}
	work, err = c.target.backend.Prepare(local.Call{
		Policy: p, Session: c.session.ID(), Place: c.session.Place(), Tool: action.Tool.Name, Arguments: arguments,
		Client: c.client.name, Rights: func() []approvals.Need { return p.Rights(c.session.gated.Standing()) },
	})
	action.Effect = work.Effect
	return action, work, err
}

// AwaitTurn returns once the session's earlier calls of the same server have been sent, or wait for the operator.
func (c *Call) AwaitTurn(mayWait bool) error {
	switch {
	case c.turn.enter(allowed):
		return nil
	case !mayWait:
		return ErrMustWait
	}
	return c.turn.await(c.ctx)
}

// AwaitTurnToAsk implements [gate.Caller]. Prompts come in the order of their calls.
func (c *Call) AwaitTurnToAsk(ctx context.Context) error {
	if c.hasRun() {
		return nil // It asks about its result.
	}
	return c.turn.await(ctx)
}

// Prompted implements [gate.Caller]. Later calls do not wait while a person thinks about this one.
func (c *Call) Prompted(waiting bool) {
	if waiting {
		c.turn.enter(prompted)
	} else {
		c.turn.enter(allowed)
	}
}

// CanElicit implements [gate.Caller].
func (c *Call) CanElicit() bool { return c.client.can("elicitation") }

// Elicit implements [gate.Caller].
func (c *Call) Elicit(ctx context.Context, question string) bool {
	allow := wire.Fields{"type": "boolean", "title": "Allow this call"}
	schema := wire.Fields{"type": "object", "properties": wire.Fields{"allow": allow}, "required": []string{"allow"}}
	params := wire.Fields{"message": question, "requestedSchema": schema}.Object()
	reply := c.askClient(ctx, wire.Frame{Method: "elicitation/create", Body: params})
	return reply.Body.Text("action") == "accept" && reply.Body.Object("content").True("allow")
}

// CallByHand sends one request for the operator, in a session of its own, and returns its id when it has ended.
func (ss *Sessions) CallByHand(ctx context.Context, place project.Place, server string, frame wire.Frame) (record.ID, error) {
	s, err := ss.Open(SessionOptions{Transport: record.ViaConsole, Servers: catalog.Select(server), Place: place})
	if err != nil {
		return 0, err
	}
	defer s.Close()
	operator := &client{info: wire.Encode(wire.Fields{"name": "operator", "version": ss.options.Version}), revision: wire.LatestLegacy}
	s.introduce(operator)
	c := &Call{Request: s.requestFrom(operator, Inbound{Frame: frame, Stream: discard{}}, nil), released: make(chan struct{})}
	if err := c.start(); err != nil {
		return 0, err
	}
	select {
	case <-c.released:
		if called, err := ss.options.Servers.Find(server); err == nil {
			called.AwaitChecks() // The operator opens the call at once, and should see all that is wrong with it.
		}
		return c.ID(), nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
