package network

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
)

// nodeServer listens until it reads a line, and then stays alive until its input ends.
func nodeServer(host, port string) []string {
	return []string{"node", "-e", `const server = require("http").createServer((_, r) => r.end("this is the sandbox"))
		server.listen(process.argv[2], process.argv[1], () => console.log("listening"))
		process.stdin.on("data", () => server.close()).on("end", process.exit)`, host, port}
}

func fetch(address string) string {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func TestAPortIsOpenOnTheHostsLoopbackWhileItsListenerIs(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1", "0.0.0.0", "::"} {
		s, port := newSandbox(t), freePort()
		server := s.start(s.refusing(), nodeServer(host, port)...)
		server.line()
		var onHost []string
		for _, address := range must(s.outside.listeners()) {
			if fmt.Sprint(address.Port()) == port {
				onHost = append(onHost, address.Addr().String())
				if got := fetch(address.String()); !strings.HasSuffix(got, "this is the sandbox") {
					t.Errorf("a server on %s, at %s: %q", host, address, got)
				}
			}
		}
		if !slices.Equal(onHost, []string{"127.0.0.1", "::1"}) {
			t.Errorf("the host listens on %v", onHost)
		}
		s.run(s.refusing(), "this is the sandbox", curl("http://localhost:"+port)...)

		fmt.Fprintln(server.input)
		s.ports.want(t, port+" "+port+" true", port+" "+port+" false")
		if got := fetch("127.0.0.1:" + port); !strings.Contains(got, "refused") {
			t.Errorf("after the listener has closed: %q", got)
		}
		s.asked.want(t)
	}
}

func TestAPortThatIsTakenGetsAnotherNumber(t *testing.T) {
	s, taken := newSandbox(t), hostServer(t)
	s.start(s.refusing(), nodeServer("127.0.0.1", taken)...).line()
	hostPort := strings.Fields(s.ports.list()[0])[1]
	if !strings.HasSuffix(fetch("127.0.0.1:"+taken), "the host") || !strings.HasSuffix(fetch("127.0.0.1:"+hostPort), "the sandbox") {
		t.Errorf("the ports %s and %s do not lead to the host's server and the sandbox's", taken, hostPort)
	}
	s.run(s.refusing(), "this is the sandbox", curl("http://localhost:"+taken)...)
	s.run(s.refusing(), "this is the sandbox", curl("http://localhost:"+hostPort)...)
	s.asked.want(t)

	other := newSandbox(t)
	other.run(other.allowing(), "this is the sandbox", curl("http://127.0.0.1:"+hostPort)...)
	other.asked.want(t, "localhost:"+hostPort)

	s.Close()
	s.ports.want(t, taken+" "+hostPort+" true", taken+" "+hostPort+" false")
}

func TestOpenPortsAreBounded(t *testing.T) {
	s := newSandbox(t)
	s.start(s.refusing(), python("held = [socket.create_server(('', 0)) for _ in range(100)]; print(); sys.stdin.read()")...).line()
	if got := len(s.ports.list()); got != maxOpenPorts {
		t.Errorf("%d ports were opened", got)
	}
}
