// Package wire reads and writes JSON-RPC frames as raw bytes. It looks at the
// few fields that a relay needs, and leaves every other value as it was sent.
//
// Start with [Frame]: [Reader] cuts a stream into lines, [Parse] checks one,
// [Frame.Line] encodes one, and [Outbox] sends it without ever blocking.
package wire

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"
)

// The limits of one message.
const (
	MaxSize  = 64 << 20
	MaxDepth = 512
)

// A Frame is a request, a notification or a reply.
type Frame struct {
	ID     []byte // raw; nil in a notification
	Method string // empty in a reply
	Body   Object // the params or the result
	Error  []byte // raw; in place of a result
	Extra  Object // members of the envelope that JSON-RPC does not define
	Raw    []byte // what was parsed; Line ignores it

	long map[*byte]longMember // by the first byte of the value
}

// IsReply reports whether the frame answers a request.
func (f *Frame) IsReply() bool { return f.Method == "" }

// Failed reports whether a reply is an error, of the protocol or of a tool.
func (f *Frame) Failed() bool { return f.Error != nil || f.Body.True("isError") }

// Parse checks a server's frame. On an error the frame still has the id, if one can be found.
func Parse(raw []byte) (Frame, error) { return parse(raw, false) }

// ParseStrict checks a client's frame. It also refuses whatever a server could
// read differently from the gate: a repeated key, or a known key in another case.
func ParseStrict(raw []byte) (Frame, error) {
	frame, err := parse(raw, true)
	if err == nil && !frame.IsReply() {
		if err = refuseLookalikes(frame.Extra, "id", "method", "params"); err == nil {
			err = refuseLookalikes(frame.Body, "name", "arguments", "uri", "_meta", "requestState", "inputResponses")
		}
	}
	return frame, err
}

// refuseLookalikes fails if the object has a key that differs from a known one only in case.
func refuseLookalikes(object Object, known ...string) error {
	for _, member := range object {
		for _, key := range known {
			if len(member.Key) >= len(key) && string(member.Key) != key && bytes.EqualFold(member.Key, []byte(key)) {
				return Errorf(CodeInvalidRequest, "the key %q must be spelled %q", member.Key, key)
			}
		}
	}
	return nil
}

func parse(raw []byte, strict bool) (Frame, error) {
	members := make(Object, 8)
	envelope, body := members[:0:4], members[4:4] // One allocation holds both, for a usual frame.
	s := scanner{data: raw, unique: strict, body: &body}
	if err := s.document(&envelope); err != nil {
		return Frame{Raw: raw, ID: SalvageID(raw, raw)}, err
	}
	frame := Frame{Raw: raw, Body: body, long: s.long}
	var version, method, params, result []byte
	for _, member := range envelope {
		switch string(member.Key) {
		case "jsonrpc":
			version = member.Value
		case "id":
			frame.ID = member.Value
		case "method":
			method = member.Value
		case "params":
			params = member.Value
		case "result":
			result = member.Value
		case "error":
			if !isNull(member.Value) {
				frame.Error = member.Value
			}
		default:
			frame.Extra = append(frame.Extra, member)
		}
	}
	frame.Method = Text(method)

	problem := ""
	switch {
	case frame.ID != nil && !isID(frame.ID) && (method != nil || !isNull(frame.ID)):
		frame.ID = nil
		problem = "the id must be a string or a number"
	case string(version) != `"2.0"`:
		problem = `a message must be an object with "jsonrpc": "2.0"`
	case method == nil && frame.Error == nil && !IsObject(result):
		problem = "a message must have a method, an object as its result, or an error"
	case method == nil && (params != nil || frame.Error != nil && !IsObject(frame.Error)):
		problem = "a reply has no params, and its error must be an object"
	case method != nil && (frame.Method == "" || result != nil || frame.Error != nil):
		problem = "a request must have a string as its method, and no result or error"
	case params != nil && !IsObject(params) && !isNull(params):
		problem = "params must be an object"
	default:
		return frame, nil
	}
	return frame, &Error{Code: CodeInvalidRequest, Message: problem}
}

func isNull(raw []byte) bool { return string(raw) == "null" }

func isID(raw []byte) bool { return IsString(raw) || raw[0] == '-' || isDigit(raw[0]) }

// SalvageID finds the id of a frame that cannot be parsed, so that only its own call fails.
// It looks at both ends of the frame, because some SDKs write the id last.
func SalvageID(head, tail []byte) []byte {
	id := []byte(gjson.GetBytes(head, "id").Raw)
	if found := lastID().FindSubmatch(tail[max(0, len(tail)-256):]); len(id) == 0 && found != nil {
		id = found[1]
	}
	if len(id) == 0 || !isID(id) || !gjson.ValidBytes(id) {
		return nil
	}
	return id
}

var lastID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"id"\s*:\s*(\d+|"[^"]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)
})

// linePrefix begins every line that Line encodes.
const linePrefix = `{"jsonrpc":"2.0",`

// Line encodes the frame, with its newline. The id always comes first.
func (f Frame) Line() []byte {
	const framing = 64
	out := make([]byte, 0, framing+len(f.ID)+len(f.Method)+f.Body.size()+len(f.Error)+f.Extra.size())
	out = append(out, linePrefix...)
	if f.ID != nil {
		out = append(append(append(out, `"id":`...), f.ID...), ',')
	} else if f.IsReply() {
		out = append(out, `"id":null,`...)
	}
	switch {
	case !f.IsReply():
		out = appendString(append(out, `"method":`...), f.Method)
		out = f.Body.appendTo(append(out, `,"params":`...))
	case f.Error != nil:
		out = append(append(out, `"error":`...), f.Error...)
	default:
		out = f.Body.appendTo(append(out, `"result":`...))
	}
	for _, member := range f.Extra {
		out = append(appendKey(append(out, ','), member.Key), member.Value...)
	}
	out = append(out, '}')
	// Frames from HTTP may be indented. In valid JSON these bytes are only ever white space.
	replaceWithSpace(out, '\n')
	replaceWithSpace(out, '\r')
	return append(out, '\n')
}

func replaceWithSpace(data []byte, c byte) {
	for at := bytes.IndexByte(data, c); at >= 0; at = bytes.IndexByte(data, c) {
		data[at] = ' '
		data = data[at:]
	}
}

// PeekReply reads the start of a line that [Frame.Line] encoded. It returns the id and the error
// code, if any, of a reply, and a nil id for any other frame.
func PeekReply(line []byte) (id []byte, code int) {
	const prefix = linePrefix + `"id":`
	s := scanner{data: line, at: len(prefix)}
	if !bytes.HasPrefix(line, []byte(prefix)) || !s.value(0, nil) {
		return nil, 0
	}
	id, rest := line[len(prefix):s.at], line[s.at:]
	if failure, failed := bytes.CutPrefix(rest, []byte(`,"error":`)); failed {
		return id, DecodeError(failure).Code
	}
	if !bytes.HasPrefix(rest, []byte(`,"result":`)) {
		return nil, 0
	}
	return id, 0
}

// IsBatch reports whether raw is an array of frames.
func IsBatch(raw []byte) bool { return (&scanner{data: raw}).next() == '[' }

// Payload returns the result or the error of a reply that [Frame.Line] encoded, with whatever follows it in the envelope.
func Payload(line []byte) []byte {
	s := scanner{data: line, at: len(linePrefix + `"id":`)}
	s.value(0, nil)
	_, payload, _ := bytes.Cut(line[s.at:], []byte(":"))
	return bytes.TrimSuffix(payload, []byte("}\n"))
}

// IsNotification reports whether a line that [Frame.Line] encoded is a notification.
func IsNotification(line []byte) bool { return bytes.HasPrefix(line, []byte(linePrefix+`"method"`)) }
