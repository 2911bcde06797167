// Package watch tells which paths in some directories have changed, where the kernel reports that.
package watch

// Events says which changes a [Watcher] reports.
type Events int

const (
	// AllChanges are those to a directory's entries, and to their content and attributes.
	AllChanges Events = iota
	// NewEntries are the entries that were created in a directory, or moved into it.
	NewEntries
)
