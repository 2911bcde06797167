package upstream

// Strict clients, such as those built on the TypeScript SDK, throw away a whole message for one member that has the wrong
// type, and the call then fails or never ends. This file repairs the faults whose meaning is clear.

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/wire"
)

var (
	// optionalMembers may be left out, but may not be null.
	optionalMembers = []string{
		"_meta", "annotations", "audience", "blob", "description", "hasMore", "icons", "isError", "lastModified", "logger", "message",
		"mimeType", "priority", "size", "text", "title", "total",
	}
	// nestedMembers hold further objects of the protocol. All others hold the server's own data, which is left alone.
	nestedMembers = []string{"annotations", "completion", "content", "contents", "messages", "resource"}
)

// repairs are the faults that were found in one message, in words.
type repairs []string

func (r *repairs) add(fault string) {
	if !slices.Contains(*r, fault) {
		*r = append(*r, fault)
	}
}

// repairOwn repairs a request or a notification of the server's, and diagnoses what it had to change.
func (l *Link) repairOwn(frame wire.Frame) wire.Frame {
	frame, faults := repair(frame.Method, frame)
	if faults != nil {
		const words = "A message of its %.80s was repaired, since a strict client would refuse it: %s."
		l.options.Observer.Problem("repaired", fmt.Sprintf(words, frame.Method, strings.Join(faults, "; ")))
	}
	return frame
}

// repair returns a server's frame as a strict client accepts it, and what it had to change.
// Method is the frame's own, or that of the request which it answers.
func repair(method string, frame wire.Frame) (wire.Frame, []string) {
	outline := frame
	outline.Body = frame.Outline("text", "data", "blob")
	if _, faults := repairWhole(method, outline); faults == nil {
		return frame, nil
	}
	return repairWhole(method, frame)
}

func repairWhole(method string, frame wire.Frame) (wire.Frame, []string) {
	var r repairs
	if frame.Extra != nil {
		r.add(fmt.Sprintf("JSON-RPC has no member %.40q", frame.Extra[0].Key))
		frame.Extra = nil
	}
	switch {
	case frame.Error != nil:
		frame.Error = r.inError(frame.Error)
	case method == wire.MethodCallTool && frame.IsReply():
		frame.Body = r.inToolResult(frame.Body)
	default:
		frame.Body = r.withoutNulls(frame.Body)
	}
	return frame, r
}

func (r *repairs) inError(raw []byte) []byte {
	failure := wire.Members(raw)
	if code, ok := failure.Number("code"); !ok || code != float64(int32(code)) {
		r.add("an error's code must be a whole number")
		failure = failure.With("code", wire.Encode(wire.CodeInternal))
	}
	if message := failure.Get("message"); !wire.IsString(message) {
		r.add("an error's message must be a string")
		failure = failure.With("message", wire.Quote(string(raw)))
	}
	return failure.JSON()
}

func (r *repairs) inToolResult(result wire.Object) wire.Object {
	switch flag := string(result.Get("isError")); flag {
	case "", "true", "false", "null":
	default:
		r.add("isError must be true or false")
		result = result.With("isError", wire.Encode(!slices.Contains([]string{`"false"`, `"False"`, `""`, "0"}, flag)))
	}
	switch content := result.Get("content"); {
	case content == nil, wire.IsOneText(content):
	case content[0] == '[':
		result = result.With("content", r.inBlocks(content))
	default:
		r.add("content must be an array")
		result = result.With("content", r.inBlocks(asArray(content)))
	}
	return r.withoutNulls(result)
}

func asArray(content []byte) []byte {
	if string(content) == "null" {
		return []byte("[]")
	}
	return wire.Array([][]byte{content})
}

func (r *repairs) inBlocks(content []byte) []byte {
	blocks := wire.Elements(content)
	changed := false
	for at, raw := range blocks {
		block := wire.Members(raw)
		switch {
		case block == nil:
			r.add("a block of content must be an object")
			block = wire.Object{}.With("type", wire.Quote("text")).With("text", asString(raw))
		case block.Text("type") == "text" && !wire.IsString(block.Get("text")):
			r.add("a block's text must be a string")
			block = block.With("text", asString(block.Get("text")))
		default:
			continue
		}
		blocks[at] = block.JSON()
		changed = true
	}
	if !changed {
		return content
	}
	return wire.Array(blocks)
}

func asString(value []byte) []byte {
	if wire.IsString(value) {
		return value
	}
	return wire.Quote(strings.TrimPrefix(string(value), "null"))
}

func (r *repairs) withoutNulls(object wire.Object) wire.Object {
	for _, member := range object {
		switch {
		case string(member.Value) == "null" && slices.Contains(optionalMembers, string(member.Key)):
			r.add(string(member.Key) + " must not be null")
			object = object.Without(string(member.Key))
		case isNested(member.Key) && hasNullMember(member.Value):
			object = object.With(string(member.Key), r.valueWithoutNulls(member.Value))
		}
	}
	return object
}

func isNested(key []byte) bool {
	return slices.ContainsFunc(nestedMembers, func(nested string) bool { return nested == string(key) })
}

func (r *repairs) valueWithoutNulls(value []byte) []byte {
	if wire.IsObject(value) {
		return r.withoutNulls(wire.Members(value)).JSON()
	}
	elements := wire.Elements(value)
	if elements == nil {
		return value
	}
	for at, element := range elements {
		if wire.IsObject(element) {
			elements[at] = r.valueWithoutNulls(element)
		}
	}
	return wire.Array(elements)
}

// hasNullMember looks, without parsing, for a key that is followed by null. The text of a string does not count.
func hasNullMember(value []byte) bool {
	const space = " \t\r\n"
	for {
		before, after, found := bytes.Cut(value, []byte("null"))
		if !found {
			return false
		}
		key, isValue := bytes.CutSuffix(bytes.TrimRight(before, space), []byte(":"))
		key = bytes.TrimRight(key, space)
		if isValue && bytes.HasSuffix(key, []byte(`"`)) && !bytes.HasSuffix(key, []byte(`\"`)) {
			return true
		}
		value = after
	}
}
