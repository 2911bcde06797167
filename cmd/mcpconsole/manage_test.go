//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func serverNames(h *rig.Home) (names string) {
	for _, row := range h.Rows("servers") {
		names += row.Get("name").Str + " "
	}
	return names
}

func TestServersAreManagedWithNoHostAndNoFile(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	_ = os.Remove(h.ConfigFile()) // It need not exist.
	add := h.Command("add", "p")
	add.Stdin = strings.NewReader(rig.Puppet(t, "pasted"))
	wantEqual(t, "the status of add", h.Start(add).Wait(), 0)
	h.Run("tools", "p", "*", "deny")
	h.Run("tools", "p", "ech*", "ask")
	for _, tool := range h.Rows("tools", "p") {
		wantEqual(t, "asks for "+tool.Get("name").Str, tool.Get("gate").Str == "ask", tool.Get("name").Str == "echo")
	}

	for line, complaint := range map[string]string{
		"add q npx -y server": "put -- before", "add q -e A=b -- x": "--var", "add p -- x": "already a server called p",
		"tools p echo": "allow, ask, deny or default", "disable q": `no server called "q"`, "remove shell": "built in",
	} {
		_, stderr, ok := h.Try(strings.Fields(line)...)
		wantIn(t, fmt.Sprint(ok, stderr), "false", complaint)
	}

	before := h.Read(h.ConfigFile())
	h.Env = append(h.Env, "VISUAL=sh "+h.Write("editor", `echo 'timeot = "5s"' >> "$1"`))
	_, stderr, _ := h.Try("edit", "p")
	wantIn(t, stderr, "did you mean timeout?", "is kept in ")
	_, draft, _ := strings.Cut(strings.TrimSpace(stderr), "is kept in ")
	wantIn(t, h.Read(draft), "timeot")
	wantEqual(t, "the file", h.Read(h.ConfigFile()), before)
}

func TestOnlyAnAnswerOnATerminalSparesTheConsolesQuestion(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, "# mine\n")
	onTerminal := func(answer string, args ...string) {
		t.Helper()
		terminal := h.Terminal(h.Command(args...), 200, 30)
		if answer != "" {
			terminal.Shows("[y/N]")
			terminal.Type(answer + "\r")
		}
		wantEqual(t, fmt.Sprint("the failure of ", args), terminal.Wait() != 0, answer == "n")
	}
	onTerminal("n", "add", rig.Puppet(t, "p"))
	wantEqual(t, "the file", h.Read(h.ConfigFile()), "# mine\n")
	onTerminal("y", "add", rig.Puppet(t, "p"))
	whole := h.Server("p", "state", "ready").Get("tokens").Int()
	onTerminal("", "tools", "p", "echo", "deny")
	echo := gjson.Get(h.Run("tools", "p", "--json"), `..#(name=="echo").tokens`).Int()
	if left := h.Server("p", "state", "ready").Get("tokens").Int(); echo == 0 || left != whole-echo {
		t.Errorf("the server cost %d tokens, and costs %d without a tool of %d", whole, left, echo)
	}

	// A script's server waits, and does not slip in with the operator's next edit.
	h.Run("add", "q", rig.Puppet(t, "q"))
	h.Pending(1)
	onTerminal("y", "tools", "p", "echo", "allow")
	h.Pending(1)
	wantEqual(t, "the servers", serverNames(h), "shell p ")
}

func TestEnablingAServerThatSomeoneElseChangedAsks(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p")+"enabled = false\n")
	h.Run("add", "q", rig.Puppet(t, "q")+"enabled = false\n")
	h.Server("q", "state", "disabled")
	console := h.Console(80, 24)
	console.Shows("No client is connected")
	console.Type("1jo")
	h.Server("p", "state", "ready")
	console.Type("jo")
	wantIn(t, h.Pending(1)[0].Get("command").Str, "[mcp.q]", "command = ")
	h.Server("q", "state", "disabled")
}

func TestAnAttachedConsoleManagesServers(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted)
	h.Env = append(h.Env, "VISUAL=sh "+h.Write("editor", `if grep -q timeot "$1"; then
		sed s/timeot/timeout/ "$1" > "$1.new" && mv "$1.new" "$1"; else echo 'timeot = "5s" # mine' >> "$1"; fi`))
	const secret = "hunter2-in-a-snippet"
	console := h.Console(100, 40)
	console.Shows("add a server")
	console.Type("+\x1b[200~" + strings.ReplaceAll(rig.Puppet(t, "p")+"env.API_KEY = '"+secret+"'\n", "\n", "\r") + "\x1b[201~")
	console.Shows("+ [mcp.", "[masked]")
	console.Type("\r")
	h.Server("p", "state", "ready")
	console.Shows("Added server p")

	c := h.Connect()
	call := c.BeginCall("p__write", object{"path": h.Path("out"), "text": "x"})
	h.Approve("always")
	c.Succeeds(call, "written")
	console.Hides("wants to")
	console.Type("\r/write\r")
	console.Shows("allowed in " + filepath.Base(h.Work))
	console.Type("D")
	console.Shows("write is now denied")
	wantEqual(t, "listed", strings.Contains(fmt.Sprint(c.Tools()), "p__write "), false)

	console.Type("E")
	console.Shows("Edit again?", "timeout?")
	console.Type("\r")
	console.Shows("Saved the table of p")
	wantIn(t, h.Read(h.ConfigFile()), `timeout = "5s" # mine`, `tools.write = "deny"`)
	console.Type("X")
	console.Shows("Remove?")
	console.Type("y")
	console.Shows("Removed p")
	wantEqual(t, "the file", h.Read(h.ConfigFile()), scripted)
	h.Pending(0)
	if all := console.Output.String() + h.Run("audit", "--events"); strings.Contains(all, secret) {
		t.Error("the secret was shown or recorded")
	}
}

func TestATokenReachesOnlyItsServers(t *testing.T) {
	t.Parallel()
	h, all := serveHTTP(t, rig.Puppet(t, "a")+rig.Puppet(t, "b")+rig.Table("other", rig.Program(t, "mcp-server-everything")))
	h.Server("other", "state", "ready")
	_, stderr, _ := h.Try("token", "typo", "--server", "c")
	wantIn(t, stderr, `no server is called "c"`)
	some := webClient{t, all.url, strings.TrimSpace(h.Run("token", "some", "--server", "a", "--server", "b"))}
	wantIn(t, h.Run("token"), "all", "a, b")

	// ask returns the replies to a request in both eras.
	ask := func(w webClient, method, name, params string) (replies [2]string) {
		const meta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
		const body = `{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{%s}}}`
		_, _, session := w.do(t.Context(), http.MethodPost, initializeBody)
		_, replies[0], _ = w.do(t.Context(), http.MethodPost, fmt.Sprintf(body, method, params, ""), "Mcp-Session-Id", session)
		headers := []string{"MCP-Protocol-Version", rig.Modern, "Mcp-Method", method, "Mcp-Name", name}
		if name == "" {
			headers = headers[:4]
		}
		_, replies[1], _ = w.do(t.Context(), http.MethodPost, fmt.Sprintf(body, method, params, meta), headers...)
		return replies
	}
	const uri = "demo://resource/static/document/features.md"
	for _, r := range []struct{ method, name, params, sign string }{
		{"tools/list", "", "", "other__echo"},
		{"tools/list", "", "", "execute_command"},
		{"prompts/list", "", "", "other__simple-prompt"},
		{"resources/list", "", "", uri},
		{"tools/call", "other__echo", `"name":"other__echo","arguments":{"message":"hi"},`, "Echo: hi"},
		{"prompts/get", "other__simple-prompt", `"name":"other__simple-prompt",`, "simple prompt"},
		{"resources/read", uri, `"uri":"` + uri + `",`, "Everything Server"},
	} {
		for w, reaches := range map[webClient]bool{all: true, some: false} {
			for _, reply := range ask(w, r.method, r.name, r.params) {
				if strings.Contains(reply, r.sign) != reaches {
					t.Errorf("%s should have %q: %v, and got %.300s", r.method, r.sign, reaches, reply)
				}
			}
		}
	}
	for path, want := range map[string]int{"/a": 200, "/other": 404, "/shell": 404, "/none": 404} {
		status, reply := webClient{t, all.url + path, some.token}.callModern(t.Context(), "echo", "{}")
		wantEqual(t, path, status, want)
		wantEqual(t, "names another server", path != "/other" && strings.Contains(reply, "other"), false)
	}

	h.Run("remove", "b")
	rig.Eventually(t, "the removal", func() bool { return serverNames(h) == "shell a other " })
	one := webClient{t, all.url, strings.TrimSpace(h.Run("token", "one", "--server", "a"))}
	for w, name := range map[webClient]string{some: `"a__echo"`, one: `"echo"`} {
		for _, reply := range ask(w, "tools/list", "", "") {
			wantIn(t, reply, name)
		}
	}
}
