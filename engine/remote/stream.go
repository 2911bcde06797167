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

// A position is where a stream stands, across its connections.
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

// delay is what the server asked for, or more after failures in a row.
func (p *position) delay(failures int) time.Duration {
	const shortest, longest = 100 * time.Millisecond, 30 * time.Second
	return max(p.retry, min(shortest<<min(2*failures, 10), longest))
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

// startListening gives the stream a moment to open, since a server drops what it sends before that.
func (c *Conn) startListening(revision string) {
	const moment = 500 * time.Millisecond
	c.listens.Do(func() {
		c.mu.Lock()
		c.revision = revision
		c.mu.Unlock()
		opening, tried := context.WithCancel(c.ctx)
		go c.listen(tried)
		pause(opening, moment)
	})
}

// listen keeps a legacy session's own stream open, if the server has one.
func (c *Conn) listen(tried func()) {
	const healthy = 5 * time.Second
	var at position
	hasOpened := false
	for failures := 0; ; failures++ {
		stream, err := c.openEvents(c.ctx, at.lastID)
		tried()
		refusal, refused := errors.AsType[*StatusError](err)
		switch {
		case err == nil:
			hasOpened = true
			opened, before, events := time.Now(), at.lastID, at.reader(stream)
			_ = c.relay(events, false) // however it broke, it is opened again
			stream.Close()
			if at.save(events); at.lastID != before || time.Since(opened) > healthy {
				failures = 0
			}
		case refused && hasOpened && refusal.endsSession(false): // at first, 404 may only mean that it has no GET
			_ = c.loseSession(refusal)
			return
		case refused && at.lastID != "" && !refusal.passes():
			at.lastID = "" // it has forgotten that event, and may still stream new ones
		case refused && !refusal.passes() || errors.Is(err, errNoStream):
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
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	streaming, hangUp := context.WithCancel(c.ctx)
	detach := context.AfterFunc(ctx, hangUp) // on every return but the last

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
		return false, fmt.Errorf("it asks for messages to be posted to %.200q, which is another origin; if you trust that, use it in the url", origin(endpoint))
	}
	if endpoint.User = c.site.url.User; !detach() {
		return false, nil
	}
	c.mu.Lock()
	c.endpoint = endpoint
	c.mu.Unlock()
	go func() { c.lose(fmt.Errorf("its event stream broke: %w", c.relay(events, true))) }()
	return true, nil
}
