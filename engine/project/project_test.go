//go:build unix

package project

import (
	"os"
	"path/filepath"
	"testing"

	"mcpconsole/engine/protect"
)

// tree makes a home directory that is itself a git work tree, as one with tracked dotfiles is.
func tree(t *testing.T) (top, home string) {
	top = protect.Resolve(t.TempDir())
	home = filepath.Join(top, "home")
	for _, dir := range []string{".git", "repo/.git", "repo/src/deep", "repo/linked/src", "notes/old"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(home+"/repo/linked/.git", []byte("gitdir: elsewhere"), 0o600); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"shortcut": "repo/src", "repo/up": ".."} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	return top, home
}

func TestTheProjectAroundADirectory(t *testing.T) {
	top, home := tree(t)
	for dir, want := range map[string]Place{
		home + "/repo/src/deep":   {Root: home + "/repo", Dir: home + "/repo/src/deep"},
		home + "/shortcut":        {Root: home + "/repo", Dir: home + "/repo/src"},
		home + "/repo/linked/src": {Root: home + "/repo/linked", Dir: home + "/repo/linked/src"},
		home + "/notes/old":       {Root: home + "/notes/old", Dir: home + "/notes/old"},
		home + "/repo/up":         {},
		home + "/missing":         {},
		home:                      {},
		top:                       {},
		"/":                       {},
		"":                        {},
	} {
		if got := Around(dir, home); got != want {
			t.Errorf("around %q: got %+v, want %+v", dir, got, want)
		}
	}
}

func TestANamedProject(t *testing.T) {
	top, home := tree(t)
	src := home + "/repo/src"
	for dir, want := range map[string]string{src + "/deep": src + "/deep", home + "/notes": src, "": src} {
		if got, err := Named(src, dir, home); err != nil || got != (Place{Root: src, Dir: want}) {
			t.Errorf("from %q: got %+v, %v", dir, got, err)
		}
	}
	for _, root := range []string{home, top, "/", "relative", home + "/missing", home + "/repo/linked/.git"} {
		if got, err := Named(root, "", home); err == nil {
			t.Errorf("%s is a project: %+v", root, got)
		}
	}
}
