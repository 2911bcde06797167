// Package document reads TOML, JSON with comments and .env files into one kind
// of tree, whose every [Node] knows its file and line. Start with [Read].
//
// Errors give the place, the cause and the fix. They never quote a value, which
// could be a secret.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/text"
)

// Kind is the type of a value, in the words that errors use.
type Kind string

// The kinds.
const (
	Null   Kind = "null"
	String Kind = "text"
	Number Kind = "a number"
	Bool   Kind = "true or false"
	List   Kind = "a list"
	Table  Kind = "a table"
)

// Format is the syntax that a Node was written in.
type Format int

// The formats. All the values of Env are Strings.
const (
	TOML Format = iota
	JSON
	Env
)

// A Source is the text that Nodes come from.
type Source struct {
	File   string // empty for the process's environment
	Format Format
	Data   []byte // as UTF-8

	statements []statement // of TOML
}

// A Node is one value. A nil *Node reads as an empty table.
type Node struct {
	*Source
	Kind     Kind
	Name     string  // its key; empty in a list
	Text     string  // a string's value, or another scalar as it was written
	Children []*Node // of a list or a table, in order

	parent *Node
	byName map[string]*Node
	depth  int
	offset int    // of its key, or of a list's item
	value  span   // of a scalar, of an inline table's first brace, or of anything in JSON
	origin origin // in TOML
	comma  int    // the offset of the comma after it in JSON, or zero
	// lostBackslash marks a Windows path whose backslashes were read as escapes.
	lostBackslash bool
}

type span struct{ start, end int }

const (
	maxFileSize = 64 << 20
	// maxDepth bounds tables and lists inside one another, which are read by recursion.
	maxDepth = 512
	tooDeep  = "values are nested more than 512 deep; check that it is the file you meant"
)

// Read parses a file as JSON if it is named or begins like JSON, and otherwise as TOML.
func Read(path string) (*Node, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadBytes returns a file as it is stored.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the file you meant", path, maxFileSize>>20)
	}
	return data, nil
}

func unreadable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot read %s: %w; check the path and its permissions", path, err)
}

// Parse is Read for a file's bytes.
func Parse(path string, data []byte) (*Node, error) {
	source, err := decode(path, TOML, data)
	if err != nil {
		return nil, err
	}
	start := bytes.TrimSpace(source.Data)
	beginsLikeJSON := len(start) > 0 && (start[0] == '{' || start[0] == '/' && filepath.Ext(path) != ".toml")
	if beginsLikeJSON || IsNamedJSON(path) {
		source.Format = JSON
		return parseJSON(source)
	}
	return parseTOML(source)
}

// IsNamedJSON reports whether a file's extension is that of JSON, with or without comments.
func IsNamedJSON(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".json") || strings.EqualFold(filepath.Ext(path), ".jsonc")
}

func decode(path string, format Format, data []byte) (*Source, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save the file as UTF-8", path, err)
	}
	source := &Source{File: path, Format: format, Data: data}
	offset := 0
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, source.errorAt(offset, "this is not UTF-8 text; save the file as UTF-8")
		}
		if bytes.IndexByte(bytes.TrimRight(line, "\r\n"), '\r') >= 0 {
			return nil, source.errorAt(offset, "a line ends in a lone carriage return; save the file with LF or CRLF line endings")
		}
		offset += len(line)
	}
	return source, nil
}

// Get follows keys down through tables. It returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			break
		}
		n = n.byName[key]
	}
	return n
}

// All returns the children of a list or a table. Unlike Children, it works on nil.
func (n *Node) All() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// String returns the text of a scalar. It is empty for a list, a table and nil.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Keys returns the keys that lead from the top of the file to n.
func (n *Node) Keys() []string {
	var keys []string
	for ; n.parent != nil; n = n.parent {
		if n.parent.Kind == Table {
			keys = append(keys, n.Name)
		}
	}
	slices.Reverse(keys)
	return keys
}

// Path is the dotted form of Keys.
func (n *Node) Path() string {
	return text.Visible(strings.Join(n.Keys(), "."))
}

// Offset is where n begins in its file's text.
func (n *Node) Offset() int { return n.offset }

// IsComment reports whether n is one of the keys that stand in for comments in JSON.
func (n *Node) IsComment() bool {
	return n.Format == JSON && n.Name != "" && strings.ContainsAny(n.Name[:1], "_$/#")
}

// Scalar returns the text of a string, a number or a boolean.
func (n *Node) Scalar() (string, error) {
	if n.lostBackslash {
		return "", n.Errorf("%s: %s", n.Path(), n.backslashAdvice())
	}
	if n.Kind == List || n.Kind == Table {
		return "", n.Mismatch(String)
	}
	return n.Text, nil
}

// Mismatch is the error for a value that is not of the wanted kind.
func (n *Node) Mismatch(want Kind) error {
	return n.Errorf("%s must be %s, not %s", n.Path(), want, n.Kind)
}

// Errorf returns an error that begins with n's place.
func (n *Node) Errorf(format string, args ...any) error {
	return n.errorAt(n.offset, fmt.Sprintf(format, args...))
}

func (n *Node) add(name string, kind Kind, offset int) *Node {
	child := &Node{Source: n.Source, Kind: kind, Name: name, parent: n, depth: n.depth + 1, offset: offset}
	n.Children = append(n.Children, child)
	if n.Kind == Table {
		if n.byName == nil {
			n.byName = map[string]*Node{}
		}
		n.byName[name] = child
	}
	return child
}
