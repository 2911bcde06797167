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
	// The decoder checks what the parser leaves alone, such as keys given twice.
	if err := toml.Unmarshal(source.Data, new(map[string]any)); err != nil {
		line := 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		cause := text.Visible(strings.ReplaceAll(err.Error(), "toml: ", ""))
		advice := `write key = value, with text in "quotes", commas between items and every bracket closed`
		if strings.Contains(cause, " already ") {
			advice = "merge the two, or remove one"
		} else if strings.Contains(cause, "strconv") {
			cause = "this is not a valid number" // the library's message quotes the value
		}
		return nil, source.syntaxError(line, cause, advice)
	}
	root := &Node{Source: source, Kind: Table}
	table := root
	var parser unstable.Parser
	for parser.Reset(source.Data); parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			entry := table.descend(expression)
			entry.fillTOML(expression.Value())
			source.statements = append(source.statements, statement{span: spanOf(expression), defines: entry, under: table})
			continue
		}
		header := spanOf(expression.Child())
		if table = root.descend(expression); expression.Kind == unstable.ArrayTable {
			table.Kind = List
			table = table.add("", Table, header.start)
		}
		source.statements = append(source.statements, statement{span: header, defines: table, under: table})
	}
	return root, parser.Error()
}

// descend follows an expression's dotted key, making tables as it goes.
func (n *Node) descend(expression *unstable.Node) *Node {
	for keys := expression.Key(); keys.Next(); {
		if n.Kind == List {
			n = n.Children[len(n.Children)-1]
		}
		key := keys.Node()
		if child := n.Get(string(key.Data)); child != nil {
			n = child
		} else {
			n = n.add(string(key.Data), Table, int(key.Raw.Offset))
		}
	}
	return n
}

func (n *Node) fillTOML(value *unstable.Node) {
	n.value = spanOf(value)
	switch value.Kind {
	case unstable.InlineTable:
		for members := value.Children(); members.Next(); {
			n.descend(members.Node()).fillTOML(members.Node().Value())
		}
	case unstable.Array:
		n.Kind = List
		for items := value.Children(); items.Next(); {
			n.add("", Table, max(n.offset, int(items.Node().Raw.Offset))).fillTOML(items.Node())
		}
	case unstable.Bool:
		n.Kind, n.Text = Bool, string(value.Data)
	case unstable.Integer, unstable.Float:
		n.Kind, n.Text = Number, strings.ReplaceAll(string(value.Data), "_", "")
	default:
		n.Kind, n.Text = String, string(value.Data)
		n.lostBackslash = losesBackslash(n.Data[n.value.start:n.value.end])
	}
}
