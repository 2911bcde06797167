//go:build unix

package audit

import (
	"errors"
	"os"
	"syscall"
)

var noRoom = [...]error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}

// tryLock takes a lock that lasts until the file is closed or the process dies.
func tryLock(file *os.File, exclusive bool) (taken bool, err error) {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	if err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}
