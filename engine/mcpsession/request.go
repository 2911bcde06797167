package mcpsession

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/record"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/wire"
)

// A Request is anything that a client waits for a reply to. It is safe for concurrent use.
type Request struct {
	session *Session
	client  *client
	frame   wire.Frame
	meta    wire.Object
	purpose wire.Purpose
	// askedTask is set if a legacy client wants its call to become a task. It holds the client's wishes for that task.
	askedTask []byte
	// serverFilter, if set, is the one server that the request can reach.
	serverFilter string
	arrival      record.Call
	ctx          context.Context // ends with the request
	cancel       context.CancelFunc

	// gated keeps the record, and cleanUp is called after the reply. Both are nil unless the request is a [Call].
	gated   *gate.Call
	cleanUp func(record.Outcome)

	mu  sync.Mutex
	to  replyTo
	log *traffic.Log
	// ran is when the request was sent to its server.
	ran time.Time
	// outcome is empty until the request has ended.
	outcome record.Outcome
	// unsent is the reply, if it came while the call was parked.
	unsent *wire.Frame
	// task is set once the client has been given one, which then takes the reply.
	task     *task
	progress progress
}

// replyTo is who waits for the reply. A modern client's repeat takes the place of its first request.
type replyTo struct {
	stream        Stream // nil while the call is parked
	id            []byte
	key           string // the id, for maps
	progressToken []byte
}

func (s *Session) newRequest(in Inbound) (*Request, error) {
	askedTask := in.Frame.Body.Get("task")
	in.Frame.Body = in.Frame.Body.Without("task")
	meta := in.Frame.Body.Object("_meta")
	from, err := s.clientOf(in.Frame.Method, meta)
	if err != nil {
		return nil, err
	}
	r := s.requestFrom(from, in, meta)
	if !from.modern && r.callsTool() && wire.IsObject(askedTask) {
		r.askedTask = askedTask
	}
	return r, nil
}

func (s *Session) requestFrom(from *client, in Inbound, meta wire.Object) *Request {
	frame := in.Frame
	r := &Request{
		session: s, client: from, frame: frame, meta: meta, purpose: wire.PurposeOf(frame.Method, from.modern),
		serverFilter: s.options.Servers.Only(), log: s.unrouted,
		to: replyTo{stream: in.Stream, id: frame.ID, key: string(frame.ID), progressToken: meta.Get(wire.MetaProgress)},
		arrival: record.Call{
			ID: record.NewID(), Time: time.Now(), Session: s.ID(), Client: from.name, Project: s.Place().Root,
			Method: frame.Method, Outcome: record.Running, RequestSize: len(frame.Raw),
			Traceparent: record.Traceparent(meta.Text(wire.MetaTraceparent)),
		},
	}
	if r.purpose == wire.Unserved {
		r.arrival.Method = s.host.Policy().Label(frame.Method)
	}
	if s.options.Stateless && in.Server != "" {
		r.serverFilter = in.Server
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Context ends with the request.
func (r *Request) Context() context.Context { return r.ctx }

// ID is that of the request's record.
func (r *Request) ID() record.ID { return r.arrival.ID }

// Gated returns the gate's side of the request, or nil if the request does not pass the gate.
func (r *Request) Gated() *gate.Call { return r.gated }

// Exchange is a request in flight as the traffic shows it.
func (r *Request) Exchange() *traffic.Exchange {
	shown := r.arrival
	if r.gated != nil {
		shown = r.gated.Record()
	} else if shown.Outcome == record.Running || shown.Outcome == record.Waiting {
		shown.Duration = time.Since(shown.Time)
	}
	return &traffic.Exchange{Call: shown, Request: r.frame.Raw}
}

func (r *Request) callsTool() bool { return r.frame.Method == wire.MethodCallTool }

func (r *Request) hasRun() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.ran.IsZero()
}

// endedWith is empty until the request has ended.
func (r *Request) endedWith() record.Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outcome
}

func (r *Request) repliesTo(stream Stream) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if all, batched := r.to.stream.(*batch); batched {
		return all.Stream == stream
	}
	return r.to.stream == stream
}

// send passes a notification or a request to whoever waits for the reply.
func (r *Request) send(frame wire.Frame) { r.sendLine(frame.Line()) }

func (r *Request) sendLine(line []byte) (sent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outcome != "" || r.to.stream == nil {
		return false
	}
	r.to.stream.Send(line)
	return true
}

func (r *Request) succeed(result wire.Object) { r.Finish(record.OK, &wire.Frame{Body: result}) }

// Fail ends the request with an error. A tool call gets a tool error, which a model can read, unless err is one of the protocol.
func (r *Request) Fail(outcome record.Outcome, err error) {
	if _, protocol := errors.AsType[*wire.Error](err); protocol || !r.callsTool() {
		r.Finish(outcome, new(wire.Failure(nil, err)))
		return
	}
	words := r.session.host.Policy().Scanner.MaskKeys(err.Error())
	if r.owesTask() {
		// The client can read only a task or an error as this reply, and a call that was not let through gets no task.
		r.Finish(outcome, new(wire.Failure(nil, errors.New(words))))
	} else {
		r.Finish(outcome, &wire.Frame{Body: wire.ToolError(words)})
	}
}

// interrupt ends a request whose session is ending.
func (r *Request) interrupt(by approvals.Decider) {
	switch {
	case r.purpose == wire.Listen && by == approvals.ByDismissal:
		r.succeed(wire.Object{}.With("_meta", wire.Object{}.With(wire.MetaSubscription, r.frame.ID).JSON()))
	case r.purpose == wire.Listen:
		// If it is left unanswered, a bridge opens it again with the next host.
		r.Finish(record.Cancelled, nil)
	case r.gated != nil && r.gated.Waiting() && !r.hasRun():
		r.Fail(record.Denied, gate.Denial(approvals.Decision{By: by}))
	default:
		r.Fail(record.Cancelled, fmt.Errorf("%w; the call may or may not have taken effect", ending(by)))
	}
}

// Finish sends the reply, if there is one, and records the request. Only the first call has any effect.
func (r *Request) Finish(outcome record.Outcome, reply *wire.Frame) {
	if !r.replyAndRecord(outcome, reply) {
		return
	}
	r.cancel()
	if r.cleanUp != nil {
		r.cleanUp(outcome)
	}
	r.session.untrack(r)
	r.session.host.Changes.Soon()
}

// replyAndRecord holds the lock until the record is queued, so that a shutdown, which also finishes the request, waits for that.
func (r *Request) replyAndRecord(outcome record.Outcome, reply *wire.Frame) (first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outcome != "" {
		return false
	}
	r.outcome = outcome
	var line, result []byte
	if reply != nil {
		r.fitToEra(reply)
		reply.ID = r.to.id
		line = reply.Line()
		result = wire.Payload(line)
	}
	r.session.freeID(r, r.to.key)
	if r.to.stream != nil {
		r.to.stream.Finish(line)
	} else {
		r.unsent = reply
	}

	exchange := &traffic.Exchange{Call: r.arrival, Request: r.frame.Raw, Reply: line}
	if r.gated != nil {
		exchange.Call = r.gated.Finish(outcome, result, len(line))
	} else {
		exchange.Outcome = outcome
		exchange.Duration = time.Since(exchange.Time)
		exchange.ReplySize = len(line)
	}
	r.log.Add(exchange)
	if r.callsTool() {
		r.log.Count(outcome, r.ran, exchange.Duration)
	}
	return true
}

// fitToEra changes what the client's era spells differently.
func (r *Request) fitToEra(reply *wire.Frame) {
	switch {
	case !r.client.modern:
		// The legacy era allows only an object here, and servers also give the value as text.
		if structured := reply.Body.Get("structuredContent"); structured != nil && !wire.IsObject(structured) {
			reply.Body = reply.Body.Without("structuredContent")
		}
	case reply.Error == nil:
		reply.Body = wire.Modernise(r.frame.Method, reply.Body)
	case wire.DecodeError(reply.Error).Code == wire.CodeLegacyNotFound:
		reply.Error = wire.Members(reply.Error).With("code", wire.Encode(wire.CodeInvalidParams)).JSON()
	}
}
