//go:build unix

package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

// A machine has a home, a project in it, and a store.
type machine struct {
	t             *testing.T
	home, project string
	settings      Settings
	store         *Store
	// dead are the calls whose hosts count as killed.
	dead map[record.ID]bool
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{t: t, home: protect.Resolve(t.TempDir()), dead: map[record.ID]bool{}}
	m.project = filepath.Join(m.home, "project")
	m.must(os.Mkdir(m.project, 0o755))
	m.settings = Settings{
		Undo:      config.Undo{Enabled: true, MaxAge: time.Hour, MaxSize: 100 << 20, MaxFileSize: 1 << 20},
		Protected: protectedIn(m.home),
		Mask:      strings.NewReplacer("hunter2", "***", "hunter3", "***").Replace,
	}
	m.store = m.open()
	// Some tests leave directories that nobody can empty.
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwX", m.home).Run() })
	return m
}

func protectedIn(home string) *protect.Set {
	return protect.New(protect.Options{UserHome: home, Console: []string{filepath.Join(home, "state")}})
}

// runAsOrdinaryUser runs the current test in a copy of the test binary, as a user who is not root.
func runAsOrdinaryUser(t *testing.T) {
	t.Helper()
	const nobody = 65534
	dir := t.TempDir()
	binary, err := os.ReadFile(os.Args[0])
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "test"), binary, 0o755), os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(filepath.Join(dir, "test"), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
}

func hasPath(path string) func(record.Change) bool {
	return func(c record.Change) bool { return c.Path == path }
}

// open returns a store as another process would have it.
func (m *machine) open() *Store {
	s := Open(Options{
		Dir: filepath.Join(m.home, "state", "undo"), Settings: func() Settings { return m.settings },
		Alive: func(call record.ID) bool { return !m.dead[call] },
	})
	m.t.Cleanup(s.Close)
	return s
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.project, name) }

// sh runs a script in the project, as the user would.
func (m *machine) sh(script string) string {
	m.t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = m.project
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.home, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=T", "GIT_COMMITTER_NAME=T",
		"GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_EMAIL=t@example.com"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// begin starts a call that names these paths. With none, it may change anything.
func (m *machine) begin(paths ...Path) *Checkpoint {
	m.t.Helper()
	checkpoint, _, err := m.store.Begin(m.t.Context(), m.about(), m.reach(paths...))
	m.must(err)
	return checkpoint
}

func (m *machine) about() record.ChangeSet {
	return record.ChangeSet{Call: record.NewID(), Session: "s1", Client: "agent", Project: m.project, Server: "shell", Summary: "a line"}
}

func (m *machine) reach(paths ...Path) Reach {
	paths = slices.Clone(paths)
	for at := range paths {
		paths[at].Path = m.path(paths[at].Path)
	}
	return Reach{Projects: []string{m.project}, Paths: paths, Unbounded: paths == nil, History: paths == nil}
}

// call runs a script as a call.
func (m *machine) call(script string, paths ...Path) record.ID {
	m.t.Helper()
	checkpoint := m.begin(paths...)
	m.sh(script)
	m.must(checkpoint.End())
	return checkpoint.id
}

func removing(name string) Path { return Path{Path: name, Extent: AllBelow, Loses: true} }

// age makes a running call look as if it had begun so long ago.
func (m *machine) age(checkpoint *Checkpoint, by time.Duration) {
	m.must(m.store.writer.write(func(db *database) error {
		return db.exec("UPDATE calls SET time = time - ? WHERE id = ?", int64(by), checkpoint.id)
	}))
}

func (m *machine) changes(call record.ID) []record.Change {
	m.t.Helper()
	changes, err := m.store.Changes(call, 0, 0)
	m.must(err)
	return changes
}

// wantChanges compares a call's changes, apart from git's own, each as "kind path".
func (m *machine) wantChanges(call record.ID, want ...string) {
	m.t.Helper()
	var got []string
	for _, c := range m.changes(call) {
		if c.Git == "" {
			got = append(got, fmt.Sprint(c.Kind, " ", c.Path))
		}
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("the changes are %q, want %q", got, want)
	}
}

// undo asks for a plan and confirms it.
func (m *machine) undo(request operator.UndoRequest) operator.UndoPlan {
	m.t.Helper()
	plan, err := m.store.Undo(m.t.Context(), request)
	m.must(err)
	request.Confirm = plan.Digest
	plan, err = m.store.Undo(m.t.Context(), request)
	m.must(err)
	return plan
}

func (m *machine) wantStep(plan operator.UndoPlan, path string, action operator.UndoAction, why string) {
	m.t.Helper()
	if !slices.ContainsFunc(plan.Steps, func(s operator.UndoStep) bool {
		return s.Path == path && s.Action == action && strings.Contains(s.Why, why)
	}) {
		m.t.Errorf("no step would %s %s because %q: %+v", action, path, why, plan.Steps)
	}
}

func (m *machine) wantFile(name, want string) {
	m.t.Helper()
	if got, err := os.ReadFile(m.path(name)); err != nil || string(got) != want {
		m.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// picture describes every file of the project, apart from git's own, without using this package.
func (m *machine) picture() map[string]string {
	m.t.Helper()
	files := map[string]string{}
	m.must(filepath.WalkDir(m.project, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.Name() == ".git" && d.IsDir() {
			return fs.SkipDir
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		files[path] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	}))
	return files
}

func (m *machine) wantPicture(want map[string]string) {
	m.t.Helper()
	got := m.picture()
	all := maps.Clone(want)
	maps.Copy(all, got)
	for path := range all {
		if got[path] != want[path] {
			m.t.Errorf("%q is %.80q, want %.80q", path, got[path], want[path])
		}
	}
}

func (m *machine) size() int64 {
	m.t.Helper()
	size, err := Check(m.t.Context(), m.store.options.Dir)
	m.must(err)
	return size
}
