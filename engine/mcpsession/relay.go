package mcpsession

import (
	"cmp"
	"context"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/upstream"
	"mcpconsole/engine/wire"
)

// Approved is a call as the gate let it through.
type Approved struct {
	Plan   *policy.Plan
	Work   *local.Work
	Permit *local.Permit
	// Replied is given the server's last reply, and must end the call. It must not block.
	Replied func(reply wire.Frame)
}

// Send sends the call to its server, and does not block. If the server cannot answer, the call ends with the reason.
func (c *Call) Send(approved Approved) {
	c.approved = approved
	if c.subscription != nil {
		go c.watch()
		return
	}
	c.noteApp()
	c.forward(c.frame.Body)
	c.turn.leaveAfter(approved.Work.Exclusive)
}

// forward changes only the names, and what the two eras spell differently.
func (c *Call) forward(params wire.Object) {
	c.forwarded = params
	backend := c.target.backend
	request := &servers.Request{Context: c.ctx, Work: c.approved.Work, Permit: c.approved.Permit, Request: upstream.Request{
		Frame: c.frame, Meta: c.metaFor(backend), Session: c.session.ID(), Timeout: c.target.server().Settings().Timeout, Caller: relay{c},
	}}
	request.Gate = c.gated
	if entry := c.target.entry; entry != nil {
		request.Bindings = entry.Bindings
		if c.frame.Method == wire.MethodComplete {
			params = params.With("ref", params.Object("ref").With("name", wire.Quote(entry.Name)).JSON())
		} else if c.serverFilter == "" {
			params = params.With("name", wire.Quote(entry.Name))
		}
	}
	if uri := c.ownURI(); uri != "" {
		params = params.With("uri", wire.Quote(uri))
	}
	request.Frame.Body = c.withTask(params)

	if !c.markRunning(request) {
		return
	}
	backend.Send(request)
	// The call may have ended after markRunning, when the backend did not know of the request yet.
	if c.ctx.Err() != nil {
		backend.Cancel(request, "the call was cancelled")
	}
}

// markRunning reports whether the call is still wanted, and if so notes that it runs from now on.
func (c *Call) markRunning(request *servers.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcome != "" {
		return false
	}
	c.ran = cmp.Or(c.ran, time.Now())
	c.sent = request
	c.sentTo = c.target.backend
	return true
}

func (c *Call) metaFor(backend servers.Backend) wire.Object {
	// On a shared server, a task that the client names could be another session's.
	meta := c.meta.Without(wire.MetaRelatedTask)
	if !backend.Info().Modern() {
		return meta.Without(wire.MetaRevision, wire.MetaClient, wire.MetaCapabilities, wire.MetaLogLevel)
	}
	capabilities := c.target.server().UsableCapabilities(c.client.capabilities).Without("tasks")
	if c.needsTask || c.askedTask != nil {
		capabilities = wire.WithTasksExtension(capabilities)
	}
	meta = meta.With(wire.MetaCapabilities, capabilities.JSON())
	if c.client.modern {
		return meta
	}
	meta = meta.With(wire.MetaRevision, wire.Quote(wire.Modern))
	if wire.IsObject(c.client.info) {
		meta = meta.With(wire.MetaClient, c.client.info)
	}
	if c.client.logLevel != "" {
		meta = meta.With(wire.MetaLogLevel, wire.Quote(c.client.logLevel))
	}
	return meta
}

// relay is the upstream.Caller of a call: it hears what the server sends about it.
type relay struct{ call *Call }

func (r relay) Reply(reply wire.Frame) {
	c := r.call
	server := c.target.server()
	var repairs []string
	c.mu.Lock()
	if c.sent != nil {
		repairs = c.sent.Repairs
	}
	c.sent = nil
	c.mu.Unlock()
	c.turn.leave()
	c.target.instance.NoteAnswer()
	if offersResources(c.target.backend.Info()) {
		c.session.lastResources.Store(server)
	}
	if c.callsTool() && reply.Error == nil && c.approved.Work.Run == nil {
		var fault string
		if reply.Body, fault = c.target.entry.RepairResult(reply.Body); fault != "" {
			repairs = append(repairs, fault)
		}
	}
	switch {
	case demandsTasks(reply.Error) && !c.needsTask && c.target.backend.Info().Modern():
		c.needsTask = true
		c.forward(c.forwarded)
		return
	case reply.Failed():
	case inputRequired(reply.Body):
		if forClient := c.handleInputRequired(reply.Body); !forClient {
			return
		}
	case !c.callsTool():
		reply.Body = c.withExposedURI(reply.Body)
	}
	if c.approved.Work.Run == nil && !inputRequired(reply.Body) {
		c.keepForCheck(reply, repairs)
	}
	if reply.Error == nil && c.owesTask() && c.target.entry.TaskSupport != catalog.NoTasks {
		c.noteTaskState(nil) // The server has answered at once, but the client can read only a task.
	}
	c.approved.Replied(reply)
}

// keepForCheck notes the server's last reply, which is checked once the client has got it.
func (c *Call) keepForCheck(reply wire.Frame, repairs []string) {
	result := &servers.Result{
		Method: c.frame.Method, Entry: c.target.entry, Size: len(reply.Raw), Repairs: repairs, Modern: c.target.backend.Info().Modern(),
		Flag: c.flagResult,
	}
	if reply.Error == nil {
		result.Body = append(wire.Object{}, reply.Body...)
		result.Outline = reply.Outline("text")
	}
	if result.Entry != nil {
		result.Name = result.Entry.Name
	} else {
		_, result.Name = c.subject()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	result.Sent = c.ran
	c.result = result
}

// flagResult corrects the record of the ended call, in the audit and in the console.
func (c *Call) flagResult(violation string) {
	c.target.server().Traffic.Amend(c.gated.FlagResult(violation))
	c.session.host.Changes.Soon()
}

func (r relay) Fail(err error) { r.call.Fail(record.Error, err) }

func (r relay) Notify(notification wire.Frame) {
	c := r.call
	notification.Body = c.session.withoutCredentials(notification.Body)
	switch {
	case notification.Method == wire.NotifyTaskStatus:
		c.noteTaskState(wire.Task(notification.Body))
	case notification.Method == wire.NotifyProgress:
		c.relayProgress(c.related(notification.Body))
	case c.client.wants(&notification):
		notification.Body = c.related(notification.Body)
		c.send(notification)
	}
}

func (r relay) Ask(ctx context.Context, request wire.Frame) wire.Frame {
	return r.call.askClient(ctx, request)
}
