//go:build linux

package shell

import (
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
			if r := f.execute(line); strings.Contains(r.Output, "ENV_MARKER") || !strings.Contains(r.Error, "secrets") {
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
