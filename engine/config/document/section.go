package document

// This file edits a TOML table as a whole: its headers and keys, and the comments among them.

import (
	"bytes"
	"slices"
	"strings"
)

// sections returns the runs of whole lines that make up n, a table with a header.
func (n *Node) sections() (runs []span) {
	continues := false
	for _, s := range n.statements {
		belongs := s.under.liesIn(n)
		if belongs && continues {
			runs[len(runs)-1].end = n.lines(s.span).end
		} else if belongs {
			runs = append(runs, n.lines(s.span))
		}
		continues = belongs
	}
	for at := range runs {
		runs[at].end = n.afterComments(runs[at].end)
	}
	return runs
}

// afterComments skips the comments that begin at offset, unless they lead straight to a header, and so are about that table.
func (s *Source) afterComments(offset int) int {
	end := offset
	for line := range bytes.Lines(s.Data[offset:]) {
		switch content := bytes.TrimSpace(line); {
		case len(content) == 0:
			return end
		case content[0] != '#':
			return offset
		}
		end += len(line)
	}
	return end
}

// Section returns the text of n, a table with a header in a TOML file, with LF line endings.
func (n *Node) Section() (string, error) {
	if n.origin != byHeader {
		return "", n.notEditable()
	}
	text := join(n.sections(), func(run span) string { return string(n.Data[run.start:run.end]) }, "\n")
	return strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n", nil
}

// ReplaceSection puts text in the place of the table's [Node.Section]. N is the file's root.
func (n *Node) ReplaceSection(table *Node, text string) (*Node, error) {
	if table.origin != byHeader {
		return nil, table.notEditable()
	}
	runs := table.sections()
	return n.edited(append(n.cutSections(runs[1:]), patch{runs[0], strings.TrimRight(text, "\r\n") + "\n"})...)
}

// RemoveSection is like Remove for one table of a TOML file, but also takes out the comments inside it. N is the file's root.
func (n *Node) RemoveSection(table *Node) (*Node, error) {
	if table.origin != byHeader {
		return n.Remove(table)
	}
	return n.edited(n.cutSections(table.sections())...)
}

// cutSections takes with each run a blank line that set it apart.
func (s *Source) cutSections(runs []span) (patches []patch) {
	for _, run := range runs {
		if run.start == 0 {
			if below := s.lines(span{run.end, run.end}); s.blank(below.start, below.end) {
				run.end = below.end
			}
		} else if above := s.lines(span{run.start - 1, run.start - 1}); s.blank(above.start, above.end) {
			run.start = above.start
		}
		patches = append(patches, patch{span: run})
	}
	return patches
}

// AppendSection puts the text of whole tables at the end of the TOML file whose root is n.
func (n *Node) AppendSection(text string) (*Node, error) {
	switch end := bytes.ReplaceAll(n.Data, []byte("\r"), nil); {
	case len(end) == 0 || string(end) == "\n" || bytes.HasSuffix(end, []byte("\n\n")):
	case bytes.HasSuffix(end, []byte("\n")):
		text = "\n" + text
	default:
		text = "\n\n" + text
	}
	return n.edited(insertAt(len(n.Data), text))
}

// Unset takes a key that holds neither a list nor a table out of a TOML file, in whichever way its table is written. N is the file's root.
func (n *Node) Unset(entry *Node) (*Node, error) {
	if slices.ContainsFunc(n.statements, func(s statement) bool { return s.defines == entry }) {
		return n.Remove(entry)
	}
	// The entry is in an inline table, where its key may be a dotted one.
	inline := entry.parent
	for inline.origin != byValue {
		inline = inline.parent
	}
	var tokens []token
	for at := inline.value.start; len(tokens) == 0 || tokens[len(tokens)-1].start < entry.value.end; {
		t := token{span{at, at + tokenLength(n.Data[at:])}, n.Data[at]}
		at = t.end
		if !strings.ContainsRune(" \t\r\n#", rune(t.first)) {
			tokens = append(tokens, t)
		}
	}
	after := tokens[len(tokens)-1]
	first := len(tokens) - 2
	for tokens[first-1].first != ',' && tokens[first-1].first != '{' {
		first--
	}
	cut := span{tokens[first].start, entry.value.end}
	before := tokens[first-1]
	switch {
	case after.first == ',' && n.blank(cut.end, after.start):
		cut.end = after.end
	case after.first == ',':
		return n.edited(patch{span: cut}, patch{span: after.span})
	case before.first == ',' && n.blank(before.end, cut.start):
		cut.start = before.start
	}
	cut.start = len(bytes.TrimRight(n.Data[:cut.start], " \t"))
	if whole := n.lines(cut); n.blank(whole.start, cut.start) && n.blank(cut.end, whole.end) {
		cut = whole
	}
	return n.edited(patch{span: cut})
}
