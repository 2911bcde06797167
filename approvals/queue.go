package approvals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// MaxPending is how many requests one session may have in the queue.
const MaxPending = 64

// Why Ask can return without a decision.
var (
	ErrStillWaiting = errors.New("the operator has not decided yet")
	ErrTaken        = errors.New("an identical call used the approval")
	ErrTooMany      = fmt.Errorf("this session already has %d requests waiting, which is the limit", MaxPending)
	ErrNoSession    = errors.New("it needs approval, and its client has disconnected")
)

// A Question is a request with the terms on which it waits.
type Question struct {
	Request Request
	// Key is the same for identical calls.
	Key string
	// Hold is how long the caller waits, and Expire how long the prompt stays.
	Hold, Expire time.Duration
	// Record is called once with the decision, before that takes effect. If it fails, the answer is no.
	Record func(Request, Decision) error
	// Raised, if set, is called when a new prompt enters the queue. It must not block.
	Raised func(Request)
	// Preview, if set, is the dry run that the operator may ask for.
	Preview func(context.Context) (string, error)
}

// An Answer is a decision, with the id of the request that it answered.
type Answer struct {
	Decision
	Request string
}

type prompt struct {
	Question
	waiters []chan result // oldest first
	expiry  *time.Timer
	// deciding is set from the first answer on, while that is recorded.
	deciding bool
}

type result struct {
	answer Answer
	err    error
}

type answer struct {
	Answer
	key     string
	needs   []Need
	expires time.Time
}

// Includes reports whether an answer for asked also answers for wanted.
func Includes(asked, wanted []Need) bool {
	return !slices.ContainsFunc(wanted, func(w Need) bool {
		return !slices.ContainsFunc(asked, func(a Need) bool {
			return a.Kind == w.Kind && a.Subject == w.Subject && a.Version == w.Version
		})
	})
}

// Ask raises a prompt, or joins that of an identical call, and waits for the
// decision. When ctx ends, the request is withdrawn unless others wait for it.
func (d *Desk) Ask(ctx context.Context, question Question) (Answer, error) {
	waiter := make(chan result, 1)
	p, err := d.join(question, waiter)
	if err != nil {
		return Answer{}, err
	}
	hold := time.NewTimer(question.Hold)
	defer hold.Stop()
	select {
	case decided := <-waiter:
		return decided.answer, decided.err
	case <-hold.C:
		err = ErrStillWaiting
	case <-ctx.Done():
		err = ctx.Err()
	}

	d.mu.Lock()
	if len(waiter) > 0 {
		d.mu.Unlock()
		decided := <-waiter
		return decided.answer, errors.Join(decided.err, ctx.Err())
	}
	p.waiters = slices.DeleteFunc(p.waiters, func(w chan result) bool { return w == waiter })
	abandoned := len(p.waiters) == 0 && ctx.Err() != nil
	d.mu.Unlock()
	d.changed()
	if abandoned {
		_ = d.Decide(p.Request.ID, Decision{By: "cancellation"}) // it may just have been decided
	}
	return Answer{}, err
}

// join puts the waiter on a prompt, or hands it the answer that was kept for it.
func (d *Desk) join(question Question, waiter chan result) (*prompt, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	request, now := &question.Request, time.Now()
	held := d.sessions[request.Session]
	if held == nil || held.leaving {
		return nil, ErrNoSession
	}
	held.answers = slices.DeleteFunc(held.answers, func(a answer) bool { return now.After(a.expires) })
	for at, kept := range held.answers {
		if kept.key == question.Key && Includes(kept.needs, request.Needs) {
			held.answers = slices.Delete(held.answers, at, at+1)
			waiter <- result{answer: kept.Answer}
			return nil, nil
		}
	}

	defer d.changed()
	var same *prompt
	waiting := 0
	for _, p := range d.queue {
		if p.Request.Session != request.Session {
			continue
		}
		waiting += max(1, len(p.waiters))
		if p.Key == question.Key && Includes(p.Request.Needs, request.Needs) {
			same = p
		}
	}
	if waiting >= MaxPending && (same == nil || len(same.waiters) > 0) {
		return nil, ErrTooMany
	}
	if same == nil {
		id := NewID()
		request.ID, request.Created, request.Expires = id, now, now.Add(question.Expire)
		request.OffersPreview = question.Preview != nil
		same = &prompt{Question: question}
		same.expiry = time.AfterFunc(question.Expire, func() { _ = d.Decide(id, Decision{By: "expiry"}) })
		d.queue = append(d.queue, same)
		if question.Raised != nil {
			question.Raised(*request)
		}
	}
	same.waiters = append(same.waiters, waiter)
	return same, nil
}

// Pending lists the requests that wait, oldest first.
func (d *Desk) Pending() (requests []Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.queue {
		if !p.deciding {
			request := p.Request
			request.Held = len(p.waiters) > 0
			requests = append(requests, request)
		}
	}
	return requests
}

func (d *Desk) find(id string) (*prompt, error) {
	for _, p := range d.queue {
		if p.Request.ID == id && !p.deciding {
			return p, nil
		}
	}
	return nil, fmt.Errorf("request %q is not waiting: it was decided, withdrawn or has expired", id)
}

// Preview runs a request's dry run.
func (d *Desk) Preview(ctx context.Context, id string) (string, error) {
	d.mu.Lock()
	p, err := d.find(id)
	d.mu.Unlock()
	if err != nil {
		return "", err
	}
	if p.Preview == nil {
		return "", errors.New("this request has no dry run")
	}
	return p.Preview(ctx)
}

// Decide answers a request. The first answer wins. An approval that cannot be
// recorded or saved becomes a denial, and the error says why.
func (d *Desk) Decide(id string, decision Decision) error {
	d.mu.Lock()
	p, err := d.find(id)
	if err == nil {
		err = p.Request.accepts(decision)
	}
	if err != nil {
		d.mu.Unlock()
		return err
	}
	p.deciding = true
	p.expiry.Stop()
	wasHeld := len(p.waiters) > 0
	d.mu.Unlock()

	if err = p.Record(p.Request, decision); !decision.Allow {
		err = nil
	}

	d.mu.Lock()
	if err == nil && decision.Allow {
		err = d.grant(p.Request, decision.Scope)
	}
	if err != nil {
		err = fmt.Errorf("the approval could not be recorded, so the call does not run: %w", err)
		decision = Decision{By: "fault", Reason: err.Error()}
	}
	d.settle(p, decision, wasHeld)
	covered := d.nowCovered()
	d.mu.Unlock()
	d.changed()

	if covered != "" {
		_ = d.Decide(covered, Decision{Allow: true, Scope: Session, By: "grant"}) // its callers hear of a failure
	}
	return err
}

func (r Request) accepts(decision Decision) error {
	switch {
	case !decision.Allow:
		return nil
	case decision.Scope != Once && decision.Scope != Session && decision.Scope != Always:
		return fmt.Errorf("the scope must be once, session or always, not %q", decision.Scope)
	case decision.Unconfined && (!r.OffersUnconfined || decision.Scope != Once):
		return errors.New("an unconfined run can be allowed only once, and only where the prompt offers it")
	}
	return nil
}

// settle takes a prompt off the queue and tells its callers.
func (d *Desk) settle(p *prompt, decision Decision, wasHeld bool) {
	d.queue = slices.DeleteFunc(d.queue, func(other *prompt) bool { return other == p })
	given := Answer{Decision: decision, Request: p.Request.ID}
	single := decision.Allow && len(uncovered(p.Request.Needs, d.lasting(p.Request.Session))) > 0
	// An older caller may have given up in silence, and its call must not run as well as its repeat.
	for at, waiter := range p.waiters {
		if decision.Allow && at < len(p.waiters)-1 {
			waiter <- result{err: ErrTaken}
		} else {
			waiter <- result{answer: given}
		}
	}
	held := d.sessions[p.Request.Session]
	refusedByPerson := !decision.Allow && !wasHeld && decision.By != "expiry" && decision.By != "cancellation"
	if held != nil && len(p.waiters) == 0 && (single || refusedByPerson) {
		held.answers = append(held.answers, answer{given, p.Key, p.Request.Needs, time.Now().Add(p.Expire)})
	}
}

// nowCovered finds a request that lasting grants have made needless.
func (d *Desk) nowCovered() (id string) {
	for _, p := range d.queue {
		if !p.deciding && len(uncovered(p.Request.Needs, d.lasting(p.Request.Session))) == 0 {
			return p.Request.ID
		}
	}
	return ""
}
