//go:build !linux

package sandbox

// SystemAndToolchains returns nothing, since this system has no sandbox.
func SystemAndToolchains([]string) []string { return nil }
