package document

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A Field is a key and its value: a string, a []string, a bool, an int, a
// []Field, a *Node from a file of the same format or, in JSON, a [][]Field.
type Field struct {
	Key   string
	Value any
}

// An Addition is fields that are not yet in the table at Keys, which is made if need be.
type Addition struct {
	Keys   []string
	Fields []Field
	// written, if set, is the whole table as a TOML file had it, with its comments.
	written string
}

// AsAddition returns the Addition that puts n, a table, back into a later version of its file.
func (n *Node) AsAddition() Addition {
	if n.Format == JSON {
		return Addition{Keys: n.parent.Keys(), Fields: []Field{{n.Name, n}}}
	}
	return Addition{Keys: n.Keys(), Fields: n.Fields(), written: n.writtenTOML()}
}

// writtenTOML returns the lines that Remove takes out for n, if n has a header, so that they mean the same anywhere in a file.
func (n *Node) writtenTOML() string {
	if n.origin != byHeader {
		return ""
	}
	var lines strings.Builder
	for _, s := range n.statements {
		if s.defines.liesIn(n) {
			cut := n.cutTOML(s)
			lines.Write(n.Data[cut.start:cut.end])
		}
	}
	return strings.TrimSuffix(strings.TrimLeft(lines.String(), " \t\r\n"), "\n") + "\n"
}

// Add makes one Addition.
func (n *Node) Add(keys []string, fields ...Field) (*Node, error) {
	return n.AddAll([]Addition{{Keys: keys, Fields: fields}})
}

// AddAll makes additions to the file whose root is n.
func (n *Node) AddAll(additions []Addition) (*Node, error) {
	if len(additions) == 0 {
		return n, nil
	}
	for _, addition := range additions {
		if table := n.closest(addition.Keys); table.Kind != Table {
			return nil, table.Mismatch(Table)
		}
	}
	if n.Format == JSON {
		return n.edited(n.mergeJSON(nest(additions), n.indentStep())...)
	}
	root, err := n.edited(n.addTOMLTables(additions)...)
	if err != nil {
		return nil, n.closest(additions[0].Keys).notEditable()
	}
	return root, nil
}

// indentStep returns one level of the indentation of the JSON file whose root is n.
func (n *Node) indentStep() string {
	if len(n.Children) == 0 {
		return "  "
	}
	return cmp.Or(n.indentAt(n.Children[0].offset), "  ")
}

// Append puts a Field's value at the end of a list in the JSON file whose root is n.
func (n *Node) Append(list *Node, item any) (*Node, error) {
	if list.Kind != List {
		return nil, list.Mismatch(List)
	}
	if len(list.Children) == 0 {
		return n.edited(insertAt(list.value.start+1, jsonValue(item, n.indentAt(list.offset), n.indentStep())))
	}
	last := list.Children[len(list.Children)-1]
	indent := n.indentAt(last.offset)
	separator := ", "
	if bytes.Contains(n.Data[list.value.start:last.offset], []byte("\n")) {
		separator = ",\n" + indent
	}
	return n.edited(insertAt(last.value.end, separator+jsonValue(item, indent, n.indentStep())))
}

// Replace puts a Field's value in the place of old, in the JSON file whose root is n.
func (n *Node) Replace(old *Node, value any) (*Node, error) {
	return n.edited(patch{old.value, jsonValue(value, n.indentAt(old.value.start), n.indentStep())})
}

// closest follows keys down from n, and returns the last node that exists.
func (n *Node) closest(keys []string) *Node {
	for len(keys) > 0 && n.Get(keys[0]) != nil {
		n, keys = n.Get(keys[0]), keys[1:]
	}
	return n
}

func (n *Node) addTOMLTables(additions []Addition) (patches []patch) {
	last := map[*Node]span{}
	for _, s := range n.statements {
		last[s.under] = s.span
	}
	end := len(n.Data)
	var tables strings.Builder
	for _, addition := range additions {
		body := join(addition.Fields, func(f Field) string { return TOMLKey(f.Key) + " = " + TOMLValue(f.Value) + "\n" }, "")
		if statement, ok := last[n.Get(addition.Keys...)]; ok {
			patches = append(patches, insertAt(n.lines(statement).end, body))
			continue
		}
		if end+tables.Len() > 0 {
			tables.WriteString("\n")
		}
		tables.WriteString(cmp.Or(addition.written, "["+tomlPath(addition.Keys)+"]\n"+body))
	}
	if end > 0 && n.Data[end-1] != '\n' {
		patches = slices.Insert(patches, 0, insertAt(end, "\n"))
	}
	return append(patches, insertAt(end, tables.String()))
}

// nest turns additions into one tree of fields, in which additions with the same leading keys share a table.
func nest(additions []Addition) (fields []Field) {
	var keys []string
	under := map[string][]Addition{}
	for _, addition := range additions {
		if len(addition.Keys) == 0 {
			fields = append(fields, addition.Fields...)
			continue
		}
		key := addition.Keys[0]
		if under[key] == nil {
			keys = append(keys, key)
		}
		under[key] = append(under[key], Addition{Keys: addition.Keys[1:], Fields: addition.Fields})
	}
	for _, key := range keys {
		fields = append(fields, Field{key, nest(under[key])})
	}
	return fields
}

// mergeJSON returns the patches that add fields to the object n. step is one level of indentation.
func (n *Node) mergeJSON(fields []Field, step string) (patches []patch) {
	var fresh []Field
	for _, field := range fields {
		if inner, ok := field.Value.([]Field); ok && n.Get(field.Key) != nil {
			patches = append(patches, n.Get(field.Key).mergeJSON(inner, step)...)
		} else {
			fresh = append(fresh, field)
		}
	}
	if len(fresh) == 0 {
		return patches
	}
	outer := n.indentAt(n.value.start)
	members := jsonMembers(fresh, outer+step, step)
	if count := len(n.Children); count > 0 && n.Children[count-1].comma == 0 {
		patches = append(patches, insertAt(n.Children[count-1].value.end, ","))
	} else if count > 0 {
		members += ","
	}
	brace := n.value.end - 1
	end := len(bytes.TrimRight(n.Data[:brace], " \t\r\n"))
	if !bytes.Contains(n.Data[end:brace], []byte("\n")) {
		members += "\n" + outer
	}
	return append(patches, insertAt(end, members))
}

func (s *Source) indentAt(offset int) string {
	line := s.Data[s.lines(span{offset, offset}).start:offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// Prepend puts items at the start of n, a list in TOML.
func (n *Node) Prepend(items []string) (*Node, error) {
	if n.Kind != List {
		return nil, n.Mismatch(List)
	}
	list := TOMLValue(items)
	list = list[1 : len(list)-1]
	if len(n.Children) > 0 {
		list += ", "
	}
	return n.edited(insertAt(n.offset+bytes.IndexByte(n.Data[n.offset:], '[')+1, list))
}
