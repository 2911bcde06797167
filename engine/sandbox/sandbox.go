// Package sandbox runs programs on a private copy of the machine, in which only chosen directories are the real ones.
package sandbox

import "sync"

// Status reports whether this system can make a sandbox, and describes how, or why not. The first call tries to make one.
func Status() (works bool, description string) { return status() }

var status = sync.OnceValues(probe)
