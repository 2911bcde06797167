package protect

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// identify describes the entry at path. It does not follow a link there.
func identify(path string) identity {
	entry, err := os.Lstat(path)
	if err != nil || !entry.Mode().IsRegular() {
		return identity{exists: err == nil}
	}
	file := identity{exists: true, isFile: true}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return file
	}
	// A handle with no access rights does not get in the way of any other process.
	handle, err := windows.CreateFile(name, 0, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return file
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // Nothing was written.
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(handle, &info) == nil {
		file.id = fileID{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}
		file.hasOtherNames = info.NumberOfLinks > 1
		file.changed = time.Unix(0, info.LastWriteTime.Nanoseconds())
	}
	return file
}
