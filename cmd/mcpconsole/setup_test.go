//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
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
