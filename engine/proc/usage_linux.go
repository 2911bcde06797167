package proc

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// SeesOpenFiles says whether this system tells which files a process holds open.
const SeesOpenFiles = true

// advise sets the limit on resident memory, which Linux has not enforced since 2.4, for the children that are forked until
// restore is called. A limit set on the child afterwards might come after the child has read it.
func (l Limits) advise() (restore func()) {
	var own unix.Rlimit
	if l.AdvisedMemory == 0 || unix.Getrlimit(unix.RLIMIT_RSS, &own) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_RSS, &unix.Rlimit{Cur: min(own.Cur, uint64(l.AdvisedMemory)), Max: own.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_RSS, &own) }
}

// enforce sets the limits on a child that has just started. They fail if the child has exited, or already has lower ones.
func (l Limits) enforce(pid int) {
	var inherited unix.Rlimit
	if l.FileSize == 0 || unix.Getrlimit(unix.RLIMIT_FSIZE, &inherited) != nil {
		return
	}
	size := min(inherited.Cur, uint64(l.FileSize))
	_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil)
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) // SIGXFSZ would otherwise write a core dump.
}

// pids lists the child's tree, with the orphans that this process has adopted from it.
func (c *Child) pids() (pids []int) {
	if !c.exited() {
		pids = treeOf(c.pid)
	}
	if adopting.Load() && c.tree.mark != 0 {
		for _, pid := range adopted() {
			if pid != c.pid && markOf(pid) == c.tree.mark {
				pids = append(pids, treeOf(pid)...)
			}
		}
	}
	return pids
}

// PIDs lists the processes of the child's tree. One that has exited is listed until it is reaped.
func (c *Child) PIDs() []int { return c.pids() }

// Memory returns the bytes that the child's tree holds in memory or swap. Mapped files and reserved addresses do not count.
func (c *Child) Memory() int64 {
	return sumOfFields(c.pids(), "RssAnon", "RssShmem", "VmSwap", "VmPTE")
}

// OpenFiles lists the regular files that one process holds open.
func OpenFiles(pid int) (files []OpenFile) {
	for _, fd := range numbersIn(fmt.Sprintf("/proc/%d/fd", pid)) {
		name := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
		var file, link unix.Stat_t
		if unix.Stat(name, &file) != nil || file.Mode&unix.S_IFMT != unix.S_IFREG || unix.Lstat(name, &link) != nil {
			continue
		}
		path, _ := os.Readlink(name)
		files = append(files, OpenFile{
			ID:   FileID{uint64(file.Dev), file.Ino}, //nolint:unconvert // Dev is narrower on some processors
			Path: path, Bytes: file.Blocks * 512, Unlinked: file.Nlink == 0,
			Writable: link.Mode&unix.S_IWUSR != 0, // The link's mode shows how the file was opened.
		})
	}
	return files
}
