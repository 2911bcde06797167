//go:build unix

package run

import (
	"io/fs"
	"syscall"
)

// spaceOf returns the bytes that a file takes up. The holes of a sparse file take none.
func spaceOf(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
