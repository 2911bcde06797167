//go:build unix

package clients

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mcpconsole/engine/config/document"
)

// A sample is a client's file, with what import and install make of it.
type sample struct{ path, file, config, remarks, installed string }

// sampleVariables are those that the samples need in order to start.
var sampleVariables = []string{"HOME_KEY=k", "GITHUB_PAT=t", "DB=d", "TEAM=t", "DESIGN_TOKEN=t"}

func readSample(t *testing.T, client string) sample {
	content, err := os.ReadFile("testdata/" + client + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	heading := regexp.MustCompile(`(?m)^-- (?:file: )?(.*) --\n`)
	parts := heading.Split(string(content), -1)
	return sample{heading.FindStringSubmatch(string(content))[1], parts[1], parts[2], parts[3], parts[4]}
}

func TestEachClientThereAndBack(t *testing.T) {
	forms := map[string]func(string) string{
		"plain":         func(s string) string { return s },
		"mark and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	}
	for _, client := range Names() {
		for name, form := range forms {
			t.Run(client+" "+name, func(t *testing.T) {
				s := newScratch(t, sampleVariables...)
				c := readSample(t, client)
				s.write(".env", "")
				s.write("my ops/mcp-config.json", `{"modules": [{"name": "Ops", "cmdlets": ["Get-Uptime"]}]}`)
				holds := func(path, want string) {
					t.Helper()
					got, _ := os.ReadFile(s.path(path))
					wantEqual(t, path, string(got), form(s.fill(want)))
				}
				const mine = "# My settings.\n[approvals]\nhold = 5 # short\n"
				s.write("console/config.toml", form(mine))
				s.write(c.path, form(s.fill(c.file)))

				shown := s.apply(Import(s.Machine, ""))
				holds("console/config.toml", mine+"\n"+c.config)
				holds(c.path, c.file)
				s.wantNothing(Import(s.Machine, ""))
				s.wantNothing(Import(s.Machine, s.path(c.path)))

				plan, err := Install(s.Machine, client, "")
				shown += s.apply(plan, err)
				holds(c.path, c.installed)
				holds(strings.TrimPrefix(plan.Edits[0].Backup, s.UserHome), c.file)
				s.wantNothing(Install(s.Machine, client, ""))
				s.wantNothing(Import(s.Machine, ""))

				shown += s.apply(Uninstall(s.Machine, client, ""))
				holds(c.path, c.file)
				wantIn(t, shown, strings.Split(strings.TrimSpace(c.remarks), "\n")...)
				if strings.Contains(shown, "planted-secret") {
					t.Errorf("a secret is shown:\n%s", shown)
				}
			})
		}
	}
}

// flatten lists every value with its path, so that order and layout do not count.
func flatten(n *document.Node, path string, into map[string]string) map[string]string {
	into[path] = n.Text
	for i, child := range n.Children {
		if n.Kind == document.List {
			flatten(child, fmt.Sprint(path, "/", i), into)
		} else {
			flatten(child, path+"/"+child.Name, into)
		}
	}
	return into
}

func TestUninstallKeepsLaterChanges(t *testing.T) {
	for _, client := range Names() {
		s, c := newScratch(t), readSample(t, client)
		change := func(content string) string {
			if client == "codex" {
				return "later = 1 # note\n" + content
			}
			return `{"later": 1, /* note */` + content[1:]
		}
		s.write(c.path, c.file)
		s.apply(Import(s.Machine, ""))
		s.apply(Install(s.Machine, client, ""))
		s.write(c.path, change(s.read(c.path)))
		s.apply(Uninstall(s.Machine, client, ""))

		got, err := document.Read(s.path(c.path))
		s.must(err)
		want, err := document.Parse(c.path, []byte(s.fill(change(c.file))))
		s.must(err)
		wantEqual(t, client, flatten(got, "", map[string]string{}), flatten(want, "", map[string]string{}))
		wantIn(t, s.read(c.path), "note")
	}
}

func TestWhereClientsKeepTheirFiles(t *testing.T) {
	const packaged = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"
	for _, c := range []struct{ system, variable, client, existing, want string }{
		{"darwin", "", "claude-desktop", "", "Library/Application Support/Claude/claude_desktop_config.json"},
		{"windows", "APPDATA=@ROOT/roaming", "claude-desktop", "", "roaming/Claude/claude_desktop_config.json"},
		{"windows", "", "claude-desktop", packaged, packaged},
		{"darwin", "XDG_CONFIG_HOME=@ROOT/x", "vscode", "", "Library/Application Support/Code/User/mcp.json"},
		{"windows", "", "vscode", "", "AppData/Roaming/Code/User/mcp.json"},
		{"linux", "XDG_CONFIG_HOME=@ROOT/x", "vscode", "x/Code/User/profiles/p/mcp.json", "x/Code/User/mcp.json x/Code/User/profiles/p/mcp.json"},
		{"linux", "CODEX_HOME=@ROOT/x", "codex", "", "x/config.toml"},
		{"linux", "CODEX_HOME=relative", "codex", "", ".codex/config.toml"},
		{"windows", "CLAUDE_CONFIG_DIR=@ROOT/x", "claude-code", "", "x/.claude.json"},
		{"darwin", "GEMINI_CLI_HOME=@ROOT/x", "gemini", "", "x/.gemini/settings.json"},
	} {
		s := newScratch(t, c.variable)
		s.System = c.system
		if c.existing != "" {
			s.write(c.existing, "")
		}
		_, files, err := s.locate(c.client, "")
		s.must(err)
		wantEqual(t, c.client+" on "+c.system, strings.ReplaceAll(strings.Join(files, " "), s.UserHome+"/", ""), c.want)
	}
}

func BenchmarkInstall(b *testing.B) {
	for _, projects := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(projects, "projects"), func(b *testing.B) {
			var file strings.Builder
			for i := range projects {
				fmt.Fprintf(&file, "  \"/src/p%d\": {\n    \"lastSessionId\": \"3f2a9c1e-77b0-4c1d-9e55-%012[1]d\",\n    \"mcpServers\": {}\n  },\n", i)
			}
			s := newScratch(b)
			s.write(".claude.json", `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}, "projects": {`+"\n"+file.String()+"}}")
			s.apply(Import(s.Machine, ""))
			for b.Loop() {
				_, err := Install(s.Machine, "claude-code", "")
				s.must(err)
			}
		})
	}
}
