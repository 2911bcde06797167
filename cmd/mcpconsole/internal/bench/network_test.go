//go:build linux

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// BenchmarkNetwork compares curl in the sandbox with a bare curl. The server is on loopback, where nothing hides the relay's cost.
func BenchmarkNetwork(b *testing.B) {
	block := make([]byte, 1<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		megabytes, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Length", fmt.Sprint(megabytes<<20))
		w.Header().Set("Connection", "close")
		for range megabytes {
			_, _ = w.Write(block)
		}
	}))
	defer server.Close()
	h := rig.NewHome(b, fmt.Sprintf("[approvals]\nauto_approve = ['system', 'write']\n[network]\nallow = [%q]", server.Listener.Addr()))
	h.Serve()
	s := openStdio(h, h.Command("connect"))
	compare := func(url string) (ours, bare float64) {
		words := []string{"-fsS", "-o", "/dev/null", url}
		line := "curl '" + strings.Join(words, "' '") + "'"
		one, other := beside(5, calling(b, s, "execute_command", rig.Object{"command": line}, `"success":true`), func() {
			must(b, h.Program(rig.Program(b, "curl"), words...).Run())
		})
		return one.Seconds(), other.Seconds()
	}
	for _, megabytes := range []float64{100, 1000} {
		ours, bare := compare(fmt.Sprint(server.URL, "/", megabytes))
		row(fmt.Sprint("a download of ", megabytes, " MiB"), "%.0f MiB/s; bare %.0f MiB/s; %.2f of its speed",
			megabytes/ours, megabytes/bare, bare/ours)
	}
	const connections = 500
	ours, bare := compare(fmt.Sprintf("%s/0?[1-%d]", server.URL, connections))
	row("a new connection for an empty reply", "%.0f µs; bare %.0f µs; %.2f times", ours*1e6/connections, bare*1e6/connections, ours/bare)
}
