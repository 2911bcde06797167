package network

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// diagRequest is the kernel's struct inet_diag_req_v2.
type diagRequest struct {
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                [48]byte
}

// listeners returns the addresses of the TCP sockets that listen in the namespace of a NETLINK_SOCK_DIAG socket.
// It connects to none of them.
func (l *netlink) listeners() (addresses []netip.AddrPort, err error) {
	// A message is a struct inet_diag_msg, which has the family at offset 0, the port at 4 and the address at 8.
	read := func(message []byte) {
		address := netip.AddrFrom16([16]byte(message[8:])).Unmap()
		if message[0] == unix.AF_INET {
			address = netip.AddrFrom4([4]byte(message[8:]))
		}
		addresses = append(addresses, netip.AddrPortFrom(address, binary.BigEndian.Uint16(message[4:])))
	}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
		err = errors.Join(err, l.request(unix.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP, read, request))
	}
	return addresses, err
}

// listenerOn returns the address of a socket that listens on a port.
func (l *netlink) listenerOn(port uint16) (address netip.AddrPort, found bool) {
	addresses, _ := l.listeners()
	for _, address := range addresses {
		if address.Port() == port {
			return address, true
		}
	}
	return netip.AddrPort{}, false
}

// accepts reports whether a socket listens for connections to a destination. One on :: is taken to accept IPv4 too, as most do.
func (l *netlink) accepts(destination netip.AddrPort) bool {
	addresses, _ := l.listeners()
	for _, address := range addresses {
		wildcard := address.Addr().IsUnspecified() && (address.Addr().Is6() || destination.Addr().Is4())
		if address == destination || wildcard && address.Port() == destination.Port() {
			return true
		}
	}
	return false
}
