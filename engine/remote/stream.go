package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

var (
	errStreamEnded = errors.New("the server closed the stream")
	errNoStream    = errors.New("it offers no event stream")
)

// A position says where to resume an event stream, and after how long.
type position struct {
	lastID string
	retry  time.Duration
}

func (p *position) reader(body io.Reader) *mcphttp.EventReader {
	events := mcphttp.NewEventReader(body)
	events.LastID, events.Retry = p.lastID, p.retry
	return events
}

func (p *position) save(events *mcphttp.EventReader) { p.lastID, p.retry = events.LastID, events.Retry }

// delay returns the wait before reconnecting: what the server asked for, or longer after failures in a row.
func (p *position) delay(failures int) time.Duration {
	const minDelay, maxDelay = 100 * time.Millisecond, 30 * time.Second
	return max(p.retry, min(minDelay<<min(2*failures, 10), maxDelay))
}

func pause(ctx context.Context, delay time.Duration) (elapsed bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}

// nextFrame reads one event, and delivers it if it is a message.
func nextFrame(events *mcphttp.EventReader, deliver func([]byte)) error {
	event, err := events.Next()
	if errors.Is(err, io.EOF) {
		return errStreamEnded
	} else if err == nil && event.Type == "message" {
		deliver(event.Data)
	}
	return err
}

func (c *Conn) openEvents(ctx context.Context, lastID string) (io.ReadCloser, error) {
	header := c.header(mediaEvents)
	if lastID != "" {
		header.Set("Last-Event-ID", lastID)
	}
	response, err := c.site.do(ctx, http.MethodGet, nil, header, nil)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode/100 != 2:
		err = readRefusal(response)
	case mediaOf(response) != mediaEvents:
		err = errNoStream
	default:
		return response.Body, nil
	}
	response.Body.Close()
	return nil, err
}

// relay passes on a stream that belongs to no request, until it breaks.
func (c *Conn) relay(events *mcphttp.EventReader, carriesReplies bool) error {
	for {
		err := nextFrame(events, func(frame []byte) { c.options.Receive(frame, 0) })
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); !ok && err != nil {
			return err
		} else if ok && carriesReplies && tooLarge.ID != nil {
			c.options.Receive(wire.Failure(tooLarge.ID, tooLarge).Line(), 0)
		}
	}
}

// startListening starts listen, and waits briefly for its stream to open, since a server drops what it sends before that.
func (c *Conn) startListening(revision string) {
	const openTimeout = 500 * time.Millisecond
	c.listens.Do(func() {
		c.mu.Lock()
		c.revision = revision
		c.mu.Unlock()
		opening, tried := context.WithCancel(c.ctx)
		go c.listen(tried)
		pause(opening, openTimeout)
	})
}

// listen keeps a legacy session's own stream open, if the server has one. It calls tried after each attempt to open it.
func (c *Conn) listen(tried func()) {
	const healthy = 5 * time.Second // A stream that lasted this long does not count as a failure.
	var at position
	hasOpened := false
	for failures := 0; ; failures++ {
		stream, err := c.openEvents(c.ctx, at.lastID)
		tried()
		refusal, refused := errors.AsType[*StatusError](err)
		switch {
		case err == nil:
			hasOpened = true
			opened := time.Now()
			before := at.lastID
			events := at.reader(stream)
			_ = c.relay(events, false) // However it broke, it is opened again.
			stream.Close()
			at.save(events)
			if at.lastID != before || time.Since(opened) > healthy {
				failures = 0
			}
		case refused && hasOpened && refusal.endsSession(false): // Before it has opened once, 404 may only mean that there is no GET.
			_ = c.loseSession(refusal)
			return
		case refused && at.lastID != "" && !refusal.temporary():
			at.lastID = "" // The server has forgotten that event, but may still stream new ones.
		case refused && !refusal.temporary() || errors.Is(err, errNoStream):
			return
		}
		if !pause(c.ctx, at.delay(failures)) {
			return
		}
	}
}

func (c *Conn) loseSession(refusal *StatusError) error {
	err := fmt.Errorf("it has ended the session: %w", refusal)
	c.lose(err)
	return err
}

// openOldTransport tries the HTTP+SSE transport of 2024-11-05, whose stream
// first says where to post. It returns false, with no error, if this is not one.
func (c *Conn) openOldTransport(ctx context.Context) (opened bool, err error) {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	streaming, hangUp := context.WithCancel(c.ctx)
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
	go func() { c.lose(fmt.Errorf("its event stream broke: %w", c.relay(events, true))) }()
	return true, nil
}
