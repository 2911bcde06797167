//go:build linux

package effects_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/engine/config"
	"mcpconsole/engine/effects"
)

func (f *fixture) tool(server config.Server, call string) string {
	name, arguments, _ := strings.Cut(call, " ")
	before := f.snapshot()
	found := effects.OfTool(f.ctx, effects.NewSetting(f.policy, f.app), effects.Tool{Server: server, Name: name, Arguments: []byte(arguments)})
	if !maps.Equal(before, f.snapshot()) {
		f.Fatalf("working out %s changed a file", call)
	}
	return show(found)
}

func TestTools(t *testing.T) {
	f := newFixture(t, false, files+"mkdir ../state; echo hidden >../state/audit; echo aaa >aaa; ln -s ab .env.local")
	const secret = "! Edits 1 file (no diff: it holds secrets): "
	for call, want := range map[string]string{
		`write_file {"path":"ab","content":"a\nc\n"}`:                  "! Overwrites ab" + bToC,
		`write_file {"path":"~/app/ab","content":"c","mode":"append"}`: "Appends to ab (1 line)\n@@ -1,2 +1,3 @@\n a\n b\n+c",
		`write_file {"path":"pipe","content":"a"}`:                     "! Overwrites 1 file (no diff: it is not a regular file): pipe",
		`write_file {"path":"/dev/zero","content":"a"}`:                "! Overwrites 1 file (no diff: it is not a regular file): /dev/zero",
		`write_file {"path":"hard","content":"a"}`:                     "! Overwrites 1 file (no diff: it holds secrets): hard",
		`create_or_update_file {"path":"ab","content":"a","repo":"r"}`: "",
		`write_file {"path":"ab","Path":"ac","content":"a"}`:           "",
		`move_file {"source":"ab","destination":"build/ab"}`:           "Moves 1 path: ab to build/ab",
		`create_directory {"path":"d/e"}`:                              "Creates 1 directory: d/e",
		`read_file {"path":"ab"}`:                                      "",

		`move_file {"source":"ac","destination":"ab"}`: "! Moves ac to ab, which already exists: the tool will overwrite it or fail",

		`edit_file {"path":"ab","edits":[{"oldText":"b","newText":"c"}]}`:           "Edits ab" + bToC,
		`edit_file {"path":"ab","edits":[],"dryRun":true}`:                          "Only tries out an edit of ab (a dry run)",
		`edit_file {"path":"link","edits":[{"oldText":"K","newText":""}]}`:          secret + ".env",
		`edit_file {"path":".env.local","edits":[{"oldText":"a","newText":""}]}`:    secret + "ab",
		`edit_file {"path":"~/state/audit","edits":[{"oldText":"?","newText":""}]}`: secret + "~/state/audit",

		`edit_block {"file_path":"crlf","old_string":"a\nb","new_string":"a\nc"}`: "Edits crlf" + bToC,
		`edit_block {"file_path":"aaa","old_string":"aa","new_string":"b"}`: "Should fail and leave aaa as it is, " +
			"because the text occurs 2 times, not 1",
		`edit_block {"file_path":"aaa","old_string":"a","new_string":"b","expected_replacements":3}`: "Edits aaa (+1 -1 lines)\n" +
			"@@ -1 +1 @@\n-aaa\n+bbb",
	} {
		if got := f.tool(config.Server{Command: "desktop-commander", Cwd: f.app}, call); got != want {
			t.Errorf("%s\n--- got\n%s\n--- want\n%s", call, got, want)
		}
	}
}

func TestAToolsPathIsTheServers(t *testing.T) {
	f := newFixture(t, false, files)
	other := filepath.Join(f.home, "other")
	for _, c := range []struct {
		server config.Server
		want   string
	}{
		{config.Server{Command: "npx", Args: []string{"server-filesystem", other, f.app}, Cwd: f.app}, "Creates 1 directory: ~/other/d"},
		{config.Server{Command: "npx", Args: []string{"desktop-commander", other}, Cwd: f.app}, "Creates 1 directory: d"},
		{config.Server{Command: "docker", Args: []string{"run", "mcp/filesystem", other}, Cwd: f.app}, ""},
		{config.Server{URL: "http://127.0.0.1/mcp"}, ""},
	} {
		if got := f.tool(c.server, `create_directory {"path":"d"}`); got != c.want {
			t.Errorf("%v: got %q, want %q", c.server.Args, got, c.want)
		}
	}
}
