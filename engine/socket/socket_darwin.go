package socket

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const errRefused = unix.ECONNREFUSED

func askSystem(fd uintptr) peer {
	credentials, err := unix.GetsockoptXucred(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return peer{}
	}
	pid, _ := unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID) // 0 is unknown
	return peer{pid: max(pid, 0), sameUser: int(credentials.Uid) == os.Geteuid()}
}

// shortName names a directory by a link in a private place, until release.
func shortName(dir string) (name string, release func(), err error) {
	place, err := os.MkdirTemp("/tmp", "mcpconsole-") // TMPDIR may be long too
	if err != nil {
		return "", nil, err
	}
	name, release = filepath.Join(place, "state"), func() { os.RemoveAll(place) }
	if err := os.Symlink(dir, name); err != nil {
		release()
		return "", nil, err
	}
	return name, release, nil
}
