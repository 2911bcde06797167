//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

const claudeSettingsFile = "user/.claude/settings.json"

func TestInstallOffersTheHooks(t *testing.T) {
	h := rig.NewHome(t, "")
	hasHooks := func() bool { return gjson.Get(h.Read(claudeSettingsFile), "hooks").Exists() }
	install := func(answers string, flags ...string) string {
		cmd := h.Command(append([]string{"install", "claude-code"}, flags...)...)
		cmd.Stdin = strings.NewReader(answers)
		p := h.Start(cmd)
		wantEqual(t, "the exit status", p.Wait(), 0)
		return p.Stderr.String()
	}
	wantIn(t, install("y\nn\n"), "Set the hooks up?", "install claude-code --hooks")
	wantIn(t, install("y\ny\n", "--yes"), "install claude-code --hooks")
	wantEqual(t, "whether there are hooks that nobody has asked for", hasHooks(), false)
	wantIn(t, install("y\ny\n"), "hook claude-code || exit 2")
	wantEqual(t, "whether there are hooks", hasHooks(), true)
	wantEqual(t, "whether they are offered again", strings.Contains(install(""), "hooks"), false)

	h.Write(claudeSettingsFile, `{"sandbox": {"enabled": false}, "disableAllHooks": true}`)
	wantIn(t, install("", "--hooks", "--yes"), "turns the hooks off with disableAllHooks", "`mcpconsole uninstall claude-code` undoes this")
}

func TestDoctorAndSessionsSayWhenAProjectTurnsHooksOff(t *testing.T) {
	h := rig.NewHome(t, scripted)
	h.Write(claudeSettingsFile, "{}")
	said := h.Run("doctor")
	wantIn(t, said, "note  Claude Code's hooks: not installed", "install claude-code --hooks")
	wantEqual(t, "whether the doctor speaks of an agent that is absent", strings.Contains(said, "Codex"), false)
	h.Run("install", "claude-code", "--hooks", "--yes")
	wantIn(t, h.Run("doctor"), "ok    Claude Code's hooks: set up")

	h.Serve()
	a := newPretendAgent(h, "claude-code")
	wantState := func(state string) {
		t.Helper()
		rig.Eventually(t, "hooks that are "+state, func() bool {
			rows := h.Rows("sessions")
			return len(rows) == 1 && rows[0].Get("hooks").Str == state
		})
	}
	bridge := h.Command("connect")
	bridge.Dir = a.dir
	bridge.Env = append(bridge.Env, "CLAUDE_CODE_SESSION_ID="+a.session)
	input, err := bridge.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	h.Start(bridge)
	const greeting = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"claude-code","version":"1"}}`
	fmt.Fprintln(input, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":`+greeting+`}`)
	wantState("set up")
	a.answer(a.fire("SessionStart", nil))
	wantState("on")

	settings := h.Write(a.path(".claude/settings.json"), `{"disableAllHooks": true}`)
	wantState("overridden")
	wantIn(t, h.Rows("sessions")[0].Get("hook_findings.0.words").Str, settings)
	table, reasons, _ := h.Try("sessions")
	wantIn(t, table, "HOOKS", "overridden")
	wantIn(t, reasons, settings, "Remove that setting")
	said, _, isSound := h.Try("doctor")
	wantEqual(t, "the doctor's success", isSound, false)
	wantIn(t, said, "FAULT Claude Code's hooks: overridden. "+settings)

	if err := os.Remove(settings); err != nil {
		t.Fatal(err)
	}
	wantState("on")
}

func TestAnEditsRecordNamesItsFileHoweverLongItIs(t *testing.T) {
	h, _, a := serveAgent(t, "claude-code", scripted)
	edit := a.begin("Write", object{"content": strings.Repeat("line\n", 20000), "file_path": a.path("long.txt")})
	h.Approve("once")
	a.allowed(edit)
	a.report(edit, object{})
	rig.Eventually(t, "the record", func() bool { return strings.Contains(h.Run("audit", "--json"), "long.txt") })
}
