package upstream

import (
	"context"
	"errors"
	"sync"
	"time"

	"mcpconsole/engine/remote"
	"mcpconsole/engine/wire"
)

const notifyInitialized = "notifications/initialized"

// endpoint is the transport to a URL. If the server forgets its session, the endpoint begins another: see renewal.go.
type endpoint struct {
	link *Link

	mu      sync.Mutex
	current *session
	setup   setup
	// shortSessions counts those in a row that ended soon, and served no client.
	shortSessions int
}

func (l *Link) dial() {
	e := &endpoint{link: l, setup: setup{subscriptions: map[string]wire.Frame{}}}
	e.current = e.newSession(false)
	close(e.current.ready)
	l.transport = e
}

func (e *endpoint) session() *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.current
}

func (e *endpoint) message(line []byte, frame *wire.Frame) remote.Message {
	message := remote.Message{Frame: line, Method: frame.Method, Revision: e.link.Revision()}
	switch frame.Method {
	case wire.MethodInitialize:
		message.Revision = ""
	case wire.MethodDiscover:
		message.Revision = wire.Modern
	}
	if message.Revision == wire.Modern {
		message.Params = frame.Body.JSON()
	}
	return message
}

func (e *endpoint) send(line []byte, frame *wire.Frame, request *Request) error {
	l := e.link
	message := e.message(line, frame)
	s := e.session()
	if frame.Method == notifyInitialized {
		err := e.post(s.send, message) // This one is sent before returning, because requests must not overtake it.
		s.established.Store(true)
		return err
	} else if request == nil {
		go func() { _ = e.post(s.send, message) }() // Nothing waits for a notification or a reply to arrive.
		return nil
	}

	message.ID, message.Bindings = request.id, request.Bindings
	send := func(ctx context.Context, message remote.Message) error {
		return e.request(ctx, s, message, request.Session != "")
	}
	if step, ok := request.Caller.(renewalStep); ok {
		send = step.conn.Send
	} else {
		e.remember(frame)
	}
	ctx, abort := context.WithCancel(l.ctx)
	l.mu.Lock()
	request.abort = abort
	l.mu.Unlock()
	go func() {
		defer abort()
		if err := send(ctx, message); err != nil && ctx.Err() == nil {
			l.fail(message.ID, err)
		}
	}()
	return nil
}

// post sends a notification or a reply.
func (e *endpoint) post(send func(context.Context, remote.Message) error, message remote.Message) error {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(e.link.ctx, timeout)
	defer cancel()
	return send(ctx, message)
}

// request sends a request. If the server turns it away because it has forgotten the session, it is sent once more in a new one.
func (e *endpoint) request(ctx context.Context, s *session, message remote.Message, fromClient bool) error {
	err := s.send(ctx, message)
	if errors.Is(err, remote.ErrNotRun) {
		s = e.renew(s, err)
		err = s.send(ctx, message)
	}
	if err == nil && fromClient {
		s.served.Store(true)
	}
	return err
}

func (e *endpoint) close() { e.session().conn.Close() }

// CanAsk reports whether the server is able to send requests. Over HTTP that takes a session.
func (l *Link) CanAsk() bool {
	e, remote := l.transport.(*endpoint)
	return !l.Modern() && (!remote || e.session().conn.HasSession())
}
