package network

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxOpenPorts is how many of a sandbox's ports are open on the host at once. Any more work only inside the sandbox.
	maxOpenPorts = 64
	// portCheckInterval is how often the host looks for listeners that have closed, which the kernel does not announce.
	portCheckInterval = 250 * time.Millisecond
	// firstUserPort is the lowest port that is opened under its own number. Programs take a lower one for a system service's.
	firstUserPort = 1024
)

// openPorts holds the sandbox's ports that are open on the host's loopback.
type openPorts struct {
	mu     sync.Mutex
	byPort map[uint16]*openPort
	check  *time.Timer
}

type openPort struct {
	program   *program
	hostPort  uint16
	listeners []net.Listener
}

// listen handles a call of listen. The host makes the call itself, so that the port is open by the time the program says so.
func (n *Network) listen(p *program, call trappedCall) {
	if p.Listening == nil {
		call.proceed()
		return
	}
	s, ok := n.tcpSocket(call)
	if !ok {
		call.proceed()
		return
	}
	n.ports.mu.Lock()
	err := unix.Listen(int(s), int(int32(call.arguments[1])))
	if err == nil {
		n.openPort(p, s.local().Port())
	}
	n.ports.mu.Unlock()
	unix.Close(int(s))
	call.finish(err)
}

// openPort opens a port of the sandbox on the host. The caller holds the lock.
func (n *Network) openPort(p *program, port uint16) {
	if open := n.ports.byPort[port]; open != nil {
		if open.program != p { // a server has been restarted
			open.program.Listening(int(port), int(open.hostPort), false)
			open.program = p
			p.Listening(int(port), int(open.hostPort), true)
		}
		return
	}
	if len(n.ports.byPort) >= maxOpenPorts || n.ctx.Err() != nil {
		return
	}
	listeners := listenOnHost(port)
	if len(listeners) == 0 {
		return
	}
	if n.ports.byPort == nil {
		n.ports.byPort = map[uint16]*openPort{}
		n.ports.check = time.AfterFunc(portCheckInterval, n.closeUnusedPorts)
	} else if len(n.ports.byPort) == 0 {
		n.ports.check.Reset(portCheckInterval)
	}
	hostPort := listeners[0].Addr().(*net.TCPAddr).AddrPort().Port()
	n.ports.byPort[port] = &openPort{program: p, hostPort: hostPort, listeners: listeners}
	for _, listener := range listeners {
		go n.admit(listener, port)
	}
	p.Listening(int(port), int(hostPort), true)
}

// listenOnHost listens on the host's loopback. It takes the port that is asked for only if that is free for both IPv4 and IPv6,
// since localhost would otherwise name two servers.
func listenOnHost(port uint16) []net.Listener {
	listen := func(address netip.Addr, port uint16) (net.Listener, error) {
		return net.Listen("tcp", netip.AddrPortFrom(address, port).String())
	}
	candidates := []uint16{port, 0, 0, 0} // for 0, the kernel picks a port
	if port < firstUserPort {
		candidates = candidates[1:]
	}
	for _, candidate := range candidates {
		ipv4, err := listen(loopbackIPv4, candidate)
		if err != nil {
			continue
		}
		ipv6, err := listen(netip.IPv6Loopback(), ipv4.Addr().(*net.TCPAddr).AddrPort().Port())
		if err == nil {
			return []net.Listener{ipv4, ipv6}
		}
		if !errors.Is(err, unix.EADDRINUSE) { // the machine has no IPv6
			return []net.Listener{ipv4}
		}
		ipv4.Close()
	}
	return nil
}

// admit relays the connections that reach a listener on the host to a port of the sandbox.
func (n *Network) admit(listener net.Listener, port uint16) {
	for {
		visitor, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(portCheckInterval) // the host has run out of descriptors
		case !n.connections.TryAcquire(1):
			reset(visitor)
		default:
			go func() {
				defer n.connections.Release(1)
				n.visit(visitor, port)
			}()
		}
	}
}

func (n *Network) visit(visitor net.Conn, port uint16) {
	if listener, found := n.inside.listenerOn(port); found {
		if server, err := dialInside(n.namespace, listener); err == nil {
			relay(n.ctx, visitor, server)
			return
		}
	}
	reset(visitor)
}

// closeUnusedPorts closes the ports on which nothing listens in the sandbox any longer.
func (n *Network) closeUnusedPorts() {
	listeners := sync.OnceValues(n.inside.listeners)
	n.ports.closeUnless(func(port uint16) bool {
		addresses, _ := listeners()
		return slices.ContainsFunc(addresses, func(address netip.AddrPort) bool { return address.Port() == port })
	})
}

func (o *openPorts) closeUnless(used func(port uint16) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for port, open := range o.byPort {
		if used(port) {
			o.check.Reset(portCheckInterval)
			continue
		}
		for _, listener := range open.listeners {
			listener.Close()
		}
		delete(o.byPort, port)
		open.program.Listening(int(port), int(open.hostPort), false)
	}
}

// behind returns the sandbox's port to which a port of the host leads.
func (o *openPorts) behind(hostPort uint16) (port uint16, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for port, open := range o.byPort {
		if open.hostPort == hostPort {
			return port, true
		}
	}
	return 0, false
}
