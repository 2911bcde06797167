package bridge

import (
	"bytes"
	"errors"

	"mcpconsole/engine/wire"
)

const startIt = "Ask the user to start the console by running `mcpconsole` in a terminal; this connection then resumes by itself."

// standIn answers a line while there is no host, so that the client does not give up on the server.
func (b *bridge) standIn(line []byte) {
	var replies [][]byte
	for _, request := range framesOf(line) {
		frame, err := wire.ParseStrict(request)
		if err != nil {
			replies = append(replies, wire.Failure(frame.ID, err).Line())
		} else if frame.ID != nil && !frame.IsReply() {
			replies = append(replies, b.answer(&frame).Line())
		}
	}
	switch {
	case len(replies) == 0:
	case wire.Elements(line) != nil:
		b.write(append(bytes.ReplaceAll(wire.Array(replies), []byte("\n"), nil), '\n'))
	default:
		b.write(replies[0])
	}
}

func (b *bridge) answer(request *wire.Frame) wire.Frame {
	reply, greeting := wire.Frame{ID: request.ID}, wire.GatewayInfo(b.Version)
	revision := request.Body.Object("_meta").Text(wire.MetaRevision)
	if revision != "" && revision != wire.Modern && !wire.IsLegacy(revision) {
		return wire.Failure(request.ID, wire.Unsupported(revision))
	}
	switch kind, listing := wire.ListKindOf(request.Method); {
	case listing && kind == wire.Tools:
		reply.Body = reply.Body.With("tools", wire.Array(knownTools(b.Home, b.Server)))
	case listing:
		reply.Body = reply.Body.With(wire.Lists[kind].Field, wire.Array(nil))
	case request.Method == "initialize":
		reply.Body = greeting.Initialized(wire.Negotiate(request.Body))
	case request.Method == "server/discover":
		reply.Body = greeting.Discovered()
	case request.Method == "subscriptions/listen":
		meta := wire.Object{}.With(wire.MetaSubscription, request.ID)
		params := wire.Object{}.With("_meta", meta.JSON()).With("notifications", request.Body.Object("notifications").JSON())
		return wire.Frame{Method: "notifications/subscriptions/acknowledged", Body: params}
	case request.Method == "ping", request.Method == "logging/setLevel", request.Method == "resources/subscribe", request.Method == "resources/unsubscribe":
	default:
		return unanswered(request.ID, request.Method == "tools/call", "mcpconsole is not running, so this call did not run. "+startIt)
	}
	if revision == wire.Modern {
		reply.Body = wire.Modernise(request.Method, reply.Body)
	}
	return reply
}

// unanswered is in a form that either era accepts.
func unanswered(id []byte, tool bool, words string) wire.Frame {
	if tool {
		return wire.Frame{ID: id, Body: wire.Modernise("tools/call", wire.ToolError(words))}
	}
	return wire.Failure(id, errors.New(words))
}
