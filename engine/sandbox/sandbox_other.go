//go:build !linux

package sandbox

import "runtime"

func probe() (works bool, description string) { return false, runtime.GOOS + " has no namespaces" }
