package bridge

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"mcpconsole/engine/wire"
)

// The parts of a ledger's memory. Each is text that ends at its first zero byte.
const (
	slotSize   = 256
	slotsSize  = 8192 * slotSize
	setupSize  = 1 << 20
	tapeSize   = 68 << 10
	ledgerSize = slotsSize + setupSize + tapeSize + 1
)

// A ledger is what must be known of a client when its host dies. It is kept in
// flat memory, so that a host which holds the client's streams can share it
// with the bridge. Pages that are never touched cost nothing.
type ledger struct {
	mu sync.Mutex
	// slots each hold the method and id of a request that has no reply yet.
	slots []byte
	// setup holds settings, as JSON.
	setup []byte
	// tape holds input that was read and is not yet in the other parts.
	tape []byte
	// midLine is 1 while a line is being written to the client.
	midLine *byte

	open     map[string][]int // slots by id
	free     []int
	used     int
	settings []setting
}

// A setting is a request whose effect lasts.
type setting struct {
	Key  string
	Line json.RawMessage
}

func openLedger(memory []byte) *ledger {
	l := &ledger{
		slots: memory[:slotsSize], setup: memory[slotsSize:][:setupSize], tape: memory[slotsSize+setupSize:][:tapeSize],
		midLine: &memory[ledgerSize-1], open: map[string][]int{},
	}
	_ = json.Unmarshal(bytes.Clone(untilZero(l.setup)), &l.settings) // a new ledger has none
	return l
}

func untilZero(memory []byte) []byte {
	text, _, _ := bytes.Cut(memory, []byte{0})
	return text
}

func framesOf(line []byte) [][]byte {
	if batch := wire.Elements(line); batch != nil {
		return batch
	}
	return [][]byte{line}
}

// requested notes what a line from the client sets up and, if a host is to answer it, leaves open.
func (l *ledger) requested(line []byte, hosted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, raw := range framesOf(line) {
		frame, err := wire.Parse(raw)
		if err != nil || frame.IsReply() {
			continue
		}
		switch frame.Method {
		case "initialize", "logging/setLevel":
			l.set(frame.Method, &frame)
		case "resources/subscribe":
			l.set("resource "+frame.Body.Text("uri"), &frame)
		case "resources/unsubscribe":
			l.set("resource "+frame.Body.Text("uri"), nil)
		case "subscriptions/listen":
			l.set(string(frame.ID), &frame)
			continue // it is opened again, not answered
		case "notifications/cancelled":
			l.close(frame.Body.Get("requestId"))
		}
		if hosted && frame.ID != nil {
			l.fill(frame.ID, frame.Method == "tools/call")
		}
	}
}

// fill leaves out an id that no real client would send, and requests past all that a host accepts.
func (l *ledger) fill(id []byte, tool bool) {
	if len(l.free) == 0 && l.used < slotsSize {
		l.free, l.used = append(l.free, l.used), l.used+slotSize
	}
	if len(l.free) == 0 || len(id) > slotSize-2 {
		return
	}
	at := l.free[len(l.free)-1]
	l.free, l.open[string(id)] = l.free[:len(l.free)-1], append(l.open[string(id)], at)
	slot := l.slots[at:]
	slot[1+copy(slot[1:], id)] = 0
	if slot[0] = otherRequest; tool {
		slot[0] = toolCall
	}
}

// The first byte of a slot in use.
const toolCall, otherRequest = 't', 'r'

func (l *ledger) close(id []byte) {
	slots := l.open[string(id)]
	switch len(slots) {
	case 0:
		l.set(string(id), nil)
		return
	case 1:
		delete(l.open, string(id))
	default:
		l.open[string(id)] = slots[1:]
	}
	l.slots[slots[0]], l.free = 0, append(l.free, slots[0])
}

func (l *ledger) set(key string, request *wire.Frame) {
	before := len(l.settings)
	l.settings = slices.DeleteFunc(l.settings, func(old setting) bool { return old.Key == key })
	if request != nil && request.ID != nil && len(request.Raw) < setupSize/16 {
		l.settings = append(l.settings, setting{key, bytes.TrimSpace(request.Raw)})
	} else if len(l.settings) == before {
		return
	}
	if encoded := append(wire.Encode(l.settings), 0); len(encoded) <= setupSize {
		copy(l.setup, encoded)
	} else {
		l.settings = l.settings[:len(l.settings)-1]
	}
}

func (l *ledger) replay() (requests []json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, set := range l.settings {
		requests = append(requests, set.Line)
	}
	return requests
}

// Writing and Written implement wire.Witness.

func (l *ledger) Writing() {
	l.mu.Lock()
	defer l.mu.Unlock()
	*l.midLine = 1
}

func (l *ledger) Written(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*l.midLine = 0
	for _, reply := range framesOf(line) {
		if id, _ := wire.PeekReply(reply); id != nil {
			l.close(id)
		}
	}
}

// settle empties the ledger of a host that has gone, all but its settings. It
// returns what the client is owed, and the input that the host never came to.
func (l *ledger) settle() (owed, unread []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if *l.midLine != 0 {
		*l.midLine, owed = 0, []byte("\n")
	}
	const words = "mcpconsole stopped before it answered, so this call may or may not have taken effect. " + startIt
	// Slots are used from the start, and a used one keeps its id.
	for slots := l.slots; len(slots) > 0 && slots[1] != 0; slots = slots[slotSize:] {
		if slots[0] != 0 {
			owed = append(owed, unanswered(untilZero(slots[1:slotSize]), slots[0] == toolCall, words).Line()...)
		}
		clear(slots[:slotSize])
	}
	unread = bytes.ReplaceAll(l.tape, []byte{0}, nil)
	if len(unread) > 0 {
		clear(l.tape)
	}
	l.open, l.free, l.used, l.settings = map[string][]int{}, nil, 0, nil
	_ = json.Unmarshal(bytes.Clone(untilZero(l.setup)), &l.settings) // there may be none
	return owed, unread
}
