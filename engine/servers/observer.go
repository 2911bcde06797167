package servers

// An Instance is the upstream.Observer of its link: it hears all that belongs to no one call.

import (
	"context"
	"io"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/traffic"
	"mcpconsole/engine/wire"
)

// Stderr implements upstream.Observer.
func (i *Instance) Stderr() io.WriteCloser {
	output := i.host.Logs.Writer(i.server.name, record.Stderr)
	i.stderr.Store(&output)
	return output
}

// Log implements upstream.Observer.
func (i *Instance) Log(stream record.Stream, text string) {
	i.host.Logs.Add(i.server.name, stream, text)
}

// Problem implements upstream.Observer.
func (i *Instance) Problem(topic, words string) { i.server.setProblem(topic, words) }

// Exchanged implements upstream.Observer.
func (i *Instance) Exchanged(method string, request, reply []byte, started time.Time, failed bool) {
	exchange := &traffic.Exchange{Request: request, Reply: reply, Call: record.Call{
		ID: record.NewID(), Time: started, Server: i.server.name, Method: i.host.Policy().Label(method),
		Outcome: record.OK, Duration: time.Since(started), RequestSize: len(request), ReplySize: len(reply),
	}}
	if failed {
		exchange.Outcome = record.Error
	}
	i.server.Traffic.Add(exchange)
	i.host.Changes.Soon()
}

// Notified implements upstream.Observer.
func (i *Instance) Notified(notification wire.Frame, session string) {
	switch notification.Method {
	case "notifications/resources/updated":
		i.watchers.notify(notification)
	case wire.NotifyLog, "notifications/elicitation/complete":
		if owner := i.Owner(); owner != nil {
			session = owner.ID()
		}
		i.host.Notify(session, notification)
	default:
		for kind, list := range wire.Lists {
			if notification.Method == list.Changed() {
				i.invalidate(wire.ListKind(kind))
			}
		}
	}
}

// Asked implements upstream.Observer.
func (i *Instance) Asked(ctx context.Context, request wire.Frame) wire.Frame {
	owner := i.Owner()
	if owner == nil {
		return wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest,
			"mcpconsole refused this request: no call is in flight, so it is unknown which client to ask"))
	}
	return owner.AskClient(ctx, i.server, request)
}
