// Package watch tells which files have changed.
//
// [Follow] calls back soon after a save, on every system. A [Watcher] misses nothing up to the moment at which it is asked, but exists
// only on Linux. [Patterns] choose files, and a [Snapshot] tells whether their content is still the same.
package watch

// Events says which changes a [Watcher] reports.
type Events int

const (
	// AllChanges are those to a directory's entries, and to their content and attributes.
	AllChanges Events = iota
	// NewEntries are the entries that were created in a directory, or moved into it.
	NewEntries
)
