package engine

import (
	"bytes"
	"cmp"
	"sync"
	"time"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// A Stream takes what belongs to one frame from a client. Its methods must not block.
type Stream interface {
	// Send passes on a notification or a request.
	Send(line []byte)
	// Finish is called exactly once, with the reply or with nil if there is none.
	Finish(line []byte)
}

// Inbound is a frame from a client, as wire.ParseStrict returned it.
type Inbound struct {
	Frame  wire.Frame
	Stream Stream
	// Server overrides the session's, for a stateless request.
	Server string
	// Check, if set, may refuse a tool call once its header bindings are known.
	Check func(mcphttp.Params) error
}

// Receive takes a line, which may be malformed or a batch. It does not block.
func (s *Session) Receive(line []byte, stream Stream) {
	if !wire.IsBatch(line) {
		s.receiveOne(line, stream)
		return
	}
	frames := wire.Elements(line)
	switch {
	case len(frames) == 0:
		s.receiveOne(line, stream) // says what is wrong with it
	case s.client.Load().revision != wire.WithBatches:
		stream.Finish(wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest, "only protocol revision %s has batches", wire.WithBatches)).Line())
	case len(frames) > mostInFlight:
		stream.Finish(wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest, "a batch may hold at most %d messages", mostInFlight)).Line())
	default:
		all := &batch{Stream: stream, left: len(frames)}
		for _, frame := range frames {
			s.receiveOne(frame, all)
		}
	}
}

func (s *Session) receiveOne(line []byte, stream Stream) {
	frame, err := wire.ParseStrict(line)
	if err != nil {
		reply := wire.Failure(frame.ID, err).Line()
		s.note("(malformed)", record.Error, line, reply)
		stream.Finish(reply)
		return
	}
	s.Handle(Inbound{Frame: frame, Stream: stream})
}

// batch gathers the replies to an array of frames.
type batch struct {
	Stream
	mu      sync.Mutex
	left    int
	replies [][]byte
}

func (b *batch) Finish(line []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if line != nil {
		b.replies = append(b.replies, bytes.TrimSpace(line))
	}
	if b.left--; b.left == 0 && b.replies != nil {
		b.Stream.Finish(append(wire.Array(b.replies), '\n'))
	} else if b.left == 0 {
		b.Stream.Finish(nil)
	}
}

// note shows a frame that is not a call in the traffic.
func (s *Session) note(method string, outcome record.Outcome, request, reply []byte) {
	s.engine.unrouted.add(&exchange{request: request, reply: reply, Call: record.Call{
		ID: record.NewID(), Time: time.Now(), Session: s.id, Client: s.client.Load().name, Method: s.engine.label(method),
		Outcome: outcome, RequestSize: len(request), ReplySize: len(reply),
	}})
	s.engine.changes.note()
}

// Handle takes one frame, and does not block. A request that is not accepted has been answered with the reason.
func (s *Session) Handle(in Inbound) (accepted bool) {
	if frame := &in.Frame; frame.IsReply() || frame.ID == nil {
		s.hear(frame)
		in.Stream.Finish(nil)
		return true
	}
	return s.begin(in) != nil
}

func (s *Session) begin(in Inbound) *call {
	c, err := s.newCall(in)
	if err == nil && c.request.Body.Get("requestState") != nil {
		if parked := s.unpark(c); parked != nil {
			return parked
		}
	}
	if err == nil {
		err = s.admit(c)
	}
	if err != nil {
		reply := wire.Failure(in.Frame.ID, err).Line()
		s.note(in.Frame.Method, record.Error, in.Frame.Raw, reply)
		in.Stream.Finish(reply)
		return nil
	}
	c.dispatch()
	return c
}

// Hangup says that nobody reads a stream any more. In the modern era that cancels
// its request. In the legacy era it does not, but what has not yet run never will.
func (s *Session) Hangup(stream Stream) {
	for _, c := range s.inFlight() {
		c.mu.Lock()
		waiting := c.to.stream
		if all, batched := waiting.(*batch); batched {
			waiting = all.Stream
		}
		cancelled := waiting == stream && (c.client.modern || c.ran.IsZero())
		c.mu.Unlock()
		if cancelled {
			c.finish(record.Cancelled, nil)
		}
	}
}

// hear takes a reply or a notification. None is passed on as it came, so none can be a way round the gate.
func (s *Session) hear(frame *wire.Frame) {
	s.note(cmp.Or(frame.Method, "(reply)"), record.OK, frame.Raw, nil)
	s.mu.Lock()
	asked, cancelled := s.asks[string(frame.ID)], s.byID[string(frame.Body.Get("requestId"))]
	delete(s.asks, string(frame.ID))
	s.mu.Unlock()
	switch {
	case frame.IsReply() && asked != nil:
		asked <- *frame
	case frame.Method == "notifications/cancelled" && cancelled != nil:
		cancelled.finish(record.Cancelled, nil)
	case frame.Method == "notifications/roots/list_changed":
		for _, server := range s.engine.allServers() {
			i := server.instanceFor(s, s.client.Load(), false)
			if b := i.serving.Load(); b != nil && i.owner == s && server.settings.Load().Roots {
				b.link.RootsChanged()
			}
		}
	}
}

func (c *call) dispatch() {
	method, modern := c.request.Method, c.client.modern
	kind, listing := wire.ListKindOf(method)
	switch {
	case method == "tools/call", method == "prompts/get", method == "resources/read", method == "completion/complete":
		c.start()
	case listing:
		go c.list(kind)
	case method == "server/discover":
		c.greet(wire.ServerInfo.Discovered)
	case modern && method == "subscriptions/listen":
		go c.listen()
	case !modern && method == "initialize":
		c.initialize()
	case !modern && method == "ping":
		c.succeed(nil)
	case !modern && method == "logging/setLevel":
		c.setLogLevel()
	case !modern && method == "resources/subscribe":
		go c.subscribe()
	case !modern && method == "resources/unsubscribe":
		c.unsubscribe()
	default:
		c.fail(record.Error, wire.Errorf(wire.CodeMethodNotFound, "method %.80q is not supported", method))
	}
}

func (c *call) initialize() {
	params := wire.Members(c.request.Body.JSON()) // a copy, which the session may keep
	revision := wire.Negotiate(params)
	c.session.introduce(&client{info: params.Get("clientInfo"), revision: revision, capabilities: params.Object("capabilities")})
	c.greet(func(g wire.ServerInfo) wire.Object { return g.Initialized(revision) })
}

func (c *call) setLogLevel() {
	next := *c.client
	next.logLevel = c.request.Body.Text("level")
	if err := checkLogLevel(next.logLevel); err != nil {
		c.fail(record.Error, err)
		return
	}
	c.session.client.Store(&next)
	c.succeed(nil)
}
