//go:build unix

package undo

import (
	"io/fs"
	"syscall"
)

// openToRead neither waits for a pipe nor follows a link that has taken a file's place.
const openToRead = syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOFOLLOW

func detailsOf(info fs.FileInfo) details {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return details{}
	}
	return details{user: int64(stat.Uid), group: int64(stat.Gid), inode: int64(stat.Ino), links: int64(stat.Nlink), changed: changeTime(stat)}
}
