package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"mcpconsole/engine/config"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

// A peer is a minimal MCP client around a Conn.
type peer struct {
	*Conn
	t        testing.TB
	revision string
	bindings mcphttp.Params
	lastID   atomic.Int64
	lost     chan error

	framesMu sync.Mutex
	frames   []received
}

type received struct {
	gjson.Result
	cause int64
}

func connect(t testing.TB, server config.Server, home config.Home) *peer {
	p := &peer{t: t, lost: make(chan error, 2)}
	p.Conn = New(Options{Server: server, Home: home, Lost: func(err error) { p.lost <- err }, Receive: func(frame []byte, cause int64) {
		p.framesMu.Lock()
		defer p.framesMu.Unlock()
		p.frames = append(p.frames, received{gjson.ParseBytes(frame), cause})
	}})
	t.Cleanup(p.Close)
	return p
}

func connectTo(t testing.TB, url string) *peer {
	return connect(t, config.Server{Name: "docs", URL: url}, config.Home{State: t.TempDir()})
}

func listen(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (p *peer) send(ctx context.Context, method, params string) (id int64, err error) {
	frame := wire.Frame{Method: method, Body: wire.Members([]byte(params))}
	if p.revision == wire.Modern {
		frame.Body = frame.Body.With("_meta", wire.Encode(wire.Fields{wire.MetaRevision: wire.Modern, wire.MetaCapabilities: wire.Fields{}}))
	}
	if !strings.HasPrefix(method, "notifications/") {
		id = p.lastID.Add(1)
		frame.ID = wire.Encode(id)
	}
	message := Message{Frame: frame.Line(), ID: id, Method: method, Params: frame.Body.JSON(), Revision: p.revision, Bindings: p.bindings}
	return id, p.Send(ctx, message)
}

func (p *peer) ping() error {
	_, err := p.send(context.Background(), "ping", "{}")
	return err
}

func (p *peer) call(method, params string) received {
	id, err := p.send(context.Background(), method, params)
	if err != nil {
		p.t.Errorf("%s: %v", method, err)
		return received{}
	}
	return p.await(func(r received) bool { return r.Get("id").Int() == id && !r.Get("method").Exists() })
}

func (p *peer) tool(name, arguments string) string {
	return p.call("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments)).Get("result.content.0.text").Str
}

func (p *peer) await(wanted func(received) bool) received {
	for seen, deadline := 0, time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		p.framesMu.Lock()
		frames := p.frames
		p.framesMu.Unlock()
		for ; seen < len(frames); seen++ {
			if wanted(frames[seen]) {
				return frames[seen]
			}
		}
	}
	p.t.Error("the frame never came")
	return received{}
}

func (p *peer) awaitMethod(method string) received {
	return p.await(func(r received) bool { return r.Get("method").Str == method })
}

const initializeParams = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`

func (p *peer) initialize() *peer {
	p.revision = p.call("initialize", initializeParams).Get("result.protocolVersion").Str
	if _, err := p.send(context.Background(), "notifications/initialized", "{}"); err != nil || p.revision == "" {
		p.t.Fatalf("revision %q, %v", p.revision, err)
	}
	return p
}

const echoSchema = `{"type":"object","properties":{"text":{"type":"string"},"region":{"type":"string","x-mcp-header":"Region"}}}`

// sdkServer has a tool "echo", and whatever a test adds.
func sdkServer(tools map[string]func(context.Context, *mcp.CallToolRequest) string) func(*http.Request) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, nil)
	add := func(name string, run func(context.Context, *mcp.CallToolRequest) string) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(echoSchema)}
		server.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, r)}}}, nil
		})
	}
	add("echo", func(_ context.Context, r *mcp.CallToolRequest) string {
		return gjson.GetBytes(r.Params.Arguments, "text").Str
	})
	for name, run := range tools {
		add(name, run)
	}
	return func(*http.Request) *mcp.Server { return server }
}

type tools = map[string]func(context.Context, *mcp.CallToolRequest) string

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v; want an error with %q", err, part)
	}
}
