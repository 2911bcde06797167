package bridge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/socket"
	"mcpconsole/engine/wire"
)

// A handover is the client's input as the bridge reads it: only while no host has it.
type handover struct {
	*bridge
	descriptors [3]int // input, output and the ledger
	in          *os.File
	unread      []byte
	midLine     bool
}

// handingOver returns nil unless the streams are of a kind that a host can wait on.
func (b *bridge) handingOver(input io.Reader, output io.Writer) io.Reader {
	in, _ := input.(*os.File) // Stat fails on nil
	out, _ := output.(*os.File)
	h := &handover{bridge: b, in: in, descriptors: [3]int{lendable(in, unix.O_RDONLY), lendable(out, unix.O_WRONLY)}}
	if h.descriptors[0] < 0 || h.descriptors[1] < 0 {
		return nil
	}
	shared, err := unix.MemfdCreate("mcpconsole-ledger", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil || unix.Ftruncate(shared, ledgerSize) != nil {
		return nil
	}
	_, _ = unix.FcntlInt(uintptr(shared), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK) // mapLedger checks
	if b.ledger, err = mapLedger(shared); err != nil {
		return nil
	}
	h.descriptors[2] = shared
	return h
}

// lendable returns a descriptor for a host to use, or -1. A pipe is opened anew, so that no other process can make it block.
func lendable(stream *os.File, mode int) int {
	switch info, err := stream.Stat(); {
	case err == nil && info.Mode()&fs.ModeSocket != 0:
		return int(stream.Fd())
	case err == nil && info.Mode()&fs.ModeNamedPipe != 0:
		if own, err := unix.Open(fmt.Sprint("/proc/self/fd/", stream.Fd()), mode|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
			return own
		}
	}
	return -1
}

// mapLedger insists on memory that cannot shrink, which would crash whoever had mapped it.
func mapLedger(shared int) (*ledger, error) {
	var info unix.Stat_t
	seals, err := unix.FcntlInt(uintptr(shared), unix.F_GET_SEALS, 0)
	if err != nil || seals&unix.F_SEAL_SHRINK == 0 || unix.Fstat(shared, &info) != nil || info.Size != ledgerSize {
		return nil, errors.New("this bridge is of another version than the host; restart the client")
	}
	memory, err := unix.Mmap(shared, 0, ledgerSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	l := openLedger(memory)
	runtime.AddCleanup(l, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	return l, nil
}

// Read is called only when every whole line so far has been dealt with, so between lines the streams can change hands.
func (h *handover) Read(into []byte) (n int, err error) {
	for readable := false; !h.midLine && len(h.unread) == 0; {
		if host, err := socket.DialClients(h.Home); err == nil {
			if readable = false; !h.lend(host.(*net.UnixConn)) {
				return 0, io.EOF
			}
		} else if readable {
			break
		} else {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(h.in.Fd()), Events: unix.POLLIN}}, int(redialInterval.Milliseconds()))
			readable = ready > 0
		}
	}
	if n = copy(into, h.unread); n > 0 {
		h.unread = h.unread[n:]
	} else if n, err = h.in.Read(into); n == 0 {
		return 0, err
	}
	h.midLine = into[n-1] != '\n'
	return n, err
}

// lend lets a host have the streams for as long as it lives, and reports whether the client is still to be served.
func (h *handover) lend(host *net.UnixConn) bool {
	defer host.Close()
	h.setNonblocking(true)
	hello := h.hello()
	if _, _, err := host.WriteMsgUnix(hello[:1], unix.UnixRights(h.descriptors[:]...), nil); err == nil {
		_, _ = host.Write(hello[1:]) // the read sees a lost connection
	}
	farewell, _ := io.ReadAll(host)
	h.setNonblocking(false) // a socket is also what the bridge itself reads and writes
	var owed []byte
	owed, h.unread = h.ledger.settle()
	if h.write(owed); string(farewell) == leaving || h.dismissed(farewell) {
		return false
	}
	time.Sleep(10 * time.Millisecond) // a host that is stopping may take more connections first
	return true
}

func (h *handover) setNonblocking(on bool) {
	for _, stream := range h.descriptors[:2] {
		_ = unix.SetNonblock(stream, on) // it cannot fail on a pipe or a socket
	}
}

// takeOver reads the first byte of a connection, and with it the streams, if the bridge hands them over.
func (c *Client) takeOver() (first []byte, err error) {
	first, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(3*4))
	_, size, _, _, err := c.conn.(*net.UnixConn).ReadMsgUnix(first, rights)
	messages, _ := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return first, err
	}
	descriptors, _ := unix.ParseUnixRights(&messages[0])
	var files []*os.File
	for _, descriptor := range descriptors {
		files = append(files, os.NewFile(uintptr(descriptor), "client"))
	}
	if c.streams = files; len(files) != 3 {
		return nil, errors.New("the host has run out of file descriptors")
	}
	defer files[2].Close()
	l, err := mapLedger(descriptors[2])
	if err != nil {
		return nil, err
	}
	input := &tape{ledger: l, source: wire.QuickReader(files[0])}
	lines := wire.NewReader(input)
	c.Outbox = wire.NewOutbox(files[1])
	c.Witness = l
	c.next = func() ([]byte, error) {
		line, err := lines.Next()
		c.noting.Lock()
		defer c.noting.Unlock()
		if _, tooLarge := errors.AsType[*wire.TooLargeError](err); c.closed || err != nil && !tooLarge {
			return nil, cmp.Or(err, net.ErrClosed) // what was read stays on the tape, for the bridge
		}
		l.requested(line, true)
		input.passLine()
		return line, err
	}
	return first, nil
}

// A tape reads straight into the ledger, so that there is no moment at which a request is only in the host's memory.
type tape struct {
	ledger     *ledger
	source     io.Reader
	start, end int
}

func (t *tape) Read(into []byte) (int, error) {
	defer runtime.KeepAlive(t.ledger)
	// Of a long line, the start is enough to refuse it by its id.
	const mostKept = 4 << 10
	memory := t.ledger.tape
	unfinished := memory[t.start+bytes.LastIndexByte(memory[t.start:t.end], '\n')+1 : t.end]
	kept := copy(memory[:mostKept], unfinished)
	clear(memory[kept:max(kept, t.end)])
	n, err := t.source.Read(memory[kept:][:min(len(into), tapeSize-kept)])
	t.start, t.end = 0, kept+n
	return copy(into, memory[kept:t.end]), err
}

// passLine wipes the first line that is not blank.
func (t *tape) passLine() {
	defer runtime.KeepAlive(t.ledger)
	rest := t.ledger.tape[t.start:t.end]
	_, after, _ := bytes.Cut(bytes.TrimLeft(rest, " \t\r\n"), []byte("\n"))
	clear(rest[:len(rest)-len(after)])
	t.start = t.end - len(after)
}
