package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, chosen, others string }{
		{"/p/a.js", "/p/a.js", "/p/a.jsx /p/b.js /p"},
		{"/p/.env", "/p/.env", "/p/.env.swp"},
		{"/p/[id]", "/p/[id]/a.js /p/[id]/x/y/z.json", "/p/i/a.js /p/[id]/node_modules/a.js /p/[id]/.a.js.swp /p/[id]/a.js~ /p/[id]/x.log"},
		{"/p/*.py", "/p/a.py", "/p/x/a.py /p/.#a.py /p/a.pyc /p"},
		{"/p/**/*.py", "/p/a.py /p/x/y/a.py", "/p/.venv/a.py /p/x/a.txt /q/a.py"},
		{"/p/*/src", "/p/a/src/x/y.go", "/p/a/test/y.go"},
		{"/p/.env*", "/p/.env /p/.env.local", "/p/env"},
	} {
		patterns := Parse(filepath.FromSlash(c.pattern))
		for path := range strings.FieldsSeq(c.chosen + " " + c.others) {
			if got := patterns.Match(filepath.FromSlash(path)); got != slices.Contains(strings.Fields(c.chosen), path) {
				t.Errorf("%s matches %s: %v", c.pattern, path, got)
			}
		}
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestASnapshotComparesContent(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	take := func(earlier Snapshot) Snapshot {
		files, _, _ := Parse(dir).Walk(100)
		return Take(files, earlier)
	}
	for _, name := range []string{"same", "edited", "gone"} {
		write(t, in(name), "1")
	}
	before := take(nil)
	write(t, in("same"), "1")
	write(t, in("edited"), "2")
	write(t, in("new/deep"), "")
	// A coarse clock gives two quick writes the same time.
	if err := os.Chtimes(in("edited"), time.Time{}, before[in("edited")].Modified); err != nil || os.Remove(in("gone")) != nil {
		t.Fatal(err)
	}
	if got := take(before).Changed(before); !slices.Equal(got, []string{in("edited"), in("gone"), in("new/deep")}) {
		t.Errorf("got %q", got)
	}
	if _, _, complete := Parse(dir).Walk(3); complete {
		t.Error("a walk goes past its limit")
	}
}
