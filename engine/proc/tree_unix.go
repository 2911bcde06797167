//go:build linux || darwin

package proc

import (
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tree holds what identifies and ends a child's descendants, besides the child's session.
type tree struct {
	mark     mark
	killPipe killPipe
	closed   atomic.Bool // Once it is set, the session's id may belong to an unrelated process.
}

// A mark is a number that every descendant of one child inherits. Zero is none.
type mark uint64

// A process is one row of the system's process table.
type process struct {
	pid, parent, session int
	started              uint64 // distinguishes two processes that had the same pid
	mark                 mark
	dead                 bool
}

func startTree(cmd *exec.Cmd, limits Limits) (*tree, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
	defer limits.advise()()
	mark, pipe, err := startWithKillPipe(cmd)
	if err != nil {
		return nil, err
	}
	return &tree{mark: mark, killPipe: pipe}, nil
}

// finishStart does what the thread that started the child cannot do if it is confined.
func (t *tree) finishStart(pid int, limits Limits) {
	t.killPipe.arm(pid)
	limits.enforce(pid)
}

func (t *tree) close() {
	if !t.closed.Swap(true) {
		t.killPipe.close()
	}
}

func exitOf(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}
	}
	return Exit{Code: state.ExitCode()}
}

// ownsID reports whether the child's pid still names its session and group. The
// kernel hands the number out again only when both are empty.
func (c *Child) ownsID() bool {
	return !c.tree.closed.Load() && (!c.exited() || unix.Kill(c.pid, 0) == unix.ESRCH)
}

// hasMembers reports whether the child's process group has members.
func (c *Child) hasMembers() bool {
	return c.ownsID() && unix.Kill(-c.pid, 0) != unix.ESRCH
}

// Kill kills the child's process group without waiting. [Child.Stop] must still be called.
func (c *Child) Kill() {
	if c.ownsID() {
		_ = unix.Kill(-c.pid, unix.SIGKILL) // It may have just exited.
	}
}

func (c *Child) stop(grace time.Duration) {
	if c.exited() && !c.hasMembers() && !mayHaveOrphans(c.tree.mark) {
		return
	}
	ownsID := c.ownsID()
	terminate(grace, func(p process) bool {
		return ownsID && p.session == c.pid || p.mark != 0 && p.mark == c.tree.mark
	})
}

func stopOrphans(grace time.Duration) {
	terminate(grace, func(p process) bool { return p.mark.ours() })
}

// terminate asks the processes that match, and their descendants, to end, and kills those that are left after grace.
func terminate(grace time.Duration, matches func(process) bool) {
	// A process that matched once is remembered, since it stops being a descendant if its parent dies first.
	seen := map[int]uint64{}
	signal := func(signals ...unix.Signal) (gone bool) {
		gone = true
		for _, p := range withDescendants(processes(), func(p process) bool {
			started, ok := seen[p.pid]
			return ok && started == p.started || matches(p)
		}) {
			seen[p.pid] = p.started
			if p.dead {
				continue
			}
			gone = false
			for _, s := range signals {
				_ = unix.Kill(p.pid, s) // It may have just exited.
			}
		}
		return gone
	}
	if grace > 0 && !signal(unix.SIGTERM, unix.SIGCONT) {
		poll(grace, func() bool { return signal() })
	}
	poll(killTimeout, func() bool { return signal(unix.SIGKILL) })
	reapOrphans()
}

// withDescendants selects the rows that match, and all that descend from them.
func withDescendants(table []process, matches func(process) bool) []process {
	var found []process
	others := map[int][]process{}
	for _, p := range table {
		if matches(p) {
			found = append(found, p)
		} else {
			others[p.parent] = append(others[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, others[found[i].pid]...)
		delete(others, found[i].pid)
	}
	return found
}

// StartedByUs reports whether pid descends from this process. A pid that cannot
// be examined counts as a descendant, since it may have handed a socket to one.
func StartedByUs(pid int) bool {
	self := os.Getpid()
	if pid == self {
		return false
	}
	p, ok := inspect(pid)
	if !ok {
		return true
	}
	if p.mark.ours() || slices.ContainsFunc(registered(), func(c *Child) bool { return c.pid == p.session && c.ownsID() }) {
		return true
	}
	for p.parent != self {
		if p.parent <= 1 {
			return false
		}
		next, ok := inspect(p.parent)
		if !ok {
			// Either the parent has just died and p has a new one, or it is hidden as another user's.
			if next, ok = inspect(p.pid); !ok {
				return true
			} else if next.parent == p.parent {
				return false
			}
		}
		p = next
	}
	return true
}
