package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

func TestEveryLegacyTransport(t *testing.T) {
	for name, handle := range map[string]func(func(*http.Request) *mcp.Server) http.Handler{
		"events": func(s func(*http.Request) *mcp.Server) http.Handler { return mcp.NewStreamableHTTPHandler(s, nil) },
		"json": func(s func(*http.Request) *mcp.Server) http.Handler {
			return mcp.NewStreamableHTTPHandler(s, &mcp.StreamableHTTPOptions{JSONResponse: true})
		},
		"old": func(s func(*http.Request) *mcp.Server) http.Handler { return mcp.NewSSEHandler(s, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			get := sdkServer(tools{"ask": func(ctx context.Context, r *mcp.CallToolRequest) string {
				return fmt.Sprint(r.Session.Ping(ctx, nil))
			}})
			server := get(nil)
			p := connectTo(t, listen(t, handle(get))).initialize()
			if text := strings.Repeat("é", 1<<20); p.tool("echo", `{"text":"`+text+`"}`) != text {
				t.Error("a long result changed")
			}

			asked := make(chan string)
			go func() { asked <- p.tool("ask", "{}") }()
			request := p.awaitMethod("ping")
			// Only a response that is an event stream can carry the request, and so tie it to its call.
			var cause int64
			if name == "events" {
				cause = 3
			}
			if request.cause != cause {
				t.Errorf("the server's request has the cause %d", request.cause)
			}
			reply := wire.Frame{ID: []byte(request.Get("id").Raw)}.Line()
			if err := p.Send(t.Context(), Message{Frame: reply, Revision: p.revision}); err != nil || <-asked != "<nil>" {
				t.Errorf("answering the server: %v", err)
			}

			server.RemoveTools("ask")
			if change := p.awaitMethod("notifications/tools/list_changed"); change.cause != 0 {
				t.Errorf("a change has the cause %d", change.cause)
			}

			session := slices.Collect(server.Sessions())[0]
			p.Close()
			_ = session.Wait() // This returns only if the server was told.
			if err := p.ping(); !errors.Is(err, errClosed) || len(p.lost) > 0 {
				t.Errorf("after Close: %v, lost %d times", err, len(p.lost))
			}
		})
	}
}

func TestASessionThatTheServerEndsIsLostOnce(t *testing.T) {
	for _, old := range []bool{false, true} {
		get := sdkServer(nil)
		var handler http.Handler = mcp.NewStreamableHTTPHandler(get, nil)
		if old {
			handler = mcp.NewSSEHandler(get, nil)
		}
		p := connectTo(t, listen(t, handler)).initialize()
		p.tool("echo", "{}")
		for session := range get(nil).Sessions() {
			session.Close()
		}
		lost := <-p.lost // The loss is noticed with no call in flight.
		if err := p.ping(); !errors.Is(err, lost) || len(p.lost) > 0 {
			t.Errorf("lost with %v, then %v", lost, err)
		}
	}
}

func TestAStreamThatTheServerClosesIsResumed(t *testing.T) {
	var runs atomic.Int64
	resumed := make(chan bool, 8)
	handler := mcp.NewStreamableHTTPHandler(sdkServer(tools{"slow": func(_ context.Context, r *mcp.CallToolRequest) string {
		r.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 20 * time.Millisecond})
		<-resumed
		return fmt.Sprint("run ", runs.Add(1))
	}}), &mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)})
	p := connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Last-Event-ID") != "" {
			resumed <- true
		}
		handler.ServeHTTP(w, r)
	}))).initialize()
	if reply := p.call("tools/call", `{"name":"slow"}`); reply.Get("result.content.0.text").Str != "run 1" || reply.cause != 2 {
		t.Error(reply)
	}
}

func modernHandler(extra tools) http.Handler {
	return mcp.NewStreamableHTTPHandler(sdkServer(extra), &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
}

func TestModernHeadersAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan bool)
	p := connectTo(t, listen(t, modernHandler(tools{"hang": func(ctx context.Context, _ *mcp.CallToolRequest) string {
		cancel()
		<-ctx.Done()
		close(stopped)
		return ""
	}})))
	p.revision = wire.Modern
	if reply := p.call("server/discover", "{}"); !strings.Contains(reply.Get("result.supportedVersions").Raw, wire.Modern) {
		t.Error(reply)
	}
	const arguments = `{"text":"hi","region":" 世界\r\n"}`
	if reply := p.call("tools/call", `{"name":"echo","arguments":`+arguments+`}`); reply.Get("error.code").Int() != wire.CodeHeaderMismatch {
		t.Errorf("with no bindings: %s", reply)
	}
	p.bindings, _ = mcphttp.ParamsOf([]byte(echoSchema))
	if got := p.tool("echo", arguments); got != "hi" {
		t.Errorf("with bindings: %q", got)
	}
	if _, err := p.send(ctx, "tools/call", `{"name":"hang"}`); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	<-stopped
}

func TestConnectionsAreKeptForManyCallsAtOnce(t *testing.T) {
	const calls = 200
	var arrived sync.WaitGroup
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(modernHandler(tools{"meet": func(context.Context, *mcp.CallToolRequest) string {
		arrived.Done()
		arrived.Wait()
		return "met"
	}}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	p := connectTo(t, server.URL)
	p.revision = wire.Modern
	for range 3 {
		var round sync.WaitGroup
		arrived.Add(calls)
		for range calls {
			round.Go(func() {
				if got := p.tool("meet", "{}"); got != "met" {
					t.Error(got)
				}
			})
		}
		round.Wait()
	}
	if got := connections.Load(); got >= 2*calls {
		t.Errorf("%d connections", got)
	}
}
