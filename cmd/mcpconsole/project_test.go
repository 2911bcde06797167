//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/config"
	"mcpconsole/engine/socket"
)

// oddName is the name of a project that a shell, a wildcard or a second expansion would misread.
const oddName = `it's [a] "b" $${HOME} ${HOME};é`

// startedIn returns the same user, with programs that start in dir. It makes dir, and a file there that holds its name.
func startedIn(h *rig.Home, dir string) *rig.Home {
	moved := *h
	moved.Work = filepath.Dir(h.Write(filepath.Join(dir, "name.txt"), filepath.Base(dir)))
	return &moved
}

func sessionOf(h *rig.Home, client string) (found gjson.Result) {
	h.T.Helper()
	rig.Eventually(h.T, "the session of "+client, func() bool {
		for _, found = range h.Rows("sessions") {
			if found.Get("client").Str == client {
				return true
			}
		}
		return false
	})
	return found
}

func TestEachWayInGivesItsProject(t *testing.T) {
	t.Parallel()
	h, host := serve(t, "")
	h.Write("user/api/.git/HEAD", "")
	inSource, inHome := startedIn(h, "user/api/src"), startedIn(h, "user")
	api, source := h.Path("user/api"), inSource.Work
	cases := []struct {
		from               *rig.Home
		args               string
		relayed            bool
		project, directory string
	}{
		{inSource, "connect", false, api, source},
		{inSource, "connect", true, api, source},
		{inSource, "connect --project .", false, source, source},
		{inSource, "stdio", false, api, source},
		{inHome, "connect", false, "", ""},
		{inHome, "connect --project ~/api", true, api, api},
		{inHome, "stdio --project api", false, api, api},
	}
	for at, c := range cases {
		c.from.Client(rig.Options{Args: strings.Fields(c.args), Name: fmt.Sprint(at), Relayed: c.relayed})
	}
	check := func() {
		for at, c := range cases {
			session := sessionOf(h, fmt.Sprint(at))
			wantEqual(t, c.args, session.Get("project").Raw+session.Get("directory").Str, fmt.Sprintf("%q%s", c.project, c.directory))
		}
	}
	check()
	wantIn(t, h.Run("sessions"), "PROJECT", "~/api")

	host.Stop(syscall.SIGTERM)
	inSource.Run("call", "list_directories")
	h.Serve()
	check()
	inHome.Run("call", "list_directories", "--project", "api/src")
	calls := h.Rows("audit", "tool:list_directories")
	wantEqual(t, "the projects of `call`", fmt.Sprint(calls[0].Get("project"), " ", calls[1].Get("project")), api+" "+source)
}

func TestABadProjectIsAClearError(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	for _, command := range []string{"connect", "stdio", "call list_directories", "token web"} {
		for dir, want := range map[string]string{
			"missing": "missing is not a directory", "notes.txt": "is not a directory", "~": "cannot be a project", "/": "cannot be a project",
			"": "name a directory",
		} {
			_, stderr, ok := h.Try(append(strings.Fields(command), "--project", dir)...)
			wantEqual(t, command+" in "+dir, ok, false)
			wantIn(t, stderr, want)
		}
	}
	wantEqual(t, "tokens", len(h.Rows("token")), 0)
}

func TestABridgeThatNamesNoPlaceHasNoProject(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "")
	conn, err := socket.DialClients(config.Home{State: h.State()})
	succeed(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "{\"transport\":\"connect\"}\n%s\n", initializeBody)
	succeed(t, err)
	wantEqual(t, "its project", sessionOf(h, "web").Get("project").Raw, `""`)
}

func TestATokenGivesItsProject(t *testing.T) {
	t.Parallel()
	h, w := serveHTTP(t, "")
	api := startedIn(h, "api").Work
	w.token = strings.TrimSpace(h.Run("token", "second", "--project", "../api"))
	tokens := h.Rows("token")
	wantEqual(t, "the listing", tokens[0].Get("project").Raw+tokens[1].Get("project").Str, `""`+api)
	wantIn(t, h.Run("token"), "PROJECT", api)
	wantEqual(t, "the file's version", gjson.Get(h.Read(inState(h, "tokens.json")), "version").Int(), 2)
	w.do(t.Context(), http.MethodPost, initializeBody)
	wantEqual(t, "the session's project", sessionOf(h, "web").Get("project").Str, api)

	succeed(t, os.RemoveAll(api))
	_, reply, _ := w.do(t.Context(), http.MethodPost, initializeBody)
	wantIn(t, reply, "token second", "is not a directory")
	succeed(t, os.Symlink(h.Work, api))
	_, reply, _ = w.do(t.Context(), http.MethodPost, initializeBody)
	wantIn(t, reply, "token second", "has become a link")
}

func TestPendingAndAuditShowAndFilterProjects(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	api, other := startedIn(h, "user/api"), startedIn(h, "user/my-api")
	succeed(t, os.Symlink(api.Work, h.Path("link")))
	other.Connect().Call("p__echo", object{"text": "see /etc/hosts and .env"})
	c := api.Connect()
	id := c.BeginCall("p__write", object{"text": "see /etc/passwd"})
	wantEqual(t, "the request's project", h.Pending(1)[0].Get("project").Str, api.Work)
	wantIn(t, h.Run("pending"), "PROJECT", "~/api")
	h.Deny("no")
	c.Fails(id, "no")

	for _, filter := range []string{
		"--project " + api.Work, "--project api", "--project ~/api/", "--project ../user/api", "--project ../link",
		"project:api", "project:~/api", "project:../user/api",
	} {
		calls := h.Rows(strings.Fields("audit method:tools/call " + filter)...)
		wantEqual(t, filter, fmt.Sprint(len(calls), calls[0].Get("project"), calls[0].Get("tool")), "1 "+api.Work+" write")
	}
	wantIn(t, api.Run("audit", "--project", "."), "PROJECT", "~/api")
	wantEqual(t, "calls of another project", len(h.Rows("audit", "--project", "pi")), 0)
	wantIn(t, h.Run("audit", "--alerts"), "passwd", "hosts")
	alerts := h.Run("audit", "--alerts", "--project", "api")
	wantIn(t, alerts, "passwd")
	wantEqual(t, "another project's alert is shown", strings.Contains(alerts, "hosts"), false)
}

// inProject is a table whose server does as the script says, and then runs a puppet that knows its arguments and directory.
func inProject(t *testing.T, script string, args ...string) string {
	puppet := rig.Build(t, "plain", "mcpconsole/cmd/mcpconsole/internal/puppet")
	script += `; ARGS="$#:$1" DIR="$(pwd -P)" exec "$0"`
	return rig.Table("p", "sh", append([]string{"-c", script, puppet}, args...)...)
}

func variableOf(c *rig.Client, name string) string {
	return c.Call("p__env", object{"name": name}).Text()
}

func TestEachSessionsServerRunsInItsProject(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, inProject(t, "true", "--root=${MCPCONSOLE_PROJECT}")+
		"cwd = '${MCPCONSOLE_PROJECT}'\nenv = { ROOT = '${MCPCONSOLE_PROJECT}/x $${MCPCONSOLE_PROJECT}' }\n")
	running := h.Server("p", "state", "ready").Get("pid").String()
	for _, from := range []*rig.Home{startedIn(h, oddName), h} {
		c := from.Connect()
		wantEqual(t, "args", variableOf(c, "ARGS"), "1:--root="+from.Work)
		wantEqual(t, "cwd", variableOf(c, "DIR"), from.Work)
		wantEqual(t, "env", variableOf(c, "ROOT"), from.Work+"/x ${MCPCONSOLE_PROJECT}")
		wantEqual(t, "it took over the console's process", c.Call("p__pid", object{}).Text() == running, from == h)
	}
	c := startedIn(h, "user").Connect()
	wantIn(t, fmt.Sprint(c.Tools()), "p__env")
	c.Fails(c.BeginCall("p__pid", object{}), "--project DIR")
}

func TestAServerListsFromAnEmptyDirectoryAndMayHaveADefault(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, inProject(t, `echo "$1:$(ls -A "$1")" > @ROOT/started`, "${MCPCONSOLE_PROJECT}")+
		strings.Replace(inProject(t, "true", "${MCPCONSOLE_PROJECT:-~/none}"), `"p"`, `"q"`, 1))
	h.Env = append(h.Env, "TMPDIR="+h.Root)
	inHome := startedIn(h, "user")
	host := inHome.Serve()
	h.Server("p", "state", "ready")
	placeholder, empty := strings.CutSuffix(h.Read("started"), ":\n")
	wantEqual(t, placeholder+" is empty and private", empty && strings.HasPrefix(placeholder, h.Path("mcpconsole-project-")), true)

	c := inHome.Connect()
	c.Fails(c.BeginCall("p__pid", object{}), "--project DIR")
	c.Succeeds(c.BeginCall("q__env", object{"name": "ARGS"}), "1:"+h.Path("user/none"))
	c = h.Connect()
	c.Succeeds(c.BeginCall("q__env", object{"name": "ARGS"}), "1:"+h.Work)
	wantEqual(t, "args", variableOf(c, "ARGS"), "1:"+h.Work)
	host.Stop(syscall.SIGTERM)
	wantEqual(t, "what is left", len(h.Glob("mcpconsole-project-*")), 0)
}

func TestAServerThatStartsOnlyInSomeProjectsServesThose(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, inProject(t, `test -f "$1/name.txt" || exit 1`, "${MCPCONSOLE_PROJECT}"))
	h.Server("p", "state", "failed")
	api := startedIn(h, "api")
	c := api.Connect()
	wantIn(t, fmt.Sprint(c.Tools()), "p__env")
	wantEqual(t, "args", variableOf(c, "ARGS"), "1:"+api.Work)
	c = h.Connect()
	c.Fails(c.BeginCall("p__pid", object{}), "not running")
}

func TestPowerShellStartsWhereItsClientDid(t *testing.T) {
	const table = "scripts = [{ path = '@ROOT/place.ps1', cmdlets = ['Get-Place', 'Get-Text', 'Get-Lost'] }]\n"
	h := powerShellHome(t, "[powershell.ops]\n"+table+
		"[powershell.own]\ncwd = '${MCPCONSOLE_PROJECT}'\nenv = { ROOT = '${MCPCONSOLE_PROJECT}' }\n"+table)
	h.Write("place.ps1", `
		function Get-Place { "$($PWD.Path -eq [Environment]::CurrentDirectory) $(Split-Path -Leaf $PWD.Path) $env:ROOT" }
		function Get-Text([string]$Path) { "$(Get-Content -LiteralPath $Path)" }
		function Get-Lost { [Environment]::Exit(1) }`)
	h.Write("user/api/.git/HEAD", "")
	h.Write("user/.ssh/key", "MARKER")
	h.Serve()
	c := startedIn(h, "user/api/"+oddName).Connect()
	for range 2 {
		wantEqual(t, "the place", gjson.Parse(c.Call("ops__getPlace", object{}).Text()).Str, "True "+oddName+" ")
		c.Succeeds(c.BeginCall("ops__getText", object{"path": "name.txt"}), "it's [a]")
		c.Fails(c.BeginCall("ops__getLost", object{}), "restarted")
	}
	id := c.BeginCall("ops__getText", object{"path": "../../.ssh/key"})
	wantIn(t, h.Pending(1)[0].Get("needs").Raw, h.Path("user/.ssh"))
	h.Deny("not that")
	c.Fails(id, "not that")
	c.Succeeds(c.BeginCall("own__getPlace", object{}), "True api "+h.Path("user/api"))

	c = startedIn(h, "user").Connect()
	c.Succeeds(c.BeginCall("ops__getPlace", object{}), "True mcpconsole ")
	c.Fails(c.BeginCall("own__getPlace", object{}), "--project DIR")
}
