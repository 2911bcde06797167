package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"

	"mcpconsole/engine/config"
)

// A listener is one of a host's sockets. It can be made again at its path without a caller of Accept noticing.
type listener struct {
	home config.Home
	name string

	mu     sync.Mutex
	unix   *net.UnixListener
	file   fs.FileInfo // of the socket that unix listens on
	closed bool
}

// listen makes the socket, in place of any that is at its path. Only the holder of the lock may call it.
func (l *listener) listen() error {
	path := l.home.Path(l.name)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove a stale socket: %w", err)
	}
	unix, err := withAddress(l.home, l.name, net.ListenUnix)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", path, err)
	}
	// The listener may know the socket only by a short name that is no longer valid, so Close removes the file.
	unix.SetUnlinkOnClose(false)
	file, err := os.Lstat(path) // On Windows a socket is a reparse point, which cannot be followed.
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return errors.Join(err, unix.Close())
	}
	if l.unix != nil {
		l.unix.Close()
	}
	l.unix = unix
	l.file = file
	return nil
}

// keep listens again if the socket is no longer at its path, and reports whether it did.
func (l *listener) keep() (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if lost, err := isLost(l.file, l.home.Path(l.name), os.Lstat); l.closed || !lost {
		return false, err
	}
	return true, l.listen()
}

// Close removes the socket's file, unless the path has passed to another host.
func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	if lost, err := isLost(l.file, l.home.Path(l.name), os.Lstat); !lost && err == nil {
		os.Remove(l.home.Path(l.name))
	}
	return l.unix.Close()
}

func (l *listener) current() *net.UnixListener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unix
}

func (l *listener) Addr() net.Addr { return l.current().Addr() }

func (l *listener) Accept() (net.Conn, error) {
	for {
		unix := l.current()
		switch conn, err := unix.AcceptUnix(); {
		case err != nil && unix != l.current(): // The socket was made again.
		case err != nil:
			return nil, err
		case peerOf(conn).sameUser:
			return conn, nil
		default:
			conn.Close()
		}
	}
}
