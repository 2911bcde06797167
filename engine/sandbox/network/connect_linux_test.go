package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// clients each print what a URL holds, or their error.
func clients(url string) map[string][]string {
	return map[string][]string{
		"curl": curl(url),
		"go":   {must(os.Executable()), "client", url},
		"node": {"node", "-e", "fetch(process.argv[1]).then(r => r.text()).then(console.log, e => console.log(e.cause))", url},
		"python": python("from urllib.request import urlopen",
			fmt.Sprintf("threading.Thread(target=lambda: print(urlopen(%q).read())).start()", url)),
	}
}

func TestRealClientsReachWhatIsAllowed(t *testing.T) {
	for name, command := range clients("http://Registry.example.test:8080/") {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.run(s.allowing(), "this is registry.example.test:8080", command...)
			s.asked.want(t, "registry.example.test:8080")

			if got := s.start(s.refusing(), command...).finish(); strings.Contains(got, "this is") {
				t.Errorf("a refused program printed %q", got)
			}
			s.proxy.requests.want(t, "CONNECT registry.example.test:8080")
		})
	}
}

func TestAnAddressIsAskedForAsThatAddress(t *testing.T) {
	s := newSandbox(t)
	s.run(s.allowing(), "this is 192.0.2.7:80", curl("http://192.0.2.7/")...)
	s.run(s.allowing(), "this is [2001:db8::7]:80", curl("http://[2001:db8::7]/")...)
	s.run(s.allowing(), "this is 192.0.2.7:80", curl("http://[::ffff:192.0.2.7]/")...)
	s.run(s.allowing(), "connect", curl("http://198.19.200.200/")...) // it stands for no name
	s.asked.want(t, "192.0.2.7:80", "[2001:db8::7]:80", "192.0.2.7:80")
}

func TestLookUpsAskNobody(t *testing.T) {
	s := newSandbox(t)
	s.run(s.refusing(), "198.19.0.1 198.19.0.1 127.0.0.1", python(
		"found = socket.getaddrinfo('secret.example.test', 1, socket.AF_INET, flags=socket.AI_ADDRCONFIG)[0][4][0]",
		"print(found, socket.gethostbyname('SECRET.example.test.'), socket.gethostbyname('app.localhost'))")...)
	// These functions of Node.js use c-ares.
	s.run(s.refusing(), "198.19.0.2 ENODATA ENOTFOUND", "node", "-e", `const dns = require("dns").promises, code = e => e.code
		Promise.all([dns.resolve4("b.test"), dns.resolveTxt("b.test").catch(code), dns.resolve4("0x7f.1").catch(code)])
			.then(all => console.log(all.join(" ")))`)
	s.asked.want(t)
	s.proxy.requests.want(t)
}

func TestAProgramThatIsNotSeenReachesNothing(t *testing.T) {
	s := newSandbox(t)
	port := hostServer(t)
	for _, url := range []string{"http://a.test/", "http://127.0.0.1:" + port} {
		p, unused := s.launch(order{Command: curl(url), Untrapped: true})
		unused.Close()
		if got := p.finish(); !strings.HasPrefix(got, "curl: (7)") {
			t.Errorf("%s gave %q", url, got)
		}
	}
	s.run(Owner{}, "PermissionError", python("socket.create_connection(('a.test', 80))")...)
	s.proxy.requests.want(t)
}

func TestAConnectionBelongsToTheProgramThatMadeIt(t *testing.T) {
	s := newSandbox(t)
	// This program is not seen, as if it had deceived the host. It keeps connecting to the gateway at the granted host's address.
	stray, unused := s.launch(order{Untrapped: true, Command: python(
		fmt.Sprintf("gateway, heard = (socket.gethostbyname('a.test'), %d), []", s.gateway.port),
		"def knock():",
		"  while True:",
		"    try:",
		"      with socket.create_connection(gateway) as c: c.sendall(b'GET / HTTP/1.0\\r\\n\\r\\n'); heard.append(c.recv(99))",
		"    except OSError: pass",
		"for _ in range(8): threading.Thread(target=knock, daemon=True).start()",
		"print('knocking'); sys.stdin.read(); print(heard); os._exit(0)")})
	unused.Close()
	stray.line()
	const times = 40
	fetches := append(curl("http://a.test/[1-"+fmt.Sprint(times)+"]"), "--no-globoff")
	granted, other := s.start(s.allowing(), fetches...), s.start(s.refusing(), fetches...)
	got := []int{strings.Count(granted.finish(), "this is"), strings.Count(other.finish(), "this is"), len(s.proxy.requests.list())}
	if heard := stray.finish(); heard != "[]" || !slices.Equal(got, []int{times, 0, times}) {
		t.Errorf("the stray program heard %s, and the counts are %v", heard, got)
	}
}

func TestLocalPorts(t *testing.T) {
	s := newSandbox(t)
	for _, host := range []string{"127.0.0.1", "::1"} {
		owner := s.refusing()
		owner.Listening = nil
		s.run(owner, "connected", python(
			fmt.Sprintf("host = %q", host),
			"server = socket.create_server((host, 0), family=socket.getaddrinfo(host, 0)[0][0])",
			"socket.create_connection((host, server.getsockname()[1])); print('connected')")...)
		s.run(s.refusing(), "ConnectionRefusedError", python(fmt.Sprintf("socket.create_connection((%q, %s))", host, freePort()))...)
	}
	s.run(s.refusing(), "ConnectionRefusedError", python(fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", s.gateway.port))...)
	s.asked.want(t)

	port := hostServer(t)
	ipv6 := serve(t, "[::1]:0", func(conn *net.TCPConn) { fmt.Fprint(conn, "this is IPv6") })
	s.run(s.refusing(), "curl: (", curl("http://127.0.0.1:"+port)...)
	s.run(s.allowing(), "this is the host", curl("http://localhost:"+port)...)
	s.run(s.allowing(), "this is the host", curl("http://0.0.0.0:"+port)...)
	s.run(s.allowing(), "this is IPv6", python("print(socket.create_connection(('::1', "+portOf(ipv6)+")).recv(99))")...)
	s.asked.want(t, "localhost:"+port, "localhost:"+port, "localhost:"+port, "localhost:"+portOf(ipv6))
	s.proxy.requests.want(t)
}

func TestAListenerInsideDoesNotCatchConnectionsToOtherHosts(t *testing.T) {
	s := newSandbox(t)
	s.start(Owner{}, python("server = socket.create_server(('', 8080)); print(); sys.stdin.read()")...).line()
	s.run(s.allowing(), "this is a.test:8080", curl("http://a.test:8080/")...)
}

func TestOtherSocketsAndNamespacesAreLeftAlone(t *testing.T) {
	s := newSandbox(t)
	s.run(s.refusing(), "connected", python(
		"server = socket.socket(socket.AF_UNIX); server.bind('\\0name'); server.listen()",
		"socket.socket(socket.AF_UNIX).connect('\\0name')",
		"socket.socket(type=socket.SOCK_DGRAM).connect(('192.0.2.7', 53)); print('connected')")...)
	s.run(s.refusing(), "unreachable", append([]string{"unshare", "-n"}, python("socket.create_connection(('192.0.2.7', 80))")...)...)
	s.asked.want(t)
	s.ports.want(t)
}

func TestEachDirectionEndsOnItsOwn(t *testing.T) {
	s := newSandbox(t)
	s.run(s.allowing(), "b'20000000'", python(
		"c = socket.create_connection(('a.test', 7)); c.sendall(bytes(20_000_000)); c.shutdown(socket.SHUT_WR); print(c.recv(99))")...)
	s.closed.want(t, "20000000 8 <nil>")
	s.run(s.allowing(), "SSH-2.0-mock", python("print(socket.create_connection(('a.test', 22)).makefile().read())")...)
}

func TestWhatAProgramSentJustBeforeItEndedArrives(t *testing.T) {
	s := newSandbox(t)
	s.run(s.allowing(), "", python("socket.create_connection(('a.test', 7), timeout=9).sendall(bytes(500_000)); os._exit(0)")...)
	s.proxy.requests.want(t, "CONNECT a.test:7", "500000 bytes")
}

func TestAStreamThatIsCutShortDoesNotLookComplete(t *testing.T) {
	s := newSandbox(t)
	address := serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1))
		reset(conn)
	})
	s.run(s.allowing(), "ConnectionResetError", python(
		"c = socket.create_connection(('127.0.0.1', "+portOf(address)+")); c.send(b'x'); c.recv(1)")...)
}

func TestTheOwnerHearsWhyAHostWasNotReached(t *testing.T) {
	s := newSandbox(t)
	s.run(s.allowing(), "Error", python("socket.create_connection(('a.test', 9)).recv(1)")...)
	s.closed.want(t, "0 0 through the proxy "+s.proxy.address+": it answered 403 Forbidden")
}

func TestAConnectionSurvivesTheWaitForAPerson(t *testing.T) {
	s := newSandbox(t)
	answer := make(chan struct{})
	after := func(refusal error) Owner {
		return s.owner(func(context.Context) error {
			<-answer
			return refusal
		})
	}
	var waiting []process
	for _, command := range clients("http://a.test/") {
		waiting = append(waiting, s.start(after(nil), command...))
	}
	waiting = append(waiting, s.start(after(nil), append(curl("http://a.test/"), "--connect-timeout", "2")...))
	denied := s.start(after(errors.New("no")), curl("http://a.test/")...)
	s.asked.want(t, slices.Repeat([]string{"a.test:80"}, len(waiting)+1)...)
	time.Sleep(outcomeTimeout + time.Second/2)
	s.proxy.requests.want(t)
	close(answer)
	for _, p := range waiting {
		if got := p.finish(); !strings.Contains(got, "this is a.test:80") {
			t.Errorf("got %q", got)
		}
	}
	if got := denied.finish(); !strings.Contains(got, "reset") {
		t.Errorf("the denied program printed %q", got)
	}
}

func descriptors() int { return len(must(os.ReadDir("/proc/self/fd"))) }

func TestWaitingConnectionsAreBoundedAndEndWithTheirProgram(t *testing.T) {
	s := newSandbox(t)
	const room = 5
	check(s.connections.Acquire(t.Context(), maxConnections-room))
	goroutines, open := runtime.NumGoroutine(), descriptors()
	p := s.start(s.owner(func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}), python("held = []", "while True: held.append(socket.create_connection(('a.test', 80), timeout=9))")...)
	if got := p.finish(); !strings.Contains(got, "No buffer space") || len(s.asked.list()) != room {
		t.Errorf("after %d connections, the program printed %q", len(s.asked.list()), got)
	}
	p.input.Close()
	for start := time.Now(); runtime.NumGoroutine() > goroutines || descriptors() > open; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > testTimeout {
			t.Fatalf("%d goroutines and %d descriptors are left over", runtime.NumGoroutine()-goroutines, descriptors()-open)
		}
	}
}

func TestClosingTheNetworkEndsItsConnections(t *testing.T) {
	s := newSandbox(t)
	address := serve(t, "127.0.0.1:0", func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) })
	p := s.start(s.allowing(), python(
		"c = socket.create_connection(('127.0.0.1', "+portOf(address)+")); c.send(b'x'); print(c.recv(1)); c.recv(1)")...)
	p.line()
	s.Close()
	if got := p.finish(); !strings.Contains(got, "ConnectionResetError") {
		t.Errorf("got %q", got)
	}
	s.closed.want(t, "1 1 <nil>")
}
