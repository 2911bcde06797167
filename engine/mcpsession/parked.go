package mcpsession

// A modern client cannot be sent a request. To ask it something, the host answers its call with input_required, and parks
// the call: the server goes on waiting, and the client's repeat of the call brings the answers and takes the final reply.

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strconv"
	"sync"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// pendingInput is what one call has asked its modern client for.
type pendingInput struct {
	asked   int
	waiting map[string]inputQuestion // by the name that the client is to answer under
}

// requests returns the questions that wait, as the value of inputRequests.
func (p *pendingInput) requests() []byte {
	var requests wire.Object
	for name, question := range p.waiting {
		request := wire.Object{}.With("method", wire.Quote(question.request.Method)).With("params", question.request.Body.JSON())
		requests = requests.With(name, request.JSON())
	}
	return requests.JSON()
}

// answer ignores a response to a question that does not wait.
func (p *pendingInput) answer(responses wire.Object) {
	for _, response := range responses {
		if question, asked := p.waiting[string(response.Key)]; asked {
			delete(p.waiting, string(response.Key))
			question.replied <- wire.Frame{Body: wire.Members(response.Value)}
		}
	}
}

type inputQuestion struct {
	request wire.Frame
	replied chan wire.Frame
}

// parkedCalls are those of one session, by their round key. The zero value is ready to use.
type parkedCalls struct {
	mu    sync.Mutex
	byKey map[string]parkedCall
}

type parkedCall struct {
	call    *Call
	expires time.Time
}

func (p *parkedCalls) add(key string, c *Call, lifetime time.Duration) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byKey == nil {
		p.byKey = map[string]parkedCall{}
	}
	maps.DeleteFunc(p.byKey, func(_ string, old parkedCall) bool { return now.After(old.expires) })
	if len(p.byKey) < maxInFlight {
		p.byKey[key] = parkedCall{c, now.Add(lifetime)}
	}
}

func (p *parkedCalls) take(key string) *Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.byKey[key].call
	delete(p.byKey, key)
	return c
}

func (c *Call) askModernClient(ctx context.Context, request wire.Frame) wire.Frame {
	replied := make(chan wire.Frame, 1)
	name := c.addQuestion(inputQuestion{request, replied})
	defer c.removeQuestion(name)
	c.park()
	ended := c.ctx.Done()
	for waiting := true; waiting; {
		select {
		case reply := <-replied:
			return reply
		case <-ctx.Done():
			waiting = false
		case <-c.session.Done():
			waiting = false
		case <-ended:
			// The request may concern another of the session's calls, so it stays open if the client is still to repeat this one.
			ended = nil
			waiting = c.awaitsRepeat()
		}
	}
	return wire.Failure(nil, errors.New("the client did not answer"))
}

func (c *Call) addQuestion(question inputQuestion) (name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.input.waiting == nil {
		c.input.waiting = map[string]inputQuestion{}
	}
	c.input.asked++
	name = "input-" + strconv.Itoa(c.input.asked)
	c.input.waiting[name] = question
	return name
}

func (c *Call) removeQuestion(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.input.waiting, name)
}

func (c *Call) awaitsRepeat() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unsent != nil && c.outcome != record.Cancelled
}

// park answers the client's open request with the questions that wait, if there are any.
func (c *Call) park() {
	c.mu.Lock()
	defer c.mu.Unlock()
	to := c.to
	if c.outcome != "" || to.stream == nil || c.task != nil || len(c.input.waiting) == 0 {
		return
	}
	c.to = replyTo{}
	state := "mcpconsole-" + rand.Text()
	c.session.parked.add(c.roundKey(state, ""), c, c.session.host.Policy().Approvals.Expire)
	c.session.freeID(c.Request, to.key)
	result := wire.Fields{"resultType": "input_required", "requestState": state}.Object().With("inputRequests", c.input.requests())
	to.stream.Finish(wire.Frame{ID: to.id, Body: result}.Line())
}

// resumeParked reports whether a request repeats a parked call. If so, that call takes its answers and its place.
func (s *Session) resumeParked(repeat *Request) bool {
	c := s.parked.take(repeat.roundKey(repeat.frame.Body.Text("requestState"), ""))
	if c == nil {
		return false
	}
	s.logFrame(repeat.frame.Method+" (input)", record.OK, repeat.frame.Raw, nil)
	c.resume(repeat.to, repeat.frame.Body.Object("inputResponses"))
	c.park()
	return true
}

func (c *Call) resume(to replyTo, responses wire.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.input.answer(responses)
	if c.outcome == "" {
		c.to = to
		c.session.takeID(c.Request, to.key)
		return
	}
	reply := wire.Failure(nil, errors.New("the call was cancelled"))
	if c.unsent != nil {
		reply = *c.unsent
	}
	reply.ID = to.id
	to.stream.Finish(reply.Line())
}
