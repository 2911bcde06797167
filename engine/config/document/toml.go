package document

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"mcpconsole/engine/text"
)

// A statement is a table's header or a key with its value. It has its lines to itself.
type statement struct {
	span
	defines *Node
	under   *Node // the table of the latest header
}

func spanOf(n *unstable.Node) span {
	return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)}
}

func parseTOML(source *Source) (*Node, error) {
	// The tree comes first because it bounds the depth of dotted keys, which the decoder does not.
	root, err := tomlTree(source)
	if err != nil {
		return nil, err
	}
	// The decoder reports bad syntax, and what the parser leaves alone, such as keys given twice.
	if err := toml.Unmarshal(source.Data, new(map[string]any)); err != nil {
		return nil, source.tomlError(err)
	}
	return root, nil
}

func (s *Source) tomlError(err error) error {
	line := 1
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = located.Position()
	}
	cause := text.Visible(strings.ReplaceAll(err.Error(), "toml: ", ""))
	advice := `write key = value, with text in "quotes", commas between items and every bracket closed`
	switch {
	case strings.Contains(cause, " already "):
		advice = "merge the two, or remove one"
	case strings.Contains(cause, "strconv"):
		cause = "this is not a valid number" // the library's message quotes the value
	case strings.Contains(cause, "levels deep"):
		return s.errorOn(line, tooDeep)
	}
	return s.syntaxError(line, cause, advice)
}

// tomlTree reads as far as the syntax is good.
func tomlTree(source *Source) (*Node, error) {
	root := &Node{Source: source, Kind: Table}
	table := root
	var parser unstable.Parser
	for parser.Reset(source.Data); parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			entry, err := table.addTOML(expression)
			if err != nil {
				return nil, err
			}
			source.statements = append(source.statements, statement{span: spanOf(expression), defines: entry, under: table})
			continue
		}
		var err error
		if table, err = root.descend(expression); err != nil {
			return nil, err
		}
		header := spanOf(expression.Child())
		if expression.Kind == unstable.ArrayTable {
			table.Kind = List
			table = table.add("", Table, header.start)
		}
		source.statements = append(source.statements, statement{span: header, defines: table, under: table})
	}
	return root, nil
}

// descend follows an expression's dotted key, making tables as it goes.
func (n *Node) descend(expression *unstable.Node) (*Node, error) {
	for keys := expression.Key(); keys.Next(); {
		if n.Kind == List && len(n.Children) > 0 {
			n = n.Children[len(n.Children)-1]
		}
		key := keys.Node()
		if child := n.Get(string(key.Data)); child != nil {
			n = child
		} else if n.depth >= maxDepth {
			return nil, n.errorAt(int(key.Raw.Offset), tooDeep)
		} else {
			n = n.add(string(key.Data), Table, int(key.Raw.Offset))
		}
	}
	return n, nil
}

func (n *Node) addTOML(keyValue *unstable.Node) (*Node, error) {
	entry, err := n.descend(keyValue)
	if err != nil {
		return nil, err
	}
	return entry, entry.fillTOML(keyValue.Value())
}

func (n *Node) fillTOML(value *unstable.Node) (err error) {
	n.value = spanOf(value)
	switch value.Kind {
	case unstable.InlineTable:
		for members := value.Children(); err == nil && members.Next(); {
			_, err = n.addTOML(members.Node())
		}
	case unstable.Array:
		if n.Kind = List; n.depth >= maxDepth {
			return n.errorAt(n.offset, tooDeep)
		}
		for items := value.Children(); err == nil && items.Next(); {
			err = n.add("", Table, max(n.offset, int(items.Node().Raw.Offset))).fillTOML(items.Node())
		}
	case unstable.Bool:
		n.Kind, n.Text = Bool, string(value.Data)
	case unstable.Integer, unstable.Float:
		n.Kind, n.Text = Number, strings.ReplaceAll(string(value.Data), "_", "")
	default:
		n.Kind, n.Text = String, string(value.Data)
		n.lostBackslash = losesBackslash(n.Data[n.value.start:n.value.end])
	}
	return err
}
