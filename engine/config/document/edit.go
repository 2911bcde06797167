package document

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Each edit leaves the tree that it is given alone, and returns the root of a
// new one. All bytes outside the edit stay as they were.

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
	var data []byte
	done := 0
	for _, p := range patches {
		data = append(data, s.Data[done:max(done, p.start)]...)
		data = append(data, strings.NewReplacer("\r\n", newline, "\n", newline).Replace(p.with)...)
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

func (n *Node) within(ancestor *Node) bool {
	return n != nil && (n == ancestor || n.parent.within(ancestor))
}

// Remove takes n, an entry of a table, out of its file.
func (n *Node) Remove() (*Node, error) {
	if n.Format == JSON {
		return n.removeJSON()
	}
	var patches []patch
	for _, s := range n.statements {
		if !s.defines.within(n) {
			continue
		}
		cut := n.lines(s.span)
		// A header takes with it the blank line that set it apart.
		if s.defines == s.under && cut.start > 0 {
			if above := n.lines(span{cut.start - 1, cut.start - 1}); n.blank(above.start, above.end) {
				cut.start = above.start
			}
		}
		patches = append(patches, patch{span: cut})
	}
	if len(patches) == 0 {
		return nil, n.parent.notEditable()
	}
	return n.edited(patches...)
}

func (n *Node) notEditable() error {
	return n.Errorf("%s is written on one line or with dotted keys, which cannot be edited; give each of its tables a [header]", n.Path())
}

func (n *Node) removeJSON() (*Node, error) {
	cut := span{n.offset, n.value.end}
	var patches []patch
	if i := slices.Index(n.parent.Children, n); n.comma != 0 && n.blank(cut.end, n.comma) {
		cut.end = n.comma + 1
	} else if n.comma != 0 {
		patches = append(patches, patch{span: span{n.comma, n.comma + 1}})
	} else if i > 0 {
		comma := n.parent.Children[i-1].comma
		patches = append(patches, patch{span: span{comma, comma + 1}})
	}
	if whole := n.lines(cut); n.blank(whole.start, cut.start) && n.blank(cut.end, whole.end) {
		cut = whole
	}
	return n.edited(append(patches, patch{span: cut})...)
}

// A Field is a key and its value: a string, a []string, a bool, an int, a
// []Field, or a *Node from a file of the same format.
type Field struct {
	Key   string
	Value any
}

// Add puts fields that are not yet there in the table at keys, making it if need be.
func (n *Node) Add(keys []string, fields ...Field) (*Node, error) {
	table, missing := n, keys
	for len(missing) > 0 && table.Get(missing[0]) != nil {
		table, missing = table.Get(missing[0]), missing[1:]
	}
	if table.Kind != Table {
		return nil, table.Mismatch(Table)
	}
	if n.Format == JSON {
		for _, key := range slices.Backward(missing) {
			fields = []Field{{key, fields}}
		}
		return table.addJSON(fields)
	}
	var body strings.Builder
	for _, field := range fields {
		fmt.Fprintf(&body, "%s = %s\n", TOMLKey(field.Key), TOMLValue(field.Value))
	}
	end, separator := len(n.Data), "\n"
	if end == 0 {
		separator = ""
	}
	addition := separator + "[" + tomlPath(keys) + "]\n" + body.String()
	for _, s := range n.statements {
		if len(missing) == 0 && s.under == table {
			end, addition = n.lines(s.span).end, body.String()
		}
	}
	if end > 0 && n.Data[end-1] != '\n' {
		addition = "\n" + addition
	}
	root, err := n.edited(insertAt(end, addition))
	if err != nil {
		return nil, table.notEditable()
	}
	return root, nil
}

func (n *Node) addJSON(fields []Field) (*Node, error) {
	root := n
	for root.parent != nil {
		root = root.parent
	}
	step := "  "
	if len(root.Children) > 0 {
		step = cmp.Or(n.indentAt(root.Children[0].offset), step)
	}
	outer := n.indentAt(n.value.start)
	members := jsonMembers(fields, outer+step, step)
	var patches []patch
	if count := len(n.Children); count > 0 && n.Children[count-1].comma == 0 {
		patches = append(patches, insertAt(n.Children[count-1].value.end, ","))
	} else if count > 0 {
		members += ","
	}
	brace := n.value.end - 1
	end := len(bytes.TrimRight(n.Data[:brace], " \t\r\n"))
	if !bytes.Contains(n.Data[end:brace], []byte("\n")) {
		members += "\n" + outer
	}
	return n.edited(append(patches, insertAt(end, members))...)
}

func (s *Source) indentAt(offset int) string {
	line := s.Data[s.lines(span{offset, offset}).start:offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// Restore puts entry, a table from an earlier version of the file, back in its place.
func (n *Node) Restore(entry *Node) (*Node, error) {
	if n.Format == JSON {
		return n.Add(entry.parent.Keys(), Field{entry.Name, entry})
	}
	return n.Add(entry.Keys(), entry.fields()...)
}

// Prepend puts items at the start of n, a list in TOML.
func (n *Node) Prepend(items []string) (*Node, error) {
	if n.Kind != List {
		return nil, n.Mismatch(List)
	}
	list := TOMLValue(items)
	list = list[1 : len(list)-1]
	if len(n.Children) > 0 {
		list += ", "
	}
	return n.edited(insertAt(n.offset+bytes.IndexByte(n.Data[n.offset:], '[')+1, list))
}

// Rewrite returns the file's text with each string for which change gives another value replaced.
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
