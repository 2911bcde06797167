package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// dialTimeout bounds the look-up of a name and the connection to it, through a proxy or not.
const dialTimeout = time.Minute

// A dialer reaches other machines from the host.
type dialer Options

// dial connects to a destination that has been allowed. Only now is its name looked up.
func (d dialer) dial(ctx context.Context, hostPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	proxy, err := d.proxyFor(hostPort)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		conn, err := d.dialThrough(ctx, proxy, hostPort)
		if err != nil {
			return nil, fmt.Errorf("through the proxy %s: %w", proxy.Host, err)
		}
		return conn, nil
	}
	direct := d.Dialer
	if _, err := netip.ParseAddrPort(hostPort); err != nil {
		direct.ControlContext = d.checkResolved
	}
	return direct.DialContext(ctx, "tcp", hostPort)
}

// checkResolved runs before each connection to an address that a name resolved to. Whoever controls a name chooses its addresses,
// so a grant for the name does not reach this machine's loopback or a cloud's metadata service.
func (d dialer) checkResolved(ctx context.Context, network, address string, socket syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if isLocal(resolved.Addr()) {
		return fmt.Errorf("the name resolves to %s, which is local to this machine, so a program must ask for that address", resolved.Addr())
	}
	if d.Dialer.ControlContext == nil {
		return nil
	}
	return d.Dialer.ControlContext(ctx, network, address, socket)
}

// metadataServices lists the addresses, other than link-local ones, at which clouds hand out a machine's credentials.
var metadataServices = []string{"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"}

func isLocal(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return !address.IsGlobalUnicast() || slices.Contains(metadataServices, address.String())
}
