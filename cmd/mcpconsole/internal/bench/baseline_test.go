//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// A build is one binary of mcpconsole, running as a host of the echo server.
type build struct {
	home         *rig.Home
	host         *rig.Process
	connect, web contender
}

func startBuild(b *testing.B, binary string, source []byte) build {
	h, _ := echoHome(b, source, "tools = { write = \"allow\" }\n[http]\nlisten = \"127.0.0.1:0\"")
	h.Binary = binary
	host := h.Serve()
	address := host.Says("listening at ")
	token := strings.TrimSpace(h.Run("token", "bench"))
	web := contend("e__echo", sessions, func() session { return openHTTP(b, address, token) })
	return build{h, host, bridges(h, "e__echo", sessions), web}
}

// A sample is the result of calling one build for a while.
type sample struct {
	rate       float64 // calls a second
	cpuPerCall float64 // the host's, in microseconds
}

func (u build) sample(b *testing.B, via contender, sessions int, result []byte) sample {
	started, cpuBefore := time.Now(), cpu(b, u.home, u.host)
	rate := via.rate(b, sessions, result, 200*time.Millisecond)
	calls := rate * time.Since(started).Seconds()
	return sample{rate, float64((cpu(b, u.home, u.host) - cpuBefore).Microseconds()) / calls}
}

// compareCalls samples the two builds in turns, and prints their medians.
func compareCalls(name string, baseline, current func() sample) {
	const rounds = 15
	var rates, cpus [2][]float64
	for range rounds {
		for at, take := range []func() sample{baseline, current} {
			s := take()
			rates[at] = append(rates[at], s.rate)
			cpus[at] = append(cpus[at], s.cpuPerCall)
		}
	}
	row(name, "calls a second %s; the host's µs of CPU a call %s", change(rates), change(cpus))
}

// change describes the medians of the baseline's samples and the current build's, with their ratio.
func change(samples [2][]float64) string {
	before, after := quantile(samples[0], 0.5), quantile(samples[1], 0.5)
	return fmt.Sprintf("%.1f to %.1f = %.2fx", before, after, after/before)
}

// BenchmarkBaseline compares the binary that $BASELINE names with the current build.
func BenchmarkBaseline(b *testing.B) {
	binaries := [2]string{os.Getenv("BASELINE"), rig.Binary(b)}
	if binaries[0] == "" {
		b.Skip("set BASELINE to the path of a binary to compare with")
	}
	source := sourceCode(b)
	builds := [2]build{startBuild(b, binaries[0], source), startBuild(b, binaries[1], source)}
	compare := func(b *testing.B, name string, work workload, via func(build) contender) {
		result := cut(source, work.size)
		sampler := func(u build) func() sample {
			return func() sample { return u.sample(b, via(u), work.sessions, result) }
		}
		compareCalls(name, sampler(builds[0]), sampler(builds[1]))
	}
	for _, work := range workloads {
		b.Run(work.name, func(b *testing.B) {
			compare(b, work.name+", connect", work, func(u build) contender { return u.connect })
			compare(b, work.name+", HTTP", work, func(u build) contender { return u.web })
			row(work.name+", private memory", "%.1f to %.1f MB", privateMB(builds[0].host), privateMB(builds[1].host))
		})
	}
	b.Run("writes", func(b *testing.B) {
		compare(b, "writes, each committed first", workload{sessions: 1}, func(u build) contender {
			return contender{"e__write", u.connect.sessions}
		})
	})
	b.Run("shell", func(b *testing.B) {
		cat := func(u build) func() {
			return calling(b, u.connect.sessions[0], "execute_read_command", rig.Object{"command": "cat notes.txt"}, `"success":true`)
		}
		before, after := beside(500, cat(builds[0]), cat(builds[1]))
		row("cat", "%s to %s = %.2fx", ms(before), ms(after), float64(after)/float64(before))
	})
	b.Run("first-frame", func(b *testing.B) {
		homes := [2]*rig.Home{rig.NewHome(b, manyServers(b, 50)), rig.NewHome(b, manyServers(b, 50))}
		var samples [2][]float64
		for range 9 {
			for at, h := range homes {
				h.Binary = binaries[at]
				samples[at] = append(samples[at], firstFrame(h).Seconds()*1000)
			}
		}
		row("first frame, 50 servers", "ms %s", change(samples))
	})
}
