// Package remote carries raw frames to and from a server at a URL, over
// Streamable HTTP in either era or the older HTTP+SSE transport, with its
// headers and its OAuth login. The caller speaks MCP itself.
//
// Start with [New] and [Conn.Send]. [Login] obtains the tokens that a Conn uses.
package remote

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

// Options describe a connection. The functions are called from many goroutines at once.
type Options struct {
	Server config.Server
	Home   config.Home
	// WasUp says that the server answered an earlier Conn, so that it is worth a short wait if it refuses connections.
	WasUp bool
	// Receive is given each frame, and owns it. cause is the ID of the request whose response carried it, or 0.
	Receive func(frame []byte, cause int64)
	// Lost reports, at most once, that the session has ended and a new Conn is needed. Sends that are under way go on.
	Lost func(err error)
}

// A Message is one frame, with the parts of it that HTTP needs.
type Message struct {
	Frame    []byte
	ID       int64  // if it is a request, else 0
	Method   string // empty in a reply
	Params   []byte // needed only in the modern era
	Revision string // empty on initialize
	Bindings mcphttp.Params
}

// A Conn is one session with a server. It is safe for concurrent use.
type Conn struct {
	options Options
	site    *site
	ctx     context.Context // ends when the Conn is closed
	close   context.CancelCauseFunc
	alive   context.Context // ends with the session, and its cause says why
	end     context.CancelCauseFunc
	wasUp   atomic.Bool
	ending  sync.Once
	listens sync.Once

	mu       sync.Mutex
	session  string
	revision string   // as negotiated, for the requests that a Conn makes by itself
	endpoint *url.URL // where frames go, in the HTTP+SSE transport
	// expected are the requests whose replies that transport's stream has yet to bring.
	expected map[int64]chan struct{}
}

var errClosed = errors.New("the connection is closed")

// New returns a connection to the server. It makes no request yet.
func New(options Options) *Conn {
	c := &Conn{options: options, site: newSite(options.Server, options.Home), expected: map[int64]chan struct{}{}}
	c.ctx, c.close = context.WithCancelCause(context.Background())
	c.alive, c.end = context.WithCancelCause(c.ctx)
	c.wasUp.Store(options.WasUp)
	return c
}

// Send posts a message, and passes all that comes back to Receive until the
// reply has come or ctx ends. An error means that no reply will come.
//
// A call is repeated only if it cannot have run: see resend.go.
func (c *Conn) Send(ctx context.Context, m Message) error {
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	} else if c.alive.Err() != nil {
		return notRun(context.Cause(c.alive))
	}
	inner, abort := context.WithCancel(ctx)
	defer abort()
	defer context.AfterFunc(c.ctx, abort)()
	switch err := (&exchange{Conn: c, Message: m, abort: abort}).run(inner); {
	case err == nil:
		return nil
	case c.ctx.Err() != nil:
		return context.Cause(c.ctx)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return c.site.scrub(err)
	}
}

// header returns the headers that every request in this session has.
func (c *Conn) header(accept string) http.Header {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := http.Header{"Accept": {accept}}
	if c.session != "" {
		header[mcphttp.HeaderSession] = []string{c.session}
	}
	if c.revision != "" {
		header[mcphttp.HeaderRevision] = []string{c.revision}
	}
	return header
}

func (c *Conn) postHeader(m *Message) http.Header {
	header := c.header(mediaJSON + ", " + mediaEvents)
	header["Content-Type"] = []string{mediaJSON}
	if m.Revision != "" {
		header[mcphttp.HeaderRevision] = []string{m.Revision}
	}
	if m.Revision >= wire.Modern && m.Method != "" {
		mcphttp.SetHeaders(header, m.Method, m.Params, m.Bindings)
	}
	return header
}

// HasSession reports whether the server keeps a session for this connection.
func (c *Conn) HasSession() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session != ""
}

// lose ends the connection and calls Lost, unless the connection has ended already.
func (c *Conn) lose(err error) {
	first := false
	c.ending.Do(func() {
		first = true
		c.end(c.site.scrub(err))
	})
	if first {
		c.site.client.CloseIdleConnections()
		c.options.Lost(context.Cause(c.alive))
	}
}

// Close ends every Send, and tells the server that the session is over. It does not cause Lost.
func (c *Conn) Close() {
	const timeout = time.Second
	defer c.close(errClosed)
	c.ending.Do(func() {
		c.close(errClosed)
		defer c.site.client.CloseIdleConnections()
		header := c.header(mediaJSON)
		if len(header[mcphttp.HeaderSession]) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		if response, err := c.site.do(ctx, http.MethodDelete, nil, header, nil); err == nil {
			response.Body.Close()
		}
	})
}
