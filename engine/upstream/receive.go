package upstream

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// receive handles one line from the server. cause is the id of the request on whose HTTP response it came, or 0.
func (l *Link) receive(line []byte, cause int64) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	if wire.IsBatch(line) && gjson.GetBytes(line, "0.jsonrpc").Exists() {
		if batch := wire.Elements(line); batch != nil {
			for _, element := range batch {
				l.receive(element, cause)
			}
			return
		}
	}
	frame, err := wire.Parse(line)
	if at := bytes.IndexByte(line, '{'); err != nil && at > 0 {
		// Stray text with no newline of its own runs into the reply that follows.
		if glued, failure := wire.Parse(line[at:]); failure == nil && glued.IsReply() {
			l.setAside(wire.Frame{Raw: line[:at]}, err)
			frame, err = glued, nil
		}
	}
	switch {
	case err != nil:
		l.setAside(frame, err)
	case frame.IsReply():
		l.handleReply(frame, cause)
	case frame.ID != nil:
		l.handleRequest(frame, cause)
	default:
		l.handleNotification(frame, cause)
	}
}

// IsIncident reports whether a topic of [Observer.Problem] tells of one message, and not of how the server is.
func IsIncident(topic string) bool {
	return slices.Contains([]string{"malformed", "repaired", "repeated id", "request", "unknown id"}, topic)
}

func ourID(raw []byte) int64 {
	id, _ := strconv.ParseInt(string(raw), 10, 64) // Anything else gives 0, which no request has.
	return id
}

// setAside logs a line that is not a frame. If the line is a broken reply, its call fails too.
// A structured log line that happens to have an id must not fail a call.
func (l *Link) setAside(frame wire.Frame, err error) {
	has := func(key string) bool { return gjson.GetBytes(frame.Raw, key).Exists() }
	if wire.IsObject(bytes.TrimSpace(frame.Raw)) && !has("method") && (has("jsonrpc") || has("result.content")) {
		l.refuseReply(frame.ID, err)
	} else {
		l.options.Observer.Problem("noise",
			"It writes text that is not MCP to stdout. That is set aside and shown in its log; a server should log to stderr.")
	}
	l.options.Observer.Log(record.Stdout, string(bytes.TrimRight(frame.Raw, "\r\n")))
}

func (l *Link) refuseReply(id []byte, cause error) {
	l.options.Observer.Problem("malformed", fmt.Sprintf("It sent a reply that cannot be used: %v.", cause))
	l.fail(ourID(id), fmt.Errorf("its reply cannot be used: %s", cause.Error()))
}

func (l *Link) handleReply(frame wire.Frame, cause int64) {
	id := ourID(frame.ID)
	if id == 0 && frame.Error != nil {
		id = cause
	}
	if l.adoptTask(id, frame) {
		return
	}
	if request := l.take(id); request != nil {
		l.deliver(request, frame)
		return
	}
	l.mu.Lock()
	_, late := l.abandoned[id]
	late = late || l.pending == nil // The link has ended, and has failed its requests.
	delete(l.abandoned, id)
	issued := 0 < id && id <= l.lastID
	l.mu.Unlock()
	l.options.Observer.Exchanged("(stray reply)", nil, frame.Raw, time.Now(), !late)
	switch {
	case late:
	case issued:
		l.options.Observer.Problem("repeated id",
			fmt.Sprintf("It replied to request %d again, or long after that was cancelled. The reply was dropped.", id))
	default:
		l.options.Observer.Problem("unknown id", fmt.Sprintf("It sent a reply with the unknown id %.40s. The reply was dropped.", frame.ID))
	}
}

func (l *Link) deliver(request *Request, reply wire.Frame) {
	if request.Session != "" {
		reply, request.Repairs = repair(request.Frame.Method, reply)
	}
	request.Caller.Reply(reply)
}

// soleUser finds out whether a set of sessions has exactly one member.
type soleUser struct {
	session string
	several bool
}

func (u *soleUser) add(session string) {
	if u.session == "" {
		u.session = session
	}
	u.several = u.several || session != "" && session != u.session
}

// relatedCall finds the call that a server's request or log message concerns. Only over HTTP, or by naming a task, can a
// server say which. Otherwise it may concern any call that the server has ever had, however long ago that ended, so it is known
// to be a session's only if no other session has used the link. The caller holds l.mu.
func (l *Link) relatedCall(cause int64, task string) (request *Request, ambiguous bool) {
	if owner := l.requestWithTask(task); owner != nil {
		return owner, false
	}
	if carrier := l.pending[cause]; carrier != nil && carrier.Session != "" {
		return carrier, false
	}
	if l.users.several {
		return nil, true
	}
	for _, candidate := range l.pending {
		if candidate.Session != "" && (request == nil || candidate.likelierThan(request)) {
			request = candidate
		}
	}
	return request, false
}

// likelierThan prefers the later call, and any plain call to a task, since a server should say when it means a task.
func (r *Request) likelierThan(other *Request) bool {
	if (r.task == nil) != (other.task == nil) {
		return r.task == nil
	}
	return r.id > other.id
}

// handleRequest passes a server's request to the client that it concerns, and sends back the reply.
func (l *Link) handleRequest(frame wire.Frame, cause int64) {
	if frame.Method == wire.MethodPing {
		l.post(wire.Frame{ID: frame.ID})
		return
	}
	const maxAsks = 256
	started, key := time.Now(), string(frame.ID)
	task := wire.RelatedTask(frame.Body)
	frame = l.repairOwn(frame)
	answer := func(reply wire.Frame) {
		reply.ID = frame.ID
		if task != "" {
			reply.Body = wire.WithRelatedTask(reply.Body, task)
		}
		l.options.Observer.Exchanged(frame.Method, frame.Raw, reply.Line(), started, reply.Error != nil)
		l.post(reply)
	}

	l.mu.Lock()
	request, ambiguous := l.relatedCall(cause, task)
	if ambiguous || len(l.asks) >= maxAsks || l.asks[key] != nil {
		l.mu.Unlock()
		why := "too many of its requests are waiting, or one with the same id"
		if ambiguous {
			why = "several sessions share this server, so it is unknown whose request this is. Remove shared = true"
		}
		l.options.Observer.Problem("request", fmt.Sprintf("Its %s request was refused: %s.", frame.Method, why))
		answer(wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest, "mcpconsole refused this request: %s", why)))
		return
	}
	ctx, cancel := context.WithCancel(l.ctx)
	l.asks[key] = cancel
	ask := l.options.Observer.Asked
	if request != nil {
		l.asking[request.Session]++
		ask = request.Caller.Ask
	}
	l.mu.Unlock()

	go func() {
		defer cancel()
		reply := ask(ctx, frame)
		l.mu.Lock()
		delete(l.asks, key)
		if request != nil {
			l.doneAsking(request.Session)
		}
		l.mu.Unlock()
		if ctx.Err() == nil {
			answer(reply)
		}
	}()
}

// doneAsking restarts the time limits of a session's calls after its client has answered. The caller holds l.mu.
func (l *Link) doneAsking(session string) {
	l.asking[session]--
	if l.asking[session] == 0 {
		delete(l.asking, session)
	}
	for _, request := range l.pending {
		if request.Session == session {
			l.startTimeout(request)
		}
	}
}

func (l *Link) handleNotification(frame wire.Frame, cause int64) {
	observer := l.options.Observer
	observer.Exchanged(frame.Method, frame.Raw, nil, time.Now(), false)
	frame = l.repairOwn(frame)
	var request *Request
	session := ""
	l.mu.Lock()
	switch frame.Method {
	case wire.NotifyProgress:
		request = l.pending[ourID(frame.Body.Get(wire.MetaProgress))]
		if request != nil {
			l.startTimeout(request)
		}
	case wire.NotifyTaskStatus, "notifications/tasks":
		if owner := l.requestWithTask(wire.Task(frame.Body).ID()); owner != nil {
			owner.task.wake()
		}
	case wire.NotifyCancelled:
		if cancel := l.asks[string(frame.Body.Get("requestId"))]; cancel != nil {
			cancel()
		}
	case wire.NotifyLog, "notifications/elicitation/complete":
		request, _ = l.relatedCall(cause, wire.RelatedTask(frame.Body))
	}
	if !l.users.several {
		session = l.users.session
	}
	l.mu.Unlock()

	if frame.Method == wire.NotifyLog {
		data := frame.Body.Get("data")
		if wire.IsString(data) {
			data = []byte(wire.Text(data))
		}
		observer.Log(record.Log, fmt.Sprintf("%s: %s", frame.Body.Text("level"), data))
	}
	if request != nil {
		request.Caller.Notify(frame)
	} else {
		observer.Notified(frame, session)
	}
}
