//go:build unix

package main

import (
	"os"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestProtectedFilesThroughARealFileServer(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work", "~"))
	h.Write("work/main.go", "package main")
	h.Write("work/.env", "env marker")
	h.Write("work/.env.example", "example")
	h.Write("user/.config/mcpconsole/env", "console marker")
	h.Write("user/.claude.json", "client marker")
	key := h.Write("user/.ssh/marker", "key marker")
	// The server opens a name in whichever normal form it finds.
	for _, err := range []error{os.Link(key, h.Path("work/hard")), os.Symlink(key, h.Path("work/cafe\u0301"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	h.Serve()
	c := h.Connect()
	read := func(path string) int { return c.BeginCall("files__read_text_file", object{"path": path}) }
	for _, pattern := range []string{"*.go", "**/*"} {
		c.Succeeds(c.BeginCall("files__search_files", object{"path": h.Work, "pattern": pattern}), "main.go")
	}
	c.Succeeds(c.BeginCall("files__get_file_info", object{"path": h.Path("work/.env")}), "size")
	c.Succeeds(read(".env.example"), "example")

	id := read(".env")
	wantEqual(t, "the need", h.Pending(1)[0].Get("needs.0.kind").Str, "secret-file")
	h.Approve("session")
	c.Succeeds(id, "env marker")
	c.Succeeds(read(h.Path("work/.env")), "env marker")
	c.Succeeds(c.BeginCall("execute_read_command", object{"command": "cat .env"}), "env marker")

	for _, path := range []string{"hard", "caf\u00e9", "~/.config/mcpconsole/env", "~/.claude.json"} {
		id := read(path)
		wantEqual(t, "the need for "+path, h.Pending(1)[0].Get("needs.0.kind").Str, "each-time")
		h.Approve("session")
		c.Succeeds(id, "marker")
	}
	id = c.BeginCall("files__search_files", object{"path": "~", "pattern": "**/mark*"})
	h.Approve("once")
	c.Succeeds(id, ".ssh/marker")
}
