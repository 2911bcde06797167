package mcpsession

import (
	"bytes"
	"cmp"
	"sync"
	"time"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/record"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/wire"
)

// A Stream takes what belongs to one frame from a client. Its methods must not block.
type Stream interface {
	// Send passes on a notification or a request.
	Send(line []byte)
	// Finish is called exactly once, with the reply or with nil if there is none.
	Finish(line []byte)
}

// discard is the Stream of a request that the host makes on a session's behalf.
type discard struct{}

func (discard) Send([]byte)   {}
func (discard) Finish([]byte) {}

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
func (s *Session) Receive(message wire.Message, stream Stream) {
	switch {
	case message.Err != nil:
		s.reject("(malformed)", Inbound{Frame: message.Frame, Stream: stream}, message.Err)
	case message.Batch == nil:
		s.Handle(Inbound{Frame: message.Frame, Stream: stream})
	case s.client.Load().revision != wire.WithBatches:
		stream.Finish(wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest, "only protocol revision %s has batches", wire.WithBatches)).Line())
	default:
		all := &batch{Stream: stream, left: len(message.Batch)}
		for _, part := range message.Batch {
			s.Receive(part, all)
		}
	}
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
	b.left--
	switch {
	case b.left > 0:
	case b.replies == nil:
		b.Stream.Finish(nil)
	default:
		b.Stream.Finish(append(wire.Array(b.replies), '\n'))
	}
}

// Handle takes one frame, and does not block. A request that is not accepted has been answered with the reason.
func (s *Session) Handle(in Inbound) (accepted bool) {
	if frame := &in.Frame; frame.IsReply() || frame.ID == nil {
		s.handleNotification(frame)
		in.Stream.Finish(nil)
		return true
	}
	r, err := s.newRequest(in)
	if err == nil && r.frame.Body.Get("requestState") != nil && s.resumeParked(r) {
		return true
	}
	if err == nil {
		err = s.dispatch(r, in.Check)
	}
	if err != nil {
		s.reject(in.Frame.Method, in, err)
	}
	return err == nil
}

// dispatch has a request answered, unless it returns an error.
func (s *Session) dispatch(r *Request, check func(mcphttp.Params) error) error {
	switch {
	case r.purpose == wire.CallServer:
		return (&Call{Request: r, check: check}).start()
	case r.purpose == wire.Subscribe && s.subscriptionTo(r.frame.Body.Text("uri")) == nil:
		return r.subscribe()
	}
	if err := s.track(r, r.to.key); err != nil {
		return err
	}
	switch r.purpose {
	case wire.Greet:
		r.greet()
	case wire.ListEntries:
		go r.list()
	case wire.Listen:
		go r.listen()
	case wire.Ping, wire.Subscribe:
		r.succeed(nil)
	case wire.ManageTask:
		r.manageTask()
	case wire.SetLogLevel:
		r.setLogLevel()
	case wire.Unsubscribe:
		r.unsubscribe()
	default:
		r.Fail(record.Error, wire.Errorf(wire.CodeMethodNotFound, "method %.80q is not supported", r.frame.Method))
	}
	return nil
}

// handleNotification takes a notification or a reply. None is passed on as it came, so none can be a way round the gate.
func (s *Session) handleNotification(frame *wire.Frame) {
	s.logFrame(cmp.Or(frame.Method, "(reply)"), record.OK, frame.Raw, nil)
	switch frame.Method {
	case "":
		s.questions.answer(frame)
	case wire.NotifyCancelled:
		if r := s.requestWithID(string(frame.Body.Get("requestId"))); r != nil {
			r.Finish(record.Cancelled, nil)
		}
	case wire.NotifyRootsChanged:
		for _, server := range s.host.Servers.All() {
			server.RootsChanged(s.asClient(s.client.Load()))
		}
	}
}

// Hangup says that nobody reads a stream any more. In the modern era that cancels
// its request. In the legacy era it does not, but what has not yet run never will.
func (s *Session) Hangup(stream Stream) {
	for _, r := range s.inFlight() {
		if r.repliesTo(stream) && (r.client.modern || !r.hasRun()) {
			r.Finish(record.Cancelled, nil)
		}
	}
}

func (s *Session) reject(method string, in Inbound, err error) {
	reply := wire.Failure(in.Frame.ID, err).Line()
	s.logFrame(method, record.Error, in.Frame.Raw, reply)
	in.Stream.Finish(reply)
}

// logFrame shows in the traffic a frame that did not become a [Request].
func (s *Session) logFrame(method string, outcome record.Outcome, request, reply []byte) {
	s.unrouted.Add(&traffic.Exchange{Request: request, Reply: reply, Call: record.Call{
		ID: record.NewID(), Time: time.Now(), Session: s.ID(), Client: s.client.Load().name, Method: s.host.Policy().Label(method),
		Project: s.Place().Root, Outcome: outcome, RequestSize: len(request), ReplySize: len(reply),
	}})
	s.host.Changes.Soon()
}
