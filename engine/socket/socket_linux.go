package socket

import (
	"os"
	"strconv"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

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
