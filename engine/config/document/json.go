package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"mcpconsole/engine/text"
)

func parseJSON(source *Source) (*Node, error) {
	if err := source.checkJSONDepth(); err != nil {
		return nil, err
	}
	// The parser refuses a comment on the last line unless a line break follows it.
	value, err := hujson.Parse(slices.Concat(source.Data, []byte("\n")))
	if err != nil {
		return nil, source.jsonError(err)
	}
	root := &Node{Source: source}
	if err := root.fillJSON(value); err != nil {
		return nil, err
	}
	if root.Kind != Table {
		return nil, source.errorAt(value.StartOffset, fmt.Sprintf("the file holds %s; it must hold one object, in { }", root.Kind))
	}
	return root, nil
}

// checkJSONDepth refuses deep nesting before the parser sees it, because the parser has no limit of its own.
func (s *Source) checkJSONDepth() error {
	depth := 0
	closer := "" // ends the string or comment that i is in
	for i := 0; i < len(s.Data); i++ {
		at := func(mark string) bool { return bytes.HasPrefix(s.Data[i:], []byte(mark)) }
		switch c := s.Data[i]; {
		case closer == `"` && c == '\\':
			i++
		case closer != "":
			if c == closer[0] && at(closer) {
				i += len(closer) - 1
				closer = ""
			}
		case c == '"':
			closer = `"`
		case at("//"):
			closer = "\n"
		case at("/*"):
			i++
			closer = "*/"
		case c == ']' || c == '}':
			depth--
		case c == '[' || c == '{':
			depth++
			if depth > maxDepth {
				return s.errorAt(i, tooDeep)
			}
		}
	}
	return nil
}

func (s *Source) jsonError(err error) error {
	line := 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
	line = min(line, s.lineAt(len(bytes.TrimRight(s.Data, " \t\r\n"))))
	cause := errors.Unwrap(err).Error()
	switch {
	case s.blank(0, len(s.Data)):
		return s.errorOn(1, "the file is empty; save it again, or write {} for no settings")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return s.syntaxError(line, "the JSON ends too soon", "close every quotation mark, bracket and comment")
	case strings.HasPrefix(cause, "invalid literal"):
		cause = "this is not a JSON value" // the library's message quotes it
	}
	return s.syntaxError(line, text.Visible(cause), `put keys and text in "double quotes" on one line, with commas between items`)
}

func (n *Node) fillJSON(value hujson.Value) error {
	n.value = span{value.StartOffset, value.EndOffset}
	if after := value.EndOffset + len(value.AfterExtra); after < len(n.Data) && n.Data[after] == ',' {
		n.comma = after
	}
	switch value := value.Value.(type) {
	case *hujson.Object:
		n.Kind = Table
		for _, member := range value.Members {
			name := member.Name.Value.(hujson.Literal).String()
			first := n.Get(name)
			child := n.add(name, Null, member.Name.StartOffset)
			if first != nil && !child.IsComment() {
				return first.givenAgain(child.offset)
			}
			if err := child.fillJSON(member.Value); err != nil {
				return err
			}
		}
	case *hujson.Array:
		n.Kind = List
		for _, item := range value.Elements {
			if err := n.add("", Null, item.StartOffset).fillJSON(item); err != nil {
				return err
			}
		}
	case hujson.Literal:
		switch value.Kind() {
		case '"':
			n.Kind, n.Text = String, value.String()
			n.lostBackslash = losesBackslash(value)
		case '0':
			n.Kind, n.Text = Number, string(value)
		case 't', 'f':
			n.Kind, n.Text = Bool, string(value)
		default:
			n.Kind = Null
		}
	}
	return nil
}
