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

func startBuild(b *testing.B, binary string, texts *corpus) build {
	h, _ := gatewayHome(b, texts, "127.0.0.1:0")
	h.Binary = binary
	host := h.Serve()
	address := host.Says("listening at ")
	token := strings.TrimSpace(h.Run("token", "bench"))
	web := contend("HTTP", "e__", sessions, func() session { return openHTTP(b, address, token) })
	return build{h, host, bridges(h, "e", sessions), web}
}

// A sample is the result of calling one build for a while.
type sample struct {
	rate       float64 // calls a second
	cpuPerCall float64 // the host's, in microseconds
}

func (u build) sample(b *testing.B, via contender, work workload) sample {
	started, cpuBefore := time.Now(), cpu(b, u.home, u.host)
	rate := via.rate(b, work, 200*time.Millisecond)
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
	texts := newCorpus(b)
	builds := [2]build{startBuild(b, binaries[0], texts), startBuild(b, binaries[1], texts)}
	eachWorkload(b, texts, texts.kinds[:1], func(b *testing.B, name string, in func(dir string) workload) {
		sampler := func(u build, via contender) func() sample {
			return func() sample { return u.sample(b, via, in(u.home.Work)) }
		}
		compareCalls(name+", connect", sampler(builds[0], builds[0].connect), sampler(builds[1], builds[1].connect))
		compareCalls(name+", HTTP", sampler(builds[0], builds[0].web), sampler(builds[1], builds[1].web))
		row(name+", private memory", "%.1f to %.1f MB", privateMB(builds[0].host), privateMB(builds[1].host))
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
