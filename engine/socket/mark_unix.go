//go:build unix

package socket

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"syscall"

	"mcpconsole/engine/config"
)

// A host's lock file goes when its state directory is deleted. So a host also leaves a mark that outlasts the directory: a read
// lock on one byte of the parent directory, chosen by the state directory's name. It writes nothing, and ends with the process.
// Anyone who can read the parent could set a mark, so a mark only makes a new host wait. If marking fails, a host does without.

// openMark returns the parent directory and the range of the mark, or nil if the directory cannot be opened.
func openMark(home config.Home, lockType int16) (*os.File, *syscall.Flock_t) {
	parent, _ := os.Open(filepath.Dir(home.State))
	return parent, &syscall.Flock_t{Type: lockType, Start: int64(crc32.ChecksumIEEE([]byte(filepath.Base(home.State)))), Len: 1}
}

func mark(home config.Home) (unmark func()) {
	parent, lock := openMark(home, syscall.F_RDLCK)
	if parent == nil {
		return func() {}
	}
	_ = syscall.FcntlFlock(parent.Fd(), setFileLock, lock)
	return func() { parent.Close() }
}

func isMarked(home config.Home) bool {
	parent, lock := openMark(home, syscall.F_WRLCK)
	if parent == nil {
		return false
	}
	defer parent.Close()
	return syscall.FcntlFlock(parent.Fd(), getFileLock, lock) == nil && lock.Type != syscall.F_UNLCK
}
