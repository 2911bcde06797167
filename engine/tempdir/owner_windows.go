package tempdir

import (
	"io/fs"
	"unsafe"

	"golang.org/x/sys/windows"
)

// isOwn compares a file's owner with the one that this process gives to new files. That is the Administrators group if the
// process is elevated. A file system that keeps no owners, such as exFAT, names Everyone.
func isOwn(path string, _ fs.FileInfo) bool {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	if err != nil || owner == nil {
		return false
	}
	own := new(struct { // TOKEN_OWNER, and room for the SID to which it points
		sid *windows.SID
		_   [68]byte
	})
	var size uint32
	token := windows.GetCurrentProcessToken()
	err = windows.GetTokenInformation(token, windows.TokenOwner, (*byte)(unsafe.Pointer(own)), uint32(unsafe.Sizeof(*own)), &size)
	return err == nil && owner.Equals(own.sid) || owner.IsWellKnown(windows.WinWorldSid)
}
