package socket

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const errRefused = unix.ECONNREFUSED

// The commands of fcntl for locks that belong to an open file, and not to a process.
const (
	setFileLock = 90 // F_OFD_SETLK
	getFileLock = 92 // F_OFD_GETLK
)

func peerCredentials(fd uintptr) peer {
	credentials, err := unix.GetsockoptXucred(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return peer{}
	}
	pid, _ := unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID) // A pid of 0 means unknown.
	return peer{pid: max(pid, 0), sameUser: int(credentials.Uid) == os.Geteuid()}
}

// shortName returns a short path to dir, through a link in a private directory. It is valid until release is called.
func shortName(dir string) (name string, release func(), err error) {
	place, err := os.MkdirTemp("/tmp", "mcpconsole-") // TMPDIR may be too long as well.
	if err != nil {
		return "", nil, err
	}
	name = filepath.Join(place, "state")
	release = func() { os.RemoveAll(place) }
	if err := os.Symlink(dir, name); err != nil {
		release()
		return "", nil, err
	}
	return name, release, nil
}
