package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/tempdir"
)

const neverAsks = "approval = 'never'\n"

// probeHome makes a user whose one server does whatever it is asked. Every host is played by a mock proxy.
func probeHome(t *testing.T, keys string, args ...string) *rig.Home {
	script, err := os.ReadFile("testdata/probe-server.mjs")
	if err != nil {
		t.Fatal(err)
	}
	table := rig.Table("probe", rig.Program(t, "node"), append([]string{"@ROOT/server/probe.mjs"}, args...)...)
	h := behindProxy(t, scripted+table+neverAsks+keys)
	h.Write("server/probe.mjs", string(script))
	return h
}

// probe calls a tool of that server, and returns the whole reply. The path goes as text, so that only the sandbox stands in its way.
func probe(c *rig.Client, tool, path string) string {
	return c.Call("probe__"+tool, object{"text": path}).Raw
}

func wantNotIn(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(got, text) {
			t.Errorf("%q is in:\n%s", text, got)
		}
	}
}

func TestASandboxedServerGetsOnlyWhatItsSettingsName(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"root", "user"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			checkWhatAServerGets(t, user == "root")
		})
	}
}

func checkWhatAServerGets(t *testing.T, asRoot bool) {
	h := probeHome(t, "sandbox = { read = ['@ROOT/docs'], write = ['~/out'] }", "@ROOT/work", "@ROOT/docs", "~", "@ROOT/user/.ssh")
	readOnly := []string{"docs/a.txt", "work/.mcp.json", "work/.git/hooks/pre-commit", "server/helper.mjs"}
	hidden := []string{"other/a.txt", "user/diary.txt", "server/private.txt"}
	for _, path := range append(append([]string{"user/out/a.txt", "user/.ssh/id_test"}, readOnly...), hidden...) {
		h.Write(path, "marker")
	}
	t.Cleanup(func() { _ = tempdir.RemoveAll(h.User) })
	becomeUser(t, h, asRoot, true)
	host := h.Serve()
	c := h.Connect()
	for _, path := range []string{"work/new.txt", "user/out/a.txt"} {
		wantIn(t, probe(c, "write", h.Path(path)), "written")
		wantEqual(t, path, h.Read(path), "changed")
	}
	for _, path := range hidden {
		wantIn(t, probe(c, "read", h.Path(path)), "ENOENT", "It cannot see "+h.Path(path))
	}
	// The gate asks about a protected path. The sandbox must hold even if the operator says yes.
	approved := func(tool, path string) string {
		id := c.BeginCall("probe__"+tool, object{"text": h.Path(path)})
		if strings.Contains(path, "/.") || strings.HasSuffix(path, "probe.mjs") {
			h.Approve("once")
		}
		return c.Reply(id).Raw
	}
	for _, path := range append(readOnly, "server/probe.mjs") {
		wantIn(t, approved("write", path), "EROFS", "It may not change "+h.Path(path))
	}
	wantIn(t, approved("read", "user/.ssh/id_test"), "ENOENT")
	wantIn(t, approved("read", "user/.config/mcpconsole/config.toml"), "ENOENT")
	wantNotIn(t, probe(c, "read", h.Path("work/missing.txt")), "sandbox")
	wantIn(t, probe(c, "write", h.Path("user/diary.txt")), "written")
	for _, path := range append(readOnly, hidden...) {
		wantEqual(t, path, h.Read(path), "marker")
	}

	row := h.Server("probe", "state", "ready")
	wantIn(t, row.Get("problems").Raw, "is the home directory", "where credentials are kept")
	wantEqual(t, "writable", row.Get("sandbox.write").Raw, `["`+h.Path("user/out")+`","`+h.Work+`"]`)
	wantIn(t, row.Get(`sandbox.denied.#(subject%"*other/a.txt")`).Raw, `"kind":"read"`, `"remedies"`)
	wantNotIn(t, row.Get(`sandbox.denied.#(subject%"*id_test")`).Raw+row.Get(`sandbox.denied.#(subject%"*missing.txt")`).Raw, "remedies")

	// The private home outlasts the host, and the server does not.
	host.Stop(syscall.SIGTERM)
	wantEqual(t, "the server is alive", rig.Alive(int(row.Get("pid").Int())), false)
	h.Serve()
	wantIn(t, probe(h.Connect(), "read", h.Path("user/diary.txt")), "changed")
}

func TestASandboxedServerChangesNoCacheThroughAHardLink(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "sandbox = true", "@ROOT/work")
	wantEqual(t, "link", os.Link(h.Write("user/.cache/uv/module.py", "marker"), h.Path("work/module.py")), nil)
	h.Serve()
	wantIn(t, probe(h.Connect(), "write", h.Path("work/module.py")), "written")
	wantEqual(t, "the project's file", h.Read("work/module.py"), "changed")
	wantEqual(t, "the cache's file", h.Read("user/.cache/uv/module.py"), "marker")
}

func TestASandboxedServerFindsItsOwnCode(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "")
	h.Write("user/.config/mcpconsole/probe.mjs", h.Read("server/probe.mjs"))
	python := filepath.Join(rig.Toolchains(t), "python")
	if output, err := h.Program(python, "-m", "venv", "--without-pip", "../venv").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// This module hands over to a server that is known to work, once Python has found it.
	puppet := rig.Build(t, "plain", "mcpconsole/cmd/mcpconsole/internal/puppet")
	h.Write(h.Glob("venv/lib/*/site-packages")[0]+"/served.py", "import os, sys\nos.execv(sys.argv[1], sys.argv[1:])\n")
	script := h.Write("venv/bin/served", "#!"+h.Path("venv/bin/python")+"\nimport served\n")
	wantEqual(t, "chmod", os.Chmod(script, 0o755), nil)
	const on = "sandbox = true"
	h.Configure(rig.Table("beside", "node", "probe.mjs") + on + rig.Table("module", "@ROOT/venv/bin/python", "-m", "served", puppet) + on +
		rig.Table("script", script, puppet) + on)
	h.Serve()
	for _, name := range []string{"beside", "module", "script"} {
		h.Server(name, "state", "ready")
	}
	wantNotIn(t, h.Server("beside", "state", "ready").Get("sandbox.read").Raw, "config.toml", `mcpconsole"`)
}

func TestASandboxedServerCannotWidenItsNextStartWithALink(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "sandbox = true", "@ROOT/work", "@ROOT/work/data")
	h.Write("work/data/a.txt", "")
	h.Write("other/a.txt", "marker")
	host := h.Serve()
	wantIn(t, h.Connect().Call("probe__link", object{"path": h.Path("work/data"), "text": h.Path("other")}).Raw, "linked")
	host.Stop(syscall.SIGTERM)
	h.Serve()
	wantIn(t, probe(h.Connect(), "read", h.Path("other/a.txt")), "ENOENT")
	h.Server("probe", "problems", "through a link")
}

func TestAServerDoesNotStartWithoutTheSandboxThatItAsksFor(t *testing.T) {
	t.Parallel()
	for keys, reason := range map[string]string{
		"sandbox.read = ['~']":                    "the home directory",
		"sandbox.write = ['/']":                   "a directory above it",
		"sandbox.read = ['~/.ssh']":               "credentials",
		"sandbox.read = ['~/.config/mcpconsole']": "mcpconsole's own",
	} {
		h := probeHome(t, keys)
		h.Serve()
		wantIn(t, h.Server("probe", "state", "failed").Get("reason").Str, reason)
	}

	h := probeHome(t, "sandbox = true")
	const refuse = `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`
	h.Start(h.Program("unshare", "--user", "--map-root-user", "sh", "-c", refuse, "-", h.Binary, "serve")).Says("cannot make one")
}

func TestASandboxedServersConnections(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "timeout = 2\nenv.NEEDS_URL = 'http://start.test'\nenv.HTTPS_PROXY = 'http://proxy.test'\n"+
		"sandbox.network = ['start.test', 'own.test:80', 'bad.test']\n[network]\nallow = ['all.test']\ndeny = ['bad.test']")
	h.Serve()
	c := h.Connect()
	get := func(host string) int { return c.BeginCall("probe__get", object{"url": "http://" + host}) }
	c.Succeeds(get("own.test"), "this is own.test:80")
	c.Succeeds(get("all.test"), "this is all.test:80")
	wantIn(t, c.Reply(get("bad.test")).Raw, "isError", "network.deny")
	wantNotIn(t, c.Call("probe__env", object{}).Raw, "PROXY")

	id := get("yes.test")
	wantIn(t, h.Pending(1)[0].Raw, `"yes.test:80"`, `"program":"mcp.probe"`)
	// A second call's connection is asked about too, and neither call runs out of time meanwhile.
	second := get("no.test")
	pending := h.Pending(2)
	time.Sleep(2500 * time.Millisecond)
	h.Run("deny", pending[1].Get("id").Str, "--reason", "not that one")
	wantIn(t, c.Reply(second).Raw, "isError", "denied the connection to no.test:80: not that one")
	h.Approve("session")
	c.Succeeds(id, "this is yes.test:80")
	c.Succeeds(get("yes.test"), "this is yes.test:80")

	wantConnections(t, h, "own.test:80 allowed x1, all.test:80 allowed x1, yes.test:80 allowed x1, yes.test:80 allowed x1")
	wantIn(t, h.Run("audit", "--events", "--json"), "allowed start.test:80", "refused bad.test:80", "refused no.test:80")
	const replyLength = "57"
	h.Server("probe", "sandbox.reached.1.received", replyLength)
	seen := h.Server("probe", "state", "ready").Get("sandbox")
	wantEqual(t, "reached", seen.Get("reached.#.host").Raw, `["start.test:80","own.test:80","all.test:80","yes.test:80"]`)
	wantEqual(t, "denied", seen.Get("denied.#.subject").Raw, `["bad.test:80","no.test:80"]`)
	wantEqual(t, "grantable", seen.Get("denied.#.remedies.0.item").Raw, `["no.test:80"]`)
}

func TestTheConsoleTurnsASandboxOnAndGrantsWhatItDenied(t *testing.T) {
	t.Parallel()
	h := probeHome(t, "env.NEEDS_FILE = '~/data/needed' # a comment\n")
	h.Write("user/data/needed.txt", "marker")
	screen := h.Console(100, 30)
	screen.Shows("2/2 servers")
	screen.Type("1j\r")
	screen.Shows("Server probe", "off: it has all your files")
	screen.Type("b")
	screen.Shows("▣ on", "Sandbox 1 denied")
	wantIn(t, h.Read(h.ConfigFile()), "# a comment\nsandbox = true\n")

	screen.Type("\x1b[D")
	screen.Shows("denied read", "~/data/needed.txt")
	screen.Type("\r")
	screen.Shows("Read and change ~/data")
	screen.Type("j\r")
	screen.Shows("● ready", "nothing was denied")
	wantIn(t, h.Read(h.ConfigFile()), "# a comment\n"+`sandbox = { read = ["~/data/needed.txt"] }`)
	h.Pending(0)

	// A saved change that waits for the operator must not slip in with the console's own edit.
	granted := h.Read(h.ConfigFile())
	h.Configure(granted + "env.NEEDS_URL = 'http://start.test'\n")
	screen.Shows("NEEDS_URL", "● ready ━")
	screen.Type("n")
	screen.Hides("NEEDS_URL")
	screen.Type("b")
	screen.Shows("Turn the sandbox off?")
	screen.Type("y")
	screen.Shows("accept or undo them", "NEEDS_URL", "▣ on", "● ready ━")
	screen.Type("n")
	h.Pending(0)

	h.Configure(granted + "env.NEEDS_URL = 'http://start.test' \n")
	h.Approve("once")
	screen.Shows("denied connect", "start.test:80", "failed")
	screen.Hides("wants")
	screen.Type("\r")
	screen.Shows("Connect to start.test:80")
	screen.Type("j\r")
	screen.Shows("● ready", "reached")
	wantIn(t, h.Read(h.ConfigFile()), `network = ["start.test:80"]`)

	screen.Type("b")
	screen.Shows("Turn the sandbox off?")
	screen.Type("y")
	screen.Shows("off: it has all your files")
	wantIn(t, h.Read(h.ConfigFile()), "# sandbox = {")
}

func TestTheConsoleShowsAJobsAddressAndItsOutput(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	h.Write(filepath.Join(h.Work, "serve.js"), `require("http").createServer((request, reply) => {
		console.log("asked for " + request.url); reply.end() }).listen(0)`)
	screen := h.Console(80, 24)
	c := h.Connect()
	id := c.BeginCall("execute_command", object{"command": "node serve.js &"})
	h.Approve("once")
	c.Reply(id)
	var address string
	rig.Eventually(t, "the job's port", func() bool {
		address = h.Rows("sessions")[0].Get("jobs.0.ports.0.url").Str
		return address != ""
	})
	screen.Type("2")
	screen.Shows(address)
	screen.Type("\r")
	screen.Shows("Jobs", address+" node serve.js")
	screen.Type("l")
	reply, err := http.Get(address + "/page")
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
	screen.Shows("asked for /page", "/job-")
	screen.Hides("listens on port")
}
