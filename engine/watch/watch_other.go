//go:build !linux

package watch

// A Watcher exists only on Linux. Elsewhere its users look at every file.
type Watcher struct{}

// New returns nil.
func New(Events) *Watcher { return nil }

// Add reports false.
func (*Watcher) Add(string) bool { return false }

// Drain reports false.
func (*Watcher) Drain(func(string)) bool { return false }

// Close does nothing.
func (*Watcher) Close() {}
