//go:build !linux

package wire

// widen does nothing, because only Linux can enlarge a pipe.
func widen(any) {}
