package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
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

// receive passes on a frame that came on no request's own response.
func (c *Conn) receive(frame []byte) { c.options.Receive(frame, 0) }

// relay delivers the frames of a stream that belongs to no request, until it breaks.
func (c *Conn) relay(events *mcphttp.EventReader, deliver func([]byte), carriesReplies bool) error {
	for {
		err := nextFrame(events, deliver)
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); !ok && err != nil {
			return err
		} else if ok && carriesReplies && tooLarge.ID != nil {
			deliver(wire.Failure(tooLarge.ID, tooLarge).Line())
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
		opening, tried := context.WithCancel(c.alive)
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
		stream, err := c.openEvents(c.alive, at.lastID)
		tried()
		refusal, refused := errors.AsType[*StatusError](err)
		switch {
		case err == nil:
			hasOpened = true
			opened := time.Now()
			before := at.lastID
			events := at.reader(stream)
			_ = c.relay(events, c.receive, false) // However it broke, it is opened again.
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
		if !pause(c.alive, at.delay(failures)) {
			return
		}
	}
}

func (c *Conn) loseSession(refusal *StatusError) error {
	err := fmt.Errorf("it has ended the session: %w", refusal)
	c.lose(err)
	return err
}
