//go:build unix

package clients

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestInstallLeavesWhatIsNotHosted(t *testing.T) {
	s := newScratch(t)
	original := servers(`"a": {"command": "a"}, "b": {"command": "b"}`)
	s.write(cursorFile, original)
	s.write(configFile, "[mcp.a]\ncommand = 'a'\n[mcp.b]\ncommand = 'another'\n")
	wantIn(t, s.apply(Install(s.Machine, "cursor", "")), "b (Cursor) stays, ungated", "mcpconsole import")
	wantEqual(t, "a and b", []bool{strings.Contains(s.read(cursorFile), `"a"`), strings.Contains(s.read(cursorFile), `"b"`)},
		[]bool{false, true})

	s.apply(Import(s.Machine, ""))
	s.apply(Install(s.Machine, "cursor", ""))
	wantEqual(t, "b after its import", strings.Contains(s.read(cursorFile), `"b"`), false)
	s.apply(Uninstall(s.Machine, "cursor", ""))
	wantEqual(t, "after both are undone", s.read(cursorFile), original)
	s.wantNothing(Uninstall(s.Machine, "cursor", ""))
}

func TestInstallIntoNoFileOrAnEmptyOne(t *testing.T) {
	for _, client := range Names() {
		s := newScratch(t)
		path := strings.Replace(readSample(t, client).path, ".jsonc", ".json", 1)
		s.apply(Install(s.Machine, client, ""))
		wantIn(t, s.read(path), s.Connect[0])
		s.apply(Uninstall(s.Machine, client, ""))
		wantEqual(t, "the file is left", exists(s.path(path)), false)

		s.write(path, "")
		s.apply(Install(s.Machine, client, ""))
		s.apply(Uninstall(s.Machine, client, ""))
		wantEqual(t, "the empty file", []any{exists(s.path(path)), s.read(path)}, []any{true, ""})
	}
}

func TestInstallRefusesWithoutWriting(t *testing.T) {
	for _, c := range []struct{ client, path, content, want string }{
		{"cursor", cursorFile, `{"mcpServers": {`, "line 1: the JSON ends too soon"},
		{"cursor", cursorFile, `{"mcpServers": []}`, "must be a table"},
		{"cursor", cursorFile, servers(`"mcpconsole": {"command": "other"}`), "another server is called mcpconsole"},
		{"cursor", configFile, "[mcp.x", "config.toml, line 1"},
		{"cursor", "state/clients.json", `{"version": 99}`, "newer mcpconsole"},
		{"codex", ".codex/config.toml", "mcp_servers = { a = { command = 'a' } }", "[header]"},
		{"emacs", cursorFile, "", "choose one of: claude-desktop"},
	} {
		s := newScratch(t)
		s.write(c.path, c.content)
		_, err := Install(s.Machine, c.client, "")
		wantIn(t, fmt.Sprint(err), c.want)
	}
}

func TestInstallRefusesAnotherClientsFile(t *testing.T) {
	s := newScratch(t)
	_, err := Install(s.Machine, "cursor", s.write("project/.vscode/mcp.json", "{}"))
	wantIn(t, fmt.Sprint(err), "name the client as vscode")
}

func TestAFileThatChangedAfterThePlanIsNotWritten(t *testing.T) {
	s := newScratch(t)
	plan, err := Install(s.Machine, "cursor", "")
	s.must(err)
	s.write(cursorFile, `{"saved": "meanwhile"}`)
	wantIn(t, fmt.Sprint(plan.Apply()), "changed in the meantime")
	wantEqual(t, "the file", s.read(cursorFile), `{"saved": "meanwhile"}`)
}

func TestUninstallWithANewerEntryOrNoRecord(t *testing.T) {
	s := newScratch(t)
	s.write(cursorFile, servers(`"a": {"command": "a"}`))
	s.apply(Import(s.Machine, ""))
	s.apply(Install(s.Machine, "cursor", ""))
	installed := s.read(cursorFile)

	s.write(cursorFile, strings.Replace(installed, `"mcpconsole":`, `"a": {"command": "newer"}, "mcpconsole":`, 1))
	wantIn(t, s.apply(Uninstall(s.Machine, "cursor", "")), "has a newer a, which stays")
	wantEqual(t, "the file", strings.Join(strings.Fields(s.read(cursorFile)), ""), `{"mcpServers":{"a":{"command":"newer"}}}`)

	s.write(cursorFile, installed)
	s.must(os.RemoveAll(s.Home.State))
	wantIn(t, s.apply(Uninstall(s.Machine, "cursor", "")), "no record")
	wantEqual(t, "the console is left", strings.Contains(s.read(cursorFile), "mcpconsole"), false)
}

func TestTheClientsOwnPromptIsTurnedOffAndBackOn(t *testing.T) {
	for _, c := range []struct{ client, path, before, installed string }{
		{"claude-code", claudeRules, `{"model": "m"}`, `"allow": ["mcp__mcpconsole"]`},
		{"claude-code", claudeRules, "{\"permissions\": {\"allow\": [\n  \"Read\",\n]}}", "\"Read\",\n  \"mcp__mcpconsole\",\n]"},
		{"claude-code", claudeRules, permissions("allow", "mcp__mcpconsole"), `["mcp__mcpconsole"]`},
		{"gemini", geminiFile, `{"mcp": {"allowed": ["a"]}}`, `"trust": true`},
		{"opencode", opencodeFile, `{"permission": "ask"}`, "\"*\": \"ask\",\n    \"mcpconsole_*\": \"allow\""},
		{"opencode", opencodeFile, `{"permission": {"*": "ask", "read": "allow"}}`, `"mcpconsole_*": "allow"`},
	} {
		s := newScratch(t)
		s.write(c.path, c.before)
		s.setUp(c.client)
		wantIn(t, s.read(c.path), c.installed)
		s.wantNothing(Install(s.Machine, c.client, ""))
		s.write(c.path, withKeys(s.read(c.path), `"later": 1`))
		s.apply(Uninstall(s.Machine, c.client, ""))
		wantEqual(t, c.before, s.values(c.path, s.read(c.path)), s.values(c.path, withKeys(c.before, `"later": 1`)))
	}
}

func TestUninstallKeepsARuleThatTheClientAddedBesideOurs(t *testing.T) {
	s := newScratch(t)
	s.setUp("claude-code")
	s.write(claudeRules, strings.Replace(s.read(claudeRules), `"mcp__mcpconsole"`, `"mcp__mcpconsole", "Read"`, 1))
	s.apply(Uninstall(s.Machine, "claude-code", ""))
	wantEqual(t, "the settings", strings.Join(strings.Fields(s.read(claudeRules)), ""), `{"permissions":{"allow":["Read"]}}`)
}

func TestThePromptStaysIfTurningItOffWouldOverrideARule(t *testing.T) {
	for _, c := range []struct{ client, path, content string }{
		{"gemini", geminiRuleSet, "[[rule]]\ntoolName = '*'\nargsPattern = 'secret'\ndecision = 'deny'\npriority = 100"},
		{"opencode", opencodeFile, `{"permission": {"*": "ask", "*delete*": "deny"}}`},
	} {
		s := newScratch(t)
		s.write(c.path, c.content)
		shown := s.setUp(c.client)
		wantIn(t, shown, "keeps its own prompt")
		wantEqual(t, shown, strings.Contains(shown, `"trust"`) || strings.Contains(shown, `"allow"`), false)
	}
}

func TestInstallingAgainKeepsWhatTheUserGaveTheEntry(t *testing.T) {
	s := newScratch(t)
	const before = "[mcp_servers.mcpconsole]\ncommand = '/old/mcpconsole'\nargs = ['connect', '--project', '/p', '--except', 'x']\n" +
		"default_tools_approval_mode = 'prompt'\n\n[mcp_servers.mcpconsole.tools.execute_command]\napproval_mode = 'prompt'\n"
	s.write(codexFile, before)
	s.setUp("codex")
	wantEqual(t, "the entry", s.read(codexFile), `mcp_optional_startup_grace_ms = 30000

[mcp_servers.mcpconsole]
command = "/opt/my tools/mcpconsole"
args = ["connect", "--project", "/p", "--except", "x"]
default_tools_approval_mode = "prompt"
tools = { execute_command = { approval_mode = "prompt" } }
`)
	s.apply(Uninstall(s.Machine, "codex", ""))
	wantEqual(t, "afterwards", s.read(codexFile), before)
}

func TestCodexIsMadeToWaitForTheConsoleUnlessTheUserHasChosenHowLong(t *testing.T) {
	const grace = "mcp_optional_startup_grace_ms = "
	for before, start := range map[string]string{
		codexEntry:                    grace + "30000\n",
		"#:schema s\n" + codexEntry:   "#:schema s\n" + grace + "30000\n",
		"model = 'm'\n" + codexEntry:  "model = 'm'\n" + grace + "30000\n",
		grace + "2000\n" + codexEntry: grace + "2000\n",
	} {
		s := newScratch(t)
		s.write(codexFile, before)
		s.setUp("codex")
		wantEqual(t, s.read(codexFile), strings.HasPrefix(s.read(codexFile), start), true)
		s.wantNothing(Install(s.Machine, "codex", ""))
		const later = "[tui]\nlater = 1\n"
		s.write(codexFile, s.read(codexFile)+later)
		s.apply(Uninstall(s.Machine, "codex", ""))
		wantEqual(t, before, s.values(codexFile, s.read(codexFile)), s.values(codexFile, before+later))
	}
}

func TestAnEntryReturnsToAChangedFileAsItWasWritten(t *testing.T) {
	const written = "[mcp_servers.files] # slow\ncommand = 'files'\nargs = [\n  # '/old',\n  '/new', # mine\n]\n\n" +
		"[mcp_servers.files.env]\nA = 'b'\n"
	for _, lineEnd := range []string{"\n", "\r\n"} {
		s := newScratch(t)
		typed := strings.NewReplacer("\n", lineEnd).Replace
		s.write(codexFile, typed("model = 'm'\n\n"+written))
		s.setUp("codex")
		s.write(codexFile, s.read(codexFile)+typed("\n[tui]\nlater = 1\n"))
		s.apply(Uninstall(s.Machine, "codex", ""))
		wantEqual(t, "the file", s.read(codexFile), typed("model = 'm'\n\n[tui]\nlater = 1\n\n"+written))
	}
}

func TestOpencodesFilesShareOneEntry(t *testing.T) {
	s := newScratch(t)
	before := fileSet{opencodeFile: opencodeWith(`"model": "m"`), opencodeFile + "c": `{"mcp": {"x": {"command": ["x"]}}}`}
	s.writeAll(before)
	s.setUp("opencode")
	wantEqual(t, "entries", len(s.outcome("opencode").entries), 1)
	s.apply(Uninstall(s.Machine, "opencode", ""))
	for name, content := range before {
		wantEqual(t, name, s.read(name), content)
	}
}

func TestUninstallingAProjectsFileLeavesTheUsersInstall(t *testing.T) {
	s := newScratch(t)
	s.write(geminiFile, `{"mcp": {"allowed": ["files"]}}`)
	path := s.write("project/"+geminiFile, filesEntry)
	s.apply(Import(s.Machine, path))
	s.apply(Install(s.Machine, "gemini", path))
	s.apply(Install(s.Machine, "gemini", ""))
	s.apply(Uninstall(s.Machine, "gemini", path))
	wantEqual(t, "the project's file", s.read("project/"+geminiFile), filesEntry)
	wantIn(t, s.read(geminiFile), `"trust": true`, `["files", "mcpconsole"]`)
}

// Release 0.1.0 recorded no additions, since the console's entry was the only one.
func TestWhatTheFirstReleaseInstalledIsUninstalled(t *testing.T) {
	const installed = `{"mcpServers": {"mcpconsole": {"command": "/opt/my tools/mcpconsole", "args": ["connect"]}}}`
	for _, installsAgain := range []bool{false, true} {
		for _, later := range []func(string) string{strings.Clone, func(s string) string { return withKeys(s, `"later": 1`) }} {
			s := newScratch(t)
			s.write("state/backups/0-claude.json", filesEntry)
			s.write("state/clients.json", `{"version": 1, "data": {"imports": {}, "installs": {"@ROOT/.claude.json": [
				{"backup": "0-claude.json", "digest": "`+digest([]byte(installed))+`", "removed": [["mcpServers", "files"]]}]}}}`)
			s.write(claudeFile, later(installed))
			if installsAgain {
				s.apply(Install(s.Machine, "claude-code", ""))
			}
			s.apply(Uninstall(s.Machine, "claude-code", ""))
			wantEqual(t, "the file", s.values(claudeFile, s.read(claudeFile)), s.values(claudeFile, later(filesEntry)))
			wantEqual(t, "the settings are left", exists(s.path(claudeRules)), false)
		}
	}
}

// Release 0.1.0 moved an entry without the rules in the client's other files.
func TestARuleThatTheFirstReleaseLostIsNotTrustedAway(t *testing.T) {
	s := newScratch(t)
	s.writeAll(fileSet{configFile: "[mcp.files]\ncommand = 'files'", claudeRules: permissions("deny", "mcp__files__write_file")})
	wantIn(t, s.setUp("claude-code"), `give it tools = { write_file = "deny" }`)
	wantEqual(t, "the tools", s.outcome("claude-code").reach(), "xx xx")
	s.write(configFile, s.read(configFile)+"\ntools.write_file = 'deny'")
	s.setUp("claude-code")
	wantEqual(t, "with the rule", s.outcome("claude-code").reach(), ".x .x")
}

func TestAnEntrysOwnRuleThatTheFirstReleaseLostIsFoundInTheBackup(t *testing.T) {
	s := newScratch(t)
	s.writeAll(fileSet{
		configFile:             "[mcp.files]\ncommand = 'files'",
		codexFile:              "[mcp_servers.mcpconsole]\ncommand = 'mcpconsole'\nargs = ['connect']\n",
		"state/backups/0.toml": codexEntry + "tools.read.approval_mode = 'prompt'",
		"state/clients.json": `{"version": 1, "data": {"installs": {"@ROOT/.codex/config.toml": [
			{"backup": "0.toml", "digest": "0", "removed": [["mcp_servers", "files"]]}]}}}`,
	})
	wantIn(t, s.setUp("codex"), `"--except", "files"`, `give it tools = { read = "ask" }`)
}
