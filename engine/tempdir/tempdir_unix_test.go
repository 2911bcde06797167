//go:build unix

package tempdir

import (
	"os"
	"path/filepath"
	"testing"
)

const prefix = "test-"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// live makes a directory that holds the file "marker".
func live(t *testing.T, parent string) *Dir {
	d := New(parent, prefix)
	must(t, d.Make())
	t.Cleanup(d.unlock)
	must(t, os.WriteFile(filepath.Join(d.Path, "marker"), nil, 0o600))
	return d
}

// abandoned makes a directory, and releases its lock as the death of its host would.
func abandoned(t *testing.T, parent string) string {
	d := live(t, parent)
	d.unlock()
	return d.Path
}

func TestOnlyAbandonedDirectoriesAreRemoved(t *testing.T) {
	parent := t.TempDir()
	kept := map[string]string{"a live host's": live(t, parent).Path, "one behind a link": abandoned(t, t.TempDir())}
	must(t, os.Symlink(kept["one behind a link"], filepath.Join(parent, prefix+"link")))

	unclaimed := abandoned(t, parent)
	must(t, os.Remove(filepath.Join(unclaimed, hostFile)))
	kept["one that is being made"] = unclaimed

	linked := abandoned(t, parent)
	must(t, os.Remove(filepath.Join(linked, lockFile)))
	must(t, os.Symlink("marker", filepath.Join(linked, lockFile)))
	kept["one whose lock is a link"] = linked

	kept["one with another name"] = filepath.Join(parent, "other")
	must(t, os.Rename(abandoned(t, parent), kept["one with another name"]))
	if os.Geteuid() == 0 { // Only root can give a directory away, and only root could remove it.
		kept["another user's"] = abandoned(t, parent)
		must(t, os.Chown(kept["another user's"], 12345, 12345))
	}

	dead := abandoned(t, parent)
	kept["one that a dead host's links to"] = abandoned(t, t.TempDir())
	must(t, os.MkdirAll(filepath.Join(dead, "cache/module"), 0o700))
	must(t, os.Symlink(kept["one that a dead host's links to"], filepath.Join(dead, "cache/link")))
	must(t, os.Chmod(filepath.Join(dead, "cache"), 0o500))

	RemoveAbandoned(parent, prefix)
	if exists(dead) {
		t.Error("a dead host's directory stayed")
	}
	for what, path := range kept {
		if !exists(path, "marker") {
			t.Errorf("%s was emptied", what)
		}
	}
}

func TestADirectoryThatACleanerRemovedIsClaimedAgain(t *testing.T) {
	parent := t.TempDir()
	d := live(t, parent)
	must(t, os.RemoveAll(d.Path))
	must(t, d.Make())
	RemoveAbandoned(parent, prefix)
	if !isClaimed(d.Path) {
		t.Error("the directory is not claimed")
	}
	must(t, d.Remove())
	if exists(d.Path) {
		t.Error("the directory outlived Remove")
	}
}

func TestALinkInTheDirectorysPlaceIsRefused(t *testing.T) {
	d := live(t, t.TempDir())
	elsewhere := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(d.Path, elsewhere))
	must(t, os.Symlink(elsewhere, d.Path))
	if d.Make() == nil {
		t.Error("a link was accepted")
	}
	must(t, d.Remove())
	if !exists(elsewhere, "marker") {
		t.Error("the link was followed")
	}
}
