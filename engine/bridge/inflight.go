package bridge

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"mcpconsole/engine/wire"
)

// The sizes of the parts of an inflight table's memory. Each part holds text that ends at its first zero byte.
const (
	slotSize     = 256
	slotsSize    = 8192 * slotSize
	setupSize    = 1 << 20
	unreadSize   = 68 << 10
	inflightSize = slotsSize + setupSize + unreadSize + 1
)

// A slot's first byte is zero if the slot is free, and otherwise one of these. The request's id follows.
const (
	toolCall     = 't'
	otherRequest = 'r'
)

// An inflight table holds what the bridge must know about its client when a host dies: which requests
// have no reply, and which ones to replay to the next host. It lives in flat memory, so that a host
// which holds the client's streams can share it with the bridge. Pages that are never touched cost nothing.
type inflight struct {
	mu sync.Mutex
	// slots each hold one request that has no reply yet.
	slots []byte
	// setup holds settings, as JSON.
	setup []byte
	// unread holds input that the host has read and has not yet noted in the other parts.
	unread []byte
	// midLine is 1 while a line is being written to the client.
	midLine *byte

	// The rest is private to one process.
	slotsByID map[string][]int // offsets into slots; a client may use an id twice
	free      []int
	used      int // the offset of the first slot that has never been used
	settings  []setting
}

// A setting is a request whose effect lasts, such as initialize or a subscription. A later one with the same key replaces it.
type setting struct {
	Key  string
	Line json.RawMessage
}

func openInflight(memory []byte) *inflight {
	t := &inflight{
		slots:     memory[:slotsSize],
		setup:     memory[slotsSize:][:setupSize],
		unread:    memory[slotsSize+setupSize:][:unreadSize],
		midLine:   &memory[inflightSize-1],
		slotsByID: map[string][]int{},
	}
	t.loadSettings()
	return t
}

func (t *inflight) loadSettings() {
	t.settings = nil
	_ = json.Unmarshal(bytes.Clone(untilZero(t.setup)), &t.settings) // A new table has none.
}

func untilZero(memory []byte) []byte {
	text, _, _ := bytes.Cut(memory, []byte{0})
	return text
}

// purposeOf returns a method's purpose in whichever era has it. The bridge leaves it to the host to refuse a method of the wrong era.
func purposeOf(method string) wire.Purpose {
	if purpose := wire.PurposeOf(method, false); purpose != wire.Unserved {
		return purpose
	}
	return wire.PurposeOf(method, true)
}

// noteMessage records the settings in a line from the client. If a host is to answer the line, it also records its requests.
func (t *inflight) noteMessage(message wire.Message, hosted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, part := range message.Parts() {
		frame := part.Frame
		if part.Err != nil || frame.IsReply() {
			continue
		}
		switch purpose := purposeOf(frame.Method); {
		// Without server/discover, the next host would not know a modern client's name until its next request.
		case frame.Method == wire.MethodInitialize, frame.Method == wire.MethodDiscover, purpose == wire.SetLogLevel:
			t.set(frame.Method, &frame)
		case purpose == wire.Subscribe:
			t.set("resource "+frame.Body.Text("uri"), &frame)
		case purpose == wire.Unsubscribe:
			t.set("resource "+frame.Body.Text("uri"), nil)
		case purpose == wire.Listen:
			t.set(string(frame.ID), &frame)
			continue // The next host opens the stream again, so the client is owed no failure.
		case frame.Method == wire.NotifyCancelled:
			t.removeRequest(frame.Body.Get("requestId"))
		}
		if hosted && frame.ID != nil {
			t.addRequest(frame.ID, frame.Method == wire.MethodCallTool)
		}
	}
}

// addRequest puts a request in a free slot. It skips an id too long for a slot, which no real client
// sends, and a request that finds the table full, which is more than a host accepts.
func (t *inflight) addRequest(id []byte, isToolCall bool) {
	if len(t.free) == 0 && t.used < slotsSize {
		t.free = append(t.free, t.used)
		t.used += slotSize
	}
	if len(t.free) == 0 || len(id) > slotSize-2 {
		return
	}
	at := t.free[len(t.free)-1]
	t.free = t.free[:len(t.free)-1]
	t.slotsByID[string(id)] = append(t.slotsByID[string(id)], at)
	// The first byte is written last, so that a host which dies here leaves no slot in use with half an id.
	slot := t.slots[at:]
	slot[1+copy(slot[1:], id)] = 0
	if isToolCall {
		slot[0] = toolCall
	} else {
		slot[0] = otherRequest
	}
}

// removeRequest frees the slot of the oldest request with this id. If there is none, it ends the stream that the id opened.
func (t *inflight) removeRequest(id []byte) {
	slots := t.slotsByID[string(id)]
	switch len(slots) {
	case 0:
		t.set(string(id), nil)
		return
	case 1:
		delete(t.slotsByID, string(id))
	default:
		t.slotsByID[string(id)] = slots[1:]
	}
	t.slots[slots[0]] = 0
	t.free = append(t.free, slots[0])
}

// set replaces the setting under a key, or removes it if request is nil. A setting that does not fit is not kept.
func (t *inflight) set(key string, request *wire.Frame) {
	before := len(t.settings)
	t.settings = slices.DeleteFunc(t.settings, func(old setting) bool { return old.Key == key })
	if request != nil && request.ID != nil && len(request.Raw) < setupSize/16 {
		t.settings = append(t.settings, setting{key, bytes.TrimSpace(request.Raw)})
	} else if len(t.settings) == before {
		return
	}
	if encoded := append(wire.Encode(t.settings), 0); len(encoded) <= setupSize {
		copy(t.setup, encoded)
	} else {
		t.settings = t.settings[:len(t.settings)-1]
	}
}

// replay returns the settings, in the order in which the client sent them.
func (t *inflight) replay() (requests []json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, set := range t.settings {
		requests = append(requests, set.Line)
	}
	return requests
}

// Writing implements [wire.WriteObserver].
func (t *inflight) Writing() {
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.midLine = 1
}

// Written implements [wire.WriteObserver]. It removes the requests that the line answers.
func (t *inflight) Written(line []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.midLine = 0
	replies := wire.Elements(line)
	if replies == nil {
		replies = [][]byte{line}
	}
	for _, reply := range replies {
		if id, _ := wire.PeekReply(reply); id != nil {
			t.removeRequest(id)
		}
	}
}

// hostLost empties the table, except for its settings, after a host has gone. It returns the lines that
// the client is owed, which fail its open requests, and the input that the host read and never handled.
func (t *inflight) hostLost() (owed, unread []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if *t.midLine != 0 {
		*t.midLine = 0
		owed = []byte("\n") // This ends the line that the host left half written.
	}
	const message = "mcpconsole stopped before it answered, so this call may or may not have taken effect. " + startHint
	// Slots are used from the start, and a freed slot keeps its id, so the first slot with no id marks the end.
	for slots := t.slots; len(slots) > 0 && slots[1] != 0; slots = slots[slotSize:] {
		if slots[0] != 0 {
			owed = append(owed, failure(untilZero(slots[1:slotSize]), slots[0] == toolCall, message).Line()...)
		}
		clear(slots[:slotSize])
	}
	unread = bytes.ReplaceAll(t.unread, []byte{0}, nil)
	if len(unread) > 0 {
		clear(t.unread)
	}
	t.slotsByID = map[string][]int{}
	t.free = nil
	t.used = 0
	t.loadSettings()
	return owed, unread
}
