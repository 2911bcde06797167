//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func listsFixture(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata/lists", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// cannedServer returns the table of a server that answers each method with the given result, and keeps its files under its name.
func cannedServer(t *testing.T, h *rig.Home, name string, results map[string]string) string {
	for method, result := range results {
		h.Write(filepath.Join(name, strings.ReplaceAll(method, "/", "_")+".json"), result)
	}
	return rig.Table(name, rig.Program(t, "node"), listsFixture(t, "server.cjs"), h.Path(name))
}

// maskable is ordinary text for a model, although the audit would mask parts of it.
const maskable = "Send it as Bearer YOUR_API_TOKEN_GOES_HERE_1; use password: optional_value"

func notesServer(t *testing.T, h *rig.Home) string {
	return cannedServer(t, h, "notes", map[string]string{
		"initialize": `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{}},` +
			`"serverInfo":{"name":"Notes","version":"7"},"instructions":"Search before you add a note."}`,
		"tools/list": `{"tools":[{"name":"wipe","inputSchema":{"type":"object"}},` +
			`{"name":"find","description":"` + maskable + `","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`,
		"prompts/list": `{"prompts":[{"name":"summarise"}]}`,
		"tools/call":   `{"content":[{"type":"text","text":"found"}]}`,
	})
}

func handshakeOf(c *rig.Client) gjson.Result { return c.Frames()[0].Get("result") }

func TestTheShellIsListedBeforeAnyHostHasRun(t *testing.T) {
	h := rig.NewHome(t, "[security]\nrequire_session_id = true\n"+rig.Puppet(t, "p"))
	offline := h.Connect()
	tools := offline.Request("tools/list", object{}).Get("result.tools")
	wantIn(t, handshakeOf(offline).Get("instructions").Str, "repeat it unchanged", "execute_command", "are not listed: p.")
	wantIn(t, tools.Get(`#(name=="execute_command").inputSchema.required`).Raw, "session_id")
	wantEqual(t, "files in the state directory", len(h.Glob(h.State()+"/*")), 0)

	host := h.Serve()
	wantEqual(t, "the shell's tools", h.Connect("--server", "shell").Request("tools/list", object{}).Get("result.tools").Raw, tools.Raw)
	host.Stop(syscall.SIGTERM)
	h.Configure("[broken")
	wantIn(t, fmt.Sprint(h.Connect().Tools()), "execute_command")
}

func TestWhatAServerLastOfferedIsShownWithoutIt(t *testing.T) {
	h := rig.NewHome(t, "")
	notes := notesServer(t, h) + "env = { MODE = '${NOTES_MODE}' }\n"
	h.Configure(notes)
	withoutVariable := h.Env
	h.Env = append(slices.Clone(h.Env), "NOTES_MODE=plain")
	host := h.Serve()
	h.Server("notes", "state", "ready")
	h.Connect().Request("prompts/list", object{})
	host.Stop(syscall.SIGTERM)

	h.Write("notes/held", "")
	h.Configure(notes + "tools.wipe = 'deny'\n")
	check := func(command string) {
		t.Helper()
		for _, revision := range []string{"2025-11-25", rig.Modern} {
			c := h.Client(rig.Options{Args: []string{command}, Revision: revision})
			wantIn(t, handshakeOf(c).Get("instructions").Str, "- notes__: find\n", "Search before you add a note.")
			tools := c.Request("tools/list", object{}).Get(`result.tools.#(name%"notes*")#.description`)
			wantEqual(t, "the descriptions of its tools", tools.Raw, `["`+maskable+`"]`)
			wantIn(t, c.Request("prompts/list", object{}).Raw, "notes__summarise")
		}
		alone := h.Client(rig.Options{Args: []string{command, "--server", "notes"}})
		wantIn(t, handshakeOf(alone).Raw, `"name":"Notes"`, `"instructions":"Search before`)
		wantEqual(t, "its resources", handshakeOf(alone).Get("capabilities.resources").Exists(), false)
		wantEqual(t, "its own names", fmt.Sprint(alone.Tools()), "[find]")
		alone.Stop(syscall.SIGTERM)
	}
	check("stdio")
	withVariable := h.Env
	h.Env = withoutVariable
	check("connect")

	h.Env = withVariable
	host = h.Serve()
	check("connect")
	c := h.Connect()
	waiting := c.BeginCall("notes__find", object{})
	h.Server("notes", "state", "starting")
	if err := os.Remove(h.Path("notes/held")); err != nil {
		t.Fatal(err)
	}
	c.Succeeds(waiting, "found")

	host.Stop(syscall.SIGTERM)
	h.Configure(strings.Replace(notes, "MODE =", "OTHER =", 1))
	wantEqual(t, "the tools of other settings", fmt.Sprint(h.Connect("--server", "notes").Tools()), "[]")
}

func TestABridgeWithNoHostFollowsTheLastHostsConfiguration(t *testing.T) {
	h := rig.NewHome(t, "")
	host := h.Start(h.Command("serve", "--config", h.Write("other.toml", rig.Puppet(t, "p"))))
	host.Says("serving")
	h.Server("p", "state", "ready")
	host.Stop(syscall.SIGTERM)
	wantIn(t, fmt.Sprint(h.Connect().Tools()), "p__echo")
}

func TestAClientSeesOnlyTheServersThatItNames(t *testing.T) {
	h, host := serve(t, rig.Puppet(t, "a")+rig.Puppet(t, "b")+rig.Puppet(t, "c"))
	open := func(command string) *rig.Client {
		t.Helper()
		c := h.Client(rig.Options{Args: []string{command, "--server", "a", "--server", "b"}})
		var prefixes []string
		for _, name := range c.Tools() {
			prefixes = append(prefixes, name[:3])
		}
		wantEqual(t, "the prefixes", fmt.Sprint(slices.Compact(prefixes)), "[a__ b__]")
		if words := handshakeOf(c).Get("instructions").Str; strings.Contains(words, "c__") || strings.Contains(words, "execute_command") {
			t.Errorf("it is told of other servers: %s", words)
		}
		return c
	}
	for _, command := range []string{"connect", "stdio"} {
		c := open(command)
		c.Succeeds(c.BeginCall("a__echo", object{}), "")
		c.Fails(c.BeginCall("c__echo", object{}), "unknown tool")
		c.Fails(c.BeginCall("execute_read_command", object{"command": "ls"}), "unknown tool")
	}
	_, stderr, _ := h.Try("call", "--server", "a", "--server", "missing", "a__echo")
	wantIn(t, stderr, `no server is called "missing"`)
	host.Stop(syscall.SIGTERM)
	open("connect")
}
