package mcpsession

// When a server makes a task of a call, the call stays in flight until that task ends, and its reply goes through the same
// stages as any other. A client that has no tasks just waits for it. A client that has them is given a task of the host's
// own, which takes the client's place as the call's Stream. The client never learns the server's id for the task.

import (
	"crypto/rand"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

const (
	// maxStatusSize bounds what a server says of a task, since that is scanned on the goroutine that reads the server.
	maxStatusSize = 16 << 10
	// maxPollInterval is what a client is told at most. Asking the host costs the server nothing.
	maxPollInterval = time.Second
)

// A task is a call as its client sees it, once the call has been answered with a task's id.
type task struct {
	call    *Call
	id      string
	created time.Time

	// The rest is guarded by the call's mu.
	updated time.Time
	// reported is the server's last account of its own task, and message is what the client may see of that.
	reported wire.Task
	message  string
	// asking counts the requests that a legacy client has yet to answer.
	asking int
	// fetcher is a legacy client's latest tasks/result, and unsent are the requests that wait for one.
	fetcher *Request
	unsent  [][]byte
	// reply is the call's, once it has ended. It stays nil if the call was cancelled.
	reply *wire.Frame
}

// withTask asks a legacy server for a task, if the client did or the tool requires one.
func (c *Call) withTask(params wire.Object) wire.Object {
	if !c.callsTool() || c.askedTask == nil && c.target.entry.TaskSupport != catalog.TaskRequired {
		return params
	}
	if info := c.target.backend.Info(); info.Modern() || !info.HasTasks() {
		return params
	}
	return params.With("task", wire.Members(c.askedTask).JSON())
}

// demandsTasks reports whether an error is a modern server's refusal to work for a client that has no tasks.
func demandsTasks(failure []byte) bool {
	if failure == nil || wire.DecodeError(failure).Code != wire.CodeMissingCapability {
		return false
	}
	return wire.HasTasksExtension(wire.Members(failure).Object("data").Object("requiredCapabilities"))
}

// owesTask reports whether the client has asked for a task, and has not been given one yet.
func (r *Request) owesTask() bool {
	if r.askedTask == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.task == nil
}

// noteTaskState takes the server's account of its task. The first gives the client a task, if it can have one.
func (c *Call) noteTaskState(state wire.Task) {
	if c.askedTask == nil && (!c.client.modern || !c.callsTool() || !wire.HasTasksExtension(c.client.capabilities)) {
		c.reportAsProgress(state)
		return
	}
	c.mu.Lock()
	same := c.task != nil && c.task.reported.Message() == state.Message()
	c.mu.Unlock()
	mayShow := !same && c.mayShow(wire.Object(state).Get("statusMessage"))
	meta := wire.Object(state).Object("_meta")
	if len(meta) > 0 && !c.mayShow(meta.JSON()) {
		meta = nil
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcome != "" || c.to.stream == nil {
		return
	}
	t := c.task
	if t == nil {
		t = &task{call: c, id: rand.Text(), created: time.Now()}
	}
	t.reported = state
	if !same {
		t.message = ""
	}
	if mayShow {
		t.message = state.Message()
	}
	if c.task == nil {
		t.begin(meta)
	} else if !same {
		t.announce()
	}
}

// mayShow scans what a server says of its task as it would a result, since a model may read it.
func (c *Call) mayShow(value []byte) bool {
	return value != nil && len(value) <= maxStatusSize && !c.gated.ScanResult(c.session.host.Policy(), value)
}

// reportAsProgress tells a client that has no tasks what the server says of one, when that changes.
func (c *Call) reportAsProgress(state wire.Task) {
	message := wire.Object(state).Get("statusMessage")
	c.mu.Lock()
	params := c.progress.last
	isNews := c.to.progressToken != nil && state.Message() != c.progress.status
	c.progress.status = state.Message()
	c.mu.Unlock()
	if isNews && c.mayShow(message) {
		c.relayProgress(params.Without("progress").With("message", message))
	}
}

// begin answers the client's request with the task. The caller holds the call's mu.
func (t *task) begin(meta wire.Object) {
	c := t.call
	to := c.to
	t.updated = t.created
	c.task = t
	c.to = replyTo{stream: t}
	c.gated.BecomeTask()
	c.session.tasks.add(t)
	c.session.freeID(c.Request, to.key)
	result := t.state().With("resultType", wire.Quote("task"))
	if !c.client.modern {
		c.to.progressToken = to.progressToken
		result = wire.Object{}.With("task", t.state().JSON())
	}
	if len(meta) > 0 {
		result = result.With("_meta", meta.JSON())
	}
	to.stream.Finish(wire.Frame{ID: to.id, Body: result}.Line())
}

// status is called with the call's mu held.
func (t *task) status() wire.TaskStatus {
	c := t.call
	switch {
	case c.outcome == "" && t.asking+len(c.input.waiting) > 0:
		return wire.TaskInputRequired
	case c.outcome == "":
		return wire.TaskWorking
	case t.reply == nil, c.outcome == record.Cancelled, t.reported.Status() == wire.TaskCancelled:
		return wire.TaskCancelled
	case t.reply.Error != nil:
		return wire.TaskFailed
	case c.client.modern, !t.reply.Failed():
		return wire.TaskCompleted
	case c.outcome == record.Error && t.reported.Status() == wire.TaskCompleted && !c.target.backend.Info().Modern():
		return wire.TaskCompleted // In the legacy era a tool's error fails its task, but this server says otherwise.
	}
	return wire.TaskFailed
}

// state describes the task in its client's era. The caller holds the call's mu.
func (t *task) state() wire.Object {
	const layout = "2006-01-02T15:04:05.000Z"
	ttlKey, intervalKey := "ttl", "pollInterval"
	if t.call.client.modern {
		ttlKey, intervalKey = "ttlMs", "pollIntervalMs"
	}
	state := wire.Fields{
		"taskId": t.id, "status": t.status(), "createdAt": t.created.UTC().Format(layout), "lastUpdatedAt": t.updated.UTC().Format(layout),
		ttlKey: nil, intervalKey: maxPollInterval.Milliseconds(),
	}
	if ttl := t.reported.TTL(); ttl > 0 {
		state[ttlKey] = ttl
	}
	if interval := t.reported.PollInterval(); interval > 0 {
		state[intervalKey] = min(interval, maxPollInterval.Milliseconds())
	}
	if t.message != "" {
		state["statusMessage"] = t.message
	}
	return state.Object()
}

// announce tells a legacy client that the state has changed. The caller holds the call's mu.
func (t *task) announce() {
	t.updated = time.Now()
	if !t.call.client.modern {
		t.call.session.push(wire.Frame{Method: wire.NotifyTaskStatus, Body: t.state()})
	}
}

// Send implements [Stream]. An HTTP client need not have a stream open, so requests wait until it asks for the result.
func (t *task) Send(line []byte) {
	s := t.call.session
	switch {
	case t.call.client.modern: // It hears of a task only by asking.
	case t.fetcher != nil && t.fetcher.sendLine(line):
	case s.options.Transport == record.ViaHTTP && !wire.IsNotification(line):
		t.unsent = append(t.unsent, line)
	default:
		s.options.Push(line)
	}
}

// Finish implements [Stream].
func (t *task) Finish(line []byte) {
	if reply, err := wire.Parse(line); err == nil {
		t.reply = &reply
	}
	if t.status() == wire.TaskFailed {
		t.message = failureWords(t.reply)
	}
	t.unsent = nil
	t.announce()
	go t.call.session.tasks.keep(t, len(line)+len(t.call.frame.Raw), t.created.Add(t.lifetime()))
}

// lifetime is called with the call's mu held.
func (t *task) lifetime() time.Duration {
	if ttl := t.reported.TTL(); ttl > 0 {
		return time.Duration(ttl) * time.Millisecond
	}
	return defaultTaskLifetime
}

// failureWords says why a task failed. Some clients show only this, and never fetch the result.
func failureWords(reply *wire.Frame) string {
	words := wire.DecodeError(reply.Error).Message
	if blocks := wire.Elements(reply.Body.Get("content")); len(blocks) > 0 {
		words = wire.Members(blocks[0]).Text("text")
	}
	return words[:min(len(words), maxStatusSize)]
}

// related marks a message of the server as belonging to the client's task, in place of the server's own.
func (c *Call) related(params wire.Object) wire.Object {
	id := ""
	c.mu.Lock()
	if c.task != nil && !c.client.modern {
		id = c.task.id
	}
	c.mu.Unlock()
	if id == "" && wire.RelatedTask(params) == "" {
		return params
	}
	return wire.WithRelatedTask(params, id)
}

// awaitInput shows a legacy client's task as needing input, until done is called.
func (c *Call) awaitInput() (done func()) {
	c.mu.Lock()
	t := c.task
	c.mu.Unlock()
	count := func(change int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if t != nil && c.outcome == "" {
			t.asking += change
			t.announce()
		}
	}
	count(1)
	return func() { count(-1) }
}
