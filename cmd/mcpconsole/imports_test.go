package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "mcpconsole/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layer := func(path string) int {
		return slices.IndexFunc([]string{"mcpconsole/approvals", "mcpconsole/engine", "mcpconsole/tui", "mcpconsole/cmd/mcpconsole"},
			func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
	}
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		if layer(paths[0]) < 0 {
			t.Errorf("%s is outside the layout", paths[0])
		}
		for _, imported := range paths[1:] {
			// The console sees the engine only through operator.Host.
			if layer(imported) > layer(paths[0]) || paths[0] == "mcpconsole/tui" && imported == "mcpconsole/engine" {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
