package bridge

import (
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

// A handover is the client's input as the bridge sees it. Its Read lends the client's streams to each
// host that appears, and returns data only while there is no host.
type handover struct {
	*bridge
	descriptors [3]int // the input, the output and the inflight table's memory
	in          *os.File
	unread      []byte // what a host had read and not handled when it went
	midLine     bool   // whether the last Read ended in the middle of a line
}

// newHandover returns nil unless both streams are pipes or sockets, which a host can wait on.
func (b *bridge) newHandover(input io.Reader, output io.Writer) io.Reader {
	in, _ := input.(*os.File) // A nil file is refused by lendable.
	out, _ := output.(*os.File)
	h := &handover{bridge: b, in: in, descriptors: [3]int{lendable(in, unix.O_RDONLY), lendable(out, unix.O_WRONLY)}}
	if h.descriptors[0] < 0 || h.descriptors[1] < 0 {
		return nil
	}
	shared, err := unix.MemfdCreate("mcpconsole-inflight", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil || unix.Ftruncate(shared, inflightSize) != nil {
		return nil
	}
	_, _ = unix.FcntlInt(uintptr(shared), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK) // mapInflight checks the seal.
	if b.inflight, err = mapInflight(shared); err != nil {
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

// mapInflight maps the shared table. It insists on memory that cannot shrink, since that would crash whoever had mapped it.
func mapInflight(shared int) (*inflight, error) {
	var info unix.Stat_t
	seals, err := unix.FcntlInt(uintptr(shared), unix.F_GET_SEALS, 0)
	if err != nil || seals&unix.F_SEAL_SHRINK == 0 || unix.Fstat(shared, &info) != nil || info.Size != inflightSize {
		return nil, errors.New("this bridge is of another version than the host; restart the client")
	}
	memory, err := unix.Mmap(shared, 0, inflightSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	table := openInflight(memory)
	runtime.AddCleanup(table, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	return table, nil
}

// Read is called only when every whole line so far has been handled, so between lines the streams can change hands.
func (h *handover) Read(into []byte) (n int, err error) {
	for readable := false; !h.midLine && len(h.unread) == 0; {
		if host, err := socket.DialClients(h.Source.Home); err == nil {
			readable = false
			if !h.lend(host.(*net.UnixConn)) {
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
		_, _ = host.Write(hello[1:]) // If this fails, the read below ends at once.
	}
	lastLine, _ := io.ReadAll(host)
	h.setNonblocking(false) // A socket is not opened anew, so the bridge's own reads and writes share this flag.
	var owed []byte
	owed, h.unread = h.inflight.hostLost()
	h.write(owed)
	if string(lastLine) == leaving || h.endIfTold(lastLine) {
		return false
	}
	time.Sleep(10 * time.Millisecond) // A host that is stopping may still accept connections, so do not spin on it.
	return true
}

func (h *handover) setNonblocking(on bool) {
	for _, stream := range h.descriptors[:2] {
		_ = unix.SetNonblock(stream, on) // This cannot fail on a pipe or a socket.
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
	c.streams = files
	if len(files) != 3 {
		return nil, errors.New("the host has run out of file descriptors")
	}
	defer files[2].Close()
	table, err := mapInflight(descriptors[2])
	if err != nil {
		return nil, err
	}
	input := &unreadInput{table: table, source: interruptible(files[0])}
	lines := wire.NewReader(input)
	c.Outbox = wire.NewOutbox(files[1])
	c.Observer = table
	c.next = func() (wire.Message, error) {
		message, err := wire.NextMessage(lines.Next)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.closed || err != nil {
			return wire.Message{}, cmp.Or(err, net.ErrClosed) // What was read stays in the shared memory, for the bridge.
		}
		table.noteMessage(message, true)
		input.dropLine()
		return message, nil
	}
	return first, nil
}
