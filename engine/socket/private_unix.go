//go:build unix

package socket

import "os"

// makePrivate closes a directory to other users.
func makePrivate(dir string) error { return os.Chmod(dir, 0o700) }
