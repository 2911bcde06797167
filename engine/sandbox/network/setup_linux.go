package network

import (
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// loopbackIndex is the number of the loopback device in every network namespace.
const loopbackIndex = 1

// SetUp prepares the new network namespace of this process: it brings loopback up and makes every address local.
func SetUp() error {
	routing, err := openNetlink(ownNamespace{}, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer routing.file.Close()
	up := unix.IfInfomsg{Index: loopbackIndex, Flags: unix.IFF_UP, Change: unix.IFF_UP}
	if err := routing.request(unix.RTM_NEWLINK, unix.NLM_F_ACK, nil, up); err != nil {
		return fmt.Errorf("bringing loopback up: %w", err)
	}
	if err := makeLocal(routing, unix.AF_INET, ownIPv4); err != nil {
		return fmt.Errorf("making every address local: %w", err)
	}
	_ = makeLocal(routing, unix.AF_INET6, ownIPv6) // the machine may have IPv6 turned off
	return nil
}

// makeLocal gives the loopback device an address, and routes every address of the same family to it.
func makeLocal(routing *netlink, family uint8, own netip.Addr) error {
	const create = unix.NLM_F_ACK | unix.NLM_F_CREATE
	address := own.AsSlice()
	err := routing.request(unix.RTM_NEWADDR, create, nil,
		unix.IfAddrmsg{Family: family, Prefixlen: uint8(own.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex},
		unix.RtAttr{Type: unix.IFA_LOCAL, Len: uint16(unix.SizeofRtAttr + len(address))}, address)
	if err != nil {
		return err
	}
	return routing.request(unix.RTM_NEWROUTE, create, nil,
		unix.RtMsg{Family: family, Table: unix.RT_TABLE_LOCAL, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL},
		unix.RtAttr{Type: unix.RTA_OIF, Len: unix.SizeofRtAttr + 4}, uint32(loopbackIndex))
}
