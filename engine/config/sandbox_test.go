//go:build unix

package config

import (
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/engine/config/document"
)

const sandboxedServer = "[mcp.a]\ncommand = 'a'\n"

// loadText loads a configuration that is not on disk.
func loadText(t *testing.T, text string) (*Config, error) {
	t.Helper()
	source := Source{Home: Home{ConfigFile: "/c/config.toml"}, UserHome: "/home/u", Environ: []string{"DATA=/data"}}
	root, err := document.Parse(source.Home.ConfigFile, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return LoadDraft(source, root)
}

func TestSandboxPathsAreExpanded(t *testing.T) {
	cfg, err := loadText(t, sandboxedServer+
		`sandbox = { read = ["~/a", "${DATA}", "b"], write = ["${MCPCONSOLE_PROJECT}/out", "${MCPCONSOLE_PROJECT:-}"], network = "A.test:80" }`)
	if err != nil {
		t.Fatal(err)
	}
	server := cfg.Servers[0]
	given := server.InProject("/p").Sandbox
	wantEqual(t, "read", filepath.ToSlash(strings.Join(given.Read, " ")), "/home/u/a /data /c/b")
	wantEqual(t, "write", filepath.ToSlash(strings.Join(given.Write, " ")), "/p/out /p")
	wantEqual(t, "network", given.Network.Strings(), []string{"a.test:80"})
	wantEqual(t, "needs a project", server.NeedsProject(), true)
	wantEqual(t, "paths with no project", len(server.InProject("").Sandbox.Write), 1)
}

func TestAMistakeInASandboxStopsItsServer(t *testing.T) {
	const cmdlets = "[powershell.a]\nmodules = [{ name = 'M', cmdlets = ['Get-A'] }]\n"
	for text, want := range map[string]string{
		sandboxedServer + "sandbox = 'strict'":                        "must be true, false or a table",
		sandboxedServer + "sandbox = ['/a']":                          "must be true, false or a table",
		sandboxedServer + "sandbox = { writes = [] }":                 "did you mean write?",
		sandboxedServer + "sandbox = { read = ['$HOME/a'] }":          "would not be expanded",
		sandboxedServer + "sandbox = { read = ['${UNSET}'] }":         "UNSET, which is not set",
		sandboxedServer + "sandbox.network = ['https://a.test/path']": `write it as in "a.test"`,
		"[mcp.a]\nurl = 'https://a.test'\nsandbox = {}":               "cannot confine a server at a url",
		cmdlets + "sandbox = true":                                    "not supported for PowerShell",
	} {
		var got string
		if cfg, err := loadText(t, text); err != nil {
			got = err.Error()
		} else {
			got = cfg.Servers[0].Fault
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

func TestOnlyANarrowerSandboxIsHarmless(t *testing.T) {
	for _, c := range []struct {
		old, next          string
		harmless, restarts bool
	}{
		{"false", "true", true, true},
		{"true", "{}", true, false},
		{"true", "false", false, true},
		{"true", "{ read = ['/a'] }", false, true},
		{"true", "{ write = ['/a'] }", false, true},
		{"true", "{ network = ['a.test'] }", false, false},
		{"{ network = ['*.test'] }", "{ network = ['a.test'] }", true, false},
		{"{ write = ['/a'] }", "{ read = ['/a'] }", true, true},
		{"{ read = ['/a'] }", "true", false, true},
		{"false", "true\nargs = ['x']", false, true},
	} {
		old, _ := loadText(t, sandboxedServer+"sandbox = "+c.old)
		next, _ := loadText(t, sandboxedServer+"sandbox = "+c.next)
		change := Compare(old, next)
		what := c.old + " to " + c.next
		wantEqual(t, what+" is harmless", !change.Loosens && len(change.Restart) == len(change.Confined), c.harmless)
		wantEqual(t, what+" restarts", len(change.Restart) > 0, c.restarts)
	}
}

func TestEditsOfASandboxKeepTheRestOfTheFile(t *testing.T) {
	type edit func(*document.Node, string) (*document.Node, error)
	grant := func(root *document.Node, name string) (*document.Node, error) {
		return AddToSandbox(root, name, SandboxRead, "/${x}")
	}
	for _, c := range []struct {
		edit       edit
		text, want string
	}{
		{TurnSandboxOn, "[mcp.a]\ncommand = 'a' # why", "[mcp.a]\ncommand = 'a' # why\nsandbox = true\n"},
		{TurnSandboxOn, "[mcp.a]\r\n  cwd = '.'\r\n[mcp.a.env]\r\n", "[mcp.a]\r\n  cwd = '.'\r\n  sandbox = true\r\n[mcp.a.env]\r\n"},
		{TurnSandboxOn, "[mcp.a]\nsandbox = false # why\n", "[mcp.a]\nsandbox = true # why\n"},
		{TurnSandboxOn, "[mcp]\na = { command = 'a' }\n", "[mcp]\na = { sandbox = true, command = 'a' }\n"},
		{TurnSandboxOn, "mcp.a.command = 'a'\n[undo]\n", "mcp.a.command = 'a'\nmcp.a.sandbox = true\n[undo]\n"},
		{TurnSandboxOff, "[mcp.a]\nsandbox = true # why\n", "[mcp.a]\nsandbox = false # why\n"},
		{TurnSandboxOff, "[mcp.a]\n[mcp.a.sandbox]\nread = [\n'/a']\n", "[mcp.a]\n# [mcp.a.sandbox]\n# read = [\n# '/a']\n"},
		{grant, "[mcp.a]\nsandbox = true # why\n", "[mcp.a]\nsandbox = { read = [\"/$${x}\"] } # why\n"},
		{grant, "[mcp.a]\nsandbox = { write = [] }\n", "[mcp.a]\nsandbox = { read = [\"/$${x}\"], write = [] }\n"},
		{grant, "[mcp.a]\nsandbox = { write = [], read = ['/a'] }\n", "[mcp.a]\nsandbox = { write = [], read = [\"/$${x}\", '/a'] }\n"},
		{grant, "[mcp.a]\nsandbox.write = []\n", "[mcp.a]\nsandbox.write = []\nsandbox.read = [\"/$${x}\"]\n"},
		{grant, "[mcp.a.sandbox]\nread = '/a' # why\n", "[mcp.a.sandbox]\nread = [\"/$${x}\", \"/a\"] # why\n"},
	} {
		root, err := document.Parse("config.toml", []byte(c.text))
		if err == nil {
			root, err = c.edit(root, "a")
		}
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		wantEqual(t, c.text, string(root.Data), c.want)
	}
	root, _ := document.Parse("config.json", []byte("{}"))
	if _, err := TurnSandboxOn(root, "a"); err == nil || !strings.Contains(err.Error(), "is JSON") {
		t.Errorf("a JSON file gives %v", err)
	}
}
