//go:build !linux

package run

import (
	"errors"
	"os"
)

func openResolved(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o666)
	return file, errors.Unwrap(err) // the caller names the path
}

// hasOtherNames reports false, since hard links matter only to a sandbox.
func hasOtherNames(string) bool { return false }
