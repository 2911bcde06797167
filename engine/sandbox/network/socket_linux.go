package network

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A socket is a descriptor of a socket in the sandbox's namespace.
type socket int

func (s socket) option(name int) int {
	value, _ := unix.GetsockoptInt(int(s), unix.SOL_SOCKET, name)
	return value
}

func (s socket) isTCP() bool {
	domain := s.option(unix.SO_DOMAIN)
	return (domain == unix.AF_INET || domain == unix.AF_INET6) && s.option(unix.SO_TYPE) == unix.SOCK_STREAM
}

// namespace identifies the socket's network namespace. It is 0 before Linux 5.14.
func (s socket) namespace() uint64 {
	cookie, _ := unix.GetsockoptUint64(int(s), unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	return cookie
}

// unconnected reports whether the socket neither has a connection nor is making one.
func (s socket) unconnected() bool {
	info, err := unix.GetsockoptTCPInfo(int(s), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.State == unix.BPF_TCP_CLOSE
}

func (s socket) blocks() bool {
	flags, _ := unix.FcntlInt(uintptr(s), unix.F_GETFL, 0)
	return flags&unix.O_NONBLOCK == 0
}

func (s socket) local() netip.AddrPort {
	address, _ := unix.Getsockname(int(s))
	return fromSockaddr(address)
}

// peer returns the address to which the socket is connected now, or the zero value.
func (s socket) peer() netip.AddrPort {
	address, _ := unix.Getpeername(int(s))
	return fromSockaddr(address)
}

func (s socket) connect(address netip.AddrPort) error {
	return unix.Connect(int(s), s.sockaddr(address))
}

func (s socket) sockaddr(address netip.AddrPort) unix.Sockaddr {
	if s.option(unix.SO_DOMAIN) == unix.AF_INET && address.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

func fromSockaddr(address unix.Sockaddr) netip.AddrPort {
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port))
	}
	return netip.AddrPort{}
}

// destination reads the address in a call of connect. It reports false if that is not an IP address.
func (c trappedCall) destination() (destination netip.AddrPort, ok bool) {
	const sizeWithoutScope = unix.SizeofSockaddrInet6 - 4
	raw := make([]byte, min(uint32(c.arguments[2]), sizeWithoutScope))
	if len(raw) < unix.SizeofSockaddrInet4 || c.read(c.arguments[1], raw) != nil {
		return netip.AddrPort{}, false
	}
	var address netip.Addr
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET:
		address = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) == sizeWithoutScope:
		address = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	}
	return netip.AddrPortFrom(withoutWildcard(address), binary.BigEndian.Uint16(raw[2:])), address.IsValid()
}

// withoutWildcard returns the address that a connection reaches: one to 0.0.0.0 or :: goes to loopback.
func withoutWildcard(address netip.Addr) netip.Addr {
	switch address {
	case netip.IPv4Unspecified():
		return loopbackIPv4
	case netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	}
	return address
}

// openSocket makes a socket in a namespace, lets prepare bind or connect it, and hands it to wrap, which is a function of package net.
func openSocket[T any](in Namespace, address netip.Addr, typ int, prepare func(socket) error, wrap func(*os.File) (T, error)) (T, error) {
	var none T
	domain := unix.AF_INET6
	if address.Is4() {
		domain = unix.AF_INET
	}
	file, err := in.Socket(domain, typ, 0)
	if err != nil {
		return none, err
	}
	defer file.Close()
	if err := prepare(socket(file.Fd())); err != nil {
		return none, err
	}
	return wrap(file)
}

// dialInside connects to a listener in the namespace.
func dialInside(in Namespace, listener netip.AddrPort) (net.Conn, error) {
	address := netip.AddrPortFrom(withoutWildcard(listener.Addr()), listener.Port())
	return openSocket(in, address.Addr(), unix.SOCK_STREAM, func(s socket) error {
		if err := unix.SetNonblock(int(s), true); err != nil {
			return err
		}
		if err := s.connect(address); !errors.Is(err, unix.EINPROGRESS) {
			return err
		}
		return nil
	}, net.FileConn)
}

// inspect calls look with the descriptor of a connection or a listener.
func inspect[T any](conn syscall.Conn, look func(socket) T) (result T) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { result = look(socket(fd)) })
	}
	return result
}
