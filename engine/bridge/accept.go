package bridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"mcpconsole/engine/wire"
)

// A Client is the host's view of whoever is behind a bridge.
type Client struct {
	Hello
	// Outbox takes the lines for the client.
	*wire.Outbox

	conn    net.Conn
	lines   *wire.Reader // of conn
	next    func() ([]byte, error)
	streams []*os.File // the client's own, if they were handed over
	gone    chan struct{}

	noting sync.Mutex
	closed bool
}

// Accept reads a bridge's Hello. Whatever it returns, the caller closes the Client.
func Accept(conn net.Conn) (*Client, error) {
	c := &Client{conn: conn, Outbox: wire.NewOutbox(conn), gone: make(chan struct{})}
	first, err := c.takeOver()
	if err != nil {
		return c, err
	}
	c.lines = wire.NewReader(io.MultiReader(bytes.NewReader(first), wire.QuickReader(conn)))
	if hello, err := c.lines.Next(); err != nil || json.Unmarshal(hello, &c.Hello) != nil || c.Transport != "connect" && c.Transport != "call" {
		return c, errors.New("this socket is for `mcpconsole connect`")
	}
	if c.next != nil {
		go c.awaitBridge()
	} else {
		c.next = c.nextRelayed
	}
	return c, nil
}

func (c *Client) awaitBridge() {
	_, _ = c.lines.Next() // a bridge has no more to say, so this returns when it ends
	close(c.gone)
}

func (c *Client) nextRelayed() ([]byte, error) {
	line, err := c.lines.Next()
	if _, tooLarge := errors.AsType[*wire.TooLargeError](err); err != nil && !tooLarge {
		close(c.gone)
	} else if string(line) == leaving {
		go c.awaitBridge()
		return nil, io.EOF
	}
	return line, err
}

// Next is as that of a wire.Reader.
func (c *Client) Next() ([]byte, error) { return c.next() }

// Gone is closed when the bridge has ended, and nobody can be waiting for a reply.
func (c *Client) Gone() <-chan struct{} { return c.gone }

// ErrLeft is the reason to give Close when the client closed its input.
var ErrLeft = errors.New("the client has left")

// Close sends what is queued and lets go. With a nil reason the bridge looks for a host again; with any other it ends.
func (c *Client) Close(reason error) {
	stuck := time.AfterFunc(5*time.Second, func() {
		c.closeStreams()
		c.conn.Close()
	})
	defer stuck.Stop()
	select {
	case <-c.gone:
	default:
		c.Flush()
	}
	// The bridge takes its streams back when the socket closes, so they must be out of use by then.
	c.noting.Lock()
	c.closed = true
	c.noting.Unlock()
	c.closeStreams()
	if errors.Is(reason, ErrLeft) && c.streams != nil {
		_, _ = io.WriteString(c.conn, leaving) // if the bridge has gone, so much the better
	} else if reason != nil && !errors.Is(reason, ErrLeft) {
		_, _ = io.WriteString(c.conn, Ended+reason.Error()+"\n")
	}
	c.conn.Close()
}

func (c *Client) closeStreams() {
	for _, stream := range c.streams {
		stream.Close()
	}
}
