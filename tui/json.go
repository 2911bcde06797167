package tui

import (
	"encoding/json"
	"fmt"
	"strings"

	"mcpconsole/engine/text"
)

// A node is a JSON value with its keys in order and its numbers as written.
type node struct {
	key      string
	kind     nodeKind
	text     string // A string's text is decoded, and a literal's is as written.
	children []*node
	folded   bool
}

type nodeKind int

const (
	literalNode nodeKind = iota
	stringNode
	objectNode
	arrayNode
)

// parseJSON returns nil if source is not valid JSON, as a preview that was cut short is not.
func parseJSON(source string) *node {
	n, _ := parseStart(source, unbounded)
	return n
}

// parseStart is like parseJSON, but stops after maxLeaves values that have no children. It reports whether it read all of source.
func parseStart(source string, maxLeaves int) (n *node, whole bool) {
	if !json.Valid([]byte(source)) {
		return nil, true
	}
	p := parser{json.NewDecoder(strings.NewReader(source)), maxLeaves}
	p.UseNumber()
	n = p.node(0)
	return n, p.leavesLeft > 0
}

type parser struct {
	*json.Decoder
	leavesLeft int
}

// node reads one value. It starts folded if it is deep or large, or is the protocol's own _meta.
func (p *parser) node(depth int) *node {
	token, _ := p.Token() // parseStart has checked that the source is valid.
	if _, opens := token.(json.Delim); !opens || !p.More() {
		p.leavesLeft--
	}
	switch token := token.(type) {
	case json.Delim:
		n := &node{kind: ifElse(token == '{', objectNode, arrayNode)}
		for p.leavesLeft > 0 && p.More() {
			var key json.Token = ""
			if n.kind == objectNode {
				key, _ = p.Token()
			}
			child := p.node(depth + 1)
			child.key = key.(string)
			child.folded = child.folded || child.key == "_meta"
			n.children = append(n.children, child)
		}
		if p.leavesLeft > 0 {
			_, _ = p.Token() // This is the closing bracket.
		}
		n.folded = depth > 0 && (depth > 5 || len(n.children) > 40)
		return n
	case string:
		return &node{kind: stringNode, text: token, folded: len(token) > 2000}
	case nil:
		return &node{text: "null"}
	default:
		return &node{text: fmt.Sprint(token)}
	}
}

func (n *node) foldAll(folded bool) {
	for _, child := range n.children {
		child.folded = folded
		child.foldAll(folded)
	}
}

func (n *node) brackets() (opening, closing string) {
	if n.kind == objectNode {
		return "{", "}"
	}
	return "[", "]"
}

// inline returns a value that has no children, on one line.
func (n *node) inline() string {
	switch n.kind {
	case literalNode:
		return magenta.render(n.text)
	case stringNode:
		return faint.render(`"`) + green.render(safe(n.text)) + faint.render(`"`)
	}
	opening, closing := n.brackets()
	return opening + closing
}

// appendRows appends the value as coloured JSON whose parts can be folded. name comes before the value, and comma after it.
func (n *node) appendRows(rows []row, name, comma string, depth, width int) []row {
	pad := spaces(min(2*depth, width/2))
	add := func(fold *node, lines ...string) {
		for _, line := range lines {
			rows = append(rows, row{line, fold})
		}
	}
	opening, closing := n.brackets()
	long := n.kind == stringNode && (len(n.text) > 4*width || strings.Contains(n.text, "\n") || cells(pad+name+n.inline()) > width-3)
	switch {
	case !long && len(n.children) == 0:
		add(nil, wrapHanging(pad+"  ", pad+"    ", name+n.inline()+comma, width)...)
	case n.folded && long:
		add(n, clip(pad+accent.render("▸ ")+name+faint.render(byteSize(len(n.text))+" ")+green.render(label(n.text)), width))
	case n.folded:
		children := text.Plural(len(n.children), ifElse(n.kind == objectNode, "key", "item"))
		add(n, clip(pad+accent.render("▸ ")+name+opening+faint.render(" "+children+" ")+closing+comma, width))
	case long:
		add(n, clip(pad+faint.render("▾ ")+name+faint.render(byteSize(len(n.text))), width))
		add(n, indent(pad+"    ", quoted(n.text, green, width-len(pad)-4))...)
	default:
		add(n, clip(pad+faint.render("▾ ")+name+opening, width))
		for i, child := range n.children {
			key := onlyIf(n.kind == objectNode, blue.render(`"`+safe(child.key)+`"`)+": ")
			rows = child.appendRows(rows, key, onlyIf(i < len(n.children)-1, ","), depth+1, width)
		}
		add(n, pad+"  "+closing+comma)
	}
	return rows
}
