//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// soak makes calls, among which a few crash the server, are cancelled, or come from a new connection.
func soak(b *testing.B, h *rig.Home, calls int) (interrupted int64) {
	var failed atomic.Int64
	var calling sync.WaitGroup
	for worker := range sessions {
		calling.Go(func() {
			s := openStdio(h, h.Command("connect"))
			defer func() { s.in.Close() }()
			const special = `{"jsonrpc":"2.0","id":"%[1]s-%[2]d","method":"tools/call",` +
				`"params":{"name":"e__echo","arguments":{"%[1]s":true}}}` + "\n"
			const cancelAndPing = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"hang-%[2]d"}}` + "\n" +
				`{"jsonrpc":"2.0","id":"ping","method":"ping"}` + "\n"
			for n := 1; n <= calls/sessions; n++ {
				var err error
				switch {
				case worker == 0 && n%2000 == 0:
					_, err = s.exchange(fmt.Appendf(nil, special, "crash", n))
				case n%100 == 50:
					// The server may crash before the cancellation arrives, so the ping marks the end.
					reply, _ := s.exchange(fmt.Appendf(nil, special+cancelAndPing, "hang", n))
					if !bytes.Contains(reply, []byte(`"id":"ping"`)) {
						_, err = s.exchange(nil)
					}
				default:
					err = call(s, "e__echo", nil)
				}
				if err != nil && strings.Contains(err.Error(), "exit code 9") {
					failed.Add(1)
				} else if err != nil {
					b.Error(err)
					return
				}
				if n%5000 == 0 {
					s.in.Close()
					s = openStdio(h, h.Command("connect"))
				}
			}
		})
	}
	calling.Wait()
	return failed.Load()
}

func BenchmarkSoak(b *testing.B) {
	const calls, parts = 1_000_000, 4
	h, _ := echoHome(b, nil, "")
	// atRest counts what an idle host holds. SIGQUIT makes the host list its goroutines, and ends it.
	atRest := func(host *rig.Process) (descriptors, goroutines int) {
		rig.Eventually(b, "the sessions to end", func() bool { return len(h.Rows("sessions")) == 0 })
		h.Server("e", "state", "ready")
		time.Sleep(time.Second)
		descriptors = len(h.Glob(fmt.Sprintf("/proc/%d/fd/*", host.Pid)))
		host.Stop(syscall.SIGQUIT)
		return descriptors, strings.Count(host.Stderr.String(), "created by mcpconsole")
	}
	host := h.Serve()
	soak(b, h, sessions)
	descriptors, goroutines := atRest(host)

	host = h.Serve()
	var interrupted int64
	var memory []int
	started := time.Now()
	for range parts {
		interrupted += soak(b, h, calls/parts)
		memory = append(memory, host.Memory(rig.PrivateMemory)>>20)
	}
	took := time.Since(started)
	peak := host.Memory(rig.PeakResident) >> 20
	descriptorsAfter, goroutinesAfter := atRest(host)

	var recorded lineCounter
	audit := h.Command("audit", "--json")
	audit.Stdout = &recorded
	must(b, audit.Run())
	if missing := calls + sessions - int(recorded); missing != 0 || descriptorsAfter > descriptors || goroutinesAfter > goroutines {
		b.Errorf("%d records are missing, or something leaked", missing)
	}
	row("a million calls", "%s; %d ended by a crash; all recorded; private MB by quarter %v, resident peak %d; "+
		"descriptors %d to %d, goroutines %d to %d",
		took.Round(time.Second), interrupted, memory, peak, descriptors, descriptorsAfter, goroutines, goroutinesAfter)
	for _, query := range [][]string{{"--outcome", "error"}, {"--server", "e", "--since", "1h"}, {"slower:10s"}, {"no-such-text"}} {
		row("audit "+strings.Join(query, " "), "%s", ms(timed(3, func() { h.Run(append([]string{"audit"}, query...)...) })))
	}
}

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(bytes.Count(data, []byte("\n")))
	return len(data), nil
}
