package network

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const testTimeout = 30 * time.Second

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs other programs")
	}
}

// A journal is a list of what has happened, in words.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, fmt.Sprintf(format, args...))
}

func (j *journal) list() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// want waits until the journal has as many entries as are wanted, and compares them.
func (j *journal) want(t *testing.T, want ...string) {
	t.Helper()
	for start := time.Now(); len(j.list()) < len(want) && time.Since(start) < testTimeout; {
		time.Sleep(5 * time.Millisecond)
	}
	if got := j.list(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A mockProxy stands for the machine's proxy and for all that lies behind it. Port 7 of any host answers with the size of what it
// was sent, once that has ended. Port 22 speaks first. Port 9 is forbidden, and any other serves HTTP.
type mockProxy struct {
	address  string
	requests journal
}

func newMockProxy(t *testing.T) *mockProxy {
	p := &mockProxy{}
	p.address = serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		reader := bufio.NewReader(conn)
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		p.requests.add("%s", strings.TrimSpace(request.Method+" "+request.Host+" "+request.Header.Get("Proxy-Authorization")))
		const established = "HTTP/1.1 200 OK\r\n\r\n"
		switch _, port, _ := net.SplitHostPort(request.Host); port {
		case "9":
			fmt.Fprint(conn, "HTTP/1.1 403 Forbidden\r\n\r\n")
		case "22":
			fmt.Fprint(conn, established+"SSH-2.0-mock\r\n")
		case "7":
			fmt.Fprint(conn, established)
			size, _ := io.Copy(io.Discard, reader)
			p.requests.add("%d bytes", size)
			fmt.Fprint(conn, size)
		default:
			fmt.Fprint(conn, established)
			if _, err := http.ReadRequest(reader); err == nil {
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nthis is "+request.Host)
			}
		}
	})
	return p
}

// serve listens on the host's loopback, and returns the address.
func serve(t testing.TB, address string, handle func(*net.TCPConn)) string {
	listener := must(net.Listen("tcp", address))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
	return listener.Addr().String()
}

// hostServer serves HTTP on the host's loopback, and returns its port.
func hostServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "this is the host") }))
	t.Cleanup(server.Close)
	return portOf(server.Listener.Addr().String())
}

func portOf(address string) string { return fmt.Sprint(netip.MustParseAddrPort(address).Port()) }

// freePort returns a port on which nothing listens on the host.
func freePort() string {
	listeners := listenOnHost(0)
	for _, listener := range listeners {
		listener.Close()
	}
	return portOf(listeners[0].Addr().String())
}

// loopbackOnly keeps a test from reaching anything else, whatever the code under test does.
func loopbackOnly(_ context.Context, _, address string, _ syscall.RawConn) error {
	if !netip.MustParseAddrPort(address).Addr().IsLoopback() {
		return errors.New("the test stopped a connection to " + address)
	}
	return nil
}

func noResolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("the test stopped a look-up")
	}}
}

func environment(variables map[string]string) Options {
	return Options{
		Getenv: func(name string) string { return variables[name] },
		Dialer: net.Dialer{ControlContext: loopbackOnly, Resolver: noResolver()},
	}
}

// A sandbox is a namespace with its network, behind a mock proxy.
type sandbox struct {
	*Network
	t         *testing.T
	namespace *testNamespace
	proxy     *mockProxy
	// asked lists what owners were asked about, closed how those connections ended, and ports what they were told of ports.
	asked, closed, ports journal
}

func newSandbox(t *testing.T) *sandbox {
	skipIfShort(t)
	s := &sandbox{t: t, namespace: newNamespace(t), proxy: newMockProxy(t)}
	s.Network = must(New(s.namespace, environment(map[string]string{"ALL_PROXY": s.proxy.address})))
	t.Cleanup(s.Close)
	return s
}

// owner answers with decide.
func (s *sandbox) owner(decide func(context.Context) error) Owner {
	return Owner{
		Connect: func(ctx context.Context, hostPort string) (func(int64, int64, error), error) {
			s.asked.add("%s", hostPort)
			return func(sent, received int64, err error) { s.closed.add("%d %d %v", sent, received, err) }, decide(ctx)
		},
		Listening: func(port, hostPort int, open bool) { s.ports.add("%d %d %v", port, hostPort, open) },
	}
}

func (s *sandbox) allowing() Owner { return s.owner(func(context.Context) error { return nil }) }

func (s *sandbox) refusing() Owner {
	return s.owner(func(context.Context) error { return errors.New("no") })
}

// A process is the standard input and output of a program.
type process struct {
	input  *net.UnixConn
	output *bufio.Reader
}

func (p process) line() string { return strings.TrimSpace(must(p.output.ReadString('\n'))) }

// finish ends the program's input, and returns the rest of its output.
func (p process) finish() string {
	check(p.input.CloseWrite())
	return strings.TrimSpace(string(must(io.ReadAll(p.output))))
}

func (s *sandbox) launch(o order) (process, *os.File) {
	ours, theirs := socketPair(unix.SOCK_STREAM)
	s.t.Cleanup(func() { ours.Close() })
	check(ours.SetDeadline(time.Now().Add(testTimeout)))
	return process{ours, bufio.NewReader(ours)}, must(s.namespace.order(o, theirs))
}

func (s *sandbox) start(owner Owner, command ...string) process {
	p, listener := s.launch(order{Command: command})
	s.Supervise(listener, owner)
	return p
}

// run fails the test unless the program's output contains want.
func (s *sandbox) run(owner Owner, want string, command ...string) {
	s.t.Helper()
	if got := s.start(owner, command...).finish(); !strings.Contains(got, want) {
		s.t.Errorf("%q printed %q, want %q", command, got, want)
	}
}

func curl(url string) []string { return []string{"curl", "-sS", "-g", url} }

func python(lines ...string) []string {
	return []string{"python3", "-uc", "import os, socket, sys, threading, time\n" + strings.Join(lines, "\n")}
}

// goClient fetches a URL with Go's own resolver.
func goClient(url string) {
	net.DefaultResolver.PreferGo = true
	response, err := http.Get(url)
	if err != nil {
		fmt.Print(err)
		return
	}
	defer response.Body.Close()
	must(io.Copy(os.Stdout, response.Body))
}
