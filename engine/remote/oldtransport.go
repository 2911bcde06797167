package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/mcphttp"
)

// openOldTransport tries the HTTP+SSE transport of 2024-11-05, whose stream
// first says where to post. It returns false, with no error, if this is not one.
func (c *Conn) openOldTransport(ctx context.Context) (opened bool, err error) {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	streaming, hangUp := context.WithCancel(c.alive)
	detach := context.AfterFunc(ctx, hangUp) // The stream is closed on every return but the successful one.

	stream, err := c.openEvents(streaming, "")
	if errors.Is(err, ErrLoginNeeded) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	context.AfterFunc(streaming, func() { stream.Close() })
	events := mcphttp.NewEventReader(stream)
	first, err := events.Next()
	if err != nil || first.Type != "endpoint" {
		return false, nil
	}
	endpoint, err := c.site.url.Parse(strings.TrimSpace(string(first.Data)))
	if err != nil {
		return false, errors.New("its endpoint event holds no URL")
	} else if origin(endpoint) != origin(c.site.url) {
		return false, fmt.Errorf("it asks for messages to be posted to %.200q, which is another origin; "+
			"if you trust that, use it in the url", origin(endpoint))
	}
	endpoint.User = c.site.url.User
	if !detach() {
		return false, nil
	}
	c.mu.Lock()
	c.endpoint = endpoint
	c.mu.Unlock()
	go func() { c.lose(fmt.Errorf("its event stream broke: %w", c.relay(events, c.receiveReply, true))) }()
	return true, nil
}

// oldEndpoint returns where frames are posted in the HTTP+SSE transport, or nil in any other.
func (c *Conn) oldEndpoint() *url.URL {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endpoint
}

// expect returns a channel that is closed when the stream brings the reply to a request.
func (c *Conn) expect(id int64) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	replied := make(chan struct{})
	c.expected[id] = replied
	return replied
}

func (c *Conn) stopExpecting(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if replied := c.expected[id]; replied != nil {
		close(replied)
		delete(c.expected, id)
	}
}

// receiveReply passes on a frame of the stream, and ends the wait of the request that it answers, if any.
func (c *Conn) receiveReply(frame []byte) {
	members := gjson.GetManyBytes(frame, "id", "method")
	c.receive(frame)
	if !members[1].Exists() {
		c.stopExpecting(members[0].Int())
	}
}

// awaitReply waits for the channel that expect returned, unless it is nil.
func (c *Conn) awaitReply(ctx context.Context, replied <-chan struct{}) error {
	if replied == nil {
		return nil
	}
	select {
	case <-replied:
	case <-ctx.Done():
	case <-c.alive.Done():
	}
	select {
	case <-replied: // The stream may have ended just after the reply.
		return nil
	default:
		return mayHaveRun(errors.Join(ctx.Err(), context.Cause(c.alive)))
	}
}
