package document

import (
	"bytes"
	"slices"
)

// Set gives a key of a TOML file a value, in whichever way its table is written. The key must be absent, or hold neither a list nor
// a table. N is the file's root.
func (n *Node) Set(keys []string, value any) (*Node, error) {
	closest := n.closest(keys)
	missing := keys[len(closest.Keys()):]
	switch {
	case len(missing) == 0 && (closest.Kind == Table || closest.Kind == List):
		return nil, closest.Mismatch(String)
	case len(missing) == 0:
		return n.edited(patch{closest.value, TOMLValue(value)})
	case closest.Kind != Table:
		return nil, closest.Mismatch(Table)
	case closest.origin == byValue:
		entry := " " + tomlPath(missing) + " = " + TOMLValue(value)
		if len(closest.Children) > 0 {
			entry += ","
		}
		return n.edited(insertAt(closest.value.start+1, entry))
	}
	last := len(keys) - 1
	if closest == n && last > 0 {
		// A dotted key at the top would make it an error to add the table's header later.
		return n.Add(keys[:last], Field{keys[last], value})
	}
	for _, s := range slices.Backward(n.statements) {
		if s.defines.liesIn(closest) && closest.liesIn(s.under) {
			end := n.lines(s.span).end
			line := n.indentAt(s.start) + tomlPath(keys[len(s.under.Keys()):]) + " = " + TOMLValue(value) + "\n"
			if n.Data[end-1] != '\n' {
				line = "\n" + line
			}
			return n.edited(insertAt(end, line))
		}
	}
	if last == 0 {
		// A key outside any table must come before the first header. An editor's #:schema line stays at the top.
		at := 0
		if bytes.HasPrefix(n.Data, []byte("#:")) {
			at = bytes.IndexByte(n.Data, '\n') + 1
		}
		return n.edited(insertAt(at, tomlPath(keys)+" = "+TOMLValue(value)+"\n"))
	}
	return n.Add(keys[:last], Field{keys[last], value})
}

// Include puts an item in the list at a key of a TOML file, and makes the list if need be. N is the file's root.
func (n *Node) Include(keys []string, item string) (*Node, error) {
	switch list := n.Get(keys...); {
	case list == nil:
		return n.Set(keys, []string{item})
	case list.Kind == List:
		return list.Prepend([]string{item})
	default:
		return n.Set(keys, []string{item, list.Text})
	}
}

// CommentOut turns the lines that define an entry of a TOML file into comments. N is the file's root.
func (n *Node) CommentOut(entry *Node) (*Node, error) {
	var patches []patch
	for _, s := range n.statements {
		if !s.defines.liesIn(entry) {
			continue
		}
		whole := n.lines(s.span)
		for line := range bytes.Lines(n.Data[whole.start:whole.end]) {
			patches = append(patches, insertAt(whole.start, "# "))
			whole.start += len(line)
		}
	}
	if patches == nil {
		return nil, entry.parent.notEditable()
	}
	return n.edited(patches...)
}

// liesIn reports whether n is the other node, or lies below it.
func (n *Node) liesIn(other *Node) bool {
	return n != nil && (n == other || n.parent.liesIn(other))
}
