//go:build linux

package shell

import (
	"strings"
	"testing"
)

func TestProgramParameter(t *testing.T) {
	f := newFixture(t, true)
	r := f.call("approve_directory", object{"directory": f.ws, "write": true, "program": true})
	if !strings.Contains(r.Error, "program must be a string") {
		t.Errorf("program is not declared as a string: %+v", r)
	}
	f.approveAll = true
	f.write("ws/make-marker", "#!/bin/sh\necho a >../outside/made\n")
	if note, _ := f.execute("./make-marker").keys["note"].(string); !strings.Contains(note, `"program" to the command`) {
		t.Errorf("the note does not mention program: %q", note)
	}
}

func TestTheNoteOnACredentialStoreAdvisesNoApproval(t *testing.T) {
	f := newFixture(t, true)
	f.approveAll = true
	f.write("home/.ssh/id_marker", "marker")
	f.write("ws/try", "#!/bin/sh\ncat ~/.ssh/id_marker\n")
	note, _ := f.execute("./try").keys["note"].(string)
	if !strings.Contains(note, "where credentials are kept") || strings.Contains(note, "approve_directory") {
		t.Errorf("the note is %q", note)
	}
}
