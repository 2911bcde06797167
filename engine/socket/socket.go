// Package socket is how a host is found: a lock, and two Unix sockets in the
// state directory that only its user can open. A host calls [Claim]; a bridge
// calls [DialClients], and a console [DialOperator].
package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/engine/config"
)

const (
	lockFile     = "host.lock"
	clientsFile  = "clients.sock"
	operatorFile = "operator.sock"
)

var (
	// ErrHostRunning reports that another host has the state directory.
	ErrHostRunning = errors.New("a host is already running")
	// ErrNoHost reports that nothing listens in the state directory.
	ErrNoHost = errors.New("no host is running; start one with `mcpconsole` or `mcpconsole serve`")
)

// Claimed holds the lock that makes a process the one host of a state directory. Its listeners
// accept only this user's connections, each as a *net.UnixConn.
type Claimed struct {
	Clients, Operator net.Listener

	lock *flock.Flock
}

// Claim makes this process the host. The system releases the claim if the process dies.
func Claim(home config.Home) (*Claimed, error) {
	err := os.MkdirAll(home.State, 0o700)
	if err == nil {
		err = makePrivate(home.State)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a private state directory: %w", err)
	}
	claimed := &Claimed{lock: flock.New(home.Path(lockFile))}
	if err := claimed.takeLock(home); err != nil {
		return nil, err
	}
	if claimed.Clients, err = listen(home, clientsFile); err == nil {
		claimed.Operator, err = listen(home, operatorFile)
	}
	if err != nil {
		return nil, errors.Join(err, claimed.Close())
	}
	return claimed, nil
}

// takeLock waits while another host is starting or stopping. So after ErrHostRunning, there is a host to attach to.
func (c *Claimed) takeLock(home config.Home) error {
	const timeout, pause = 3 * time.Second, 10 * time.Millisecond
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(pause) {
		if locked, err := c.lock.TryLock(); err != nil {
			return fmt.Errorf("cannot lock %s: %w", c.lock.Path(), err)
		} else if locked {
			return nil
		}
		if conn, err := DialOperator(home); err == nil {
			conn.Close()
			break
		}
	}
	return ErrHostRunning
}

// Close stops listening and gives up the claim. Accepted connections stay open.
func (c *Claimed) Close() error {
	var errs []error
	for _, listener := range []net.Listener{c.Operator, c.Clients} {
		if listener != nil {
			errs = append(errs, listener.Close())
		}
	}
	// The lock's file is left in place, because removing it would let two hosts lock different files.
	return errors.Join(append(errs, c.lock.Unlock())...)
}

type listener struct {
	*net.UnixListener
	close func() error
}

func listen(home config.Home, name string) (net.Listener, error) {
	path := home.Path(name)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot remove a stale socket: %w", err)
	}
	unix, err := withAddress(home, name, net.ListenUnix)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", path, err)
	}
	// The listener may know the socket only by a short name that is no longer valid, so the file is removed here.
	// That happens only once, since later the path may belong to the next host.
	unix.SetUnlinkOnClose(false)
	l := &listener{unix, sync.OnceValue(func() error {
		os.Remove(path)
		return unix.Close()
	})}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *listener) Close() error { return l.close() }

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if peerOf(conn).sameUser {
			return conn, nil
		}
		conn.Close()
	}
}

// DialClients connects as an MCP client.
func DialClients(home config.Home) (net.Conn, error) { return dial(home, clientsFile) }

// DialOperator connects as a console, a script or a guest.
func DialOperator(home config.Home) (net.Conn, error) { return dial(home, operatorFile) }

func dial(home config.Home, name string) (net.Conn, error) {
	// A bridge polls for a host, and checking for the file is cheaper than trying to connect.
	if _, err := os.Lstat(home.Path(name)); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoHost
	}
	conn, err := withAddress(home, name, func(network string, address *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix(network, nil, address)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errRefused):
		return nil, ErrNoHost
	case err != nil:
		return nil, fmt.Errorf("cannot connect to %s: %w", home.Path(name), err)
	case !peerOf(conn).sameUser:
		conn.Close()
		return nil, fmt.Errorf("%s belongs to another user's host; run as that user, or pass --home DIR", home.Path(name))
	}
	return conn, nil
}

// withAddress calls open with an address for the socket that is short enough for the system.
func withAddress[T any](home config.Home, name string, open func(string, *net.UnixAddr) (T, error)) (opened T, err error) {
	const maxPath = 103 // on macOS; elsewhere it is 107
	path := home.Path(name)
	if len(path) > maxPath {
		dir, release, err := shortName(home.State)
		if err != nil {
			return opened, err
		}
		defer release()
		path = dir + string(os.PathSeparator) + name
	}
	return open("unix", &net.UnixAddr{Net: "unix", Name: path})
}

// A peer is the process at the other end, as the system reports it.
type peer struct {
	pid      int
	sameUser bool
}

func peerOf(conn *net.UnixConn) (found peer) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { found = peerCredentials(fd) }) // A closed connection has no peer.
	}
	return found
}

// PeerPID returns the process at the other end of a socket, if the system says.
func PeerPID(conn net.Conn) (int, bool) {
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, false
	}
	pid := peerOf(unix).pid
	return pid, pid > 0
}
