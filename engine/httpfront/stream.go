package httpfront

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/wire"
)

const (
	// keepAlive is how often a silent stream is sent a comment. Clients wait about a minute for a first byte.
	keepAlive = 10 * time.Second
	// maxQueued is the backlog, in bytes, past which notifications are dropped.
	maxQueued = 8 << 20
)

// A mailbox queues a session's messages for one HTTP response, whose handler sends them at the client's pace.
type mailbox struct {
	filled chan struct{}
	// expectsReply is true if the client posted a request, and not a notification or a reply.
	expectsReply bool

	mu sync.Mutex
	mail
}

// mail is what a mailbox holds.
type mail struct {
	lines    [][]byte
	size     int
	reply    []byte
	finished bool
}

func newMailbox() *mailbox { return &mailbox{filled: make(chan struct{}, 1)} }

func (m *mailbox) Send(line []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.size < maxQueued || !wire.IsNotification(line) {
		m.lines = append(m.lines, line)
		m.size += len(line)
		m.signal()
	}
}

func (m *mailbox) Finish(line []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reply = line
	m.finished = true
	m.signal()
}

func (m *mailbox) signal() {
	select {
	case m.filled <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() mail {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.mail
	m.lines, m.size = nil, 0
	return taken
}

// reply sends one JSON body, or 202 if there is none.
func (x *exchange) reply(status int, line []byte) {
	if line == nil {
		x.WriteHeader(http.StatusAccepted)
		return
	}
	header := x.ResponseWriter.Header()
	header["Content-Type"] = []string{"application/json"}
	header["Content-Length"] = []string{strconv.Itoa(len(line))}
	header["Date"] = nil // This stops net/http from formatting a date, which is of no use on loopback.
	x.WriteHeader(status)
	_, _ = x.ResponseWriter.Write(line) // It fails only if the client has gone.
}

// modernStatus returns the HTTP status that the modern revision requires for a reply.
func modernStatus(reply []byte) int {
	switch _, code := wire.PeekReply(reply); code {
	case wire.CodeMethodNotFound:
		return http.StatusNotFound
	case wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedRevision:
		return http.StatusBadRequest
	default:
		return http.StatusOK
	}
}

// stream answers with JSON if the reply is all that comes, and otherwise with
// events. It reports whether the mailbox finished before the client left.
// A stream that breaks cannot be resumed.
func (x *exchange) stream(s *session, from *mailbox, streaming bool) (finished bool) {
	if streaming {
		x.beginEvents()
		x.flush()
	}
	accept := x.header("Accept")
	mayStream := streaming || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-from.filled:
		case <-x.Context().Done():
			return false
		case <-ticker.C:
		}
		got := from.take()
		// A request that was cancelled has no reply, and gets an empty stream.
		onlyReply := len(got.lines) == 0 && (got.reply != nil || !from.expectsReply)
		if got.finished && !streaming && (onlyReply || !mayStream) {
			status := http.StatusOK
			if s.stateless {
				status = modernStatus(got.reply)
			}
			x.reply(status, got.reply)
			return true
		} else if !mayStream {
			continue
		}
		if !streaming {
			streaming = true
			x.beginEvents()
		}
		if got.reply != nil {
			got.lines = append(got.lines, got.reply)
		}
		x.writeEvents(got.lines)
		if got.finished {
			return true
		}
		x.flush()
	}
}

func (x *exchange) beginEvents() {
	header := x.ResponseWriter.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no")
}

// writeEvents writes each line as an event, or a keep-alive comment if there is none. It ignores errors,
// because a failed write ends the request's context.
func (x *exchange) writeEvents(lines [][]byte) {
	w := x.ResponseWriter
	if len(lines) == 0 {
		_, _ = w.Write([]byte(":\n\n"))
	}
	for _, line := range lines {
		for _, part := range [...][]byte{[]byte("event: message\ndata: "), line, []byte("\n")} {
			_, _ = w.Write(part)
		}
	}
}

func (x *exchange) flush() { _ = http.NewResponseController(x.ResponseWriter).Flush() }
