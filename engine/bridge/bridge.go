package bridge

import (
	"bytes"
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
	Config  string
	Version string
}

type bridge struct {
	Options
	ledger *ledger
	ended  chan error

	writing sync.Mutex
	out     io.Writer

	// mu is held from a request's note to its sending, so that no reconnection comes between.
	mu   sync.Mutex
	host net.Conn // that lines are relayed to; nil while there is none
	// relays is false of a bridge that hands its streams over, and so reads only while there is no host.
	relays bool
	left   bool
}

// Run serves a client until it closes its input, or the operator ends the session.
func Run(options Options, in io.Reader, out io.Writer) error {
	b := &bridge{Options: options, out: out, ended: make(chan error, 1)}
	input := b.handingOver(in, out)
	if input == nil {
		input, b.relays, b.ledger = in, true, openLedger(make([]byte, ledgerSize))
		go b.redial()
	}
	go b.read(input)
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

func (b *bridge) hello() []byte {
	return append(wire.Encode(Hello{Transport: "connect", Server: b.Server, Config: b.Config, Replay: b.ledger.replay()}), '\n')
}

// dismissed reports whether a line from the host ends the bridge.
func (b *bridge) dismissed(line []byte) bool {
	reason, ended := bytes.CutPrefix(line, []byte(Ended))
	if ended {
		b.end(errors.New(strings.TrimSpace(string(reason))))
	}
	return ended
}

func (b *bridge) read(input io.Reader) {
	for lines := wire.NewReader(input); ; {
		line, err := lines.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			b.write(wire.Failure(tooLarge.ID, err).Line())
		} else if err != nil {
			break
		} else {
			b.pass(line)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left = true; b.host == nil {
		b.end(nil)
	} else {
		_, _ = io.WriteString(b.host, leaving) // its reader sees a lost connection
	}
}

func (b *bridge) pass(line []byte) {
	if !bytes.HasSuffix(line, []byte("\n")) {
		line = append(line, '\n')
	}
	if string(line) == leaving {
		line = append([]byte(" "), line...) // from a client it is only a malformed line
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	hosted := b.relays && b.dial()
	if b.ledger.requested(line, hosted); hosted {
		_, _ = b.host.Write(line) // its reader sees a lost connection
	} else {
		b.standIn(line)
	}
}

// dial reports whether there is a host, after looking for one if need be. The caller holds b.mu.
func (b *bridge) dial() bool {
	if b.host == nil && !b.left {
		host, err := socket.DialClients(b.Home)
		if err != nil {
			return false
		}
		_, _ = host.Write(b.hello()) // its reader sees a lost connection
		b.host = host
		go b.relayReplies(host)
	}
	return true
}

func (b *bridge) redial() {
	for ; ; time.Sleep(redialInterval) {
		b.mu.Lock()
		found := b.dial()
		if b.mu.Unlock(); found {
			return
		}
	}
}

func (b *bridge) relayReplies(host net.Conn) {
	for lines := wire.NewRelayReader(host); ; {
		line, err := lines.Next()
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			break
		} else if b.dismissed(line) {
			return
		}
		b.ledger.Written(line)
		b.write(line)
	}
	host.Close()

	b.mu.Lock()
	owed, _ := b.ledger.settle()
	left := b.left
	b.host = nil
	b.mu.Unlock()
	if b.write(owed); left {
		b.end(nil)
		return
	}
	time.Sleep(redialInterval)
	b.redial()
}
