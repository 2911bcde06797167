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
	// keepAlive is well inside the minute for which clients wait for a first byte.
	keepAlive = 10 * time.Second
	// mostQueued is the backlog past which notifications are left out.
	mostQueued = 8 << 20
)

// A mailbox is an engine.Stream that a handler empties at its client's pace.
type mailbox struct {
	filled chan struct{}
	// request is true if what was posted is owed a reply.
	request bool
	mu      sync.Mutex
	mail
}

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
	if m.size < mostQueued || !wire.IsNotification(line) {
		m.lines, m.size = append(m.lines, line), m.size+len(line)
		m.signal()
	}
}

func (m *mailbox) Finish(line []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reply, m.finished = line, true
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
func (v *visit) reply(status int, line []byte) {
	if line == nil {
		v.WriteHeader(http.StatusAccepted)
		return
	}
	header := v.ResponseWriter.Header()
	header["Content-Type"], header["Content-Length"] = []string{"application/json"}, []string{strconv.Itoa(len(line))}
	header["Date"] = nil // of no use on loopback, and not free
	v.WriteHeader(status)
	_, _ = v.ResponseWriter.Write(line) // the client has gone
}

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
func (v *visit) stream(s *session, from *mailbox, streaming bool) (finished bool) {
	if streaming {
		v.beginEvents()
		v.flush()
	}
	accept := v.header("Accept")
	mayStream := streaming || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-from.filled:
		case <-v.Context().Done():
			return false
		case <-ticker.C:
		}
		got := from.take()
		// A request that was cancelled has no reply, and gets an empty stream.
		if got.finished && !streaming && (len(got.lines) == 0 && (got.reply != nil || !from.request) || !mayStream) {
			status := http.StatusOK
			if s.stateless {
				status = modernStatus(got.reply)
			}
			v.reply(status, got.reply)
			return true
		} else if !mayStream {
			continue
		}
		if !streaming {
			streaming = true
			v.beginEvents()
		}
		if got.reply != nil {
			got.lines = append(got.lines, got.reply)
		}
		if v.writeEvents(got.lines); got.finished {
			return true
		}
		v.flush()
	}
}

func (v *visit) beginEvents() {
	header := v.ResponseWriter.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no")
}

// writeEvents leaves a failed write to end the request's context.
func (v *visit) writeEvents(lines [][]byte) {
	w := v.ResponseWriter
	if len(lines) == 0 {
		_, _ = w.Write([]byte(":\n\n"))
	}
	for _, line := range lines {
		for _, part := range [...][]byte{[]byte("event: message\ndata: "), line, []byte("\n")} {
			_, _ = w.Write(part)
		}
	}
}

func (v *visit) flush() { _ = http.NewResponseController(v.ResponseWriter).Flush() }
