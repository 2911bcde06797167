package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/local"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/wire"
)

// A refusal is the gate's no, in words for the model.
type refusal struct {
	outcome record.Outcome
	words   string
}

func (r *refusal) Error() string { return r.words }

var errStillWaiting = &refusal{record.Deferred, "This call is still waiting for the operator's approval in mcpconsole, and has not run. " +
	"Repeat this call, unchanged, to keep waiting or to get the result."}

func outcomeOf(err error) record.Outcome {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.outcome
	}
	return record.Error
}

func denial(decision approvals.Decision) error {
	words := "The operator denied this call"
	switch decision.By {
	case "expiry":
		words = "This call was denied: the request expired with no answer from the operator"
	case "fault", approvals.Decider(disconnection), approvals.Decider(shutdown), approvals.Decider(overflow), "cancellation":
		words = string("This call was denied by " + string(decision.By))
	}
	if decision.Reason != "" {
		return &refusal{record.Denied, words + ": " + decision.Reason}
	}
	return &refusal{record.Denied, words + "."}
}

// gate returns once the call may run, with its record committed if it changes anything. Missing is what had to be asked for.
func (c *call) gate(plan local.Plan) (permit local.Permit, missing []approvals.Need, err error) {
	desk, session := c.engine.desk, c.session.id
	auto := c.autoApproved()
	wanted := slices.DeleteFunc(slices.Clone(plan.Needs), func(need approvals.Need) bool {
		return slices.ContainsFunc(auto, func(held approvals.Need) bool { return held.Covers(need) })
	})
	missing = desk.Missing(session, wanted)
	decision := approvals.Decision{Allow: true}
	switch {
	case len(plan.Needs) == 0 && (plan.Verdict == verdictRead || plan.Verdict == verdictRefused):
	case len(wanted) == 0:
		decision.By = "configuration"
	case len(missing) == 0, !plan.GrantOnly && desk.Borrow(session, missing):
		decision.By, missing = "grant", nil
	case c.continues(missing):
		decision.By, missing = "earlier round", nil
	default:
		decision, err = c.ask(plan, missing, c.key())
	}
	if err == nil && missing == nil && decision.By != "" {
		err = c.commit("", plan.Needs, decision)
	}
	if c.target.backend.local != nil {
		permit = local.Permit{Granted: append(c.granted(), plan.Needs...), Scope: decision.Scope, Unconfined: decision.Unconfined}
	}
	return permit, missing, err
}

// key is the same for identical calls.
func (c *call) key(more ...[]byte) string { return c.keyOf(c.arguments(), more...) }

func (c *call) keyOf(arguments []byte, more ...[]byte) string {
	_, name := c.subject()
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %s %q", c.only, c.request.Method, name, catalog.Canonical(arguments), more)
	return string(sum.Sum(nil))
}

// ask holds the call until a person decides. It returns an error unless the answer is yes.
func (c *call) ask(plan local.Plan, needs []approvals.Need, key string) (approvals.Decision, error) {
	e, policy := c.engine, c.engine.policy.Load()
	about := c.snapshot()
	// A grant would keep a secret, and show it.
	needs = slices.Clone(needs)
	for at, need := range needs {
		if e.mask(need.Subject) != need.Subject && need.Kind != approvals.EachTime {
			needs[at] = approvals.Need{Kind: approvals.EachTime, Subject: need.String(), Why: need.Why}
		}
	}
	request := approvals.Request{
		Session: about.Session, Client: about.Client, Server: about.Server, Tool: about.Tool, Needs: needs,
		Command:   policy.scanner.MaskPrompt(plan.Command),
		Arguments: []byte(policy.scanner.MaskPrompt(string(c.arguments()))), OffersUnconfined: plan.OffersUnconfined,
	}
	c.mu.Lock()
	c.record.Outcome = record.Waiting
	for _, alert := range c.alerts {
		request.Alerts = append(request.Alerts, fmt.Sprintf("%s (%s) in the %s: %s", alert.Kind, alert.Severity, alert.Place, alert.Context))
	}
	c.mu.Unlock()
	if !e.attended(c.ctx) {
		return c.askUnattended(request)
	}

	defer c.reportWaiting()()
	question := approvals.Question{
		Request: request, Key: key, Hold: c.holdLeft(), Expire: policy.Approvals.Expire, Raised: e.raised,
		Record: func(request approvals.Request, decision approvals.Decision) error {
			return c.commit(request.ID, needs, decision)
		},
	}
	if s := c.target.instance.server; plan.Preview != nil {
		question.Preview = func(ctx context.Context) (string, error) {
			ctx, cancel := s.withTimeLimit(ctx)
			defer cancel()
			text, err := plan.Preview(ctx)
			return e.mask(text), err
		}
	}
	answer, err := e.desk.Ask(c.ctx, question)
	switch {
	case errors.Is(err, approvals.ErrStillWaiting):
		return answer.Decision, errStillWaiting
	case err != nil:
		return answer.Decision, &refusal{record.Refused, "This call did not run: " + err.Error() + "."}
	case !c.hasDecision(answer.Request):
		// It joined another call's prompt.
		err = c.commit(answer.Request, needs, answer.Decision)
	}
	if !answer.Allow {
		err = denial(answer.Decision)
	}
	return answer.Decision, err
}

// hold is how long the caller is kept waiting. One that cannot repeat its call waits for as long as the prompt does.
func (c *call) hold() time.Duration {
	settings := c.engine.Config().Approvals
	if transport := c.session.options.Transport; transport == byHand || transport == "call" {
		return 2 * settings.Expire
	}
	return settings.Hold
}

// holdLeft counts from the call's arrival, as its client's patience does.
func (c *call) holdLeft() time.Duration { return c.hold() - time.Since(c.snapshot().Time) }

// withdraw denies a waiting call whose session is ending.
func (c *call) withdraw(why ending) {
	c.engine.desk.Withdraw(c.session.id, string(why))
	c.fail(record.Denied, denial(approvals.Decision{By: approvals.Decider(string(why))}))
}

// attended reports whether a prompt would reach a host. A guest may be a moment from joining one.
func (e *Engine) attended(ctx context.Context) bool {
	if !e.options.Guest || e.changes.watching.Load() > 0 {
		return true
	}
	host, err := socket.DialClients(e.options.Source.Home)
	if err != nil {
		return false
	}
	host.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	for e.changes.watching.Load() == 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err() == nil
}

// askUnattended asks through the client, if that is allowed, when no console runs.
func (c *call) askUnattended(request approvals.Request) (approvals.Decision, error) {
	if !c.engine.Config().Approvals.Elicit || !c.client.can("elicitation") {
		return approvals.Decision{}, &refusal{record.Refused, fmt.Sprintf(
			"This call needs approval (to %s), and no console is running. Ask the user to start `mcpconsole`, then repeat the call.", inWords(request.Needs))}
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.engine.Config().Approvals.Expire)
	defer cancel()
	reply := c.Ask(ctx, wire.Frame{Method: "elicitation/create", Body: elicitation(request)})
	decision := approvals.Decision{By: "client", Scope: approvals.Once}
	decision.Allow = reply.Body.Text("action") == "accept" && reply.Body.Object("content").True("allow")
	if err := c.commit("", request.Needs, decision); !decision.Allow || err != nil {
		return decision, cmp.Or(err, denial(decision))
	}
	return decision, nil
}

// reportWaiting sends progress, so that a client which asked for it keeps waiting.
func (c *call) reportWaiting() (stop func()) {
	const interval = 2 * time.Second
	ctx, cancel := context.WithCancel(c.ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ticker := time.NewTicker(min(interval, max(c.hold()/4, time.Millisecond))); ctx.Err() == nil; {
			c.mu.Lock()
			token := c.to.progressToken
			if token != nil {
				c.progress++
			}
			params := wire.Fields{"progress": c.progress, "message": "waiting for the operator"}.Object()
			c.mu.Unlock()
			if token == nil {
				return
			}
			c.send(wire.Frame{Method: "notifications/progress", Body: params.With(wire.MetaProgress, token)})
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (c *call) waitOutPause() error {
	resumed := c.session.paused()
	if resumed == nil {
		return nil
	}
	c.setOutcome(record.Waiting)
	defer c.setOutcome(record.Running)
	defer c.reportWaiting()()
	select {
	case <-resumed:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-time.After(c.holdLeft()):
		return &refusal{record.Deferred, "The operator has paused this session in mcpconsole, so this call is still waiting and has not run. Repeat this call later."}
	}
}
