//go:build !linux

package proc

func unmapIdleCode() {}
