//go:build !unix

package socket

import "mcpconsole/engine/config"

// Windows deletes no file that is open, so the lock file is enough to show that a host runs.

func mark(config.Home) (unmark func()) { return func() {} }

func isMarked(config.Home) bool { return false }
