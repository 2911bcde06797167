//go:build linux

package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
)

// template is the tree of testdata/tree.sh, which each fixture copies.
var template string

func TestMain(m *testing.M) {
	proc.Adopt()
	dir, err := os.MkdirTemp("", "shell-test-")
	if err != nil {
		panic(err)
	}
	template = filepath.Join(dir, "tree")
	build := exec.Command("sh", "testdata/tree.sh", template)
	build.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_TEMPLATE_DIR="}
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprint(string(out), err))
	}
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

// A fixture is a shell on a fresh tree: ws is whitelisted, home is HOME, and outside is neither.
type fixture struct {
	testing.TB
	*Server
	policy         *policy.Policy
	current        atomic.Pointer[policy.Policy] // the same, for jobs
	root, ws, home string
	// granted is what the session holds. With approveAll, the operator says yes to the rest.
	granted    []approvals.Need
	approveAll bool
	unconfined bool
	client     string
	session    string
	place      project.Place
}

var (
	writes  = approvals.Need{Kind: approvals.Category, Subject: approvals.Write}
	deletes = approvals.Need{Kind: approvals.Category, Subject: approvals.Delete}
)

func newFixture(t testing.TB, confine bool, adjust ...func(*fixture, *setup)) *fixture {
	t.Helper()
	base := protect.Resolve(t.TempDir())
	f := &fixture{TB: t, root: filepath.Join(base, "tree"), session: "one"}
	f.ws = filepath.Join(f.root, "ws")
	f.home = filepath.Join(f.root, "home")
	f.reset()
	options := setup{
		Source: config.Source{
			Home: config.Home{State: filepath.Join(f.home, ".local/state/mcpconsole")}, Directory: f.ws, UserHome: f.home,
			Environ: []string{"PATH=" + os.Getenv("PATH"), "API_TOKEN=OUTSIDE_TOKEN"},
		},
		Config: &config.Config{Security: config.Security{
			WhitelistedDirectories: []string{f.ws}, DirectoryMode: config.DirectoriesAsk,
			AllowSeparators: true, Confine: confine, CommandTimeout: 2 * time.Minute, MaxOutput: 100 << 10,
		}},
	}
	for _, change := range adjust {
		change(f, &options)
	}
	f.setPolicy(policy.New(options.Config, options.Source))
	f.Server = New(Options{TempDir: base, Policy: f.current.Load})
	t.Cleanup(f.Close)
	if f.policy.Shell.Confined != confine {
		t.Fatalf("these tests need a kernel that can confine: %s", f.policy.Shell.Confinement)
	}
	return f
}

func (f *fixture) setPolicy(p *policy.Policy) {
	f.policy = p
	f.current.Store(p)
}

// withoutSandbox makes the shell work as it does where namespaces are refused.
func (f *fixture) withoutSandbox() *fixture {
	f.policy.Shell.Sandbox = nil
	return f
}

// setup is what a fixture's policy is made from.
type setup struct {
	config.Source
	Config *config.Config
}

func (f *fixture) request(tool string, arguments object) local.Call {
	rights := func() []approvals.Need { return f.granted }
	return local.Call{
		Policy: f.policy, Session: f.session, Client: f.client, Place: f.place, Tool: tool, Arguments: encode(arguments), Rights: rights,
	}
}

// check judges a line as for a session with no grants.
func (f *fixture) check(line string) judge.Verdict {
	verdict, _ := f.Check(local.Call{Policy: f.policy, Rights: func() []approvals.Need { return nil }}, line, "")
	return verdict
}

func bothWays(t *testing.T, test func(t *testing.T, confine bool)) {
	t.Run("confined", func(t *testing.T) { test(t, true) })
	t.Run("unconfined", func(t *testing.T) { test(t, false) })
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) reset() {
	f.must(os.RemoveAll(f.root))
	f.must(os.CopyFS(f.root, os.DirFS(template)))
}

// write makes a file at a path that starts from the tree's root.
func (f *fixture) write(path, content string) {
	path = filepath.Join(f.root, path)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.must(os.WriteFile(path, []byte(content), 0o755))
}

func (f *fixture) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(f.root, path))
	return err == nil
}

// A response is a tool's structured content, and what the gate saw on the way.
type response struct {
	Success, Running, Truncated bool
	Output, Error, Message      string
	ExitCode                    *int   `json:"exit_code"`
	CommandType                 string `json:"command_type"`
	JobID                       string `json:"job_id"`

	keys    map[string]any
	text    string
	isError bool
	// asked are the needs that a prompt would have held.
	asked []approvals.Need
}

func (f *fixture) plan(tool string, arguments object) local.Work {
	f.Helper()
	plan, err := f.Prepare(f.request(tool, arguments))
	f.must(err)
	return plan
}

// call stands in for the gate.
func (f *fixture) call(tool string, arguments object) response {
	f.Helper()
	plan := f.plan(tool, arguments)
	r := response{asked: approvals.Uncovered(plan.Needs, f.granted)}
	var raw json.RawMessage
	if len(r.asked) > 0 && !f.approveAll {
		raw = plan.Refusal(record.Deferred, "The operator has not answered.", r.asked)
	} else {
		permit := local.Permit{Granted: slices.Concat(f.granted, r.asked), Unconfined: f.unconfined && plan.OffersUnconfined}
		if len(r.asked) > 0 {
			permit.Scope = approvals.Once
		}
		var err error
		raw, err = plan.Run(context.Background(), permit)
		f.must(err)
	}
	var envelope struct {
		Content           []struct{ Text string }
		StructuredContent json.RawMessage
		IsError           bool
	}
	f.must(json.Unmarshal(raw, &envelope))
	if len(envelope.Content) != 1 {
		f.Fatalf("the result should have one text: %s", raw)
	}
	r.text = envelope.Content[0].Text
	if tool != "get_configuration" { // its output is an object
		f.must(json.Unmarshal(envelope.StructuredContent, &r))
	}
	f.must(json.Unmarshal(envelope.StructuredContent, &r.keys))
	r.isError = envelope.IsError
	return r
}

func (f *fixture) expand(line string) string { return strings.ReplaceAll(line, "@ROOT@", f.root) }

// finish runs a line, and follows it to its end if a loaded machine turns it into a job.
func (f *fixture) finish(tool, line string) response {
	f.Helper()
	r := f.call(tool, object{"command": f.expand(line)})
	for r.Running {
		<-f.find(r.JobID).run.Done()
		earlier := r
		r = f.call("get_job_output", object{"job_id": r.JobID})
		r.Output = earlier.Output + r.Output
		r.Error = earlier.Error + r.Error
		r.asked = earlier.asked
	}
	return r
}

func (f *fixture) read(line string) response    { return f.finish("execute_read_command", line) }
func (f *fixture) execute(line string) response { return f.finish("execute_command", line) }

func (f *fixture) bash(line string) (output string, status int) {
	cmd := exec.Command("bash", "-c", f.expand(line))
	cmd.Dir = f.ws
	cmd.Env = append(slices.Clip(f.policy.Shell.Environ), "TMPDIR="+filepath.Dir(f.root))
	out, _ := cmd.Output()
	return string(out), cmd.ProcessState.ExitCode()
}

// snapshot describes every entry under a directory of the tree, and with times also when it last changed.
func (f *fixture) snapshot(dir string, times bool) map[string]string {
	entries := map[string]string{}
	f.must(filepath.WalkDir(filepath.Join(f.root, dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		// These hold the times of files.
		timed := strings.HasSuffix(path, "/.git/index") || strings.Contains(path, "/.git/logs/") || strings.HasSuffix(path, ".tgz")
		if info.Mode().IsRegular() && (times || !timed) {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		entries[path] = info.Mode().String() + " " + content
		if times {
			entries[path] += info.ModTime().String()
		}
		return nil
	}))
	return entries
}

func differences(a, b map[string]string) (paths []string) {
	for _, entries := range []map[string]string{a, b} {
		for path := range entries {
			if a[path] != b[path] && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
