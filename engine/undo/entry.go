package undo

import (
	"crypto/sha256"
	"database/sql/driver"
	"encoding/binary"
	"io/fs"
	"strings"
	"time"

	"mcpconsole/engine/record"
)

// A kind is the type of a file. Sockets, pipes and devices count as nothing. The numbers are stored.
type kind int64

const (
	nothing kind = iota
	regular
	directory
	link
)

func (k kind) fileType() record.FileType {
	return [...]record.FileType{"", record.File, record.Directory, record.Link}[k]
}

// An omission says why a checkpoint lacks what is in a file or a directory. The numbers are stored.
type omission int64

const (
	held omission = iota
	ignored
	history
	tooLarge
	protected
	unreadable
)

// String follows the name of the file, and a comma.
func (o omission) String() string {
	return [...]string{
		"", "an ignored directory", "git's history", "larger than undo.max_file_size", "which holds credentials", "which cannot be read",
	}[o]
}

// sentence says the same as String, by itself. It is empty for what is held.
func (o omission) sentence() string {
	if rest, isClause := strings.CutPrefix(o.String(), "which "); isClause {
		return "it " + rest
	} else if o != held {
		return "it is " + rest
	}
	return ""
}

// permissions are the bits of a mode that a checkpoint holds.
const permissions = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// An entry is the state of one path. The zero entry says that nothing is there.
// An undo does not restore times, extended attributes, or which files were hard links of each other.
type entry struct {
	kind        kind
	omitted     omission
	mode        int64
	user, group int64
	status
	// content is the hashes of a file's chunks, or the target of a link.
	content string
	// meaning is a digest of what git's index lists. git rewrites that file even when nothing is staged.
	meaning string
}

// A status tells, without reading a file, whether it is still the same. Directories have none.
type status struct {
	size, modified, inode int64
	// changed is the time of the last change of any kind, or 0 if the file must be read again to be sure.
	changed int64
}

// entryOf describes a file, apart from its content. Info is nil if there is no file.
func entryOf(info fs.FileInfo) (e entry) {
	switch {
	case info == nil:
		return entry{}
	case info.IsDir():
		e.kind = directory
	case info.Mode().IsRegular():
		e.kind = regular
	case info.Mode()&fs.ModeSymlink != 0:
		e.kind = link
	default:
		return entry{}
	}
	details := detailsOf(info)
	e.user, e.group = details.user, details.group
	if e.kind != link {
		e.mode = int64(info.Mode() & permissions)
	}
	if e.kind != directory {
		e.status = status{size: info.Size(), modified: info.ModTime().UnixNano(), inode: details.inode, changed: details.changed}
	}
	return e
}

// details are what only some systems tell of a file.
type details struct{ user, group, inode, links, changed int64 }

// distrustIfFresh forgets the time of a change so recent that another could still get the same one from the file system's clock.
func (s *status) distrustIfFresh(read time.Time) {
	tick := 20 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if read.UnixNano()-s.changed < int64(tick) {
		s.changed = 0
	}
}

// same reports whether two entries are one state of a path, as far as a user can tell.
func (e entry) same(other entry) bool {
	return e.mode == other.mode && e.user == other.user && e.group == other.group && e.sameContent(other)
}

func (e entry) sameContent(other entry) bool {
	switch {
	case e.kind != other.kind:
		return false
	case e.kind == directory:
		return true
	case e.omitted != held || other.omitted != held:
		return e.size == other.size && e.modified == other.modified && e.inode == other.inode
	case e.meaning != "":
		return e.meaning == other.meaning
	}
	return e.content == other.content
}

// firstChunk returns the hash of the start of a file's content, or nil if it has none.
func (e entry) firstChunk() []byte {
	if e.kind != regular || len(e.content) < sha256.Size {
		return nil
	}
	return []byte(e.content[:sha256.Size])
}

func (e *entry) numbers() []*int64 {
	return []*int64{(*int64)(&e.kind), (*int64)(&e.omitted), &e.mode, &e.user, &e.group, &e.size, &e.modified, &e.inode, &e.changed}
}

// Value encodes the entry for the database: its numbers, the length of its meaning, its meaning and its content.
func (e entry) Value() (driver.Value, error) {
	data := make([]byte, 0, 64+len(e.meaning)+len(e.content))
	for _, number := range e.numbers() {
		data = binary.AppendVarint(data, *number)
	}
	return append(append(binary.AppendVarint(data, int64(len(e.meaning))), e.meaning...), e.content...), nil
}

// Scan decodes what Value has encoded.
func (e *entry) Scan(column any) error {
	data, _ := column.([]byte)
	var meaningLength int64
	for _, number := range append(e.numbers(), &meaningLength) {
		value, length := binary.Varint(data)
		if length <= 0 {
			return errDamaged
		}
		*number = value
		data = data[length:]
	}
	isKnown := e.kind >= nothing && e.kind <= link && e.omitted >= held && e.omitted <= unreadable
	if !isKnown || meaningLength < 0 || meaningLength > int64(len(data)) {
		return errDamaged
	}
	e.meaning, e.content = string(data[:meaningLength]), string(data[meaningLength:])
	return nil
}
