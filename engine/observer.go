package engine

// An instance is the upstream.Observer of its link: it hears all that belongs to no one call.

import (
	"context"
	"io"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

func (i *instance) Stderr() io.WriteCloser {
	return i.server.engine.logs.Writer(i.server.name, record.Stderr)
}

func (i *instance) Log(stream record.Stream, text string) {
	i.server.engine.logs.Add(i.server.name, stream, text)
}

func (i *instance) Problem(topic, words string) { i.server.problem(topic, words) }

func (i *instance) Exchanged(method string, request, reply []byte, started time.Time, failed bool) {
	exchanged := exchange{request: request, reply: reply, Call: record.Call{
		ID: record.NewID(), Time: started, Server: i.server.name, Method: i.server.engine.label(method),
		Outcome: record.OK, Duration: time.Since(started), RequestSize: len(request), ReplySize: len(reply),
	}}
	if failed {
		exchanged.Outcome = record.Error
	}
	i.server.traffic.add(&exchanged)
	i.server.engine.changes.note()
}

func (i *instance) Notified(frame wire.Frame, only string) {
	switch frame.Method {
	case "notifications/resources/updated":
		i.updated(frame)
	case "notifications/message", "notifications/elicitation/complete":
		if i.owner != nil {
			only = i.owner.id
		}
		if session, err := i.server.engine.session(only); err == nil && session.client.Load().wants(&frame) {
			session.push(frame)
		}
	default:
		for kind, list := range wire.Lists {
			if frame.Method == list.Changed() {
				i.invalidate(wire.ListKind(kind))
			}
		}
	}
}

func (i *instance) Asked(ctx context.Context, request wire.Frame) wire.Frame {
	if i.owner == nil {
		return wire.Failure(nil, wire.Errorf(wire.CodeInvalidRequest,
			"mcpconsole refused this request: no call is in flight, so it is unknown whose it is. Set shared = false for this server"))
	}
	client := i.owner.client.Load()
	err := i.server.mayAsk(client, &request)
	if err == nil && client.modern {
		err = wire.Errorf(wire.CodeInvalidRequest, "this client can be asked only during a call")
	}
	if err != nil {
		return wire.Failure(nil, err)
	}
	return i.owner.ask(ctx, i.owner.options.Push, request)
}
