//go:build unix

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"mcpconsole/engine/record"
)

const everyKey = `# All of it.
[mcp.zeta]
command = "./bin/server"
args = ["~/projets", "${NAME}-${ABSENT:-x}", "$NAME", "$${NAME}", 8080]
env = { PORT = 3000, DEBUG = true }
cwd = "work"
approval = "always"
timeout = 90
shared = true
roots = true
tools = { move_file = "deny", "a.b" = "allow" }

[powershell.ops]
pwsh = "/opt/pwsh"
modules = [{ name = "Utility", cmdlets = ["Get-Date"] }]
[[powershell.ops.scripts]]
path = '.\tools.ps1'
cmdlets = "Get-Thing"

[mcp.alpha]
url = "https://example.com/mcp"
headers.Accept-Language = "fr"
oauth = { client_id = "id", client_secret = "sesame-seed", scopes = ["read"] }

[security]
whitelisted_directories = ["~", "src/*", "/srv/"]
directory_mode = "strict"
unlisted_commands = "deny"
allow_command_separators = false
confine = false
require_session_id = true
session_timeout = 1_800
command_timeout = "1m30s"
max_output_size = "1MiB"

[commands]
read = ["jq"]
write = ["patch"]
system = ["kubectl"]
blocked = ["npm"]
dangerous_patterns = ['(\w)\1']

[approvals]
admit = "ask"
auto_approve = ["write"]
hold = 0.5
expire = "2 minutes"
scripted = true
elicit = true

[network]
allow = ["*.example.com"]
deny = ["example.com:22"]

[threats]
mode = "hold"
mute = { zeta = ["terms"] }
[[threats.patterns]]
name = "ticket"
regexp = 'T-\d+'
scan = "results"

[http]
listen = "localhost:7333"

[audit]
max_age = "7d"
max_size = "2 GB"

[undo]
enabled = false
max_age = "3d"
max_size = "1 GB"
max_file_size = "5MB"

[notify]
bell = false
terminal = false
command = ["./notify", "~/x"]

[export]
otlp = "https://example.com:4318"
content = "results"
`

func TestEveryKey(t *testing.T) {
	s := newScratch(t, "NAME=n")
	got := s.toml(everyKey)
	got.launchDigests = nil
	wantEqual(t, "the configuration", got, &Config{
		Path: s.path("config.toml"), Files: []string{s.path("config.toml")},
		Servers: []Server{{
			Name: "zeta", Command: s.path("bin/server"), Args: []string{s.path("user/projets"), "n-x", "$NAME", "${NAME}", "8080"},
			Env: map[string]string{"PORT": "3000", "DEBUG": "true"}, Cwd: s.path("work"),
			Approval: AskAlways, Timeout: 90 * time.Second, Shared: true, Roots: true, Tools: map[string]ToolRule{"move_file": Deny, "a.b": Allow},
		}, {
			Name: "ops", Cwd: s.root, Approval: AskForWrites, Timeout: 2 * time.Minute,
			PowerShell: &PowerShell{
				Program: "/opt/pwsh",
				Modules: []CmdletSource{{Name: "Utility", Cmdlets: []string{"Get-Date"}}},
				Scripts: []CmdletSource{{Path: s.path("tools.ps1"), Cmdlets: []string{"Get-Thing"}}},
			},
		}, {
			Name: "alpha", Cwd: s.root, Approval: AskForWrites, Timeout: 2 * time.Minute,
			URL: "https://example.com/mcp", Headers: map[string]string{"Accept-Language": "fr"},
			OAuth: OAuth{ClientID: "id", ClientSecret: "sesame-seed", Scopes: []string{"read"}},
		}},
		Security: Security{
			WhitelistGiven:         true,
			WhitelistedDirectories: []string{s.UserHome, s.path("src/*"), "/srv"}, DirectoryMode: DirectoriesStrict,
			DenyUnlisted: true, RequireSessionID: true, SessionTimeout: 30 * time.Minute, CommandTimeout: 90 * time.Second, MaxOutput: 1 << 20,
		},
		Commands: Commands{
			Read: CommandList{Programs: []string{"jq"}}, Write: CommandList{Programs: []string{"patch"}},
			System: CommandList{Programs: []string{"kubectl"}}, Blocked: []string{"npm"}, DangerousPatterns: []string{`(\w)\1`},
		},
		Approvals: Approvals{
			AskToAdmit: true, AutoApprove: []string{"write"}, Hold: time.Second / 2, Expire: 2 * time.Minute, Scripted: true, Elicit: true,
		},
		Network: Network{Allow: HostRules{{Host: "*.example.com"}}, Deny: HostRules{{Host: "example.com", Port: 22}}},
		Threats: Threats{
			Hold: true, Mute: map[string][]string{"zeta": {"terms"}},
			Patterns: []ThreatPattern{{Name: "ticket", Regexp: `T-\d+`, Severity: record.Medium, Results: true}},
		},
		HTTP:    HTTP{Listen: "127.0.0.1:7333"},
		Audit:   Audit{MaxAge: 7 * 24 * time.Hour, MaxSize: 2e9},
		Undo:    Undo{MaxAge: 3 * 24 * time.Hour, MaxSize: 1e9, MaxFileSize: 5e6},
		Notify:  Notify{Command: []string{s.path("notify"), s.path("user/x")}},
		Export:  Export{OTLP: "https://example.com:4318", Content: ExportResults},
		Secrets: []string{"sesame-seed"},
	})
}

func TestTheWorkingDirectoryIsOnlyTheDefaultWhitelist(t *testing.T) {
	s := newScratch(t)
	t.Chdir(s.Directory)
	s.write("work/config.toml", "[mcp.x]\ncommand = 'x'")
	s.write("work/.env", "CMD_LINE_MCP_SECURITY_CONFINE=false")
	c := s.load()
	wantEqual(t, "whitelist", c.Security.WhitelistedDirectories, []string{s.Directory})
	wantEqual(t, "servers and confinement", fmt.Sprint(len(c.Servers), c.Security.Confine), "0 true")
	wantEqual(t, "an empty whitelist", len(s.toml("security.whitelisted_directories = []").Security.WhitelistedDirectories), 0)

	s.write("user/file", "")
	s.must(os.Symlink(s.UserHome, s.path("link")))
	for _, s.Directory = range []string{"/", "", s.UserHome, s.path("link")} {
		wantEqual(t, "whitelist in "+s.Directory, len(s.toml("").Security.WhitelistedDirectories), 0)
	}
}

func TestTheExampleLoadsAndTellsTheDefaults(t *testing.T) {
	example, err := os.ReadFile("../../config.toml.example")
	s := newScratch(t, "TRACKER_TOKEN=x")
	s.must(err)
	shipped := s.toml(string(example))
	uncommented := s.toml(regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAllString(string(example), "$1"))
	wantEqual(t, "servers", []int{len(shipped.Servers), len(uncommented.Servers)}, []int{1, 3})
	for _, server := range uncommented.Servers {
		wantEqual(t, "fault", server.Fault, "")
	}
	uncommented.Servers[0].Env = nil
	uncommented.Notify.Command = nil
	settings := func(c *Config) []any {
		return []any{c.Servers[0], c.Security, c.Commands, c.Approvals, c.Threats.Hold, c.Audit, c.Notify, c.Notices}
	}
	wantEqual(t, "defaults", settings(uncommented), settings(shipped))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	encode := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			return encoded
		}
	}
	forms := map[string]func(string) string{
		"byte-order mark": func(s string) string { return "\ufeff" + s },
		"CRLF":            func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16LE":        encode(unicode.LittleEndian),
		"UTF-16BE":        encode(unicode.BigEndian),
		"no last newline": strings.TrimSpace,
		"spaces":          func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", " \t\n\n  ") },
	}
	for name, content := range map[string]string{"a.toml": everyKey, "a.json": cmdLineMCP, "posh.json": poshMCP, "a.env": dotEnv} {
		s := newScratch(t, "NAME=n")
		if name == "a.env" {
			s.EnvFile = s.write(name, content)
		} else {
			s.File = s.write(name, content)
		}
		clean := s.load()
		for form, change := range forms {
			s.write(name, change(content))
			wantEqual(t, name+" with "+form, s.load(), clean)
		}
	}
}

func TestErrorsGiveThePlaceTheCauseAndTheFix(t *testing.T) {
	const secret = "hunter2hunter2"
	for _, c := range []struct {
		file, content string
		line          int
		want          string
	}{
		{"a.toml", "[mcp.x]\ncomand = 'x'", 2, "unknown key mcp.x.comand; did you mean command?"},
		{"a.toml", "[security]\n\nwhitelistedDirectories = []", 3, "did you mean whitelisted_directories?"},
		{"a.toml", "[http]\nport = 1", 2, "use one of: listen"},
		{"a.toml", "\n[securty]", 2, "did you mean security?"},
		{"a.toml", "[mpc.x]", 1, "did you mean mcp?"},
		{"a.toml", "[Approval]", 1, "did you mean approvals?"},
		{"a.toml", "[mcp_servers.x]", 1, "mcpconsole import"},
		{"a.toml", "confine = true", 1, "move it under [security]"},
		{"a.toml", "[mcp]\ncommand = 'x'", 2, "[mcp.NAME]"},
		{"a.toml", "[[mcp]]", 1, "must be a table, not a list"},
		{"a.toml", "[[mcp.x]]", 1, "single brackets, as in [mcp.x]"},
		{"a.toml", "[mcp.servers.x]\ncommand = 'x'", 1, "write [mcp.x]"},
		{"a.toml", "[mcp.my files]", 1, "put it in quotes"},
		{"a.toml", "[mcp.x]\nenv = {\"A\": \"b\"}", 2, "write = in place of :"},
		{"a.toml", "[mcp.x]\nshared = False", 2, "in lower case"},
		{"a.toml", "[mcp.x]\nconfine = true", 2, "move it under [security]"},
		{"a.toml", "[security]\nblocked = ['rm']", 2, "move it under [commands]"},
		{"a.toml", "[shell]\nblocked = ['rm']", 2, "move blocked under [commands]"},
		{"a.toml", "[commands]\nread = ['go mod tidy']", 2, "a program and one subcommand"},
		{"a.toml", "[mcp.x]\ntools.a = 'ask'\ntools = { b = 'deny' }", 3, "mcp.x.tools is already given on line 2"},
		{"a.toml", "[commands]\nblocked = 'npm pip'", 2, "one program's name in each item"},
		{"a.json", "{\"commands\":\n{\"blocked\": [\"git push\"]}}", 2, "use dangerous_patterns"},
		{"a.toml", "[security]\nwhitelisted_directories = ['$HOME/x']", 2, "write ~ or ${NAME}"},
		{"a.toml", "[security]\nwhitelisted_directories = ['%USERPROFILE%/x']", 2, "write ~ or ${NAME}"},
		{"a.toml", "[security]\nwhitelisted_directories = '~/a, ~/b'", 2, "write a list"},
		{"a.toml", "[audit]\nmax_age = 90", 2, `for only 1m30s; write days, as in "90d"`},
		{"a.toml", "[audit]\nmax_age = '6M'", 2, "for only 6m0s"},
		{"a.toml", "[audit]\nmax_size = 500", 2, "only 500 bytes"},
		{"a.toml", "[mcp.shell]", 1, "built-in"},
		{"a.toml", "[mcp.'../x']", 1, "cannot be a server's name"},
		{"a.toml", "[mcp.x]\n[powershell.x]", 2, "already a server called x"},
		{"a.toml", "[mcp.x]\n[mcp.x]", 2, "merge the two"},
		{"a.toml", "[mcp.x]\ncommand = \"C:\\Users\\me\\x.exe\"", 2, "single quotes"},
		{"a.toml", "[mcp.x]\nargs = [\n'a',\n\"C:\\temp\\new\",\n]", 4, "single quotes"},
		{"a.toml", "[mcp.x]\ncwd = \"D:\\\"", 2, "single quotes"},
		{"a.toml", "[mcp.x]\ncwd = \"src\\tools\"", 2, "backslash"},
		{"a.toml", "[mcp.x]\ncommand = “npx”", 2, "curly"},
		{"a.json", "```json\n{}\n```", 1, "remove the ``` lines"},
		{"a.toml", "// note", 1, "begin a comment with #"},
		{"a.toml", "[mcp.x]\nenv = { TOKEN = " + secret + " }", 2, `"quotes"`},
		{"a.toml", "[mcp.x]\nenv = { TOKEN = \"" + secret + " }", 2, "closed"},
		{"a.toml", "[mcp.x]\nargs = '--token " + secret + "'", 2, "one item for each word"},
		{"a.toml", "[mcp.x]\nenv = ['" + secret + "']", 2, "must be a table"},
		{"a.toml", "[mcp.x]\napproval = 'sometimes'", 2, `"writes", "always", "never"`},
		{"a.toml", "[mcp.x]\nenv = { A = '${UNSET}' }\ntools.a.b = 'deny'", 3, "in quotes"},
		{"a.toml", "[mcp.x]\ntimeout = 'soon'", 2, `"90s"`},
		{"a.toml", "[mcp.x]\ntimeout = -1", 2, `"90s"`},
		{"a.toml", "[mcp.x]\ntimeout = inf", 2, `"90s"`},
		{"a.toml", "[mcp.x]\ntimeout = 0", 2, "more than zero"},
		{"a.toml", "[audit]\nmax_size = '1,5 GB'", 2, `"100KiB"`},
		{"a.toml", "[security]\nconfine = 'maybe'", 2, "true or false"},
		{"a.toml", "[security]\nwhitelisted_directories = ['${UNSET}/x']", 2, "UNSET, which is not set"},
		{"a.toml", "[security]\nwhitelisted_directories = ['']", 2, "is empty"},
		{"a.toml", "[commands]\nblocked = 'npm, pip'", 2, "write a list"},
		{"a.toml", "[commands]\ndangerous_patterns = ['a',\n '(']", 3, "Python regular expression"},
		{"a.toml", "[commands]\ndangerous_patterns = [\"\\brm\\b\"]", 2, "backspace"},
		{"a.toml", "[[threats.patterns]]\nname = 'a'\nregexp = 'a'\n[[threats.patterns]]\nregexp = '('", 5, "RE2"},
		{"a.toml", "[[threats.patterns]]\nname = 'a'", 1, "needs a name, a regexp"},
		{"a.toml", "http.listen = '0.0.0.0:7333'", 1, "loopback"},
		{"a.toml", "http.listen = ':7333'", 1, "loopback"},
		{"a.toml", "http.listen = 'example.com:7333'", 1, "loopback"},
		{"a.toml", "\n# caf\xe9", 2, "save the file as UTF-8"},
		{"a.json", "{\n\"security\": {\"confine\": true\n\"a\": 1}}", 3, "commas"},
		{"a.json", "{\n\"a\": " + secret + "}", 2, "double quotes"},
		{"a.json", "{\n\"a\": \"" + secret + "\n\", \"b\": 1}", 2, "double quotes"},
		{"a.json", "{\n\"security\": {\n\n", 2, "ends too soon"},
		{"a.json", "", 1, "the file is empty"},
		{"a.json", `"security": {}`, 1, "put { and } around"},
		{"a.json", "[]", 1, "one object"},
		{"a.json", "{\"security\": {},\n\"security\": {}}", 2, "already given on line 1"},
		{"a.json", "{\"security\":\n{\"whitelisted_directories\": [\"C:\\Users\"]}}", 2, "double each backslash"},
		{"a.json", "{\"scripts\": [\n{\"path\": \".\\tools.ps1\"}]}", 2, "double each backslash"},
		{"a.json", "{\"scripts\": [\n{\"path\": \"a.ps1\", \"cmdlet\": []}]}", 2, "did you mean cmdlets?"},
		{"a.json", "{\"modules\": [\n{\"cmdlets\": []}]}", 2, "a path or a name"},
		{"a.json", "{\"mcpServers\": {}}", 1, "mcpconsole import"},
		{"a.json", "{\"servers\": {}}", 1, "mcpconsole import"},
		{"a.env", "A=1\nB " + secret + "\nC=" + secret, 2, "NAME=value"},
		{"a.env", "A=\"" + secret + "\nB=1", 1, "both closed"},
		{"a.env", "\nCMD_LINE_MCP_SECURITY_CONFINE=" + secret, 2, "true or false"},
		{"a.env", "CMD_LINE_MCP_COMMANDS_BLOKED=npm", 1, "did you mean CMD_LINE_MCP_COMMANDS_BLOCKED?"},
	} {
		s := newScratch(t)
		path := s.write(c.file, c.content)
		if c.file == "a.env" {
			s.EnvFile = path
		} else {
			s.File = path
		}
		loaded, err := Load(s.Source)
		if loaded != nil || err == nil || strings.Contains(err.Error(), secret[:4]) {
			t.Errorf("%q gave %v", c.content, err)
			continue
		}
		wantIn(t, err.Error(), fmt.Sprintf("%s, line %d: ", s.path(c.file), c.line), c.want)
	}
}

func TestValuesThatOnlyLookLikeMistakes(t *testing.T) {
	c := newScratch(t).toml("[audit]\nmax_age = '90 minutes'\nmax_size = 2000000\n[commands]\nblocked = '/usr/bin/npm'\n" +
		"[security]\nwhitelisted_directories = '/Smith, J/$1'")
	wantEqual(t, "audit", c.Audit, Audit{MaxAge: 90 * time.Minute, MaxSize: 2e6})
	wantEqual(t, "blocked", c.Commands.Blocked, []string{"npm"})
	wantEqual(t, "directory", filepath.Base(filepath.Dir(c.Security.WhitelistedDirectories[0])), "Smith, J")
}

func TestAListedCommandMayHaveASubcommand(t *testing.T) {
	c := newScratch(t, "CMD_LINE_MCP_COMMANDS_SYSTEM=kubectl get, ss").toml("[commands]\nread = ['go vet']\nwrite = [' go  fmt ']")
	wantEqual(t, "lists", [][]string{c.Commands.Read.Programs, c.Commands.Write.Programs, c.Commands.System.Programs},
		[][]string{{"go vet"}, {"go fmt"}, {"kubectl get", "ss"}})
}

func TestAFileThatIsNamedMustExist(t *testing.T) {
	for _, name := range []func(*scratch){
		func(s *scratch) { s.File = s.path("absent") },
		func(s *scratch) { s.EnvFile = s.path("absent") },
		func(s *scratch) { s.Environ = []string{"CMD_LINE_MCP_CONFIG=" + s.path("absent")} },
		func(s *scratch) { s.must(os.Symlink("absent", s.Home.ConfigFile)) },
	} {
		s := newScratch(t)
		name(s)
		_, err := Load(s.Source)
		wantIn(t, fmt.Sprint(err), "cannot read "+s.root)
	}
}

func TestAFaultFailsOneServer(t *testing.T) {
	for table, want := range map[string]string{
		"[mcp.x]\ncommand = 'x'\nenv.A = '${UNSET}'":          "line 3: mcp.x.env.A uses the variable UNSET",
		"[mcp.x]\ncommand = '${input:path}'":                  "only an editor",
		"[mcp.x]":                                             "either a command or a url",
		"[mcp.x]\ncommand = 'x'\nurl = 'http://a'":            "not both",
		"[mcp.x]\ncommand = 'npx -y server'":                  "list the other words in args",
		"[mcp.x]\ncommand = 'x'\ncwd = 'absent'":              "is not a directory",
		"[mcp.x]\ncommand = 'x'\nenv_file = 'absent'":         "cannot read",
		"[mcp.x]\nurl = 'example.com'":                        "https://",
		"[mcp.x]\nurl = 'http://a'\nenv.A = 'b'":              "no meaning beside url",
		"[mcp.x]\nurl = 'http://a'\nheaders.A = \"b\\nC: d\"": "line break",
		"[powershell.x]":                                      "lists no cmdlets",
		"[powershell.x]\nmodules = [{ name = 'M' }]":          "lists no cmdlets",
		"[powershell.x]\nconfig = 'broken.json'":              "broken.json, line 1",
	} {
		s := newScratch(t)
		s.write("broken.json", "{")
		c := s.toml(table + "\n[mcp.good]\ncommand = 'x'")
		wantIn(t, c.Servers[0].Fault, want)
		wantEqual(t, "the other's fault", c.Servers[1].Fault, "")
	}
}

func TestAnotherProgramsTablesAreSkipped(t *testing.T) {
	c := newScratch(t).toml("[provider]\napi_key = 'k'\n[telegram]\n[terminal]\n[health]\n[oauth]\n[http_auth.x]\n" +
		"[mcp.brave-search]\ncommand = 'npx'")
	wantEqual(t, "server", c.Servers[0].Name, "brave-search")
	wantIn(t, strings.Join(c.Notices, "\n"), "provider, telegram, terminal, health, oauth, http_auth")
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(count, "servers"), func(b *testing.B) {
			var file strings.Builder
			for i := range count {
				fmt.Fprintf(&file, "[mcp.s%d]\ncommand = 'npx'\nargs = ['-y', 'some-server', '~/x']\nenv.API_KEY = 'secret-%[1]d'\n", i)
			}
			s := newScratch(b)
			s.toml(file.String())
			for b.Loop() {
				s.load()
			}
		})
	}
}
