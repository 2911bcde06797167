//go:build unix

package main

import (
	"context"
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

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// A forgetful is a legacy server at a URL, whose sessions a test can wipe.
type forgetful struct {
	t   *testing.T
	sse bool
	// refuse, if set, answers a request in a session that is gone. The server then has no stream that would show the loss sooner.
	refuse func(http.ResponseWriter)
	site   *httptest.Server
	// runs counts the calls that have run, and afterRun is called by each.
	runs     atomic.Int64
	afterRun atomic.Pointer[func()]

	mu      sync.Mutex
	server  *mcp.Server
	handler http.Handler
	// methods are those that this life of the server has been sent.
	methods []string
}

func (f *forgetful) forget() {
	server := mcp.NewServer(&mcp.Implementation{Name: "r", Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	server.AddResource(&mcp.Resource{URI: "r://note", Name: "note"}, nil)
	server.AddTool(&mcp.Tool{Name: "count", InputSchema: object{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			run := f.runs.Add(1)
			if after := f.afterRun.Swap(nil); after != nil {
				(*after)()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("run ", run)}}}, nil
		})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "server/discover" {
				return nil, fmt.Errorf("unknown method %s", method)
			}
			f.mu.Lock()
			f.methods = append(f.methods, method)
			f.mu.Unlock()
			return next(ctx, method, request)
		}
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.server = server
	f.methods = nil
	f.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	if f.sse {
		f.handler = mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)
	}
}

func (f *forgetful) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	handler := f.handler
	sessions := slices.Collect(f.server.Sessions())
	f.mu.Unlock()
	id := r.Header.Get("Mcp-Session-Id")
	switch known := slices.ContainsFunc(sessions, func(s *mcp.ServerSession) bool { return s.ID() == id }); {
	case f.refuse != nil && r.Method == http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case f.refuse != nil && id != "" && !known:
		f.refuse(w)
	default:
		handler.ServeHTTP(w, r)
	}
}

func (f *forgetful) listen(address string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.site = &httptest.Server{Listener: listener, Config: &http.Server{Handler: f, ReadHeaderTimeout: time.Minute}}
	f.site.Start()
	server := f.site.Config
	f.t.Cleanup(func() { server.Close() }) // Unlike the site's Close, this does not wait for the host's streams.
}

func (f *forgetful) serve() (*rig.Home, *rig.Client) {
	f.forget()
	f.listen("127.0.0.1:0")
	h, _ := serve(f.t, fmt.Sprintf("[mcp.r]\napproval = 'never'\nurl = %q\n", f.site.URL))
	c := h.Connect()
	c.Succeeds(c.BeginCall("r__count", object{}), "run 1")
	return h, c
}

func refusing(status int, body string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestCallsThatAForgottenSessionTurnedAwayRunOnceInANewOne(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(http.ResponseWriter){
		"a bare 404": refusing(http.StatusNotFound, ""),
		"400":        refusing(http.StatusBadRequest, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`),
		"a page":     refusing(http.StatusBadRequest, "<html>Bad request</html>"),
		"401":        refusing(http.StatusUnauthorized, "Unauthorized: Session not found"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &forgetful{t: t, refuse: refuse}
			h, c := f.serve()
			wantEqual(t, "subscribing failed", c.Request("resources/subscribe", object{"uri": "r://note"}).Failed(), false)
			const rounds, calls = 5, 4
			for range rounds {
				f.forget()
				var ids []int
				for range calls {
					ids = append(ids, c.BeginCall("r__count", object{}))
				}
				for _, id := range ids {
					c.Succeeds(id, "run")
				}
			}
			wantEqual(t, "runs", f.runs.Load(), 1+rounds*calls)
			f.mu.Lock()
			defer f.mu.Unlock()
			wantEqual(t, "how the last session began", strings.Join(f.methods[:4], " "),
				"initialize notifications/initialized logging/setLevel resources/subscribe")
			wantEqual(t, "problems", h.Server("r", "state", "ready").Get("problems").Raw, "")
		})
	}
}

func TestACallWaitsForAServerThatIsRestartingButIsNeverRepeated(t *testing.T) {
	t.Parallel()
	for _, sse := range []bool{false, true} {
		t.Run(fmt.Sprint("sse ", sse), func(t *testing.T) {
			t.Parallel()
			f := &forgetful{t: t, sse: sse}
			_, c := f.serve()
			wantEqual(t, "subscribing failed", c.Request("resources/subscribe", object{"uri": "r://note"}).Failed(), false)
			f.site.Listener.Close()
			f.site.CloseClientConnections()
			f.forget()
			time.Sleep(200 * time.Millisecond) // A call that crosses the close of its connection may have run, for all that its sender knows.
			id := c.BeginCall("r__count", object{})
			time.Sleep(200 * time.Millisecond)
			f.listen(f.site.Listener.Addr().String())
			c.Succeeds(id, "run 2")
			if err := f.server.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "r://note"}); err != nil {
				t.Fatal(err)
			}
			c.Expect("notifications/resources/updated")

			f.afterRun.Store(new(func() {
				f.forget()
				f.site.CloseClientConnections()
			}))
			c.Fails(c.BeginCall("r__count", object{}), "may or may not have run")
			c.Succeeds(c.BeginCall("r__count", object{}), "run 4")
		})
	}
}
