package protect

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestMatching(t *testing.T) {
	dir := filepath.Join(Resolve(t.TempDir()), "a (copy)")
	for _, name := range []string{"data/a.txt", "data/B.TXT", "data/c.md"} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string][]string{
		"data/*.txt": {"data/B.TXT", "data/a.txt"}, "*/c.m?": {"data/c.md"}, "data/a.txt": nil, "data/*.go": nil,
	} {
		for at := range want {
			want[at] = filepath.Join(dir, want[at])
		}
		if got := Matching(filepath.Join(dir, pattern)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
