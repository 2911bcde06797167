//go:build unix

package text

import (
	"os"
	"path/filepath"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, stored := range []string{"é\n", "\xef\xbb\xbfé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := Decode([]byte(stored)); err != nil || string(got) != "é\n" {
			t.Errorf("Decode(%q) = %q, %v", stored, got, err)
		}
	}
}

func TestWriteFileIsPrivateAndThenKeepsTheModeAndTheLink(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	wantMode := func(path string, want os.FileMode) {
		t.Helper()
		info, err := os.Stat(path)
		must(err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
		}
	}
	dir := filepath.Join(t.TempDir(), "new")
	path, link := filepath.Join(dir, "file"), filepath.Join(t.TempDir(), "link")
	must(WriteFile(path, []byte("first")))
	wantMode(dir, 0o700)
	wantMode(path, 0o600)

	must(os.Chmod(path, 0o640))
	must(os.Symlink(path, link))
	must(WriteFile(link, []byte("second")))
	wantMode(path, 0o640)
	if got, _ := ReadFile(path); string(got) != "second" {
		t.Errorf("the file behind the link holds %q", got)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the directory holds %v", left)
	}
}
