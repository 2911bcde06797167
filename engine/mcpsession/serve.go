package mcpsession

// This file serves clients whose frames come as lines: through a bridge, or on standard input.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/bridge"
	"mcpconsole/engine/project"
	"mcpconsole/engine/wire"
)

// ServeBridges gives each connection a session, until the listener is closed.
func (ss *Sessions) ServeBridges(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			ss.options.Report("a client could not connect: " + err.Error())
			time.Sleep(100 * time.Millisecond) // Descriptors may come free.
			continue
		}
		ss.bridges.Add(1)
		go ss.serveBridge(conn)
	}
}

// AwaitBridges gives the clients of ended sessions a moment to read their last replies.
func (ss *Sessions) AwaitBridges() {
	for deadline := time.Now().Add(time.Second); ss.bridges.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func (ss *Sessions) serveBridge(conn net.Conn) {
	defer ss.bridges.Add(-1)
	client, err := bridge.Accept(conn)
	if err == nil {
		err = ss.serveClient(client)
	}
	client.Close(err)
}

// Locate returns where the session of a client that started so would work.
func (ss *Sessions) Locate(start bridge.Start) (project.Place, error) {
	return start.Place(ss.options.Policy().Source.UserHome)
}

// serveClient returns nil if the bridge should look for another host.
func (ss *Sessions) serveClient(client *bridge.Client) error {
	if running := ss.options.Policy().Path; client.Config != "" && client.Config != running {
		const words = "the host runs %s, not %s; to serve a configuration of its own, use `mcpconsole stdio`"
		return fmt.Errorf(words, running, client.Config)
	}
	place, err := ss.Locate(client.Start)
	if err != nil {
		return err
	}
	out := &lineStream{Outbox: client.Outbox}
	options := SessionOptions{Transport: client.Transport, Servers: client.Servers, Place: place, Directory: client.Directory}
	options.Key = client.Session
	session, err := out.open(ss, options)
	if errors.Is(err, errClosing) {
		return nil
	} else if err != nil {
		return err
	}
	session.restore(client.Replay, out)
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
	if errors.Is(context.Cause(session.ctx), ending(approvals.ByDismissal)) {
		return errors.New("the operator ended this session")
	}
	return nil
}

// ServeStdio serves one client until its input ends.
func (ss *Sessions) ServeStdio(in io.Reader, output io.Writer, options SessionOptions) error {
	// Other processes may share the output and make it block, so the outbox is not told that it is a file.
	out := &lineStream{Outbox: wire.NewOutbox(struct{ io.Writer }{output})}
	session, err := out.open(ss, options)
	if err != nil {
		return err
	}
	go func() {
		lines := wire.NewReader(in)
		session.read(func() (wire.Message, error) { return wire.NextMessage(lines.Next) }, out)
		session.Drain()
	}()
	<-session.Done()
	out.Flush()
	return nil
}

// read takes lines until they end.
func (s *Session) read(next func() (wire.Message, error), out *lineStream) {
	for {
		// A client that stops reading stops being read, and delays nobody else.
		out.WaitForRoom()
		message, err := next()
		if err != nil {
			return
		}
		s.Receive(message, out)
	}
}

// lineStream is a connection on which all of a client's requests are answered.
type lineStream struct {
	*wire.Outbox
	session atomic.Pointer[Session]
}

func (l *lineStream) open(ss *Sessions, options SessionOptions) (*Session, error) {
	options.Push = l.Send
	session, err := ss.Open(options)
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
	err := l.Outbox.Send(line)
	switch session := l.session.Load(); {
	case err == nil || session == nil:
	case errors.Is(err, wire.ErrNotReading):
		go session.End(approvals.ByOverflow)
	default:
		go session.Close()
	}
}
