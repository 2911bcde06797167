package network

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// resolvingTo returns a dialer for which every name has one address, and which notes where it would connect and goes no further.
func resolvingTo(t *testing.T, address netip.Addr, dialled *journal) dialer {
	server := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { server.Close() })
	go func() {
		for query := make([]byte, 1500); ; {
			size, sender, err := server.ReadFrom(query)
			var m dnsmessage.Message
			if err != nil || m.Unpack(query[:size]) != nil {
				return
			}
			header := dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET}
			if kind := m.Questions[0].Type; kind == dnsmessage.TypeA && address.Is4() {
				m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: address.As4()}}}
			} else if kind == dnsmessage.TypeAAAA && address.Is6() {
				m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}}}
			}
			m.Response, m.RecursionAvailable = true, true
			_, _ = server.WriteTo(must(m.Pack()), sender)
		}
	}()
	return dialer{Dialer: net.Dialer{
		Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("udp", server.LocalAddr().String())
		}},
		ControlContext: func(_ context.Context, _, address string, _ syscall.RawConn) error {
			dialled.add("%s", address)
			return errors.New("the test stops here")
		},
	}}
}

func TestAGrantForANameDoesNotReachALocalAddress(t *testing.T) {
	for _, address := range []string{
		"127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "::", "::ffff:127.0.0.1", "169.254.169.254", "fe80::1", "fd00:ec2::254",
		"100.100.100.200", "168.63.129.16", "64:ff9b::a9fe:a9fe",
	} {
		var dialled journal
		_, err := resolvingTo(t, netip.MustParseAddr(address), &dialled).dial(t.Context(), "a.test:80")
		if !strings.Contains(fmt.Sprint(err), "local to this machine") {
			t.Errorf("%s: %v", address, err)
		}
		dialled.want(t)
	}
	var dialled journal
	for _, address := range []string{"192.0.2.7", "10.1.2.3", "2001:db8::7"} {
		_, _ = resolvingTo(t, netip.MustParseAddr(address), &dialled).dial(t.Context(), "a.test:80")
	}
	// An address that was granted as that address is reached.
	_, _ = resolvingTo(t, loopbackIPv4, &dialled).dial(t.Context(), "169.254.7.7:80")
	dialled.want(t, "192.0.2.7:80", "10.1.2.3:80", "[2001:db8::7]:80", "169.254.7.7:80")
}

func TestWhichProxyIsUsed(t *testing.T) {
	all := map[string]string{
		"https_proxy": "secure:1", "HTTP_PROXY": "http://plain:2/", "ALL_PROXY": "socks5://any:3", "no_proxy": ".corp.test, 10.0.0.0/8,b.test:22",
	}
	for _, c := range []struct {
		variables      map[string]string
		hostPort, want string
	}{
		{all, "a.test:443", "http://secure:1 <nil>"},
		{all, "a.test:22", "http://secure:1 <nil>"},
		{all, "a.test:80", "http://plain:2/ <nil>"},
		{all, "git.corp.test:443", "<nil> <nil>"},
		{all, "10.1.2.3:443", "<nil> <nil>"},
		{all, "b.test:22", "<nil> <nil>"},
		{map[string]string{"all_proxy": "socks5://any:3"}, "a.test:80", "socks5://any:3 <nil>"},
		{map[string]string{"HTTP_PROXY": "plain:2"}, "a.test:443", "<nil> <nil>"},
		{map[string]string{"HTTPS_PROXY": "http://me:12/34@proxy:1"}, "a.test:443", "<nil> HTTPS_PROXY is not the URL of a proxy"},
		{map[string]string{"HTTPS_PROXY": "http://me:50%@proxy:1"}, "a.test:443", "<nil> HTTPS_PROXY is not the URL of a proxy"},
	} {
		if got := fmt.Sprint(dialer(environment(c.variables)).proxyFor(c.hostPort)); got != c.want {
			t.Errorf("%s with %v: got %s, want %s", c.hostPort, c.variables, got, c.want)
		}
	}
}

func TestOnlyTheProxyGetsItsPassword(t *testing.T) {
	proxy := newMockProxy(t)
	d := dialer(environment(map[string]string{"HTTPS_PROXY": "http://me:p%40ss@" + proxy.address}))
	_, err := d.dial(t.Context(), "a.test:9")
	proxy.requests.want(t, "CONNECT a.test:9 Basic bWU6cEBzcw==")
	if want := "through the proxy " + proxy.address + ": it answered 403 Forbidden"; fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

func TestASOCKSProxyGetsTheNameAndThePassword(t *testing.T) {
	address := serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		for _, step := range [][2]string{
			{"\x05\x02\x00\x02", "\x05\x02"},
			{"\x01\x02me\x04pass", "\x01\x00"},
			{"\x05\x01\x00\x03\x06a.test\x00\x16", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00hello"},
		} {
			got := make([]byte, len(step[0]))
			if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, []byte(step[0])) {
				return
			}
			fmt.Fprint(conn, step[1])
		}
	})
	conn := must(dialer(environment(map[string]string{"ALL_PROXY": "socks5h://me:pass@" + address})).dial(t.Context(), "a.test:22"))
	defer conn.Close()
	if got := string(must(io.ReadAll(conn))); got != "hello" {
		t.Errorf("got %q", got)
	}
}

func TestNamesAreBoundedAndNeverShareAnAddress(t *testing.T) {
	n := newNames()
	for at := range 70_000 { // more than there are addresses
		name := fmt.Sprint("n", at, ".test")
		if got, _ := n.name(n.address(name)); got != name || len(n.byName) > maxNames || len(n.byName) != len(n.byAddress) {
			t.Fatalf("%s came back as %s, with %d names and %d addresses kept", name, got, len(n.byName), len(n.byAddress))
		}
	}
}
