package socket

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// makePrivate gives a directory an access list that admits only this user and the system. All that is in the directory inherits
// the list, and connecting to a socket takes the right to write to its file.
func makePrivate(dir string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// Each entry allows (A) files and directories below (OICI) full access (FA). SY is the system.
	descriptor, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA;;;" + user.User.Sid.String() + ")(A;OICI;FA;;;SY)")
	if err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const withoutInherited = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, withoutInherited, nil, nil, list, nil)
}

// peerCredentials learns the peer's user from its process, since a socket on Windows tells only the process.
func peerCredentials(fd uintptr) peer {
	const getPeerPID = 0x58000100 // SIO_AF_UNIX_GETPEERPID
	var pid, size uint32
	err := windows.WSAIoctl(windows.Handle(fd), getPeerPID, nil, 0, (*byte)(unsafe.Pointer(&pid)), uint32(unsafe.Sizeof(pid)), &size, nil, 0)
	if err != nil {
		return peer{}
	}
	return peer{pid: int(pid), sameUser: runsAsThisUser(pid)}
}

// runsAsThisUser reports whether a process belongs to this user. One that cannot be examined does not.
func runsAsThisUser(pid uint32) bool {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process)
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) != nil {
		return false
	}
	defer token.Close()
	theirs, err := token.GetTokenUser()
	if err != nil {
		return false
	}
	ours, err := windows.GetCurrentProcessToken().GetTokenUser()
	return err == nil && ours.User.Sid.Equals(theirs.User.Sid)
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
