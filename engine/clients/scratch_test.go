//go:build unix

package clients

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
)

// scratch is a user who exists only in a temporary directory. In files, @ROOT stands for it.
type scratch struct {
	Machine
	t testing.TB
}

func newScratch(t testing.TB, environ ...string) *scratch {
	root := filepath.Join(protect.Resolve(t.TempDir()), "zoé [home]")
	s := &scratch{t: t, Machine: Machine{System: "linux", Connect: []string{"/opt/my tools/mcpconsole", "connect"}, Source: config.Source{
		Home:     config.Home{ConfigFile: filepath.Join(root, "console/config.toml"), State: filepath.Join(root, "state")},
		UserHome: root, Directory: filepath.Join(root, "project"),
	}}}
	s.SystemRoot = filepath.Join(root, "system")
	for _, pair := range append([]string{"PATH=@ROOT/bin"}, environ...) {
		s.Environ = append(s.Environ, s.fill(pair))
	}
	s.must(os.MkdirAll(s.Directory, 0o700))
	for name := range strings.FieldsSeq("a b x c db npx python pwsh files git-mcp gh-mcp some-shell-server node ../project/bin/db") {
		s.must(os.Chmod(s.write(filepath.Join("bin", name), ""), 0o700))
	}
	return s
}

func (s *scratch) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scratch) fill(text string) string { return strings.ReplaceAll(text, "@ROOT", s.UserHome) }

func (s *scratch) path(name string) string { return filepath.Join(s.UserHome, name) }

func (s *scratch) write(name, content string) string {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte(s.fill(content)), 0o600))
	return s.path(name)
}

func (s *scratch) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return strings.ReplaceAll(string(content), s.UserHome, "@ROOT")
}

// apply applies a plan, and returns what it showed.
func (s *scratch) apply(plan *Plan, err error) string {
	s.t.Helper()
	s.must(err)
	s.must(plan.Apply())
	var shown []string
	for _, edit := range plan.Edits {
		shown = append(shown, edit.Diff...)
	}
	return strings.ReplaceAll(strings.Join(append(shown, plan.Remarks...), "\n"), s.UserHome, "@ROOT")
}

func (s *scratch) wantNothing(plan *Plan, err error) {
	s.t.Helper()
	s.must(err)
	if len(plan.Edits) > 0 {
		s.t.Errorf("there is a change:\n%s", strings.Join(plan.Edits[0].Diff, "\n"))
	}
}

func wantEqual(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got\n%v\nwant\n%v", what, got, want)
	}
}

func wantIn(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}
