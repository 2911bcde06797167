//go:build unix

package config

import (
	"slices"
	"strings"
	"testing"
)

const cmdLineMCP = `// For the shell.
{
  "_comment": "one", "_comment": "two",
  "server": {"name": "terminal", "version": "0.6.0", "log_level": "INFO"},
  "output": {"max_size": 2048, "format": "text"},
  "security": {
    "whitelisted_directories": ["/tmp", "~/Téléchargements",], /* a comma too many */
    "auto_approve_directories_in_desktop_mode": true,
    "allow_user_confirmation": false,
    "max_output_size": 102400,
    "session_timeout": null
  },
  "commands": {"read": ["ls"], "write": [], "blocked": ["npm"], "dangerous_patterns": [";"]},
} // the end
`

const poshMCP = `{
  "_comment": "ops",
  "serverInfo": {"name": "posh mcp", "version": "1.0.0"},
  "Modules": [{"name": "Utility", "path": "", "cmdlets": ["Get-Date"], "description": "built in"}],
  "scripts": [{"path": ".\\sub\\outils été.ps1", "Cmdlets": ["Get-SystemUptime"]}]
}
`

const dotEnv = `# Settings.
export CMD_LINE_MCP_COMMANDS_READ="awk, jq,"  # more
CMD_LINE_MCP_SECURITY_WHITELISTED_DIRECTORIES = ~,données
TOKEN=pa$$w0rd#1
`

func TestCmdLineMCP(t *testing.T) {
	s := newScratch(t)
	s.write("config.toml", "[mcp.x]\ncommand = 'x'")
	s.File = s.write("shell.conf", cmdLineMCP)
	c := s.load()
	want := defaults(s.Source)
	want.Path = s.File
	want.Files = []string{s.File}
	want.OnlyServer = ShellServer
	want.Identity = Identity{Name: "terminal", Version: "0.6.0"}
	want.Security.WhitelistedDirectories = []string{"/tmp", s.path("user/Téléchargements")}
	want.Security.WhitelistGiven = true
	want.Security.DirectoryMode = DirectoriesAuto
	want.Security.DenyUnlisted = true
	want.Security.MaxOutput = 2048
	want.Security.JSONText = true
	want.Security.HardTimeout = true
	want.Commands = Commands{
		Read: CommandList{Programs: []string{"ls"}, Replaces: true}, Write: CommandList{Replaces: true},
		Blocked: []string{"npm"}, DangerousPatterns: []string{";"},
	}
	wantEqual(t, "the configuration", c, want)
}

func TestLayers(t *testing.T) {
	s := newScratch(t)
	lowest := s.write("lowest.json", `{"security": {"session_timeout": 1, "command_timeout": 1, "max_output_size": 1, "confine": false},
		"commands": {"read": ["a"], "blocked": ["b"]}}`)
	s.File = s.write("main.toml", "[security]\nsession_timeout = 2\ncommand_timeout = 2\nmax_output_size = 2\n"+
		"[commands]\nread = ['c']\nblocked = ['d']")
	s.EnvFile = s.write("sub/.env", dotEnv+"CMD_LINE_MCP_SECURITY_COMMAND_TIMEOUT=3\nCMD_LINE_MCP_OUTPUT_MAX_SIZE=3\n")
	s.Environ = []string{"CMD_LINE_MCP_CONFIG=" + lowest, "CMD_LINE_MCP_OUTPUT_MAX_SIZE=4",
		`CMD_LINE_MCP_DANGEROUS_PATTERNS=a{1,3}, [,;]x,\[`, "CMD_LINE_MCP_ZZ=1"}
	c := s.load()
	wantEqual(t, "scalars",
		[]any{c.Security.Confine, c.Security.SessionTimeout.Seconds(), c.Security.CommandTimeout.Seconds(), c.Security.MaxOutput},
		[]any{false, 2.0, 3.0, 4})
	wantEqual(t, "commands", c.Commands, Commands{
		Read: CommandList{Programs: []string{"a", "c", "awk", "jq"}, Replaces: true}, Blocked: []string{"b", "d"},
		DangerousPatterns: []string{"a{1,3}", "[,;]x", `\[`},
	})
	wantEqual(t, "whitelist", c.Security.WhitelistedDirectories, []string{s.UserHome, s.path("sub/données")})
	wantEqual(t, "files", c.Files, []string{s.EnvFile, s.File, lowest})
	wantEqual(t, "the rest", []any{c.Secrets, c.OnlyServer, len(c.Notices)}, []any{[]string{"pa$$w0rd#1"}, "", 1})
}

func TestPoshMCP(t *testing.T) {
	s := newScratch(t)
	file := s.write("ops/mcp-config.json", poshMCP)
	want := &PowerShell{
		Program: "pwsh", Identity: Identity{Name: "posh mcp", Version: "1.0.0"},
		Modules: []CmdletSource{{Name: "Utility", Cmdlets: []string{"Get-Date"}}},
		Scripts: []CmdletSource{{Path: s.path("ops/sub/outils été.ps1"), Cmdlets: []string{"Get-SystemUptime"}}},
	}
	c := s.toml("[powershell.ops]\nconfig = 'ops/mcp-config.json'")
	wantEqual(t, "in a table", []any{c.Servers[0].PowerShell, c.OnlyServer, c.Files[1]}, []any{want, "", file})
	s.File = file
	c = s.load()
	wantEqual(t, "alone", []any{c.Servers[0].PowerShell, c.Servers[0].Name, c.OnlyServer, c.Identity},
		[]any{want, "posh-mcp", "posh-mcp", want.Identity})
}

func TestEnvFile(t *testing.T) {
	s := newScratch(t)
	s.write("x.env", strings.Join([]string{
		"EMPTY=", "NOTE= # nothing", "BARE=a b$c${D}#e # note", "SINGLE='a\\n # \"b\"'", `DOUBLE="a\n\"b\" $c" # note`,
		"LINES=\"one\r\ntwo\"", `WINDOWS="C:\temp\new"`, "TWICE=1", "TWICE=2", "OWN=file", "COLOUR=#fff", "EQUALS=a=b==",
	}, "\n"))
	wantEqual(t, "variables", s.toml("[mcp.x]\ncommand = 'x'\nenv_file = 'x.env'\nenv.OWN = 'table'").Servers[0].Env, map[string]string{
		"EMPTY": "", "NOTE": "", "BARE": "a b$c${D}#e", "SINGLE": `a\n # "b"`, "DOUBLE": "a\n\"b\" $c",
		"LINES": "one\ntwo", "WINDOWS": `C:\temp\new`, "TWICE": "2", "OWN": "table", "COLOUR": "#fff", "EQUALS": "a=b==",
	})
}

func TestSecrets(t *testing.T) {
	s := newScratch(t, "OPAQUE=zebra-crossing-77", "STAGE=production", "DATA=/srv/data", "REGION=eu-west-1",
		"API=https://example.com/v1", "UNUSED_TOKEN=never-named")
	c := s.toml(`
[mcp.a]
command = "x"
args = ["-y", "@scope/server-filesystem@2026.8.31", "--api-key", "from-a-flag", "--token=from-equals", "--max-tokens", "1000000",
  "postgres://me:p%40ssword@db/app", "--header", "Authorization: Bearer in-a-header", "-e", "DB_PASSWORD=for-docker",
  "--key-file", "id.pem.old"]
[mcp.a.env]
A = "${OPAQUE}"
B = "${STAGE} ${DATA} ${REGION} ${API}"
GITHUB_TOKEN = "by-its-name"
AWS_SECRET_ACCESS_KEY = "/JalrXUtnFEMI/Kbpx"
apiKey = "camel-cased"
USE_AUTH = "true"
AUTH_MODE = "interactive"
GOOGLE_CREDENTIALS = "/home/me/key.json"
AUTHOR = "somebody"
[mcp.b]
url = "https://example.com/s/a1b2c3d4e5f6a7b8c9d0e1/mcp?api_key=in-a-query&profile=personal"
headers = { Authorization = "Bearer after-bearer", Accept = "application/json" }`)
	wantEqual(t, "secrets", c.Secrets, slices.Sorted(slices.Values([]string{
		"zebra-crossing-77", "from-a-flag", "from-equals", "p%40ssword", "p@ssword", "in-a-header", "for-docker", "by-its-name",
		"/JalrXUtnFEMI/Kbpx", "camel-cased", "a1b2c3d4e5f6a7b8c9d0e1", "in-a-query", "after-bearer",
	})))
}

func TestCompilePattern(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{`(['"]).*\1`, `echo "a"`, `echo "a'`},
		{`(?P<w>\w+) (x) (?P=w)\2`, "é x éx", "a x bx"},
		{`rm$`, "rm\n", "rm x"},
		{`rm\Z`, "rm", "rm\n"},
		{`^a{,2}b\_[\_[]`, "aab_[", "aaab__"},
		{`(?i)(?<!x)SUDO\\Z`, `sudo\Z`, `xsudo\Z`},
		{`\$\(|\||\&\/\-`, "&/-", "$"},
	} {
		pattern, err := CompilePattern(c.pattern)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		hit, _ := pattern.MatchString(c.matches)
		miss, _ := pattern.MatchString(c.misses)
		wantEqual(t, c.pattern, []bool{hit, miss}, []bool{true, false})
	}
}

func TestARunawayPatternTimesOut(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the pattern's timeout")
	}
	runaway, _ := CompilePattern(`^(a|aa|\w)+\1$`)
	if _, err := runaway.MatchString(strings.Repeat("a", 200) + "!"); err == nil {
		t.Error("a runaway match did not run out of time")
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{everyKey, cmdLineMCP, poshMCP, dotEnv} {
		f.Add(seed)
	}
	s := newScratch(f, "NAME=n")
	f.Fuzz(func(t *testing.T, content string) {
		s.t = t
		path := s.write("file", content)
		for _, source := range []Source{{File: path}, {EnvFile: path}} {
			if c, err := Load(source); err != nil {
				wantIn(t, err.Error(), s.root)
			} else if change := Compare(c, c); change.Loosens || len(change.Diff)+len(change.Restart) > 0 {
				t.Errorf("it differs from itself: %+v", change)
			}
		}
	})
}
