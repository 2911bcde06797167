// Package socket is how a host is found: a lock, and three Unix sockets in the
// state directory that only its user can open. A host calls [Claim]; a bridge
// calls [DialClients], a hook [DialHooks], and a console [DialOperator].
package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"

	"mcpconsole/engine/config"
)

const (
	lockFile     = "host.lock"
	clientsFile  = "clients.sock"
	hooksFile    = "hooks.sock"
	operatorFile = "operator.sock"
)

var (
	// ErrHostRunning reports that another host has the state directory.
	ErrHostRunning = errors.New("a host is already running")
	// ErrReplaced reports that a host has lost its claim for good.
	ErrReplaced = errors.New("the state directory was deleted or moved, and another host has started in it, so this one stops")
	// ErrNoHost reports that nothing listens in the state directory.
	ErrNoHost = errors.New("no host is running; start one with `mcpconsole` or `mcpconsole serve`")
)

// DialClients connects as an MCP client.
func DialClients(home config.Home) (net.Conn, error) { return dial(home, clientsFile) }

// DialHooks connects as an agent's hook.
func DialHooks(home config.Home) (net.Conn, error) { return dial(home, hooksFile) }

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
