// Package programs knows what everyday programs do with their arguments. It
// holds no policy and touches no file: [Edition.Describe] turns words into an [Effect].
//
// The knowledge is in the tables of read.go, write.go, system.go and git.go,
// whose notation options.go explains. They describe GNU's programs. bsd.go and
// microsoft.go say how those of macOS and Windows differ.
package programs

import "strings"

// Unknown stands in a word for text that is known only once the line runs. No real argument can hold it.
const Unknown = "\x00"

// IsUnknown reports whether part of a word is [Unknown].
func IsUnknown(word string) bool { return strings.Contains(word, Unknown) }

// Category ranks commands by what they may do.
type Category int

// The categories, lowest first.
const (
	Reading Category = iota
	Writing
	System
	Unlisted
)

func (c Category) String() string { return [...]string{"read", "write", "system", "unlisted"}[c] }

// MarshalText gives the category's word.
func (c Category) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Mode is what is done to a path.
type Mode int

// The modes. Those from Write on change something.
const (
	Stat   Mode = iota + 1 // looks at metadata
	List                   // reads a directory's names
	Read                   // reads content
	Write                  // writes content, to a device such as /dev/null too
	Create                 // makes or replaces the entry
	Alter                  // changes mode, owner or times, which Landlock does not govern
	Remove
)

func (m Mode) String() string {
	return [...]string{"", "examines", "lists", "reads", "writes", "writes", "alters", "removes"}[m]
}

// MarshalText gives the mode's verb.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// Changes reports whether the mode is a write of some kind.
func (m Mode) Changes() bool { return m >= Write }

// An Access is one use of a path, as the command spells it.
type Access struct {
	Path string
	Mode Mode
	// Tree extends the access to everything below Path, at most Depth levels down if that is not zero.
	Tree  bool
	Depth int
	// Links is true if links met in the tree are followed.
	Links bool
	// NoFollow is true if Path, when it is a link, is taken as the link itself.
	NoFollow bool
	// Summary is true if a read shows only facts about the content, such as its length or its type.
	// It is false for grep -l, -c and -q, because a series of patterns can spell the content out.
	Summary bool
	// From is the file or tree that is copied or moved to Path.
	From string
	// To is where the content of a removed Path lives on, if it is moved or compressed.
	To string
	// Discards is true if the purpose of the write is to throw content away.
	Discards bool
	// Appends is true if the shell itself adds to the file, and keeps what is in it.
	Appends bool
}

// An Effect is all that one command is known to do.
type Effect struct {
	// List is the built-in list that holds the program. This use of it may rank higher or lower.
	List     Category
	Accesses []Access
	Network  bool
	// Hosts are the machines that its arguments name.
	Hosts []string
	// Remote is what it does on other machines, as far as its arguments show.
	Remote Remote
	// Subject, if set, means that this use of a listed program counts as an unlisted program of that name.
	Subject string
	// Doubts say why the effect cannot be predicted. Each continues the sentence "run PROGRAM".
	Doubts []string
	// Indirect is true if it also reads files whose names it finds in its input.
	Indirect bool
	// Unnamed is true if it prints the content of the trees that it reads without naming each file, as grep -rh does.
	Unnamed bool
	// PrintsMembers is true if it prints the content of an archive's members.
	PrintsMembers bool
	// MakesLinks is true if other paths may lead somewhere new once it has run.
	MakesLinks bool
	// Lines are command lines that it hands to a shell of its own.
	Lines []string
	// ShowsEnv is true if any environment variable may affect its output.
	ShowsEnv bool
	// Arguments, if set, are to be given to the program in place of its own. One may start with [Temporary].
	Arguments []string

	Wrapper *Wrapper
	Search  *Search
	Archive *Archive
	Git     *Git
}

// Files answers the few questions about files on which the meaning of arguments depends.
type Files interface {
	Exists(path string) bool
	IsDir(path string) bool
	// Script returns a small file's text, if it may be read.
	Script(path string) (string, bool)
}
