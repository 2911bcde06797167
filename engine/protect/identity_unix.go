//go:build unix

package protect

import (
	"time"

	"golang.org/x/sys/unix"
)

// identify describes the entry at path. It does not follow a link there.
func identify(path string) identity {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return identity{}
	}
	isFile := stat.Mode&unix.S_IFMT == unix.S_IFREG
	return identity{
		id:     fileID{uint64(stat.Dev), stat.Ino}, //nolint:unconvert // Its type differs between systems.
		exists: true, isFile: isFile, hasOtherNames: isFile && stat.Nlink > 1, changed: time.Unix(stat.Ctim.Unix()),
	}
}
