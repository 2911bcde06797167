//go:build unix

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestDemoShowsEverythingAndLeavesNothing(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "this is not a configuration, and the demo must not read it")
	temporary := filepath.Join(h.Root, "tmp")
	if err := os.Mkdir(temporary, 0o700); err != nil {
		t.Fatal(err)
	}
	h.Env = append(h.Env, "TMPDIR="+temporary, "CMD_LINE_MCP_COMMANDS_BLOCKED=cat")
	files := func() (paths []string) {
		_ = filepath.WalkDir(h.Root, func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		})
		return paths
	}
	before := files()

	console := h.Console(140, 50, "demo")
	for _, covered := range []string{"▲ the secrets in", "▲ reading", "▲ changing files", "▲ system programs", "with any arguments"} {
		console.Shows(covered, armed)
		console.Type("y")
		console.Hides(covered)
	}
	console.Shows("file access", "keys", "failed", "exit code 1", "the index is corrupt", "orchard", "handbook")
	if copies, _ := filepath.Glob(filepath.Join(temporary, "*", "orchard", "docs", "index.md")); len(copies) != 1 {
		t.Errorf("the approved write made %v", copies)
	}
	recipes := func() []string { return h.Glob("tmp/*/orchard/recipes/*.md") }
	console.Shows("rm -r recipes", "You can undo this", armed)
	console.Type("y")
	console.Shows("U to undo the deletion")
	wantEqual(t, "the recipes after the deletion", len(recipes()), 0)
	console.Type("7")
	console.Shows("rm -r recipes", "removed   recipes/jam.md")
	console.Hides("U undo the session")
	console.Type("U")
	console.Shows("Bring back", "crumble.md", "● ready")
	console.Type("Y")
	console.Shows("✓ Undone", "recipes/ is back")
	wantEqual(t, "the recipes after the undo", len(recipes()), 2)
	wantEqual(t, "the files of the earlier write", len(h.Glob("tmp/*/orchard/docs/index.md")), 1)

	console.Type("5/saved\r")
	console.Shows(`saved "roadmap"`)
	console.Type("qy")
	wantEqual(t, "exit code", console.Wait(), 0)
	if after := files(); !slices.Equal(after, before) {
		t.Errorf("the files were %v, and are now %v", before, after)
	}
}
