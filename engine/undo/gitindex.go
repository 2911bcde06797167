package undo

// This file reads git's index, whose format gitformat-index(5) describes. go-git's reader refuses the indexes of sparse and SHA-256
// repositories, and takes longer than the rest of a checkpoint.

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Only the length of its hashes is used.
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"
)

// An indexEntry is one tracked file. Its slices are valid only while it is visited.
type indexEntry struct {
	name []byte
	// status has the times, inode, mode, owner and size that the file had when git last looked, in ten numbers of four bytes.
	status []byte
	// staged has the hash of the content, and the flags.
	staged []byte
}

const indexStatusSize = 40

func (e indexEntry) number(at int) int64 { return int64(binary.BigEndian.Uint32(e.status[4*at:])) }

func (e indexEntry) modified() int64 { return e.number(2)*int64(time.Second) + e.number(3) }
func (e indexEntry) mode() []byte    { return e.status[24:28] }
func (e indexEntry) size() int64     { return e.number(9) }

// readIndex visits the entries of an index, and reports whether it could read them all. The file does not say how long its hashes
// are, but only one length makes the names as long as their entries say.
func readIndex(data []byte, visit func(indexEntry)) bool {
	for _, hashSize := range []int{sha1.Size, sha256.Size} {
		if readIndexWith(data, hashSize, func(indexEntry) {}) {
			return readIndexWith(data, hashSize, visit)
		}
	}
	return false
}

func readIndexWith(data []byte, hashSize int, visit func(indexEntry)) bool {
	const headerSize, hasMoreFlags, lengthMask = 12, 0x4000, 0xfff
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return false
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	data = data[headerSize:]
	var name []byte
	for range count {
		start := indexStatusSize + hashSize + 2
		if len(data) < start+4 {
			return false
		}
		flags := binary.BigEndian.Uint16(data[start-2:])
		if flags&hasMoreFlags != 0 {
			start += 2
		}
		e := indexEntry{status: data[:indexStatusSize], staged: data[indexStatusSize:start]}
		dropped := len(name)
		if version == 4 { // The name begins as the one before it does.
			var length int
			dropped, length = readOffset(data[start:])
			start += length
		}
		length := bytes.IndexByte(data[start:], 0)
		if length < 0 || dropped > len(name) {
			return false
		}
		name = append(name[:len(name)-dropped], data[start:start+length]...)
		end := start + length + 1
		if version != 4 {
			end = (end + 7) &^ 7
		}
		// The entries of a split index have no names.
		if end > len(data) || len(name) == 0 || min(len(name), lengthMask) != int(flags&lengthMask) {
			return false
		}
		e.name = name
		visit(e)
		data = data[end:]
	}
	return !bytes.HasPrefix(data, []byte("link"))
}

// readOffset reads a number of one or two bytes in git's own encoding, which is enough for any path.
func readOffset(data []byte) (value, length int) {
	if data[0] < 0x80 {
		return int(data[0]), 1
	}
	return (int(data[0]&0x7f)+1)<<7 | int(data[1]), 2
}

// meaningOfIndex returns a digest of what is staged, or "" if the data is no index that can be read.
func meaningOfIndex(data []byte) string {
	digest := sha256.New()
	read := readIndex(data, func(e indexEntry) {
		digest.Write(e.mode())
		digest.Write(e.staged)
		digest.Write(e.name)
	})
	if !read {
		return ""
	}
	return string(digest.Sum(nil))
}

// A trackedFile is what the index says of a file in the work tree.
type trackedFile struct {
	path           string
	size, modified int64
}

// trackedFiles are those of one repository, in the order of their paths. Unknown is true if its index cannot be read.
type trackedFiles struct {
	files   []trackedFile
	unknown bool
}

func (repo repository) tracked() (tracked trackedFiles) {
	const maxIndexSize = 1 << 30
	path := filepath.Join(repo.gitDir, "index")
	if repo.gitDir == "" || !exists(path) {
		return tracked
	}
	tracked.unknown = !readIndex(readRegularFile(path, maxIndexSize), func(e indexEntry) {
		tracked.files = append(tracked.files, trackedFile{repo.workTree + separator + filepath.FromSlash(string(e.name)), e.size(), e.modified()})
	})
	slices.SortFunc(tracked.files, func(a, b trackedFile) int { return strings.Compare(a.path, b.path) })
	return tracked
}

// from returns the first tracked file whose path does not sort before the given one.
func (t trackedFiles) from(path string) trackedFile {
	if at := sort.Search(len(t.files), func(at int) bool { return t.files[at].path >= path }); at < len(t.files) {
		return t.files[at]
	}
	return trackedFile{}
}

// anyIn reports whether a directory may hold a tracked file, or is a submodule.
func (t trackedFiles) anyIn(dir string) bool {
	return t.unknown || t.from(dir).path == dir || strings.HasPrefix(t.from(dir+separator).path, dir+separator)
}
