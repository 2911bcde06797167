package socket

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const errRefused = syscall.ECONNREFUSED

// The commands of fcntl for locks that belong to an open file, and not to a process.
const (
	setFileLock = unix.F_OFD_SETLK
	getFileLock = unix.F_OFD_GETLK
)

func peerCredentials(fd uintptr) peer {
	credentials, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return peer{}
	}
	return peer{pid: int(credentials.Pid), sameUser: int(credentials.Uid) == os.Geteuid()}
}

// shortName returns a short path to dir, through an open descriptor. It is valid until release is called.
func shortName(dir string) (name string, release func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())), func() { file.Close() }, nil
}
