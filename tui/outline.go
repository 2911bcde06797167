package tui

import (
	"strings"
	"unicode"
)

// An outline draws outside text and JSON values in full, decoded, in few lines.
// Nothing in them can pass for another entry, or for the console's own words:
// the lines of a text start with a bar, and a wrapped line with an arrow.
type outline struct {
	lines []string
	width int
	// It stops soon after most lines, so that megabytes cost only as much as is read
	// of them. What it has by then is exactly the start of a longer outline.
	most int
}

// longestPiece is how much of one line is wrapped at a time.
const longestPiece = 16 << 10

func (o *outline) full() bool { return len(o.lines) >= o.most }

func quoted(s string, style ink, width int) []string {
	o := outline{width: width, most: far}
	o.text("", s, style)
	return o.lines
}

func outlined(n *node, width int) []string {
	o := outline{width: width, most: far}
	o.value(n, "", 0)
	return o.lines
}

// barred is quoted for one line that is already safe and styled.
func barred(line string, width int) []string {
	return hang(faint.on("│ "), faint.on("↪ "), line, width)
}

func (o *outline) text(pad, s string, style ink) {
	bar, arrow := pad+faint.on("│ "), pad+faint.on("↪ ")
	for line := range strings.SplitSeq(s, "\n") {
		for first := bar; first == bar || line != ""; first = arrow {
			if o.full() {
				return
			}
			end := runeStart(line, longestPiece)
			o.lines, line = append(o.lines, hang(first, arrow, style.on(safe(line[:end])), o.width)...), line[end:]
		}
	}
}

// value starts its first line with lead.
func (o *outline) value(n *node, lead string, depth int) {
	pad := spaces(min(2*depth, o.width/2))
	if len(n.children) == 0 {
		o.entry(lead, pad, "", n)
	}
	for _, child := range n.children {
		if o.full() {
			return
		}
		name := faint.on("-")
		if n.kind == objectNode {
			name = blue.on(outlineKey(child.key)) + faint.on(":")
		}
		inner := spaces(min(2*depth+2, o.width/2))
		switch {
		case len(child.children) == 0:
			o.entry(lead, pad, name+" ", child)
		case n.kind == arrayNode && child.kind == objectNode && len(inner) == len(pad)+2:
			o.value(child, lead+name+" ", depth+1)
		default:
			o.lines = append(o.lines, hang(lead, pad+faint.on("↪ "), name, o.width)...)
			o.value(child, inner, depth+1)
		}
		lead = pad
	}
}

// entry draws a value that has no children, after its name.
func (o *outline) entry(lead, pad, name string, n *node) {
	block := n.kind == stringNode && (len(n.text) > longestPiece || strings.Contains(n.text, "\n"))
	if !block {
		name += n.inline()
	}
	o.lines = append(o.lines, hang(lead, pad+faint.on("↪ "), strings.TrimSuffix(name, " "), o.width)...)
	if block {
		o.text(pad+"  ", n.text, green)
	}
}

func outlineKey(key string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.$", r)
	}
	if key == "" || strings.ContainsFunc(key, odd) {
		return `"` + strings.ReplaceAll(safe(key), `"`, `\"`) + `"`
	}
	return safe(key)
}
