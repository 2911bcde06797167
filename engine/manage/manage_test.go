package manage

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
)

// A home is a scratch configuration, and the directory that the operator types in.
type home struct {
	*testing.T
	config.Source
}

func newHome(t *testing.T, content string) home {
	dir := t.TempDir()
	h := home{t, config.Source{Home: config.UsualHome(dir), UserHome: dir, Directory: filepath.Join(dir, "work")}}
	h.write(filepath.Join(h.Directory, "tool.js"), "")
	if content != "" {
		h.write(h.Home.ConfigFile, content)
	}
	return h
}

func (h home) write(path, content string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		h.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		h.Fatal(err)
	}
}

func (h home) saved() string {
	data, _ := os.ReadFile(h.Home.ConfigFile)
	return string(data)
}

func (h home) apply(edit operator.Edit) *Draft {
	h.Helper()
	draft, err := Apply(h.Source, edit)
	if err != nil {
		h.Fatal(err)
	}
	return draft
}

func (h home) holds(want string) {
	h.Helper()
	if got := strings.ReplaceAll(h.saved(), h.Directory, "DIR"); got != want {
		h.Errorf("the file holds\n%s\nwant\n%s", got, want)
	}
}

func (h home) refuses(edit operator.Edit, words string) {
	h.Helper()
	before := h.saved()
	if _, err := Apply(h.Source, edit); err == nil || !strings.Contains(err.Error(), words) {
		h.Errorf("%+.200v: got %v, want %q", edit, err, words)
	}
	h.holds(before)
}

func (h home) adding(text string) operator.Edit {
	return operator.Edit{Kind: operator.AddServer, New: operator.NewServer{Text: text, Directory: h.Directory}}
}

func rule(rule config.ToolRule, tools ...string) operator.Edit {
	return operator.Edit{Kind: operator.SetToolRule, Server: "a", Tools: tools, Rule: rule}
}

func TestEveryWayToDescribeAServer(t *testing.T) {
	const (
		entry   = `{"command": "npx", "args": ["-y", "@acme/mcp-server-notes@2"], "env": {"A": "b c"}}`
		program = "[mcp.notes]\ncommand = \"npx\"\nargs = [\"-y\", \"@acme/mcp-server-notes@2\"]\nenv = { A = \"b c\" }\n"
		remote  = "[mcp.example]\nurl = \"https://mcp.example.com/mcp\"\nheaders = { Authorization = \"Bearer ${KEY}\" }\n"
		local   = "[mcp.tool]\ncommand = \"node\"\nargs = [\"tool.js\"]\ncwd = \"DIR\"\n"
		codex   = "[mcp_servers.notes]\ncommand = 'npx'\nargs = ['-y', '@acme/mcp-server-notes@2']\n[mcp_servers.notes.env]\nA = 'b c'"
	)
	for _, c := range [][2]string{
		{`A='b c' npx -y @acme/mcp-server-notes@2`, program},
		{`{"mcpServers": {"notes": ` + entry + `}}`, program},
		{"\ufeff```json\r\n{\r\n  // from the README\r\n  \"servers\": {\"notes\": " + entry + ",}\r\n}\r\n```\r\n", program},
		{`"mcpServers": {"notes": ` + entry + `}`, program},
		{`{"mcp": {"servers": {"notes": ` + entry + `}}}`, program},
		{"// mine\n\"notes\": " + entry + ",", program},
		{entry, program},
		{codex, program},
		{"$ claude mcp add --scope user notes -e A=b\\ c \\\n  -- npx -y @acme/mcp-server-notes@2", program},
		{`codex mcp add notes --env "A=b c" -- npx -y @acme/mcp-server-notes@2`, program},
		{`gemini mcp add -e "A=b c" notes npx -y @acme/mcp-server-notes@2`, program},
		{`mcpconsole add notes --var "A=b c" -- npx -y @acme/mcp-server-notes@2`, program},
		{`claude mcp add-json notes '` + entry + `'`, program},
		{`code --add-mcp '{"name": "notes", ` + entry[1:] + `'`, program},
		{"[mcp.notes] # mine\ncommand = 'x'", "[mcp.notes] # mine\ncommand = 'x'\n"},
		{`https://mcp.example.com/mcp -H "Authorization: Bearer $KEY"`, remote},
		{`claude mcp add --transport http example https://mcp.example.com/mcp --header "Authorization: Bearer ${KEY}"`, remote},
		{`codex mcp add example --url https://mcp.example.com/mcp --bearer-token-env-var KEY`, remote},
		{`"example": {"type": "http", "url": "https://mcp.example.com/mcp", "headers": {"Authorization": "Bearer ${input:key}"}}`, remote},
		{"http://localhost:8/mcp?a=1&b=2", "[mcp.local]\nurl = \"http://localhost:8/mcp?a=1&b=2\"\n"},
		{"node tool.js", local},
		{`"tool": {"command": "node", "args": ["tool.js"]}`, local},
		{"./tool.js", "[mcp.tool]\ncommand = \"DIR/tool.js\"\n"},
		{`"f": {"command": "x", "args": ["${workspaceFolder}"]}`, "[mcp.f]\ncommand = \"x\"\nargs = [\"${MCPCONSOLE_PROJECT}\"]\n"},
		{
			`"My A": {"command": "x", "disabledTools": ["wipe"]}, "b": {"command": "y", "disabled": true}`,
			"[mcp.My-A]\ncommand = \"x\"\ntools = { wipe = \"deny\" }\n\n[mcp.b]\ncommand = \"y\"\nenabled = false\n",
		},
	} {
		if runtime.GOOS == "windows" && strings.Contains(c[1], "DIR") {
			continue
		}
		t.Run(c[0], func(t *testing.T) {
			h := newHome(t, "")
			h.apply(h.adding(c[0]))
			h.holds(c[1])
		})
	}
}

func TestAServerIsNamedAfterWhatItRuns(t *testing.T) {
	for line, want := range map[string]string{
		"uvx mcp-server-git --repository /x": "git", "npx @playwright/mcp@latest": "playwright", "node /w/weather/dist/index.js": "weather",
		"docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:1": "github", "npx mcp-remote https://mcp.example.com/x": "example",
	} {
		if got := guessName(operator.NewServer{Command: strings.Fields(line)}); got != want {
			t.Errorf("%s is called %s, want %s", line, got, want)
		}
	}
}

func TestWhatCannotBeAddedChangesNothing(t *testing.T) {
	h := newHome(t, "[mcp.a]\ncommand = 'x'\n")
	for text, words := range map[string]string{
		" ": "nothing to add", "x": "already there, as a", "y | z": "one command", "y $(z)": "one command", "y 'z": "cannot be read",
		"y --key <your key>":                                    "in the place of <your key>",
		"claude mcp add a -- y":                                 "already a server called a",
		"claude mcp add shell -- y":                             "built-in",
		"claude mcp add b npx -y z":                             "put -- before",
		"claude mcp add b -H 'A: b' -- y":                       "only a server at a URL",
		"https://example.com --sandbox":                         "runs elsewhere",
		`{"theme": "dark"}`:                                     "has no server",
		"{\n\"b\": {\"command\": y}}":                           "the pasted text, line 2",
		`"b": {"command": "y"}, "c": {"command": "mcpconsole"}`: "the console itself",
		`"b": {"command": "y", "sandboxEnabled": true}`:         "sandbox of its own",
		"[mcp.b]\ncommand = 'y'\n[approvals]\nscripted = true":  "approvals is outside",
		"[mcp.b]\ncomand = 'y'":                                 "did you mean command",
		strings.Repeat("y", MaxText+1):                          "longer than",
	} {
		h.refuses(h.adding(text), words)
	}
}

func TestOnlyTheNewServersOfASnippetAreAdded(t *testing.T) {
	const before = "[mcp.a]\ncommand = 'x'\n"
	h := newHome(t, before)
	h.apply(h.adding(`"same": {"command": "x"}, "A": {"command": "y"}`))
	h.holds(before + "\n[mcp.A-2]\ncommand = \"y\"\n")
}

func TestASecretIsMaskedAndMakesTheFilePrivate(t *testing.T) {
	h := newHome(t, "# mine\n")
	h.apply(h.adding("plain"))
	mode := func() os.FileMode {
		info, _ := os.Stat(h.Home.ConfigFile)
		return info.Mode().Perm()
	}
	open := mode()
	draft := h.apply(h.adding(`"a": {"command": "x", "args": ["--token", "hunter2-arg"], "env": {"API_KEY": "hunter2-env"}}`))
	if shown := fmt.Sprint(draft.EditResult); strings.Contains(shown, "hunter2") || strings.Count(h.saved(), "hunter2") != 2 {
		t.Errorf("it shows %s and saves %s", shown, h.saved())
	}
	if runtime.GOOS != "windows" && (open != 0o644 || mode() != 0o600) {
		t.Errorf("the mode was %o and then %o", open, mode())
	}
}

const commented = `# My servers

[mcp.a] # the first
# why it is here
command = "x"

[mcp.a.env]
A = "1"
# B = "2"

# about b
[mcp.b]
command = "y"
`

func TestEditsKeepCommentsAndEncoding(t *testing.T) {
	utf16 := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return encoded
	}
	for _, encode := range []func(string) string{strings.Clone, utf16} {
		h := newHome(t, encode(commented))
		draft, err := OpenTable(h.Home.ConfigFile, "a", h.Directory)
		if err != nil {
			t.Fatal(err)
		}
		edit, _ := draft.Edit()
		edit.Table = strings.Replace(edit.Table, "# B", "B", 1)
		h.apply(edit)
		h.apply(operator.Edit{Kind: operator.DisableServer, Server: "a"})
		h.apply(h.adding("z"))
		const added = "\n[mcp.z]\ncommand = \"z\"\n"
		h.holds(encode(strings.NewReplacer("# B", "B", "\"x\"\n", "\"x\"\nenabled = false\n").Replace(commented) + added))
		before := h.saved()
		removal := h.apply(operator.Edit{Kind: operator.RemoveServer, Server: "a"})
		h.holds(encode("# My servers\n\n# about b\n[mcp.b]\ncommand = \"y\"\n" + added))
		if backup, _ := os.ReadFile(removal.Backup); string(backup) != before {
			t.Errorf("the backup holds %q", backup)
		}
	}
}

func TestAnEditedTableIsCheckedFirst(t *testing.T) {
	h := newHome(t, commented)
	edit := operator.Edit{Kind: operator.ReplaceServer, Server: "b", Original: "[mcp.b]\ncommand = \"y\"\n"}
	for table, words := range map[string]string{
		"": "use remove", "[mcp.b]\ncommand = y": "line 2:", "[mcp.b]\n\ntimeout = 'soon'": "line 3:", "[mcp.b]": "either a command or a url",
		"args = []\n[mcp.b]\ncommand = 'y'": "outside the server's table", "[mcp.a]\ncommand = 'y'": "already a server called a",
		"mcp.b.command = 'y'": "header [mcp.b]",
	} {
		edit.Table = table
		h.refuses(edit, words)
	}
	edit.Table = "[mcp.c]\ncommand = '${LATER}'"
	if draft := h.apply(edit); draft.Servers[0] != "c" || !strings.Contains(draft.Remarks[0], "LATER") {
		t.Errorf("%+v", draft.EditResult)
	}
	edit.Server = "c"
	h.refuses(edit, "while you were editing")
}

func TestAnEditRepairsATableThatDoesNotLoad(t *testing.T) {
	const broken = "[mcp.a]\ncomand = 'x'\n"
	h := newHome(t, broken)
	h.refuses(rule(config.Deny, "t"), "did you mean command")
	h.apply(operator.Edit{Kind: operator.ReplaceServer, Server: "a", Original: broken, Table: "[mcp.a]\ncommand = 'x'"})
	h.holds("[mcp.a]\ncommand = 'x'\n")
}

func TestToolRules(t *testing.T) {
	const head = "[mcp.a]\ncommand = 'x'\n"
	for _, c := range []struct {
		before string
		edit   operator.Edit
		after  string
		widens bool
	}{
		{"", rule(config.Deny, "*", "x.y"), "tools.\"*\" = \"deny\"\ntools.\"x.y\" = \"deny\"\n", false},
		{"tools = { a__t = 'deny' } # why\n", rule(config.Ask, "t"), "tools = { a__t = \"ask\" } # why\n", true},
		{"[mcp.a.tools]\nt = 'allow' # why\n", rule(config.Deny, "a__t"), "[mcp.a.tools]\nt = \"deny\" # why\n", false},
		{"tools.t = 'deny'\n", rule(config.ByApproval, "t", "other"), "", true},
		{"tools = { 't*' = 'deny' }\n", rule(config.ByApproval, "to"), "tools = { to = \"default\", 't*' = 'deny' }\n", true},
		{"tools = { s = 'ask', t = 'ask', u = 'ask' }\n", rule(config.ByApproval, "t"), "tools = { s = 'ask', u = 'ask' }\n", true},
		{"tools = { s = 'ask', 't,' = 'ask' }\n", rule(config.ByApproval, "t,"), "tools = { s = 'ask' }\n", true},
		{"tools = { s = 'ask', t = 'ask' }\n", rule(config.ByApproval, "s", "t"), "tools = { }\n", true},
	} {
		h := newHome(t, head+c.before)
		if draft := h.apply(c.edit); draft.Widens != c.widens {
			t.Errorf("%v on %s: widens is %v", c.edit, c.before, draft.Widens)
		}
		h.holds(head + c.after)
	}
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	h := newHome(t, "")
	var edits sync.WaitGroup
	for n := range 8 {
		edits.Go(func() {
			if _, err := Apply(h.Source, h.adding(fmt.Sprint("program", n))); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if n := strings.Count(h.saved(), "[mcp."); n != 8 {
		t.Errorf("%d servers are left", n)
	}
}
