package run

import "io/fs"

func spaceOf(info fs.FileInfo) int64 { return info.Size() }
