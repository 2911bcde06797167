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
	if note, _ := f.execute("./make-marker").keys["note"].(string); !strings.Contains(note, "pass program") {
		t.Errorf("the note does not mention program: %q", note)
	}
}
