package document

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"mcpconsole/engine/text"
)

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
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			table.descend(expression).fillTOML(expression.Value())
		case unstable.Table:
			table = root.descend(expression)
		case unstable.ArrayTable:
			list := root.descend(expression)
			list.Kind = List
			table = list.add("", Table, int(expression.Child().Raw.Offset))
		}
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
		n.lostBackslash = losesBackslash(n.Data[value.Raw.Offset:][:value.Raw.Length])
	}
}
