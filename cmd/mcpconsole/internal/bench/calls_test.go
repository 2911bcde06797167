//go:build linux

package bench

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const sessions = 16

func freeAddress(b *testing.B) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	defer listener.Close()
	return listener.Addr().String()
}

func awaitListener(b *testing.B, address string) {
	rig.Eventually(b, address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// echoHome hosts the echo server with the default policy.
func echoHome(b *testing.B, source []byte, more string) (h *rig.Home, echo []string) {
	h = rig.NewHome(b, "")
	echo = []string{echoProgram(b), "-source", h.Write("source", string(source))}
	h.Configure(rig.Table("e", echo[0], echo[1:]...) + shared + more)
	return h, echo
}

func bridges(h *rig.Home, tool string, n int) contender {
	return contend(tool, n, func() session { return openStdio(h, h.Command("connect")) })
}

// A workload is a number of sessions that all ask for results of one size.
type workload struct {
	name           string
	sessions, size int
}

var workloads = []workload{
	{"small-1", 1, 0}, {"small-16", sessions, 0},
	{"64KB-1", 1, 64 << 10}, {"64KB-16", sessions, 64 << 10},
	{"1MB-1", 1, 1 << 20}, {"1MB-16", sessions, 1 << 20},
}

func BenchmarkCalls(b *testing.B) {
	source := sourceCode(b)
	ours, theirs := freeAddress(b), freeAddress(b)
	h, echo := echoHome(b, source, fmt.Sprintf("tools = { write = \"allow\" }\n[http]\nlisten = %q", ours))
	h.Serve()
	token := strings.TrimSpace(h.Run("token", "bench"))
	host, port, _ := net.SplitHostPort(theirs)
	peerArgs := append([]string{"--host", host, "--port", port, "--server", "stream", "--no-eventStore", "--"}, echo...)
	h.Start(h.Program(rig.Program(b, "mcp-proxy"), peerArgs...))
	awaitListener(b, theirs)

	peer := contend("echo", sessions, func() session { return openHTTP(b, "http://"+theirs+"/mcp", "") })
	connect := bridges(h, "e__echo", sessions)
	web := contend("e__echo", sessions, func() session { return openHTTP(b, "http://"+ours+"/mcp", token) })
	direct := contend("echo", sessions, func() session { return openStdio(h, h.Program(echo[0], echo[1:]...)) })
	peer.rate(b, sessions, nil, 5*time.Second) // This lets the peer's JIT compiler warm up.

	for _, work := range workloads {
		b.Run(work.name, func(b *testing.B) {
			r := inTurns(b, work.sessions, cut(source, work.size), peer, connect, web, direct)
			row(work.name, "peer %.0f/s; connect %.0f/s = %.1fx; HTTP %.0f/s = %.1fx; direct %.0f/s = %.1fx",
				r[0], r[1], r[1]/r[0], r[2], r[2]/r[0], r[3], r[3]/r[0])
		})
	}
	b.Run("writes", func(b *testing.B) {
		for _, n := range []int{1, sessions} {
			r := inTurns(b, n, nil, peer, contender{"e__write", connect.sessions})
			row(fmt.Sprint("writes, each committed first, ", n), "peer %.0f/s; connect %.0f/s = %.1fx", r[0], r[1], r[1]/r[0])
		}
	})
}

func BenchmarkOnScreen(b *testing.B) {
	source := sourceCode(b)
	headless, _ := echoHome(b, source, "")
	headless.Serve()
	onScreen, _ := echoHome(b, source, "")
	onScreen.Console(160, 45).StopEmulating()
	serve, console := bridges(headless, "e__echo", sessions), bridges(onScreen, "e__echo", sessions)
	for _, work := range [][2]int{{1, 0}, {sessions, 0}, {1, 64 << 10}, {1, 1 << 20}} {
		r := inTurns(b, work[0], cut(source, work[1]), serve, console)
		row(fmt.Sprintf("%d sessions, %d KB", work[0], work[1]>>10), "serve %.0f/s; console %.0f/s = %.0f%%", r[0], r[1], 100*r[1]/r[0])
	}
}

func manyServers(b *testing.B, n int, args ...string) (config string) {
	for at := range n {
		config += rig.Table(fmt.Sprint("s", at), echoProgram(b), args...) + shared
	}
	return config
}

func BenchmarkScale(b *testing.B) {
	small, _ := echoHome(b, nil, "")
	small.Serve()
	large := rig.NewHome(b, manyServers(b, 100, "-tools", "48"))
	host := large.Serve()
	for n := range 100 {
		large.Server(fmt.Sprint("s", n), "state", "ready")
	}
	crowd := bridges(large, "s99__echo", 200)
	list := timed(50, func() {
		reply, err := crowd.sessions[0].exchange([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n"))
		must(b, err)
		if strings.Count(string(reply), `"inputSchema"`) != 5009 {
			b.Fatal("the list is not whole")
		}
	})
	r := inTurns(b, 1, nil, bridges(small, "e__echo", 1), crowd)
	row("100 servers, 5,000 tools, 200 sessions", "list %s; a call takes %.2f times as long; %d MB private",
		ms(list), r[0]/r[1], host.Memory(rig.PrivateMemory)>>20)
}

// shared gives all sessions one server process, as the peer does.
const shared = "shared = true\n"
