package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/local"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/record"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// A call is one request from a client, from its arrival to its record.
type call struct {
	engine  *Engine
	session *Session
	client  *client
	request wire.Frame
	meta    wire.Object
	only    string
	check   func(mcphttp.Params) error
	ctx     context.Context // ends with the call
	cancel  context.CancelFunc

	// target is set once the call is routed, before anything else reads it.
	target target
	needs  []approvals.Need
	rounds int

	mu sync.Mutex
	// ran is when it passed the gate.
	ran    time.Time
	done   bool
	record record.Call
	server *server
	to     addressee
	sent   *upstream.Request
	// progress is the last value that the host reported while the call waited.
	progress  float64
	input     *input
	alerts    []record.Alert
	decisions []record.Decision
}

// An addressee is who waits for the reply. A modern client's repeat takes the place of its first request.
type addressee struct {
	stream        Stream
	id            []byte
	key           string // the id, for maps
	progressToken []byte
}

func (s *Session) newCall(in Inbound) (*call, error) {
	frame := in.Frame
	frame.Body = frame.Body.Without("task") // so the server answers the call itself, and the result is scanned
	meta := frame.Body.Object("_meta")
	client, err := s.clientOf(frame.Method, meta)
	if err != nil {
		return nil, err
	}
	c := &call{
		engine: s.engine, session: s, client: client, request: frame, meta: meta, only: s.options.Server, check: in.Check,
		to: addressee{in.Stream, frame.ID, string(frame.ID), meta.Get(wire.MetaProgress)},
		record: record.Call{
			ID: record.NewID(), Time: time.Now(), Session: s.id, Client: client.name,
			Method: frame.Method, Outcome: record.Running, RequestSize: len(frame.Raw),
		},
	}
	if !c.audited() {
		c.record.Method = s.engine.label(frame.Method)
	}
	if s.options.Stateless {
		c.only = in.Server
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

func (c *call) isTool() bool { return c.request.Method == "tools/call" }

// audited reports whether the call makes a server do something for a client.
func (c *call) audited() bool {
	return c.isTool() || c.request.Method == "resources/read" || c.request.Method == "prompts/get"
}

// start takes the call down the path: on this goroutine if nothing has to wait.
func (c *call) start() {
	c.engine.changes.note()
	if c.session.paused() == nil {
		if to, err := c.route(false); err == nil && to.backend.link != nil {
			c.target = to
			c.proceed(false)
			return
		}
	}
	go func() {
		err := c.waitOutPause()
		if err == nil {
			c.target, err = c.route(true)
		}
		if err != nil {
			c.fail(outcomeOf(err), err)
			return
		}
		c.proceed(true)
	}()
}

// proceed judges a routed call, gates it, and runs it.
func (c *call) proceed(mayWait bool) {
	plan, err := c.judge()
	c.needs = plan.Needs
	switch {
	case err != nil:
		c.fail(record.Refused, err)
	case c.resumeWithheld():
	case len(plan.Needs) == 0 && plan.Verdict == verdictRead && c.target.backend.link != nil:
		c.forward(c.request.Body)
	case mayWait:
		c.gateAndRun(plan)
	default:
		go c.gateAndRun(plan)
	}
}

func (c *call) gateAndRun(plan local.Plan) {
	permit, missing, err := c.gate(plan)
	if err == nil && len(missing) > 0 {
		err = c.recheck()
	}
	switch {
	case err != nil && plan.Refusal != nil:
		c.finish(outcomeOf(err), &wire.Frame{Body: wire.Members(plan.Refusal(c.engine.mask(err.Error()), missing))})
	case err != nil:
		c.fail(outcomeOf(err), err)
	case c.target.backend.link != nil:
		c.forward(c.request.Body)
	default:
		c.runLocally(plan, permit)
	}
}

// recheck makes sure, after a person has thought, that what was approved is what will run.
func (c *call) recheck() error {
	if err := c.waitOutPause(); err != nil {
		return err
	}
	was := c.target
	now, err := c.route(true)
	switch {
	case err != nil:
		return err
	case now.instance.server != was.instance.server, was.entry != nil && now.entry.Digest != was.entry.Digest:
		return errors.New("the tool changed while the call waited, so it did not run; call it again")
	case was.backend.local != nil && now.backend != was.backend:
		return errors.New("the server was restarted or reconfigured while the call waited, so it did not run; call it again")
	case c.isTool() && c.denied(now):
		return errDeniedByRule
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.target = now
	return nil
}

func (c *call) runLocally(plan local.Plan, permit local.Permit) {
	if !c.setOff(nil) {
		return
	}
	c.target.backend.running.RLock()
	defer c.target.backend.running.RUnlock()
	ctx, cancel := c.target.instance.server.withTimeLimit(c.ctx)
	defer cancel()
	if plan.GrantOnly && permit.Scope == approvals.Once {
		c.engine.desk.Lend(c.session.id, plan.Needs)
	}
	permit.Progress = func(done, total float64, message string) {
		params := wire.Fields{"progress": done, "message": message}
		if total > 0 {
			params["total"] = total
		}
		c.Notify(wire.Frame{Method: "notifications/progress", Body: params.Object()})
	}
	result, err := plan.Run(ctx, permit)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		c.fail(record.Error, err)
		return
	}
	if reply := (wire.Frame{Body: wire.Members(result), Raw: result}); plan.Verdict == verdictRefused {
		c.finish(record.Refused, &reply)
	} else {
		c.release(reply)
	}
}

// setOff reports whether the call is still wanted, and if so counts it as running.
func (c *call) setOff(request *upstream.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done {
		c.ran, c.sent = cmp.Or(c.ran, time.Now()), request
	}
	return !c.done
}

func (c *call) hasRun() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.ran.IsZero()
}

// describe notes whom the call is for.
func (c *call) describe(s *server, name string) {
	name = c.engine.label(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.server, c.record.Server, c.record.Tool = s, s.name, name
}
