package socket

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// peerCredentials cannot learn the peer's user on Windows. The state directory's access list keeps other users out.
func peerCredentials(fd uintptr) peer {
	const getPeerPID = 0x58000100 // SIO_AF_UNIX_GETPEERPID
	var pid, size uint32
	err := windows.WSAIoctl(windows.Handle(fd), getPeerPID, nil, 0, (*byte)(unsafe.Pointer(&pid)), uint32(unsafe.Sizeof(pid)), &size, nil, 0)
	if err != nil {
		pid = 0
	}
	return peer{pid: int(pid), sameUser: true}
}

// shortName returns the 8.3 path of dir.
func shortName(dir string) (name string, release func(), err error) {
	long, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return "", nil, err
	}
	var short [windows.MAX_PATH]uint16
	size, err := windows.GetShortPathName(long, &short[0], uint32(len(short)))
	if err != nil {
		return "", nil, err
	}
	if int(size)+len(`\`+operatorFile) >= windows.UNIX_PATH_MAX {
		return "", nil, errors.New("the path is too long for a socket; pass a shorter --home DIR")
	}
	return windows.UTF16ToString(short[:size]), func() {}, nil
}
