// Package hardlinks keeps a change to a file in a directory from reaching a file outside it.
//
// uv, Bun and pnpm install a package by hard-linking its files to their cache, so the project and the cache share those files.
// [Separator.Separate] replaces each file that also has a name outside the directory with a copy. It searches a directory in full
// the first time, and from then on looks only at its new entries.
package hardlinks

// A Request says where to separate files. Its paths are resolved.
type Request struct {
	Dir string
	// Outside lists the places below Dir that count as outside it, such as a cache.
	Outside []string
	// Named lists files to look at although they are not new. Nothing reports that a file has got another name elsewhere.
	Named []string
}
