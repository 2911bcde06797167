package mcphttp

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcpconsole/engine/wire"
)

const annotation = "x-mcp-header"

// Params lists the arguments of one tool that are mirrored in headers.
type Params []Param

// A Param binds an argument to a header.
type Param struct {
	Header string   // in canonical form, such as Mcp-Param-Region
	Path   []string // the keys that lead to the value, from the arguments
}

// ParamsOf finds a tool's x-mcp-header annotations. An error says which one is invalid.
func ParamsOf(inputSchema []byte) (Params, error) {
	// Most schemas need no walk: the key can only be spelled plainly or with an escape of an ASCII character.
	if !bytes.Contains(inputSchema, []byte(annotation)) && !bytes.Contains(inputSchema, []byte(`\u00`)) {
		return nil, nil
	}
	found := collector{taken: map[string]bool{}}
	if err := found.walk(bytes.TrimSpace(inputSchema), nil, ""); err != nil {
		return nil, err
	}
	return found.params, nil
}

type collector struct {
	params Params
	taken  map[string]bool
}

// walk collects the annotations in a schema, or in a list of schemas. under is the first keyword
// on the way to it other than "properties". An annotation under such a keyword is invalid.
func (c *collector) walk(schema []byte, path []string, under string) error {
	for _, element := range wire.Elements(schema) {
		if err := c.walk(element, path, under); err != nil {
			return err
		}
	}
	members := wire.Members(schema)
	for _, member := range members {
		keyword := string(member.Key)
		next := under
		if next == "" && keyword != "properties" {
			next = keyword
		}
		var err error
		switch keyword {
		case annotation:
			err = c.bind(members, path, under)
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			for _, named := range wire.Members(member.Value) {
				if err = c.walk(named.Value, append(path, string(named.Key)), next); err != nil {
					break
				}
			}
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "allOf", "anyOf", "oneOf", "not",
			"if", "then", "else", "additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema":
			err = c.walk(member.Value, path, next)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) bind(schema wire.Object, path []string, under string) error {
	name := schema.Text(annotation)
	header := http.CanonicalHeaderKey(paramPrefix + name)
	var problem string
	switch {
	case under != "":
		problem = "lies under " + under + ", where none may be"
	case len(path) == 0:
		problem = "is on the whole schema, not on a property"
	case name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isTokenRune(r) }):
		problem = "is not a header's name"
	case !isPrimitive(schema.Get("type")):
		problem = fmt.Sprintf("is on %.80q, which is not a string, an integer or a boolean", strings.Join(path, "."))
	case c.taken[header]:
		problem = "is used twice"
	default:
		c.taken[header] = true
		c.params = append(c.params, Param{header, slices.Clone(path)})
		return nil
	}
	return fmt.Errorf("%s %.80s %s", annotation, schema.Get(annotation), problem)
}

func isTokenRune(r rune) bool {
	return r > ' ' && r <= '~' && !strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

// isPrimitive reports whether a type is string, integer or boolean. It may also allow null, for which no header is sent.
func isPrimitive(schemaType []byte) bool {
	others := slices.DeleteFunc(wire.Elements(schemaType), func(name []byte) bool { return wire.Text(name) == "null" })
	if len(others) == 1 {
		schemaType = others[0]
	}
	return slices.Contains([]string{"string", "integer", "boolean"}, wire.Text(schemaType))
}

// valueIn returns the raw argument, or nil if it is absent or null.
func (p Param) valueIn(arguments wire.Object) []byte {
	value := arguments.Get(p.Path[0])
	for _, key := range p.Path[1:] {
		value = wire.Members(value).Get(key)
	}
	if string(value) == "null" {
		return nil
	}
	return value
}
