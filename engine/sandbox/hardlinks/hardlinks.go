// Package hardlinks keeps a change to a file in a directory from reaching a file outside it.
//
// uv, Bun and pnpm install a package by hard-linking its files to their cache, so the project and the cache share those files.
// [Separator.Separate] replaces each file that also has a name outside the directory with a copy. It searches a directory in full
// the first time, and from then on looks only at its new entries.
//
// A link that is later made from outside to an existing file is found only when a line names that file, or by the next full search. A
// program that already runs can change the links that are installed after its start. The copies take disk space, unless the file system
// shares blocks as Btrfs and XFS do.
package hardlinks

// A Request says where to separate files. Its paths are resolved.
type Request struct {
	Dir string
	// Outside lists the places below Dir that count as outside it, such as a cache.
	Outside []string
	// Named lists files to look at although they are not new. Nothing reports that a file has got another name elsewhere.
	Named []string
}
