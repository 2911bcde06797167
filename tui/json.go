package tui

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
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
	if !json.Valid([]byte(source)) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.UseNumber()
	return readNode(decoder, 0)
}

// readNode folds what is deep or large, and the protocol's own _meta.
func readNode(decoder *json.Decoder, depth int) *node {
	token, _ := decoder.Token() // the source is valid
	switch token := token.(type) {
	case json.Delim:
		n := &node{kind: pick(token == '{', objectNode, arrayNode)}
		for decoder.More() {
			var key json.Token = ""
			if n.kind == objectNode {
				key, _ = decoder.Token()
			}
			child := readNode(decoder, depth+1)
			child.key = key.(string)
			child.folded = child.folded || child.key == "_meta"
			n.children = append(n.children, child)
		}
		_, _ = decoder.Token()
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

// outline draws all of a value, decoded, in few lines. Nothing in a key or a
// string can pass for another entry: their further lines carry a bar or an arrow.
func (n *node) outline(lines []string, depth, width int) []string {
	pad := spaces(min(2*depth, width/2))
	if len(n.children) == 0 {
		return append(lines, hang("", faint.on("↪ "), n.inline(), width)...)
	}
	for _, child := range n.children {
		name := faint.on("-")
		if n.kind == objectNode {
			name = blue.on(outlineKey(child.key)) + faint.on(":")
		}
		multiline := child.kind == stringNode && strings.Contains(child.text, "\n")
		if !multiline && len(child.children) == 0 {
			name += " " + child.inline()
		}
		lines = append(lines, hang(pad, pad+faint.on("↪ "), name, width)...)
		if multiline {
			lines = append(lines, indent(pad+"  ", quoted(child.text, green, width-len(pad)-2))...)
		} else if len(child.children) > 0 {
			lines = child.outline(lines, depth+1, width)
		}
	}
	return lines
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
