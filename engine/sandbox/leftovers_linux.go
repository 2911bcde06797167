package sandbox

// This file is init's part in letting a program's leftovers go on: the processes that still run after it has exited.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mcpconsole/engine/proc"
)

const (
	// leftoverDelay is how long leftovers may take to end, as a program's short-lived helpers do, before they are reported.
	leftoverDelay = 300 * time.Millisecond
	// detachTimeout is how long a daemon may take to close the streams that it has inherited.
	detachTimeout = 2 * time.Second
)

// identifyAwaited returns the files of those streams whose end somebody waits for.
func identifyAwaited(streams []*os.File, awaited []int) (files []os.FileInfo) {
	for _, number := range awaited {
		if number >= len(streams) {
			continue
		}
		if info, err := streams[number].Stat(); err == nil {
			files = append(files, info)
		}
	}
	return files
}

// findLeftovers says what a program that has exited has left.
func findLeftovers(child *proc.Child, awaited []os.FileInfo) Leftovers {
	if waitUntil(leftoverDelay, func() bool { return len(child.PIDs()) == 0 }) {
		return NoLeftovers
	}
	if !waitUntil(detachTimeout, func() bool { return !holdsOpen(child.PIDs(), awaited) }) {
		return Blocking
	}
	if len(child.PIDs()) == 0 {
		return NoLeftovers
	}
	return Detached
}

// waitUntil polls, since the kernel offers no wait for a set of processes that grows. A limit of 0 is none.
func waitUntil(limit time.Duration, holds func() bool) bool {
	const maxPause = 200 * time.Millisecond
	began := time.Now()
	for pause := time.Millisecond; !holds(); pause = min(pause+pause/2, maxPause) {
		if limit > 0 && time.Since(began) > limit {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func holdsOpen(pids []int, files []os.FileInfo) bool {
	if len(files) == 0 {
		return false
	}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			open, err := os.Stat(descriptor)
			if err == nil && slices.ContainsFunc(files, func(file os.FileInfo) bool { return os.SameFile(file, open) }) {
				return true
			}
		}
	}
	return false
}
