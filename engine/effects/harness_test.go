//go:build linux

package effects_test

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell"
)

// A fixture is a scratch home directory with the project ~/app, and a shell for it.
type fixture struct {
	*testing.T
	ctx       context.Context
	home, app string
	policy    *policy.Policy
	shell     *shell.Server
	// rights are those that the session holds.
	rights []approvals.Need
}

// newFixture runs a script in the project.
func newFixture(t *testing.T, confine bool, script string) *fixture {
	t.Helper()
	f := &fixture{T: t, ctx: t.Context(), home: protect.Resolve(t.TempDir())}
	f.app = filepath.Join(f.home, "app")
	f.must(os.Mkdir(f.app, 0o755))
	f.must(os.Mkdir(f.home+"/start", 0o755))
	f.run("git config --global user.name test; git config --global user.email test@example.com\n" + script)
	security := config.Security{
		WhitelistedDirectories: []string{f.app, f.home + "/start"}, DirectoryMode: config.DirectoriesAsk, AllowSeparators: true,
	}
	security.Confine = confine
	f.policy = policy.New(&config.Config{Security: security}, config.Source{
		Home: config.Home{State: filepath.Join(f.home, "state")}, Directory: f.app, UserHome: f.home,
		Environ: []string{"PATH=" + os.Getenv("PATH") + ":" + f.home + "/bin"},
	})
	if f.policy.Shell.Confined != confine {
		t.Fatalf("these tests need a kernel that can confine: %s", f.policy.Shell.Confinement)
	}
	f.shell = shell.New(shell.Options{TempDir: f.home, Policy: func() *policy.Policy { return f.policy }})
	t.Cleanup(f.shell.Close)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) run(script string) string {
	f.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = f.app
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// effects returns those of a line, and fails if working them out changed anything.
func (f *fixture) effects(line string) []approvals.Effect {
	f.Helper()
	arguments, err := json.Marshal(map[string]string{"command": line})
	f.must(err)
	before := f.snapshot()
	work, err := f.shell.Prepare(local.Call{
		Policy: f.policy, Session: "one", Place: project.Place{Root: f.app, Dir: f.app}, Tool: "execute_command", Arguments: arguments,
		Rights: func() []approvals.Need { return f.rights },
	})
	f.must(err)
	if work.Effects == nil {
		f.Fatalf("%s is refused", line)
	}
	effects := work.Effects(f.ctx)
	if after := f.snapshot(); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state })
		f.Fatalf("working out %s changed %v", line, after)
	}
	return effects
}

// snapshot holds the times of directories too, so that a lock file that came and went shows.
func (f *fixture) snapshot() map[string]string {
	entries := map[string]string{}
	f.must(filepath.WalkDir(f.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			entries[path] = info.ModTime().String() + fs.FormatFileInfo(info)
		}
		return err
	}))
	return entries
}

// show writes effects a line each, with ! before a destructive one, and each diff below its words.
func show(effects []approvals.Effect) string {
	var out strings.Builder
	for _, effect := range effects {
		if effect.Destructive {
			out.WriteString("! ")
		}
		out.WriteString(effect.Words + "\n" + effect.Diff)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (f *fixture) want(cases map[string]string) {
	f.Helper()
	for line, want := range cases {
		if got := strings.ReplaceAll(show(f.effects(line)), f.home, "HOME"); got != want {
			f.Errorf("%s\n--- got\n%s\n--- want\n%s", line, got, want)
		}
	}
}
