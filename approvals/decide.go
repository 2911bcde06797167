package approvals

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Decide answers a request, and then the others that the answer covers. The first answer wins.
// An approval that cannot be saved or recorded becomes a denial, and the error says why.
func (q *Queue) Decide(id string, decision Decision) error {
	p, err := q.reserve(id, decision)
	if err != nil {
		return err
	}
	if decision.Allow {
		err = q.approve(p, decision)
	}
	if err != nil {
		decision = Decision{By: ByFault, Reason: err.Error()}
		err = fmt.Errorf("the call does not run: %w", err)
	}
	if !decision.Allow && decision.Scope == Always {
		if _, err = q.grants.add(p.Request, decision, p.origin()); err != nil {
			err = fmt.Errorf("the call is denied, but the rule that refuses it from now on could not be saved: %w", err)
			decision.Scope = ""
		}
	}
	if !decision.Allow {
		_ = p.Record(p.Request, decision) // The answer is no whether or not this works.
	}
	q.settle(p, decision)
	q.changed()
	if decision.Allow || decision.Scope != "" {
		q.decideNextCovered()
	}
	return err
}

// reserve makes decision the one answer to a request.
func (q *Queue) reserve(id string, decision Decision) (*prompt, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p, err := q.find(id)
	if err != nil {
		return nil, err
	}
	if err := p.Request.accepts(decision); err != nil {
		return nil, err
	}
	p.deciding = true
	p.expiry.Stop()
	return p, nil
}

func (r Request) accepts(decision Decision) error {
	switch {
	case !decision.Allow && decision.Scope == Always && r.Refusals() == nil:
		return errors.New("no rule could recognise this request again; deny it once")
	case !decision.Allow:
		return nil
	case decision.Scope.grantsProject() && !r.OffersProject:
		return errors.New("this request does not offer the project: that takes a shell line in a project where the sandbox and undo both work")
	case !slices.Contains([]Scope{Once, Session, Always, ProjectSession, ProjectAlways}, decision.Scope):
		return fmt.Errorf("the scope must be once, session, always, project or project-always, not %q", decision.Scope)
	case decision.Unconfined && (!r.OffersUnconfined || decision.Scope != Once):
		return errors.New("an unconfined run can be allowed only once, and only where the prompt offers it")
	}
	return nil
}

func (p *prompt) origin() string { return p.Request.Client + ", for " + p.Summary }

// approve saves the grants before it records the approval, because a grant can be taken back and a record cannot.
func (q *Queue) approve(p *prompt, decision Decision) error {
	if decision.By == ByGrant {
		return p.Record(p.Request, decision) // What covers the request is granted already, and must not grow.
	}
	added, err := q.grants.add(p.Request, decision, p.origin())
	if err != nil {
		return err
	}
	err = p.Record(p.Request, decision)
	if err == nil {
		return nil
	}
	for _, grant := range added {
		_, failure := q.grants.Revoke(grant.ID)
		err = errors.Join(err, failure)
	}
	return err
}

// settle takes a prompt off the queue, and gives its callers the answer.
func (q *Queue) settle(p *prompt, decision Decision) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.prompts = slices.DeleteFunc(q.prompts, func(other *prompt) bool { return other == p })
	answer := Answer{Decision: decision, Request: p.Request.ID}
	for at, w := range p.waiters {
		w.waiting(false)
		// An older caller may have given up in silence, and its call must not run as well as its repeat.
		if decision.Allow && at < len(p.waiters)-1 {
			w.result <- result{err: ErrTaken}
		} else {
			w.result <- result{answer: answer}
		}
	}
	if len(p.waiters) == 0 {
		q.keepForRepeat(p, answer)
	}
}

// keepForRepeat keeps an answer that no caller waited for, until the call is repeated.
func (q *Queue) keepForRepeat(p *prompt, answer Answer) {
	session := p.Request.Session
	expires := time.Now().Add(p.Expire)
	denials, open := q.denials[session]
	switch {
	case answer.Allow:
		q.grants.GrantOnce(session, Pass{Key: p.Key, Needs: p.Request.Needs, Answer: answer, Words: "repeat " + p.Summary, Expires: expires})
	case open && answer.By != ByExpiry && answer.By != ByCancellation:
		q.denials[session] = append(denials, denial{answer, p.Key, expires})
	}
}

// decideNextCovered answers the oldest request that lasting grants now cover, or that a rule now refuses. Decide then looks for another.
func (q *Queue) decideNextCovered() {
	for _, request := range q.Pending() {
		decision := Decision{Allow: true, Scope: Session, By: ByGrant}
		if rule, refused := q.grants.rulesOf(request.Session).Refusing(request.Needs); refused {
			decision = Decision{Scope: Session, By: ByRule, Reason: "a saved rule refuses to " + rule.Need.String()}
		} else if Uncovered(request.Needs, q.grants.Held(request.Session)) != nil {
			continue
		}
		_ = q.Decide(request.ID, decision) // Its callers hear of a failure.
		return
	}
}
