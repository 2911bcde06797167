// Package catalog turns what a server lists into what clients are shown: it
// names each entry, withholds the unusable ones, and notices changed tools.
package catalog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"mcpconsole/engine/mcphttp"
	"mcpconsole/engine/wire"
)

// An Entry is a tool, a prompt, a resource or a resource template.
type Entry struct {
	Name    string // or URI
	Exposed string
	// Former is the name that the first release exposed, if that was another.
	Former string
	// Definition is as the server gave it. Repairs say how what clients are shown differs from it.
	Definition []byte
	Repairs    []string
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

	repaired, renamed []byte
	// tokens is zero until Tokens is first called.
	tokens atomic.Int64
	// modernOnlyOutput marks an outputSchema at which a legacy client would drop the whole list.
	modernOnlyOutput bool
}

// Shown is the definition for a client, under the server's own name or the exposed one.
func (e *Entry) Shown(ownName, modern bool) []byte {
	shown := e.renamed
	if ownName {
		shown = e.repaired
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
		entry := &Entry{Name: wire.Members(definition).Text(key), Definition: definition}
		switch first := list.byName[entry.Name]; {
		case wire.Members(definition) == nil:
			entry.Withheld = "it is not an object, or has a key twice"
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
			entry.inspect(kind)
		}
		list.entries = append(list.entries, entry)
	}
	if key != "name" {
		prefix = ""
	}
	list.name(prefix)
	return list
}

func (e *Entry) inspect(kind wire.ListKind) {
	var err error
	e.repaired, e.Repairs, err = repair(kind, e.Definition)
	e.renamed = e.repaired
	if err != nil {
		e.Withheld = err.Error()
	}
	if kind != wire.Tools {
		return
	}
	e.Digest = digest(e.Definition)
	tool := wire.Members(e.repaired)
	e.Extensions = extensionsOf(tool)
	e.ReadOnly = err == nil && tool.Object("annotations").True("readOnlyHint")
	if e.Bindings, err = mcphttp.ParamsOf(tool.Get("inputSchema")); err != nil && e.Withheld == "" {
		e.Withheld = fmt.Sprintf("invalid schema: %v", err)
	}
	if schema := tool.Get("outputSchema"); schema != nil {
		e.output = newOutputSchema(schema)
		e.modernOnlyOutput = wire.Members(schema).Text("type") != "object"
	}
}

// name gives out the exposed names. A name that needs no change has first claim.
func (l *List) name(prefix string) {
	var changed []*Entry
	for _, unchanged := range [...]bool{true, false} {
		for _, entry := range l.entries {
			if entry.Withheld != "" || (prefix == "" || isKept(prefix, entry.Name)) != unchanged {
				continue
			}
			entry.Exposed = entry.Name
			if prefix != "" {
				entry.Exposed = exposedName(prefix, entry.Name, func(name string) bool { return l.byExposed[name] != nil })
				entry.renamed = wire.Members(entry.repaired).With("name", wire.Quote(entry.Exposed)).JSON()
			}
			l.byExposed[entry.Exposed] = entry
			if !unchanged {
				changed = append(changed, entry)
			}
		}
	}
	for _, entry := range changed {
		if former := FormerName(prefix, entry.Name); l.byExposed[former] == nil {
			entry.Former = former
			l.byExposed[former] = entry
		}
	}
	l.spellOut(prefix, changed)
}

func isKept(prefix, name string) bool {
	return plain(name) == name && len(prefix+name) <= maxNameLength
}

// spellOut adds the server's own name to the description of each entry whose exposed name does not tell what it is:
// it is shortened and differs from another only in its tag, or it has lost letters that clients do not allow.
func (l *List) spellOut(prefix string, changed []*Entry) {
	stem := func(e *Entry) string {
		if at := strings.LastIndexByte(e.Exposed, '-'); at >= 0 && !strings.HasSuffix(e.Exposed, plain(e.Name)) {
			return e.Exposed[:at]
		}
		return e.Exposed
	}
	alike := map[string]int{}
	for _, entry := range l.entries {
		alike[stem(entry)]++
	}
	for _, entry := range changed {
		shortened := len(prefix+entry.Name) > maxNameLength
		if shortened && alike[stem(entry)] > 1 || strings.ContainsFunc(entry.Name, func(r rune) bool { return r > unicode.MaxASCII }) {
			shown := wire.Members(entry.renamed)
			description := strings.TrimSpace(fmt.Sprintf("Its full name is %.200q. %s", entry.Name, shown.Text("description")))
			entry.renamed = shown.With("description", wire.Quote(description)).JSON()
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
