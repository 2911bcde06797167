package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A connect call waits only briefly for its outcome. After that it succeeds, what the program sends waits in the socket, and a
// refusal is a reset. A program's limit on connecting is usually much shorter than a person needs to answer.
const (
	// decisionTimeout is the wait of a socket that does not block. It does not wait for the dial, which would stall an event loop.
	decisionTimeout = 100 * time.Millisecond
	// outcomeTimeout is the wait of a socket that blocks, for the decision and the dial together.
	outcomeTimeout = 2 * time.Second
)

// A route is the way from a program's socket to its destination.
type route struct {
	// hostPort is what the owner is asked about. It is empty if the destination is in the sandbox itself.
	hostPort string
	dial     func(context.Context) (net.Conn, error)
}

// connect handles a call of connect.
func (n *Network) connect(p *program, call trappedCall) {
	destination, ok := call.destination()
	if !ok {
		call.proceed()
		return
	}
	s, ok := n.tcpSocket(call)
	if !ok {
		call.proceed()
		return
	}
	switch route, leaves := n.route(destination); {
	case destination.Port() == n.gateway.port && !leaves:
		call.finish(unix.ECONNREFUSED)
	case !leaves || !s.unconnected():
		call.proceed()
	case p.Connect == nil && route.hostPort != "":
		call.finish(unix.EACCES)
	case !n.connections.TryAcquire(1):
		call.finish(unix.ENOBUFS)
	default:
		route = n.divert(p, call, route)
		go func() {
			defer n.connections.Release(1)
			n.carry(p, route, func(outcome *attempt) *net.TCPConn { return n.answer(call, s, destination.Addr(), outcome) })
		}()
		return
	}
	unix.Close(int(s))
}

// route finds the way to a destination. It reports false if the namespace's own listeners should accept or refuse the connection.
func (n *Network) route(destination netip.AddrPort) (route, bool) {
	address := destination.Addr()
	host := address.String()
	switch {
	case address == ownIPv4 || address == ownIPv6 || destination.Port() == 0:
		return route{}, false
	case address.IsLoopback():
		return n.localRoute(destination)
	case madeUp.Contains(address):
		name, known := n.names.name(address)
		if !known {
			return route{}, false
		}
		host = name
	}
	hostPort := net.JoinHostPort(host, strconv.Itoa(int(destination.Port())))
	return route{hostPort, func(ctx context.Context) (net.Conn, error) { return n.dialer.dial(ctx, hostPort) }}, true
}

// localRoute finds the way to a loopback address. The sandbox's own listeners come before the host's.
func (n *Network) localRoute(destination netip.AddrPort) (route, bool) {
	port := destination.Port()
	if _, found := n.inside.listenerOn(port); found && port != n.gateway.port {
		return route{}, false
	}
	if own, found := n.ports.behind(port); found {
		listener, listening := n.inside.listenerOn(own)
		return route{dial: func(context.Context) (net.Conn, error) { return dialInside(n.namespace, listener) }}, listening
	}
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", destination.String())
	}
	return route{"localhost:" + strconv.Itoa(int(port)), dial}, n.outside.accepts(destination)
}

// An attempt is the progress of a connection, which the program's call waits for.
type attempt struct {
	// decided and dialled each receive one value, which is nil on success.
	decided, dialled chan error
}

// carry takes a connection from its decision to its end. Meanwhile answer answers the program's call.
func (n *Network) carry(p *program, r route, answer func(*attempt) *net.TCPConn) {
	progress := &attempt{decided: make(chan error, 1), dialled: make(chan error, 1)}
	joined := make(chan *net.TCPConn, 1)
	go func() { joined <- answer(progress) }()

	done := func(int64, int64, error) {}
	var err error
	if r.hostPort != "" {
		done, err = p.Connect(p.ctx, r.hostPort)
	}
	if err != nil {
		progress.decided <- unix.EACCES
		progress.dialled <- unix.EACCES
		reset(<-joined)
		return
	}
	progress.decided <- nil

	// The dial and the relay outlast the program for a while, so that what it sent just before it ended still arrives.
	ctx, cancel := outlast(n.ctx, p.ctx)
	defer cancel()
	far, err := r.dial(ctx)
	if err != nil {
		done(0, 0, err) // The owner hears of it before the program can end.
	}
	progress.dialled <- err
	switch near := <-joined; {
	case err != nil:
		reset(near)
	case near == nil:
		far.Close()
		done(0, 0, nil)
	default:
		sent, received := relay(ctx, near, far)
		done(sent, received, nil)
	}
}

// answer answers a call of connect, and closes the host's duplicate of its socket. It returns the gateway's end of the connection,
// or nil if the call failed.
func (n *Network) answer(call trappedCall, s socket, address netip.Addr, progress *attempt) *net.TCPConn {
	outcome, timeout := progress.decided, decisionTimeout
	if s.blocks() {
		outcome, timeout = progress.dialled, outcomeTimeout
	}
	var result error
	select {
	case result = <-outcome:
	case <-time.After(timeout):
	}
	var near *net.TCPConn
	if result == nil && call.waiting() {
		near, result = n.gateway.join(s, address)
	} else if errors.As(result, new(*net.DNSError)) {
		result = unix.EHOSTUNREACH
	}
	unix.Close(int(s))
	call.finish(result)
	return near
}

// lingerTimeout is how long a connection may stay open after its program has ended.
const lingerTimeout = 30 * time.Second

// outlast returns a context that ends with parent, or lingerTimeout after other.
func outlast(parent, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	stop := context.AfterFunc(other, func() {
		select {
		case <-time.After(lingerTimeout):
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		stop()
		cancel()
	}
}
