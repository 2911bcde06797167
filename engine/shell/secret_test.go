//go:build linux

package shell

import (
	"fmt"
	"strings"
	"testing"

	"mcpconsole/approvals"
)

func TestTheSecondCheckGuardsSecretFiles(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine)
		f.write("ws/.env", "ENV_MARKER")
		f.write("ws/list", ".env")
		lines := []string{"xargs cat <list", "cat $(cat list)", "cat <$(cat list)", "f=.env; false && f=list; cat $f"}
		for _, line := range lines {
			if r := f.execute(line); strings.Contains(r.Output, "ENV_MARKER") || !strings.Contains(fmt.Sprint(r.Error, r.keys["note"]), "secrets") {
				t.Errorf("%s with no grant: %+v", line, r)
			}
		}
		// With a grant, the content is shown only by a call whose result will not be stored.
		f.granted = []approvals.Need{{Kind: approvals.SecretFile, Subject: f.ws + "/.env"}}
		for i, line := range lines {
			marked := f.plan("execute_command", object{"command": line}).ReadsSecrets
			if shown := strings.Contains(f.execute(line).Output, "ENV_MARKER"); shown != marked || i < 3 && !shown {
				t.Errorf("%s: shown %v, marked %v", line, shown, marked)
			}
		}
	})
}

func TestAJobsOutputIsAsSecretAsItsLine(t *testing.T) {
	f := newFixture(t, true)
	f.write("ws/.env", "ENV_MARKER")
	f.approveAll = true
	for file, want := range map[string]bool{".env": true, "README.md": false} {
		started := f.call("execute_command", object{"command": "tail -f " + file + " &"})
		if got := f.plan("get_job_output", object{"job_id": started.JobID}).ReadsSecrets; got != want || !started.Running {
			t.Errorf("%s: ReadsSecrets is %v after %+v", file, got, started)
		}
	}
}

func TestXargsLeavesSecretFilesOutOfARead(t *testing.T) {
	bothWays(t, func(t *testing.T, confine bool) {
		f := newFixture(t, confine)
		f.write("ws/sub/.env", "ENV_MARKER\n")
		f.write("ws/sub/a", "A_MARKER\n")
		for line, want := range map[string]string{
			"find sub -type f | xargs grep -l MARKER 2>/dev/null": "sub/a\n",
			"find sub -type f -print0 | xargs -0 -n1 -P2 cat":     "A_MARKER\n",
			"ls -A sub | xargs -I{} cat sub/{}":                   "A_MARKER\n",
			"echo sub/.env | xargs grep -r MARKER":                "",
		} {
			r := f.read(line)
			if r.Output != want || !r.Success || len(r.asked) > 0 || !strings.Contains(fmt.Sprint(r.keys["note"]), "sub/.env") {
				t.Errorf("%s: %+v", line, r)
			}
		}
		for _, line := range []string{"find sub -type f | xargs wc -l", "wc sub/.env", "du sub/.env", "find sub -name .env -exec wc {} +"} {
			if r := f.read(line); !strings.Contains(r.Output, "sub/.env") || !r.Success || r.keys["note"] != nil {
				t.Errorf("%s: %+v", line, r)
			}
		}
		for line, asks := range map[string]bool{
			"file sub/.env": false, "file -f sub/.env": true, "wc --files0-from=sub/.env": true, "grep -c A sub/.env": true,
		} {
			if verdict := f.check(line); verdict.ReadsSecrets != asks || len(verdict.Needs) > 0 != asks {
				t.Errorf("%s: %+v", line, verdict)
			}
		}
		f.approveAll = true
		if r := f.execute("mkdir out; find sub -type f | xargs cp -t out"); r.Success || f.exists("ws/out/.env") || f.exists("ws/out/a") {
			t.Errorf("a copy was not refused: %+v", r)
		}
	})
}

func TestContentWithoutItsFileNameIsNotStored(t *testing.T) {
	f := newFixture(t, true)
	f.write("ws/sub/deep/.env", "ENV_MARKER\n")
	f.write("ws/plain/a.go", "A_MARKER\n")
	f.write("ws/list", "sub")
	f.approveAll = true
	for _, line := range []string{
		"find sub -type f -exec cat {} +", "find sub -type f -execdir head {} ';'", "tar cf - sub | tar xOf -", "tar c sub | cat",
		"grep -rh MARKER sub", "cd sub && grep -r --no-filename MARKER", "xargs grep -rh MARKER <list", "cd $(cat list); grep -rh MARKER .",
		"tar cf a.tar sub; tar xOf a.tar", "find $(cat list) -type f -exec cat {} +",
	} {
		marked := f.plan("execute_command", object{"command": line}).ReadsSecrets
		if r := f.execute(line); !marked || !strings.Contains(r.Output, "ENV_MARKER") {
			t.Errorf("%s: marked %v, %+v", line, marked, r)
		}
	}
	for line, want := range map[string]bool{
		"rg -I MARKER sub": true, "rg --no-filename MARKER": true, "zip -r - sub": true, "unzip -p a.zip": true,
		"grep -r MARKER sub": false, "grep -rh MARKER plain": false, "tar cf - plain": false, "tar cf b.tar sub": false,
		"find . -name '*.go' -exec cat {} +": false, "find sub -type f -exec wc {} +": false,
		"find sub -maxdepth 1 -type f -exec cat {} +": false, "find sub -name deep -prune -o -type f -exec cat {} +": false,
	} {
		if got := f.check(line).ReadsSecrets; got != want {
			t.Errorf("%s: ReadsSecrets is %v", line, got)
		}
	}
	// The verdict expects the wrong directory here, so the result would be stored.
	if r := f.execute("d=sub; false && d=plain; grep -rh MARKER $d"); strings.Contains(r.Output, "ENV_MARKER") {
		t.Errorf("a line that was not marked showed a secret: %+v", r)
	}
}

func TestHistoryIsJudgedByName(t *testing.T) {
	f := newFixture(t, true)
	f.write("ws/secrets.yaml", "")
	for line, want := range map[string]bool{"git show HEAD:secrets.yaml": true, "git log -p secrets.yaml": true, "cat secrets.yaml": false} {
		if got := f.check(line).ReadsSecrets; got != want {
			t.Errorf("%s: ReadsSecrets is %v", line, got)
		}
	}
}
