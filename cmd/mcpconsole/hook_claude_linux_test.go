package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestClaudeCodeWorksAsBeforeBehindItsHooks(t *testing.T) {
	agents.Isolate(t, func() {
		h := rig.NewHome(t, scripted+"[threats]\nmode = 'hold'\n")
		a := agents.New(h, agents.Claude)
		h.Write(claudeSettingsFile, `{"permissions":{"deny":["Bash(git p*sh)","Bash(npm publish:*)"],"ask":["Bash(git tag:*)"]}}`)
		h.Run("install", "claude-code", "--hooks", "--yes")
		h.Serve()
		a.Interactive(a.Asking...)

		// The agent shows no question of its own, or Result would fail.
		a.Begin(a.Shell("sh -c 'echo $USER; exit 3'"))
		h.Approve("project")
		wantIn(t, a.Result(), "Exit code 3")
		a.Call(a.Shell("mkdir sub && cd sub"))
		wantIn(t, a.Call(a.Shell("pwd")), filepath.Join(a.Project, "sub"))
		a.Call(a.Write(filepath.Join(a.Project, "granted.txt"), "x"))
		a.Call(a.Tool("execute_command", object{"command": "sh -c true"}))
		wantEqual(t, "the sessions", len(h.Rows("sessions")), 1)

		job := object{"command": "sh -c 'sleep 1; echo late > late.txt'", "run_in_background": true}
		wantIn(t, a.Call(agents.Call{Name: "Bash", Arguments: job}), "background")
		rig.Eventually(t, "the job's change is recorded", func() bool {
			_, changes := lastChanges(h)
			return changes == "created sub/late.txt"
		})

		// The user's own rules still see the commands of a line that the console runs.
		a.Begin(a.Shell("touch pushed; git push"))
		h.Approve("once")
		wantIn(t, a.Result(), "has been denied")
		wantEqual(t, "the file of the denied line", h.Glob("user/project/sub/pushed") == nil, true)
		wantIn(t, a.Call(a.Shell("npm publish")), "a rule in the user's settings for claude-code denies `npm publish`")
		rig.Eventually(t, "the denied line is over", func() bool {
			a.Call(a.Shell("true"))
			return outcomesOf(h, "touch pushed") == "error"
		})
		a.Begin(a.Shell("git tag one"))
		rig.Eventually(t, "the user's rule asks", a.Asks)
		a.Terminal.Type("\r")
		rig.Eventually(t, "the question goes", func() bool { return !a.Asks() })
		wantIn(t, a.Result(), "HEAD")

		// Claude Code asks about its own settings even after a hook has allowed the call.
		a.Begin(a.Write(filepath.Join(a.Project, ".claude/settings.json"), "{}"))
		h.Approve("once")
		rig.Eventually(t, "the file is written", func() bool { return h.Glob("user/project/.claude/settings.json") != nil })
		a.Result()

		h.Write(filepath.Join(a.Project, "key.txt"), leakedKey)
		for _, call := range []agents.Call{a.Shell("cat ../key.txt"), a.Read(filepath.Join(a.Project, "key.txt"))} {
			a.Begin(call)
			h.Deny("keep it")
			if told := a.Result(); strings.Contains(told, "madeup") || !strings.Contains(a.Request().Raw, "keep it") {
				t.Errorf("the model was told %s", told)
			}
		}

		a.Begin(a.Shell("touch ../../elsewhere"))
		h.Pending(1)
		a.Terminal.Type("\x1b")
		h.Pending(0)
	})
}

func TestClaudeCodeRunsNothingWhenTheHooksProgramIsMissing(t *testing.T) {
	agents.Isolate(t, func() {
		h := rig.NewHome(t, scripted)
		a := agents.New(h, agents.Claude)
		link := h.Path("work/mcpconsole")
		if err := os.Symlink(h.Binary, link); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, "the exit status", h.Start(h.Program(link, "install", "claude-code", "--hooks", "--yes")).Wait(), 0)
		if err := os.Remove(link); err != nil {
			t.Fatal(err)
		}
		h.Serve()
		a.Headless(a.Unasking...)
		marker := filepath.Join(a.Project, "marker")
		for _, call := range []agents.Call{a.Shell("touch marker"), a.Write(marker, "made")} {
			wantIn(t, a.Call(call), link, "not found")
			wantNoFile(t, marker)
		}
		a.Finish() // The other hooks fail too, and do not keep the turn from ending.
		said, _, _ := h.Try("doctor")
		wantIn(t, said, "FAULT Claude Code's hooks: broken. The hooks run "+link+", which is missing")
	})
}
