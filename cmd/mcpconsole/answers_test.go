//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// twoProjects is one host, started in the first of two repositories that each have an edit which is not committed.
type twoProjects struct {
	*rig.Home
	t    *testing.T
	host *rig.Process
}

func serveTwoProjects(t *testing.T, config string) *twoProjects {
	t.Helper()
	p := &twoProjects{Home: rig.NewHome(t, scripted+config), t: t}
	for _, name := range []string{"beta", "alpha"} {
		p.Write(name+"/src/app.js", "committed\n")
		p.Write(name+"/Makefile", "spill:\n\techo spilt > ../alpha/spilt\n")
		p.Work = p.Path(name)
		commit := p.Program("sh", "-c", "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm first")
		if out, err := commit.CombinedOutput(); err != nil {
			t.Fatal(string(out), err)
		}
		p.Write(name+"/src/app.js", "edited\n")
	}
	p.host = p.Serve()
	return p
}

// clientIn starts a client in a directory, as an agent in a terminal would.
func (p *twoProjects) clientIn(dir string) *rig.Client {
	p.Work = p.Path(dir)
	return p.Connect()
}

func beginLine(c *rig.Client, line string) int {
	return c.BeginCall("execute_command", object{"command": line})
}

func (p *twoProjects) approved(c *rig.Client, line, scope string) {
	p.t.Helper()
	id := beginLine(c, line)
	p.Approve(scope)
	c.Succeeds(id, `"success":true`)
}

func (p *twoProjects) asks(c *rig.Client, line string) {
	p.t.Helper()
	id := beginLine(c, line)
	p.Deny("not there")
	c.Fails(id, "not there")
}

func unasked(c *rig.Client, line string) rig.Reply {
	return c.Succeeds(beginLine(c, line), `"success":true`)
}

func TestALineRunsInItsOwnProject(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	beta := p.clientIn("beta/src")
	here := unasked(beta, "pwd; cat ../Makefile").Get("result.structuredContent")
	wantIn(t, here.Get("output").Str, p.Path("beta/src"), "spill")
	wantEqual(t, "a line that starts where its client did says where", here.Get("cwd").Exists(), false)

	id := beginLine(beta, "git checkout .")
	wantEqual(t, "the prompt's project", p.Pending(1)[0].Get("project").Str, p.Path("beta"))
	p.Approve("once")
	beta.Succeeds(id, `"success":true`)
	wantEqual(t, "the files", p.Read("alpha/src/app.js")+p.Read("beta/src/app.js"), "edited\ncommitted\n")

	p.asks(p.clientIn("alpha"), "cat ../beta/Makefile")
	homeless := unasked(p.clientIn("user"), "pwd").Get("result.structuredContent")
	wantEqual(t, "where a session with no project started", homeless.Get("cwd").Str, p.Path("alpha"))
}

func TestAGrantStaysInItsProject(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	beta := p.clientIn("beta")
	p.approved(beta, "mkdir one", "session")
	unasked(beta, "touch two && echo 3 > three")
	p.asks(beta, "rm two")
	// The console's directory may be read, but what was granted in beta does not reach it.
	p.asks(beta, "touch ../alpha/one")
	p.asks(p.clientIn("alpha"), "mkdir one")

	id := beginLine(beta, "make spill")
	p.Approve("session")
	beta.Fails(id, "The sandbox does not let programs change")
	if _, err := os.Stat(p.Path("alpha/spilt")); err == nil {
		t.Error("a program that was granted in one project wrote in the other")
	}
}

func TestAlwaysAndNeverAreForTheseProgramsInThisProject(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	beta := p.clientIn("beta")
	p.approved(beta, "mkdir one", "always")
	id := beginLine(beta, "rm -rf one")
	p.Run("deny", p.Pending(1)[0].Get("id").Str, "--never")
	beta.Fails(id, "saved a rule")
	p.host.Stop(syscall.SIGTERM)
	p.Work = p.Path("alpha")
	p.Serve()

	beta = p.clientIn("beta/src")
	unasked(beta, "mkdir -p two/three")
	p.asks(beta, "touch four")
	beta.Fails(beginLine(beta, "rm app.js"), "never to delete")
	alpha := p.clientIn("alpha")
	p.asks(alpha, "mkdir one")
	p.approved(alpha, "rm src/app.js", "once")
	rig.Eventually(t, "both rules show their last use", func() bool { return strings.Count(p.Run("rules", "--json"), "last_used") == 2 })
}

func TestAFileToolIsGrantedForThePathsOfOneProject(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "@ROOT/alpha", "@ROOT/beta"))
	write := func(c *rig.Client, path string) int {
		return c.BeginCall("files__write_file", object{"path": p.Path(path), "content": "written\n"})
	}
	beta := p.clientIn("beta")
	id := write(beta, "beta/a")
	p.Approve("always")
	beta.Succeeds(id, "")
	again := p.clientIn("beta/src")
	again.Succeeds(write(again, "beta/src/b"), "")

	alpha := p.clientIn("alpha")
	for at, c := range []*rig.Client{beta, beta, alpha, alpha} {
		id := write(c, []string{"alpha/src/app.js", "beta/../alpha/src/app.js", "alpha/src/app.js", "beta/a"}[at])
		p.Deny(fmt.Sprint("number ", at))
		c.Fails(id, fmt.Sprint("number ", at))
	}
	wantEqual(t, "the other project's file", p.Read("alpha/src/app.js"), "edited\n")
}

func TestAClientsRootIsOnlyAClaim(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	p.Work = p.User
	c := p.Client(rig.Options{Capabilities: object{"roots": object{}}})
	id := beginLine(c, "cat src/app.js")
	roots := object{"roots": []object{{"uri": "file://" + p.Path("beta")}}}
	c.Send(object{"id": c.Expect("roots/list").Get("id").Value(), "result": roots})
	request := p.Pending(1)[0]
	wantEqual(t, "the request", request.Get("project").Str+" "+request.Get("needs.0.kind").Str, p.Path("beta")+" read-directory")
	p.Approve("once")
	c.Succeeds(id, "edited")
}

func TestAReplayAsksOnlyForAProtectedPath(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	p.Write("beta/src/.env", "MODE=test\n")
	console := p.Console(160, 45)
	beta := p.clientIn("beta/src")
	p.approved(beta, "echo ran >> log", "once")
	console.Hides(promptTitle)
	console.Type("4")
	console.Shows("R replay")
	console.Type("R")
	rig.Eventually(t, "the replay runs where the call did", func() bool { return p.Read("beta/src/log") == "ran\nran\n" })

	p.approved(beta, "cat .env", "once")
	console.Hides(promptTitle)
	console.Type("4/.env\r")
	console.Hides("echo ran")
	console.Type("R")
	wantIn(t, p.Pending(1)[0].Get("needs").Raw, p.Path("beta/src/.env"))
}
