//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// A sink is a collector that only counts, since a team's collector does its work on another machine.
type sink struct {
	*httptest.Server
	spans, bytes atomic.Int64
}

func newSink(b *testing.B) *sink {
	s := &sink{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if unzipped, err := gzip.NewReader(r.Body); err == nil {
			body, _ := io.ReadAll(unzipped) // A request that is cut short leaves the count short.
			s.spans.Add(int64(bytes.Count(body, []byte(`"startTimeUnixNano"`))))
			s.bytes.Add(r.ContentLength)
		}
	}))
	b.Cleanup(s.Close)
	return s
}

func exportTo(url string) string { return fmt.Sprintf("[export]\notlp = %q\n", url) }

// cpuTime is what a process has used so far, in user and system mode.
func cpuTime(b *testing.B, p *rig.Process) (used time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
	must(b, err)
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:13] {
		ticks, err := strconv.Atoi(field)
		must(b, err)
		used += time.Duration(ticks) * tick
	}
	return used
}

// BenchmarkExportCalls runs one host at a time, for several of the export's rounds, so that no host sends in another's turn.
func BenchmarkExportCalls(b *testing.B) {
	const rounds, period = 3, 4 * time.Second
	names := []string{"export off", "export on", "the collector is dead"}
	settings := []string{"", exportTo(newSink(b).URL), exportTo("http://" + freeAddress(b))}
	for _, n := range []int{1, sessions} {
		rates := make([][]float64, len(names))
		for range rounds {
			for at, more := range settings {
				h, _ := echoHome(b, nil, more)
				host := h.Serve()
				rates[at] = append(rates[at], bridges(h, "e", n).rate(b, workload{n, "echo", nil}, period))
				host.Stop(syscall.SIGTERM)
			}
		}
		for at, name := range names {
			rate := quantile(rates[at], 0.5)
			row(fmt.Sprintf("small-%d, %s", n, name), "%.0f calls a second; %.2f times", rate, rate/quantile(rates[0], 0.5))
		}
	}
}

// BenchmarkExportBacklog stores calls while the collector is dead, and times a new host that only sends them.
func BenchmarkExportBacklog(b *testing.B) {
	for _, calls := range []int64{20_000, 200_000} {
		dead := exportTo("http://" + freeAddress(b))
		h, _ := echoHome(b, nil, dead)
		host := h.Serve()
		s := openStdio(h, h.Command("connect"))
		for range calls {
			must(b, call(s, "e__echo", nil))
		}
		serving := cpuTime(b, host) / time.Duration(calls)
		host.Stop(syscall.SIGTERM)

		collector := newSink(b)
		h.Configure(exportTo(collector.URL))
		started := time.Now()
		host = h.Serve()
		rig.Eventually(b, "the backlog", func() bool { return collector.spans.Load() >= calls })
		rate := float64(calls) / time.Since(started).Seconds()
		row(fmt.Sprintf("a backlog of %d calls", calls), "%.0f a second; for each, %v of CPU (serving it took %v) and %d bytes; peak %d MB",
			rate, cpuTime(b, host)/time.Duration(calls), serving, collector.bytes.Load()/calls, host.Memory(rig.PeakResident)>>20)
		host.Stop(syscall.SIGTERM)
	}
}
