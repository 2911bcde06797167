package engine

import (
	"errors"
	"fmt"
	"strconv"

	"mcpconsole/approvals"
	"mcpconsole/engine/local"
	"mcpconsole/engine/record"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// forward sends the call to its server, changing only names and what the eras spell differently.
func (c *call) forward(params wire.Object) {
	s, link, entry := c.target.instance.server, c.target.backend.link, c.target.entry
	request := &upstream.Request{Frame: c.request, Session: c.session.id, Timeout: s.settings.Load().Timeout, Caller: c}
	if entry != nil {
		request.Bindings = entry.Bindings
		if name := wire.Quote(entry.Name); c.request.Method == "completion/complete" {
			params = params.With("ref", params.Object("ref").With("name", name).JSON())
		} else if c.only == "" {
			params = params.With("name", name)
		}
	}
	request.Frame.Body, request.Meta = params, c.metaFor(link)

	if !c.setOff(request) {
		return
	}
	if link.Send(request); c.ctx.Err() != nil {
		link.Cancel(request, "the call was cancelled")
	}
}

func (c *call) metaFor(link *upstream.Link) wire.Object {
	if !link.Modern() {
		return c.meta.Without(wire.MetaRevision, wire.MetaClient, wire.MetaCapabilities, wire.MetaLogLevel)
	}
	meta := c.meta.With(wire.MetaCapabilities, c.target.instance.server.passable(c.client.capabilities).JSON())
	if c.client.modern {
		return meta
	}
	meta = meta.With(wire.MetaRevision, wire.Quote(wire.Modern))
	if wire.IsObject(c.client.info) {
		meta = meta.With(wire.MetaClient, c.client.info)
	}
	if c.client.logLevel != "" {
		meta = meta.With(wire.MetaLogLevel, wire.Quote(c.client.logLevel))
	}
	return meta
}

// Reply implements upstream.Caller.
func (c *call) Reply(reply wire.Frame) {
	b, s := c.target.backend, c.session
	b.useful.Store(true)
	c.mu.Lock()
	c.sent = nil
	c.mu.Unlock()
	if b.Capabilities.Get("resources") != nil {
		s.mu.Lock()
		s.lastResources = c.target.instance.server
		s.mu.Unlock()
	}
	if reply.Error == nil && inputRequired(reply.Body) && !c.passInputRequired(reply.Body) {
		return
	}
	c.release(reply)
}

// Fail implements upstream.Caller.
func (c *call) Fail(err error) {
	i := c.target.instance
	words := fmt.Sprintf("server %s did not answer: %v.", i.server.name, err)
	if _, exited := errors.AsType[*upstream.ExitError](err); exited {
		words += " The call may or may not have taken effect, and was not repeated." +
			quoteStderr(c.engine.logs.LastStderr(i.server.name, c.target.backend.started, stderrLines))
	} else if _, late := errors.AsType[*upstream.TimeoutError](err); late {
		i.Problem("timeout", fmt.Sprintf("A call of %q got %v, and was cancelled. If it needs longer, raise `timeout`.", c.snapshot().Tool, err))
	}
	c.fail(record.Error, errors.New(c.engine.mask(words)))
}

// Notify implements upstream.Caller.
func (c *call) Notify(frame wire.Frame) {
	if frame.Method != "notifications/progress" {
		if c.client.wants(&frame) {
			c.send(frame)
		}
		return
	}
	c.mu.Lock()
	token, waited := c.to.progressToken, c.progress
	c.mu.Unlock()
	if token == nil {
		return
	}
	frame.Body = frame.Body.With(wire.MetaProgress, token)
	// Progress must rise, so the server's own goes on from where the host's left off.
	for _, key := range [...]string{"progress", "total"} {
		if value, err := strconv.ParseFloat(string(frame.Body.Get(key)), 64); err == nil && waited > 0 {
			frame.Body = frame.Body.With(key, wire.Encode(value+waited+1))
		}
	}
	c.send(frame)
}

// release scans a reply and lets it go, unless it is to be held.
func (c *call) release(reply wire.Frame) {
	policy, outcome := c.engine.policy.Load(), outcomeOfReply(&reply)
	if tool := c.target.entry; c.isTool() && outcome == record.OK && !inputRequired(reply.Body) && c.target.backend.link != nil {
		tool.CheckResult(reply.Body, func(err error) {
			c.target.instance.Problem("output "+tool.Name, fmt.Sprintf("A result of %.80q breaks its outputSchema: %v.", tool.Name, err))
		})
	}
	if c.alert("result", policy.scanner.Result(reply.Raw)) && policy.Threats.Hold {
		go c.withhold(reply)
		return
	}
	c.finish(outcome, &reply)
}

func outcomeOfReply(reply *wire.Frame) record.Outcome {
	if reply.Error != nil || reply.Body.True("isError") {
		return record.Error
	}
	return record.OK
}

// withhold has a flagged result wait for the operator. The call has run, so a repeat gets this result and does not run it again.
func (c *call) withhold(reply wire.Frame) {
	key := c.key([]byte("result"))
	c.session.expect(key, repeat{withheld: &reply})
	need := approvals.Need{Kind: approvals.EachTime, Subject: "pass on a result that raised an alert", Why: `the call has run, and threats.mode is "hold"`}
	_, err := c.ask(local.Plan{}, []approvals.Need{need}, key)
	if errors.Is(err, errStillWaiting) {
		c.fail(record.Withheld, errors.New("The call has run, and its result is still waiting for the operator in mcpconsole. Repeat this call, unchanged, to get it; it will not run again."))
		return
	}
	if c.session.claim(key); err != nil {
		c.fail(record.Withheld, fmt.Errorf("The call has run, but its result raised an alert and was withheld. %w", err))
		return
	}
	c.finish(outcomeOfReply(&reply), &reply)
}

// resumeWithheld reports whether the call repeats one whose result is being held, and joins that wait.
func (c *call) resumeWithheld() bool {
	if !c.engine.Config().Threats.Hold {
		return false
	}
	earlier, found := c.session.claim(c.key([]byte("result")))
	if found {
		go c.withhold(*earlier.withheld)
	}
	return found
}
