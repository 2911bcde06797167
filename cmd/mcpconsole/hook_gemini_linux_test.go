package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/hooks/agent"
)

const geminiUserRules = `[[rule]]
toolName = "run_shell_command"
commandRegex = "git push"
decision = "deny"
priority = 0

[[rule]]
toolName = "run_shell_command"
commandPrefix = "git tag"
decision = "ask_user"
priority = 0

[[rule]]
toolName = "write_file"
argsPattern = '"file_path":"frozen.txt"'
decision = "deny"
priority = 0
`

// hookedGemini returns Gemini CLI with the console's hooks, and some rules of the user's.
func hookedGemini(h *rig.Home) *agents.Agent {
	a := agents.New(h, agents.Gemini)
	h.Run("install", "gemini", "--hooks", "--yes")
	h.Write("user/.gemini/policies/mine.toml", geminiUserRules)
	return a
}

// wantLatestOutcomes waits until the latest calls of Gemini's own tools are recorded with these outcomes.
func wantLatestOutcomes(h *rig.Home, outcomes ...string) {
	h.T.Helper()
	rig.Eventually(h.T, fmt.Sprint("the outcomes ", outcomes), func() bool {
		var got []string
		for _, row := range h.Rows("audit", "--server", "gemini", "--limit", fmt.Sprint(len(outcomes))) {
			got = append(got, row.Get("outcome").Str)
		}
		return fmt.Sprint(got) == fmt.Sprint(outcomes)
	})
}

func TestGeminiWorksAsBeforeBehindItsHooks(t *testing.T) {
	agents.Isolate(t, func() {
		h := rig.NewHome(t, scripted+"[threats]\nmode = 'hold'\n")
		a := hookedGemini(h)
		shell := func(arguments object) agents.Call {
			return agents.Call{Name: "run_shell_command", Arguments: arguments}
		}
		h.Serve()
		a.Interactive()

		// Gemini shows no question of its own, or Result would fail.
		a.Hold(a.Shell(`mkdir sub; echo "$(echo it\'s) $USER" > sub/a.txt; sh -c 'cat sub/a.txt; exit 3'`))
		h.Approve("project")
		wantIn(t, a.Result(), "it's nobody", "Exit Code: 3")
		wantLatestOutcomes(h, "error")
		wantIn(t, a.Call(shell(object{"command": "sh -c pwd", "dir_path": "sub"})), filepath.Join(a.Project, "sub"))
		wantIn(t, a.Call(shell(object{"command": "cat a.txt | wc -l; ls missing", "dir_path": "sub"})), "Exit Code: 2")
		wantLatestOutcomes(h, "error")
		a.Begin(a.Shell("sh -c 'echo early$((1+1)); until test -e go-on; do sleep 0.1; done'"))
		a.Terminal.Shows("early2")
		h.Write(filepath.Join(a.Project, "go-on"), "")
		a.Result()
		wantIn(t, a.Call(shell(object{"command": "sh -c 'sleep 1; echo late > late.txt'", "is_background": true})), "background")
		rig.Eventually(t, "the job's change is recorded", func() bool {
			_, changes := lastChanges(h)
			return changes == "created late.txt"
		})

		// Paths mean what they meant to the console, and long text comes back from the hook whole.
		long := strings.Repeat("é€😀\n", 10_000)
		a.Call(a.Write("@sub/long.txt", long))
		wantEqual(t, "the long file is whole", h.Read(filepath.Join(a.Project, "sub/long.txt")) == long, true)
		a.Call(a.Edit("a.txt", "nobody", "somebody"))
		wantEqual(t, "the file that only ends in the name", h.Read(filepath.Join(a.Project, "sub/a.txt")), "it's nobody\n")
		wantLatestOutcomes(h, "error")
		wantIn(t, a.Call(a.Write("%2Egemini/settings.json", "{}")), "would take the path")
		wantIn(t, a.Call(agents.Call{Name: "glob", Arguments: object{"pattern": "**/a.txt"}}), "sub/a.txt")

		site := httptest.NewServer(http.NotFoundHandler())
		defer site.Close()
		wantIn(t, a.Hold(agents.Call{Name: "web_fetch", Arguments: object{"prompt": "read " + site.URL}}).Raw, site.Listener.Addr().String())
		h.Approve("once")
		a.Result()

		// Identical calls run side by side, and each gets its result.
		a.Call(agents.Call{Name: "grep_search", Arguments: object{"pattern": "hello"}, Copies: 2})
		wantLatestOutcomes(h, "ok", "ok", "ok")
		a.Call(agents.Call{Name: "run_shell_command", Arguments: object{"command": "sh -c 'echo x >> twice'"}, Copies: 1})
		wantEqual(t, "what the two commands wrote", h.Read(filepath.Join(a.Project, "twice")), "x\nx\n")
		wantIn(t, a.Call(a.Tool("execute_command", object{"command": "echo once"})), "once")

		// The user's own rules still hold.
		a.Hold(a.Shell("touch pushed; git push"))
		h.Approve("once")
		wantIn(t, a.Result(), "denied by policy")
		wantIn(t, a.Call(a.Write("frozen.txt", "x")), "denied by policy")
		wantEqual(t, "the files of the denied calls", len(h.Glob("user/project/pushed"))+len(h.Glob("user/project/frozen.txt")), 0)
		a.Begin(a.Shell("git tag one"))
		rig.Eventually(t, "the user's rule asks", a.Asks)
		a.Terminal.Type("\r")
		rig.Eventually(t, "the command ends", a.Waiting)
		wantIn(t, a.Result(), "HEAD")

		h.Write(filepath.Join(a.Project, "key.txt"), leakedKey)
		for _, call := range []agents.Call{a.Shell("sh -c 'cat key.txt'"), a.Read("key.txt")} {
			a.Hold(call)
			h.Deny("keep it")
			wantIn(t, a.Result(), "keep it")
		}
		if sent := a.Request().Raw; strings.Contains(sent, "madeup") || strings.Contains(sent, "allowed-") {
			t.Error("the model was shown a withheld result, or the policy's key")
		}

		// A subagent's calls fire hooks, and Esc withdraws them too.
		a.Begin(agents.Call{Name: "invoke_agent", Arguments: object{"agent_name": "generalist", "prompt": "go"}})
		a.Hold(a.Shell("touch ../../elsewhere"))
		a.Interrupt()
		h.Pending(0)
		a.Prompt("once more")
		a.Hold(a.Write(".gemini/settings.json", "{}"))
		a.Interrupt()
		h.Pending(0)
		wantEqual(t, "the file of the withdrawn call", h.Glob("user/project/.gemini") == nil, true)

		// /clear starts a new session, which has no grant.
		a.Prompt("/clear")
		rig.Eventually(t, "the screen is cleared", func() bool { return !strings.Contains(a.Screen(), "once more") })
		a.Prompt("start afresh")
		a.Hold(a.Write("new.txt", "x"))
		h.Deny("not now")
		wantIn(t, a.Result(), "not now")
		a.Hold(a.Write("new.txt", "x"))
		h.Approve("once")
		wantIn(t, a.Result(), "Successfully created")
	})
}

func TestGeminiFailsClosedAndAsksAsBeforeWithItsHooksOff(t *testing.T) {
	agents.Isolate(t, func() {
		h := rig.NewHome(t, scripted)
		a := hookedGemini(h)
		h.Serve()
		a.Headless()
		a.Hold(a.Shell("touch allowed"))
		h.Approve("project")
		a.Result()
		a.Call(a.Write("written", "x"))
		a.Call(agents.Call{Name: "enter_plan_mode", Arguments: object{}})
		wantIn(t, a.Call(a.Shell("touch planned")), "Plan Mode")
		refusal := a.Call(a.Write("planned.md", "x"))
		wantEqual(t, "the files of plan mode", h.Glob("user/project/planned*") == nil, true)
		plans := strings.TrimRight(refusal[strings.LastIndex(refusal, "(")+1:], ").")
		wantIn(t, a.Call(a.Write(filepath.Join(plans, "plan.md"), "x")), "Successfully created")
		a.Finish()
		rig.Eventually(t, "the session ends", func() bool { return len(h.Rows("sessions")) == 0 })
		wantEqual(t, "the keys that are kept", len(h.Glob("user/.gemini/"+agent.GeminiKeysDirectory+"/*")), 0)

		// A resumed chat shows the model its calls as the hook left them, and it may write more like them.
		a.Headless("--resume", "latest")
		earlier := a.Request().Get(`contents.#.parts|@flatten|#.functionCall|0`)
		copied := agents.Call{Name: earlier.Get("name").Str, Arguments: earlier.Get("args").Value()}
		wantIn(t, earlier.Raw, "hook run", "/allowed-")
		must(t, os.Remove(filepath.Join(a.Project, "allowed")))
		wantEqual(t, "the command that is asked about", a.Hold(copied).Get("command").Str, "touch allowed")
		h.Approve("once")
		a.Result()
		h.Read(filepath.Join(a.Project, "allowed"))
		a.Finish()

		// The binary has gone. The user's message still passes, and the turn ends.
		settings := h.Read(a.ConfigFile())
		h.Write(a.ConfigFile(), strings.ReplaceAll(settings, "$PPID "+h.Binary, "$PPID "+h.Binary+"-gone"))
		a.Headless(a.Unasking...)
		wantIn(t, a.Call(a.Shell("touch unasked")), "the hook failed")
		a.Finish()

		// With the hooks off, not even the key that the model has seen ends Gemini's question.
		h.Write(a.ConfigFile(), settings)
		h.Write(filepath.Join(a.Project, ".gemini/settings.json"), `{"hooksConfig":{"enabled":false}}`)
		a.Interactive()
		copied.Arguments.(object)["command"] = "touch unasked"
		a.Begin(copied)
		rig.Eventually(t, "Gemini asks", a.Asks)
		wantEqual(t, "the file of the command that waits", h.Glob("user/project/unasked") == nil, true)
	})
}
