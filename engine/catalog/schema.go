package catalog

// This file repairs a tool's schemas. It looks only for faults of structure: a full validator would also refuse
// dialects and patterns that clients accept.

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcpconsole/engine/wire"
)

func inputSchemaShape(r *repairer, path string, value []byte) []byte {
	if !wire.IsObject(value) {
		if string(value) != "null" && string(value) != "[]" {
			r.fail(`invalid schema: inputSchema must be an object with "type": "object"`)
		}
		return nil
	}
	value = (&schemaRepairer{}).root(r, path, value)
	schema := wire.Members(value)
	isObject := func(name []byte) bool { return wire.Text(name) == "object" }
	switch types := schema.Get("type"); {
	case isObject(types):
		return value
	case types != nil && !slices.ContainsFunc(wire.Elements(types), isObject):
		r.fail(`invalid schema: inputSchema must be an object with "type": "object"`)
	}
	r.note(`inputSchema is given "type": "object"`)
	return schema.With("type", wire.Quote("object")).JSON()
}

// outputSchemaShape leaves out a schema that it cannot repair, since the tool works without one.
func outputSchemaShape(r *repairer, path string, value []byte) []byte {
	if !wire.IsObject(value) {
		return nil
	}
	var own repairer
	repairing := &schemaRepairer{compiled: value}
	repaired := repairing.root(&own, path, value)
	// A repair may have removed what a reference points to.
	if own.fault == nil && len(own.repairs) > 0 {
		repairing.compiled = repaired
		repaired = repairing.root(&own, path, repaired)
	}
	if own.fault != nil {
		r.note("%v", own.fault)
		return nil
	}
	r.repairs = append(r.repairs, own.repairs...)
	return repaired
}

// A schemaRepairer leaves out a keyword that only describes or narrows a value, and fails if the value's structure is unclear.
type schemaRepairer struct {
	// compiled is the whole schema if clients compile it as they read the list, as the TypeScript SDK does with an outputSchema.
	// Its references and patterns must then be sound too.
	compiled []byte
	// targets remembers which references lead to a schema.
	targets map[string]bool
}

func (s *schemaRepairer) root(r *repairer, path string, value []byte) []byte {
	s.targets = nil
	value = s.schema(r, path, value)
	// Anywhere else true and false are schemas, but clients want an object for each of the top properties.
	asObject := func(r *repairer, path string, property []byte) []byte {
		object, found := map[string]string{"true": `{}`, "false": `{"not":{}}`}[string(property)]
		if !found {
			return property
		}
		r.note("%.200s is %s, so it is made %s", path, property, object)
		return []byte(object)
	}
	return objectOf(fields{"properties": mapOf(asObject)})(r, path, value)
}

func (s *schemaRepairer) schema(r *repairer, path string, value []byte) []byte {
	switch {
	case isBoolean(value):
		return value
	case string(value) == "null" || string(value) == "[]":
		r.note("%.200s is %s, so it is made {}", path, value)
		return []byte("{}")
	case !wire.IsObject(value):
		r.fail("invalid schema: %.200s must be a schema", path)
		return value
	}
	return r.object(path, value, func(keyword string) shape {
		own := s.shapeOf(keyword, path, value)
		if own == nil {
			return nil
		}
		return func(r *repairer, path string, operand []byte) []byte {
			if string(operand) == "null" { // Go and Java write a field that is not set in this way.
				return nil
			}
			return own(r, path, operand)
		}
	})
}

// shapeOf returns nil for a keyword that may hold anything. Its schema and the path to that are given.
func (s *schemaRepairer) shapeOf(keyword, path string, schema []byte) shape {
	switch keyword {
	case "type":
		return typeShape
	case "enum":
		return essential("an array", s.nonEmptyIfCompiled(keepIf(isArray)))
	case "properties", "$defs", "definitions", "dependentSchemas":
		return essential("an object", mapOf(s.schema))
	case "anyOf", "oneOf", "allOf", "prefixItems":
		return essential("an array of schemas", s.nonEmptyIfCompiled(arrayOf(s.schema)))
	case "items":
		return s.items
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains",
		"not", "if", "then", "else":
		return s.schema
	case "required":
		return requiredShape
	case "title", "description", "format", "$schema", "$comment":
		return keepIf(wire.IsString)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return keepIf(isNumber)
	case "uniqueItems":
		return keepIf(isBoolean)
	}
	if s.compiled != nil {
		return s.compiledShapeOf(keyword, path, schema)
	}
	switch keyword {
	case "pattern", "$ref":
		return keepIf(wire.IsString)
	case "patternProperties":
		return mapOf(s.schema)
	}
	return nil
}

func (s *schemaRepairer) compiledShapeOf(keyword, path string, schema []byte) shape {
	switch keyword {
	case "pattern":
		return keepIf(func(value []byte) bool { return wire.IsString(value) && isPortablePattern(wire.Text(value)) })
	case "patternProperties":
		return essential("an object with valid patterns as its keys", func(r *repairer, path string, value []byte) []byte {
			if slices.ContainsFunc(wire.Members(value), func(m wire.Member) bool { return !isPortablePattern(string(m.Key)) }) {
				return nil
			}
			return mapOf(s.schema)(r, path, value)
		})
	case "$ref":
		return keepIf(s.resolves)
	case "nullable":
		types := wire.Members(schema).Get("type")
		hasType := wire.IsString(types) || isArray(types)
		return keepIf(func(value []byte) bool { return hasType && string(value) == "true" })
	case "$id":
		return keepIf(func(value []byte) bool { return path == "outputSchema" && plainID().MatchString(wire.Text(value)) })
	case "id", "$anchor", "$async", "dependencies":
		return keepIf(func([]byte) bool { return false })
	}
	return nil
}

// plainID matches a name or a web address. A compiler may fail to parse any other $id.
var plainID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(https?://)?\w[\w./-]*$`) })

func (s *schemaRepairer) items(r *repairer, path string, value []byte) []byte {
	if isArray(value) {
		return arrayOf(s.schema)(r, path, value)
	}
	return s.schema(r, path, value)
}

func (s *schemaRepairer) nonEmptyIfCompiled(inner shape) shape {
	return func(r *repairer, path string, value []byte) []byte {
		if s.compiled != nil && wire.Elements(value) == nil {
			return nil
		}
		return inner(r, path, value)
	}
}

// essential is the shape of a keyword without which the schema would mean something else.
func essential(what string, inner shape) shape {
	return func(r *repairer, path string, value []byte) []byte {
		repaired := inner(r, path, value)
		if repaired == nil {
			r.fail("invalid schema: %.200s must be %s", path, what)
		}
		return repaired
	}
}

func requiredShape(r *repairer, path string, value []byte) []byte {
	if isBoolean(value) { // An early draft of JSON Schema marked a property in this way.
		return nil
	}
	return essential("an array of names", arrayOf(keepIf(wire.IsString)))(r, path, value)
}

var schemaTypes = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

func typeShape(r *repairer, path string, value []byte) []byte {
	names := [][]byte{value}
	if isArray(value) {
		names = wire.Elements(value)
	}
	for _, name := range names {
		if !slices.Contains(schemaTypes, wire.Text(name)) {
			r.fail("invalid schema: %.200s is %.40s, which is not a JSON Schema type", path, name)
		}
	}
	if names == nil {
		return nil
	}
	return value
}

// resolves reports whether a reference points to a schema within the one that is compiled.
func (s *schemaRepairer) resolves(reference []byte) bool {
	const maxTargets = 1000 // Each costs a pass over the schema.
	pointer, err := url.PathUnescape(wire.Text(reference))
	found, known := s.targets[pointer]
	if known || err != nil || len(s.targets) >= maxTargets {
		return found
	}
	steps := strings.Split(pointer, "/")
	target := s.compiled
	for _, step := range steps[1:] {
		elements := wire.Elements(target)
		if at, err := strconv.Atoi(step); err == nil && 0 <= at && at < len(elements) {
			target = elements[at]
		} else {
			target = wire.Members(target).Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	if s.targets == nil {
		s.targets = map[string]bool{}
	}
	// A schema that is only a reference to itself sends a compiler into a loop.
	isLoop := wire.Members(target).Text("$ref") == wire.Text(reference)
	s.targets[pointer] = steps[0] == "#" && (wire.IsObject(target) || isBoolean(target)) && !isLoop
	return s.targets[pointer]
}

// portableSyntax is the part of the syntax of regular expressions that JavaScript accepts in Unicode mode. In it, no
// character may be escaped needlessly, and a brace or a bracket may not stand for itself.
var portableSyntax = sync.OnceValue(func() *regexp.Regexp {
	const (
		escape = `\\(?:[fnrtv^$\\.*+?()[\]{}|/]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4})`
		set    = `\\(?:[dDsSwW]|[pP]\{[LMNPSZ][a-z]?\})`
		member = `(?:[^\\\]-]|\\-|` + escape + `)`
		class  = `\[\^?-?(?:` + member + `(?:-` + member + `)?|` + set + `)*-?\]`
		atom   = `(?:[^\\[\]{}()*+?|^$]|` + escape + `|` + set + `|` + class + `|\))`
	)
	return regexp.MustCompile(`^(?:` + atom + `(?:(?:[*+?]|\{\d+(?:,\d*)?\})\??)?|\((?:\?(?::|<?[=!]|<[a-zA-Z]\w*>))?|[|^$]|\\[bB])*$`)
})

var beyondGo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\\\|\(\?<?[=!]|\\u([[:xdigit:]]{4})`) })

// isPortablePattern reports whether JavaScript can compile a pattern. It says no to a few rare ones that it could.
func isPortablePattern(pattern string) bool {
	// Go's parser checks the parentheses and the ranges, once the parts that it lacks are spelled in its way.
	_, err := regexp.Compile(beyondGo().ReplaceAllStringFunc(pattern, func(part string) string {
		if code, isEscape := strings.CutPrefix(part, `\u`); isEscape {
			return `\x{` + code + `}`
		} else if part[0] == '(' {
			return "(?:"
		}
		return part
	}))
	return err == nil && portableSyntax().MatchString(pattern)
}
