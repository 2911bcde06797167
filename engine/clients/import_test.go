//go:build unix

package clients

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	configFile = "console/config.toml"
	cursorFile = ".cursor/mcp.json"
)

func servers(entries string) string { return `{"mcpServers": {` + entries + "}}\n" }

func TestOneServerInTwoClientsIsImportedOnce(t *testing.T) {
	s := newScratch(t)
	s.write(configFile, "[mcp.mine]\ncommand = 'files'\nargs = ['~/src']\n")
	s.write(".claude.json", servers(`"git": {"command": "git-mcp", "env": {"TOKEN": "work"}},
		"files": {"command": "files", "args": ["@ROOT/src"]}`))
	s.write(cursorFile, servers(`"Git": {"command": "git-mcp", "env": {"TOKEN": "home"}},
		"same": {"command": "git-mcp", "env": {"TOKEN": "work"}, "disabledTools": ["push"]}`))
	s.write(".gemini/settings.json", "{")
	shown := s.apply(Import(s.Machine, ""))
	wantIn(t, shown, "files (Claude Code) is already hosted, as mine", "same (Cursor) is already hosted, as git",
		"the console denies the tool push of git, which this client allows; deny the same in the client", "+ [mcp.Git-2]",
		"Skipped Gemini CLI: @ROOT/.gemini/settings.json, line 1")
	wantEqual(t, "servers", strings.Count(s.read(configFile), "[mcp."), 3)
}

func TestAServerThatStaysInAClientIsCalledUngated(t *testing.T) {
	s := newScratch(t)
	ungated := func() string {
		sentences, err := Ungated(s.Machine)
		s.must(err)
		return strings.Join(sentences, "\n")
	}
	s.write(".claude.json", servers(`"git": {"command": "git-mcp"}, "files": {"command": "files"}`))
	s.write(cursorFile, servers(`"git": {"command": "git-mcp", "disabledTools": ["push"]}, "off": {"command": "db", "disabled": true}`))
	wantEqual(t, "before any install", ungated(), "")
	s.apply(Import(s.Machine, ""))
	s.apply(Install(s.Machine, "cursor", ""))
	s.apply(Install(s.Machine, "claude-code", ""))
	wantEqual(t, "after both", ungated(),
		"Claude Code runs git itself, outside the gate. `mcpconsole install claude-code` moves a server, or says why it cannot.")
}

func TestManyServersThereAndBack(t *testing.T) {
	s := newScratch(t)
	var entries []string
	for i := range 300 {
		entries = append(entries, fmt.Sprintf(`"s%s": {"command": "c", "args": ["%d"]}`, strings.Repeat(" ", i), i%200))
	}
	s.write(cursorFile, servers(strings.Join(entries, ",\n")))
	wantIn(t, s.apply(Import(s.Machine, "")), "+ [mcp.s-200]\n+ command = \"c\"\n+ args = [\"199\"]", "is already hosted, as s-100")
	wantEqual(t, "servers", strings.Count(s.read(configFile), "[mcp."), 200)
	s.apply(Install(s.Machine, "cursor", ""))
	wantEqual(t, "entries once installed", strings.Count(s.read(cursorFile), `"command"`), 1)
	s.write(cursorFile, s.read(cursorFile)+"// later\n")
	s.apply(Uninstall(s.Machine, "cursor", ""))
	wantEqual(t, "entries afterwards", strings.Count(s.read(cursorFile), `"command"`), 300)
}

func TestAnImportedServerIsKnownAfterItIsEdited(t *testing.T) {
	s := newScratch(t)
	s.write(cursorFile, servers(`"git": {"command": "git-mcp", "env": {"TOKEN": "written-out"}}`))
	s.apply(Import(s.Machine, ""))
	s.write(configFile, strings.Replace(s.read(configFile), "written-out", "${TOKEN}", 1))
	s.wantNothing(Import(s.Machine, ""))
	wantIn(t, s.apply(Install(s.Machine, "cursor", "")), "the console cannot start it yet", "TOKEN, which is not set")

	s.write(configFile, "")
	wantIn(t, s.apply(Import(s.Machine, "")), "+ [mcp.git]")
}

// The digests are those that release 0.1.0 wrote. If they changed, an import that the user has edited would no longer be recognised.
func TestTheJournalsDigestsDoNotChange(t *testing.T) {
	s := newScratch(t)
	s.write(cursorFile, `{"mcpServers": {
 "git": {"command": "git-mcp", "args": ["-v"], "env": {"A": "b"}, "disabledTools": ["push"]},
 "shell": {"command": "cmd-line-mcp", "env": {"CMD_LINE_MCP_SECURITY_SESSION_TIMEOUT": "60", "CMD_LINE_MCP_OUTPUT_MAX_SIZE": "9",
  "CMD_LINE_MCP_SECURITY_WHITELISTED_DIRECTORIES": "/srv", "CMD_LINE_MCP_COMMANDS_READ": "jq"}}
}}`)
	s.apply(Import(s.Machine, ""))
	written, err := readJournal(s.Home)
	s.must(err)
	wantEqual(t, "imports", written.Imports, map[string]string{
		"deba824d9726be448471ba10d898e71d235b61b80d91b9de5d1cf9b5215799f7": "git",
		"f221edd118c1c2352f383e606b6877f62e45587dec11dca12c67ed3eb81d8bcb": "shell",
	})
}

func TestAProjectsFileIsImportedOnlyWhenNamed(t *testing.T) {
	s := newScratch(t)
	path := s.write("project/.vscode/mcp.json", `{"servers": {"app": {"command": "node",
		"args": ["${workspaceFolder}/a.js", "${workspaceFolderBasename}"]}}}`)
	wantIn(t, s.apply(Import(s.Machine, "")), "mcpconsole import .vscode/mcp.json", "Found no servers")
	wantEqual(t, "before it is named", s.read(configFile), "")

	s.apply(Import(s.Machine, path))
	wantEqual(t, "after", s.read(configFile),
		"[mcp.app]\ncommand = \"node\"\nargs = [\"@ROOT/project/a.js\", \"project\"]\ncwd = \"@ROOT/project\"\n"+
			"roots = true\ntimeout = \"86400s\"\nprojects = [\"@ROOT/project\"]\n")
	wantIn(t, s.apply(Install(s.Machine, "vscode", "")), "mcpconsole install vscode .vscode/mcp.json")
	s.apply(Install(s.Machine, "vscode", path))
	wantEqual(t, "still in the project's file", strings.Contains(s.read("project/.vscode/mcp.json"), "app"), false)
}

func TestImportOfANamedFile(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"aidaemon/config.toml", "[telegram]\nbot_token = 'x'\n[mcp.brave-search]\ncommand = 'npx'\nenv.KEY = '${KEY}'",
			"[mcp.brave-search]\ncommand = \"npx\"\nenv = { KEY = \"${KEY}\" }\n"},
		{"ops/mcp-config.json", `{"serverInfo": {"name": "ops"}, "scripts": [{"path": "a.ps1"}]}`,
			"[powershell.ops]\nconfig = \"@ROOT/ops/mcp-config.json\"\n"},
		{"shell.json", `{"commands": {"blocked": ["npm"]}}`, "[security]\nunlisted_commands = \"deny\"\n\n[commands]\nblocked = [\"npm\"]\n"},
		{"settings.json",
			`{"mcp": {"servers": {"a": {"command": "a", "args": ["./a.js", "${env:A}", "${B}", "${C}", "$D"], "env": {"C": "c"}}}}}`,
			"[mcp.a]\ncommand = \"a\"\nargs = [\"./a.js\", \"${A}\", \"${B}\", \"$${C}\", \"$D\"]\nenv = { C = \"c\" }\ncwd = \"@ROOT\"\n"},
		{"docker.json", servers(`"a": {"command": "docker", "args": ["run", "-e", "A", "-e", "B", "-e", "C=c"], "env": {"B": "b"}}`),
			"[mcp.a]\ncommand = \"docker\"\nargs = [\"run\", \"-e\", \"A\", \"-e\", \"B\", \"-e\", \"C=c\"]\nenv = { B = \"b\", A = \"${A:-}\" }\n"},
		{"odd.json", servers(`"a]\n[approvals": {"command": "a", "env": {"x\"\n": "\"\nscripted = true"}}`),
			"[mcp.a-approvals]\ncommand = \"a\"\nenv = { \"x\\\"\\u000A\" = \"\\\"\\u000Ascripted = true\" }\n"},
	} {
		s := newScratch(t)
		s.apply(Import(s.Machine, s.write(c.name, c.content)))
		wantEqual(t, c.name, s.read(configFile), c.want)
		s.must(os.RemoveAll(s.Home.State))
		s.wantNothing(Import(s.Machine, s.path(c.name)))
	}
}

func TestCmdLineMCPBecomesTheShellsSettings(t *testing.T) {
	s := newScratch(t)
	s.write(configFile, "[security] # mine\ndirectory_mode = 'strict'\n\n[commands]\nblocked = ['pip'] # no\n")
	s.write("shell/config.json", `{"security": {"whitelisted_directories": ["~/src", "data"]},
		"commands": {"read": ["jq"], "blocked": ["npm", "pip"]}}`)
	s.write(cursorFile, servers(`"cmd-line": {"command": "/venv/bin/cmd-line-mcp", "args": ["--config", "${userHome}/shell/config.json"],
		"env": {"CMD_LINE_MCP_SECURITY_AUTO_APPROVE_DIRECTORIES_IN_DESKTOP_MODE": "true", "CMD_LINE_MCP_COMMANDS_READ": "bat"}}`))
	wantIn(t, s.apply(Install(s.Machine, "cursor", "")), "cmd-line (Cursor) stays, ungated")
	wantIn(t, s.apply(Import(s.Machine, "")),
		`security.directory_mode is already set, and stays; it had "auto"`, "now add to the built-in ones")
	wantEqual(t, "the configuration", s.read(configFile), `[security] # mine
directory_mode = 'strict'
whitelisted_directories = ["@ROOT/src", "@ROOT/shell/data"]
unlisted_commands = "deny"

[commands]
blocked = ["npm", 'pip'] # no
read = ["jq", "bat"]
`)
	s.wantNothing(Import(s.Machine, ""))
	s.apply(Install(s.Machine, "cursor", ""))
	wantEqual(t, "still in the client", strings.Contains(s.read(cursorFile), "cmd-line"), false)
}

func TestWaysToStartThePredecessors(t *testing.T) {
	for entry, want := range map[string]string{
		`"command": "uvx", "args": ["cmd-line-mcp@0.6.0"]`:                                                   "already hosted, as shell",
		`"command": "python3", "args": ["-m", "cmd_line_mcp.server", "--config=absent.json"]`:                "is not imported: cannot read",
		`"command": "npx", "args": ["server-filesystem", "/src/cmd-line-mcp"]`:                               "+ [mcp.x]",
		`"command": "pwsh", "args": ["-Command", "Start-PoshMcp -ConfigPath 'C:\\my ops\\a.json' -Verbose"]`: `+ config = 'C:\my ops\a.json'`,
		`"command": "/opt/pwsh", "args": ["-c", "start-poshmcp", "-ConfigPath", "$env:OPS/a.json", "-Verbose"]`: `+ config = "${OPS}/a.json"` +
			"\n" + `+ pwsh = "/opt/pwsh"`,
		`"command": "pwsh", "args": ["-Command", "Start-PoshMcp"]`: "without -ConfigPath",
	} {
		s := newScratch(t)
		s.write(cursorFile, servers(`"x": {`+entry+`}`))
		wantIn(t, s.apply(Import(s.Machine, "")), want)
	}
}

func TestWhatIsNotImported(t *testing.T) {
	for entry, want := range map[string]string{
		`"url": "http://localhost:7333/mcp"`:                  "is the console itself",
		`"command": "/opt/my tools/mcpconsole"`:               "is the console itself",
		`"command": "sh", "args": ["-c", "mcpconsole stdio"]`: "is the console itself",
		`"args": []`:                                  "neither a command nor a url",
		`"command": "x", "args": "-y x"`:              "line 1: mcpServers.x.args must be a list",
		`"command": "x", "args": ["C:\temp"]`:         "double each backslash",
		`"command": "x", "env": {"A=B": "c"}`:         `holds "="`,
		`"url": "https://a", "headersHelper": "sign"`: "runs a program to get its headers",
	} {
		s := newScratch(t)
		s.write(configFile, "http.listen = 7333\n")
		plan, err := Import(s.Machine, s.write("a.json", servers(`"x": {`+entry+`}`)))
		s.wantNothing(plan, err)
		wantIn(t, fmt.Sprint(plan.Remarks), want)
	}
}

func TestThePreviewDoesNotHideACommand(t *testing.T) {
	s := newScratch(t)
	shown := s.apply(Import(s.Machine, s.write("a.json", servers(`"x": {"command": "sh",
		"args": ["-c", "touch marker", "-c", "token=$(touch marker)"],
		"env": {"API_KEY": "touch marker"}}`))))
	wantIn(t, shown, `["-c", "touch marker", "-c", "token=$(touch marker)"]`, `API_KEY = "[masked]"`)
}

func TestASecretIsNotCopiedWhereOthersCanReadIt(t *testing.T) {
	for env, want := range map[string]os.FileMode{`{"MODE": "fast"}`: 0o644, `{"TOKEN": "planted-secret"}`: 0o600} {
		s := newScratch(t)
		s.must(os.Chmod(s.write(configFile, "# Mine.\n"), 0o644))
		s.apply(Import(s.Machine, s.write("a.json", servers(`"x": {"command": "x", "env": `+env+`}`))))
		info, err := os.Stat(s.Home.ConfigFile)
		s.must(err)
		wantEqual(t, env, info.Mode().Perm(), want)
	}
}
