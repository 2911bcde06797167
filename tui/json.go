package tui

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A node is a JSON value with its keys in order and its numbers as written.
type node struct {
	key      string
	kind     nodeKind
	text     string // decoded, for a string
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

// parseJSON returns nil for what is not JSON, such as a preview that was cut.
func parseJSON(source string) *node {
	n, _ := parseStart(source, far)
	return n
}

// parseStart stops after so many values that have no children.
func parseStart(source string, most int) (n *node, whole bool) {
	if !json.Valid([]byte(source)) {
		return nil, true
	}
	p := parser{json.NewDecoder(strings.NewReader(source)), most}
	p.UseNumber()
	n = p.node(0)
	return n, p.left > 0
}

type parser struct {
	*json.Decoder
	left int
}

// node folds what is deep or large, and the protocol's own _meta.
func (p *parser) node(depth int) *node {
	token, _ := p.Token() // the source is valid
	if _, opens := token.(json.Delim); !opens || !p.More() {
		p.left--
	}
	switch token := token.(type) {
	case json.Delim:
		n := &node{kind: pick(token == '{', objectNode, arrayNode)}
		for p.left > 0 && p.More() {
			var key json.Token = ""
			if n.kind == objectNode {
				key, _ = p.Token()
			}
			child := p.node(depth + 1)
			child.key = key.(string)
			child.folded = child.folded || child.key == "_meta"
			n.children = append(n.children, child)
		}
		if p.left > 0 {
			_, _ = p.Token() // the closing bracket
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
	return pick(n.kind == objectNode, "{", "["), pick(n.kind == objectNode, "}", "]")
}

// inline draws a value that has no children.
func (n *node) inline() string {
	switch n.kind {
	case literalNode:
		return magenta.on(n.text)
	case stringNode:
		return faint.on(`"`) + green.on(safe(n.text)) + faint.on(`"`)
	}
	opening, closing := n.brackets()
	return opening + closing
}

// tree draws a value as coloured JSON whose parts fold.
func (n *node) tree(rows []row, name, comma string, depth, width int) []row {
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
		add(nil, hang(pad+"  ", pad+"    ", name+n.inline()+comma, width)...)
	case n.folded && long:
		add(n, clip(pad+accent.on("▸ ")+name+faint.on(size(len(n.text))+" ")+green.on(label(n.text)), width))
	case n.folded:
		add(n, clip(pad+accent.on("▸ ")+name+opening+faint.on(" "+count(len(n.children), pick(n.kind == objectNode, "key", "item"))+" ")+closing+comma, width))
	case long:
		add(n, clip(pad+faint.on("▾ ")+name+faint.on(size(len(n.text))), width))
		add(n, indent(pad+"    ", quoted(n.text, green, width-len(pad)-4))...)
	default:
		add(n, clip(pad+faint.on("▾ ")+name+opening, width))
		for i, child := range n.children {
			key := only(n.kind == objectNode, blue.on(`"`+safe(child.key)+`"`)+": ")
			rows = child.tree(rows, key, only(i < len(n.children)-1, ","), depth+1, width)
		}
		add(n, pad+"  "+closing+comma)
	}
	return rows
}
