package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

// drainTimeout is how long a response may stay open after all that was wanted from it has come.
// Reading it to its end lets the connection be used again.
const drainTimeout = time.Second

// An exchange is one message with all that comes back for it.
type exchange struct {
	*Conn
	Message
	abort    context.CancelFunc
	answered bool
}

func (e *exchange) run(ctx context.Context) error {
	oldTransport := e.oldEndpoint() != nil
	var replied <-chan struct{}
	if oldTransport && e.ID != 0 {
		replied = e.expect(e.ID)
		defer e.stopExpecting(e.ID)
	}
	response, err := e.post(ctx)
	if refusal, ok := errors.AsType[*StatusError](err); ok && e.sessionIsGone(ctx, refusal) {
		return notRun(e.loseSession(refusal))
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return e.handleRefusal(ctx, readRefusal(response), oldTransport)
	}
	if e.ID == 0 || oldTransport {
		if !oldTransport && e.Method == "notifications/initialized" {
			e.startListening(e.Revision)
		}
		defer time.AfterFunc(drainTimeout, func() { response.Body.Close() }).Stop()
		_, _ = io.Copy(io.Discard, response.Body) // Only the status matters.
		return e.awaitReply(ctx, replied)
	}
	if e.Method == wire.MethodInitialize {
		e.mu.Lock()
		e.session = response.Header.Get(mcphttp.HeaderSession)
		e.mu.Unlock()
	}
	if mediaOf(response) == mediaEvents {
		return e.follow(ctx, response.Body)
	}
	return e.readWhole(response)
}

// handleRefusal deals with a status other than success. It may end the session, fall back to the
// HTTP+SSE transport, or deliver a JSON-RPC error in the body as the reply.
func (e *exchange) handleRefusal(ctx context.Context, refusal *StatusError, oldTransport bool) error {
	if e.sessionIsGone(ctx, refusal) {
		return notRun(e.loseSession(refusal))
	}
	if e.Method == wire.MethodInitialize && !oldTransport && refusal.suggestsOldTransport() {
		if opened, err := e.openOldTransport(ctx); err != nil {
			return err
		} else if opened {
			return e.run(ctx)
		}
	}
	if refusal.frame != nil {
		e.deliver(refusal.frame)
		if e.answered {
			return nil
		}
	}
	return refusal
}

func (e *exchange) deliver(frame []byte) {
	e.answered = e.answered || e.ID != 0 && answers(frame, e.ID)
	e.options.Receive(frame, e.ID)
}

// answers reports whether a frame from a request's own response is its reply.
func answers(frame []byte, id int64) bool {
	frame = trim(frame)
	members := wire.Members(frame)
	if members == nil {
		if batch := wire.Elements(frame); batch != nil {
			return slices.ContainsFunc(batch, func(element []byte) bool { return wire.IsObject(element) && answers(element, id) })
		}
		return string(wire.SalvageID(frame, frame)) == strconv.FormatInt(id, 10)
	}
	// A server that could not read the request answers with no id, or one of its own making.
	got, err := strconv.ParseInt(string(members.Get("id")), 10, 64)
	return members.Get("method") == nil && (got == id || err != nil && wire.IsObject(members.Get("error")))
}

func trim(frame []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(frame, []byte("\uFEFF"))) }

func (e *exchange) readWhole(response *http.Response) error {
	if response.ContentLength > wire.MaxSize {
		return &wire.TooLargeError{}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxSize+1))
	if err != nil {
		return mayHaveRun(fmt.Errorf("its response broke off: %w", err))
	}
	switch frame := trim(body); {
	case len(body) > wire.MaxSize:
		return &wire.TooLargeError{}
	case len(frame) == 0:
		return fmt.Errorf("it answered HTTP %d with no reply", response.StatusCode)
	case !wire.IsObject(frame) && !wire.IsBatch(frame):
		return fmt.Errorf("it answered with %.60q, not MCP; check that the url is its MCP endpoint", mediaOf(response))
	default:
		e.deliver(frame)
		if !e.answered {
			return errors.New("its response holds no reply to the request")
		}
		return nil
	}
}

// follow reads a response's events, and resumes the stream where a legacy server offers that.
func (e *exchange) follow(ctx context.Context, body io.Reader) error {
	const maxFailures = 3
	var at position
	err := e.readEvents(body, &at)
	for failures := 0; !e.answered; failures++ {
		if _, tooLarge := errors.AsType[*wire.TooLargeError](err); tooLarge {
			return err
		}
		if at.lastID == "" || e.Revision >= wire.Modern || failures == maxFailures || !pause(ctx, at.delay(failures)) {
			return fmt.Errorf("its response ended before the reply, so the call may or may not have run: %w", err)
		}
		before := at.lastID
		var stream io.ReadCloser
		if stream, err = e.openEvents(ctx, at.lastID); err != nil {
			if refusal, ok := errors.AsType[*StatusError](err); ok && refusal.endsSession(false) {
				return mayHaveRun(e.loseSession(refusal))
			}
			continue
		}
		err = e.readEvents(stream, &at)
		stream.Close()
		// A server that delivered something, or that asked to be polled, has not failed.
		if polled := at.retry > 0 && errors.Is(err, errStreamEnded); polled || at.lastID != before {
			failures = -1
		}
	}
	return nil
}

func (e *exchange) readEvents(body io.Reader, at *position) error {
	events := at.reader(body)
	defer at.save(events)
	for !e.answered {
		if err := nextFrame(events, e.deliver); err != nil {
			return err
		}
	}
	defer time.AfterFunc(drainTimeout, e.abort).Stop()
	for nextFrame(events, e.deliver) == nil {
	}
	return nil
}
