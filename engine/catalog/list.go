// Package catalog turns what a server lists into what clients are shown: it
// names each entry, withholds the unusable ones, and notices changed tools.
package catalog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

// An Entry is a tool, a prompt, a resource or a resource template.
type Entry struct {
	Name       string // or URI
	Exposed    string
	Definition []byte
	// Withheld says why clients are not shown it.
	Withheld string

	// The rest is of tools only.
	Digest   string
	ReadOnly bool
	Bindings mcphttp.Params
	Extensions
	output *outputSchema
	change atomic.Pointer[string]
	// unchecked is true while the pins cannot be read, and changedFrom is the digest of the pin that change was worked out from.
	unchecked   atomic.Bool
	changedFrom string

	renamed []byte
	// modernOnlyOutput marks an outputSchema at which a legacy client would drop the whole list.
	modernOnlyOutput bool
}

// Shown is the definition for a client, under the server's own name or the exposed one.
func (e *Entry) Shown(ownName, modern bool) []byte {
	shown := e.renamed
	if ownName {
		shown = e.Definition
	}
	if e.modernOnlyOutput && !modern {
		return wire.Members(shown).Without("outputSchema").JSON()
	}
	return shown
}

// A List is one of a server's lists. It does not change. The nil List is empty.
type List struct {
	entries           []*Entry
	byName, byExposed map[string]*Entry
}

// Build checks and names definitions. With an empty prefix, names stay as they are.
func Build(kind wire.ListKind, prefix string, definitions [][]byte) *List {
	list := &List{byName: map[string]*Entry{}, byExposed: map[string]*Entry{}}
	key := wire.Lists[kind].Key
	for _, definition := range definitions {
		fields := wire.Members(definition)
		entry := &Entry{Name: fields.Text(key), Definition: definition, renamed: definition}
		switch first := list.byName[entry.Name]; {
		case entry.Name == "":
			entry.Withheld = "it has no " + key
		case first != nil && bytes.Equal(first.Definition, definition):
			continue
		case first != nil:
			entry.Withheld = "an earlier one has the same " + key
			// It is unknown which of the two a call would reach.
			first.ReadOnly = false
		default:
			list.byName[entry.Name] = entry
			if kind == wire.Tools {
				entry.inspect(fields)
			}
		}
		list.entries = append(list.entries, entry)
	}
	if key != "name" {
		prefix = ""
	}
	list.name(prefix)
	return list
}

func (e *Entry) inspect(tool wire.Object) {
	e.Digest = digest(e.Definition)
	e.Extensions = extensionsOf(tool)
	e.ReadOnly = tool.Object("annotations").True("readOnlyHint")
	err := checkTool(tool)
	if err == nil {
		e.Bindings, err = mcphttp.ParamsOf(tool.Get("inputSchema"))
	}
	if err != nil {
		e.Withheld = fmt.Sprintf("invalid schema: %v", err)
	}
	if schema := tool.Get("outputSchema"); schema != nil {
		e.output = newOutputSchema(schema)
		e.modernOnlyOutput = wire.Members(schema).Text("type") != "object"
	}
}

// name gives out the exposed names. A name that needs no change has first claim.
func (l *List) name(prefix string) {
	for _, unchanged := range [...]bool{true, false} {
		for _, entry := range l.entries {
			if entry.Withheld != "" || (plain(entry.Name) == entry.Name) != unchanged {
				continue
			}
			entry.Exposed = entry.Name
			if prefix != "" {
				entry.Exposed = exposedName(prefix, entry.Name, func(name string) bool { return l.byExposed[name] != nil })
				entry.renamed = wire.Members(entry.Definition).With("name", wire.Quote(entry.Exposed)).JSON()
			}
			l.byExposed[entry.Exposed] = entry
		}
	}
}

// Entries are in the server's order, withheld ones included.
func (l *List) Entries() []*Entry {
	if l == nil {
		return nil
	}
	return l.entries
}

// Find looks an entry up by the server's own name or by the exposed one.
func (l *List) Find(name string, ownName bool) *Entry {
	switch {
	case l == nil:
		return nil
	case ownName:
		return l.byName[name]
	default:
		return l.byExposed[name]
	}
}

// Same reports whether two lists have the same definitions.
func (l *List) Same(other *List) bool {
	return slices.EqualFunc(l.Entries(), other.Entries(), func(a, b *Entry) bool { return bytes.Equal(a.Definition, b.Definition) })
}

// Affinity is how many leading bytes of uri the best entry spells out, which for a
// template is what comes before its first variable. It is 0 unless they share a scheme.
func (l *List) Affinity(uri string) (best int) {
	for _, entry := range l.Entries() {
		literal, _, _ := strings.Cut(entry.Name, "{")
		shared := 0
		for shared < min(len(literal), len(uri)) && literal[shared] == uri[shared] {
			shared++
		}
		if strings.Contains(uri[:shared], ":") {
			best = max(best, shared)
		}
	}
	return best
}
