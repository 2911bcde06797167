//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
)

const cursorFile = "user/.cursor/mcp.json"

func TestSetupShowsItsChangeAndAsks(t *testing.T) {
	h := rig.NewHome(t, "")
	h.Write(cursorFile, `{"mcpServers": {"a\u001b[2J\n": {"command": "a", "env": {"TOKEN": "planted-secret"}}}}`)
	for _, answer := range []string{"", "\n", "n\n", "yep\n", "Y\r\n"} {
		cmd := h.Command("import")
		cmd.Stdin = strings.NewReader(answer)
		p := h.Start(cmd)
		agreed := answer == "Y\r\n"
		wantEqual(t, "success after "+answer, p.Wait() == 0, agreed)
		wantEqual(t, "a change after "+answer, h.Read(h.ConfigFile()) != "", agreed)
		wantEqual(t, "stdout", p.Stdout.String(), "")
		wantIn(t, p.Stderr.String(), `+ env = { TOKEN = "[masked]" }`, "* a␛[2J␊ (Cursor)", "[y/N]")
	}
	_, said, ok := h.Try("import")
	wantEqual(t, "success the second time", ok, true)
	wantIn(t, said, "Nothing to change.")
}

func TestInstallCarriesTheHomeAndKeepsALink(t *testing.T) {
	h := rig.NewHome(t, "")
	link := h.Path("work/mcpconsole")
	if err := os.Symlink(h.Binary, link); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the exit code", h.Start(h.Program("./mcpconsole", "--home", "state", "install", "cursor", "--yes")).Wait(), 0)
	entry := gjson.Get(h.Read(cursorFile), "mcpServers.mcpconsole")
	wantEqual(t, "the command", entry.Get("command").Str, link)
	wantEqual(t, "its arguments", entry.Get("args").Raw, fmt.Sprintf(`["--home", %q, "connect"]`, h.Path("work/state")))
}

func TestAClientsRulesHoldBehindTheConsole(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	files := rig.Object{"command": rig.Program(t, "mcp-server-filesystem"), "args": []string{"${CLAUDE_PROJECT_DIR}"}}
	everything := rig.Object{"command": rig.Program(t, "mcp-server-everything")}
	original := map[string]string{
		"user/.claude.json":          string(wire.Encode(rig.Object{"mcpServers": rig.Object{"files": files}})),
		"user/.claude/settings.json": `{"permissions": {"deny": ["mcp__files__read_text*", "mcp__everything"]}}`,
		cursorFile:                   string(wire.Encode(rig.Object{"mcpServers": rig.Object{"everything": everything}})),
	}
	for name, content := range original {
		h.Write(name, content)
	}
	h.Run("import", "--yes")
	h.Run("install", "claude-code", "--yes")
	wantIn(t, h.Read("user/.claude/settings.json"), `"allow": ["mcp__mcpconsole"]`)
	h.Serve()
	h.Server("everything", "state", "ready")
	h.Server("files", "state", "ready")

	var args []string
	for _, arg := range gjson.Get(h.Read("user/.claude.json"), "mcpServers.mcpconsole.args").Array() {
		args = append(args, arg.Str)
	}
	c := h.Client(rig.Options{Args: args})
	wantEqual(t, "the servers", seenServers(c), "files")
	c.Succeeds(c.BeginCall("files__list_allowed_directories", rig.Object{}), h.Work)
	c.Fails(c.BeginCall("files__read_text_file", rig.Object{"path": h.Write("work/a.txt", "a")}), "denies this tool")

	h.Run("uninstall", "claude-code", "--yes")
	for name, content := range original {
		wantEqual(t, name, h.Read(name), content)
	}
}
