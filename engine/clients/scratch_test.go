//go:build unix

package clients

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
)

// scratch is a user who exists only in a temporary directory. In files, @ROOT stands for it.
type scratch struct {
	Machine
	t tester
}

// A tester is a test of the testing package, or one run of a property.
type tester interface {
	Helper()
	Fatal(args ...any)
	Errorf(format string, args ...any)
}

func newScratch(t testing.TB, environ ...string) *scratch {
	return scratchIn(t, t.TempDir(), environ...)
}

func scratchIn(t tester, dir string, environ ...string) *scratch {
	root := filepath.Join(protect.Resolve(dir), "zoé [home]")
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

func wantEqual(t tester, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got\n%v\nwant\n%v", what, got, want)
	}
}

func wantIn(t tester, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func (s *scratch) writeAll(files map[string]string) {
	s.t.Helper()
	for name, content := range files {
		s.write(name, content)
	}
}

// setUp imports every client's servers and installs into one. It returns what that showed.
func (s *scratch) setUp(client string) string {
	s.t.Helper()
	return s.apply(Import(s.Machine, "")) + "\n" + s.apply(Install(s.Machine, client, ""))
}

// An outcome is what a client and the console would now do, going by their files.
type outcome struct {
	*scratch
	hosted  []*policy.Server
	entries []entry
}

func (s *scratch) outcome(client string) outcome {
	s.t.Helper()
	loaded, err := config.Load(s.Source)
	s.must(err)
	o := outcome{scratch: s}
	for _, server := range loaded.Servers {
		o.hosted = append(o.hosted, &policy.Server{Server: server})
	}
	c, paths, err := s.locate(client, "")
	s.must(err)
	for _, path := range paths {
		f, err := readFile(path)
		s.must(err)
		o.entries = append(o.entries, s.entries(c, f.Node, false)...)
	}
	return o
}

// entry returns the client's entry of this name, for all projects or for the given one. Its Node is nil if there is none.
func (o outcome) entry(name, project string) entry {
	for _, e := range o.entries {
		if e.Name == name && e.project == project {
			return e
		}
	}
	return entry{}
}

// throughConsole returns the laxest rule by which the client, started in dir, reaches a read-only tool
// of the servers that run the given line.
func (o outcome) throughConsole(dir, line, tool string) level {
	console := o.entry(consoleName, "")
	if console.Node == nil {
		return denied
	}
	seen := catalog.Select().Except(optionValues(console.commandLine(), exceptOption)...)
	place := project.Around(o.path(dir), o.UserHome)
	best := denied
	for _, server := range o.hosted {
		runs := strings.Join(append([]string{server.Command}, server.Args...), " ")
		if runs == line && seen.Has(server.Name) && server.Scope.Covers(place.Root, place.Dir) {
			rule, _ := server.Rule(&catalog.Entry{Name: tool, ReadOnly: true})
			best = min(best, map[config.ToolRule]level{config.Allow: unrestricted, config.Ask: asks, config.Deny: denied}[rule])
		}
	}
	return best
}
