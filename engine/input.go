package engine

// A server may need input in mid-call. A legacy one sends a request; a modern one
// answers input_required, and the client repeats the call. This file joins either to either.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// A repeat is what the session keeps for a call that its client is expected to make again.
// With neither field set, it lets the next round of a call have what the last was allowed, once.
type repeat struct {
	allowed  []approvals.Need
	parked   *call
	withheld *wire.Frame
	expires  time.Time
}

func (s *Session) expect(key string, r repeat) {
	now := time.Now()
	r.expires = now.Add(s.engine.Config().Approvals.Expire)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.repeats, func(_ string, old repeat) bool { return now.After(old.expires) })
	if len(s.repeats) < mostInFlight {
		s.repeats[key] = r
	}
}

func (s *Session) claim(key string) (repeat, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, found := s.repeats[key]
	delete(s.repeats, key)
	return r, found && time.Now().Before(r.expires)
}

// roundKey binds a requestState to the call that it was issued for.
func (c *call) roundKey(state, digest string) string {
	return c.keyOf(c.toolArguments(), []byte(state), []byte(digest))
}

func (c *call) digest() string {
	if c.target.entry == nil {
		return ""
	}
	return c.target.entry.Digest
}

// continues reports whether the call is the next round of one that was let through.
func (c *call) continues(needs []approvals.Need) bool {
	params := c.request.Body
	if params.Get("requestState") == nil && params.Get("inputResponses") == nil {
		return false
	}
	r, found := c.session.claim(c.roundKey(params.Text("requestState"), c.digest()))
	return found && approvals.Includes(r.allowed, needs)
}

func inputRequired(result wire.Object) bool {
	return string(result.Get("resultType")) == `"input_required"`
}

func inputRequest(wanted wire.Member) wire.Frame {
	request := wire.Members(wanted.Value)
	return wire.Frame{Method: request.Text("method"), Body: request.Object("params")}
}

// passInputRequired reports whether a modern server's interim result should go to the client. If not, it has been seen to.
func (c *call) passInputRequired(result wire.Object) bool {
	s := c.target.instance.server
	for _, wanted := range result.Object("inputRequests") {
		// A modern client judges for itself what it can answer.
		if request := inputRequest(wanted); !c.client.modern || request.Method == "roots/list" && !s.settings.Load().Roots {
			if err := s.mayAsk(c.client, &request); err != nil {
				c.fail(record.Error, fmt.Errorf("server %s needs input that it cannot have: %s", s.name, err.Error()))
				return false
			}
		}
	}
	if c.client.modern {
		c.session.expect(c.roundKey(result.Text("requestState"), c.digest()), repeat{allowed: c.needs})
		return true
	}
	go c.nextRound(result)
	return false
}

// nextRound gets a legacy client's answers, and continues the call with them.
func (c *call) nextRound(result wire.Object) {
	const mostRounds = 32
	if c.rounds++; c.rounds > mostRounds {
		c.fail(record.Error, fmt.Errorf("the server asked for input more than %d times", mostRounds))
		return
	}
	var responses wire.Object
	for _, wanted := range result.Object("inputRequests") {
		request := inputRequest(wanted)
		if request.Body.Text("mode") == "url" {
			request.Body = request.Body.Default("elicitationId", wire.Quote(rand.Text()))
		}
		reply := c.Ask(c.ctx, request)
		if reply.Error != nil {
			c.fail(record.Error, fmt.Errorf("the client did not give the input that the server needs: %s", wire.DecodeError(reply.Error).Message))
			return
		}
		responses = responses.With(string(wanted.Key), reply.Body.JSON())
	}
	params := c.request.Body.Without("inputResponses", "requestState")
	if responses != nil {
		params = params.With("inputResponses", responses.JSON())
		c.alert("arguments", c.engine.policy.Load().scanner.Arguments(params.Get("inputResponses")))
	}
	if state := result.Get("requestState"); state != nil {
		params = params.With("requestState", state)
	}
	c.forward(params)
}

// input is the state of a modern client's call to which requests have been put.
type input struct {
	asked   int
	waiting map[string]question
	// final is the reply, if it came while no request of the client was open.
	final *wire.Frame
}

type question struct {
	request wire.Frame
	replied chan wire.Frame
}

// Ask implements upstream.Caller.
func (c *call) Ask(ctx context.Context, request wire.Frame) wire.Frame {
	if err := c.target.instance.server.mayAsk(c.client, &request); err != nil {
		return wire.Failure(nil, err)
	}
	ctx, cancel := context.WithTimeout(ctx, c.engine.Config().Approvals.Expire)
	defer cancel()
	if !c.client.modern {
		// The request may be for another call of the session, so it outlives this one.
		return c.session.ask(ctx, c.sendOrPush, request)
	}
	if !c.audited() {
		return wire.Failure(nil, errors.New("this client can be asked only during a call"))
	}

	replied := make(chan wire.Frame, 1)
	c.mu.Lock()
	if c.input == nil {
		c.input = &input{waiting: map[string]question{}}
	}
	c.input.asked++
	name := "input-" + strconv.Itoa(c.input.asked)
	c.input.waiting[name] = question{request, replied}
	c.mu.Unlock()
	c.park()
	// It may be for another of the session's calls, so this one's reply does not end it.
	for ended := c.ctx.Done(); ctx.Err() == nil; {
		select {
		case reply := <-replied:
			return reply
		case <-ctx.Done():
		case <-c.session.Done():
			cancel()
		case <-ended:
			if ended = nil; !c.awaitsRepeat() {
				cancel()
			}
		}
	}
	c.mu.Lock()
	delete(c.input.waiting, name)
	c.mu.Unlock()
	return wire.Failure(nil, errors.New("the client did not answer"))
}

func (c *call) awaitsRepeat() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.input.final != nil && c.record.Outcome != record.Cancelled
}

func (c *call) sendOrPush(line []byte) {
	if c.ctx.Err() != nil {
		c.session.options.Push(line)
	} else {
		c.sendLine(line)
	}
}

// park answers the client's open request with what is asked, while the server goes on waiting.
func (c *call) park() {
	c.mu.Lock()
	to := c.to
	if c.done || to.stream == nil || len(c.input.waiting) == 0 {
		c.mu.Unlock()
		return
	}
	c.to = addressee{}
	var requests wire.Object
	for name, q := range c.input.waiting {
		requests = requests.With(name, wire.Object{}.With("method", wire.Quote(q.request.Method)).With("params", q.request.Body.JSON()).JSON())
	}
	c.mu.Unlock()

	s, state := c.session, "mcpconsole-"+rand.Text()
	s.expect(c.roundKey(state, ""), repeat{parked: c})
	s.freeID(c, to.key)
	result := wire.Fields{"resultType": "input_required", "requestState": state}.Object().With("inputRequests", requests.JSON())
	to.stream.Finish(wire.Frame{ID: to.id, Body: result}.Line())
}

// unpark hands a repeat's answers to the call that waits for them, and returns that call.
func (s *Session) unpark(again *call) *call {
	key := again.roundKey(again.request.Body.Text("requestState"), "")
	s.mu.Lock()
	c := s.repeats[key].parked
	if c != nil {
		delete(s.repeats, key)
	}
	s.mu.Unlock()
	if c == nil {
		return nil
	}
	s.note(again.request.Method+" (input)", record.OK, again.request.Raw, nil)

	c.mu.Lock()
	for _, response := range again.request.Body.Object("inputResponses") {
		if q, asked := c.input.waiting[string(response.Key)]; asked {
			delete(c.input.waiting, string(response.Key))
			q.replied <- wire.Frame{Body: wire.Members(response.Value)}
		}
	}
	if c.done {
		final := wire.Failure(nil, errors.New("the call was cancelled"))
		if c.input.final != nil {
			final = *c.input.final
		}
		c.mu.Unlock()
		final.ID = again.to.id
		again.to.stream.Finish(final.Line())
		return c
	}
	c.to = again.to
	if !s.options.Stateless {
		s.mu.Lock()
		s.byID[c.to.key] = c
		s.mu.Unlock()
	}
	c.mu.Unlock()
	c.park()
	return c
}

// forgetRounds makes the next round of each call pass the gate anew.
func (s *Session) forgetRounds() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.repeats, func(_ string, r repeat) bool { return r.parked == nil && r.withheld == nil })
}
