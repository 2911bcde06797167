package document

import (
	"strings"
	"time"

	"github.com/BurntSushi/toml"
)

// A statement is a table's header, or a key with its value. No other statement shares its lines.
type statement struct {
	span
	defines *Node
	under   *Node // the table of the latest header
}

// origin says how a TOML value came to exist, which decides what later statements may add to it.
type origin int

const (
	implied     origin = iota // a, in the header [a.b]
	byHeader                  // [a]
	byListItem                // [[a]]
	byDottedKey               // a, in a.b = 1
	byValue                   // a = …
)

// parseTOML has the library decode one statement at a time, and puts the result in the tree with its positions.
//
// The tree finds the keys that are defined twice. Given the whole file, the library would silently drop the second of
// `tools.a = "ask"` and `tools = { b = "deny" }`.
func parseTOML(source *Source) (*Node, error) {
	root := &Node{Source: source, Kind: Table}
	table := root
	for start := 0; start < len(source.Data); {
		tokens, end, err := source.scanStatement(start)
		if err != nil {
			return nil, err
		}
		// The leading line break keeps the library from skipping a byte-order mark in the middle of the file.
		var decoded any
		meta, err := toml.Decode("\n"+string(source.Data[start:end]), &decoded)
		if err != nil {
			return nil, source.tomlError(span{start, end}, err)
		}
		if len(tokens) == 0 {
			break
		}
		b := &builder{tokens: tokens, keys: meta.Keys()}
		var defined *Node
		if tokens[0].first == '[' {
			defined, err = b.header(root)
			table = defined
		} else {
			defined, err = b.entry(table, decoded)
		}
		if err != nil {
			return nil, err
		}
		source.statements = append(source.statements, statement{span{tokens[0].start, tokens[len(tokens)-1].end}, defined, table})
		start = end
	}
	return root, nil
}

// A builder adds one statement to the tree. The library has accepted the statement, so its tokens are in a valid order.
type builder struct {
	tokens []token    // those that are not used yet
	keys   []toml.Key // likewise, decoded and in the order in which they are written
}

func (b *builder) next() token {
	t := b.tokens[0]
	b.tokens = b.tokens[1:]
	return t
}

// skip uses up the next token if it is the given punctuation, and reports whether it did.
func (b *builder) skip(mark byte) bool {
	if len(b.tokens) == 0 || b.tokens[0].first != mark {
		return false
	}
	b.next()
	return true
}

// key returns the parts of the next dotted key, and where each begins.
func (b *builder) key() (names []string, offsets []int) {
	offsets = []int{b.next().start}
	for b.skip('.') {
		offsets = append(offsets, b.next().start)
	}
	// The library's key also has the names of the inline tables around it.
	full := b.keys[0]
	b.keys = b.keys[1:]
	return full[len(full)-len(offsets):], offsets
}

// header returns the table that a [header] or a [[header]] opens.
func (b *builder) header(root *Node) (*Node, error) {
	b.skip('[')
	isListItem := b.skip('[')
	names, offsets := b.key()
	table := root
	for i, name := range names {
		if table.origin == byListItem {
			table = table.Children[len(table.Children)-1]
		}
		existing := table.Get(name)
		isLast := i == len(names)-1
		switch {
		case existing == nil && table.depth >= maxDepth:
			return nil, table.errorAt(offsets[i], tooDeep)
		case existing == nil:
			table = table.add(name, Table, offsets[i])
		case existing.origin == byValue,
			isLast && isListItem && existing.origin != byListItem,
			isLast && !isListItem && existing.origin != implied:
			return nil, existing.givenAgain(offsets[i])
		default:
			table = existing
		}
	}
	if isListItem {
		table.Kind = List
		table.origin = byListItem
		table = table.add("", Table, offsets[0])
	}
	table.origin = byHeader
	return table, nil
}

// entry adds a key and its value to table. decoded is the library's form of the table that the key starts from.
func (b *builder) entry(table *Node, decoded any) (*Node, error) {
	names, offsets := b.key()
	b.skip('=')
	n := table
	for i, name := range names {
		members, _ := decoded.(map[string]any)
		decoded = members[name]
		switch existing := n.Get(name); {
		case existing == nil && n.depth >= maxDepth:
			return nil, n.errorAt(offsets[i], tooDeep)
		case existing == nil:
			n = n.add(name, Table, offsets[i])
			n.origin = byDottedKey
		case i == len(names)-1 || existing.origin != byDottedKey:
			return nil, existing.givenAgain(offsets[i])
		default:
			n = existing
		}
	}
	return n, b.value(n, decoded)
}

// value fills n with the next value, of which decoded is the library's form.
func (b *builder) value(n *Node, decoded any) error {
	n.origin = byValue
	first := b.next()
	switch first.first {
	case '{':
		n.value = first.span
		return b.inlineTable(n, decoded)
	case '[':
		return b.list(n, decoded)
	}
	// A decimal number or a date takes several tokens.
	n.value = first.span
	for len(b.tokens) > 0 && strings.IndexByte(",]}", b.tokens[0].first) < 0 {
		n.value.end = b.next().end
	}
	// Anything but a string keeps its spelling, so that 1.10 in a program's arguments does not become 1.1.
	written := n.Data[n.value.start:n.value.end]
	switch decoded := decoded.(type) {
	case string:
		n.Kind, n.Text = String, decoded
		n.lostBackslash = losesBackslash(written)
	case bool:
		n.Kind, n.Text = Bool, string(written)
	case int64, float64:
		n.Kind, n.Text = Number, strings.ReplaceAll(string(written), "_", "")
	case time.Time:
		n.Kind, n.Text = String, string(written)
	default:
		return n.misread()
	}
	return nil
}

func (b *builder) inlineTable(n *Node, decoded any) error {
	for !b.skip('}') {
		if _, err := b.entry(n, decoded); err != nil {
			return err
		}
		b.skip(',')
	}
	return nil
}

func (b *builder) list(n *Node, decoded any) error {
	if n.depth >= maxDepth {
		return n.errorAt(n.offset, tooDeep)
	}
	n.Kind = List
	items, ok := decoded.([]any)
	if !ok {
		return n.misread()
	}
	for _, item := range items {
		if err := b.value(n.add("", Table, b.tokens[0].start), item); err != nil {
			return err
		}
		b.skip(',')
	}
	b.skip(']')
	return nil
}

// misread is the error for a value that the library decoded as another kind than the one written. It does that
// when a later key of an inline table overwrites an earlier one, and when an empty key is used with a list of inline tables.
func (n *Node) misread() error {
	return n.Errorf(`%s holds a key that is given twice, or the empty key ""; rename or remove that key`, n.Path())
}
