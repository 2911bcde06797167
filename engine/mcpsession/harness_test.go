package mcpsession

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/gate"
	"mcpconsole/engine/record"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/servers/serverstest"
	"mcpconsole/engine/wire"
)

type noAudit struct{}

func (noAudit) Commit(record.Call, record.Decision) error { return nil }
func (noAudit) Call(record.Call)                          {}
func (noAudit) Decision(record.Decision)                  {}
func (noAudit) Alert(record.Alert)                        {}
func (noAudit) Connection(record.Connection)              {}
func (noAudit) Session(record.Session)                    {}

// A fixture hosts one server, m, whose requests the test answers.
type fixture struct {
	*serverstest.Host
	t        *testing.T
	gate     *gate.Gate
	sessions *Sessions
}

const program = "[mcp.m]\ncommand = 'x'\nshared = true\n"

func withSessions(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{Host: serverstest.NewHost(t), t: t}
		var err error
		f.gate, err = gate.Open(t.Context(), gate.Options{
			Policy: f.Policy, Audit: noAudit{}, Changes: &f.Changes, Report: func(string) {}, Attended: func(context.Context) bool { return true },
		})
		if err != nil {
			t.Fatal(err)
		}
		f.sessions = New(Options{Policy: f.Policy, Gate: f.gate, Servers: f.Set, Changes: &f.Changes, Perform: f.perform})
		f.ListChanged = f.sessions.ListChanged
		f.Notify = f.sessions.Notify
		defer f.sessions.Close()
		f.Configure(program)
		test(f)
	})
}

// perform has only those of the engine's stages that a session takes part in.
func (f *fixture) perform(c *Call) {
	go func() {
		if err := f.send(c); err != nil {
			c.Fail(gate.OutcomeOf(err), err)
		}
	}()
}

func (f *fixture) send(c *Call) error {
	if err := c.gated.WaitOutPause(c.ctx); err != nil {
		return err
	}
	if err := c.FindProject(true); err != nil {
		return err
	}
	if err := c.Route(true); err != nil {
		return err
	}
	action, work, err := c.Prepare(f.Policy())
	if err != nil {
		return err
	}
	plan, err := f.Policy().Judge(c.gated.Session().Standing(), action)
	if err != nil {
		return err
	}
	if _, err := c.gated.Authorize(c.ctx, gate.Request{Plan: plan, Round: c.Round()}); err != nil {
		return err
	}
	if err := c.AwaitTurn(true); err != nil {
		return err
	}
	c.Send(Approved{Plan: &plan, Work: &work, Replied: func(reply wire.Frame) { c.Finish(record.OK, &reply) }})
	return nil
}

func (f *fixture) backend() *serverstest.Backend { return f.Backends("m")[len(f.Backends("m"))-1] }

// speakModern restarts the server as one of the modern era.
func (f *fixture) speakModern() {
	f.Launch = func(b *serverstest.Backend) error {
		b.About.Revision = wire.Modern
		return nil
	}
	f.Configure(program + "args = ['modern']")
}

// received returns the nth request that reached the server, counting from 1.
func (f *fixture) received(n int) *servers.Request {
	f.t.Helper()
	synctest.Wait()
	requests := f.backend().Requests()
	if len(requests) < n {
		f.t.Fatalf("the server has had %d requests, want %d", len(requests), n)
	}
	return requests[n-1]
}

func (f *fixture) reply(n int, result string) {
	f.t.Helper()
	f.received(n).Caller.Reply(wire.Frame{Body: wire.Members([]byte(result))})
	synctest.Wait()
}

// A peer is a client, and the Stream on which it hears everything.
type peer struct {
	*Session
	t *testing.T
	// meta is what a modern client adds to the params of each request.
	meta string

	mu    sync.Mutex
	lines []string
}

func (f *fixture) open(options SessionOptions) *peer {
	p := &peer{t: f.t}
	options.Push = p.Send
	var err error
	if p.Session, err = f.sessions.Open(options); err != nil {
		f.t.Fatal(err)
	}
	return p
}

func (f *fixture) legacyClient() *peer {
	p := f.open(SessionOptions{})
	p.request(0, "initialize", `"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"old"}`)
	p.expect("result.protocolVersion", "2025-11-25")
	return p
}

func (f *fixture) modernClient() *peer {
	p := f.open(SessionOptions{})
	p.meta = fmt.Sprintf(`"_meta":{%q:%q,%q:{"elicitation":{}}}`, wire.MetaRevision, wire.Modern, wire.MetaCapabilities)
	return p
}

func (p *peer) Send(line []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if line != nil {
		p.lines = append(p.lines, string(line))
	}
}

func (p *peer) Finish(line []byte) { p.Send(line) }

func (p *peer) say(line string) {
	p.Receive(wire.ParseMessage([]byte(line)), p)
	synctest.Wait()
}

// request sends the given members as params.
func (p *peer) request(id int, method, members string) {
	p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, strings.Trim(members+","+p.meta, ",")))
}

func (p *peer) call(id int, tool string) {
	p.request(id, wire.MethodCallTool, fmt.Sprintf(`"name":%q,"arguments":{"n":%d}`, tool, id))
}

func (p *peer) takeLines() []string {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	lines := p.lines
	p.lines = nil
	return lines
}

// expect takes the one line that has come, and checks that the value at a path in it holds some text.
func (p *peer) expect(path, text string) gjson.Result {
	p.t.Helper()
	lines := p.takeLines()
	if len(lines) != 1 || !strings.Contains(gjson.Get(lines[0], path).Raw, text) {
		p.t.Fatalf("got %q, want one line with %q at %s", lines, text, path)
	}
	return gjson.Parse(lines[0])
}

func (p *peer) expectNothing() {
	p.t.Helper()
	if lines := p.takeLines(); lines != nil {
		p.t.Fatalf("got %q, want nothing", lines)
	}
}
