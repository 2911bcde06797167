//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// authoredHome has the server testdata/authored.cjs in work/srv, with more keys in its table.
func authoredHome(t *testing.T, keys string) *rig.Home {
	source, err := os.ReadFile("testdata/authored.cjs")
	if err != nil {
		t.Fatal(err)
	}
	h := rig.NewHome(t, scripted+rig.Table("a", rig.Program(t, "node"), "server.cjs")+"cwd = '@ROOT/work/srv'\n"+keys)
	h.Write("work/srv/server.cjs", string(source))
	nameTool(h, "first")
	return h
}

// saveAtomically replaces a file as an editor does.
func saveAtomically(h *rig.Home, path, content string) {
	if err := os.Rename(h.Write(path+".tmp", content), h.Path(path)); err != nil {
		h.T.Fatal(err)
	}
}

func nameTool(h *rig.Home, name string) {
	saveAtomically(h, "work/srv/lib/name.cjs", fmt.Sprintf("module.exports = %q", name))
}

func awaitTool(t *testing.T, c *rig.Client, name string) {
	t.Helper()
	rig.Eventually(t, "the tool "+name, func() bool { return slices.Contains(c.Tools(), name) })
}

func TestWatchFollowsAnAuthorsEdits(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "watch = ['.']\n")
	h.Serve()
	c := h.Connect()
	awaitTool(t, c, "a__first")
	c.Succeeds(c.BeginCall("a__say", object{}), "first answers")
	time.Sleep(time.Second)
	wantEqual(t, "restarts for the server's own writes", h.Server("a", "state", "ready").Get("restarts").Int(), 0)

	slow := c.BeginCall("a__say", object{"wait": 1000})
	h.Server("a", "in_flight", "1")
	nameTool(h, "second")
	c.Succeeds(slow, "first answers")
	c.Expect("notifications/tools/list_changed")
	awaitTool(t, c, "a__second")

	saveAtomically(h, "work/srv/lib/name.cjs", "\nmodule.exports = (;")
	row := h.Server("a", "state", "failed")
	wantEqual(t, "the crash", row.Get("crash").Str, "lib/name.cjs:2: SyntaxError: Unexpected token ';'")
	if strings.Contains(row.Raw, "node:internal") || strings.Contains(row.Raw, "Node.js v") {
		t.Errorf("the loader's frames are shown: %s", row.Raw)
	}
	c.Fails(c.BeginCall("a__say", object{}), "lib/name.cjs:2: SyntaxError")
	stdout, _, _ := h.Try("doctor")
	wantIn(t, stdout, "FAULT a: lib/name.cjs:2: SyntaxError")

	h.Write("work/srv/lib/new/deep/name.cjs", "module.exports = 'third'")
	saveAtomically(h, "work/srv/lib/name.cjs", "module.exports = require('./new/deep/name.cjs')")
	awaitTool(t, c, "a__third")
	h.Write("work/srv/lib/new/deep/name.cjs", "module.exports = 'fourth'")
	awaitTool(t, c, "a__fourth")
	c.Fails(c.BeginCall("a__say", object{"crash": "too far"}), "did not answer: server.cjs:17: RangeError: too far")
}

func TestWatchBreaksALoopOfGeneratedCode(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "watch = ['.']\n")
	h.Write("work/srv/lib/name.cjs", `require('fs').writeFileSync('built.js', '// ' + Math.random()); module.exports = 'first'`)
	h.Serve()
	rig.Eventually(t, "the loop's end", func() bool {
		return slices.ContainsFunc(h.Glob(h.State()+"/logs/*"), func(log string) bool {
			return strings.Contains(h.Read(log), "built.js changes after every start")
		})
	})
	nameTool(h, "second")
	awaitTool(t, h.Connect(), "a__second")
}

func TestAddingWatchWaitsForTheOperator(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "")
	h.Serve()
	h.Server("a", "state", "ready")
	h.Write("work/srv/server.cjs", h.Read("work/srv/server.cjs")+"\n")
	h.Server("a", "changed", "server.cjs")
	wantIn(t, h.Run("servers"), "server.cjs changed")

	h.Configure(h.Read(h.ConfigFile()) + "watch = ['lib']\n")
	wantIn(t, h.Pending(1)[0].Get("command").Str, "watch += ")
	h.Approve("once")
	h.Server("a", "watch", "lib")
	nameTool(h, "second")
	awaitTool(t, h.Connect(), "a__second")
	wantEqual(t, "the mark after a restart", h.Server("a", "state", "ready").Get("changed").Exists(), false)
}

func TestBadResultsAreFlaggedUntilGoodOnesFollow(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "timeout = '1s'\n")
	h.Serve()
	c := h.Connect()
	content := []object{{"type": "text", "text": "three"}}
	c.Call("a__say", object{"result": object{"content": []object{{"type": "json"}}}})
	c.Call("a__count", object{"result": object{"content": content}})
	c.Call("a__count", object{"result": object{"content": content, "structuredContent": object{"n": "3"}}})
	rig.Eventually(t, "three flags", func() bool { return len(h.Rows("audit", "status:invalid")) == 3 })
	for at, want := range []string{`unknown type "json"`, "it has no structuredContent", `at /n:`} {
		wantIn(t, h.Rows("audit", "status:invalid")[at].Get("violation").Str, want)
	}
	table, explained, _ := h.Try("audit")
	wantIn(t, table, "invalid")
	wantIn(t, explained, "a count: The result breaks its outputSchema")
	c.Fails(c.BeginCall("a__say", object{"wait": 5000}), "did not answer")
	h.Server("a", "problems.#", "3")

	c.Call("a__say", object{})
	c.Call("a__count", object{"result": object{"content": content, "structuredContent": object{"n": 3}}})
	rig.Eventually(t, "no problems", func() bool { return !h.Server("a", "state", "ready").Get("problems").Exists() })
	h.Run("doctor")

	wantEqual(t, "a resource", h.Run("call", "--resource", "note://by/x"), "first has\nnote://by/x\n")
	wantEqual(t, "a prompt", h.Run("call", "--prompt", "a__greet", `{"who":"you"}`), "[user]\nfirst greets you\n")
}

func TestAnAuthorReadsAndRetriesInAnAttachedConsole(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "")
	h.Serve()
	h.Server("a", "state", "ready")
	console := h.Console(80, 24)
	console.Shows("3 tools")
	console.Type("1j\r")
	console.Shows("Resources 2")
	console.Type("\x1b[C")
	console.Shows("note://by/")
	console.Type("jC")
	console.Shows("title", "lang")
	console.Type("café au lait\r")
	console.Shows("first has", "note://by/caf%C3%A9%20au%20lait")

	h.Write("work/srv/lib/name.cjs", "throw new TypeError('not yet')")
	console.Type("r")
	console.Shows("not replayed", "lib/name.cjs:1: TypeError: not yet")
	nameTool(h, "second")
	console.Type("r")
	console.Shows("results differ", "first has", "second has")
	rig.Eventually(t, "both records", func() bool { return len(h.Rows("audit", "method:resources/read")) == 2 })
}

func TestACallThatFoundItsServerBrokenIsRetriedOnceThatIsFixed(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "")
	h.Write("work/srv/lib/name.cjs", "require('nope')")
	h.Serve()
	h.Server("a", "state", "failed")
	c := h.Connect()
	c.Fails(c.BeginCall("a__say", object{}), "lib/name.cjs:1: Error: Cannot find module 'nope'")
	console := h.Console(80, 24)
	console.Shows("r restart+replay")
	nameTool(h, "fixed")
	console.Type("r")
	console.Shows("results differ", "✗ error", "✓ ok")
}
