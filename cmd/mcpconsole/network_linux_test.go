package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const proxyPassword = "Tq4xW9zLm2Kd"

// behindProxy makes a home whose only way out is a mock proxy, which plays every host itself.
func behindProxy(t *testing.T, config string) *rig.Home { return behind(t, httptest.NewServer, config) }

func behind(t *testing.T, start func(http.Handler) *httptest.Server, config string) *rig.Home {
	proxy := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, password, _ := r.BasicAuth(); password != proxyPassword || r.Host == "down.test:80" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		conn, stream, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		if _, err := http.ReadRequest(stream.Reader); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nthis is "+r.Host)
		}
	}))
	t.Cleanup(proxy.Close)
	h := rig.NewHome(t, config)
	h.Env = append(h.Env, "ALL_PROXY="+strings.Replace(proxy.URL, "://", "://me:"+proxyPassword+"@", 1))
	if proxy.TLS != nil {
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
		h.Env = append(h.Env, "SSL_CERT_FILE="+h.Write("work/proxy.pem", string(certificate)))
	}
	// The judge cannot tell which hosts this program will reach.
	h.Write("work/get.js", `(async () => { for (const url of process.argv.slice(2))
		console.log(await fetch(url).then(r => r.text(), () => { process.exitCode = 1; return "failed" })) })()`)
	return h
}

// beginGet runs that program, and allows it once.
func beginGet(h *rig.Home, c *rig.Client, urls string) int {
	id := c.BeginCall("execute_command", object{"command": "node get.js " + urls})
	h.Approve("once")
	return id
}

func wantConnections(t *testing.T, h *rig.Home, want string) {
	t.Helper()
	var got []string
	for _, call := range h.Rows("audit") {
		for _, c := range call.Get("connections").Array() {
			got = append(got, fmt.Sprintf("%s:%s %s x%s", c.Get("host"), c.Get("port"), c.Get("outcome"), c.Get("count")))
		}
	}
	wantEqual(t, "connections", strings.Join(got, ", "), want)
}

func TestAConnectionWaitsWhileTheConsoleAsks(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, scripted+"[security]\ncommand_timeout = '4s'\n[network]\nallow = ['*.good.test', 'down.test']\ndeny = ['bad.test']")
	h.Serve()
	c := h.Connect()
	id := beginGet(h, c, "http://a.good.test http://bad.test http://down.test http://yes.test http://yes.test http://no.test http://no.test")
	wantIn(t, h.Pending(1)[0].Raw, `"yes.test:80"`, `"running":true`, "node get.js")
	time.Sleep(4 * time.Second)
	h.Approve("once")
	wantIn(t, h.Pending(1)[0].Raw, `"no.test:80"`)
	h.Deny("not that one")

	result := shellResult(c.Reply(id))
	const yes = "this is yes.test:80\n"
	wantEqual(t, "output", result.Get("output").Str, "this is a.good.test:80\nfailed\nfailed\n"+yes+yes+"failed\nfailed\n")
	wantIn(t, result.Get("note").Str, "network.deny", "down.test:80 failed", "502", "denied the connection to no.test:80: not that one.")
	wantConnections(t, h, "a.good.test:80 allowed x1, bad.test:80 refused x1, down.test:80 allowed x1, "+
		"yes.test:80 allowed x2, no.test:80 denied x2")

	id = c.BeginCall("execute_command", object{"command": "node -p process.env"})
	h.Approve("once")
	if all := c.Succeeds(id, "PATH").Raw + result.Raw + h.Run("audit", "--json"); strings.Contains(all, proxyPassword) {
		t.Errorf("the proxy's password is in:\n%s", all)
	}
}

func TestAProxyIsReachedOverTLS(t *testing.T) {
	t.Parallel()
	h := behind(t, httptest.NewTLSServer, scripted+"[network]\nallow = ['a.test']")
	h.Serve()
	c := h.Connect()
	c.Succeeds(beginGet(h, c, "http://a.test"), "this is a.test:80")
}

func TestAHostIsGrantedToOneProgram(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, scripted+"auto_approve = ['system']")
	h.Serve()
	c := h.Connect()
	id := c.BeginCall("execute_command", object{"command": "curl -sS http://a.test/"})
	h.Approve("once") // The host is known beforehand, so this one answer covers it.
	c.Succeeds(id, "this is a.test:80")

	id = c.BeginCall("execute_command", object{"command": "curl -sS http://a.test/"})
	h.Approve("session")
	c.Succeeds(id, "this is a.test:80")
	c.Succeeds(c.BeginCall("execute_command", object{"command": "curl -sS http://A.test./other"}), "this is a.test:80")

	id = beginGet(h, c, "http://a.test")
	h.Run("deny", h.Pending(1)[0].Get("id").Str, "--never")
	c.Fails(id, "saved a rule")
	c.Fails(c.BeginCall("execute_command", object{"command": "curl -sS http://a.test/"}), "never to connect to a.test:80")
}

func TestAPromptForAConnectionGoesWhenItsProgramDoes(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, scripted)
	h.Serve()
	c := h.Connect()
	id := beginGet(h, c, "http://a.test")
	h.Pending(1)
	c.Send(object{"method": "notifications/cancelled", "params": object{"requestId": id}})
	h.Pending(0)
	rig.Eventually(t, "the record", func() bool { return strings.Contains(h.Run("audit", "--json"), `"port":80,"outcome":"cancelled"`) })
}

func TestTheWholeNetworkDoesNotIncludeTheHostsOwnPort(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, listening+scripted)
	own, _ := url.Parse(h.Serve().Says("listening at "))
	local := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "this is local") }))
	defer local.Close()
	c := h.Connect()
	id := c.BeginCall("approve_command_type", object{"command_type": "network", "remember": true})
	h.Approve("session")
	c.Succeeds(id, "approved")
	result := shellResult(c.Reply(beginGet(h, c, "http://a.test "+local.URL+" "+own.String())))
	wantEqual(t, "output", result.Get("output").Str, "this is a.test:80\nthis is local\nfailed\n")
	wantIn(t, result.Get("note").Str, "mcpconsole itself listens at localhost:"+own.Port())
}

func TestABackgroundJobIsReachedAndAsksAfterItsCall(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, scripted)
	h.Write("work/relay.js", `require("http").createServer(async (_, r) => r.end(await (await fetch("http://a.test")).text())).listen(0)`)
	h.Serve()
	c := h.Connect()
	id := c.BeginCall("execute_command", object{"command": "node relay.js &"})
	h.Approve("once")
	job := shellResult(c.Reply(id))
	var port gjson.Result
	rig.Eventually(t, "the job's port", func() bool {
		port = shellResult(c.Call("get_job_output", object{"job_id": job.Get("job_id").Str})).Get("ports.0.host_port")
		return port.Exists()
	})
	page := make(chan string, 1)
	go func() {
		defer close(page)
		if response, err := http.Get("http://127.0.0.1:" + port.Raw); err == nil {
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			page <- string(body)
		}
	}()
	h.Approve("once")
	wantEqual(t, "the page", <-page, "this is a.test:80")
	wantConnections(t, h, "a.test:80 allowed x1")
}

func TestTheConsoleNamesTheProgramAndTheHost(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, scripted)
	console := h.Console(100, 30)
	console.Shows("shell")
	c := h.Connect()
	id := beginGet(h, c, "http://a.test")
	answer(console, "y", "wants to connect to a.test:80", "node get.js http://a.test", "for this call")
	c.Succeeds(id, "this is a.test:80")
}
