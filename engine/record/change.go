package record

import (
	"strings"
	"time"

	"mcpconsole/engine/text"
)

// ChangeKind says what a call did to a path.
type ChangeKind string

// The kinds of change.
const (
	Created  ChangeKind = "created"
	Modified ChangeKind = "modified"
	Removed  ChangeKind = "removed"
)

// FileType says what a path was, or has become.
type FileType string

// The types of file that a checkpoint holds.
const (
	File      FileType = "file"
	Directory FileType = "directory"
	Link      FileType = "link"
)

// A Change is what one call did to one path.
type Change struct {
	// ID names the change to a request for its diff, or for its undo.
	ID int64 `json:"id"`
	// Path is relative if it lies in the call's project. Bytes that are not UTF-8 are spelled out.
	Path string     `json:"path"`
	Kind ChangeKind `json:"change"`
	Type FileType   `json:"type"`
	// Git is set if the path is one of git's own files, and names the part of git's state: "HEAD", "branch main", "index" or "stash".
	Git string `json:"git,omitempty"`
	// Unsure, if set, says why somebody else may have made the change.
	Unsure string `json:"unsure,omitempty"`
	// NotHeld, if set, says why the checkpoint lacks the old content, so that the change cannot be undone.
	NotHeld string `json:"not_held,omitempty"`
}

// A ChangeCount sums up a call's changes.
type ChangeCount struct {
	// Files counts files and links, without git's own.
	Files       int  `json:"files"`
	Directories int  `json:"directories"`
	Git         bool `json:"git,omitempty"`
}

// String is such as "3 files" or "1 file, git". It is empty if nothing changed, and names directories only if no file did.
func (c ChangeCount) String() string {
	var parts []string
	switch {
	case c.Files > 0:
		parts = append(parts, text.Plural(c.Files, "file"))
	case c.Directories > 0:
		parts = append(parts, text.Plural(c.Directories, "directory"))
	}
	if c.Git {
		parts = append(parts, "git")
	}
	return strings.Join(parts, ", ")
}

// An undo is recorded as a call of this tool of this server.
const (
	UndoServer = "mcpconsole"
	UndoTool   = "undo"
)

// GuardSession is the session of the undos with which the console takes back a change to a file that later runs unasked.
// It is not that of the operator's own undos, so that undoing those accepts no such change.
const GuardSession = "guard"

// IsUndo reports whether the call is the record of an undo, and so reached no server.
func (c Call) IsUndo() bool { return c.Server == UndoServer && c.Tool == UndoTool }

// A ChangeSet is a call that changed files, or an undo.
type ChangeSet struct {
	Call    ID        `json:"call,string"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Client  string    `json:"client"`
	Project string    `json:"project"`
	Server  string    `json:"server"`
	Tool    string    `json:"tool"`
	// Summary is the command line, or the tool with the start of its arguments. It is masked.
	Summary string      `json:"summary"`
	Count   ChangeCount `json:"count"`
	// Unsure is true if somebody else may have made any of the changes.
	Unsure bool `json:"unsure,omitempty"`
	// Running is true while the call, or a background job that it started, may still change more.
	Running bool `json:"running,omitempty"`
	// IsUndo is true if the operator made these changes by undoing others. Undone is true if an undo has taken back all of them.
	IsUndo bool `json:"is_undo,omitempty"`
	Undone bool `json:"undone,omitempty"`
}

// A ChangedSession sums up the change sets of one session in one project. The operator's undos count as a session of their own.
type ChangedSession struct {
	Project, Session, Client string
	First, Last              time.Time
	// Calls is how many change sets there are, and Files is the sum of their counts of files.
	Calls, Files int
}
