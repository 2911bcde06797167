//go:build linux

package bench

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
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

// gatewayHome also serves HTTP at an address, and lets the echo server write. Its project is a git repository of Go source.
func gatewayHome(b *testing.B, texts *corpus, address string) (h *rig.Home, echo []string) {
	h, echo = echoHome(b, texts.data, fmt.Sprintf("tools = { write = \"allow\" }\n[http]\nlisten = %q", address))
	must(b, os.CopyFS(h.Work, os.DirFS(filepath.Join(goRoot(b), "src/net"))))
	must(b, h.Program("git", "init", "--quiet").Run())
	return h, echo
}

func bridges(h *rig.Home, server string, n int) contender {
	return contend("connect", server+"__", n, func() session { return openStdio(h, h.Command("connect")) })
}

func npmPeer(b *testing.B, h *rig.Home, echo []string) contender {
	address := freeAddress(b)
	host, port, _ := net.SplitHostPort(address)
	args := append([]string{"--host", host, "--port", port, "--server", "stream", "--no-eventStore", "--"}, echo...)
	h.Start(h.Program(rig.Program(b, "mcp-proxy"), args...))
	awaitListener(b, address)
	peer := contend("npm peer", "", sessions, func() session { return openHTTP(b, "http://"+address+"/mcp", "") })
	peer.rate(b, workload{sessions, "echo", nil}, 5*time.Second) // This lets its JIT compiler warm up.
	return peer
}

// goPeer runs a build of github.com/TBXark/mcp-proxy.
func goPeer(b *testing.B, h *rig.Home, echo []string, binary string) contender {
	address := freeAddress(b)
	settings := wire.Encode(wire.Fields{
		"mcpProxy":   wire.Fields{"baseURL": "http://" + address, "addr": address, "name": "peer", "version": "1", "type": "streamable-http"},
		"mcpServers": wire.Fields{"e": wire.Fields{"command": echo[0], "args": echo[1:]}},
	})
	h.Start(h.Program(binary, "-config", h.Write("peer.json", string(settings)))).Says("All clients initialized")
	awaitListener(b, address)
	peer := contend("Go peer", "", sessions, func() session { return openHTTP(b, "http://"+address+"/e/mcp", "") })
	peer.escapesHTML = true
	return peer
}

// eachWorkload runs a benchmark for small results, for large ones of some kinds of text, and for a tool that is allowed to write.
// That tool writes nothing, or a file in the directory that run names.
func eachWorkload(b *testing.B, texts *corpus, kinds []string, run func(b *testing.B, name string, in func(dir string) workload)) {
	for _, n := range []int{1, sessions} {
		add := func(name, tool string, p func(dir string) *payload) {
			name = fmt.Sprint(name, "-", n)
			b.Run(name, func(b *testing.B) { run(b, name, func(dir string) workload { return workload{n, tool, p(dir)} }) })
		}
		add("small", "echo", func(string) *payload { return nil })
		for _, kind := range kinds {
			add("64KB-"+kind, "echo", func(string) *payload { return texts.read(kind, 64<<10) })
			add("1MB-"+kind, "echo", func(string) *payload { return texts.read(kind, largest) })
		}
		add("write-nothing", "write", func(string) *payload { return nil })
		add("write-file", "write", texts.write)
	}
}

// BenchmarkCalls gives rates as multiples of the npm peer's. $GO_PEER may name the binary of a second peer.
func BenchmarkCalls(b *testing.B) {
	texts := newCorpus(b)
	address := freeAddress(b)
	h, echo := gatewayHome(b, texts, address)
	h.Serve()
	token := strings.TrimSpace(h.Run("token", "bench", "--project", h.Work))
	contenders := []contender{
		npmPeer(b, h, echo),
		bridges(h, "e", sessions),
		contend("HTTP", "e__", sessions, func() session { return openHTTP(b, "http://"+address+"/mcp", token) }),
		contend("direct", "", sessions, func() session { return openStdio(h, h.Program(echo[0], echo[1:]...)) }),
		// This does no work of its own, so it shows what any program between a client and a server must cost.
		contend("cat", "", sessions, func() session {
			const relay = `exec 2>/dev/null; cat | "$@" | cat` // The rig would wait for a cat that still held its stderr.
			return openStdio(h, h.Program("sh", append([]string{"-c", relay, "sh"}, echo...)...))
		}),
	}
	if binary := os.Getenv("GO_PEER"); binary != "" {
		contenders = append(contenders, goPeer(b, h, echo, binary))
	}
	eachWorkload(b, texts, texts.kinds, func(b *testing.B, name string, in func(dir string) workload) {
		rates := inTurns(b, in(h.Work), contenders...)
		figures := []string{fmt.Sprintf("%s %.0f/s", contenders[0].name, rates[0])}
		for at := 1; at < len(rates); at++ {
			figures = append(figures, fmt.Sprintf("%s %.0f/s = %.2fx", contenders[at].name, rates[at], rates[at]/rates[0]))
		}
		row(name, "%s", strings.Join(figures, "; "))
	})
	b.Run("write-flush", func(b *testing.B) { row("one flush, which each write waits for", "%s", ms(flushTime(b, h.Root))) })
}

// flushTime is how long the disk of a directory takes to store a page, in a file that does not grow. No checkpoint can be faster.
func flushTime(b *testing.B, dir string) time.Duration {
	file, err := os.CreateTemp(dir, "flush")
	must(b, err)
	defer file.Close()
	page := make([]byte, 4096)
	return timed(1000, func() {
		_, err := file.WriteAt(page, 0)
		must(b, errors.Join(err, syscall.Fdatasync(int(file.Fd()))))
	})
}

func BenchmarkOnScreen(b *testing.B) {
	texts := newCorpus(b)
	headless, _ := echoHome(b, texts.data, "")
	headless.Serve()
	onScreen, _ := echoHome(b, texts.data, "")
	onScreen.Console(160, 45).StopEmulating()
	serve, console := bridges(headless, "e", sessions), bridges(onScreen, "e", sessions)
	for _, work := range [][2]int{{1, 0}, {sessions, 0}, {1, 64 << 10}, {1, largest}} {
		r := inTurns(b, workload{work[0], "echo", texts.read("Go", work[1])}, serve, console)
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
	crowd := bridges(large, "s99", 200)
	list := timed(50, func() {
		reply, err := crowd.sessions[0].exchange([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n"))
		must(b, err)
		if strings.Count(string(reply), `"inputSchema"`) != 5009 {
			b.Fatal("the list is not whole")
		}
	})
	r := inTurns(b, workload{1, "echo", nil}, bridges(small, "e", 1), crowd)
	row("100 servers, 5,000 tools, 200 sessions", "list %s; a call takes %.2f times as long; %d MB private",
		ms(list), r[0]/r[1], host.Memory(rig.PrivateMemory)>>20)
}

// shared gives all sessions one server process, as the peer does.
const shared = "shared = true\n"
