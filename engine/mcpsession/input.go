package mcpsession

// A server may need input in mid-call. A legacy server sends a request for it. A modern server answers input_required,
// and the client repeats the call with the input, which makes another round. This file, questions.go and parked.go join
// a server of either era to a client of either era.

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"mcpconsole/engine/gate"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

const maxRounds = 32

func inputRequired(result wire.Object) bool {
	return string(result.Get("resultType")) == `"input_required"`
}

func inputRequest(wanted wire.Member) wire.Frame {
	request := wire.Members(wanted.Value)
	return wire.Frame{Method: request.Text("method"), Body: request.Object("params")}
}

// roundKey binds a requestState to the call that it was issued for, and to the digest of that call's tool.
func (r *Request) roundKey(state, digest string) string {
	_, name := r.subject()
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %q %q ", r.serverFilter, r.frame.Method, name, state, digest)
	sum.Write(gate.Comparable(r.toolArguments()))
	return string(sum.Sum(nil))
}

// Round returns the key by which the gate knows a routed call as the next round of an earlier one. It is empty for a first round.
func (c *Call) Round() string {
	params := c.frame.Body
	if params.Get("requestState") == nil && params.Get("inputResponses") == nil {
		return ""
	}
	return c.roundKey(params.Text("requestState"), c.target.digest())
}

// handleInputRequired reports whether a modern server's interim result is for the client. If not, it has seen to the call.
func (c *Call) handleInputRequired(result wire.Object) (forClient bool) {
	server := c.target.server()
	for _, wanted := range result.Object("inputRequests") {
		request := inputRequest(wanted)
		// A modern client judges for itself what it can answer.
		if c.client.modern && (request.Method != "roots/list" || server.Settings().Roots) {
			continue
		}
		if err := c.client.mayBeAsked(server, &request); err != nil {
			c.Fail(record.Error, fmt.Errorf("server %s needs input that it cannot have: %s", server.Name(), err.Error()))
			return false
		}
	}
	if c.client.modern {
		c.gated.AllowNextRound(c.roundKey(result.Text("requestState"), c.target.digest()), *c.approved.Plan)
		return true
	}
	go c.runNextRound(result)
	return false
}

// runNextRound gets a legacy client's answers, and sends the call again with them.
func (c *Call) runNextRound(result wire.Object) {
	c.rounds++
	if c.rounds > maxRounds {
		c.Fail(record.Error, fmt.Errorf("the server asked for input more than %d times", maxRounds))
		return
	}
	var responses wire.Object
	for _, wanted := range result.Object("inputRequests") {
		reply := c.askClient(c.ctx, inputRequest(wanted))
		if reply.Error != nil {
			c.Fail(record.Error, fmt.Errorf("the client did not give the input that the server needs: %s", wire.DecodeError(reply.Error).Message))
			return
		}
		responses = responses.With(string(wanted.Key), reply.Body.JSON())
	}
	params := c.frame.Body.Without("inputResponses", "requestState")
	if responses != nil {
		params = params.With("inputResponses", responses.JSON())
		c.gated.ScanArguments(c.session.host.Policy(), params.Get("inputResponses"))
	}
	if state := result.Get("requestState"); state != nil {
		params = params.With("requestState", state)
	}
	c.forward(params)
}

var errOutsideCall = errors.New("this client can be asked only during a call")

// askClient puts a request to the call's client, in the way of the client's era, and returns the reply.
func (c *Call) askClient(ctx context.Context, request wire.Frame) wire.Frame {
	if err := c.client.mayBeAsked(c.target.server(), &request); err != nil {
		return wire.Failure(nil, err)
	}
	request.Body = c.related(c.session.withoutCredentials(request.Body))
	ctx, cancel := context.WithTimeout(ctx, c.session.host.Policy().Approvals.Expire)
	defer cancel()
	if request.Method == "elicitation/create" {
		defer c.gated.AwaitPerson()()
	}
	switch {
	case !c.client.modern:
		if request.Body.Text("mode") == "url" {
			request.Body = request.Body.Default("elicitationId", wire.Quote(rand.Text()))
		}
		defer c.awaitInput()()
		return c.session.askForServer(ctx, c.target.server(), c.sendOrPush, request)
	case c.OnlyLooks():
		// The modern era has no input_required for these methods.
		return wire.Failure(nil, errOutsideCall)
	}
	return c.askModernClient(ctx, request)
}

// sendOrPush still reaches the client after the call has ended, because a legacy server's request may concern another call.
func (c *Call) sendOrPush(line []byte) {
	if c.ctx.Err() != nil {
		c.session.options.Push(line)
	} else {
		c.sendLine(line)
	}
}
