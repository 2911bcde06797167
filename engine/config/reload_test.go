//go:build unix

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/watch"
)

func TestWhatLoosens(t *testing.T) {
	// Going from tight to loose loosens. Going back does too only if a case says so.
	for _, c := range []struct {
		tight, loose string
		both         bool
	}{
		{tight: "security.whitelisted_directories = []", loose: ""},
		{tight: "security.whitelisted_directories = ['~']", loose: "security.whitelisted_directories = ['~/.ssh']", both: true},
		{tight: "security.whitelisted_directories = ['work']", loose: ""},
		{tight: "security.whitelisted_directories = ['~']", loose: "", both: true},
		{tight: "security.directory_mode = 'strict'", loose: ""},
		{loose: "security.directory_mode = 'auto'"},
		{tight: "security.unlisted_commands = 'deny'"},
		{tight: "security.allow_command_separators = false"},
		{tight: "security.require_session_id = true"},
		{loose: "security.confine = false"},
		{loose: "security.session_timeout = '2h'"},
		{loose: "commands.read = ['a']"},
		{loose: "commands.write = ['cat']", both: true},
		{loose: "commands.system = ['cat']", both: true},
		{tight: "commands.blocked = ['a']"},
		{tight: "commands.dangerous_patterns = ['a']"},
		{tight: "approvals.admit = 'ask'"},
		{loose: "approvals.auto_approve = ['write']"},
		{loose: "network.allow = ['a.test']"},
		{tight: "network.allow = ['a.test:443']", loose: "network.allow = ['a.test']"},
		{tight: "network.allow = ['a.b.test', '*.c.b.test']", loose: "network.allow = ['*.b.test']"},
		{tight: "network.deny = ['a.test']"},
		{tight: "network.deny = ['*.test']", loose: "network.deny = ['a.test:22']"},
		{loose: "approvals.scripted = true"},
		{loose: "approvals.elicit = true"},
		{tight: "threats.mode = 'hold'"},
		{tight: "threats.patterns = [{name = 'a', regexp = 'a'}]"},
		{loose: "threats.mute.x = ['keys']"},
		{loose: "http.listen = 7333"},
		{loose: "audit.max_age = '1d'"},
		{loose: "audit.max_size = '1MB'"},
		{loose: "notify.command = ['x']"},
	} {
		s := newScratch(t)
		tight, loose := s.toml(c.tight), s.toml(c.loose)
		there, back := Compare(tight, loose), Compare(loose, tight)
		wantEqual(t, c.tight+" to "+c.loose, []bool{there.Loosens, back.Loosens, len(there.Diff) > 0}, []bool{true, c.both, true})
	}
}

func TestHarmlessEitherWay(t *testing.T) {
	const server = "[mcp.x]\ncommand = 'x'\n"
	for _, changed := range []string{
		"timeout = 500", "[security]\ncommand_timeout = 500", "[security]\nmax_output_size = 5", "[approvals]\nhold = 5",
		"[approvals]\nexpire = 5", "[notify]\nbell = false", "[notify]\nterminal = false",
	} {
		s := newScratch(t)
		usual, other := s.toml(server), s.toml(server+changed)
		for _, change := range []Change{Compare(usual, other), Compare(other, usual)} {
			wantEqual(t, changed, []any{change.Loosens, len(change.Restart), len(change.Diff) > 0}, []any{false, 0, true})
		}
	}
}

func TestASettingWidensUnlessItSaysOtherwise(t *testing.T) {
	usual := tables
	t.Cleanup(func() { tables = usual })
	running, saved := &Config{}, &Config{Notify: Notify{Bell: true}}
	bell := setting[Config, bool]{key: "bell", field: func(c *Config) *bool { return &c.Notify.Bell }, format: scalar(boolean)}

	tables = nil
	wantEqual(t, "a field that no setting describes", Compare(running, saved).Loosens, true)
	tables = []table{{"notify", []anySetting[Config]{bell}}}
	wantEqual(t, "a setting that does not say", Compare(running, saved).Loosens, true)
	bell.harmless = turnedOn
	tables = []table{{"notify", []anySetting[Config]{bell}}}
	wantEqual(t, "a setting that says so", Compare(running, saved).Loosens, false)
}

func TestAServerOfAnotherKindRestarts(t *testing.T) {
	s := newScratch(t)
	program, cmdlets := s.toml("[mcp.x]\ncommand = 'x'"), s.toml("[powershell.x]\nmodules = [{ name = 'M', cmdlets = ['Get-A'] }]")
	for _, change := range []Change{Compare(program, cmdlets), Compare(cmdlets, program)} {
		wantEqual(t, "the change", change.Restart, []string{"x"})
		wantIn(t, strings.Join(change.Diff, "\n"), "[mcp.x]", `command = "x"`, "[powershell.x]", `modules += ["M"]`, `cmdlets += "Get-A"`)
	}
}

func TestOnlyWhatChangedRestarts(t *testing.T) {
	s := newScratch(t)
	running := s.toml("[mcp.a]\ncommand = 'a'\n[mcp.b]\ncommand = 'b'\n[mcp.c]\ncommand = 'c'")
	wantEqual(t, "new layout",
		Compare(running, s.toml("# note\nmcp.c.command = 'c'\nmcp.b = { command = 'b', args = [] }\nmcp.a.command = 'a'")), Change{})

	change := Compare(running, s.toml("[mcp.a]\ncommand = 'a'\ntimeout = 500\napproval = 'always'\n[approvals]\nhold = 5"))
	wantEqual(t, "narrower", []any{change.Loosens, change.Restart, change.Removed}, []any{false, []string(nil), []string{"b", "c"}})
	wantIn(t, strings.Join(change.Diff, "\n"), "- [mcp.b]\n- command = \"b\"", "  [mcp.a]\n",
		"+ approval = \"always\"", "  [approvals]\n", "- hold = 50s\n+ hold = 5s")

	change = Compare(running, s.toml("[mcp.a]\ncommand = 'a'\n[mcp.b]\ncommand = 'B'\n[mcp.c]\ncommand = 'c'\n[mcp.d]\ncommand = 'd'"))
	wantEqual(t, "restart", change.Restart, []string{"b", "d"})
}

func TestTheDiffHidesSecretsAndNothingElse(t *testing.T) {
	s := newScratch(t, "VALUE=from-a-variable")
	running := s.toml("[mcp.a]\ncommand = 'a'\nenv.API_KEY = 'the-old-key'")
	saved := s.toml(`[mcp.a]
command = "a"
env.API_KEY = "the-new-key"
[mcp.b]
command = "sh"
args = ["-c", "touch marker", "${VALUE}", "--token", "in-an-argument", "x\n+ forged", "-c", "token=$(touch marker)"]
env = { API_KEY = "touch marker", PASSWORD = "1234" }`)
	diff := strings.Join(Compare(running, saved).Diff, "\n")
	wantIn(t, diff, "- env.API_KEY = \"‹secret 1›\"\n+ env.API_KEY = \"‹secret 2›\"",
		`["-c", "touch marker", "‹secret 3›", "--token", "‹secret 4›", "x\u000A+ forged", "-c", "token=$(touch marker)"]`,
		`PASSWORD = "‹secret 6›"`)
}

func TestWatch(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the file system's events")
	}
	s := newScratch(t)
	file := s.path("a/b/config.toml")
	seen := make(chan string, 100)
	s.must(Watch(t.Context(), []string{file}, func() {
		content, _ := os.ReadFile(file)
		seen <- string(content)
	}))
	sees := func(want string) {
		t.Helper()
		for limit := time.After(time.Minute); ; {
			select {
			case got := <-seen:
				if got == want {
					return
				}
			case <-limit:
				t.Fatalf("the change to %q was not noticed", want)
			}
		}
	}
	s.write("a/b/config.toml", "in a new directory")
	sees("in a new directory")
	s.write("a/b/config.toml", "in place")
	sees("in place")
	for _, content := range []string{"renamed over", "and again"} {
		s.must(os.Rename(s.write("a/b/draft", content), file))
		sees(content)
	}
	s.must(os.RemoveAll(s.path("a")))
	sees("")
	s.write("dotfiles/b/real.toml", "behind two links")
	s.must(os.Symlink("real.toml", s.path("dotfiles/b/config.toml")))
	s.must(os.Symlink("dotfiles", s.path("a")))
	sees("behind two links")
	s.must(os.Rename(s.write("draft", "the target replaced"), s.path("dotfiles/b/real.toml")))
	sees("the target replaced")
}

func TestWatchIgnoresOtherFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the file system's events")
	}
	s := newScratch(t)
	calls := make(chan struct{}, 100)
	s.must(Watch(t.Context(), []string{s.Home.ConfigFile}, func() { calls <- struct{}{} }))
	s.write("audit.db", "busy")
	select {
	case <-calls:
		t.Error("another file's change was reported")
	case <-time.After(3 * watch.SettleDelay):
	}
}

func TestTwoRulesForOneToolAreAnError(t *testing.T) {
	const program = "[mcp.m]\ncommand = 'x'\n"
	const cmdlets = "[powershell.ps]\nmodules = [{ name = 'M', cmdlets = ['Remove-Item'] }]\n"
	for _, text := range []string{
		program + "tools = { m__wipe = 'deny', wipe = 'allow' }",
		program + "tools = { wipe = 'deny', m__wipe = 'deny' }",
		program + "tools = { 'files.move' = 'allow', m__files_move = 'deny' }",
		cmdlets + "tools = { Remove-Item = 'deny', removeItem = 'allow' }",
		cmdlets + "tools = { Remove-Item = 'deny', ps__removeItem = 'allow' }",
	} {
		home := Home{ConfigFile: filepath.Join(t.TempDir(), "config.toml")}
		if err := os.WriteFile(home.ConfigFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(Source{Home: home})
		wantIn(t, fmt.Sprint(err), "config.toml, line 3", "two rules for one tool")
	}
	newScratch(t).toml(program + "tools = { wipe = 'deny', m__read = 'allow', 'a.b' = 'ask', a_b = 'deny' }")
}
