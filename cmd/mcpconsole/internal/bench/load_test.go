//go:build linux

// Package bench times the built binary beside a peer, a direct connection or another build. scripts/bench runs it.
package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func row(name, format string, args ...any) {
	fmt.Printf("  %-44s "+format+"\n", append([]any{name}, args...)...)
}

func echoProgram(b *testing.B) string {
	return rig.Build(b, "plain", "mcpconsole/cmd/mcpconsole/internal/echo")
}

// A session sends a line and returns the reply, which is valid until the next exchange.
type session interface {
	exchange(request []byte) ([]byte, error)
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` + "\n"
const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"

type stdioSession struct {
	*rig.Process
	in  io.WriteCloser
	out *bufio.Reader
}

func openStdio(h *rig.Home, cmd *exec.Cmd) *stdioSession {
	in, err := cmd.StdinPipe()
	must(h.T, err)
	replies, stdout, err := os.Pipe()
	must(h.T, err)
	defer stdout.Close()
	h.T.Cleanup(func() { replies.Close() })
	cmd.Stdout = stdout
	s := &stdioSession{h.Start(cmd), in, bufio.NewReaderSize(replies, 4<<20)}
	_, err = s.exchange([]byte(initialize + initialized))
	must(h.T, err)
	return s
}

func (s *stdioSession) exchange(request []byte) (reply []byte, err error) {
	if _, err := s.in.Write(request); err != nil {
		return nil, err
	}
	for reply, err = s.out.ReadSlice('\n'); wire.IsNotification(reply); {
		reply, err = s.out.ReadSlice('\n')
	}
	return reply, err
}

// httpSession writes its own requests, since net/http's client would take a third of the machine.
type httpSession struct {
	conn    net.Conn
	in      *bufio.Reader
	address *url.URL
	headers string
	body    bytes.Buffer
}

func openHTTP(b testing.TB, address, token string) *httpSession {
	s := &httpSession{headers: "Authorization: Bearer " + token + "\r\n"}
	s.address, _ = url.Parse(address)
	b.Cleanup(func() { s.conn.Close() })
	for _, line := range []string{initialize, initialized} {
		_, err := s.exchange([]byte(line))
		must(b, err)
	}
	return s
}

// redial opens a new connection. The peer closes connections that have been idle.
func (s *httpSession) redial() (err error) {
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, err = net.Dial("tcp", s.address.Host)
	s.in = bufio.NewReaderSize(s.conn, 64<<10)
	return err
}

func (s *httpSession) exchange(request []byte) ([]byte, error) {
	if s.conn == nil {
		if err := s.redial(); err != nil {
			return nil, err
		}
	}
	const format = "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n" +
		"Accept: application/json, text/event-stream\r\n%sContent-Length: %d\r\n\r\n%s"
	if _, err := fmt.Fprintf(s.conn, format, s.address.Path, s.address.Host, s.headers, len(request), request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(s.in, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if id := response.Header.Get("Mcp-Session-Id"); id != "" && !strings.Contains(s.headers, id) {
		s.headers += "Mcp-Session-Id: " + id + "\r\nMcp-Protocol-Version: 2025-11-25\r\n"
	}
	s.body.Reset()
	_, err = s.body.ReadFrom(response.Body)
	return s.body.Bytes(), err
}

func goRoot(b *testing.B) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(b, err)
	return strings.TrimSpace(string(root))
}

var lastID atomic.Int64

// call makes one call, and checks that the reply is its own and whole.
func call(s session, tool string, p *payload) error {
	id := lastID.Add(1)
	var arguments string
	var result []byte
	if p != nil {
		arguments, result = p.arguments(id), p.result
	}
	const format = `{"jsonrpc":"2.0","id":%d,"method":"tools/call",` +
		`"params":{"name":%q,"arguments":{"text":"call %[1]d."%[3]s}}}` + "\n"
	reply, err := s.exchange(fmt.Appendf(nil, format, id, tool, arguments))
	if err != nil {
		return err
	}
	before, text, found := bytes.Cut(reply, fmt.Appendf(nil, `"text":"call %d.`, id))
	if len(result) > 0 && bytes.HasPrefix(text, []byte(`"}`)) { // An image follows, in a block of its own.
		_, text, _ = bytes.Cut(text, []byte(`"data":"`))
	}
	after, whole := bytes.CutPrefix(text, result)
	ownID := fmt.Appendf(nil, `"id":%d`, id)
	if !found || !whole || !bytes.Contains(before, ownID) && !bytes.Contains(after, ownID) {
		return fmt.Errorf("call %d got %.300s", id, reply)
	}
	return nil
}

// A contender is a set of sessions that all reach the echo server in the same way.
type contender struct {
	name string
	// prefix comes before the name of each tool.
	prefix   string
	sessions []session
	// escapesHTML is true of a gateway that spells <, > and & as escapes.
	escapesHTML bool
}

func contend(name, prefix string, n int, open func() session) contender {
	c := contender{name: name, prefix: prefix}
	for range n {
		c.sessions = append(c.sessions, open())
	}
	return c
}

// A workload is a number of sessions that all call one tool, each with one call in flight.
type workload struct {
	sessions int
	tool     string
	payload  *payload
}

// rate is the calls a second.
func (c contender) rate(b *testing.B, work workload, period time.Duration) float64 {
	if c.escapesHTML && work.payload != nil {
		var escaped bytes.Buffer
		json.HTMLEscape(&escaped, work.payload.result)
		work.payload = &payload{work.payload.arguments, escaped.Bytes()}
	}
	tool := c.prefix + work.tool
	var calls atomic.Int64
	var calling sync.WaitGroup
	started := time.Now()
	for _, s := range c.sessions[:work.sessions] {
		calling.Go(func() {
			var err error
			if web, ok := s.(*httpSession); ok {
				err = web.redial()
			}
			for ; err == nil && time.Since(started) < period; calls.Add(1) {
				err = call(s, tool, work.payload)
			}
			if err != nil {
				b.Error(err)
			}
		})
	}
	calling.Wait()
	return float64(calls.Load()) / time.Since(started).Seconds()
}

// inTurns gives each contender's median rate over several rounds.
func inTurns(b *testing.B, work workload, contenders ...contender) (medians []float64) {
	const rounds = 5
	rates := make([][]float64, len(contenders))
	for range rounds {
		for at, c := range contenders {
			rates[at] = append(rates[at], c.rate(b, work, 500*time.Millisecond))
		}
	}
	for _, samples := range rates {
		medians = append(medians, quantile(samples, 0.5))
	}
	return medians
}

func quantile[T time.Duration | float64](samples []T, q float64) T {
	slices.Sort(samples)
	return samples[int(q*float64(len(samples)))]
}

// timed is the median time of some work.
func timed(runs int, work func()) time.Duration {
	var samples []time.Duration
	for range runs {
		started := time.Now()
		work()
		samples = append(samples, time.Since(started))
	}
	return quantile(samples, 0.5)
}

func ms(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprint(d.Round(time.Millisecond).Milliseconds(), " ms")
	}
	return fmt.Sprintf("%.3g ms", float64(d)/1e6)
}
