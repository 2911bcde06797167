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
