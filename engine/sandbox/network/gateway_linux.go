package network

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// handshakeTimeout bounds the wait for a connection over loopback, which is normally complete when connect returns.
const handshakeTimeout = 5 * time.Second

// A gateway is the host's listener inside the namespace. Every connection that leaves the sandbox is made to it first.
type gateway struct {
	mu       sync.Mutex
	listener *net.TCPListener
	port     uint16
}

func openGateway(in Namespace) (*gateway, error) {
	listen := func(wildcard netip.Addr) (net.Listener, error) {
		return openSocket(in, wildcard, unix.SOCK_STREAM, func(s socket) error {
			if err := unix.Bind(int(s), s.sockaddr(netip.AddrPortFrom(wildcard, 0))); err != nil {
				return err
			}
			return unix.Listen(int(s), unix.SOMAXCONN)
		}, net.FileListener)
	}
	listener, err := listen(netip.IPv6Unspecified()) // it accepts IPv4 too
	if err != nil {
		listener, err = listen(netip.IPv4Unspecified())
	}
	if err != nil {
		return nil, err
	}
	tcp := listener.(*net.TCPListener)
	return &gateway{listener: tcp, port: inspect(tcp, socket.local).Port()}, nil
}

// join connects a program's socket to the gateway, at the address that the program asked for, and returns the gateway's end. The
// result is what the program's own connect would have returned, which is EINPROGRESS if the socket does not block.
//
// The host holds the socket meanwhile, so no other live connection can have the same addresses and ports. Any other connection
// that has reached the gateway is dropped, which is why one program cannot take the place of another.
func (g *gateway) join(s socket, address netip.Addr) (end *net.TCPConn, result error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entrance := netip.AddrPortFrom(address, g.port)
	result = s.connect(entrance)
	if result != nil && !errors.Is(result, unix.EINPROGRESS) {
		return nil, result
	}
	_ = g.listener.SetDeadline(time.Now().Add(handshakeTimeout))
	for {
		end, err := g.listener.AcceptTCP()
		if err != nil {
			return nil, unix.ETIMEDOUT
		}
		if inspect(end, socket.local) == entrance && inspect(end, socket.peer) == s.local() {
			return end, result
		}
		reset(end)
	}
}
