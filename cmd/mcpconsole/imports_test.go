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
			// Only the commands see the engine itself. Its parts do not point back at it, and the console sees an operator.Host.
			if layer(imported) > layer(paths[0]) || imported == "mcpconsole/engine" && !strings.HasPrefix(paths[0], "mcpconsole/cmd/") {
				t.Errorf("%s imports %s", paths[0], imported)
			}
			if slices.Contains(mustNotImport[paths[0]], strings.TrimPrefix(imported, "mcpconsole/engine/")) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

// mustNotImport keeps the packages of a call's path in their order: policy, then gate and servers side by side, then mcpsession.
var mustNotImport = map[string][]string{
	"mcpconsole/engine/policy":  {"gate", "servers", "mcpsession", "upstream", "local", "shell", "store", "audit"},
	"mcpconsole/engine/gate":    {"servers", "mcpsession", "upstream", "bridge", "local"},
	"mcpconsole/engine/servers": {"gate", "mcpsession"},
}
