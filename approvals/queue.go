package approvals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// The limits on the queue. A session may have MaxPending requests in it, and half of MaxPendingSize bytes.
const (
	MaxPending     = 64
	MaxPendingSize = 256 << 20
)

// Why Ask can return without a decision.
var (
	ErrStillWaiting = errors.New("the operator has not decided yet")
	ErrTaken        = errors.New("an identical call used the approval")
	ErrTooMany      = fmt.Errorf("this session already has %d requests waiting, which is the limit", MaxPending)
	ErrTooLarge     = fmt.Errorf("the requests that wait would take more than the limit of %d MiB for one session, or %d MiB for all",
		MaxPendingSize>>21, MaxPendingSize>>20)
	ErrNoSession = errors.New("it needs approval, and its client has disconnected")
)

// A Question is a request with the terms on which it waits.
type Question struct {
	Request Request
	// Key is the same for identical calls. It is not empty.
	Key string
	// Summary names the call in a few words, and holds no secret.
	Summary string
	// Size is how many bytes the caller keeps in memory for the request.
	Size int
	// Hold is how long the caller waits, and Expire how long the prompt stays.
	Hold, Expire time.Duration
	// Record is called with the decision before the caller hears of it. If recording
	// an approval fails, the answer is no, and Record is called again with that denial.
	Record func(Request, Decision) error
	// Raised, if set, is called when a new prompt enters the queue. It must not block.
	Raised func(Request)
	// Waiting, if set, is told when the request is in the queue, and when the caller has its answer. That is before
	// any request that the same approval covers is answered. It must not block.
	Waiting func(bool)
	// Preview, if set, is the dry run that the operator may ask for.
	Preview func(context.Context) (string, error)
}

// A Queue holds the requests that wait for a person. It is safe for concurrent use, and holds no lock while a person thinks.
type Queue struct {
	grants  *Grants
	changed func()

	mu      sync.Mutex
	prompts []*prompt // oldest first
	// denials has an entry for each session that may ask. It holds the denials that wait for the repeat of a call.
	denials map[string][]denial
}

type prompt struct {
	Question
	waiters []*waiter // oldest first
	first   *waiter   // the one that raised it
	expiry  *time.Timer
	// deciding is set from the first answer on, while that answer is saved and recorded.
	deciding bool
}

// A waiter is one caller of Ask.
type waiter struct {
	result  chan result
	waiting func(bool)
	size    int
}

type result struct {
	answer Answer
	err    error
}

// A denial was given after its caller had stopped waiting.
type denial struct {
	Answer
	key     string
	expires time.Time
}

// NewQueue returns a queue whose approvals add to grants. It calls changed, which must not block, after every change.
func NewQueue(grants *Grants, changed func()) *Queue {
	return &Queue{grants: grants, changed: changed, denials: map[string][]denial{}}
}

// OpenSession lets a session ask.
func (q *Queue) OpenSession(session string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.denials[session] = nil
}

// CloseSession denies a session's requests in the name of by, and lets the session make no more.
func (q *Queue) CloseSession(session string, by Decider) {
	q.mu.Lock()
	delete(q.denials, session)
	q.mu.Unlock()
	for _, request := range q.Pending() {
		if request.Session == session {
			q.deny(request.ID, by)
		}
	}
}

// deny ignores the error, which can only say that the request has just been decided.
func (q *Queue) deny(id string, by Decider) { _ = q.Decide(id, Decision{By: by}) }

// Ask raises a prompt, or joins that of an identical call, and waits for the
// decision. When ctx ends, the request is withdrawn unless others wait for it.
func (q *Queue) Ask(ctx context.Context, question Question) (Answer, error) {
	w := &waiter{result: make(chan result, 1), waiting: question.Waiting, size: question.Size}
	if w.waiting == nil {
		w.waiting = func(bool) {}
	}
	p, err := q.join(question, w)
	if err != nil {
		return Answer{}, err
	}
	hold := time.NewTimer(question.Hold)
	defer hold.Stop()
	select {
	case decided := <-w.result:
		return decided.answer, decided.err
	case <-hold.C:
		err = ErrStillWaiting
	case <-ctx.Done():
		err = ctx.Err()
	}

	answered, last := q.leave(p, w)
	if answered {
		decided := <-w.result
		return decided.answer, errors.Join(decided.err, ctx.Err())
	}
	q.changed()
	if last && ctx.Err() != nil {
		q.deny(p.Request.ID, ByCancellation)
	}
	return Answer{}, err
}

// join puts the waiter on a prompt. If an answer was kept for its call, the waiter gets that, and there is no prompt.
func (q *Queue) join(question Question, w *waiter) (*prompt, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	request := question.Request
	if _, open := q.denials[request.Session]; !open {
		return nil, ErrNoSession
	}
	if answer, kept := q.takeKeptAnswer(question); kept {
		w.result <- result{answer: answer}
		return nil, nil
	}

	var same *prompt
	waiting := 0
	for _, p := range q.prompts {
		if p.Request.Session != request.Session {
			continue
		}
		waiting += max(1, len(p.waiters))
		if p.Key == question.Key && Uncovered(request.Needs, p.Request.Needs) == nil {
			same = p
		}
	}
	if waiting >= MaxPending && (same == nil || len(same.waiters) > 0) {
		return nil, ErrTooMany
	}
	if !q.hasRoomFor(question) {
		return nil, ErrTooLarge
	}
	if same == nil {
		same = q.raise(question)
		same.first = w
	}
	same.waiters = append(same.waiters, w)
	w.waiting(true)
	q.changed()
	return same, nil
}

func (q *Queue) hasRoomFor(question Question) bool {
	own := question.Size
	all := question.Size
	for _, p := range q.prompts {
		// A prompt keeps its first caller's request, also after that caller has left.
		size := p.Size
		for _, w := range p.waiters {
			if w != p.first {
				size += w.size
			}
		}
		all += size
		if p.Request.Session == question.Request.Session {
			own += size
		}
	}
	return own <= MaxPendingSize/2 && all <= MaxPendingSize
}

func (q *Queue) takeKeptAnswer(question Question) (Answer, bool) {
	session := question.Request.Session
	now := time.Now()
	denials := slices.DeleteFunc(q.denials[session], func(d denial) bool { return now.After(d.expires) })
	q.denials[session] = denials
	at := slices.IndexFunc(denials, func(d denial) bool { return d.key == question.Key })
	if at < 0 {
		return q.grants.UseOnce(session, question.Request.Needs, question.Key)
	}
	answer := denials[at].Answer
	q.denials[session] = slices.Delete(denials, at, at+1)
	return answer, true
}

func (q *Queue) raise(question Question) *prompt {
	p := &prompt{Question: question}
	id := NewID()
	p.Request.ID = id
	p.Request.Created = time.Now()
	p.Request.Expires = p.Request.Created.Add(question.Expire)
	p.Request.OffersPreview = question.Preview != nil
	p.expiry = time.AfterFunc(question.Expire, func() { q.deny(id, ByExpiry) })
	q.prompts = append(q.prompts, p)
	if question.Raised != nil {
		question.Raised(p.Request)
	}
	return p
}

// leave takes a waiter off its prompt, unless it has been answered. Last is true if no other caller waits for the prompt.
func (q *Queue) leave(p *prompt, w *waiter) (answered, last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(w.result) > 0 {
		return true, false
	}
	p.waiters = slices.DeleteFunc(p.waiters, func(other *waiter) bool { return other == w })
	return false, len(p.waiters) == 0
}

// Pending lists the requests that wait, oldest first.
func (q *Queue) Pending() (requests []Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.prompts {
		if !p.deciding {
			request := p.Request
			request.Held = len(p.waiters) > 0
			requests = append(requests, request)
		}
	}
	return requests
}

func (q *Queue) find(id string) (*prompt, error) {
	for _, p := range q.prompts {
		if p.Request.ID == id && !p.deciding {
			return p, nil
		}
	}
	return nil, fmt.Errorf("request %q is not waiting: it was decided, withdrawn or has expired", id)
}

// Preview runs a request's dry run.
func (q *Queue) Preview(ctx context.Context, id string) (string, error) {
	q.mu.Lock()
	p, err := q.find(id)
	q.mu.Unlock()
	if err != nil {
		return "", err
	}
	if p.Preview == nil {
		return "", errors.New("this request has no dry run")
	}
	return p.Preview(ctx)
}
