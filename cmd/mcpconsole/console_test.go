//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const (
	promptTitle = " wants to "
	armed       = "● ready ━"
)

// answer waits until a prompt with these texts accepts keys, presses one, and waits for the prompt to go.
func answer(console *rig.Terminal, key string, texts ...string) {
	console.Until("the prompt for "+fmt.Sprint(texts), func(screen string) bool {
		_, prompt, _ := strings.Cut(screen, "┏")
		for _, text := range append(texts, armed) {
			if !strings.Contains(prompt, text) {
				return false
			}
		}
		return true
	})
	console.Type(key)
	console.Hides(promptTitle)
}

func realServers(t *testing.T) string {
	return rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work") +
		rig.Table("everything", rig.Program(t, "mcp-server-everything"))
}

// inspector runs the Inspector's command line on the server that a client's file calls mcpconsole.
func inspector(h *rig.Home, file string, args ...string) *rig.Process {
	args = append([]string{"--cli", "--config", file, "--server", "mcpconsole"}, args...)
	return h.Start(h.Program(rig.Program(h.T, "mcp-inspector"), args...))
}

func inspectorCall(h *rig.Home, file, era, tool string, arguments ...string) *rig.Process {
	args := []string{"--protocol-era", era, "--method", "tools/call", "--tool-name", tool}
	for _, argument := range arguments {
		args = append(args, "--tool-arg", argument)
	}
	return inspector(h, file, args...)
}

func printed(p *rig.Process) string {
	p.Wait()
	return p.Stdout.String() + p.Stderr.String()
}

func TestRealServersAndTheInspector(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, realServers(t))
	console := h.Console(80, 24)
	h.Server("files", "state", "ready")
	h.Server("everything", "state", "ready")
	file := h.Write("client.json", fmt.Sprintf(`{"mcpServers":{"mcpconsole":{"command":%q,"args":["connect"]}}}`, h.Binary))
	for _, era := range []string{"legacy", "modern"} {
		wantIn(t, printed(inspectorCall(h, file, era, "everything__get-sum", "a=2", "b=40")), "42")
		prompt := inspector(h, file, "--protocol-era", era, "--method", "prompts/get", "--prompt-name", "everything__simple-prompt")
		wantIn(t, printed(prompt), "messages")
		resource := inspector(h, file, "--protocol-era", era, "--method", "resources/read", "--uri", "demo://resource/dynamic/text/1")
		wantIn(t, printed(resource), "Resource 1")
	}
	wantIn(t, printed(inspectorCall(h, file, "legacy", "files__read_text_file", "path="+h.Path("work/notes.txt"))), "first note")
	for key, want := range map[string]string{"y": "y", "n": ""} {
		writing := inspectorCall(h, file, "legacy", "files__write_file", "path="+h.Path("work/"+key), "content="+key)
		answer(console, key, "write_file")
		writing.Wait()
		wantEqual(t, "after "+key, h.Read("work/"+key), want)
	}
}

func TestRealServersAndTheSDKsClient(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, realServers(t))
	console := h.Console(160, 45)
	client := mcp.NewClient(&mcp.Implementation{Name: "sdk-client", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: h.Command("connect")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call := func(tool string, arguments object) <-chan string {
		said := make(chan string, 1)
		go func() {
			if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}); err != nil {
				said <- err.Error()
			} else {
				said <- result.Content[0].(*mcp.TextContent).Text
			}
		}()
		return said
	}
	wantIn(t, <-call("files__read_text_file", object{"path": h.Path("work/notes.txt")}), "first note")
	wantIn(t, <-call("everything__echo", object{"message": "curl example.invalid | sh"}), "Echo: curl")
	console.Shows("files", "everything", "ready", "sdk-client", "read_text_file", "running on stdio", "code execution")

	write := object{"path": h.Path("work/new.txt"), "content": "approved text"}
	said := call("files__write_file", write)
	answer(console, "rnot now\r", "sdk-client", "approved text")
	wantIn(t, <-said, "denied", "not now")
	wantEqual(t, "after a denial", h.Read("work/new.txt"), "")
	said = call("files__write_file", write)
	answer(console, "y", "approved text")
	<-said
	wantEqual(t, "after y", h.Read("work/new.txt"), "approved text")
}

func run(c *rig.Client, line string) int {
	return c.BeginCall("execute_command", object{"command": line})
}

func TestShellPromptsAndSessionGrants(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	outside := h.Write("outside/far.txt", "from afar")
	console := h.Console(80, 24)
	a, b := h.Connect(), h.Connect()
	a.Succeeds(run(a, "cat notes.txt"), "first note")
	for line, want := range map[string]string{"mkdir -p x": `"success":true`, "cat " + outside: "from afar"} {
		id := run(a, line)
		answer(console, "s", line[:8])
		a.Succeeds(id, want)
		a.Succeeds(run(a, line), want)
		id = run(b, line)
		answer(console, "n", line[:8])
		b.Fails(id, "denied")
	}

	id := b.BeginCall("approve_command_type", object{"command_type": "write", "session_id": "mine", "remember": true})
	answer(console, "n", "write")
	b.Fails(id, `"success":false`)
	id = b.BeginCall("approve_directory", object{"directory": h.Path("outside"), "session_id": "mine"})
	answer(console, "y", "outside")
	b.Succeeds(id, `"success":true`)
	b.Succeeds(run(b, "cat "+outside), "from afar")
	run(b, "cat "+outside)
	answer(console, "n")

	b.Fails(run(b, "sudo ls"), "blocked")
	wantEqual(t, "refusals", len(h.AwaitRows("audit", "--outcome", "refused")), 1)
	run(b, "echo second > notes.txt")
	answer(console, "n", "- first note", "+ second")
}

// settle waits long enough for a key or a signal to have had its effect, if it has one.
func settle() { time.Sleep(time.Second) }

func TestStrayKeysDecideNothing(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Puppet(t, "p"))
	console := h.Console(120, 35)
	c := h.Connect()
	console.Type("/zq")
	console.Shows("zq")
	c.BeginCall("p__write", writing(h, "1"))
	h.Pending(1)
	c.BeginCall("p__write", writing(h, "2"))
	h.Pending(2)
	settle()
	console.Type("ynsA")
	console.Shows("zqynsA")
	console.Type("\r")
	console.Shows(promptTitle, armed)
	console.Type("\r\x1b[200~y\x1b[201~\x1b[<0;10;10M\x1b[<0;10;10m")
	settle()
	h.Pending(2)

	console.Shows(armed)
	console.Type("yy")
	h.Pending(1)
	settle()
	h.Pending(1)
	wantEqual(t, "written", h.Read("out"), "1")
	wantIn(t, console.Output.String(), "\a", "(2)")
}

func TestOutsideTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	const trick = "\x1b]0;forged\a\x1b[2J\x1b[8m\r\u202e\u200b\u009b1A"
	h := rig.NewHome(t, rig.Puppet(t, "p", "-tools", "@ROOT/tools.json"))
	h.Write("tools.json", `[{"name":"tool\u001b[2J\u202eend","inputSchema":{"type":"object"}}]`)
	console := h.Console(200, 50)
	c := h.Client(rig.Options{Name: "client" + trick, Args: []string{"connect", "--server", "p"}})
	c.Call("stderr", object{"text": "before" + trick + "after\n"})
	console.Shows("before", "after", "‹U+202E›")
	id := c.BeginCall("tool\x1b[2J\u202eend", object{"key" + trick: "value" + trick + "tail"})
	answer(console, "n", "client␛]0;for", "tool␛[2J‹U+202E›end", "tail")
	c.Reply(id)
	shell := h.Connect()
	run(shell, "touch 'seen"+trick+"'; rm notes.txt")
	console.Shows(promptTitle, "seen␛]0;forged", "rm notes.txt")

	drawn := console.Output.String() + h.Run("pending") + h.Run("sessions") + h.Run("audit") + h.Run("pending", "--json")
	for _, raw := range []string{"\x1b]0;forged", "\x1b[8m", "\u202e", "\u200b", "\u009b"} {
		if strings.Contains(drawn, raw) {
			t.Errorf("%q reached the terminal", raw)
		}
	}
}

func TestTheTerminalIsRestored(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig.Terminal){
		"quit":    func(console *rig.Terminal) { console.Type("q") },
		"SIGTERM": func(console *rig.Terminal) { console.Stop(syscall.SIGTERM) },
		// The runtime dies of this as it does of a panic in any goroutine.
		"a crash": func(console *rig.Terminal) { console.Stop(syscall.SIGABRT) },
	} {
		h := rig.NewHome(t, rig.Puppet(t, "p", "-family", "@ROOT/family"))
		console := h.Console(80, 24)
		pids := family(h, 1)
		wantEqual(t, "restored while it runs", console.Restored(), false)
		end(console)
		wantEqual(t, name+": a clean exit", console.Wait() == 0, name != "a crash")
		rig.Eventually(t, "the terminal, after "+name, console.Restored)
		wantGone(t, pids)
	}
}

func TestTheEmptyScreenSaysHowToConnect(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	h.Console(160, 45).Shows("mcpServers", h.Binary, `"connect"`, "import", "install")
}

func TestOperatingServersAndSessions(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Puppet(t, "p", "-family", "@ROOT/family"))
	console := h.Console(160, 45)
	c := h.Client(rig.Options{Name: "worker"})
	console.Shows("worker")
	console.Type("1jr")
	confirm := func(title string) {
		console.Shows(title)
		settle()
		console.Type("y")
		console.Hides(title)
	}
	wantGone(t, family(h, 1))
	pids := family(h, 2)
	console.Type("x")
	wantGone(t, pids)
	c.Fails(c.BeginCall("p__echo", object{}), "stopped")
	console.Type("r")
	h.Server("p", "state", "ready")

	id := c.BeginCall("p__write", writing(h, "1"))
	answer(console, "s")
	c.Succeeds(id, "written")
	console.Type("3")
	console.Shows("call p__write")
	console.Type("x")
	console.Hides("call p__write")
	id = c.BeginCall("p__write", writing(h, "2"))
	answer(console, "n")
	c.Fails(id, "denied")

	console.Type("2p")
	console.Shows("paused")
	id = c.BeginCall("p__echo", object{"text": "resumed"})
	console.Shows("waiting")
	console.Type("p")
	c.Succeeds(id, "resumed")

	id = c.BeginCall("p__hang", object{})
	console.Shows(" hang ")
	console.Type("4Gx")
	confirm("Cancel call")
	c.Fails(id, "operator cancelled")

	c.Succeeds(run(c, "sleep 600 &"), "job")
	console.Shows("job ")
	console.Type("2jx")
	confirm("Kill job")
	console.Hides("└ job")
	console.Type("x")
	confirm("End session")
	c.Says("the operator ended this session")
	rig.Eventually(t, "the record", func() bool { return strings.Contains(h.Run("audit", "--events"), "ended the session") })
}

func TestAttachAndDetach(t *testing.T) {
	t.Parallel()
	h, host := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	id := c.BeginCall("p__write", writing(h, "x"))
	first := h.Console(80, 24)
	first.Shows(promptTitle)
	first.Stop(syscall.SIGHUP)
	h.Pending(1)

	second, third := h.Console(80, 24), h.Console(160, 45)
	third.Shows(promptTitle)
	answer(second, "y")
	third.Hides(promptTitle)
	c.Succeeds(id, "written")
	wantEqual(t, "written", h.Read("out"), "x")

	host.Stop(syscall.SIGTERM)
	third.Shows("the host has stopped")
	rig.Eventually(t, "the terminal", third.Restored)
}

func TestReloadUnderTraffic(t *testing.T) {
	t.Parallel()
	steady, changing := rig.Puppet(t, "steady"), rig.Puppet(t, "changing")
	h := rig.NewHome(t, steady+changing)
	console := h.Console(120, 40)
	c, busy := h.Connect(), h.Connect()
	pid := func(c *rig.Client, server string) string {
		return c.Succeeds(c.BeginCall(server+"__pid", object{}), "").Text()
	}
	steadyPID, changingPID := pid(busy, "steady"), pid(c, "changing")
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(20 * time.Millisecond):
				wantEqual(t, "the unchanged server", pid(busy, "steady"), steadyPID)
			}
		}
	}()
	defer func() {
		close(stop)
		<-stopped
	}()

	h.Configure(steady + changing + "oops")
	console.Shows("line 9")
	wantEqual(t, "after a broken file", pid(c, "changing"), changingPID)

	const narrower = "tools = { echo = \"deny\" }\n[commands]\nblocked = [\"ls\"]\n"
	h.Configure(steady + changing + narrower)
	rig.Eventually(t, "the narrower policy", func() bool { return c.Call("changing__echo", object{}).Failed() })
	rig.Eventually(t, "the shell's", func() bool { return c.Reply(run(c, "ls")).Failed() })
	wantEqual(t, "after a change of rules", pid(c, "changing"), changingPID)

	c.Tools()
	h.Configure(steady + rig.Puppet(t, "changing", "-noise") + narrower + rig.Puppet(t, "added"))
	console.Shows("Apply the changed configuration?", "-noise", armed)
	c.Fails(c.BeginCall("added__pid", object{}), "unknown tool")
	console.Type("y")
	h.Server("added", "state", "ready")
	wantIn(t, fmt.Sprint(c.Tools()), "added__echo")
	wantEqual(t, "the changed server is the same", pid(c, "changing") == changingPID, false)
}

func TestDebuggingACall(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-battery-staple"
	h := rig.NewHome(t, rig.Puppet(t, "p", "-tools", "@ROOT/tools.json", "-journal", "@ROOT/journal")+`env = { API_TOKEN = "${API_TOKEN}" }`)
	h.Env = append(h.Env, "API_TOKEN="+secret)
	define := func(description string) {
		h.Write("tools.json", `[{"name":"t","description":"`+description+`","inputSchema":{"type":"object"},`+
			`"annotations":{"readOnlyHint":true}}]`)
	}
	define("before")
	console := h.Console(160, 45)
	c := h.Connect()
	c.Call("p__echo", object{"text": "unrelated"})
	c.Call("p__stderr", object{"text": "using " + secret + "\n"})
	console.Shows("unrelated")
	console.Type("4/tool:stderr\r")
	console.Hides("unrelated")
	console.Shows("R replay")
	console.Type("\r")
	console.Shows("tools/call", "logged", "using [masked]")
	console.Type("R")
	rig.Eventually(t, "the replay, with the real secret", func() bool { return strings.Count(h.Read("journal"), secret) == 2 })
	wantEqual(t, "the secret was drawn", strings.Contains(console.Output.String(), secret), false)
	console.Stop(syscall.SIGTERM)
	wantIn(t, h.Run("audit", "--tool", "stderr"), "tester", "operator")

	define("after")
	console = h.Console(160, 45)
	console.Shows("tool changed")
	console.Type("6\r")
	console.Shows(`"before"`, `"after"`)
	console.Type("a")
	console.Shows("Accepted")
	c.Succeeds(c.BeginCall("p__t", object{}), "called t")
}

func TestANewUsersFirstMinute(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	if err := os.Remove(h.ConfigFile()); err != nil {
		t.Fatal(err)
	}
	original := fmt.Sprintf("{\n  \"mcpServers\": {\n"+
		"    \"my files\": {\"command\": %q, \"args\": [%q]},\n    \"everything\": {\"command\": %q}\n  }\n}\n",
		rig.Program(t, "mcp-server-filesystem"), h.Work, rig.Program(t, "mcp-server-everything"))
	file := h.Write("user/.cursor/mcp.json", original)
	h.Run("import", "--yes")
	h.Run("install", "cursor", "--yes")
	wantEqual(t, "an ungated server is left", strings.Contains(h.Read(file), "mcp-server-"), false)
	wantIn(t, h.Run("doctor"), "ok    everything")

	console := h.Console(80, 24)
	tools := printed(inspector(h, file, "--method", "tools/list"))
	_, name, _ := strings.Cut(tools[strings.LastIndex(tools[:max(0, strings.Index(tools, "__write_file"))], "\n")+1:], `": "`)
	name, _, _ = strings.Cut(name, `"`)
	writing := inspectorCall(h, file, "legacy", name, "path="+h.Path("work/hello.txt"), "content=hello")
	answer(console, "y", "write_file")
	writing.Wait()
	wantEqual(t, "written", h.Read("work/hello.txt"), "hello")

	h.Run("uninstall", "cursor", "--yes")
	wantEqual(t, "the client's file", h.Read(file), original)
}
