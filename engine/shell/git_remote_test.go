//go:build linux

package shell

import (
	"strings"
	"testing"
)

func TestRemoteOnDisk(t *testing.T) {
	f := newFixture(t, true)
	const prepare = `exec 2>&1; set -e; git init -q --bare ../r.git; git init -q --bare ../home/.ssh/r.git; mkdir -p deep
git init -q --bare ../home/.local/state/mcpconsole/r.git; git remote add origin ../r.git
git config remote.keys.url @ROOT@/home/.ssh/r.git; git config remote.state.url @ROOT@/home/.local/state/mcpconsole/r.git
git config remote.plain.url ../outside; git config remote.web.url host:r.git`
	if out, status := f.bash(prepare); status != 0 {
		t.Fatal(out)
	}
	f.expect(map[string]string{
		"git push plain": "program git push, login git = unlisted",
		"git push web":   "program git push, host host:22, login git = unlisted",
	})
	if got := f.needsOf("git fetch keys"); !strings.Contains(got, "each time") {
		t.Errorf("a remote among credentials needs only %s", got)
	}
	if f.check("git push state").Refusal == "" {
		t.Error("a push into the console's files is not refused")
	}
	f.approveAll = true
	for _, step := range []struct{ line, need string }{
		{"git push origin HEAD:refs/heads/one", "write-directory r.git"},
		{"git -C deep push ../r.git HEAD:refs/heads/two", "write-directory r.git"},
		{"git push file://@ROOT@/r HEAD:refs/heads/three", "write-directory r.git"},
		{"git -C deep fetch", "read-directory r.git"},
		{"git pull --ff-only origin one", "read-directory r.git"},
		{"git ls-remote origin", "read-directory r.git"},
		{"git clone -b one file://@ROOT@/r.git copy", "read-directory r.git"},
		{"git clone -b one ../r.git second", "read-directory r.git"},
	} {
		got := f.needsOf(step.line)
		if !strings.Contains(got, step.need) || strings.HasPrefix(step.need, "read") && strings.Contains(got, "write-directory") {
			t.Errorf("%s needs %s, want %s", step.line, got, step.need)
		}
		if r := f.execute(step.line); !r.Success {
			t.Errorf("%s: %s", step.line, r.Error)
		}
	}
	for _, path := range []string{"r.git/refs/heads/one", "r.git/refs/heads/two", "r.git/refs/heads/three", "ws/copy/.git"} {
		if !f.exists(path) {
			t.Errorf("%s is missing", path)
		}
	}
}
