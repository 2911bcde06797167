// Package platform makes the operating system a value. Code that judges paths and
// commands takes a [System], so that tests on Linux can reach the rules of the others.
package platform

import "runtime"

// A System is an operating system, by Go's name for it. The zero value stands for [Current].
type System string

// The systems that have rules of their own. Any other is treated as Linux without confinement.
const (
	Linux   System = "linux"
	MacOS   System = "darwin"
	Windows System = "windows"

	Current = System(runtime.GOOS)
)

// Is reports whether s is the other system.
func (s System) Is(other System) bool { return s == other || s == "" && other == Current }
