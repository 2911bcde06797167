package bridge

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
	"mcpconsole/engine/wire"
)

const redialInterval = 500 * time.Millisecond

// Options say which host a bridge joins, and for what.
type Options struct {
	// Source has the home whose host is joined. Its configuration is read only while there is no host.
	Source  config.Source
	Servers catalog.Selection
	Config  string
	Version string
	Start   Start
}

type bridge struct {
	Options
	inflight *inflight
	ended    chan error

	writing sync.Mutex
	out     io.Writer

	// mu is held from when a request is noted until it is sent, so that no reconnection comes between.
	mu   sync.Mutex
	host net.Conn // where lines are relayed to; nil while there is no host
	// relays is false if the bridge hands its streams over, in which case it reads them only while there is no host.
	relays bool
	// clientLeft is set once the client has closed its input.
	clientLeft bool
}

// Run serves a client until it closes its input, or the operator ends the session.
func Run(options Options, in io.Reader, out io.Writer) error {
	b := &bridge{Options: options, out: out, ended: make(chan error, 1)}
	input := b.newHandover(in, out)
	if input == nil {
		input = in
		b.relays = true
		b.inflight = openInflight(make([]byte, inflightSize))
		go b.redial()
	}
	go b.read(input)
	return <-b.ended
}

// end makes Run return err, unless it is already returning.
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
		b.end(nil) // The client has gone.
	}
}

func (b *bridge) hello() []byte {
	hello := Hello{Start: b.Start, Transport: record.ViaConnect, Servers: b.Servers, Config: b.Config, Replay: b.inflight.replay()}
	return append(wire.Encode(hello), '\n')
}

// endIfTold ends the bridge if a line from the host says to, and reports whether it did.
func (b *bridge) endIfTold(line []byte) bool {
	reason, ended := bytes.CutPrefix(line, []byte(Ended))
	if ended {
		b.end(errors.New(strings.TrimSpace(string(reason))))
	}
	return ended
}

// read handles the client's lines until its input ends.
func (b *bridge) read(input io.Reader) {
	for lines := wire.NewReader(input); ; {
		line, err := lines.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			b.write(wire.Failure(tooLarge.ID, err).Line())
		} else if err != nil {
			break
		} else {
			b.handleLine(line)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.clientLeft = true
	if b.host == nil {
		b.end(nil)
	} else {
		b.sendToHost([]byte(leaving))
	}
}

// sendToHost ignores a failed write, because relayReplies deals with a lost connection. The caller holds b.mu.
func (b *bridge) sendToHost(line []byte) { _, _ = b.host.Write(line) }

// handleLine relays a line from the client to the host, or answers it if there is no host.
func (b *bridge) handleLine(line []byte) {
	if !bytes.HasSuffix(line, []byte("\n")) {
		line = append(line, '\n')
	}
	if string(line) == leaving {
		line = append([]byte(" "), line...) // From a client this is only a malformed line, which the host must not take for the signal.
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	hosted := b.relays && b.dial()
	message := wire.ParseMessage(line)
	b.inflight.noteMessage(message, hosted)
	if hosted {
		b.sendToHost(line)
	} else {
		b.answerOffline(message)
	}
}

// dial reports whether there is a host, after looking for one if need be. The caller holds b.mu.
func (b *bridge) dial() bool {
	if b.host == nil && !b.clientLeft {
		host, err := socket.DialClients(b.Source.Home)
		if err != nil {
			return false
		}
		b.host = host
		b.sendToHost(b.hello())
		go b.relayReplies(host)
	}
	return true
}

// redial looks for a host until it finds one.
func (b *bridge) redial() {
	for ; ; time.Sleep(redialInterval) {
		b.mu.Lock()
		found := b.dial()
		b.mu.Unlock()
		if found {
			return
		}
	}
}

// relayReplies copies the host's lines to the client. When the host goes, it fails the open requests and looks for another.
func (b *bridge) relayReplies(host net.Conn) {
	for lines := wire.NewRelayReader(host); ; {
		line, err := lines.Next()
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			break
		} else if b.endIfTold(line) {
			return
		}
		b.inflight.Written(line)
		b.write(line)
	}
	host.Close()

	b.mu.Lock()
	owed, _ := b.inflight.hostLost()
	left := b.clientLeft
	b.host = nil
	b.mu.Unlock()
	b.write(owed)
	if left {
		b.end(nil)
		return
	}
	time.Sleep(redialInterval)
	b.redial()
}
