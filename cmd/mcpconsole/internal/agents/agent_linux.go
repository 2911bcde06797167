package agents

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// An Agent is a client that is set up in a scratch home, with the scripted model that it talks to.
// The test plays the model. It starts the client, and then makes it call one tool after another.
type Agent struct {
	*Client
	// Project is the repository that the client trusts and starts in. It is not the directory that the host starts in.
	Project string
	// Process is the client's latest run.
	Process *rig.Process
	// Terminal is the screen of that run, or nil if it is headless.
	Terminal *rig.Terminal

	home   *rig.Home
	model  *model
	env    []string
	callID string
}

// New writes a client's configuration, with these MCP servers in it. The project has a file hello.txt.
func New(h *rig.Home, client *Client, servers ...Server) *Agent {
	h.T.Helper()
	a := &Agent{Client: client, Project: filepath.Join(h.User, "project"), home: h, model: startModel(h.T, client.api)}
	h.Write(filepath.Join(a.Project, "hello.txt"), "hello from the project\n")
	must(h.T, h.Program("git", "init", "--quiet", a.Project).Run())
	temporary, err := os.MkdirTemp("", "t")
	must(h.T, err)
	a.env = append(client.configure(a, servers), "TMPDIR="+temporary, "SHELL=/bin/bash", "USER=nobody", "DO_NOT_TRACK=1")
	return a
}

// Bridge is the entry that `mcpconsole install` would write, without the settings that turn the client's own prompt off.
func Bridge(h *rig.Home) Server {
	return Server{Name: "mcpconsole", Command: []string{h.Binary, "connect"}}
}

// ConfigFile is the absolute path of the client's File.
func (a *Agent) ConfigFile() string { return filepath.Join(a.home.User, a.File) }

// Tool calls one of the console's tools.
func (a *Agent) Tool(name string, arguments object) Call { return a.MCP("mcpconsole", name, arguments) }

// Command prepares the client with these arguments alone. It fails the test if the client could reach a network.
func (a *Agent) Command(args ...string) *exec.Cmd {
	t := a.home.T
	t.Helper()
	interfaces, err := net.Interfaces()
	must(t, err)
	must(t, checkIsolation(interfaces))
	words := append([]string{rig.Installed(t, "agents/node_modules/"+a.program)}, args...)
	if strings.HasSuffix(a.program, ".js") {
		words = slices.Insert(words, 0, rig.Program(t, "node"))
	}
	cmd := a.home.Program(words[0], words[1:]...)
	cmd.Dir = a.Project
	cmd.Env = slices.Concat(cmd.Env, a.env)
	// A daemon of the client may keep its outputs open.
	cmd.WaitDelay = time.Second
	return cmd
}

// Headless starts a conversation with no screen.
func (a *Agent) Headless(flags ...string) {
	a.home.T.Helper()
	a.Terminal = nil
	a.started(a.home.Start(a.Command(slices.Concat(a.headless, flags)...)))
}

// Interactive starts a conversation in the client's real interface.
func (a *Agent) Interactive(flags ...string) {
	a.home.T.Helper()
	a.Terminal = a.home.Terminal(a.Command(slices.Concat(a.interactive, flags)...), 150, 50)
	a.started(a.Terminal.Process)
}

func (a *Agent) started(process *rig.Process) {
	a.Process = process
	a.home.T.Cleanup(func() {
		if a.home.T.Failed() && a.Process == process {
			a.home.T.Logf("%s shows:\n%s", a.Name, a.Screen())
		}
		// Some clients take seconds over a polite signal.
		_ = process.Kill()
	})
}

// Screen is what the client shows now or, if it is headless, all that it has printed.
func (a *Agent) Screen() string {
	if a.Terminal != nil {
		return a.Terminal.Screen()
	}
	return a.Process.Stdout.String() + a.Process.Stderr.String()
}

// Asks reports whether the client is asking the user about a call.
func (a *Agent) Asks() bool { return a.Terminal != nil && a.Question.MatchString(a.Screen()) }

// Waiting reports whether the client waits for the model's next turn. After Begin, that means that the call has ended.
func (a *Agent) Waiting() bool {
	_, waiting := a.model.state()
	return waiting
}

// Request waits until the client asks for the model's next turn, and returns all that it sends the model.
// It fails the test if the client ends or asks the user instead.
func (a *Agent) Request() (body gjson.Result) {
	t := a.home.T
	t.Helper()
	rig.Eventually(t, a.Name+" to ask the model", func() (waiting bool) {
		t.Helper()
		body, waiting = a.model.state()
		if !waiting && a.Process.Ended() {
			t.Fatalf("%s has ended", a.Name)
		}
		if !waiting && a.Asks() {
			t.Fatalf("%s asks the user", a.Name)
		}
		return waiting
	})
	return body
}

// Offered lists the names of the tools that the model is offered for its next turn.
func (a *Agent) Offered() []string {
	a.home.T.Helper()
	return a.api.tools(a.Request())
}

func (a *Agent) answer(next turn) (id string) {
	a.home.T.Helper()
	for id == "" {
		a.Request()
		id = a.model.answer(next)
	}
	return id
}

// Begin makes the client call a tool, and does not wait for the result.
func (a *Agent) Begin(call Call) {
	a.home.T.Helper()
	a.callID = a.answer(turn{call: call})
}

// Hold makes the client call a tool that needs approval, and returns the one request that then waits in the console.
// It fails the test if the call ends or the client asks the user instead.
func (a *Agent) Hold(call Call) (request gjson.Result) {
	t := a.home.T
	t.Helper()
	a.Begin(call)
	rig.Eventually(t, "a request in the console", func() bool {
		t.Helper()
		if a.Waiting() || a.Asks() || a.Process.Ended() {
			t.Fatalf("the console did not ask about %s, and the model is told: %s", call.Name, a.Result())
		}
		return len(a.home.Rows("pending")) > 0
	})
	return a.home.Pending(1)[0]
}

// Result waits for the call that began last, and returns what the model is told about it.
func (a *Agent) Result() string {
	a.home.T.Helper()
	body := a.Request()
	result := a.api.result(body, a.callID)
	if !result.Exists() {
		a.home.T.Fatalf("the model is told nothing about %s:\n%s", a.callID, body.Raw[max(0, len(body.Raw)-3000):])
	}
	if blocks := texts(result.Get("#.text")); len(blocks) > 0 {
		return strings.Join(blocks, "\n")
	}
	return result.String()
}

// Call makes the client call a tool, and returns what the model is told.
func (a *Agent) Call(call Call) string {
	a.home.T.Helper()
	a.Begin(call)
	return a.Result()
}

// Finish ends the model's turn with text. A headless client then exits, and Finish waits for that.
func (a *Agent) Finish() {
	a.home.T.Helper()
	const lastWords = "The script has ended."
	a.answer(turn{text: lastWords})
	if a.Terminal == nil {
		a.Process.Wait()
	} else {
		a.Terminal.Shows(lastWords)
	}
}

// Interrupt presses Esc in the client's interface, as often as it takes to stop the turn.
func (a *Agent) Interrupt() {
	a.home.T.Helper()
	a.Terminal.Type("\x1b")
	if a.Client == Opencode {
		a.Terminal.Shows("again to interrupt")
		a.Terminal.Type("\x1b")
	}
}

// Prompt types a message or a slash command into the client's interface, and sends it.
func (a *Agent) Prompt(text string) {
	a.home.T.Helper()
	a.Terminal.Type(text)
	a.Terminal.Shows(text)
	// The clients take an Enter that follows other keys at once for a line break in pasted text.
	time.Sleep(500 * time.Millisecond)
	a.Terminal.Type("\r")
}
