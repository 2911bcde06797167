package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
)

// A Request asks for a judged call to go ahead.
type Request struct {
	policy.Plan
	// Round, if set, says that the call continues an earlier one. It is the key that was given to [Call.AllowNextRound].
	Round string
	// Effects, if set, says what is at stake. It is called only if a person is asked.
	Effects func(context.Context) []approvals.Effect
	// Undo, if set, says what an undo could take back. It is told whether the call's effects are known.
	Undo func(known bool) (sentence string, loses bool)
	// Preview, if set, is a dry run that the operator may ask for.
	Preview func(context.Context) (string, error)

	// heldSize is that of the result which waits with the request, if one does.
	heldSize int
}

// Authorize returns once the call may run, with its approval on disk. It asks the operator for the
// needs that nothing else covers. Any error means that the call must not run.
func (c *Call) Authorize(ctx context.Context, request Request) (approvals.Decision, error) {
	if request.Harmless() {
		return approvals.Decision{Allow: true}, nil
	}
	if len(request.Missing) == 0 {
		if request.AllowedBy == approvals.ByGrant {
			c.gate.Grants.NoteUse(c.session.id, request.Needs)
		}
		decision := approvals.Decision{Allow: true, By: request.AllowedBy}
		return decision, denialFor(c.recordDecision(approvals.Answer{Decision: decision}, request.Needs))
	}

	request.Missing = c.withoutSecrets(request.Missing)
	key := c.key()
	decision, err := c.usePassOrAsk(ctx, request, key)
	if err == nil && request.GrantOnly && decision.Scope == approvals.Once {
		c.grantForAnyCall(request.Missing)
	}
	return decision, err
}

func (c *Call) usePassOrAsk(ctx context.Context, request Request, key string) (approvals.Decision, error) {
	keys := []string{key}
	if request.Round != "" {
		keys = append(keys, request.Round)
	}
	// A call that only asks ahead must not use up what an earlier one asked for.
	if !request.GrantOnly {
		keys = append(keys, approvals.AnyCall)
	}
	if answer, ok := c.gate.Grants.UseOnce(c.session.id, request.Missing, keys...); ok {
		return answer.Decision, denialFor(c.recordDecision(answer, request.Needs))
	}
	return c.askOperator(ctx, request, key)
}

// withoutSecrets makes a need that holds a secret ask each time, because a grant would keep the secret and show it.
func (c *Call) withoutSecrets(needs []approvals.Need) []approvals.Need {
	p := c.gate.options.Policy()
	needs = slices.Clone(needs)
	for at, need := range needs {
		if words := need.String(); need.Kind != approvals.EachTime && p.Mask(words) != words {
			needs[at] = approvals.Need{Kind: approvals.EachTime, Subject: words, Why: need.Why}
		}
	}
	return needs
}

func (c *Call) grantForAnyCall(needs []approvals.Need) {
	answer := approvals.Answer{Decision: approvals.Decision{Allow: true, By: approvals.ByGrant}}
	for _, need := range needs {
		if !need.AsksEveryTime() {
			c.gate.Grants.GrantOnce(c.session.id, approvals.Pass{Key: approvals.AnyCall, Needs: []approvals.Need{need}, Answer: answer})
		}
	}
}

// AllowNextRound lets the one call that continues this one, after the server has asked for input, have what this one was allowed.
func (c *Call) AllowNextRound(round string, plan policy.Plan) {
	c.gate.Grants.GrantOnce(c.session.id, approvals.Pass{
		Key: round, Needs: c.withoutSecrets(plan.Missing), Words: "continue " + c.summary(),
		Answer:  approvals.Answer{Decision: approvals.Decision{Allow: true, By: approvals.ByEarlierRound}},
		Expires: time.Now().Add(c.gate.options.Policy().Approvals.Expire),
	})
}

// summary names the call for the list of grants.
func (c *Call) summary() string {
	const maxLength = 120
	return "the call " + text.Ends(c.Headline(), maxLength)
}

// askOperator holds the call until a person decides. It returns an error unless the answer is yes.
func (c *Call) askOperator(ctx context.Context, request Request, key string) (approvals.Decision, error) {
	p := c.gate.options.Policy()
	prompt := c.prompt(p, request)
	prompt.Effects = effectsOf(ctx, p, request)
	if request.Undo != nil {
		prompt.Undo, prompt.CannotUndo = request.Undo(len(prompt.Effects) > 0)
		prompt.Undo = p.Mask(prompt.Undo)
	}
	if err := c.caller.AwaitTurnToAsk(ctx); err != nil {
		return approvals.Decision{}, err
	}
	c.setOutcome(record.Waiting)
	defer c.AwaitPerson()()
	if !c.gate.options.Attended(ctx) {
		return c.askClient(ctx, p, prompt)
	}

	defer c.keepWaiting()()
	question := approvals.Question{
		Request: prompt, Key: key, Summary: c.summary(), Hold: c.holdLeft(), Expire: p.Approvals.Expire,
		Size: len(c.arguments) + request.heldSize, Raised: c.gate.announce, Waiting: c.caller.Prompted,
		Record: func(asked approvals.Request, decision approvals.Decision) error {
			return c.recordDecision(approvals.Answer{Decision: decision, Request: asked.ID}, prompt.Needs)
		},
	}
	if request.Preview != nil {
		question.Preview = func(ctx context.Context) (string, error) {
			text, err := request.Preview(ctx)
			return c.gate.options.Policy().Mask(text), err
		}
	}
	answer, err := c.gate.Queue.Ask(ctx, question)
	switch {
	case errors.Is(err, approvals.ErrStillWaiting):
		return answer.Decision, errStillWaiting
	case err != nil:
		return answer.Decision, &Refusal{record.Refused, notRun + err.Error() + "."}
	case !c.hasDecision(answer.Request):
		// The call joined the prompt of an identical one, so the answer is not yet in its own record.
		err = denialFor(c.recordDecision(answer, prompt.Needs))
	}
	if !answer.Allow {
		err = Denial(answer.Decision)
	}
	return answer.Decision, err
}

// askAside asks about a call that runs or has run. No repeat of the call could take the answer, so it waits until the prompt expires.
func (c *Call) askAside(ctx context.Context, p *policy.Policy, request approvals.Request) (approvals.Answer, error) {
	return c.gate.Queue.Ask(ctx, approvals.Question{
		// No other caller has this key, and the prompt expires before its hold ends.
		Request: request, Key: approvals.NewID(), Summary: c.summary(), Hold: 2 * p.Approvals.Expire, Expire: p.Approvals.Expire,
		Size: len(c.arguments), Raised: c.gate.announce,
		Record: func(asked approvals.Request, decision approvals.Decision) error {
			return c.recordDecision(approvals.Answer{Decision: decision, Request: asked.ID}, request.Needs)
		},
	})
}

func (c *Call) prompt(p *policy.Policy, request Request) approvals.Request {
	about := c.snapshot()
	prompt := approvals.Request{
		Session: about.Session, Client: about.Client, Project: about.Project, Dir: request.Dir, HasRun: request.heldSize > 0,
		Server: about.Server, Tool: about.Tool, OwnTool: c.isByHook(), Needs: request.Missing,
		Command: p.Scanner.MaskPrompt(request.Command), Arguments: threat.MaskBytes(p.Scanner.MaskPrompt, c.arguments),
		OffersUnconfined: request.OffersUnconfined, OffersProject: request.OffersProject,
	}
	prompt.ByHand = c.session.transport == record.ViaConsole
	prompt.OffersProject = prompt.OffersProject && !prompt.ByHand
	_, alerts := c.History()
	for _, alert := range alerts {
		prompt.Alerts = append(prompt.Alerts, fmt.Sprintf("%s (%s) in the %s: %s", alert.Kind, alert.Severity, alert.Place, alert.Context))
	}
	return prompt
}

// effectsOf gives up on what takes long to work out, so that the prompt is not late.
func effectsOf(ctx context.Context, p *policy.Policy, request Request) []approvals.Effect {
	const timeout = 2 * time.Second
	if request.Effects == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	effects := request.Effects(ctx)
	for at := range effects {
		effect := &effects[at]
		effect.Words = p.Scanner.MaskPrompt(effect.Words)
		effect.Diff = p.Scanner.MaskPrompt(effect.Diff)
		for line := range effect.Details {
			effect.Details[line] = p.Scanner.MaskPrompt(effect.Details[line])
		}
	}
	return effects
}

// askClient asks the client's own user, if the configuration allows that, when no console runs.
func (c *Call) askClient(ctx context.Context, p *policy.Policy, prompt approvals.Request) (approvals.Decision, error) {
	if !p.Approvals.Elicit || !c.caller.CanElicit() {
		const words = "This call needs approval (to %s), and no console is running. Ask the user to start `mcpconsole`, then repeat the call."
		return approvals.Decision{}, &Refusal{record.Refused, fmt.Sprintf(words, approvals.Describe(prompt.Needs))}
	}
	ctx, cancel := context.WithTimeout(ctx, p.Approvals.Expire)
	defer cancel()
	c.caller.Prompted(true)
	decision := approvals.Decision{Allow: c.caller.Elicit(ctx, questionFor(prompt)), By: approvals.ByClient, Scope: approvals.Once}
	err := denialFor(c.recordDecision(approvals.Answer{Decision: decision}, prompt.Needs))
	if !decision.Allow {
		err = cmp.Or(err, Denial(decision))
	}
	return decision, err
}

// WaitOutPause returns once the session is not paused, or with an error when the caller can wait no longer.
func (c *Call) WaitOutPause(ctx context.Context) error {
	resumed := c.session.pauseEnd()
	if resumed == nil {
		return nil
	}
	c.setOutcome(record.Waiting)
	defer c.AwaitPerson()()
	defer c.setOutcome(record.Running)
	defer c.keepWaiting()()
	select {
	case <-resumed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(c.holdLeft()):
		return errPaused
	}
}

func (c *Call) keepWaiting() (stop func()) {
	const maxInterval = 2 * time.Second
	return c.caller.KeepWaiting(min(maxInterval, max(c.holdTimeout()/4, time.Millisecond)))
}

// holdTimeout is how long the caller is kept waiting. A hook, or a person at a terminal, waits until the prompt expires.
func (c *Call) holdTimeout() time.Duration {
	settings := c.gate.options.Policy().Approvals
	if c.session.transport == record.ViaConsole || c.session.transport == record.ViaCall || c.isByHook() {
		return 2 * settings.Expire
	}
	return settings.Hold
}

// holdLeft counts from the call's arrival, as the client's own timeout does.
func (c *Call) holdLeft() time.Duration {
	if c.patient.Load() {
		return 2 * c.gate.options.Policy().Approvals.Expire
	}
	return c.holdTimeout() - time.Since(c.snapshot().Time)
}
