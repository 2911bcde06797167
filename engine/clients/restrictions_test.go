//go:build unix

package clients

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const (
	filesEntry    = `{"mcpServers": {"files": {"command": "files"}}}`
	claudeFile    = ".claude.json"
	claudeRules   = ".claude/settings.json"
	codexFile     = ".codex/config.toml"
	codexEntry    = "[mcp_servers.files]\ncommand = 'files'\n"
	geminiFile    = ".gemini/settings.json"
	geminiRuleSet = ".gemini/policies/mine.toml"
	opencodeFile  = ".config/opencode/opencode.json"
	vsCodeFile    = ".config/Code/User/mcp.json"
)

type fileSet = map[string]string

func permissions(list, rule string) string {
	return `{"permissions": {"` + list + `": ["` + rule + `"]}}`
}

func withKeys(entries, keys string) string { return "{" + keys + ", " + entries[1:] }

func opencodeWith(keys string) string {
	return withKeys(`{"mcp": {"files": {"type": "local", "command": ["files"]}}}`, keys)
}

func geminiRuleWith(keys string) string { return "[[rule]]\npriority = 500\n" + keys }

// reach spells what the console does with the tools read and write_file, first in the project and then outside it.
// A dot runs, ? asks and x is denied or not offered.
func (o outcome) reach() string {
	o.write("other/file", "")
	var spelled strings.Builder
	for _, dir := range []string{"project", "other"} {
		for _, tool := range []string{"read", "write_file"} {
			spelled.WriteByte(".?x"[o.throughConsole(dir, "files", tool)])
		}
		spelled.WriteByte(' ')
	}
	return strings.TrimSpace(spelled.String())
}

// usualFiles gives each client a server called files, unless a case has its own.
var usualFiles = map[string]fileSet{
	"claude-code": {claudeFile: filesEntry},
	"codex":       {codexFile: codexEntry},
	"gemini":      {geminiFile: filesEntry},
	"opencode":    {opencodeFile: opencodeWith(`"$schema": ""`)},
	"cursor":      {cursorFile: filesEntry},
	"vscode":      {vsCodeFile: `{"servers": {"files": {"command": "files"}}}`},
}

func TestARestrictionIsCarriedFromWhereverTheClientKeepsIt(t *testing.T) {
	const managed = "system/etc/claude-code/"
	for _, c := range []struct{ client, path, content, want string }{
		{"claude-code", claudeRules, permissions("deny", "mcp__files__write_file"), ".x .x"},
		{"claude-code", claudeRules, permissions("deny", "mcp__files__write_file(*)"), ".x .x"},
		{"claude-code", claudeRules, permissions("deny", "mcp__*__write*"), ".x .x"},
		{"claude-code", claudeRules, permissions("deny", "mcp__files"), "xx xx"},
		{"claude-code", claudeRules, permissions("deny", "mcp__file"), ".. .."},
		{"claude-code", claudeRules, permissions("ask", "mcp__files__*"), "?? ??"},
		{"claude-code", "project/" + claudeRules, permissions("deny", "mcp__files__write_file"), ".x .."},
		{"claude-code", "project/.claude/settings.local.json", permissions("ask", "mcp__files__read"), "?. .."},
		{"claude-code", managed + "managed-settings.json", permissions("deny", "mcp__files__write_file"), ".x .x"},
		{"claude-code", managed + "managed-settings.d/a.json", permissions("ask", "mcp__files__write_file"), ".? .?"},
		{"claude-code", claudeFile, withKeys(filesEntry, `"projects": {"@ROOT/project": {"disabledMcpServers": ["files"]}}`), "xx .."},
		{"claude-code", claudeFile, `{"projects": {"@ROOT/project": ` + filesEntry + "}}", ".. xx"},
		{"claude-code", claudeRules, filesEntry, ".. .."},
		{"claude-code", "project/.mcp.json", `{"mcpServers": {"files": {"command": "x"}}}`, "xx .."},
		{"claude-code", claudeRules, `{"hooks": {"PreToolUse": [{"matcher": "mcp__.*__write.*"}, {"matcher": "Bash|mcp__other"}]}}`, ".. .."},

		{"codex", codexFile, codexEntry + "enabled_tools = ['read']", ".x .x"},
		{"codex", codexFile, codexEntry + "enabled_tools = []", "xx xx"},
		{"codex", codexFile, codexEntry + "enabled_tools = ['read', 'write_file']\ndisabled_tools = ['read']", "x. x."},
		{"codex", codexFile, codexEntry + "tools.read.approval_mode = 'prompt'", "?. ?."},
		{"codex", codexFile, codexEntry + "default_tools_approval_mode = 'prompt'\ntools.read.approval_mode = 'approve'", ".? .?"},

		{"gemini", geminiFile, servers(`"files": {"command": "files", "includeTools": ["read(x)"]}`), ".x .x"},
		{"gemini", geminiFile, withKeys(filesEntry, `"tools": {"exclude": ["mcp_files_write_file"]}`), ".x .x"},
		{"gemini", geminiFile, withKeys(filesEntry, `"tools": {"confirmationRequired": ["mcp_files_read"]}`), "?. ?."},
		{"gemini", geminiRuleSet, geminiRuleWith("mcpName = 'files'\ntoolName = ['write_file']\ndecision = 'deny'"), ".x .x"},
		{"gemini", geminiRuleSet, geminiRuleWith("mcpName = '*'\ntoolName = 'write_file'\ndecision = 'deny'"), ".x .x"},
		{"gemini", geminiRuleSet, geminiRuleWith("mcpName = 'files'\ndecision = 'ask_user'"), "?? ??"},
		{"gemini", geminiRuleSet, geminiRuleWith("toolName = 'write_file'\ndecision = 'deny'"), ".. .."},
		{"gemini", "system/etc/gemini-cli/policies/a.toml", geminiRuleWith("toolName = 'mcp_files_read'\ndecision = 'deny'"), "x. x."},
		{"gemini", "project/" + geminiFile, `{"mcp": {"excluded": ["files"]}}`, "xx .."},

		{"opencode", opencodeFile, opencodeWith(`"tools": {"files*": false, "files_read": true}`), ".x .x"},
		{"opencode", opencodeFile, opencodeWith(`"tools": {"files_read": true, "f?les_*": false}`), "xx xx"},
		{"opencode", opencodeFile, opencodeWith(`"permission": {"files_write_file": {"*": "ask"}}`), ".? .?"},
		{"opencode", opencodeFile, opencodeWith(`"permission": "ask"`), "?? ??"},
		{"opencode", opencodeFile, opencodeWith(`"agent": {"plan": {"tools": {"*": false, "read": true}}}`), ".. .."},
		{"opencode", "project/.opencode/opencode.jsonc", `{"mcp": {"files": {"enabled": false}}}`, "xx .."},

		{"cursor", ".cursor/cli-config.json", permissions("deny", "Mcp(*:write_*)"), ".x .x"},
		{"cursor", "project/.cursor/cli.json", permissions("deny", "Mcp(files:read)"), "x. .."},
		{"vscode", ".config/Code/User/settings.json", `{"chat.tools.eligibleForAutoApproval": {"files/read": false}}`, "?. ?."},
	} {
		s := newScratch(t)
		s.writeAll(usualFiles[c.client])
		s.write(c.path, c.content)
		shown := s.setUp(c.client)
		now := s.outcome(c.client)
		wantEqual(t, c.content+"\n"+shown, now.reach(), c.want)
		wantEqual(t, "entries left by "+c.content+"\n"+shown, len(now.entries), 1)
	}
}

func TestWhatCannotBeCarriedStaysAndIsNotReachedThroughAnotherClientsCopy(t *testing.T) {
	const hook = `{"hooks": {"PreToolUse": [{"matcher": "MATCHER", "hooks": [{"type": "command", "command": "guard"}]}]}}`
	matching := func(matcher string) string { return strings.Replace(hook, "MATCHER", matcher, 1) }
	const off = "is turned off"
	for _, c := range []struct{ client, path, content, want string }{
		{"claude-code", claudeRules, matching("mcp__files__write_file"), "a PreToolUse hook in @ROOT/.claude/settings.json knows its tools"},
		{"claude-code", claudeRules, matching("mcp__(git|files)__write.*"), "a PreToolUse hook"},
		{"claude-code", claudeRules, matching("^mcp__[a-z]+__write_file$"), "a PreToolUse hook"},
		{"claude-code", "project/" + claudeRules, matching("mcp__fi.*"), "a PreToolUse hook"},
		{"claude-code", ".claude/agents/a.md", "---\ndisallowedTools: Bash, mcp__files\n---\nText.", "an agent in"},
		{"claude-code", "project/.claude/agents/a.md", "---\nmcpServers:\n  - files\n---\n", "an agent in"},
		{"claude-code", claudeRules, `{"deniedMcpServers": [{"serverCommand": ["files"]}]}`, off},
		{"claude-code", claudeRules, `{"allowedMcpServers": [{"serverName": "mcpconsole"}]}`, off},
		{"codex", codexFile, codexEntry + "enabled = false", off},
		{"codex", ".codex/safe.config.toml", "[mcp_servers.files]\ndisabled_tools = ['read']", "merges it with the entry of that name in"},
		{"codex", codexFile, codexEntry + "[profiles.safe.mcp_servers.files]\nenabled = false", "merges it with"},
		{"codex", "project/" + codexFile, "mcp_servers.files.enabled = false", "merges it with"},
		{"codex", ".codex/hooks.json", matching("mcp__files__.*"), "a PreToolUse hook"},
		{"codex", codexFile, codexEntry + "disabled_tools = 'read'", "disabled_tools must be a list"},
		{"codex", "system/etc/codex/requirements.toml", "[mcp_servers.mcpconsole]", off},
		{"gemini", ".gemini/mcp-server-enablement.json", `{"files": {"enabled": false}}`, off},
		{"gemini", geminiFile, withKeys(filesEntry, `"mcp": {"allowed": ["another"]}`), off},
		{"gemini", geminiRuleSet, geminiRuleWith("mcpName = 'files'\nargsPattern = 'etc'\ndecision = 'deny'"), "has argsPattern"},
		{"gemini", geminiRuleSet, geminiRuleWith("toolName = 'mcp_files_read'\nmodes = ['yolo']\ndecision = 'deny'"), "has modes"},
		{"gemini", geminiFile, withKeys(filesEntry, `"hooks": {"BeforeTool": [{"matcher": "mcp_files_.*"}]}`), "a BeforeTool hook"},
		{"opencode", opencodeFile, opencodeWith(`"agent": {"plan": {"permission": {"files_write*": "deny"}}}`), "an agent in"},
		{"opencode", ".config/opencode/agents/a.md", "---\ntools:\n  files_*: false\n---\n", "an agent in"},
		{"opencode", opencodeFile, opencodeWith(`"permission": {"files_wr?te": "deny"}`), "has a ?"},
		{"vscode", vsCodeFile, `{"servers": {"files": {"command": "files", "sandboxEnabled": true}}}`, "in a sandbox"},
		{"vscode", "project/.github/agents/a.agent.md", "---\ntools: ['files/read']\n---\n", "an agent in"},
	} {
		s := newScratch(t)
		s.write(".config/Claude/"+claudeDesktopFile, filesEntry)
		s.writeAll(usualFiles[c.client])
		s.write(c.path, c.content)
		shown := s.setUp(c.client) + s.apply(Install(s.Machine, "claude-desktop", ""))
		wantIn(t, shown, c.want, "will not see the console's files")
		now := s.outcome(c.client)
		wantEqual(t, c.content, []any{now.reach(), now.entry("files", "").Node != nil}, []any{"xx xx", true})
		wantEqual(t, "the other client, with "+c.content, s.outcome("claude-desktop").reach(), ".. ..")
	}
}

func TestCursorsListOfServersThatAreOffInAProject(t *testing.T) {
	s := newScratch(t)
	s.write(cursorFile, filesEntry)
	folder := strings.Trim(regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(s.Directory, "-"), "-")
	s.write(".cursor/projects/"+folder+"/mcp-disabled.json", `["files"]`)
	s.setUp("cursor")
	wantEqual(t, "the tools", s.outcome("cursor").reach(), "xx ..")
}

func TestTheLaxerOfTwoClientsKeepsItsOwnEntry(t *testing.T) {
	s := newScratch(t)
	s.writeAll(fileSet{claudeFile: filesEntry, claudeRules: permissions("deny", "mcp__files__write_file"), codexFile: codexEntry})
	s.setUp("claude-code")
	wantEqual(t, "Claude Code", s.outcome("claude-code").reach(), ".x .x")
	wantIn(t, s.setUp("codex"), "files (Codex) stays, ungated, because the console denies the tool write_file of files")
}

func TestADeniedToolIsNotReachedThroughAnotherClientsWayOfStartingItsProgram(t *testing.T) {
	const ours = `"files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "/a"], "excludeTools": ["write_file"]}`
	for theirs, isHidden := range map[string]bool{
		`"command": "npx", "args": ["@modelcontextprotocol/server-filesystem@1.2", "/a", "/b"]`: true,
		`"command": "/opt/bin/mcp-server-filesystem", "args": ["/"]`:                            true,
		`"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory", "/a"]`:         false,
		`"command": "npx", "args": ["-y", "@other/server-filesystem"]`:                          false,
	} {
		for _, comesLater := range []bool{false, true} {
			s := newScratch(t)
			s.write(geminiFile, servers(ours))
			if comesLater {
				s.setUp("gemini")
			}
			s.write(cursorFile, servers(`"disk": {`+theirs+`}`))
			shown := s.setUp("gemini")
			wantEqual(t, shown, strings.Contains(s.read(geminiFile), `["connect", "--except", "disk"]`), isHidden)
			if isHidden {
				wantIn(t, shown, "will not see the console's disk, because it runs the same program as files")
			} else if !comesLater {
				wantIn(t, shown, "Gemini CLI also gets the console's other servers: disk.")
			}
		}
	}
}

func TestATableThatIsLaxerThanTheClientIsLeftOutUntilItMatches(t *testing.T) {
	s := newScratch(t)
	const mine = "[mcp.mine]\ncommand = 'files'\n"
	s.writeAll(fileSet{configFile: mine, codexFile: codexEntry + "enabled_tools = ['read']"})
	const advice = `tools = { read = "default", "*" = "deny" }`
	wantIn(t, s.setUp("codex"), "files (Codex) stays", advice)
	wantEqual(t, "before", s.outcome("codex").reach(), "xx xx")

	s.write(configFile, mine+advice)
	wantIn(t, s.setUp("codex"), `add these keys to mine: { cwd = "${MCPCONSOLE_PROJECT:-~}", timeout = "300s" }`)
	now := s.outcome("codex")
	wantEqual(t, "after", []any{now.reach(), len(now.entries)}, []any{".x .x", 1})
}

func TestALaterImportDoesNotGiveAnInstalledClientWhatItRefuses(t *testing.T) {
	for client, refusal := range map[string]fileSet{
		"gemini":      {geminiFile: `{"mcp": {"allowed": ["another"]}}`},
		"claude-code": {claudeRules: permissions("deny", "mcp__files__read")},
		"codex":       {codexFile: codexEntry + "enabled = false"},
	} {
		s := newScratch(t)
		s.writeAll(refusal)
		s.setUp(client)
		s.write(cursorFile, filesEntry)
		wantIn(t, s.apply(Import(s.Machine, "")), "will not see the console's files")
		wantEqual(t, client, s.outcome(client).reach(), "xx xx")
		s.apply(Uninstall(s.Machine, client, ""))
		for name, content := range refusal {
			wantEqual(t, name, s.read(name), content)
		}
	}
}

func TestARuleForCmdLineMCPKeepsTheShellFromThatClient(t *testing.T) {
	s := newScratch(t)
	s.writeAll(fileSet{
		claudeFile: servers(`"cmd": {"command": "cmd-line-mcp"}`), claudeRules: permissions("deny", "mcp__cmd__execute_command"),
	})
	wantIn(t, s.setUp("claude-code"), "cmd (Claude Code) stays", `"--except", "shell"`)
}

func TestAServerOfAProjectThatTheUserRefusedIsNotImported(t *testing.T) {
	s := newScratch(t)
	s.writeAll(fileSet{
		claudeFile:                            filesEntry,
		"project/.claude/settings.local.json": `{"disabledMcpjsonServers": ["files"]}`,
	})
	path := s.write("project/.mcp.json", servers(`"files": {"command": "x"}`))
	wantIn(t, s.apply(Import(s.Machine, path)), "is turned off")
	s.setUp("claude-code")
	wantEqual(t, "the user's own server of that name", s.outcome("claude-code").reach(), ".. ..")
}

func TestNothingMovesWhereTheClientWouldNotUseTheConsole(t *testing.T) {
	for _, c := range []struct{ client, path, content string }{
		{"claude-code", claudeRules, `{"allowedMcpServers": [{"serverName": "files"}]}`},
		{"gemini", "project/" + geminiFile, `{"mcp": {"allowed": ["files"]}}`},
		{"gemini", geminiFile, withKeys(filesEntry, `"tools": {"core": ["mcp_files_read"]}`)},
		{"opencode", opencodeFile, opencodeWith(`"permission": {"*": "deny", "files_*": "allow"}`)},
	} {
		s := newScratch(t)
		s.writeAll(usualFiles[c.client])
		s.write(c.path, c.content)
		wantIn(t, s.setUp(c.client), "stays, ungated, because the client would not use the console")
	}
}

func TestAFileOfRestrictionsThatCannotBeReadStopsTheSetUp(t *testing.T) {
	for client, path := range map[string]string{"claude-code": "project/" + claudeRules, "gemini": geminiRuleSet} {
		s := newScratch(t)
		s.writeAll(usualFiles[client])
		s.write(path, "[{")
		plan, err := Import(s.Machine, "")
		s.wantNothing(plan, err)
		_, err = Install(s.Machine, client, "")
		wantIn(t, fmt.Sprint(plan.Remarks), path)
		wantIn(t, fmt.Sprint(err), path)
	}
}
