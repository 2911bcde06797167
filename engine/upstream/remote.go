package upstream

import (
	"context"
	"time"

	"mcpconsole/engine/remote"
	"mcpconsole/engine/wire"
)

// endpoint is the transport to a URL.
type endpoint struct {
	link *Link
	conn *remote.Conn
}

func (l *Link) dial() {
	l.transport = &endpoint{l, remote.New(remote.Options{
		Server: l.options.Server, Home: l.options.Home, Receive: l.receive, Lost: l.lost,
	})}
}

func (e *endpoint) send(line []byte, frame *wire.Frame, request *Request) error {
	l := e.link
	message := remote.Message{Frame: line, Method: frame.Method, Revision: l.Revision()}
	switch frame.Method {
	case wire.MethodInitialize:
		message.Revision = ""
	case wire.MethodDiscover:
		message.Revision = wire.Modern
	}
	if message.Revision == wire.Modern {
		message.Params = frame.Body.JSON()
	}
	const postTimeout = 10 * time.Second
	if request == nil {
		post := func() error {
			ctx, cancel := context.WithTimeout(l.ctx, postTimeout)
			defer cancel()
			return e.conn.Send(ctx, message)
		}
		if frame.Method == "notifications/initialized" {
			return post() // This one is sent before returning, because requests must not overtake it.
		}
		go func() { _ = post() }() // Nothing waits for a notification or a reply to arrive.
		return nil
	}

	message.ID, message.Bindings = request.id, request.Bindings
	ctx, abort := context.WithCancel(l.ctx)
	l.mu.Lock()
	request.abort = abort
	l.mu.Unlock()
	go func() {
		defer abort()
		if err := e.conn.Send(ctx, message); err != nil && ctx.Err() == nil {
			l.fail(message.ID, err)
		}
	}()
	return nil
}

func (e *endpoint) close() { e.conn.Close() }

// CanAsk reports whether the server is able to send requests. Over HTTP that takes a session.
func (l *Link) CanAsk() bool {
	e, remote := l.transport.(*endpoint)
	return !l.Modern() && (!remote || e.conn.HasSession())
}
