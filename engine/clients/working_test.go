//go:build unix

package clients

import (
	"os"
	"strings"
	"testing"
)

func TestWhatAServerHadFromItsClientIsCarried(t *testing.T) {
	const remote = "[mcp_servers.x]\nurl = 'https://example.com'\n"
	claude := func(keys string) string { return servers(`"x": {` + keys + `}`) }
	opencode := func(keys string) string { return `{"mcp": {"x": {` + keys + `}}}` }
	for _, c := range []struct{ path, content, want string }{
		{claudeFile, claude(`"command": "x", "args": ["${CLAUDE_PROJECT_DIR}/a", "${CLAUDE_PROJECT_DIR:-.}"]`),
			`args = ["${MCPCONSOLE_PROJECT:-~}/a", "${MCPCONSOLE_PROJECT:-~}"]`},
		{"project/.mcp.json", `{"x": {"command": "${CLAUDE_PROJECT_DIR}/bin/db"}}`, `command = "@ROOT/project/bin/db"`},
		{claudeFile, claude(`"command": "x"`), "cwd = \"${MCPCONSOLE_PROJECT:-~}\"\nroots = true\ntimeout = \"1800s\""},
		{claudeFile, withKeys(claude(`"command": "x"`), `"env": {"MCP_TOOL_TIMEOUT": "5000", "MCP_TIMEOUT": "90000", "REGION": "eu"}`),
			"REGION = \"eu\" }\ncwd = \"${MCPCONSOLE_PROJECT:-~}\"\nroots = true\ntimeout = \"5s\"\nstartup_timeout = \"90s\""},
		{claudeFile, claude(`"command": "npx", "args": ["@acme/github-mcp"]`), `GITHUB_TOKEN = "${GITHUB_TOKEN:-}", GITHUB_HOST`},
		{claudeFile, claude(`"command": "npx", "args": ["@modelcontextprotocol/server-filesystem@latest"]`),
			`@latest", "${MCPCONSOLE_PROJECT}"]`},
		{claudeFile, claude(`"command": "x", "args": ["-c", "run $OTHER"]`), `OTHER = "${OTHER:-}"`},
		{claudeFile, claude(`"command": "x", "args": ["A:${AUTH}"], "env": {"AUTH": "a"}`), `args = ["A:$${AUTH}"]`},
		{claudeFile, claude(`"url": "https://a", "oauth": {"clientId": "c", "callbackPort": 8080, "authServerMetadataUrl": "https://m"}`),
			`{ client_id = "c", metadata_url = "https://m", callback_port = 8080, redirect_uri = "http://localhost:8080/callback" }`},

		{geminiFile, claude(`"command": "x", "args": ["github"]`), `env = { GITHUB_HOST = "${GITHUB_HOST:-}" }`},
		{geminiFile, claude(`"command": "x", "cwd": "../tools"`), `cwd = "${MCPCONSOLE_PROJECT:-~}/../tools"`},
		{geminiFile, claude(`"command": "x"`), `timeout = "600s"`},
		{geminiFile, claude(`"url": "https://a", "oauth": {"redirectUri": "http://localhost:7/cb", "tokenUrl": "https://t", "audiences": ["u"]}`),
			`{ audiences = ["u"], token_url = "https://t", redirect_uri = "http://localhost:7/cb" }`},

		{codexFile, codexEntry + "tool_timeout_sec = 30\nstartup_timeout_ms = 45000", "timeout = \"30s\"\nstartup_timeout = \"45s\""},
		{codexFile, "mcp_oauth_callback_port = 5555\n" + remote + "oauth_resource = 'r'", `{ resource = "r", callback_port = 5555 }`},

		{opencodeFile, opencode(`"type": "local", "command": ["x", "{file:key}", "${HOME}"]`), `args = ["the key", "$${HOME}"]`},
		{opencodeFile, withKeys(opencode(`"command": ["x"]`), `"experimental": {"mcp_timeout": 300000}`), `timeout = "300s"`},
		{opencodeFile, opencode(`"url": "https://a", "oauth": {"callbackPort": 9}`), `"http://127.0.0.1:9/mcp/oauth/callback"`},
		{opencodeFile, `{"mcp": {"servers": {"x": {"command": ["x"], "timeout": {"execution": 200000}}}}}`, `timeout = "200s"`},
		{"project/opencode.json", opencode(`"command": ["x"], "cwd": "bin"`), `cwd = "@ROOT/project/bin"`},
		{"copy.jsonc", opencode(`"command": ["x", "{env:OTHER}"]`), `args = ["${OTHER}"]`},

		{cursorFile, claude(`"command": "x", "env": {"A": "${OTHER}"}`), `env = { A = "${OTHER}" }`},
	} {
		s := newScratch(t, "GITHUB_TOKEN=t", "GITHUB_HOST=h", "OTHER=o")
		s.write(".config/opencode/key", "the key\n")
		shown := s.apply(Import(s.Machine, s.write(c.path, c.content)))
		wantIn(t, s.read(configFile), c.want)
		wantEqual(t, "the file's text is shown", strings.Contains(shown, "the key"), false)
		s.must(os.RemoveAll(s.Home.State))
		s.wantNothing(Import(s.Machine, s.path(c.path)))
	}
}

func TestAnEntryThatTheConsoleCannotStartStays(t *testing.T) {
	for keys, want := range map[string]string{
		`"command": "absent"`:                                 `the program "absent" was not found`,
		`"command": "/absent/x"`:                              "cannot start it yet",
		`"command": "x", "env": {"A": "${UNSET}"}`:            "UNSET, which is not set",
		`"command": "x", "cwd": "/absent"`:                    "is not a directory",
		`"command": "./node_modules/.bin/x"`:                  "a different file in each project",
		`"url": "https://a", "oauth": {"clientId": "c"}`:      "it needs `mcpconsole login x`",
		`"url": "https://a", "http_headers_helper": "sign"`:   "runs a program to get its headers",
		`"url": "https://a", "authProviderType": "a_service"`: "signs in to it in a way",
	} {
		s := newScratch(t)
		s.write(geminiFile, servers(`"x": {`+keys+`}`))
		s.apply(Import(s.Machine, ""))
		wantIn(t, s.apply(Install(s.Machine, "gemini", "")), "x (Gemini CLI) stays", want)
		wantIn(t, s.read(geminiFile), keys)
	}
}

func TestADisabledOrHastyTableDoesNotReplaceAnEntry(t *testing.T) {
	for keys, want := range map[string]string{"enabled = false": "has enabled = false", "timeout = 200": `set timeout = "900s" for files`} {
		s := newScratch(t)
		s.writeAll(fileSet{configFile: "[mcp.files]\ncommand = 'files'\n" + keys, codexFile: codexEntry + "tool_timeout_sec = 900"})
		wantIn(t, s.setUp("codex"), "files (Codex) stays", want)
	}
}

func TestTheClientWaitsForTheOperatorAndThenForTheServer(t *testing.T) {
	for _, c := range []struct{ client, path, content, want string }{
		{"codex", codexFile, codexEntry + "tool_timeout_sec = 900\nstartup_timeout_sec = 70",
			"tool_timeout_sec = 1500\nstartup_timeout_sec = 70"},
		{"codex", codexFile, "", "tool_timeout_sec = 720"},
		{"gemini", geminiFile, filesEntry, `"timeout": 1200000`},
		{"opencode", opencodeFile, "", `"timeout": 720000`},
		{"claude-code", claudeFile, `{"env": {"MCP_TOOL_TIMEOUT": "1000"}}`, `"timeout": 720000`},
	} {
		s := newScratch(t)
		s.writeAll(fileSet{configFile: "approvals.hold = '10m'\n", c.path: c.content})
		s.setUp(c.client)
		wantIn(t, s.read(c.path), c.want)
	}
}
