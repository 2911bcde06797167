package mcpsession

// This file keeps a session's tasks, and answers the client's requests about them.
// Clients of the modern revision poll for a task's status, since subscriptions/listen does not carry tasks here.

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

const (
	// defaultTaskLifetime is how long a task is kept if its server sets no limit.
	defaultTaskLifetime = 24 * time.Hour
	// minResultLifetime lets a client fetch a result that came, or was let through, late in its task's life.
	minResultLifetime = 5 * time.Minute
	// These bound the ended tasks of one session. Past them the oldest is forgotten. A task that runs is a request in flight.
	maxEndedTasks     = 1024
	maxEndedTasksSize = 256 << 20
)

// tasks are those of one session. The zero value is ready to use.
type tasks struct {
	mu  sync.Mutex
	all []*task // oldest first
	// ended are in the order in which they ended, and size is the sum of their sizes.
	ended []*endedTask
	size  int
}

type endedTask struct {
	task   *task
	size   int
	forget context.CancelFunc
}

func (ts *tasks) add(t *task) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.all = append(ts.all, t)
}

func (ts *tasks) list() []*task {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.Clone(ts.all)
}

func (ts *tasks) find(id string) *task {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if at := slices.IndexFunc(ts.all, func(t *task) bool { return t.id == id }); at >= 0 {
		return ts.all[at]
	}
	return nil
}

// keep holds on to an ended task until it expires, its session ends, or later tasks need the room.
func (ts *tasks) keep(t *task, size int, expires time.Time) {
	ctx, forget := context.WithTimeout(t.call.session.ctx, max(time.Until(expires), minResultLifetime))
	defer forget()
	ended := &endedTask{t, size, forget}
	ts.mu.Lock()
	ts.ended = append(ts.ended, ended)
	ts.size += size
	for len(ts.ended) > maxEndedTasks || ts.size > maxEndedTasksSize {
		ts.remove(ts.ended[0])
	}
	ts.mu.Unlock()

	<-ctx.Done()
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.remove(ended)
}

// remove is called with ts.mu held.
func (ts *tasks) remove(ended *endedTask) {
	if at := slices.Index(ts.ended, ended); at >= 0 {
		ts.ended = slices.Delete(ts.ended, at, at+1)
		ts.all = slices.DeleteFunc(ts.all, func(t *task) bool { return t == ended.task })
		ts.size -= ended.size
		ended.forget()
	}
}

func errNoTask(id string) error {
	return wire.Errorf(wire.CodeInvalidParams, "there is no task %.80q; it may have expired", id)
}

// manageTask answers a request about tasks from what the host knows. None reaches a server as it came.
func (r *Request) manageTask() {
	id := r.frame.Body.Text("taskId")
	switch t := r.session.tasks.find(id); {
	case r.client.modern && !wire.HasTasksExtension(r.client.capabilities):
		required := wire.Fields{"requiredCapabilities": wire.Fields{"extensions": wire.Fields{wire.TasksExtension: wire.Fields{}}}}
		r.Fail(record.Error, &wire.Error{Code: wire.CodeMissingCapability, Message: "the client does not declare tasks", Data: required})
	case r.frame.Method == wire.MethodListTasks:
		r.listTasks()
	case t == nil || t.call.client.modern != r.client.modern:
		r.Fail(record.Error, errNoTask(id))
	case r.frame.Method == wire.MethodGetTask:
		r.succeed(t.describe())
	case r.frame.Method == wire.MethodTaskResult:
		go r.fetchResult(t)
	case r.frame.Method == wire.MethodUpdateTask:
		t.update(r.frame.Body.Object("inputResponses"))
		r.succeed(nil)
	default:
		r.cancelTask(t)
	}
}

func (r *Request) listTasks() {
	if r.frame.Body.Text("cursor") != "" {
		r.Fail(record.Error, wire.Errorf(wire.CodeInvalidParams, "the cursor is not valid: every list comes in one page"))
		return
	}
	var states [][]byte
	for _, t := range r.session.tasks.list() {
		if !t.call.client.modern {
			states = append(states, t.describe().JSON())
		}
	}
	r.succeed(wire.Object{}.With("tasks", wire.Array(states)))
}

// describe returns the task's state, which in the modern era includes its questions or its outcome.
func (t *task) describe() wire.Object {
	t.call.mu.Lock()
	defer t.call.mu.Unlock()
	state := t.state()
	if !t.call.client.modern {
		return state
	}
	switch t.status() {
	case wire.TaskInputRequired:
		return state.With("inputRequests", t.call.input.requests())
	case wire.TaskCompleted:
		return state.With("result", t.reply.Body.JSON())
	case wire.TaskFailed:
		return state.With("error", t.reply.Error)
	default:
		return state
	}
}

func (t *task) update(responses wire.Object) {
	c := t.call
	c.gated.ScanArguments(c.session.host.Policy(), responses.JSON())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.input.answer(responses)
	t.updated = time.Now()
}

// fetchResult answers a legacy client's tasks/result when the task has ended. Until then it carries the server's requests.
func (r *Request) fetchResult(t *task) {
	c := t.call
	c.mu.Lock()
	t.fetcher = r
	unsent := t.unsent
	t.unsent = nil
	for _, line := range unsent {
		t.Send(line)
	}
	c.mu.Unlock()

	select {
	case <-r.ctx.Done():
		return
	case <-c.ctx.Done():
	}
	// The reply was set before the call's context ended, and does not change.
	if t.reply == nil {
		r.Fail(record.Error, errors.New("the task was cancelled"))
		return
	}
	reply := wire.Frame{Body: wire.WithRelatedTask(t.reply.Body, t.id), Error: t.reply.Error}
	r.Finish(c.endedWith(), &reply)
}

func (r *Request) cancelTask(t *task) {
	ended := t.call.endedWith() != ""
	t.call.Finish(record.Cancelled, nil)
	switch {
	case r.client.modern:
		r.succeed(nil)
	case ended:
		r.Fail(record.Error, wire.Errorf(wire.CodeInvalidParams, "the task cannot be cancelled, because it has ended"))
	default:
		r.succeed(t.describe())
	}
}

// A legacy client may in turn make a task of a server's request. The server then asks about it with these methods.
var clientTaskMethods = []string{wire.MethodGetTask, wire.MethodTaskResult, wire.MethodCancelTask}

// clientTasks remembers the latest tasks that the client has made, and for which server. The zero value is ready to use.
type clientTasks struct {
	mu     sync.Mutex
	latest []clientTask
}

type clientTask struct {
	server *servers.Server
	id     string
}

func (ts *clientTasks) add(t clientTask) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.latest = append(ts.latest[max(0, len(ts.latest)-maxInFlight):], t)
}

func (ts *clientTasks) has(t clientTask) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.Contains(ts.latest, t)
}

// askForServer puts a server's request to a legacy client. A server may ask only about the client's tasks that it began itself.
func (s *Session) askForServer(ctx context.Context, from *servers.Server, send func(line []byte), request wire.Frame) wire.Frame {
	id := request.Body.Text("taskId")
	if slices.Contains(clientTaskMethods, request.Method) && !s.clientTasks.has(clientTask{from, id}) {
		return wire.Failure(nil, errNoTask(id))
	}
	reply := s.askLegacyClient(ctx, send, request)
	if created := wire.CreatedTask(reply.Body); created != nil {
		s.clientTasks.add(clientTask{from, created.ID()})
	}
	return reply
}
