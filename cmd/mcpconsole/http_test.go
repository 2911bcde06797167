//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const listening = "[http]\nlisten = \"127.0.0.1:0\"\n"

type webClient struct {
	t          *testing.T
	url, token string
}

func serveHTTP(t *testing.T, config string) (*rig.Home, webClient) {
	h, host := serve(t, listening+config)
	return h, webClient{t, host.Says("listening at "), strings.TrimSpace(h.Run("token", "first"))}
}

// do takes headers as names and values in turn. It returns status 0 if ctx ends first.
func (w webClient) do(ctx context.Context, method, body string, headers ...string) (status int, reply string, session string) {
	request, _ := http.NewRequestWithContext(ctx, method, w.url, strings.NewReader(body))
	headers = append([]string{
		"Authorization", "Bearer " + w.token, "Accept", "application/json, text/event-stream", "Content-Type", "application/json",
	}, headers...)
	for at := 0; at < len(headers); at += 2 {
		request.Header.Set(headers[at], headers[at+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error(), ""
	}
	defer response.Body.Close()
	all, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(all), response.Header.Get("Mcp-Session-Id")
}

const initializeBody = `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"web","version":"1"}}}`

func callBody(tool, arguments, meta string) string {
	const format = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{%s}}}`
	return fmt.Sprintf(format, tool, arguments, meta)
}

func (w webClient) callModern(ctx context.Context, tool, arguments string, headers ...string) (int, string) {
	const meta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
	status, reply, _ := w.do(ctx, http.MethodPost, callBody(tool, arguments, meta),
		append([]string{"MCP-Protocol-Version", rig.Modern, "Mcp-Method", "tools/call", "Mcp-Name", tool}, headers...)...)
	return status, reply
}

func TestHTTPChecksComeFirst(t *testing.T) {
	t.Parallel()
	h, w := serveHTTP(t, rig.Puppet(t, "p"))
	for _, test := range []struct {
		name, value string
		status      int
	}{
		{"Origin", "http://localhost:5173", 200},
		{"Authorization", "", 401},
		{"Authorization", "Bearer wrong", 401},
		{"Origin", "https://example.com", 403},
		{"Origin", "http://localhost.example.com", 403},
		{"Origin", "null", 403},
		{"Host", "example.com", 403},
		{"Mcp-Name", "p__write", 400},
		{"Mcp-Method", "tools/list", 400},
		{"MCP-Protocol-Version", "2025-11-25", 400},
	} {
		status, _ := w.callModern(t.Context(), "p__echo", "{}", test.name, test.value)
		wantEqual(t, test.name+": "+test.value, status, test.status)
	}
	elsewhere := webClient{t, w.url + "/nope", "wrong"}
	status, _, _ := elsewhere.do(t.Context(), http.MethodPut, "not json")
	wantEqual(t, "all wrong", status, 401)

	wantIn(t, h.Run("token"), "first")
	h.Run("token", "--revoke", "first")
	status, _ = w.callModern(t.Context(), "p__echo", "{}")
	wantEqual(t, "revoked", status, 401)
	rig.Eventually(t, "its session to end", func() bool { return len(h.Rows("sessions")) == 0 })
}

func TestHTTPSessions(t *testing.T) {
	t.Parallel()
	h, w := serveHTTP(t, scripted+rig.Puppet(t, "p"))
	second := webClient{t, w.url, strings.TrimSpace(h.Run("token", "second"))}
	write := fmt.Sprintf(`{"path":%q,"text":"x"}`, h.Path("out"))
	_, _, session := w.do(t.Context(), http.MethodPost, initializeBody)
	status, _, _ := second.do(t.Context(), http.MethodPost, callBody("p__echo", "{}", ""), "Mcp-Session-Id", session)
	wantEqual(t, "another token's session", status, 404)

	replies := make(chan string)
	go func() {
		_, reply := w.callModern(t.Context(), "p__write", write)
		replies <- reply
	}()
	h.Approve("session")
	wantIn(t, <-replies, "written")
	_, reply := webClient{t, w.url + "/p", w.token}.callModern(t.Context(), "write", write)
	wantEqual(t, "with the token's grant", gjson.Get(reply, "result.content.0.text").Str, "written")

	// Neither has that grant, and hanging up withdraws the request in both eras.
	ctx, hangUp := context.WithCancel(t.Context())
	go second.callModern(ctx, "p__write", write)
	go w.do(ctx, http.MethodPost, callBody("p__write", write, ""), "Mcp-Session-Id", session)
	h.Pending(2)
	hangUp()
	h.Pending(0)
	wantEqual(t, "written", h.Read("out"), "xx")

	for _, want := range []int{200, 404} {
		status, _, _ = w.do(t.Context(), http.MethodDelete, "", "Mcp-Session-Id", session)
		wantEqual(t, "DELETE", status, want)
	}
}

func conformanceServer(t *testing.T) string {
	return rig.Build(t, "plain", "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
}

func TestConformanceSuite(t *testing.T) {
	t.Parallel()
	h, w := serveHTTP(t, rig.Table("fixture", conformanceServer(t))+"approval = \"never\"\nroots = true")
	h.Server("fixture", "state", "ready")
	// The suite sends no token, so this adds one and leaves all else as it came.
	target, _ := url.Parse(w.url)
	rewrite := func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		r.Out.Header.Set("Authorization", "Bearer "+w.token)
		// A reply that starts before this proxy has seen the end of the request would make it drop the connection.
		if body, _ := io.ReadAll(r.In.Body); len(body) > 0 {
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}
	forwarder := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: rewrite})
	defer forwarder.Close()
	defer forwarder.CloseClientConnections()

	for revision, scenarios := range map[string]int{"2025-11-25": 30, rig.Modern: 37} {
		suite := h.Start(h.Program(rig.Program(t, "conformance"), "server", "--url", forwarder.URL+"/mcp/fixture", "--requirements", revision))
		code, report := suite.Wait(), suite.Stdout.String()
		scored, unscored, _ := strings.Cut(report, "Not scored for")
		if passed := strings.Count(scored, "\n✓ ") - strings.Count(unscored, "✓ "); code != 0 || passed != scenarios {
			t.Errorf("%s: %d of %d passed, with exit code %d:\n%s", revision, passed, scenarios, code, report)
		}
		if revision == rig.Modern {
			wantIn(t, unscored, "✓ http-header-validation", "✓ http-custom-header-server-validation", "✓ json-schema-2020-12")
		}
	}
}

func TestARemoteServer(t *testing.T) {
	t.Parallel()
	for revision, stateless := range map[string]string{rig.Modern: "-stateless=true", "2025-11-25": "-stateless=false"} {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		free.Close()
		h, _ := serve(t, fmt.Sprintf("[mcp.far]\nurl = \"http://%s/mcp\"\napproval = \"never\"", free.Addr()))
		h.Server("far", "reason", "refused")
		h.Start(h.Program(conformanceServer(t), "-http", free.Addr().String(), stateless))
		wantEqual(t, "revision", h.Server("far", "state", "ready").Get("revision").Str, revision)
		for _, era := range []string{"2025-06-18", rig.Modern} {
			c := h.Client(rig.Options{Revision: era, Capabilities: canElicit})
			c.Succeeds(c.BeginCall("far__test_simple_text", object{}), "simple text")
			c.Succeeds(c.BeginCall("far__test_x_mcp_header", object{"region": "süd"}), "süd")
			wantIn(t, answering(c, "far__test_input_required_result_elicitation", object{}, accepted).Text(), "the answer")
		}
	}
}
