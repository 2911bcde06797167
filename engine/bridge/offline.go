package bridge

import (
	"bytes"
	"errors"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

const startHint = "Ask the user to start the console by running `mcpconsole` in a terminal; this connection then resumes by itself."

// answerOffline answers a line while there is no host, so that the client does not give up on the server.
func (b *bridge) answerOffline(message wire.Message) {
	var replies [][]byte
	for _, part := range message.Parts() {
		frame := part.Frame
		if part.Err != nil {
			replies = append(replies, wire.Failure(frame.ID, part.Err).Line())
		} else if frame.ID != nil && !frame.IsReply() {
			replies = append(replies, b.offlineReply(&frame).Line())
		}
	}
	switch {
	case len(replies) == 0:
	case message.Batch != nil:
		b.write(append(bytes.ReplaceAll(wire.Array(replies), []byte("\n"), nil), '\n'))
	default:
		b.write(replies[0])
	}
}

// offlineReply answers what needs no server, and fails everything else.
func (b *bridge) offlineReply(request *wire.Frame) wire.Frame {
	revision := request.Body.Object("_meta").Text(wire.MetaRevision)
	if revision != "" && revision != wire.Modern && !wire.IsLegacy(revision) {
		return wire.Failure(request.ID, wire.Unsupported(revision))
	}
	var result wire.Object
	ownNames := b.Servers.Only() != ""
	switch purposeOf(request.Method) {
	case wire.Greet:
		info := servers.Greeting(wire.GatewayInfo(b.Version), b.knownServers(), ownNames)
		if request.Method == wire.MethodInitialize {
			result = info.Initialized(wire.Negotiate(request.Body))
		} else {
			result = info.Discovered()
		}
	case wire.ListEntries:
		kind, _ := wire.ListKindOf(request.Method)
		entries := servers.Definitions(b.knownServers(), kind, ownNames, revision == wire.Modern)
		result = result.With(wire.Lists[kind].Field, wire.Array(entries))
	case wire.Listen:
		meta := wire.Object{}.With(wire.MetaSubscription, request.ID)
		params := wire.Object{}.With("_meta", meta.JSON()).With("notifications", request.Body.Object("notifications").JSON())
		return wire.Frame{Method: wire.NotifyAcknowledged, Body: params}
	case wire.Ping, wire.SetLogLevel, wire.Subscribe, wire.Unsubscribe:
		// The result is empty. A setting takes effect when it is replayed to the next host.
	default:
		return failure(request.ID, request.Method == wire.MethodCallTool, "mcpconsole is not running, so this call did not run. "+startHint)
	}
	if revision == wire.Modern {
		result = wire.Modernise(request.Method, result)
	}
	return wire.Frame{ID: request.ID, Body: result}
}

// knownServers reads the configuration each time, so that the rules of the moment apply.
func (b *bridge) knownServers() []*servers.Instance {
	place, _ := b.Start.Place(b.Source.UserHome) // A project that has gone is no project.
	return servers.Offline(b.Source, b.Servers, place)
}

// failure returns a reply that clients of either era accept: a tool error for a tool call, so that the
// model reads the message, and a JSON-RPC error for any other request.
func failure(id []byte, isToolCall bool, message string) wire.Frame {
	if isToolCall {
		return wire.Frame{ID: id, Body: wire.Modernise(wire.MethodCallTool, wire.ToolError(message))}
	}
	return wire.Failure(id, errors.New(message))
}
