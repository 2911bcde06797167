//go:build unix

package clients

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
)

const (
	claudeSettings = ".claude/settings.json"
	codexHookFile  = ".codex/hooks.json"
	codexSettings  = ".codex/config.toml"
	geminiSettings = ".gemini/settings.json"
	geminiOwnFile  = ".gemini/" + agent.GeminiPolicyFile
)

// hookedAgents have each agent's file of hooks, and its event before a call.
var hookedAgents = []struct{ name, file, gate string }{
	{agent.ClaudeCode, claudeSettings, preToolUse}, {agent.Codex, codexHookFile, preToolUse}, {agent.Gemini, geminiSettings, beforeTool},
}

// usersHooks is a file with a hook of the user's, whose command looks much like the console's.
func usersHooks(name, gate string) string {
	const layout = "{\r\n\t\"hooks\": {\r\n\t\t%q: [\r\n" +
		"\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"lint hook %s\"}]}\r\n\t\t]\r\n\t}\r\n}"
	return fmt.Sprintf(layout, gate, name)
}

func (s *scratch) replace(name, old, with string) {
	s.t.Helper()
	wantIn(s.t, s.read(name), old)
	s.write(name, strings.Replace(s.read(name), old, with, 1))
}

func TestHooksJoinTheUsersOwnAndLeaveAgain(t *testing.T) {
	for _, a := range hookedAgents {
		for _, isEdited := range []bool{false, true} {
			s := newScratch(t)
			before := usersHooks(a.name, a.gate)
			s.write(a.file, before)
			s.apply(Install(s.Machine, a.name, ""))
			wantEqual(t, "the hooks after a plain install", gjson.Get(s.read(a.file), "hooks.*.#").Int(), int64(1))
			wantIn(t, s.apply(InstallWithHooks(s.Machine, a.name, "")), "'/opt/my tools/mcpconsole' hook "+a.name)
			s.wantNothing(InstallWithHooks(s.Machine, a.name, ""))
			s.wantNothing(Install(s.Machine, a.name, ""))

			if isEdited {
				s.replace(a.file, "{", "{\r\n\t// Mine.\r\n\t\"theme\": 1,")
				s.replace(a.file, "86400", "60")
				before = strings.Replace(before, "{", "{\r\n\t// Mine.\r\n\t\"theme\": 1,", 1)
			}
			s.Connect = []string{"/moved/mcpconsole", "--home", "/it's here", "connect"}
			s.apply(InstallWithHooks(s.Machine, a.name, ""))
			_, hooks, _ := strings.Cut(s.read(a.file), `"hooks":`)
			commands := gjson.Get(hooks, a.gate+".#.hooks.0.command").Array()
			if len(commands) != 2 || commands[0].Str != "lint hook "+a.name || strings.Contains(hooks, "my tools") {
				t.Fatalf("%s has these hooks after the move:\n%s", a.name, hooks)
			}
			wantIn(t, commands[1].Str, `/moved/mcpconsole --home '/it'\''s here' hook `+a.name)
			s.wantNothing(InstallWithHooks(s.Machine, a.name, ""))

			s.apply(Uninstall(s.Machine, a.name, ""))
			wantEqual(t, "the file of "+a.name, s.read(a.file), before)
			wantEqual(t, "the other files", s.read(codexSettings)+s.read(geminiOwnFile)+s.read(".claude.json"), "")
			s.wantNothing(Uninstall(s.Machine, a.name, ""))
		}
	}
}

func TestUninstallTakesOutHooksThatHaveBeenRewritten(t *testing.T) {
	s := newScratch(t)
	s.write(codexSettings, "features.apps = false\n")
	for _, a := range hookedAgents {
		s.apply(InstallWithHooks(s.Machine, a.name, ""))
	}
	const mine = `{"type":"command","command":"mine"}`
	s.write(claudeSettings, `{"hooks":{"Stop":[{"hooks":[{"command":"mcpconsole hook claude-code"},`+mine+`]}]}}`)
	s.write(codexSettings, s.read(codexSettings)+"\n[tui]\nx = 1\n")
	s.write(geminiOwnFile, string(agent.GeminiPolicy(nil)))
	key := s.write(".gemini/"+agent.GeminiKeysDirectory+"/1.key", "")
	for _, a := range hookedAgents {
		s.apply(Uninstall(s.Machine, a.name, ""))
	}
	wantEqual(t, "Claude Code's file", s.read(claudeSettings), `{"hooks":{"Stop":[{"hooks":[`+mine+`]}]}}`)
	wantEqual(t, "Codex's file", s.read(codexSettings), "features.apps = false\n\n[tui]\nx = 1\n")
	wantEqual(t, "whether Gemini's policy or key is left", exists(s.path(geminiOwnFile)) || exists(key), false)
}

func TestHooksThatCannotWorkAreRefused(t *testing.T) {
	s := newScratch(t)
	s.write(claudeSettings, `{"hooks": {"Stop": "x"}}`)
	s.Connect[0] = "/$dir/mcpconsole"
	for _, c := range [][3]string{
		{"cursor", "", "no hooks for Cursor; --hooks works with claude-code, codex, gemini"},
		{agent.Codex, s.path("project/" + codexSettings), "with no file"},
		{agent.ClaudeCode, "", "hooks.Stop"},
		{agent.Gemini, "", "has a $"},
	} {
		_, err := InstallWithHooks(s.Machine, c[0], c[1])
		wantIn(t, fmt.Sprint(err), c[2])
	}
}

// newHookedScratch has an agent's hooks installed and trusted, and its project trusted.
func newHookedScratch(t *testing.T, name string) *scratch {
	s := newScratch(t)
	s.Connect[0] = s.write("bin/mcpconsole", "")
	s.must(os.Chmod(s.Connect[0], 0o700))
	s.write(".gemini/trustedFolders.json", `{"@ROOT": "DO_NOT_TRUST", "@ROOT/project/any": "TRUST_PARENT"}`)
	s.write(codexSettings, "[projects.'@ROOT/project']\ntrust_level = 'trusted'\n")
	s.apply(InstallWithHooks(s.Machine, name, ""))
	f, err := readFile(s.path(codexHookFile))
	s.must(err)
	for _, event := range f.Get(hooksKey).All() {
		name := codexEventName(event.Name)
		trust := fmt.Sprintf("[hooks.state.'%s:%s:0:0']\ntrusted_hash = %q\n", f.File, name, codexHash(name, s.ownHooks(event)[0]))
		s.write(codexSettings, s.read(codexSettings)+trust)
	}
	return s
}

func TestWhatKeepsHooksFromWorkingIsFound(t *testing.T) {
	const (
		disable       = `{"disableAllHooks": true}`
		claudeManaged = "system/etc/claude-code/managed-settings.json"
	)
	// A case replaces old with text in a file, or else writes text to it.
	for _, c := range []struct {
		agent, file, old, text string
		state                  operator.HookState
		words                  string
	}{
		{agent.ClaudeCode, claudeSettings, "", "{}", operator.HooksNotInstalled, "install claude-code --hooks"},
		{agent.ClaudeCode, claudeSettings, "", "{", operator.HooksOff, "cannot be read"},
		{agent.ClaudeCode, claudeSettings, "{", "{ // Mine.", operator.HooksOff, "not plain JSON"},
		{agent.ClaudeCode, claudeSettings, "{", "\ufeff{", "", ""},
		{agent.ClaudeCode, claudeSettings, "bin/mcpconsole", "gone/mcpconsole", operator.HooksBroken, "gone/mcpconsole, which is missing"},
		{agent.ClaudeCode, claudeSettings, "86400", "600", operator.HooksBroken, "timeout of the PreToolUse hook"},
		{agent.ClaudeCode, claudeSettings, `"timeout": 86400,`, "", operator.HooksBroken, "timeout of the PreToolUse hook"},
		{agent.ClaudeCode, claudeSettings, "86400", "90000", "", ""},
		{agent.ClaudeCode, claudeSettings, `"onFailure": "block"`, `"async": true`, operator.HooksBroken, "may run if the hook fails"},
		{agent.ClaudeCode, claudeSettings, `"hooks": [`, `"matcher": "Bash", "hooks": [`, operator.HooksBroken, "the hook for PreToolUse"},
		{agent.ClaudeCode, claudeSettings, " hook ", " --home /other hook ", operator.HooksSetUp, "whose home is /other"},
		{agent.ClaudeCode, claudeSettings, "{", `{"disableAllHooks": true,`, operator.HooksOff, "Remove that setting"},
		{agent.ClaudeCode, claudeSettings, "{", `{"sandbox": {"enabled": true},`, operator.HooksBroken, "own sandbox"},
		{agent.ClaudeCode, claudeSettings, "{", `{"sandbox": {"enabled": true, "network": {"allowAllUnixSockets": true}},`, "", ""},
		{agent.ClaudeCode, "project/sub/" + claudeSettings, "", disable, operator.HooksOverridden, "sub/.claude/settings.json"},
		{agent.ClaudeCode, "project/" + claudeSettings, "", disable, "", ""},
		{agent.ClaudeCode, "project/.claude/settings.local.json", "", disable, operator.HooksOverridden, "disableAllHooks"},
		{agent.ClaudeCode, claudeManaged, "", disable, operator.HooksOff, "administrator"},
		{agent.ClaudeCode, claudeManaged, "", `{"allowManagedHooksOnly": true}`, operator.HooksOff, "allowManagedHooksOnly"},

		{agent.Codex, codexHookFile, "{", "\ufeff{", operator.HooksOff, "byte order mark"},
		{agent.Codex, codexHookFile, "86400", "90000", operator.HooksUntrusted, "Trust all"},
		{agent.Codex, codexHookFile, `"Stop": [`, `"Stop": [{"hooks": []}, `, operator.HooksUntrusted, "Trust all"},
		{agent.Codex, codexSettings, "trusted_hash", "enabled = false\ntrusted_hash", operator.HooksOff, "/hooks"},
		{agent.Codex, codexSettings, "[features]", "[features]\nhooks = false", operator.HooksOff, "features.hooks"},
		{agent.Codex, codexSettings, "unified_exec_tty = false", "", operator.HooksBroken, "terminal"},
		{agent.Codex, "project/" + codexSettings, "", "features.codex_hooks = false", operator.HooksOverridden, "features.codex_hooks"},
		{agent.Codex, "project/" + codexSettings, "", "features.unified_exec_tty = true", operator.HooksBroken, "to false"},
		{agent.Codex, "system/etc/codex/config.toml", "", "features.unified_exec_tty = true", "", ""},
		{agent.Codex, "system/etc/codex/requirements.toml", "", "allow_managed_hooks_only = true", operator.HooksOff, "administrator"},

		{agent.Gemini, geminiSettings, "{", "{ // Mine.", "", ""},
		{agent.Gemini, geminiSettings, "86400000", "86400", operator.HooksBroken, "timeout of the BeforeTool hook"},
		{agent.Gemini, geminiSettings, "{", `{"hooksConfig": {"disabled": ["mcpconsole"]},`, operator.HooksOff, "hooksConfig.disabled"},
		{agent.Gemini, geminiSettings, "{", `{"policyPaths": ["/p"],`, operator.HooksSetUp, "asks again"},
		{agent.Gemini, geminiOwnFile, "", "", operator.HooksSetUp, "asks again"},
		{agent.Gemini, ".gemini/trustedFolders.json", "", "{}", operator.HooksUntrusted, "does not trust"},
		{agent.Gemini, ".gemini/trustedFolders.json", "TRUST_PARENT", "TRUST_FOLDER", operator.HooksUntrusted, "does not trust"},
		{agent.Gemini, "project/sub/" + geminiSettings, "", `{"hooksConfig": {"enabled": false}}`, operator.HooksOverridden, "enabled"},
		{agent.Gemini, "project/sub/" + geminiSettings, "", usersHooks(agent.Gemini, beforeTool), operator.HooksSetUp, "runs after"},
		{agent.Gemini, "system/etc/gemini-cli/settings.json", "", `{"hooksConfig": {"enabled": false}}`, operator.HooksOff, "administrator"},
	} {
		s := newHookedScratch(t, c.agent)
		place := project.Place{Root: s.path("project"), Dir: s.path("project/sub")}
		wantEqual(t, "the findings at first", CheckHooks(s.Machine, c.agent, place).Findings, []operator.HookFinding(nil))
		if c.old == "" {
			s.write(c.file, c.text)
		} else {
			s.replace(c.file, c.old, c.text)
		}
		findings := CheckHooks(s.Machine, c.agent, place).Findings
		first := append(findings, operator.HookFinding{})[0]
		if len(findings) > 1 || first.State != c.state || !strings.Contains(first.Words, c.words) {
			t.Errorf("%v: got %v", c, findings)
		}
		if strings.Contains(first.Words, "--hooks`") {
			s.apply(InstallWithHooks(s.Machine, c.agent, ""))
			wantEqual(t, "the findings after the remedy", CheckHooks(s.Machine, c.agent, place).Findings, []operator.HookFinding(nil))
		}
	}
}
