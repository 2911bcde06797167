//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestThePromptsDiffIsWhatARealFileServerDoes(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+rig.Table("files", rig.Program(t, "mcp-server-filesystem"), "@ROOT/work/docs"))
	const code = "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n"
	const file = "work/docs/cafe\u0301.txt"
	h.Write(file, "")
	h.Serve()
	c := h.Connect()
	edit := func(old, replacement string) object { return object{"oldText": old, "newText": replacement} }
	for _, test := range []struct {
		tool, before string
		arguments    object
		words        string
	}{
		{"write_file", "a\nb\n", object{"content": "a\nc\n"}, "Overwrites "},
		{"edit_file", "a\na\n", object{"edits": []object{edit("a", "$& b"), edit("b", "c")}}, "Edits "},
		{"edit_file", "a\r\nb\r\n", object{"edits": []object{edit("a\nb", "a\r\nc")}}, "line endings become LF"},
		{"edit_file", code, object{"edits": []object{edit("  if a {\n    b()\n  }", "  if z {\n      y()\n  }\nx()")}}, "Edits "},
		{"edit_file", code, object{"edits": []object{edit("", "// f\n")}}, "Edits "},
		{"edit_file", code, object{"edits": []object{edit("b()", "c()"), edit("absent", "")}}, "edit 2 matches nothing"},
		{"edit_file", code, object{"edits": []object{edit("b()", "c()")}, "dryRun": true}, "dry run"},
	} {
		h.Write(file, test.before)
		test.arguments["path"] = "caf\u00e9.txt"
		id := c.BeginCall("files__"+test.tool, test.arguments)
		effect := h.Pending(1)[0].Get("effects.0")
		wantIn(t, effect.Get("words").Str, test.words)
		wantEqual(t, "the file while the call waits", h.Read(file), test.before)
		h.Approve("once")
		c.Reply(id)
		_, done, _ := strings.Cut(udiff.Unified("old", "new", strings.ReplaceAll(test.before, "\r", ""), h.Read(file)), "+++ new\n")
		wantEqual(t, "the diff", effect.Get("diff").Str, done)
	}
}

func TestScriptsSeeNoConfiguredSecretInEffects(t *testing.T) {
	t.Parallel()
	const secret = "h0st-Secret-41"
	h, _ := serve(t, rig.Puppet(t, "p")+"env = { API_TOKEN = \""+secret+"\" }\n")
	h.Write("work/notes", "run "+secret+"\n")
	h.Connect().BeginCall("execute_command", object{"command": "echo more >>notes; touch " + secret + " a b c"})
	effects := h.Pending(1)[0].Get("effects")
	wantIn(t, effects.Get("0.diff").Str, " run [masked]\n+more")
	wantIn(t, effects.Get("1.words").Str, "[masked], a, b and 1 more")
	wantEqual(t, "the first detail", effects.Get("1.details.0").Str, "[masked]")
}
