//go:build !linux

package undo

// A watcher exists only on Linux. Elsewhere each checkpoint looks at every file.
type watcher struct{}

func newWatcher() *watcher { return nil }

func (*watcher) add(string) bool         { return false }
func (*watcher) drain(func(string)) bool { return false }
func (*watcher) close()                  {}
