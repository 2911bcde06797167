// Package control carries [operator.Host] over the operator's socket, in both
// directions. The host runs a [Hub]. A console or a script reaches it with
// [Dial]. An engine in another process, which is called a guest, shows its prompts there with [Join].
//
// A connection opens with a hello and a welcome. From then on one side sends
// requests and the other replies, in any order, as lines of JSON. Each
// connection has goroutines of its own, so a peer can delay only itself.
package control

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"reflect"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// ErrGone reports that the other process has ended or disconnected.
var ErrGone = errors.New("the host has gone away")

// The hello and the welcome must not change, because every version has to understand them.
type (
	hello struct {
		Role  Role
		Shape string
	}
	welcome struct{ Refusal string }
)

type method string

const (
	methodCancel      method = "cancel" // of the request with the same ID
	methodWatch       method = "watch"
	methodState       method = "state"
	methodServer      method = "server"
	methodLogs        method = "logs"
	methodCalls       method = "calls"
	methodCall        method = "call"
	methodScriptState method = "script-state"
	methodDo          method = "do"
	methodEdit        method = "edit"

	methodChangedSessions method = "changed-sessions"
	methodChangeSets      method = "change-sets"
	methodChanges         method = "changes"
	methodDiff            method = "diff"
	methodUndo            method = "undo"
	methodVisit           method = "visit"
)

type request struct {
	ID      int64
	Method  method
	Held    []string           `json:",omitzero"` // the prompts whose payloads the caller has cached
	Server  string             `json:",omitzero"`
	Logs    operator.LogQuery  `json:",omitzero"`
	Calls   operator.CallQuery `json:",omitzero"`
	Call    record.ID          `json:",omitzero"`
	Command operator.Command   `json:",omitzero"`
	Edit    operator.Edit      `json:",omitzero"`

	ChangeQuery   operator.ChangeQuery `json:",omitzero"`
	Offset, Limit int                  `json:",omitzero"`
	Change        int64                `json:",omitzero"`
	Undo          operator.UndoRequest `json:",omitzero"`
}

type reply struct {
	ID     int64
	Signal bool                  `json:",omitzero"` // a watch reports a change, and more replies will follow
	Error  string                `json:",omitzero"`
	State  operator.State        `json:",omitzero"`
	Part   *part                 `json:",omitzero"` // of a payload, and more replies will follow
	Server operator.ServerDetail `json:",omitzero"`
	Lines  []record.Line         `json:",omitzero"`
	Calls  []record.Call         `json:",omitzero"`
	Detail record.Detail         `json:",omitzero"`
	Text   string                `json:",omitzero"`
	Edited operator.EditResult   `json:",omitzero"`

	ChangedSessions []record.ChangedSession `json:",omitzero"`
	ChangeSets      []record.ChangeSet      `json:",omitzero"`
	Changes         []record.Change         `json:",omitzero"`
	Diff            operator.Diff           `json:",omitzero"`
	Plan            operator.UndoPlan       `json:",omitzero"`
	LastVisit       time.Time               `json:",omitzero"`

	// payloads are put together from the parts that came before the reply, by the id of their prompt.
	payloads map[string]payload
}

// A payload is the part of a prompt that can be megabytes long and never changes.
// It is sent only once, and as bytes, so that the operator judges exactly what the client sent.
type payload struct{ Command, Arguments []byte }

// A part continues one prompt's payload. Encoding a whole payload at once would take several times its size in memory.
type part struct {
	Prompt             string
	Command, Arguments []byte
}

const maxPartSize = 1 << 20

// shape returns a hash of the types of requests and replies, which both ends must share. JSON would
// drop an unknown field silently, and a prompt must not lose a part on its way to the operator.
var shape = sync.OnceValue(func() string {
	digest := sha256.New()
	seen := map[reflect.Type]bool{reflect.TypeFor[time.Time](): true}
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		fmt.Fprint(digest, t.Kind())
		if seen[t] {
			return
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			describe(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				fmt.Fprint(digest, "{", field.Name, field.Tag)
				describe(field.Type)
				fmt.Fprint(digest, "}")
			}
		}
	}
	describe(reflect.TypeFor[request]())
	describe(reflect.TypeFor[reply]())
	return fmt.Sprintf("%.8x", digest.Sum(nil))
})

// These limit the size of one message. The host limits what it reads from peers, and peers trust the host.
const (
	maxHelloSize = 4 << 10
	maxPeerSize  = 4 * wire.MaxSize // enough for a call's two frames, escaped
	noLimit      = math.MaxInt64
)

// handshakeTimeout is how long either side waits for the other's first line.
const handshakeTimeout = 10 * time.Second

// A codec is one end of a connection. Any goroutine may send, but only one may receive.
type codec struct {
	ctx     context.Context // ends with the connection
	close   context.CancelFunc
	conn    net.Conn
	lines   chan []byte
	source  io.LimitedReader
	decoder *json.Decoder
}

func newCodec(ctx context.Context, conn net.Conn) *codec {
	c := &codec{conn: conn, lines: make(chan []byte), source: io.LimitedReader{R: conn}}
	c.decoder = json.NewDecoder(&c.source)
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(ctx)
	c.close = func() {
		cancel()
		conn.Close()
	}
	context.AfterFunc(c.ctx, c.close)
	go c.write()
	return c
}

func (c *codec) write() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case line := <-c.lines:
			if _, err := c.conn.Write(line); err != nil {
				c.close()
			}
		}
	}
}

// send queues a message for writing. It blocks while the peer does not read.
func (c *codec) send(ctx context.Context, message any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		return err
	}
	select {
	case c.lines <- line.Bytes():
		return nil
	case <-c.ctx.Done():
		return ErrGone
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *codec) receive(message any, limit int64) error {
	c.source.N = limit
	return c.decoder.Decode(message)
}

func (c *codec) receiveHandshake(message any) error {
	defer time.AfterFunc(handshakeTimeout, c.close).Stop()
	return c.receive(message, maxHelloSize)
}
