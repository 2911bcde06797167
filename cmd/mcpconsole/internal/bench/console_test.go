//go:build linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// firstFrame opens the console, and returns how long it took to draw.
func firstFrame(h *rig.Home) time.Duration {
	started := time.Now()
	console := h.Console(160, 45)
	defer console.Stop(syscall.SIGTERM)
	return time.Since(started)
}

func BenchmarkFirstFrame(b *testing.B) {
	h := rig.NewHome(b, manyServers(b, 50))
	median := func() string {
		var samples []time.Duration
		for range 9 {
			samples = append(samples, firstFrame(h))
		}
		return ms(quantile(samples, 0.5))
	}
	first := firstFrame(h)
	row("first frame, 50 servers", "%s (the very first run, %s)", median(), ms(first))
	h.Serve()
	row("first frame, attaching to them", "%s", median())
}

// cpu is the time that a process has spent running.
func cpu(b *testing.B, h *rig.Home, p *rig.Process) (total time.Duration) {
	for _, path := range h.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Pid)) {
		var ran time.Duration
		_, err := fmt.Sscanf(h.Read(path), "%d", &ran)
		must(b, err)
		total += ran
	}
	return total
}

func privateMB(p *rig.Process) float64 { return float64(p.Memory(rig.PrivateMemory)) / 1e6 }

// idle lets a host come to rest, and says what it then takes.
func idle(b *testing.B, h *rig.Home, host *rig.Process) string {
	const period = 10 * time.Second
	time.Sleep(3 * time.Second)
	before := cpu(b, h, host)
	time.Sleep(period)
	return fmt.Sprintf("%.1f MB private, %.2f%% of a core", privateMB(host), 100*float64(cpu(b, h, host)-before)/float64(period))
}

func BenchmarkIdle(b *testing.B) {
	for _, mode := range []string{"serve", "console"} {
		h := rig.NewHome(b, manyServers(b, 10, "-tools", "10"))
		var host *rig.Process
		if mode == "serve" {
			host = h.Serve()
		} else {
			host = h.Console(160, 45).Process
		}
		bridge := openStdio(h, h.Command("connect"))
		must(b, call(bridge, "s9__echo", nil))
		row("idle, 10 servers, "+mode, "%s; the bridge %.1f MB private", idle(b, h, host), privateMB(bridge.Process))
	}
}

func BenchmarkFlood(b *testing.B) {
	const samples = 200
	h := rig.NewHome(b, rig.Table("loud", echoProgram(b), "-flood", "100000"))
	console := h.Console(160, 45)
	client := openStdio(h, h.Command("connect"))
	console.Shows("INFO request")
	var keys, prompts []time.Duration
	measure := func(into *[]time.Duration, act func(), text string) {
		time.Sleep(time.Duration(20+len(*into)%17) * time.Millisecond) // The pause varies, to stay out of step with the frames.
		started := time.Now()
		act()
		console.Shows(text)
		*into = append(*into, time.Since(started))
	}
	console.Type("/")
	for n := range samples {
		typed := "qz" + string(rune('a'+n%26))
		measure(&keys, func() { console.Type(typed) }, typed)
		console.Type("\x7f\x7f\x7f")
		console.Hides(typed)
	}
	console.Type("\r")
	for n := range samples {
		marker := fmt.Sprintf("prompt-%d.", n)
		send := func(format string) {
			_, err := fmt.Fprintf(client.in, format+"\n", n, marker)
			must(b, err)
		}
		measure(&prompts, func() {
			send(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"loud__write","arguments":{"text":%q}}}`)
		}, "wants to call")
		send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d,"reason":%q}}`)
		console.Hides("wants to call")
	}
	console.Stop(syscall.SIGTERM)
	log, err := os.ReadFile(h.Glob(h.State() + "/logs/loud*.log")[0])
	must(b, err)
	stalls := regexp.MustCompile(`stall=(\d+ms)`).FindAllSubmatch(log[max(0, len(log)-4096):], -1)
	row("under 100,000 log lines a second", "p99 key %s, prompt %s; the server's longest write %s",
		ms(quantile(keys, 0.99)), ms(quantile(prompts, 0.99)), strings.Replace(string(stalls[len(stalls)-1][1]), "ms", " ms", 1))
}
