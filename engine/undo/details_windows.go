package undo

import (
	"io/fs"
	"os"
)

const openToRead = os.O_RDONLY

func detailsOf(info fs.FileInfo) details {
	return details{links: 1, changed: info.ModTime().UnixNano()}
}
