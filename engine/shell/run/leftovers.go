package run

// This file lets what a sandboxed program leaves running, such as the server of tmux, go on as a background job.

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"

	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/shell/judge"
)

// awaitedStreams returns the numbers of a program's output streams that another command of the line reads to their end.
func (r *Run) awaitedStreams(cmd *exec.Cmd) (numbers []int) {
	for i, stream := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		file, ok := stream.(*os.File)
		if !ok || file == r.stdout.writer || file == r.stderr.writer {
			continue
		}
		if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// keepLeftovers makes what a program has left part of the line, and reports whether it did. If it may not, it notes why.
func (r *Run) keepLeftovers(program *sandbox.Program, clearance judge.Clearance) bool {
	var reason string
	switch {
	case program.Leftovers() == sandbox.NoLeftovers:
		return false
	case clearance.Login != "":
		reason = "the program had the user's login"
	case program.Leftovers() == sandbox.Blocking:
		reason = "they kept a pipe open, so the line would never have ended. Send their output to a file instead"
	case r.MayOutlive == nil || !r.MayOutlive():
		reason = "part of the line was approved for this call only. They go on if all of it is approved for the session"
	default:
		r.addToCount(&r.leftovers, 1)
		go func() {
			defer r.addToCount(&r.leftovers, -1)
			select {
			case <-program.Done():
			case <-r.ctx.Done():
				program.Stop(stopGrace)
			}
		}()
		r.addNote(fmt.Sprintf("What %s left running goes on as a background job, with the directories that this line had.", clearance.Program))
		return true
	}
	r.addNote(fmt.Sprintf("The processes that %s left running were ended, because %s.", clearance.Program, reason))
	return false
}

// awaitLeftovers is called when the rest of the line has ended.
func (r *Run) awaitLeftovers() {
	if r.addToCount(&r.leftovers, 0) == 0 {
		return
	}
	r.timeLimit.stop()
	r.stdout.catchUp()
	r.stderr.catchUp()
	close(r.settled)
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.leftovers > 0 {
		r.countChanged.Wait()
	}
}

// Settled is closed if the line has ended but for what its programs have left running, and its own output is in.
func (r *Run) Settled() <-chan struct{} { return r.settled }
