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

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// A Client is the host's view of whoever is behind a bridge.
type Client struct {
	Hello
	// Outbox takes the lines for the client.
	*wire.Outbox

	conn    net.Conn
	lines   *wire.Reader // of conn
	next    func() (wire.Message, error)
	streams []*os.File // the client's own, if they were handed over
	gone    chan struct{}

	// mu is held while a line moves from the unread input to the table of requests, which must not happen once closed is set.
	mu     sync.Mutex
	closed bool
}

// Accept reads a bridge's Hello. Whatever it returns, the caller closes the Client.
func Accept(conn net.Conn) (*Client, error) {
	c := &Client{conn: conn, Outbox: wire.NewOutbox(conn), gone: make(chan struct{})}
	first, err := c.takeOver()
	if err != nil {
		return c, err
	}
	c.lines = wire.NewReader(io.MultiReader(bytes.NewReader(first), conn))
	hello, err := c.lines.Next()
	if err == nil {
		err = json.Unmarshal(hello, &c.Hello)
	}
	if err != nil || c.Transport != record.ViaConnect && c.Transport != record.ViaCall {
		return c, errors.New("this socket is for `mcpconsole connect`")
	}
	if c.next != nil {
		go c.awaitBridge()
	} else {
		c.next = func() (wire.Message, error) { return wire.NextMessage(c.nextRelayed) }
	}
	return c, nil
}

// awaitBridge closes c.gone when the bridge ends.
func (c *Client) awaitBridge() {
	_, _ = c.lines.Next() // The bridge sends nothing more, so this returns when its connection closes.
	close(c.gone)
}

// nextRelayed reads a line from a bridge that relays the client's lines over the socket.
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

// Next returns the client's next line, as [wire.NextMessage] does.
func (c *Client) Next() (wire.Message, error) { return c.next() }

// Gone is closed when the bridge has ended, and nobody can be waiting for a reply.
func (c *Client) Gone() <-chan struct{} { return c.gone }

// ErrLeft is the reason to give Close when the client closed its input.
var ErrLeft = errors.New("the client has left")

// closeTimeout is how long Close waits for a client that does not read what is queued for it.
const closeTimeout = 5 * time.Second

// Close sends what is queued and closes the connection. With a nil reason the bridge looks for a host
// again, and with any other reason it ends.
func (c *Client) Close(reason error) {
	stuck := time.AfterFunc(closeTimeout, func() {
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
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.closeStreams()
	if errors.Is(reason, ErrLeft) && c.streams != nil {
		_, _ = io.WriteString(c.conn, leaving) // This fails only if the bridge has ended already.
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
