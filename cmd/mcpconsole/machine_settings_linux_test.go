package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// withDesktop gives a user a certificate outside the project, and a session bus that is a socket of the test's.
func withDesktop(t *testing.T, h *rig.Home) (bus string) {
	runtime, err := os.MkdirTemp("", "run") // The home's own path is too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(runtime) })
	bus = runtime + "/bus"
	listener, err := net.Listen("unix", bus)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	h.Env = append(h.Env, "DISPLAY=:77", "XDG_RUNTIME_DIR="+runtime, "DBUS_SESSION_BUS_ADDRESS=unix:path="+bus, "no_proxy=inside.test",
		"XAUTHORITY="+h.Write("user/.Xauthority", "the screen's cookie"), "UNRELATED_KEY=kept-back",
		"SSL_CERT_DIR=/etc/ssl/certs:"+filepath.Dir(h.Write("user/more/partner.crt", "the partner's certificate")),
		"REQUESTS_CA_BUNDLE="+h.Write("user/certs/company.pem", "the company's certificate"))
	return bus
}

func TestServersGetTheMachinesSettings(t *testing.T) {
	t.Parallel()
	own := rig.Puppet(t, "own") + "env.NO_PROXY = 'own.test'\n"
	cmdlets := "[powershell.ps]\napproval = 'never'\nscripts = [{ path = '@ROOT/show.ps1', cmdlets = ['Get-Setting'] }]\n"
	h := behindProxy(t, scripted+rig.Puppet(t, "p")+own+cmdlets)
	h.Write("show.ps1", `function Get-Setting { "$env:DISPLAY $env:no_proxy" }`)
	withDesktop(t, h)
	host := h.Serve()
	c := h.Connect()
	get := func(server, name string) int { return c.BeginCall(server+"__env", object{"name": name}) }
	for name, want := range map[string]string{
		"DISPLAY": ":77", "no_proxy": "inside.test", "REQUESTS_CA_BUNDLE": h.Path("user/certs/company.pem"), "UNRELATED_KEY": "",
	} {
		wantEqual(t, name, c.Reply(get("p", name)).Text(), want)
	}
	wantEqual(t, "the other case of a configured variable", c.Reply(get("own", "no_proxy")).Text(), "")
	c.Succeeds(c.BeginCall("ps__getSetting", object{}), ":77 inside.test")

	// The server has the proxy's password, so a result that shows it is held.
	id := get("p", "ALL_PROXY")
	pending := h.Pending(1)[0].Raw
	h.Deny("no")
	wantNotIn(t, pending+c.Reply(id).Raw+h.Run("audit", "--json")+host.Stderr.String(), proxyPassword)
}

func TestASandboxGetsTheCertificatesAndNoWayOut(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "sandbox = true")
	bus := withDesktop(t, h)
	h.Write("work/look.js", `const fs = require("fs"), e = process.env
		console.log(fs.readFileSync(e.REQUESTS_CA_BUNDLE, "utf8"), "screen", e.DISPLAY, JSON.stringify(e))
		for (const path of process.argv.slice(2)) console.log(fs.existsSync(path) ? "visible" : "absent")`)
	h.Serve()
	c := h.Connect()
	hostOnly := []string{"PROXY", "DBUS", "XAUTHORITY", "XDG_RUNTIME_DIR", ":77", "visible"}

	wantNotIn(t, c.Call("probe__env", object{}).Raw, hostOnly...)
	wantIn(t, probe(c, "read", h.Path("user/more/partner.crt")), "the partner's certificate")
	wantIn(t, probe(c, "read", bus), "ENOENT")

	h.Write("work/paths", bus+" "+h.Path("user/.Xauthority"))
	id := c.BeginCall("execute_command", object{"command": `DISPLAY=:1 node -e 'process.argv.push("", ...` +
		`fs.readFileSync("paths", "utf8").split(" ")); require("./look.js")'`})
	h.Approve("once")
	result := c.Succeeds(id, "the company's certificate screen :1").Text()
	wantEqual(t, "paths that are absent", strings.Count(result, "absent"), 2)
	wantNotIn(t, result, hostOnly...)
}

func TestOnlyAProgramThatUsesTheNetworkGetsTheProxysPassword(t *testing.T) {
	t.Parallel()
	h := behindProxy(t, scripted+"[security]\nconfine = false")
	withDesktop(t, h)
	h.Serve()
	c := h.Connect()
	shown := c.Succeeds(c.BeginCall("execute_command", object{"command": `echo "$DISPLAY $ALL_PROXY"`}), ":77 http://127.0.0.1:")
	wantNotIn(t, shown.Raw, "me:")

	id := c.BeginCall("execute_command", object{"command": "curl -sS --proxytunnel http://site.test/"})
	h.Approve("once")
	c.Succeeds(id, "this is site.test:80")
}

func TestGitFindsItsSettingsUnderXDGConfigHome(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	h.Write("moved/git/config", "[user]\nname = Moved Name\n")
	h.Env = append(h.Env, "XDG_CONFIG_HOME="+h.Path("moved"))
	h.Serve()
	c := h.Connect()
	c.Succeeds(c.BeginCall("execute_command", object{"command": "git config --get user.name"}), "Moved Name")
}

func TestARemoteServerIsReachedThroughTheProxyWithTheMachinesCertificates(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "docs", Version: "1"}, nil)
	site := httptest.NewTLSServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{DisableLocalhostProtection: true}))
	t.Cleanup(site.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", site.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack() // This cannot fail over HTTP/1.
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer near.Close()
			_, _ = io.Copy(near, far)
		}()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(proxy.Close)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}))
	for _, variable := range []string{"NODE_EXTRA_CA_CERTS", "UNRELATED"} {
		h := rig.NewHome(t, "[mcp.docs]\nurl = 'https://example.com/mcp'") // The test server's certificate has this name.
		h.Env = append(h.Env, "all_proxy="+proxy.URL, variable+"="+h.Write("user/company.pem", certificate))
		h.Serve()
		if variable == "UNRELATED" {
			h.Server("docs", "reason", "SSL_CERT_FILE")
		} else {
			h.Server("docs", "state", "ready")
		}
	}
}
