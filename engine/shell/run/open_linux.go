package run

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openResolved fails if a link has appeared on a path since it was checked.
func openResolved(path string, flags int) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC | unix.O_NOCTTY), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flags&os.O_CREATE != 0 {
		how.Mode = 0o666
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if errors.Is(err, unix.ENOSYS) { // before Linux 5.6
		fd, err = unix.Open(path, int(how.Flags)|unix.O_NOFOLLOW, 0o666)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// hasOtherNames reports whether a path is one of several hard links to a file.
func hasOtherNames(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Nlink > 1
}
