package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/wire"
)

// ServeBridges gives each connection a session, until the listener is closed.
func (e *Engine) ServeBridges(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			e.report("a client could not connect: %v", err)
			time.Sleep(100 * time.Millisecond) // descriptors may come free
			continue
		}
		e.bridges.Add(1)
		go e.serveBridge(conn)
	}
}

func (e *Engine) serveBridge(conn net.Conn) {
	defer e.bridges.Add(-1)
	client, err := bridge.Accept(conn)
	if err == nil {
		err = e.serveClient(client)
	}
	client.Close(err)
}

// serveClient returns nil if the bridge should look for another host.
func (e *Engine) serveClient(client *bridge.Client) error {
	if running := e.Config().Path; client.Config != "" && client.Config != running {
		return fmt.Errorf("the host runs %s, not %s; to serve a configuration of its own, use `mcpconsole stdio`", running, client.Config)
	}
	out := &lineStream{Outbox: client.Outbox}
	session, err := out.open(e, SessionOptions{Transport: client.Transport, Server: client.Server})
	if errors.Is(err, errClosing) {
		return nil
	} else if err != nil {
		return err
	}
	session.replay(client.Replay, out)
	left := make(chan struct{})
	go func() {
		session.read(client.Next, out)
		close(left)
		session.Drain()
	}()
	select {
	case <-session.Done():
	case <-client.Gone():
		session.Close()
	}
	select {
	case <-left:
		return bridge.ErrLeft
	default:
	}
	if errors.Is(context.Cause(session.ctx), dismissal) {
		return errors.New("the operator ended this session")
	}
	return nil
}

// ServeStdio serves one client until its input ends.
func (e *Engine) ServeStdio(in io.Reader, output io.Writer, options SessionOptions) error {
	// Hiding that they are files keeps them off the quick path, since other processes may share them.
	in, output = struct{ io.Reader }{in}, struct{ io.Writer }{output}
	out := &lineStream{Outbox: wire.NewOutbox(output)}
	session, err := out.open(e, options)
	if err != nil {
		return err
	}
	go func() {
		session.read(wire.NewReader(in).Next, out)
		session.Drain()
	}()
	<-session.Done()
	out.Flush()
	return nil
}

// read takes lines until they end.
func (s *Session) read(next func() ([]byte, error), out *lineStream) {
	for {
		// A client that stops reading stops being read, and delays nobody else.
		out.WaitForRoom()
		line, err := next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			out.Finish(wire.Failure(tooLarge.ID, err).Line())
		} else if err != nil {
			return
		} else {
			s.Receive(line, out)
		}
	}
}

// replay sets up a session as its client had set up an earlier one.
func (s *Session) replay(requests []json.RawMessage, out *lineStream) {
	if len(requests) == 0 {
		return
	}
	announce := func() {
		for kind := range s.listed {
			if s.listed[kind].Store(true); wire.ListKind(kind) != wire.Templates {
				s.announce("", wire.ListKind(kind))
			}
		}
	}
	for _, request := range requests {
		frame, err := wire.ParseStrict(request)
		in := Inbound{Frame: frame, Stream: &replayed{out: out, listening: announce}}
		switch {
		case err != nil:
		case frame.Body.Get("uri") != nil || frame.Body.Object("notifications").Get("resourceSubscriptions") != nil:
			// Nobody would hear of a failure, so this waits for the servers that a new host is still starting.
			go func() {
				ctx, cancel := context.WithTimeout(s.ctx, hopeless)
				defer cancel()
				for _, server := range s.engine.allServers() {
					server.main.awaitFirstRun(ctx)
				}
				s.Handle(in)
			}()
		default:
			s.Handle(in)
		}
	}
	announce()
}

// replayed drops the reply and the acknowledgement that the client has had already.
type replayed struct {
	out          *lineStream
	listening    func()
	acknowledged bool
}

func (r *replayed) Send(line []byte) {
	if r.acknowledged {
		r.out.Send(line)
		return
	}
	r.acknowledged = true
	go r.listening()
}

func (*replayed) Finish([]byte) {}

// lineStream is a connection on which all of a client's requests are answered.
type lineStream struct {
	*wire.Outbox
	session atomic.Pointer[Session]
}

func (l *lineStream) open(e *Engine, options SessionOptions) (*Session, error) {
	options.Push = l.Send
	session, err := e.Open(options)
	l.session.Store(session)
	return session, err
}

// Send leaves out the notifications of a client that is far behind.
func (l *lineStream) Send(line []byte) {
	if !wire.IsNotification(line) || !l.Crowded() {
		l.Finish(line)
	}
}

// Finish drops a client rather than one of its replies.
func (l *lineStream) Finish(line []byte) {
	if line == nil {
		return
	}
	switch err, session := l.Outbox.Send(line), l.session.Load(); {
	case err == nil || session == nil:
	case errors.Is(err, wire.ErrNotReading):
		go session.end(overflow)
	default:
		go session.Close()
	}
}
