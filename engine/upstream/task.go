package upstream

// A server may answer a call with a task. The link then keeps the request in flight, follows the task, and gives the
// Caller the task's result as the reply. So the rest of the host treats a task as a call that takes a while.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcpconsole/engine/wire"
)

const (
	defaultPollInterval = time.Second
	minPollInterval     = 50 * time.Millisecond
	// maxTaskFailures is how many requests about one task may be lost in a row before its call fails.
	maxTaskFailures = 5
)

// A task is the server's, and belongs to one request in flight.
type task struct {
	link    *Link
	request *Request
	id      string
	// changed wakes the follower before its next poll is due.
	changed chan struct{}
	ctx     context.Context // ends when the request is no longer in flight
	stop    context.CancelFunc
}

// adoptTask reports whether a reply announces a task, and if so has the request with this id wait for that task.
func (l *Link) adoptTask(id int64, reply wire.Frame) bool {
	state := wire.CreatedTask(reply.Body)
	if state == nil {
		return false
	}
	l.mu.Lock()
	request := l.pending[id]
	_, late := l.abandoned[id]
	adopted := request != nil && request.Session != "" && request.task == nil
	t := &task{link: l, request: request, id: state.ID(), changed: make(chan struct{}, 1)}
	if adopted {
		t.ctx, t.stop = context.WithCancel(l.ctx)
		request.task = t
	}
	l.mu.Unlock()
	if late {
		l.cancelTask(t.id) // The call was cancelled before its task was known.
	}
	if adopted {
		request.Caller.Notify(wire.Frame{Method: wire.NotifyTaskStatus, Body: wire.Object(state).With("_meta", metaOf(reply.Body))})
		go t.follow()
	}
	return adopted
}

func metaOf(body wire.Object) []byte {
	return body.Object("_meta").Without(wire.MetaRelatedTask).JSON()
}

// requestWithTask returns nil unless a request in flight waits for the task with this id. The caller holds l.mu.
func (l *Link) requestWithTask(id string) *Request {
	if id == "" {
		return nil
	}
	for _, request := range l.pending {
		if request.task != nil && request.task.id == id {
			return request
		}
	}
	return nil
}

func (l *Link) cancelTask(id string) {
	go func() {
		ctx, cancel := context.WithTimeout(l.ctx, abandonTimeout)
		defer cancel()
		_, _ = l.startForTask(wire.MethodCancelTask, id, nil).await(ctx) // A server need not be able to cancel.
	}()
}

func (l *Link) startForTask(method, id string, params wire.Object) *ownRequest {
	var meta wire.Object
	if l.Modern() {
		meta = l.modernMeta().With(wire.MetaCapabilities, wire.WithTasksExtension(l.options.Capabilities).JSON())
	}
	return l.start(method, params.With("taskId", wire.Quote(id)), meta)
}

func (t *task) wake() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// giveUp cancels the task, and fails its call.
func (t *task) giveUp(err error) {
	if t.link.Cancel(t.request, "") {
		t.request.Caller.Fail(err)
	}
}

// follow polls the task until it ends. Each answer is a sign of life, which starts the call's time limit anew.
func (t *task) follow() {
	var fetching <-chan wire.Frame // a legacy task's result, once it has been asked for
	asked := map[string]bool{}
	for {
		reply, err := t.ask(wire.MethodGetTask, nil)
		if err == nil && reply.Error != nil {
			err = wire.DecodeError(reply.Error)
		}
		if err != nil {
			t.giveUp(fmt.Errorf("the state of its task cannot be read: %s", err.Error()))
			return
		}
		state := wire.Task(reply.Body)
		t.report(state)
		status := state.Status()
		ended := status == wire.TaskCompleted || status == wire.TaskFailed
		switch modern := t.link.Modern(); {
		case status == wire.TaskCancelled:
			t.link.fail(t.request.id, errors.New(strings.TrimSuffix("it cancelled the task: "+state.Message(), ": ")))
			return
		case modern && ended:
			t.finish(state, wire.Frame{Body: reply.Body.Object("result"), Error: reply.Body.Get("error")})
			return
		case modern:
			t.askForInput(reply.Body.Object("inputRequests"), asked)
		case fetching == nil && (ended || status == wire.TaskInputRequired):
			// A legacy server sends its requests for input while it is being asked for the result.
			fetching = t.fetchResult()
		}
		if ended {
			t.awaitResult(state, fetching)
			return
		}
		select {
		case <-t.ctx.Done():
			return
		case <-t.changed:
			time.Sleep(minPollInterval / 10) // A flood of notifications must not become a flood of requests.
		case <-time.After(t.pollInterval(state)):
		}
	}
}

// ask makes a request about the task, and repeats it if it is lost on the way.
func (t *task) ask(method string, params wire.Object) (wire.Frame, error) {
	for failures := 1; ; failures++ {
		own := t.link.startForTask(method, t.id, params)
		result, err := own.await(t.ctx)
		if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
			return wire.Frame{Body: result, Error: own.refusal}, nil
		}
		if failures == maxTaskFailures || within(defaultPollInterval, t.ctx.Done()) {
			return wire.Frame{}, err
		}
	}
}

func (t *task) report(state wire.Task) {
	t.link.mu.Lock()
	t.link.startTimeout(t.request)
	t.link.mu.Unlock()
	body := wire.Object(state).Without("_meta", "result", "error", "inputRequests")
	t.request.Caller.Notify(wire.Frame{Method: wire.NotifyTaskStatus, Body: body})
}

// pollInterval is the server's wish, unless the call would then run out of time between two polls.
func (t *task) pollInterval(state wire.Task) time.Duration {
	interval := cmp.Or(time.Duration(state.PollInterval())*time.Millisecond, defaultPollInterval)
	if limit := t.request.Timeout; limit > 0 {
		interval = min(interval, limit/2)
	}
	return max(interval, minPollInterval)
}

func (t *task) fetchResult() <-chan wire.Frame {
	fetched := make(chan wire.Frame, 1)
	go func() {
		reply, err := t.ask(wire.MethodTaskResult, nil)
		if err != nil {
			t.giveUp(fmt.Errorf("the result of its task cannot be read: %s", err.Error()))
			return
		}
		fetched <- reply
		t.wake()
	}()
	return fetched
}

func (t *task) awaitResult(state wire.Task, fetching <-chan wire.Frame) {
	select {
	case reply := <-fetching:
		t.finish(state, reply)
	case <-t.ctx.Done():
	}
}

// finish answers the call with the outcome of a task that has ended. A task that failed never gives a reply that looks like success.
func (t *task) finish(state wire.Task, reply wire.Frame) {
	failed := state.Status() == wire.TaskFailed
	if !wire.IsObject(reply.Error) {
		reply.Error = nil
	}
	switch {
	case reply.Error != nil:
		// A task that failed may have no result, so that only its status tells why.
		if message := wire.DecodeError(reply.Error).Message; failed && !strings.Contains(message, state.Message()) {
			reply.Error = wire.Members(reply.Error).With("message", wire.Quote(state.Message()+" ("+message+")")).JSON()
		}
	case reply.Body == nil:
		reply = wire.Failure(nil, errors.New(cmp.Or(state.Message(), "the server's task ended with no result")))
	case failed:
		reply.Body = reply.Body.With("isError", []byte("true"))
	}
	reply.Body = wire.WithRelatedTask(reply.Body, "")
	reply.Raw = reply.Line()
	if t.link.take(t.request.id) != nil {
		t.link.deliver(t.request, reply)
	}
}

// askForInput puts each new request of a modern task to the client, and gives the server the answer.
func (t *task) askForInput(requests wire.Object, asked map[string]bool) {
	for _, wanted := range requests {
		name := string(wanted.Key)
		if asked[name] {
			continue
		}
		asked[name] = true
		go func() {
			if err := t.relayInput(name, wire.Members(wanted.Value)); err != nil {
				t.giveUp(fmt.Errorf("its task did not get the input that it needs: %s", err.Error()))
			}
			t.wake()
		}()
	}
}

func (t *task) relayInput(name string, request wire.Object) error {
	reply := t.request.Caller.Ask(t.ctx, wire.Frame{Method: request.Text("method"), Body: request.Object("params")})
	if reply.Error == nil {
		responses := wire.Object{}.With(name, reply.Body.JSON())
		var err error
		if reply, err = t.ask(wire.MethodUpdateTask, wire.Object{}.With("inputResponses", responses.JSON())); err != nil {
			return err
		}
	}
	if reply.Error != nil {
		return wire.DecodeError(reply.Error)
	}
	return nil
}
