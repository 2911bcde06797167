package main

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// largeProject makes a home whose project takes long enough to checkpoint or restore that a test can interrupt it.
func largeProject(t *testing.T) (*rig.Home, tree) {
	t.Parallel()
	h := rig.NewHome(t, grantedWrites)
	for n := range 3000 {
		h.Write(fmt.Sprintf("work/src/%d/%d.txt", n/100, n), fmt.Sprintln("file", n, rand.Text()))
	}
	return h, treeOf(h)
}

// killWhen kills a host as soon as a condition holds. It polls without the rig's growing pauses, which would miss the moment.
func killWhen(t *testing.T, host *rig.Process, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Timeout); !holds(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
	host.Stop(syscall.SIGKILL)
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

func TestAHostKilledDuringItsFirstCheckpointLosesNothing(t *testing.T) {
	h, before := largeProject(t)
	host := h.Serve()
	store := filepath.Join(h.State(), "undo")
	empty := sizeOf(store)
	h.Connect()
	killWhen(t, host, "the checkpoint to begin", func() bool { return sizeOf(store) > empty })
	wantTree(h, "after the kill", before)

	h.Serve()
	runLine(h.Connect(), "rm -r src")
	call, _ := lastChanges(h)
	runUndo(h, call)
	wantTree(h, "after the undo", before)
}

func TestACallThatDiedWithItsHostCanBeUndone(t *testing.T) {
	t.Parallel()
	h, host := serve(t, grantedWrites)
	h.Write("work/docs/guide", "the only copy\n")
	before := treeOf(h)
	h.Connect().BeginCall("execute_command", object{"command": "rm -r docs; echo x > notes.txt; touch ready; sleep 600"})
	killWhen(t, host, "the call's changes", func() bool { return len(h.Glob("work/ready")) > 0 })

	call, changes := lastChanges(h)
	wantEqual(t, "the changes", changes, "removed docs/guide, modified notes.txt, created ready")
	runUndo(h, call)
	wantTree(h, "after the undo", before)
}

func TestAnUndoThatDiedWithItsHostCanBeFinished(t *testing.T) {
	h, before := largeProject(t)
	host := h.Serve()
	runLine(h.Connect(), "rm -r src; echo x > notes.txt")
	call, _ := lastChanges(h)
	first := h.Start(h.Command("undo", call, "--yes"))
	killWhen(t, host, "the undo to be under way", func() bool { return h.Read("work/src/1/100.txt") != "" })
	wantEqual(t, "the exit code of the interrupted undo", first.Wait(), 1)
	wantIn(t, first.Stderr.String(), "run the same command again")

	h.Serve()
	h.Run("undo", call, "--yes")
	wantTree(h, "after the second undo", before)
}

// fillDisk makes every write of the host past 2 MiB of a file fail, as on a full disk, until the function that it returns is called.
func fillDisk(t *testing.T, host *rig.Process) (free func()) {
	limit := func(size uint64) {
		if err := unix.Prlimit(host.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limit(2 << 20)
	return func() { limit(unix.RLIM_INFINITY) }
}

func TestAGrantedDeletionAsksWhileTheCheckpointDoesNotFitOnTheDisk(t *testing.T) {
	t.Parallel()
	h, host := serve(t, scripted)
	c := h.Connect()
	remove := func(name string) int { return c.BeginCall("execute_command", object{"command": "rm " + name}) }
	id := remove("notes.txt")
	h.Approve("session")
	c.Succeeds(id, `"exit_code":0`)

	free := fillDisk(t, host)
	noise := make([]byte, 4<<20) // Random bytes take as much room in the store as in the project.
	rand.Read(noise)
	h.Write("work/noise", string(noise))
	before := treeOf(h)
	id = remove("noise")
	wantIn(t, h.Pending(1)[0].Get("undo").String(), "cannot")
	h.Deny("make room first")
	c.Fails(id, "make room first")
	wantTree(h, "after the denial", before)

	free()
	c.Succeeds(remove("noise"), `"exit_code":0`)
	call, _ := lastChanges(h)
	runUndo(h, call)
	wantTree(h, "after the undo", before)
}

func TestAnUndoThatDoesNotFitOnTheDiskCanBeFinished(t *testing.T) {
	t.Parallel()
	h, host := serve(t, grantedWrites)
	// This file is small in the store, so only writing it to the project fails.
	h.Write("work/long.txt", strings.Repeat("the same line\n", 300_000))
	before := treeOf(h)
	runLine(h.Connect(), "echo short > long.txt; rm notes.txt")
	call, _ := lastChanges(h)

	free := fillDisk(t, host)
	wantFailure(h, []string{"undo", call, "--yes"}, "impossible  long.txt", "file too large")
	wantEqual(t, "the file that did not fit", h.Read("work/long.txt"), "short\n")
	wantEqual(t, "the files in the project", len(treeOf(h)), len(before))
	free()
	runUndo(h, call)
	wantTree(h, "after the second undo", before)
}
