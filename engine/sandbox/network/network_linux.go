package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// maxConnections is how many connections of one sandbox may be open or waiting, inward and outward together.
const maxConnections = 1024

// A Network is the host's side of one sandbox's network.
type Network struct {
	ctx    context.Context
	cancel context.CancelFunc
	owned  []io.Closer

	namespace   Namespace
	namespaceID uint64
	// inside and outside list the listeners of the sandbox and of the host.
	inside, outside *netlink
	names           *names
	gateway         *gateway
	dialer          dialer
	ports           openPorts
	connections     *semaphore.Weighted
}

// New starts the resolver and the gateway in a namespace that SetUp has prepared. It must return before a program starts there.
func New(namespace Namespace, options Options) (*Network, error) {
	n := &Network{namespace: namespace, names: newNames(), dialer: dialer(options), connections: semaphore.NewWeighted(maxConnections)}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.open(); err != nil {
		n.Close()
		return nil, fmt.Errorf("the sandbox's network could not be started: %w", err)
	}
	return n, nil
}

func (n *Network) open() (err error) {
	if n.inside, err = openNetlink(n.namespace, unix.NETLINK_SOCK_DIAG); err != nil {
		return err
	}
	n.owned = append(n.owned, n.inside.file)
	if n.outside, err = openNetlink(ownNamespace{}, unix.NETLINK_SOCK_DIAG); err != nil {
		return err
	}
	n.owned = append(n.owned, n.outside.file)
	if n.gateway, err = openGateway(n.namespace); err != nil {
		return err
	}
	n.owned = append(n.owned, n.gateway.listener)
	n.namespaceID = inspect(n.gateway.listener, socket.namespace)
	if _, found := n.inside.listenerOn(n.gateway.port); !found {
		return errors.New("this kernel does not list TCP sockets (it lacks the module tcp_diag)")
	}
	resolver, err := openSocket(n.namespace, ownIPv4, unix.SOCK_DGRAM, func(s socket) error {
		return unix.Bind(int(s), s.sockaddr(netip.AddrPortFrom(ownIPv4, 53)))
	}, net.FilePacketConn)
	if err != nil {
		return err
	}
	n.owned = append(n.owned, resolver)
	go n.names.serve(resolver)
	return nil
}

// Close ends every connection, and closes the ports that were opened on the host.
func (n *Network) Close() {
	n.cancel()
	n.ports.closeUnless(func(uint16) bool { return false })
	for _, owned := range n.owned {
		owned.Close()
	}
}

// A program is one that the sandbox started, with all that it starts in turn.
type program struct {
	Owner
	// ctx ends when the last of those processes has.
	ctx context.Context
}

// Supervise answers the calls that Trap has trapped, until the program and all that it started have ended. It returns at once, and
// takes over the listener, which the caller must not use or close.
func (n *Network) Supervise(listener *os.File, owner Owner) {
	go func() {
		// A descriptor that does not block lets the runtime's poller wait for it, so that a program costs the host no thread.
		fd, err := unix.FcntlInt(listener.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		listener.Close()
		if err != nil {
			return // the program's calls fail with ENOSYS
		}
		_ = unix.SetNonblock(fd, true)
		n.supervise(os.NewFile(uintptr(fd), listener.Name()), owner)
	}()
}

func (n *Network) supervise(listener *os.File, owner Owner) {
	ctx, cancel := context.WithCancel(n.ctx)
	defer n.closeUnusedPorts()
	defer cancel()
	context.AfterFunc(ctx, func() { listener.Close() })
	raw, err := listener.SyscallConn()
	if err != nil {
		return
	}
	p := &program{Owner: owner, ctx: ctx}
	for {
		call, ok := nextCall(raw)
		if !ok {
			return
		}
		switch call.number {
		case unix.SYS_CONNECT:
			n.connect(p, call)
		case unix.SYS_LISTEN:
			n.listen(p, call)
		default:
			p.exec(call)
		}
	}
}

// tcpSocket duplicates the socket of a call, if that is a TCP socket of the sandbox's own namespace. The caller closes it.
func (n *Network) tcpSocket(call trappedCall) (s socket, ok bool) {
	fd, err := call.descriptor()
	if err != nil {
		return -1, false
	}
	if s = socket(fd); !s.isTCP() || s.namespace() != n.namespaceID {
		unix.Close(fd)
		return -1, false
	}
	return s, true
}
