package proc

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A mark is kept as the soft limit on file locks, which Linux has not enforced
// since 2.4. Unlike a session, a variable or a descriptor, it survives setsid,
// `env -i` and daemonising, and it can still be read from a zombie.
const markResource = unix.RLIMIT_LOCKS

var (
	// hostMark is the upper half of all this process's marks. The lower half counts the starts.
	hostMark = sync.OnceValue(func() mark { return mark(1<<30|rand.Uint32()>>2) << 32 })
	// inheritedMark is the mark of the host from which this process descends, if there is one.
	inheritedMark = markOf(0)
	starts        atomic.Uint32
	adopting      atomic.Bool
)

func (m mark) ours() bool { return m>>32 == hostMark()>>32 }

// HostID identifies the processes that this one starts. A later host can give it to [StopAbandoned].
func HostID() uint32 { return uint32(hostMark() >> 32) }

// StopAbandoned ends this user's processes that descend from a host which has died. They are those that had left their
// process group, since the rest died with the host. It does nothing if this process is one of them.
func StopAbandoned(hostID uint32) {
	abandoned := func(m mark) bool { return uint32(m>>32) == hostID }
	if hostID>>30 != 1 || hostID == HostID() || abandoned(inheritedMark) {
		return
	}
	terminate(quitGrace, func(p process) bool { return abandoned(p.mark) && userOf(p.pid) == os.Getuid() })
}

func markOf(pid int) mark {
	var limit unix.Rlimit
	if unix.Prlimit(pid, markResource, nil, &limit) != nil {
		return 0
	}
	return mark(limit.Cur)
}

// A killPipe kills a child's process group when this process dies, or when the pipe is closed.
type killPipe [2]int

// startWithKillPipe starts a marked child. The caller arms the pipe.
func startWithKillPipe(cmd *exec.Cmd) (m mark, pipe killPipe, err error) {
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, pipe, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	if m, err = startMarked(cmd); err != nil {
		pipe.close()
	}
	return m, pipe, err
}

// arm has the kernel signal a process group when either end of the pipe closes. This process holds both ends, so the child has
// nothing to close.
func (p killPipe) arm(group int) {
	for _, end := range p {
		_, owner := unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, kill := unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		if errors.Join(owner, kill) == nil { // Sandboxes may lack these; Stop does not need them.
			_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
		}
	}
}

func (p killPipe) close() {
	unix.Close(p[0])
	unix.Close(p[1])
}

// startMarked sets the mark on this process during the fork, so that the child inherits it. Marking the child
// afterwards would miss whatever it had started by then.
func startMarked(cmd *exec.Cmd) (mark, error) {
	m := hostMark() | mark(starts.Add(1))
	var own unix.Rlimit
	if unix.Getrlimit(markResource, &own) != nil || unix.Setrlimit(markResource, &unix.Rlimit{Cur: uint64(m), Max: own.Max}) != nil {
		return 0, cmd.Start()
	}
	defer func() { _ = unix.Setrlimit(markResource, &own) }()
	return m, cmd.Start()
}

// Adopt makes this process the parent of its orphaned descendants, so that all
// can be found, and reaps those that descend from a [Child]. Children of plain
// os/exec are left to their owners. It also keeps the descriptors that this process inherited from its children.
func Adopt() {
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // A kernel without this has no Landlock either.
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil || adopting.Swap(true) {
		return
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			time.Sleep(100 * time.Millisecond) // One scan serves a burst of exits.
			reapOrphans()
		}
	}()
}

// adopted lists the children of the main thread, which is where orphans go.
func adopted() []int {
	self := os.Getpid()
	pids, err := childrenOfThread(self, self)
	if err != nil {
		for _, p := range processes() {
			if p.parent == self {
				pids = append(pids, p.pid)
			}
		}
	}
	return pids
}

func mayHaveOrphans(m mark) bool {
	return adopting.Load() && slices.ContainsFunc(adopted(), func(pid int) bool { return markOf(pid) == m })
}

func reapOrphans() {
	if !adopting.Load() {
		return
	}
	pids, children := adopted(), registered()
	for _, pid := range pids {
		awaited := slices.ContainsFunc(children, func(c *Child) bool { return c.pid == pid && !c.exited() })
		if p, ok := inspect(pid); ok && !awaited && p.dead && p.mark.ours() {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}
