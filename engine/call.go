package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/local"
	"mcpconsole/engine/mcpsession"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// perform takes a call through every stage, in order. It does not block.
func (e *Engine) perform(asked request) {
	c := &call{request: asked, gated: asked.Gated(), engine: e}
	c.undo.call = c
	c.after = []stage{
		(*call).recordChanges, // undo: find what the call has changed
		(*call).scanResult,    // gate: raise alerts for what came back
		(*call).holdResult,    // gate: wait for the operator, if an alert and the configuration say so
		(*call).replyAndAudit, // mcpsession: answer the client; gate: complete the record
	}
	arriving := []stage{
		(*call).waitOutPause, // gate: wait while the operator has paused the session
		(*call).findProject,  // mcpsession: ask for the client's roots, if the session has no project
		(*call).route,        // mcpsession, servers: find the running server and its tool
	}
	c.fromJudging = []stage{
		(*call).judge,            // policy: work out what the call would do, and what it needs; gate: raise alerts for that
		(*call).resumeHeldResult, // gate: a repeat of a call whose result is held does not run again
		(*call).foreseeUndo,      // undo, policy: what could not be undone needs more
		(*call).authorize,        // gate: use grants, ask the operator for the rest, and commit the decision
		(*call).awaitTurn,        // mcpsession: keep the order in which the client sent its calls
		(*call).recheck,          // after a wait, make sure that what was allowed is still what would run
		(*call).takeCheckpoint,   // undo: save all that the call may change
		(*call).run,              // servers: send it; the reply goes through the stages in c.after
	}
	c.proceed(slices.Concat(arriving, c.fromJudging), false)
}

// A request is a call as it came in: an [mcpsession.Call], which documents these methods, or an [agentCall].
type request interface {
	Context() context.Context
	Gated() *gate.Call
	Identify()
	FindProject(mayWait bool) error
	Route(mayWait bool) error
	Reroute() error
	OnlyLooks() bool
	ClientHasRoots() bool
	Prepare(*policy.Policy) (policy.Action, local.Work, error)
	Round() string
	AwaitTurn(mayWait bool) error
	Send(mcpsession.Approved)
	Fail(record.Outcome, error)
	Finish(record.Outcome, *wire.Frame)
}

// A stage is one step of a call. If it would have to wait and may not, it changes nothing and returns
// [mcpsession.ErrMustWait]. Any other error ends the call.
type stage func(c *call, mayWait bool) error

// errResumed says that a stage has set the call on another course, and the stages after it are not to run.
var errResumed = errors.New("the call goes on elsewhere")

// A call is what the stages pass on to each other.
type call struct {
	request
	gated  *gate.Call
	engine *Engine
	// fromJudging are the stages that a call goes through again if its checkpoint fails.
	fromJudging, after []stage

	policy   *policy.Policy // under which the call was judged
	alerted  bool           // by its arguments
	action   policy.Action
	work     local.Work
	plan     policy.Plan
	decision approvals.Decision
	// delayed is true if the call has waited for a person or for its turn since it was judged.
	delayed bool
	undo    checkpoint
	reply   wire.Frame
	held    bool // the reply waits for the operator
}

// proceed runs the stages on this goroutine for as long as none has to wait, because that goroutine also reads
// other frames. It moves to a goroutine of its own for the first that does. Most calls never need one.
func (c *call) proceed(stages []stage, mayWait bool) {
	for at, next := range stages {
		err := next(c, mayWait)
		switch {
		case err == nil:
			continue
		case errors.Is(err, mcpsession.ErrMustWait):
			go c.proceed(stages[at:], true)
		case !errors.Is(err, errResumed):
			c.refuse(err)
		}
		return
	}
}

// refuse ends a call that cannot go on, in the form that its server gives to refusals if it has one.
func (c *call) refuse(err error) {
	outcome := gate.OutcomeOf(err)
	if c.plan.Verdict == record.VerdictRefused {
		outcome = record.Refused
	}
	switch {
	case c.work.Refusal != nil && outcome != record.Withheld:
		result := c.work.Refusal(outcome, c.policy.Scanner.MaskKeys(err.Error()), c.plan.Missing)
		c.Finish(outcome, &wire.Frame{Body: wire.Members(result)})
	default:
		c.Fail(outcome, err)
	}
}

func (c *call) waitOutPause(mayWait bool) error {
	switch {
	case mayWait:
		c.Identify()
		return c.gated.WaitOutPause(c.Context())
	case c.gated.Session().Paused():
		return mcpsession.ErrMustWait
	}
	return nil
}

func (c *call) findProject(mayWait bool) error { return c.FindProject(mayWait) }

func (c *call) route(mayWait bool) error { return c.Route(mayWait) }

func (c *call) judge(bool) error {
	isFirstTime := c.policy == nil
	c.policy = c.engine.Policy()
	action, work, unfit := c.Prepare(c.policy)
	if isFirstTime && !c.OnlyLooks() {
		c.alerted = c.gated.ScanAction(c.policy, action.Effect)
	}
	action.Alerted = c.alerted
	plan, denied := c.policy.Judge(c.gated.Session().Standing(), action)
	// A rule that denies the tool comes first, so that the model learns nothing more about that tool.
	err := cmp.Or(denied, unfit)
	if err != nil {
		plan.Verdict = record.VerdictRefused
	}
	c.action = action
	c.work = work
	c.plan = plan
	c.gated.Judged(plan.Effect, denied)
	return err
}

func (c *call) resumeHeldResult(bool) (err error) {
	line := c.gated.TakeHeldResult()
	if line == nil {
		return nil
	}
	if c.reply, err = wire.Parse(line); err != nil {
		return err
	}
	c.held = true
	c.proceed(c.after, false)
	return errResumed
}

func (c *call) authorize(mayWait bool) (err error) {
	if !mayWait && !c.plan.Harmless() {
		return mcpsession.ErrMustWait
	}
	c.delayed = len(c.plan.Missing) > 0
	request := gate.Request{Plan: c.plan, Round: c.Round(), Effects: c.work.Effects, Preview: c.work.Preview, Undo: c.undoSentence}
	if c.delayed && c.work.Run == nil && c.action.Tool != nil {
		request.Effects = c.hostedEffects
	}
	c.decision, err = c.gated.Authorize(c.Context(), request)
	return err
}

func (c *call) awaitTurn(mayWait bool) error {
	if c.AwaitTurn(false) == nil {
		return nil
	}
	c.delayed = true
	return c.AwaitTurn(mayWait)
}

func (c *call) recheck(mayWait bool) error {
	switch {
	case !c.delayed:
		return nil
	case !mayWait:
		return mcpsession.ErrMustWait
	}
	if err := c.gated.WaitOutPause(c.Context()); err != nil {
		return err
	}
	if err := c.Reroute(); err != nil {
		return err
	}
	// The configuration, the grants and the files may all have changed.
	before := c.plan
	if err := c.judge(mayWait); err != nil || c.plan.Verdict == record.VerdictRefused {
		return err
	}
	if err := c.foreseeUndo(mayWait); err != nil {
		return err
	}
	if !before.StillAllows(c.plan) {
		return errors.New("what this call would do, or what it needs, changed while it waited, so it did not run; call it again")
	}
	return nil
}

func (c *call) run(bool) error {
	approved := mcpsession.Approved{Plan: &c.plan, Work: &c.work, Replied: func(reply wire.Frame) {
		c.reply = reply
		c.proceed(c.after, false)
	}}
	if c.work.Run != nil {
		rights := c.policy.Rights(c.gated.Session().Standing())
		granted := slices.Concat(rights, c.plan.Needs)
		permit := &local.Permit{Granted: granted, Scope: c.decision.Scope, Unconfined: c.decision.Unconfined}
		connections := c.gated.Connections(c.plan)
		permit.Connect = c.engine.connector(connections)
		permit.ReadsSecrets = c.plan.ReadsSecrets
		permit.FailedLater = c.failLater
		permit.Outlive = connections.Outlive
		if c.undo.taken != nil {
			c.undo.rights = rights
			permit.Checkpoint = &c.undo
		}
		approved.Permit = permit
	}
	c.Send(approved)
	return nil
}

func (c *call) scanResult(mayWait bool) error {
	p := c.engine.Policy()
	switch {
	case c.held || c.plan.Verdict == record.VerdictRefused:
		// A held result has been scanned before, and a refusal is in the host's own words.
	case !mayWait && p.Scanner.ResultTime(len(c.reply.Raw)) > c.longestInlineScan():
		return mcpsession.ErrMustWait
	default:
		c.held = c.gated.ScanResult(p, c.reply.Raw)
	}
	return nil
}

// longestInlineScan is how long a scan may hold up the goroutine that reads a server's other replies.
// Moving to another goroutine costs about 15 µs, which is worth paying sooner if other calls wait.
func (c *call) longestInlineScan() time.Duration {
	if c.engine.gate.InFlight() > 1 {
		return 50 * time.Microsecond
	}
	return 200 * time.Microsecond
}

func (c *call) holdResult(mayWait bool) error {
	switch {
	case !c.held:
		return nil
	case !mayWait:
		return mcpsession.ErrMustWait
	}
	return c.gated.HoldResult(c.Context(), c.reply.Line())
}

func (c *call) replyAndAudit(bool) error {
	outcome := record.OK
	if c.plan.Verdict == record.VerdictRefused {
		outcome = record.Refused
	} else if c.reply.Failed() {
		outcome = record.Error
	}
	c.Finish(outcome, &c.reply)
	return nil
}
