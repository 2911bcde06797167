package bridge

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// An unreadInput reads a client's input straight into the shared inflight table. A request is therefore
// never only in the host's memory, where it would be lost if the host died.
type unreadInput struct {
	table      *inflight
	source     io.Reader
	start, end int // of the bytes in table.unread that the host has not handled
}

func (u *unreadInput) Read(into []byte) (int, error) {
	defer runtime.KeepAlive(u.table)
	// Only the start of a long line is kept, which is enough to refuse the request by its id.
	const maxKept = 4 << 10
	memory := u.table.unread
	unfinished := memory[u.start+bytes.LastIndexByte(memory[u.start:u.end], '\n')+1 : u.end]
	kept := copy(memory[:maxKept], unfinished)
	clear(memory[kept:max(kept, u.end)])
	n, err := u.source.Read(memory[kept:][:min(len(into), unreadSize-kept)])
	u.start, u.end = 0, kept+n
	return copy(into, memory[kept:u.end]), err
}

// dropLine erases the first line that is not blank, once the host has noted it.
func (u *unreadInput) dropLine() {
	defer runtime.KeepAlive(u.table)
	rest := u.table.unread[u.start:u.end]
	_, after, _ := bytes.Cut(bytes.TrimLeft(rest, " \t\r\n"), []byte("\n"))
	clear(rest[:len(rest)-len(after)])
	u.start = u.end - len(after)
}

// interruptible returns a reader of the client's input that closing the file always interrupts.
// A pipe is one already, because the bridge has opened it anew.
func interruptible(input *os.File) io.Reader {
	if info, err := input.Stat(); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if conn, err := input.SyscallConn(); err == nil {
			return sharedSocket{conn}
		}
	}
	return input
}

// A sharedSocket tells each read not to wait, because another process could put the socket back in blocking mode.
type sharedSocket struct{ conn syscall.RawConn }

func (s sharedSocket) Read(into []byte) (n int, err error) {
	waitErr := s.conn.Read(func(fd uintptr) (done bool) {
		n, _, err = unix.Recvfrom(int(fd), into, unix.MSG_DONTWAIT)
		return err != unix.EAGAIN
	})
	if n > 0 {
		return n, nil
	}
	return 0, cmp.Or(waitErr, err, io.EOF)
}
