package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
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
		go e.serveBridge(conn)
	}
}

func (e *Engine) serveBridge(conn net.Conn) {
	defer conn.Close()
	lines := wire.NewReader(conn)
	out := newLineStream(conn, func() { conn.Close() })
	defer func() {
		_ = conn.SetWriteDeadline(time.Now().Add(5 * time.Second)) // fails only when closed
		out.Flush()
	}()
	var hello bridge.Hello
	first, err := lines.Next()
	if err != nil {
		return
	}
	if json.Unmarshal(first, &hello) != nil || hello.Transport != "connect" && hello.Transport != "call" {
		out.Finish([]byte(bridge.Ended + "this socket is for `mcpconsole connect`\n"))
		return
	}
	session, err := e.Open(SessionOptions{Transport: hello.Transport, Server: hello.Server, Push: out.Send})
	if err != nil {
		if !errors.Is(err, errClosing) {
			out.Finish([]byte(bridge.Ended + err.Error() + "\n"))
		}
		return
	}
	session.replay(hello.Replay, out)
	go func() {
		if session.read(lines, out, []byte(bridge.Leaving)) {
			go func() {
				_, _ = lines.Next() // returns if the bridge goes too
				session.Close()
			}()
			session.Drain()
		}
		session.Close()
	}()
	if <-session.Done(); session.Dismissed() {
		out.Finish([]byte(bridge.Ended + "the operator ended this session\n"))
	}
}

// ServeStdio serves one client until its input ends.
func (e *Engine) ServeStdio(in io.Reader, output io.Writer, options SessionOptions) error {
	var session *Session
	out := newLineStream(output, func() { session.Close() })
	options.Push = out.Send
	session, err := e.Open(options)
	if err != nil {
		return err
	}
	go func() {
		session.read(wire.NewReader(in), out, nil)
		session.Drain()
	}()
	<-session.Done()
	out.Flush()
	return nil
}

// read takes lines until they end, and reports whether that was with the farewell.
func (s *Session) read(lines *wire.Reader, out *lineStream, farewell []byte) bool {
	for {
		// A client that stops reading stops being read, and delays nobody else.
		out.WaitForRoom()
		line, err := lines.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			out.Finish(wire.Failure(tooLarge.ID, err).Line())
		} else if err != nil || bytes.Equal(line, farewell) {
			return err == nil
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
		if frame, err := wire.ParseStrict(request); err == nil {
			s.Handle(Inbound{Frame: frame, Stream: &replayed{out: out, listening: announce}})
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
	drop func()
}

func newLineStream(output io.Writer, drop func()) *lineStream {
	return &lineStream{wire.NewOutbox(output), drop}
}

// Send leaves out the notifications of a client that is far behind.
func (l *lineStream) Send(line []byte) {
	if !wire.IsNotification(line) || !l.Crowded() {
		l.Finish(line)
	}
}

// Finish drops a client rather than one of its replies.
func (l *lineStream) Finish(line []byte) {
	if line != nil && l.Outbox.Send(line) != nil {
		go l.drop()
	}
}
