package engine

import (
	"errors"
	"fmt"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

func (c *call) succeed(result wire.Object) { c.finish(record.OK, &wire.Frame{Body: result}) }

// fail tells a model in a tool error, which it can read, and otherwise uses a JSON-RPC error.
func (c *call) fail(outcome record.Outcome, err error) {
	if _, protocol := errors.AsType[*wire.Error](err); c.isTool() && !protocol {
		c.finish(outcome, &wire.Frame{Body: wire.ToolError(c.engine.mask(err.Error()))})
	} else {
		c.finish(outcome, new(wire.Failure(nil, err)))
	}
}

// interrupt ends a call whose session has ended.
func (c *call) interrupt(why ending) {
	switch {
	case c.listening():
		if why == dismissal {
			c.succeed(wire.Object{}.With("_meta", wire.Object{}.With(wire.MetaSubscription, c.request.ID).JSON()))
		}
		// Left unanswered, a bridge opens it again with the next host.
		c.finish(record.Cancelled, nil)
	case c.snapshot().Outcome == record.Waiting && !c.hasRun():
		c.withdraw(why)
	default:
		c.fail(record.Cancelled, fmt.Errorf("%w; the call may or may not have taken effect", why))
	}
}

// send passes a notification or a request to whoever waits for the call.
func (c *call) send(frame wire.Frame) { c.sendLine(frame.Line()) }

func (c *call) sendLine(line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done && c.to.stream != nil {
		c.to.stream.Send(line)
	}
}

// finish sends the call's reply, if it has one, and records it. Only the first counts.
func (c *call) finish(outcome record.Outcome, reply *wire.Frame) {
	c.mu.Lock()
	if c.done {
		c.mu.Unlock()
		return
	}
	c.done = true
	var line []byte
	if reply != nil {
		c.translate(reply)
		reply.ID = c.to.id
		line = reply.Line()
	}
	now := time.Now()
	c.session.freeID(c, c.to.key)
	// The client need not wait for the record. A shutdown does, on the lock.
	if c.to.stream != nil {
		c.to.stream.Finish(line)
	} else {
		c.input.final = reply
	}
	c.record.Outcome, c.record.Duration, c.record.ReplySize = outcome, now.Sub(c.record.Time), len(line)
	c.store(reply, line)
	sent := c.sent
	c.mu.Unlock()

	if c.cancel(); sent != nil {
		c.target.backend.link.Cancel(sent, "the call was "+string(outcome))
	}
	c.session.forget(c, now)
}

// translate fits a reply to the client's era.
func (c *call) translate(reply *wire.Frame) {
	switch {
	case !c.client.modern:
		// The legacy era allows only an object, and servers also give the value as text.
		if structured := reply.Body.Get("structuredContent"); structured != nil && !wire.IsObject(structured) {
			reply.Body = reply.Body.Without("structuredContent")
		}
	case reply.Error == nil:
		reply.Body = wire.Modernise(c.request.Method, reply.Body)
	case wire.DecodeError(reply.Error).Code == wire.CodeLegacyNotFound:
		reply.Error = wire.Members(reply.Error).With("code", wire.Encode(wire.CodeInvalidParams)).JSON()
	}
}
