//go:build unix

package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// scratch is a user with a home and a working directory, whose path has a space and an accent.
type scratch struct {
	Source
	t    testing.TB
	root string
}

func newScratch(t testing.TB, environ ...string) *scratch {
	root := filepath.Join(t.TempDir(), "my café")
	s := &scratch{t: t, root: root, Source: Source{
		Home:     Home{ConfigFile: filepath.Join(root, "config.toml"), State: root},
		UserHome: filepath.Join(root, "user"), Directory: filepath.Join(root, "work"), Environ: environ,
	}}
	s.must(os.MkdirAll(s.Directory, 0o700))
	return s
}

func (s *scratch) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scratch) path(name string) string { return filepath.Join(s.root, name) }

func (s *scratch) write(name, content string) string {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o600))
	return s.path(name)
}

func (s *scratch) load() *Config {
	s.t.Helper()
	c, err := Load(s.Source)
	s.must(err)
	return c
}

func (s *scratch) toml(content string) *Config {
	s.t.Helper()
	s.write("config.toml", content)
	return s.load()
}

func wantEqual(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantIn(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in: %s", part, got)
		}
	}
}
