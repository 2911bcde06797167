package document

import (
	"bytes"
	"slices"
	"strings"
)

// Each edit leaves the tree that it is given alone, and returns the root of a
// new one. All bytes outside the edit stay as they were. Every edit parses the whole
// file again, which is why Remove and AddAll take many entries at once.

// A patch replaces a span.
type patch struct {
	span
	with string
}

func insertAt(offset int, text string) patch { return patch{span{offset, offset}, text} }

// patched applies patches that do not overlap.
func (s *Source) patched(patches []patch) []byte {
	slices.SortStableFunc(patches, func(a, b patch) int { return a.start - b.start })
	newline := "\n"
	if bytes.Contains(s.Data, []byte("\r\n")) {
		newline = "\r\n"
	}
	endings := strings.NewReplacer("\r\n", newline, "\n", newline)
	var data []byte
	done := 0
	for _, p := range patches {
		data = append(data, s.Data[done:max(done, p.start)]...)
		data = append(data, endings.Replace(p.with)...)
		done = max(done, p.end)
	}
	return append(data, s.Data[done:]...)
}

func (s *Source) edited(patches ...patch) (*Node, error) {
	source := &Source{File: s.File, Format: s.Format, Data: s.patched(patches)}
	if s.Format == JSON {
		return parseJSON(source)
	}
	return parseTOML(source)
}

// lines widens a span to whole lines.
func (s *Source) lines(inner span) span {
	whole := span{bytes.LastIndexByte(s.Data[:inner.start], '\n') + 1, len(s.Data)}
	if i := bytes.IndexByte(s.Data[inner.end:], '\n'); i >= 0 {
		whole.end = inner.end + i + 1
	}
	return whole
}

func (s *Source) blank(start, end int) bool { return len(bytes.TrimSpace(s.Data[start:end])) == 0 }

// Remove takes entries of tables, or items of lists in JSON, out of the file whose root is n.
func (n *Node) Remove(entries ...*Node) (*Node, error) {
	if len(entries) == 0 {
		return n, nil
	}
	gone := map[*Node]bool{}
	for _, entry := range entries {
		gone[entry] = true
	}
	var patches []patch
	if n.Format == JSON {
		for _, entry := range entries {
			patches = append(patches, entry.cutJSON(gone)...)
		}
		return n.edited(patches...)
	}
	found := map[*Node]bool{}
	for _, s := range n.statements {
		for owner := s.defines; owner != nil; owner = owner.parent {
			if gone[owner] {
				found[owner] = true
				patches = append(patches, n.cutTOML(s))
			}
		}
	}
	for _, entry := range entries {
		if !found[entry] {
			return nil, entry.parent.notEditable()
		}
	}
	return n.edited(patches...)
}

func (s *Source) cutTOML(gone statement) patch {
	cut := s.lines(gone.span)
	// A header takes with it the blank line that set it apart.
	if gone.defines == gone.under && cut.start > 0 {
		if above := s.lines(span{cut.start - 1, cut.start - 1}); s.blank(above.start, above.end) {
			cut.start = above.start
		}
	}
	return patch{span: cut}
}

func (n *Node) notEditable() error {
	return n.Errorf("%s is written on one line or with dotted keys, which cannot be edited; give each of its tables a [header]", n.Path())
}

func (n *Node) cutJSON(gone map[*Node]bool) (patches []patch) {
	cut := span{n.offset, n.value.end}
	switch {
	case n.comma == 0: // n is the last entry, so the last one that stays must lose its comma.
		for _, sibling := range slices.Backward(n.parent.Children) {
			if !gone[sibling] {
				patches = append(patches, sibling.cutComma())
				break
			}
		}
	case n.blank(cut.end, n.comma):
		cut.end = n.comma + 1
	default:
		patches = append(patches, n.cutComma())
	}
	before, after := bytes.TrimRight(n.Data[:cut.start], " \t"), bytes.TrimLeft(n.Data[cut.end:], " \t\r")
	if bytes.HasSuffix(before, []byte("\n")) && bytes.HasPrefix(after, []byte("\n")) {
		cut = n.lines(cut)
	} else if n.comma == 0 && bytes.HasSuffix(before, []byte(",")) {
		cut.start = len(before)
	}
	return append(patches, patch{span: cut})
}

func (n *Node) cutComma() patch { return patch{span: span{n.comma, n.comma + 1}} }

// Rewrite returns the file's text with every string replaced by what change returns for it.
// For an item of a list, previous is the text of the item before it.
func (n *Node) Rewrite(change func(n *Node, previous string) string) string {
	var patches []patch
	var visit func(parent *Node)
	visit = func(parent *Node) {
		previous := ""
		for _, child := range parent.Children {
			if child.Kind != String {
				visit(child)
			} else if value := change(child, previous); value != child.Text {
				patches = append(patches, patch{child.value, jsonString(value)})
			}
			if parent.Kind == List {
				previous = child.Text
			}
		}
	}
	visit(n)
	return string(n.patched(patches))
}
