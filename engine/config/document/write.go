package document

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"mcpconsole/engine/text"
)

// Encoded returns the file's text in the encoding of original, the bytes that it was read from.
func (s *Source) Encoded(original []byte) ([]byte, error) {
	for _, form := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if mark, _ := form.NewEncoder().Bytes(nil); bytes.HasPrefix(original, mark) {
			return form.NewEncoder().Bytes(s.Data)
		}
	}
	return s.Data, nil
}

// jsonString quotes s for JSON. The result is also a valid TOML string.
func jsonString(s string) string {
	var quoted strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case text.Hidden(r) && r <= 0xFFFF:
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

func join[T any](items []T, write func(T) string, separator string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return strings.Join(written, separator)
}

// jsonMembers writes each field on a new line.
func jsonMembers(fields []Field, indent, step string) string {
	return join(fields, func(field Field) string {
		return "\n" + indent + jsonString(field.Key) + ": " + jsonValue(field.Value, indent, step)
	}, ",")
}

// jsonValue writes a Field's value that begins on a line with the given indentation.
func jsonValue(value any, indent, step string) string {
	switch value := value.(type) {
	case string:
		return jsonString(value)
	case []string:
		return "[" + join(value, jsonString, ", ") + "]"
	case []Field:
		return "{" + jsonMembers(value, indent+step, step) + "\n" + indent + "}"
	case [][]Field:
		return "[" + join(value, func(table []Field) string { return jsonValue(table, indent, step) }, ", ") + "]"
	case *Node:
		return string(value.Data[value.value.start:value.value.end])
	}
	return fmt.Sprint(value)
}

// TOMLKey quotes a key if it needs that.
func TOMLKey(key string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if key != "" && strings.Trim(key, bare) == "" {
		return key
	}
	return jsonString(key)
}

func tomlPath(keys []string) string { return join(keys, TOMLKey, ".") }

// TOMLValue writes a Field's value on one line.
func TOMLValue(value any) string {
	switch value := value.(type) {
	case string:
		if strings.ContainsAny(value, `\"`) && !strings.Contains(value, "'") && !strings.ContainsFunc(value, text.Hidden) {
			return "'" + value + "'"
		}
		return jsonString(value)
	case []string:
		return "[" + join(value, func(item string) string { return TOMLValue(item) }, ", ") + "]"
	case []Field:
		return "{ " + join(value, func(f Field) string { return TOMLKey(f.Key) + " = " + TOMLValue(f.Value) }, ", ") + " }"
	case *Node:
		switch value.Kind {
		case Table:
			return TOMLValue(value.Fields())
		case List:
			return "[" + join(value.Children, func(item *Node) string { return TOMLValue(item) }, ", ") + "]"
		case String:
			return TOMLValue(value.Text)
		}
		return value.Text
	}
	return fmt.Sprint(value)
}

// Fields returns the entries of the table n.
func (n *Node) Fields() []Field {
	fields := make([]Field, len(n.Children))
	for i, child := range n.Children {
		fields[i] = Field{child.Name, child}
	}
	return fields
}
