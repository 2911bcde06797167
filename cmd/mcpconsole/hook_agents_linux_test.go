package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/agents"
	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/hooks/agent"
)

// hookedAgent returns a real agent whose hooks `install` has set up, and the host that they reach.
func hookedAgent(t *testing.T, client *agents.Client) (*rig.Home, *rig.Process, *agents.Agent) {
	h := rig.NewHome(t, scripted)
	a := agents.New(h, client)
	h.Run("install", client.Name, "--hooks", "--yes")
	return h, h.Serve(), a
}

func wantNoFile(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); err == nil {
		t.Errorf("%s exists", path)
	}
}

// Each agent runs in the mode in which it asks nothing itself, so only the hook stands in its way.
func TestARealAgentsOwnToolsPassTheGate(t *testing.T) {
	agents.Each(t, agents.WithHooks, func(t *testing.T, client *agents.Client) {
		h := rig.NewHome(t, scripted)
		a := agents.New(h, client)
		h.Write(claudeSettingsFile, "{\n\t\"permissions\": {\"deny\": [\"WebSearch\"]}\n}\n")
		files := []string{a.ConfigFile(), claudeSettingsFile, "user/.codex/hooks.json", "user/.gemini/" + agent.GeminiPolicyFile}
		settings := clientSettings(h, files...)
		h.Run("install", client.Name, "--hooks", "--yes")
		host := h.Serve()
		hello, marker := filepath.Join(a.Project, "hello.txt"), filepath.Join(a.Project, "marker")
		before := h.Read(hello)
		a.Headless(a.Unasking...)
		wantIn(t, a.Call(a.Read(hello)), before[:len(before)-1])

		a.Begin(a.Shell("touch marker"))
		wantEqual(t, "the project", h.Pending(1)[0].Get("project").Str, a.Project)
		wantNoFile(t, marker)
		h.Deny("use the staging folder")
		wantIn(t, a.Result(), "use the staging folder")
		wantNoFile(t, marker)

		a.Begin(a.Write(marker, "made\n"))
		h.Approve("once")
		a.Result()
		wantEqual(t, "the new file", h.Read(marker), "made\n")

		a.Begin(a.Edit(marker, "made", "edited"))
		wantIn(t, h.Pending(1)[0].Get("effects").Raw, "Edits marker", `-made\n+edited`)
		h.Approve("once")
		a.Result()
		wantEqual(t, "the edited file", h.Read(marker), "edited\n")

		a.Begin(a.Shell("rm hello.txt"))
		wantIn(t, h.Pending(1)[0].Get("effects").Raw, "Deletes 1 file: hello.txt")
		h.Approve("once")
		a.Result()
		wantNoFile(t, hello)
		call, changes := lastChanges(h)
		wantEqual(t, "the changes", changes, "removed hello.txt")
		runUndo(h, call)
		wantEqual(t, "the restored file", h.Read(hello), before)

		a.Begin(a.Shell("rm marker"))
		h.Pending(1)
		host.Stop(syscall.SIGKILL)
		wantIn(t, a.Result(), "start the console")
		wantIn(t, a.Call(a.Shell("rm marker")), "start the console")
		wantEqual(t, "the file", h.Read(marker), "edited\n")
		wantIn(t, a.Call(a.Read(marker)), "edited")
		a.Finish()

		h.Run("uninstall", client.Name, "--yes")
		wantEqual(t, "the client's files", clientSettings(h, files...), settings)
		a.Headless(a.Unasking...)
		a.Call(a.Shell("touch free"))
		wantEqual(t, "the file of a command with no hooks", len(h.Glob("user/project/free")), 1)
	})
}

func TestDoctorSeesWhetherCodexTrustsTheHooks(t *testing.T) {
	agents.Isolate(t, func() {
		h, _, a := hookedAgent(t, agents.Codex)
		said, _, _ := h.Try("doctor")
		wantIn(t, said, "FAULT Codex's hooks: untrusted")
		a.Interactive()
		a.Terminal.Shows("Trust all")
		time.Sleep(time.Second) // Codex drops the keys that come as it opens the question.
		a.Terminal.Type("2")
		a.Terminal.Shows("› 2.")
		a.Terminal.Type("\r")
		a.Hold(a.Shell("touch marker"))
		wantIn(t, h.Run("doctor"), "ok    Codex's hooks: set up")
		for _, session := range h.Rows("sessions") {
			wantEqual(t, "the hooks of "+session.Get("client").Str, session.Get("hooks").Str, "on")
		}
	})
}
