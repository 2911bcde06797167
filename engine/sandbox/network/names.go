package network

import (
	"encoding/binary"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

var (
	// madeUp holds the addresses that stand for names. RFC 2544 sets the range aside for benchmarks, so no real host has one.
	madeUp = netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 19}), 16)
	// ownIPv4 and ownIPv6 are the sandbox's addresses besides loopback. Without one, glibc takes its family to be unusable.
	ownIPv4 = netip.AddrFrom4([4]byte{198, 18, 0, 1})
	ownIPv6 = netip.AddrFrom16([16]byte{0x20, 0x01, 0x00, 0x02, 15: 1})

	loopbackIPv4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

const (
	// maxNames is how many names keep their address. The oldest is forgotten first.
	maxNames = 8192
	// answerTTL is how many seconds a program may remember an answer.
	answerTTL = 60
)

// hostName matches the names that get an address. The last label starts with a letter, because a proxy or a C library would read
// 0x7f.1 or 2130706433 as an address.
var hostName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`) })

// names is the sandbox's resolver. It looks nothing up, so a query carries no data out.
// A name that does not exist therefore shows as a failed connection, and look-ups of MX, SRV and TXT records find nothing.
type names struct {
	mu        sync.Mutex
	last      uint16 // the low half of the newest address
	byName    map[string]netip.Addr
	byAddress map[netip.Addr]string
}

func newNames() *names {
	return &names{byName: map[string]netip.Addr{}, byAddress: map[netip.Addr]string{}}
}

func madeUpAddress(number uint16) netip.Addr {
	address := madeUp.Addr().As4()
	binary.BigEndian.PutUint16(address[2:], number)
	return netip.AddrFrom4(address)
}

// address returns the address that stands for a name.
func (n *names) address(name string) netip.Addr {
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return loopbackIPv4
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if address, known := n.byName[name]; known {
		return address
	}
	n.last++
	oldest := madeUpAddress(n.last - maxNames)
	delete(n.byName, n.byAddress[oldest])
	delete(n.byAddress, oldest)
	address := madeUpAddress(n.last)
	n.byName[name] = address
	n.byAddress[address] = name
	return address
}

// name returns the name for which an address stands.
func (n *names) name(address netip.Addr) (name string, known bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	name, known = n.byAddress[address]
	return name, known
}

// serve answers queries until the socket is closed. Every answer fits in a datagram, so no resolver falls back on TCP.
func (n *names) serve(socket net.PacketConn) {
	query := make([]byte, 1500)
	for {
		size, sender, err := socket.ReadFrom(query)
		if err != nil {
			return
		}
		if answer, err := n.answer(query[:size]); err == nil {
			_, _ = socket.WriteTo(answer, sender) // a resolver that gets no answer asks again
		}
	}
}

// answer gives a name one IPv4 address, and no record of any other type.
func (n *names) answer(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	switch name := strings.ToLower(strings.TrimSuffix(question.Name.String(), ".")); {
	case !hostName().MatchString(name):
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: answerTTL},
			Body:   &dnsmessage.AResource{A: n.address(name).As4()},
		}}
	}
	return reply.Pack()
}
