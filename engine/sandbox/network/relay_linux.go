package network

import (
	"context"
	"errors"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

// relay copies in both directions until both have ended, or ctx has, and closes the connections.
// It returns how many bytes went from near to far, and back.
func relay(ctx context.Context, near, far net.Conn) (sent, received int64) {
	abort := func() {
		reset(near)
		reset(far)
	}
	defer context.AfterFunc(ctx, abort)()
	pass := func(to, from net.Conn) int64 {
		size, err := copyStream(to, from)
		switch half, canHalfClose := to.(interface{ CloseWrite() error }); {
		case errors.Is(err, unix.EPIPE):
			// The reader has gone. What it sent before that, such as an HTTP error, is still on its way in the other direction.
		case err != nil:
			abort() // a stream that was cut short must not look complete
		case canHalfClose:
			_ = half.CloseWrite()
		default:
			to.Close()
		}
		return size
	}
	upload := make(chan int64)
	go func() { upload <- pass(far, near) }()
	received = pass(near, far)
	sent = <-upload
	near.Close()
	far.Close()
	return sent, received
}

// copyStream copies until the end of the stream. Between TCP sockets, package net does so with splice.
//
// Splice needs a pipe of 1 MiB, and once a user's pipes hold 64 MiB, Linux gives all of that user's programs tiny ones. So each
// copy takes only the bytes that have arrived, and an idle connection holds no pipe.
func copyStream(to, from net.Conn) (total int64, err error) {
	source, isTCP := from.(*net.TCPConn)
	if !isTCP {
		return io.Copy(to, from)
	}
	for {
		ready, err := awaitBytes(source)
		if err != nil || ready == 0 {
			return total, err
		}
		size, err := io.CopyN(to, source, int64(ready))
		total += size
		if err != nil {
			return total, err
		}
	}
}

// awaitBytes waits until a connection can be read, and returns how many bytes have arrived. That is 0 at the end of the stream.
func awaitBytes(conn *net.TCPConn) (ready int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Read(func(fd uintptr) bool {
		if ready, err = unix.IoctlGetInt(int(fd), unix.SIOCINQ); ready == 0 {
			ready, _, err = unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK)
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	return ready, errors.Join(closed, err)
}

// reset closes a connection so that its peer gets an error, and not the end of the stream. A nil *net.TCPConn is ignored.
func reset(conn net.Conn) {
	if tcp, isTCP := conn.(*net.TCPConn); isTCP {
		if tcp == nil {
			return
		}
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}
