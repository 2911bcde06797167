//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// grantedWrites lets the shell write unasked, and lets scripts undo.
const grantedWrites = scripted + "auto_approve = ['write']\n"

// A tree holds the mode and the content or target of every path in a project.
type tree map[string]string

func treeOf(h *rig.Home) tree {
	h.T.Helper()
	found := tree{}
	err := filepath.WalkDir(h.Work, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if target, err := os.Readlink(path); err == nil {
			found[path] = "a link to " + target
		} else {
			found[path] = fmt.Sprintf("%v %.8x", info.Mode(), sha256.Sum256([]byte(h.Read(path))))
		}
		return nil
	})
	if err != nil {
		h.T.Fatal(err)
	}
	return found
}

// wantTree fails the test unless the project is exactly as it was.
func wantTree(h *rig.Home, when string, want tree) {
	h.T.Helper()
	got := treeOf(h)
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if got[path] != want[path] {
			h.T.Fatalf("%s, %s is %q, want %q", when, path, got[path], want[path])
		}
	}
}

// runLine runs a shell line that needs no answer.
func runLine(c *rig.Client, line string) {
	c.Succeeds(c.BeginCall("execute_command", object{"command": line}), `"exit_code":0`)
}

// lastChanges returns the id of the last call that changed files, and its changes to files and links, such as "removed a, created b".
func lastChanges(h *rig.Home) (call, changes string) {
	h.T.Helper()
	rows := h.AwaitRows("changes", "--limit", "1")
	var words []string
	for _, row := range rows {
		if row.Get("type").Str != "directory" && !row.Get("git").Exists() {
			words = append(words, row.Get("change").Str+" "+row.Get("path").Str)
		}
	}
	return rows[0].Get("call").Str, strings.Join(words, ", ")
}

// runUndo runs `undo --yes`, which must succeed, and returns the id that it prints.
func runUndo(h *rig.Home, args ...string) string {
	h.T.Helper()
	printed := h.Run(append([]string{"undo", "--yes"}, args...)...)
	_, id, found := strings.Cut(printed, "mcpconsole undo ")
	if !found {
		h.T.Fatalf("undo printed no id: %s", printed)
	}
	return strings.TrimSpace(id)
}

// wantFailure runs mcpconsole, which must fail and say each of the parts on stderr.
func wantFailure(h *rig.Home, args []string, parts ...string) {
	h.T.Helper()
	stdout, stderr, ok := h.Try(args...)
	if ok {
		h.T.Errorf("mcpconsole %q succeeded: %s%s", args, stdout, stderr)
	}
	wantIn(h.T, stderr, parts...)
}

// withAndWithoutHost runs a test twice. The test calls ready when its calls are over, which stops the host in one of the runs.
func withAndWithoutHost(t *testing.T, config string, test func(t *testing.T, h *rig.Home, ready func())) {
	t.Parallel()
	t.Run("with a host", func(t *testing.T) {
		h, _ := serve(t, config)
		test(t, h, func() {})
	})
	t.Run("without a host", func(t *testing.T) {
		h, host := serve(t, config)
		test(t, h, func() { wantEqual(t, "the host's exit code", host.Stop(syscall.SIGTERM), 0) })
	})
}
