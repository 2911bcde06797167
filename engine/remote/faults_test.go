package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"mcpconsole/engine/config"
	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

const pong = `{"jsonrpc":"2.0","id":1,"result":{}}`

func respond(w http.ResponseWriter, status int, media, body string) {
	w.Header().Set("Content-Type", media)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func TestResponses(t *testing.T) {
	const progress = `{"jsonrpc":"2.0","method":"notifications/progress"}`
	for _, c := range []struct {
		status      int
		media, body string
		frames      int
		problem     string
	}{
		{200, "Application/JSON; charset=utf-8", "\uFEFF" + pong + "\n", 1, ""},
		{200, "text/plain", pong, 1, ""},
		{200, mediaJSON, "[" + progress + "," + pong + "]", 1, ""},
		{200, mediaEvents, ": hi\n\nevent: ping\ndata: x\n\ndata: " + progress + "\n\ndata: " + pong + "\n\n", 2, ""},
		{400, mediaJSON, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no"}}`, 1, ""},
		{404, mediaJSON, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}`, 1, ""},
		{200, mediaEvents, `data: {"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n\n", 1, "ended before the reply"},
		{200, mediaEvents, "id: 1\ndata:\n\n", 0, "ended before the reply"},
		{200, mediaJSON, `{"jsonrpc":"2.0","id":2,"result":{}}`, 1, "no reply"},
		{202, "", "", 0, "HTTP 202 with no reply"},
		{200, "text/html", "<html>Welcome</html>", 0, `"text/html", not MCP`},
		{404, "text/html", "<html>Lost</html>", 0, "HTTP 404 Not Found; check that the url"},
		{429, mediaJSON, `{"error":{"message":"slow down"}}`, 0, "HTTP 429 Too Many Requests: slow down"},
		{503, "text/plain", "back soon\n", 0, "HTTP 503 Service Unavailable: back soon"},
		{401, "", "", 0, "run `mcpconsole login docs`"},
	} {
		t.Run(fmt.Sprint(c.status, c.media), func(t *testing.T) {
			if resumable := strings.HasPrefix(c.body, "id:"); resumable && testing.Short() {
				t.Skip("waits between reconnections")
			}
			t.Parallel()
			var posts atomic.Int64
			p := connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					posts.Add(1)
				}
				respond(w, c.status, c.media, c.body)
			})))
			err := p.ping()
			if (err == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(err), c.problem) || len(p.frames) != c.frames || posts.Load() != 1 {
				t.Errorf("%q: %v, after %d posts, with %v", c.body, err, posts.Load(), p.frames)
			}
			if refusal, ok := errors.AsType[*StatusError](err); err != nil && c.status > 401 && (!ok || refusal.Code != c.status) {
				t.Errorf("%#v is not the status", err)
			}
		})
	}
}

func TestAStreamLeftOpenAfterTheReplyIsClosed(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the drain's timeout")
	}
	t.Parallel()
	p := connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		respond(w, http.StatusOK, mediaEvents, "data: "+pong+"\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})))
	if err := p.ping(); err != nil || len(p.frames) != 1 {
		t.Error(err, p.frames)
	}
}

func TestACallIsNotRepeatedWhenItsConnectionBreaks(t *testing.T) {
	var posts atomic.Int64
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
		respond(w, http.StatusOK, mediaJSON, pong)
	}))
	p := connect(t, config.Server{URL: url, Headers: map[string]string{"Idempotency-Key": "1"}}, config.Home{State: t.TempDir()})
	first := p.ping()
	_, second := p.send(t.Context(), "tools/call", "{}")
	if first != nil || !strings.Contains(fmt.Sprint(second), "may or may not have run") || posts.Load() != 2 {
		t.Errorf("%v, then %v, in %d posts", first, second, posts.Load())
	}
}

func TestAReplyPastTheLimitFailsOnlyItsCall(t *testing.T) {
	for _, media := range []string{mediaJSON, mediaEvents} {
		p := connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			respond(w, http.StatusOK, media, "data: ")
			block := bytes.Repeat([]byte("x"), 1<<20)
			for range wire.MaxSize>>20 + 1 {
				_, _ = w.Write(block)
			}
			fmt.Fprint(w, "\n\n")
		})))
		wantError(t, p.ping(), "limit of 64 MiB")
		if len(p.lost) > 0 {
			t.Error(<-p.lost)
		}
	}
}

// scripted is a legacy server whose GETs a test answers.
func scripted(t *testing.T, get http.HandlerFunc) *peer {
	return connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			get(w, r)
			return
		}
		w.Header().Set(mcphttp.HeaderSession, "s")
		respond(w, http.StatusOK, mediaJSON, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18"}}`)
	}))).initialize()
}

func TestTheSessionsStreamIsOpenedAgainWhereItBroke(t *testing.T) {
	if testing.Short() {
		t.Skip("waits between reconnections")
	}
	t.Parallel()
	var gets atomic.Int64
	p := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		where := r.Header.Get(mcphttp.HeaderSession) + " " + r.Header.Get(mcphttp.HeaderRevision) + " " + r.Header.Get("Last-Event-ID")
		switch n := gets.Add(1); n {
		case 1, 3:
			respond(w, http.StatusOK, mediaEvents, fmt.Sprintf("id: %d\ndata: {\"method\":%q}\n\n", n, where))
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	p.awaitMethod("s 2025-06-18 ")
	p.awaitMethod("s 2025-06-18 1")
	wantError(t, <-p.lost, "ended the session")
}

func TestAServerWithNoStreamKeepsItsSession(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusOK} {
		p := scripted(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		p.listen(func() {}) // It returns, because it does not try again.
		if len(p.lost) > 0 {
			t.Errorf("%d: %v", status, <-p.lost)
		}
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	elsewhere := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it was sent %v", r.Header) }))
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + r.URL.Path {
		case "POST/away":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case "GET/sse":
			respond(w, http.StatusOK, mediaEvents, "event: endpoint\ndata: "+elsewhere+"/messages\n\n")
		case "POST/moved":
			http.Redirect(w, r, "/mcp/", http.StatusMovedPermanently)
		case "POST/loop":
			http.Redirect(w, r, "/loop", http.StatusTemporaryRedirect)
		case "POST/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		case "POST/mcp/":
			if body, _ := io.ReadAll(r.Body); len(body) > 0 && r.Header.Get("X-Key") == "marker" {
				respond(w, http.StatusOK, mediaJSON, pong)
			}
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	for path, want := range map[string]string{
		"/away": "another origin", "/sse": "another origin", "/moved": "drops the message",
		"/loop": "more than 5", "/mcp": "<nil>", "/none": "HTTP 405",
	} {
		p := connect(t, config.Server{URL: url + path, Headers: map[string]string{"x-key": "marker\n"}}, config.Home{State: t.TempDir()})
		if _, err := p.send(t.Context(), "initialize", initializeParams); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("break") {
			panic(http.ErrAbortHandler)
		}
		respond(w, http.StatusUnauthorized, "text/plain", fmt.Sprint("cannot POST ", r.URL, r.URL.Query(), r.Header["Authorization"]))
	}))
	const rest = "/s/MARKER-in-path/mcp?key=MARKER%2Fin-query"
	for address, want := range map[string]string{
		url + rest: "check the credentials",
		strings.Replace(url, "//", "//me:MARKER@", 1) + rest + "&break": "no answer from " + url,
		"http://me:MARKER@127.0.0.1:port" + rest:                        "its url must be",
		"127.0.0.1" + rest:                                              "its url must be",
	} {
		server := config.Server{URL: address, Headers: map[string]string{"Authorization": "Bearer MARKER-in-header"}}
		err := connect(t, server, config.Home{State: t.TempDir()}).ping()
		wantError(t, err, want)
		if strings.Contains(fmt.Sprint(err), "MARKER") {
			t.Error(err)
		}
	}
}

func BenchmarkSend(b *testing.B) {
	for _, size := range []int{100, 5 << 20} {
		for media, layout := range map[string]string{mediaJSON: "%s", mediaEvents: "data: %s\n\n"} {
			body := fmt.Sprintf(layout, `{"jsonrpc":"2.0","id":1,"result":{"text":"`+strings.Repeat("x", size)+`"}}`)
			url := listen(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusOK, media, body) }))
			frame := []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
			b.Run(fmt.Sprint(media, "/", size, "/conn"), func(b *testing.B) {
				conn := New(Options{Server: config.Server{URL: url}, Home: config.Home{State: b.TempDir()}, Receive: func([]byte, int64) {}})
				defer conn.Close()
				for b.Loop() {
					if err := conn.Send(b.Context(), Message{Frame: frame, ID: 1, Method: "ping", Revision: wire.Modern}); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run(fmt.Sprint(media, "/", size, "/bare"), func(b *testing.B) {
				for b.Loop() {
					response, err := http.Post(url, mediaJSON, bytes.NewReader(frame))
					if err != nil {
						b.Fatal(err)
					}
					_, _ = io.ReadAll(response.Body)
					response.Body.Close()
				}
			})
		}
	}
}

func TestAFailedCallIsNotTakenForAForgottenSession(t *testing.T) {
	for _, body := range []string{"", `{"jsonrpc":"2.0","id":2,"error":{"code":-32000,"message":"your session at the shop has expired"}}`} {
		for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
			p := connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if request, _ := io.ReadAll(r.Body); bytes.Contains(request, []byte("tools/call")) {
					respond(w, status, mediaJSON, body)
					return
				}
				w.Header().Set(mcphttp.HeaderSession, "s")
				respond(w, http.StatusOK, mediaJSON, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18"}}`)
			}))).initialize()
			if _, err := p.send(t.Context(), "tools/call", "{}"); errors.Is(err, ErrNotRun) || len(p.lost) > 0 {
				t.Errorf("%d %s: %v", status, body, err)
			}
		}
	}
}

func TestAHarmlessRequestIsRepeatedOnceWhenItsConnectionBreaks(t *testing.T) {
	var posts atomic.Int64
	p := connectTo(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := posts.Add(1); n != 1 && n != 3 {
			panic(http.ErrAbortHandler)
		}
		request, _ := io.ReadAll(r.Body)
		respond(w, http.StatusOK, mediaJSON, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{}}`, wire.Members(request).Get("id")))
	})))
	if first, second, third := p.ping(), p.ping(), p.ping(); first != nil || second != nil || third == nil || posts.Load() != 5 {
		t.Errorf("%v, %v and %v, in %d posts", first, second, third, posts.Load())
	}
}

func TestARedirectNeverLeavesHTTPS(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"https://a.test/mcp", "http://a.test/mcp/", "https://a.test/mcp/"},
		{"http://a.test/mcp", "https://a.test/mcp", "https://a.test/mcp"},
		{"https://a.test/mcp", "http://a.test:8000/mcp/", ""},
		{"http://a.test/mcp", "https://b.test/mcp", ""},
	} {
		next := httptest.NewRequest(http.MethodPost, c.to, nil)
		err := checkRedirect(next, []*http.Request{httptest.NewRequest(http.MethodPost, c.from, nil)})
		if (err != nil) != (c.want == "") || err == nil && next.URL.String() != c.want {
			t.Errorf("from %s to %s: %s, %v", c.from, c.to, next.URL, err)
		}
	}
}
