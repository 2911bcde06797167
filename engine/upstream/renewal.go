package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/remote"
	"mcpconsole/engine/wire"
)

// A server at a URL forgets its sessions when it restarts, and often when they are idle. The link outlives that: it shakes
// hands again and repeats what it had set up, so that the calls which were turned away can be sent in the new session.

// A session is one that the server keeps, or kept, for the link.
type session struct {
	conn  *remote.Conn
	began time.Time
	// ready is closed when messages may be sent.
	ready chan struct{}
	// established is true once the handshake is complete, and served once a client's request has been answered.
	established, served atomic.Bool
}

func (e *endpoint) newSession(replacing bool) *session {
	l := e.link
	s := &session{began: time.Now(), ready: make(chan struct{})}
	s.conn = remote.New(remote.Options{
		Server: l.options.Server, Home: l.options.Home, WasUp: replacing,
		Receive: l.receive, Lost: func(err error) { e.renew(s, err) },
	})
	return s
}

func (s *session) send(ctx context.Context, message remote.Message) error {
	select {
	case <-s.ready:
		return s.conn.Send(ctx, message)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A setup holds the requests whose effect lasts for a session.
type setup struct {
	initialize, logLevel wire.Frame
	subscriptions        map[string]wire.Frame // by resource
}

// remember keeps a request if a new session would need it too.
func (e *endpoint) remember(request *wire.Frame) {
	kept := func() wire.Frame {
		return wire.Frame{Method: request.Method, Body: wire.Members(bytes.Clone(request.Body.JSON()))}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch request.Method {
	case wire.MethodInitialize:
		e.setup.initialize = kept()
	case wire.MethodSetLogLevel:
		e.setup.logLevel = kept()
	case wire.MethodSubscribe:
		e.setup.subscriptions[request.Body.Text("uri")] = kept()
	case wire.MethodUnsubscribe:
		delete(e.setup.subscriptions, request.Body.Text("uri"))
	}
}

// renew returns the session that follows one which has ended, and begins it if no one has yet.
// If the server cannot keep a session, it ends the link instead, whose supervisor tries again at a slower pace.
func (e *endpoint) renew(ended *session, cause error) *session {
	const shortLife, maxShortSessions = 5 * time.Second, 3
	e.mu.Lock()
	if e.current != ended {
		defer e.mu.Unlock()
		return e.current
	}
	e.shortSessions++
	if ended.served.Load() || time.Since(ended.began) > shortLife {
		e.shortSessions = 0
	}
	if !ended.established.Load() || e.shortSessions > maxShortSessions || e.link.Err() != nil {
		e.mu.Unlock()
		e.link.lost(cause)
		return ended
	}
	defer e.mu.Unlock()
	next := e.newSession(true)
	e.current = next
	go e.resume(next, cause)
	return next
}

// resume makes a new session ready, or ends the link.
func (e *endpoint) resume(s *session, cause error) {
	l := e.link
	l.options.Observer.Log(record.Host, fmt.Sprintf("%v; beginning a new session", cause))
	// The server's own requests died with the old session. An answer to one could be taken for that to a new request with the same id.
	l.mu.Lock()
	for _, cancel := range l.asks {
		cancel()
	}
	l.mu.Unlock()
	if err := e.repeatSetup(s); err != nil {
		l.lost(fmt.Errorf("its session ended, and a new one could not begin: %w", err))
		return
	}
	s.established.Store(true)
	close(s.ready)
	for _, list := range wire.Lists {
		l.options.Observer.Notified(wire.Frame{Method: list.Changed()}, "")
	}
}

func (e *endpoint) repeatSetup(s *session) error {
	l := e.link
	limit := l.options.Server.StartLimit(MinHandshakeTimeout)
	ctx, cancel := context.WithTimeoutCause(l.ctx, limit, fmt.Errorf("%w within %s", ErrNoHandshake, limit))
	defer cancel()
	e.mu.Lock()
	initialize := e.setup.initialize
	rest := slices.AppendSeq([]wire.Frame{e.setup.logLevel}, maps.Values(e.setup.subscriptions))
	e.mu.Unlock()

	result, err := e.step(ctx, s, initialize)
	if err != nil {
		return err
	}
	gained := slices.ContainsFunc(wire.Lists[:], func(list wire.List) bool {
		return l.Capabilities.Get(list.Capability) == nil && result.Object("capabilities").Get(list.Capability) != nil
	})
	if gained || result.Text("protocolVersion") != l.Revision() {
		return errors.New("it came back with another protocol revision or other capabilities, so it is being started afresh")
	}
	initialized := wire.Frame{Method: notifyInitialized}
	_ = e.post(s.conn.Send, e.message(initialized.Line(), &initialized)) // As in the first handshake, a server that refuses may still serve.
	for _, request := range rest {
		if request.Method != "" {
			const timeout = 2 * time.Second
			ctx, cancel := context.WithTimeout(ctx, timeout)
			_, _ = e.step(ctx, s, request) // A resource may be gone, which is no reason to fail the calls.
			cancel()
		}
	}
	return l.Err()
}

// A renewalStep is the Caller of a request that prepares a new session, and so must not wait until that is ready.
type renewalStep struct {
	*ownRequest
	conn *remote.Conn
}

func (e *endpoint) step(ctx context.Context, s *session, request wire.Frame) (wire.Object, error) {
	own := &ownRequest{link: e.link, started: time.Now(), done: make(chan outcome, 1)}
	own.Request = Request{Frame: request, Caller: renewalStep{own, s.conn}}
	e.link.Send(&own.Request)
	return own.await(ctx)
}
