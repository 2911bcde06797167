package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/hooks/agent"
)

const codexRules = `prefix_rule(pattern=["git", "tag"], decision="prompt")
prefix_rule(pattern=["./build", "trusted"], decision="allow")
`

// hookedCodex returns Codex with its hooks and some rules of the user's. Its sandbox cannot write in /tmp, which holds the scratch home.
func hookedCodex(t *testing.T) (*rig.Home, *agents.Agent) {
	h := rig.NewHome(t, scripted+"[threats]\nmode = 'hold'\n")
	a := agents.New(h, agents.Codex)
	h.Write(a.ConfigFile(), h.Read(a.ConfigFile())+"\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
	h.Write("user/.codex/rules/default.rules", codexRules)
	// The hook leaves a project's denials to Codex.
	h.Write(filepath.Join(a.Project, ".codex/rules/own.rules"), `prefix_rule(pattern=["git", "push"], decision="forbidden")`)
	h.Write(filepath.Join(a.Project, "key.txt"), leakedKey)
	h.Write(filepath.Join(a.Project, "sub/kept.txt"), "kept\n")
	// The judge cannot see what this program does. It makes one file where it runs, and one in the home.
	must(t, os.Chmod(h.Write(filepath.Join(a.Project, "build"), "#!/bin/sh\ntouch \"$1\" \""+h.User+"/$2\"\n"), 0o755))
	h.Run("install", "codex", "--hooks", "--yes")
	return h, a
}

func execCommand(arguments object) agents.Call {
	return agents.Call{Name: "exec_command", Arguments: arguments}
}

// script calls a tool in code mode.
func script(tool, arguments string) agents.Call {
	return agents.Call{Name: "exec", Arguments: "text(await tools." + tool + "(" + arguments + "))"}
}

// askedOnce allows the one request of a call, and returns what the model is told. It fails the test at a second question.
func askedOnce(h *rig.Home, a *agents.Agent, call agents.Call, scope string) string {
	h.T.Helper()
	a.Hold(call)
	h.Approve(scope)
	return unaskedResult(h, a)
}

func neverAsked(h *rig.Home, a *agents.Agent, call agents.Call) string {
	h.T.Helper()
	a.Begin(call)
	return unaskedResult(h, a)
}

func unaskedResult(h *rig.Home, a *agents.Agent) string {
	h.T.Helper()
	rig.Eventually(h.T, "the call's end", func() bool {
		h.T.Helper()
		if a.Waiting() || a.Asks() {
			return true
		}
		if rows := h.Rows("pending"); len(rows) > 0 {
			h.T.Fatalf("the console asks: %s", rows[0].Raw)
		}
		return false
	})
	return a.Result()
}

// outcomesOf lists the outcomes of the calls whose records hold some text.
func outcomesOf(h *rig.Home, text string) string {
	var outcomes []string
	for _, row := range h.Rows("audit", "--limit", "1000") {
		if strings.Contains(row.Raw, text) {
			outcomes = append(outcomes, row.Get("outcome").Str)
		}
	}
	return strings.Join(outcomes, " ")
}

func TestCodexInItsSandboxAsksOnceAndIsRecorded(t *testing.T) {
	agents.Isolate(t, func() {
		h, a := hookedCodex(t)
		host := h.Serve()
		a.Interactive()
		a.Terminal.Shows("Trust all")
		rig.Eventually(t, "the choice to trust the hooks", func() bool {
			a.Terminal.Type("2") // Codex drops the keys that come as it starts.
			time.Sleep(300 * time.Millisecond)
			return strings.Contains(a.Screen(), "› 2.")
		})
		a.Terminal.Type("\r")

		askedOnce(h, a, a.Shell("sh -c 'echo first; exit 3'"), "project")
		wantIn(t, neverAsked(h, a, a.Shell("./build inside outside")), "Read-only file system")
		wantEqual(t, "the file in the project", len(h.Glob("user/project/inside")), 1)

		// The grant covers nothing that leaves the sandbox, whether the model asks for that or a rule does it.
		askedOnce(h, a, execCommand(object{"cmd": "./build inside escalated", "sandbox_permissions": "require_escalated"}), "once")
		askedOnce(h, a, a.Shell("./build trusted ruled"), "once")
		wantEqual(t, "the files outside", len(h.Glob("user/escalated"))+len(h.Glob("user/ruled")), 2)
		askedOnce(h, a, a.Shell("git tag one"), "once")
		wantIn(t, a.Hold(a.Shell("rm -rf inside")).Get("effects.#.words").Raw, "Deletes", "May run outside every sandbox")
		h.Approve("once")
		unaskedResult(h, a)
		askedOnce(h, a, execCommand(object{"cmd": "echo hello", "shell": "sh", "sandbox_permissions": "require_escalated"}), "once")
		wantIn(t, neverAsked(h, a, execCommand(object{"cmd": "cat", "tty": true})), "without tty")

		askedOnce(h, a, a.Shell("cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ../../far.txt\n+x\n*** End Patch\nEOF"), "once")
		wantEqual(t, "the patched file", h.Read("user/far.txt"), "x\n")
		neverAsked(h, a, a.Edit(filepath.Join(a.Project, "hello.txt"), "no such line", "x"))

		var process int
		_, id, _ := strings.Cut(neverAsked(h, a, execCommand(object{"cmd": "sleep 1; rm sub/kept.txt", "yield_time_ms": 250})), "session ID ")
		if _, err := fmt.Sscan(id, &process); err != nil {
			t.Fatal(err)
		}
		wantIn(t, a.Call(agents.Call{Name: "write_stdin", Arguments: object{"session_id": process}}), "exited with code 0")
		call, changes := lastChanges(h)
		wantEqual(t, "the long command's changes", changes, "removed sub/kept.txt")
		runUndo(h, call)
		wantEqual(t, "the restored file", h.Read("user/project/sub/kept.txt"), "kept\n")
		for text, want := range map[string]string{"echo first": "error", "inside escalated": "ok", "far.txt": "ok", "no such line": "error"} {
			wantEqual(t, "the records of "+text, outcomesOf(h, text), want)
		}

		a.Hold(a.Shell("cat key.txt"))
		h.Deny("keep it")
		wantIn(t, a.Result(), "keep it")
		wantEqual(t, "the key in what the model is sent", strings.Contains(a.Request().Raw, "madeupmadeup"), false)

		host.Stop(syscall.SIGKILL)
		h.Serve()
		elsewhere := execCommand(object{"cmd": "touch marker", "workdir": h.Work})
		wantEqual(t, "the project after a restart", a.Hold(elsewhere).Get("project").Str, a.Project)
		a.Interrupt()
		h.Pending(0)
		a.Prompt("again")
		a.Hold(elsewhere)
		a.Terminal.Close()
		h.Pending(0)
	})
}

func TestCodexInCodeModePassesTheGate(t *testing.T) {
	agents.Isolate(t, func() {
		h, a := hookedCodex(t)
		h.Serve()
		a.Interactive("--dangerously-bypass-hook-trust", "-m", "gpt-6.1-sol", "-c", "features.request_permissions_tool=true")
		run := func(arguments string) agents.Call { return script("exec_command", arguments) }

		neverAsked(h, a, agents.Call{Namespace: "collaboration", Name: "list_agents", Arguments: object{}})
		neverAsked(h, a, script("goals__get_goal", "{}"))
		neverAsked(h, a, script("clock__curr_time", "{}"))
		widen := agents.Call{Name: "request_permissions", Arguments: object{"permissions": object{"network": object{"enabled": true}}}}
		wantIn(t, neverAsked(h, a, widen), "widens the sandbox")

		askedOnce(h, a, run(`{cmd: "./build inside plain", sandbox_permissions: "require_escalated"}`), "once")
		askedOnce(h, a, run(`{cmd: "sh -c true"}`), "project")
		askedOnce(h, a, run(`{cmd: "./build inside computed", sandbox_permissions: "require_" + "escalated"}`), "once")
		wantEqual(t, "the files outside", len(h.Glob("user/plain"))+len(h.Glob("user/computed")), 2)

		// The approval of a command that still runs does not let the same command out again.
		const slow = `{cmd: "./build slow slow; sleep 60", yield_time_ms: 250, sandbox_permissions: `
		askedOnce(h, a, run(slow+`"require_escalated"}`), "once")
		askedOnce(h, a, run(slow+`"require_" + "escalated"}`), "once")

		wantIn(t, neverAsked(h, a, run(`{cmd: "cat", tty: true}`)), "TTY execution is disabled")

		// To bash this is one echo, and to sh it is two commands.
		const line = `"echo quiet &>/dev/null touch marker; echo $((6*7))"`
		wantIn(t, neverAsked(h, a, run(`{cmd: `+line+`}`)), "42")
		neverAsked(h, a, run(`{cmd: `+line+`, shell: "sh"}`))
		neverAsked(h, a, run(`{cmd: 'echo "a\\"; touch marker; \\""', shell: "pwsh"}`))
		wantEqual(t, "the marker", len(h.Glob("user/project/marker")), 0)
		a.Hold(run(`{cmd: "git push 'é'"}`))
		h.Approve("once")
		wantIn(t, a.Result(), "forbid")

		a.Hold(run(`{cmd: "cat key.txt"}`))
		h.Deny("keep it")
		wantIn(t, a.Result(), "keep it")
		wantEqual(t, "the key in what the model is sent", strings.Contains(a.Request().Raw, "madeupmadeup"), false)

		neverAsked(h, a, script("apply_patch", `"*** Begin Patch\n*** Delete File: absent.txt\n*** End Patch"`))
		neverAsked(h, a, run(`{cmd: "true"}`))
		wantEqual(t, "the failed patch", outcomesOf(h, "absent.txt"), "error")
	})
}

func TestCodexWithoutItsSandboxUsesTheConsoles(t *testing.T) {
	agents.Isolate(t, func() {
		h, a := hookedCodex(t)
		host := h.Serve()
		a.Headless("--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access")
		wantIn(t, askedOnce(h, a, a.Shell("sh -c 'echo first; exit 3'"), "project"), "exited with code 3", "first")
		neverAsked(h, a, execCommand(object{"cmd": "../build inside outside", "workdir": "sub"}))
		wantEqual(t, "the file in the project", len(h.Glob("user/project/sub/inside")), 1)
		wantEqual(t, "the file outside", len(h.Glob("user/outside")), 0)
		wantIn(t, askedOnce(h, a, a.Shell("git push"), "once"), "forbid")
		wantEqual(t, "the alerts", len(h.Rows("audit", "--alerts")), 0)

		a.Hold(a.Shell("touch ../outside"))
		host.Stop(syscall.SIGKILL)
		wantIn(t, a.Result(), "start the console")
		wantIn(t, a.Call(a.Shell("cat hello.txt")), "hello from")
		a.Finish()

		// Codex reads its hooks as it starts, so the program behind this link can go missing later, and then crash.
		link := h.Path("link")
		must(t, os.Symlink(h.Binary, link))
		h.Write("user/.codex/hooks.json", strings.ReplaceAll(h.Read("user/.codex/hooks.json"), h.Binary, link))
		h.Serve()
		a.Headless("--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "-c", "sandbox_workspace_write.network_access=true")
		a.Hold(a.Shell("./build online online"))
		h.Deny("no")
		a.Result()
		must(t, os.Remove(link))
		a.Call(a.Shell("touch marker"))
		must(t, os.Chmod(h.Write(link, "#!/bin/sh\nkill -KILL $$\n"), 0o755))
		a.Call(a.Shell("touch marker"))
		wantEqual(t, "the markers", len(h.Glob("user/outside"))+len(h.Glob("user/project/marker")), 0)
	})
}

// The console's reading of each patch must be what Codex then does.
func TestCodexAppliesOddPatchesAsTheConsoleReadsThem(t *testing.T) {
	agents.Isolate(t, func() {
		h := rig.NewHome(t, "")
		a := agents.New(h, agents.Codex)
		h.Write(filepath.Join(a.Project, "deep/er/file"), "")
		must(t, os.Symlink("deep/er", filepath.Join(a.Project, "link")))
		a.Headless(a.Unasking...)
		dialect, err := agent.Find(agent.Codex)
		must(t, err)
		const update = "*** Update File: f\n"
		for _, test := range []struct{ before, patch string }{
			{"", "*** Add File: ~/a\n+x"},
			{"", "*** Add File: link/../b\n+x"},
			{"", "*** Add File: deep/%2e%2e/c%41?d#e\n+x"},
			{"", `*** Add File: deep\..\g` + "\n+x"},
			{"", "*** Add File: file://" + a.Project + "/h\n+x"},
			{"", "*** Add File: C:/i\n+x"},
			{"", "*** Add File:  j \r\n+x\r\n \t*** Add File: k\u00a0\n+y"},
			{"a\n", update + "*** Move to: link/../l \n-a\n+x"},
			{"a\n*** Add File: m\n", update + "-a\n *** Add File: m\n+x"},
			{"a\nb\na\n", update + "-a\n+x\n*** End of File"},
			{"a\nb\n", update + "@@\n+x\n@@\n-a"},
			{"a\nb\n", update + "@@ a\n+x"},
			{"a\nb\n", update + " a\n+x\n"},
			{" a\na \n", update + "-a\n+x"},
			{"\ta\nb", update + " a\n-b\n+x"},
			{"  b\n1\nb\n1\n", update + "@@ b\n-1\n+2"},
			{"a\r\nb\r\n", update + " a\n-b\n+x"},
		} {
			h.Write(filepath.Join(a.Project, "f"), test.before)
			patch := "*** Begin Patch\n" + test.patch + "\n*** End Patch\n"
			input, _ := json.Marshal(object{"command": patch})
			action, err := dialect.ActionOf(&agent.Event{Tool: "apply_patch", Dir: a.Project, Input: input})
			must(t, err)
			_, listed, _ := strings.Cut(a.Call(agents.Call{Name: "apply_patch", Arguments: patch}), "following files:\n")
			wantEqual(t, "the number of files of "+patch, len(action.Edits), strings.Count(listed, "\n"))
			for _, edit := range action.Edits {
				want := edit.New
				if !edit.Whole {
					want, _ = edit.Apply(test.before)
				}
				got, _ := os.ReadFile(cmp.Or(edit.MoveTo, edit.Path)) // A missing file differs from what is wanted.
				wantEqual(t, "the file of "+patch, string(got), want)
			}
		}
	})
}
