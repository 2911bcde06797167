//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

func TestAPathToUndoMayStartHereOrAtTheProject(t *testing.T) {
	root := protect.Resolve(t.TempDir())
	project := filepath.Join(root, "project")
	if err := os.Symlink(project, filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	var changes []record.Change
	for id, path := range []string{"a", "b", "sub/a", "sub/c", "subway", root + "/outside"} {
		changes = append(changes, record.Change{ID: int64(id), Path: path})
	}
	for _, test := range []struct{ here, path, want string }{
		{"project", "a", "[0]"},
		{"project", "sub/", "[2 3]"},
		{"project", ".", "[0 1 2 3 4]"},
		{"project", "../outside", "[5]"},
		{"project", "su", `did not change "su"`},
		{"project", "", "did not change"},
		{"project/sub", "c", "[3]"},
		{"project/sub", "b", "[1]"},
		{"project/sub", "./b", "did not change"},
		{"project/sub", "./a", "[2]"},
		{"project/sub", ".", "[2 3]"},
		{"project/sub", "a", "changed both"},
		{"elsewhere", "sub/a", "[2]"},
		{"elsewhere", root + "/link/sub/c", "[3]"},
	} {
		t.Run(test.path+" in "+test.here, func(t *testing.T) {
			wantIn(t, fmt.Sprint(matchPath(changes, project, filepath.Join(root, test.here), test.path)), test.want)
		})
	}
}
