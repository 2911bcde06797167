package bridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/wire"
)

const redialInterval = 500 * time.Millisecond

// Options say which host a bridge joins, and for what.
type Options struct {
	Home    config.Home
	Server  string
	Version string
}

type bridge struct {
	Options
	ended chan error

	writing sync.Mutex
	out     io.Writer

	// sending keeps a reconnection from coming between a request's note and its line.
	sending sync.Mutex

	mu   sync.Mutex
	host net.Conn // nil while there is none
	// open are the requests that the host has yet to answer, by id.
	open map[string]string
	// setup are the requests to replay to the next host.
	setup   []setting
	leaving bool
}

// A setting is a request whose effect lasts.
type setting struct {
	key  string
	line json.RawMessage
}

// Run relays until the client closes its input, or the operator ends the session.
func Run(options Options, in io.Reader, out io.Writer) error {
	b := &bridge{Options: options, out: out, open: map[string]string{}, ended: make(chan error, 4)}
	b.sending.Lock()
	if !b.dial() {
		go b.redial()
	}
	b.sending.Unlock()
	go b.relayRequests(in)
	return <-b.ended
}

func (b *bridge) end(err error) {
	select {
	case b.ended <- err:
	default:
	}
}

func (b *bridge) write(line []byte) {
	b.writing.Lock()
	defer b.writing.Unlock()
	if _, err := b.out.Write(line); err != nil {
		b.end(nil) // the client has gone
	}
}

func (b *bridge) relayRequests(in io.Reader) {
	for lines := wire.NewReader(in); ; {
		line, err := lines.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			b.write(wire.Failure(tooLarge.ID, err).Line())
			continue
		} else if err != nil {
			break
		}
		if !bytes.HasSuffix(line, []byte("\n")) {
			line = append(line, '\n')
		}
		b.relay(line)
	}
	b.sending.Lock()
	defer b.sending.Unlock()
	b.mu.Lock()
	host := b.host
	b.leaving = true
	b.mu.Unlock()
	if host == nil {
		b.end(nil)
	} else {
		_, _ = io.WriteString(host, Leaving) // the reader sees a lost connection
	}
}

func (b *bridge) relay(line []byte) {
	requests := [][]byte{line}
	if batch := wire.Elements(line); batch != nil {
		requests = batch
	} else if string(line) == Leaving {
		line = append([]byte(" "), line...) // from a client it is only a malformed line
	}
	b.sending.Lock()
	defer b.sending.Unlock()
	b.dial()
	b.mu.Lock()
	host := b.host
	for _, request := range requests {
		if frame, err := wire.Parse(request); err == nil {
			b.note(&frame, host != nil)
		}
	}
	b.mu.Unlock()
	if host == nil {
		b.standIn(line, requests)
	} else {
		_, _ = host.Write(line) // the reader sees a lost connection
	}
}

// note remembers what a frame from the client leaves open or sets up.
func (b *bridge) note(frame *wire.Frame, sent bool) {
	key, lasts := "", true
	switch frame.Method {
	case "initialize", "logging/setLevel":
		key = frame.Method
	case "resources/subscribe", "resources/unsubscribe":
		key, lasts = "resource "+frame.Body.Text("uri"), frame.Method == "resources/subscribe"
	case "subscriptions/listen":
		key = "listen " + string(frame.ID)
	case "notifications/cancelled":
		id := string(frame.Body.Get("requestId"))
		key, lasts = "listen "+id, false
		delete(b.open, id)
	}
	if key != "" {
		b.unset(key)
		if lasts && frame.ID != nil {
			b.setup = append(b.setup, setting{key, bytes.TrimSpace(frame.Raw)})
		}
	}
	if sent && frame.ID != nil && !frame.IsReply() {
		b.open[string(frame.ID)] = frame.Method
	}
}

func (b *bridge) unset(key string) {
	for at, old := range b.setup {
		if old.key == key {
			b.setup = append(b.setup[:at], b.setup[at+1:]...)
			return
		}
	}
}

// dial reports whether there is a host, after looking for one if need be. The caller holds b.sending.
func (b *bridge) dial() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.host != nil || b.leaving {
		return true
	}
	host, err := socket.DialClients(b.Home)
	if err != nil {
		return false
	}
	hello := Hello{Transport: "connect", Server: b.Server}
	for _, set := range b.setup {
		hello.Replay = append(hello.Replay, set.line)
	}
	_, _ = host.Write(append(wire.Encode(hello), '\n')) // the reader sees a lost connection
	b.host = host
	go b.relayReplies(host)
	return true
}

func (b *bridge) redial() {
	for found := false; !found; {
		time.Sleep(redialInterval)
		b.sending.Lock()
		found = b.dial()
		b.sending.Unlock()
	}
}

func (b *bridge) relayReplies(host net.Conn) {
	for lines := wire.NewRelayReader(host); ; {
		line, err := lines.Next()
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		if reason, ended := bytes.CutPrefix(line, []byte(Ended)); ended {
			b.end(errors.New(strings.TrimSpace(string(reason))))
			return
		}
		b.answered(line)
		b.write(line)
	}
	host.Close()

	b.mu.Lock()
	lost, leaving := b.open, b.leaving
	b.host, b.open = nil, map[string]string{}
	b.mu.Unlock()
	for id, method := range lost {
		if method != "subscriptions/listen" {
			b.write(unanswered([]byte(id), method, "mcpconsole stopped before it answered, so this call may or may not have taken effect. "+startIt).Line())
		}
	}
	if leaving {
		b.end(nil)
	} else {
		b.redial()
	}
}

func (b *bridge) answered(line []byte) {
	replies := wire.Elements(line)
	if replies == nil {
		replies = [][]byte{line}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, reply := range replies {
		if id, _ := wire.PeekReply(reply); id != nil {
			delete(b.open, string(id))
			b.unset("listen " + string(id))
		}
	}
}
