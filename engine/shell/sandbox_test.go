//go:build linux

package shell

import (
	"os"
	"testing"
)

func TestTheOperatorsUnconfinedRunLeavesTheSandbox(t *testing.T) {
	f := newFixture(t, true)
	f.approveAll = true
	f.write("ws/try", "#!/bin/sh\ncat ../outside/marker.txt")
	if r := f.execute("./try"); r.Output != "" || r.Success {
		t.Errorf("in the sandbox: %v", r.keys)
	}
	f.unconfined = true
	if r := f.execute("./try"); r.Output != "OUTSIDE_MARKER\n" {
		t.Errorf("unconfined: %v", r.keys)
	}
}

func TestASandboxEndsWithItsSession(t *testing.T) {
	f := newFixture(t, true)
	f.approveAll = true
	f.write("ws/try", "#!/bin/sh\nfor dir in /tmp /dev/shm; do cat $dir/kept; echo kept > $dir/kept; done")
	if first, second := f.execute("./try"), f.execute("./try"); first.Output != "" || second.Output != "kept\nkept\n" {
		t.Errorf("within a session: %v, then %v", first.keys, second.keys)
	}
	f.EndSession(f.session)
	if _, err := os.Stat(f.sandboxDirectory(f.session)); err == nil {
		t.Error("its files are still there")
	}
	if r := f.execute("./try"); r.Output != "" {
		t.Errorf("in the next session: %v", r.keys)
	}
}

func TestALinkOnPathThatAProgramCouldHavePlantedShowsNothing(t *testing.T) {
	f := newFixture(t, true, func(f *fixture, o *setup) {
		f.must(os.Symlink("../outside", f.ws+"/bin"))
		o.Environ = append(o.Environ, "PATH=/usr/bin:/bin:"+f.ws+"/bin")
	})
	f.approveAll = true
	f.write("ws/try", "#!/bin/sh\necho ran; cat bin/marker.txt")
	if r := f.execute("./try"); r.Output != "ran\n" {
		t.Errorf("got %v", r.keys)
	}
}
