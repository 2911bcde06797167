package tui

import (
	"strings"
	"unicode"
)

// An outline lays out text and JSON from clients and servers in full, decoded, and in few lines.
// Each line of a text starts with a bar, and each wrapped line with an arrow, so that the
// content cannot imitate another entry or the console's own words.
type outline struct {
	lines []string
	width int
	// The outline stops soon after maxLines, so that a huge request costs only as much as the
	// operator reads of it. Its lines are then exactly the first lines of a longer outline.
	maxLines int
}

const (
	// maxChunk is how many bytes of one line are wrapped at a time.
	maxChunk = 16 << 10
	// tabWidth is how many cells a tab indents a line by.
	tabWidth = 4
)

func (o *outline) full() bool { return len(o.lines) >= o.maxLines }

// quoted returns all of a text as an outline.
func quoted(s string, st style, width int) []string {
	o := outline{width: width, maxLines: unbounded}
	o.text("", s, st)
	return o.lines
}

// outlined returns all of a JSON value as an outline.
func outlined(n *node, width int) []string {
	o := outline{width: width, maxLines: unbounded}
	o.value(n, "", 0)
	return o.lines
}

// quotedLine is like quoted, for one line that is already safe and styled.
func quotedLine(line string, width int) []string {
	return wrapHanging(faint.render("│ "), faint.render("↪ "), line, width)
}

// noteLines returns a sentence that is already safe and styled, after a sign.
func noteLines(sign, sentence string, width int) []string {
	return wrapHanging(sign+" ", faint.render("↪ "), sentence, width)
}

func (o *outline) note(sign, sentence string) {
	o.lines = append(o.lines, noteLines(sign, sentence, o.width)...)
}

func (o *outline) text(pad, s string, st style) {
	bar := pad + faint.render("│ ")
	arrow := pad + faint.render("↪ ")
	for line := range strings.SplitSeq(s, "\n") {
		if o.full() {
			return
		}
		o.line(bar, arrow, line, st)
	}
}

// line adds one line of a text, with first before it and arrow before each row that it wraps onto.
func (o *outline) line(first, arrow, line string, st style) {
	line = indented(line)
	for more := true; more && !o.full(); more = line != "" {
		end := runeStart(line, maxChunk)
		o.lines = append(o.lines, wrapHanging(first, arrow, st.render(safe(line[:end])), o.width)...)
		line = line[end:]
		first = arrow
	}
}

// indented returns a line with spaces for the tabs that indent it. Any other tab is left for safe to spell out.
func indented(line string) string {
	rest := strings.TrimLeft(line, " \t")
	return strings.ReplaceAll(line[:len(line)-len(rest)], "\t", spaces(tabWidth)) + rest
}

// arguments adds a call's arguments. If they are an object, abridge may first change its members.
func (o *outline) arguments(source []byte, abridge func(*node)) {
	if len(source) == 0 || o.full() {
		return
	}
	arguments, whole := parseStart(string(source), o.maxLines)
	switch {
	case arguments == nil:
		o.text("", string(source), plain)
		return
	case arguments.kind == objectNode && whole:
		abridge(arguments)
	}
	// Arguments that were not parsed to their end have maxLines values, and so they fill the outline.
	if arguments.kind != objectNode || len(arguments.children) > 0 {
		o.value(arguments, "", 0)
	}
}

// value adds a JSON value, with prefix before its first line.
func (o *outline) value(n *node, prefix string, depth int) {
	pad := spaces(min(2*depth, o.width/2))
	if len(n.children) == 0 {
		o.entry(prefix, pad, "", n)
	}
	for _, child := range n.children {
		if o.full() {
			return
		}
		name := faint.render("-")
		if n.kind == objectNode {
			name = blue.render(quotedName(child.key)) + faint.render(":")
		}
		inner := spaces(min(2*depth+2, o.width/2))
		switch {
		case len(child.children) == 0:
			o.entry(prefix, pad, name+" ", child)
		case n.kind == arrayNode && child.kind == objectNode && len(inner) == len(pad)+2:
			o.value(child, prefix+name+" ", depth+1)
		default:
			o.lines = append(o.lines, wrapHanging(prefix, pad+faint.render("↪ "), name, o.width)...)
			o.value(child, inner, depth+1)
		}
		prefix = pad
	}
}

// entry adds a value that has no children, after its name.
func (o *outline) entry(prefix, pad, name string, n *node) {
	block := n.kind == stringNode && (len(n.text) > maxChunk || strings.Contains(n.text, "\n"))
	if !block {
		name += n.inline()
	}
	o.lines = append(o.lines, wrapHanging(prefix, pad+faint.render("↪ "), strings.TrimSuffix(name, " "), o.width)...)
	if block {
		o.text(pad+"  ", n.text, green)
	}
}

// quotedName quotes a name unless it is a plain word, so that it cannot imitate the words around it.
func quotedName(name string) string {
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.$", r)
	}
	if name == "" || strings.ContainsFunc(name, needsQuotes) {
		return inQuotes(name)
	}
	return safe(name)
}

func inQuotes(s string) string { return `"` + strings.ReplaceAll(safe(s), `"`, `\"`) + `"` }
