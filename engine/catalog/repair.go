package catalog

// This file gives definitions the shapes that MCP prescribes. A strict client that meets one odd field refuses the whole
// list, and behind a gateway that list is every server's.

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"mcpconsole/engine/wire"
)

// A repairer notes what it has changed in one definition.
type repairer struct {
	repairs []string
	// fault, if set, is why the definition cannot be repaired.
	fault error
}

// A shape returns a value as it is if it has the shape, or else repaired, or else nil. The path names the value in notes.
type shape func(r *repairer, path string, value []byte) []byte

// fields are the shapes of an object's optional fields. Any other field may hold anything.
type fields map[string]shape

func (r *repairer) note(format string, args ...any) {
	const maxNotes = 8
	if len(r.repairs) < maxNotes {
		r.repairs = append(r.repairs, fmt.Sprintf(format, args...))
	}
}

func (r *repairer) fail(format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf(format, args...)
	}
}

// apply is shape, and notes it if the value has to go.
func (r *repairer) apply(shape shape, path string, value []byte) []byte {
	repaired := shape(r, path, value)
	if repaired == nil {
		r.note("%.200s cannot be %.40s, so it is left out", path, value)
	}
	return repaired
}

// object repairs each member with the shape that shapeOf gives for its key, if any. A sound object keeps its bytes.
func (r *repairer) object(path string, value []byte, shapeOf func(key string) shape) []byte {
	members := wire.Members(value)
	if members == nil {
		if wire.IsObject(value) {
			// Some clients read the first of the two and some the last, so they might not see what was checked.
			r.fail("%.200s has a key twice", cmp.Or(path, "it"))
		}
		return nil
	}
	kept := make(wire.Object, 0, len(members))
	changed := false
	for _, member := range members {
		if shape := shapeOf(string(member.Key)); shape != nil {
			repaired := r.apply(shape, join(path, string(member.Key)), member.Value)
			changed = changed || !bytes.Equal(repaired, member.Value)
			member.Value = repaired
		}
		if member.Value != nil {
			kept = append(kept, member)
		}
	}
	if !changed {
		return value
	}
	return kept.JSON()
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// objectOf is the shape of an object that is of no use without the required fields.
func objectOf(known fields, required ...string) shape {
	return func(r *repairer, path string, value []byte) []byte {
		value = r.object(path, value, func(key string) shape { return known[key] })
		if slices.ContainsFunc(required, func(key string) bool { return wire.Members(value).Get(key) == nil }) {
			return nil
		}
		return value
	}
}

func mapOf(element shape) shape {
	return func(r *repairer, path string, value []byte) []byte {
		// PHP and Lua write an empty map as an empty list.
		if isArray(value) && wire.Elements(value) == nil {
			r.note("%.200s is [], so it is made {}", path)
			return []byte("{}")
		}
		return r.object(path, value, func(string) shape { return element })
	}
}

func arrayOf(element shape) shape {
	return func(r *repairer, path string, value []byte) []byte {
		if !isArray(value) {
			return nil
		}
		elements := wire.Elements(value)
		var kept [][]byte
		for at, raw := range elements {
			if repaired := r.apply(element, fmt.Sprintf("%s[%d]", path, at), raw); repaired != nil {
				kept = append(kept, repaired)
			}
		}
		if slices.EqualFunc(kept, elements, bytes.Equal) {
			return value
		}
		return wire.Array(kept)
	}
}

// keepIf is the shape of the values that pass a test. No value is converted, so "true" never becomes a promise to only read.
func keepIf(test func(value []byte) bool) shape {
	return func(_ *repairer, _ string, value []byte) []byte {
		if !test(value) {
			return nil
		}
		return value
	}
}

func oneOf(words ...string) shape {
	return keepIf(func(value []byte) bool { return slices.Contains(words, wire.Text(value)) })
}

func isArray(value []byte) bool   { return len(value) > 0 && value[0] == '[' }
func isBoolean(value []byte) bool { return string(value) == "true" || string(value) == "false" }

func isNumber(value []byte) bool {
	_, err := strconv.ParseFloat(string(value), 64)
	return err == nil
}

func isCount(value []byte) bool {
	_, err := strconv.ParseUint(string(value), 10, 53)
	return err == nil
}

func isPriority(value []byte) bool {
	number, err := strconv.ParseFloat(string(value), 64)
	return err == nil && 0 <= number && number <= 1
}

// timestamp is stricter than Go's parser, which also takes a comma before the fraction and an hour of one digit.
var timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\d-]{10}T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
})

func isTimestamp(value []byte) bool {
	_, err := time.Parse(time.RFC3339, wire.Text(value))
	return err == nil && timestamp().MatchString(wire.Text(value))
}

// protocolShapes are those of the entries of each list, and of the two parts of a handshake.
type protocolShapes struct {
	entries                [wire.ListKinds]shape
	identity, capabilities shape
}

var shapes = sync.OnceValue(func() (all protocolShapes) {
	text, flag, anyObject := keepIf(wire.IsString), keepIf(isBoolean), keepIf(wire.IsObject)
	icon := objectOf(fields{"src": text, "mimeType": text, "sizes": arrayOf(text), "theme": oneOf("light", "dark")}, "src")
	named := func(own fields) shape {
		own["name"], own["title"], own["description"] = text, text, text
		own["icons"] = arrayOf(icon)
		own["_meta"] = anyObject
		return objectOf(own)
	}
	annotations := objectOf(fields{
		"audience": arrayOf(oneOf("user", "assistant")), "priority": keepIf(isPriority), "lastModified": keepIf(isTimestamp),
	})
	all.entries[wire.Tools] = named(fields{
		"inputSchema": inputSchemaShape, "outputSchema": outputSchemaShape,
		"annotations": objectOf(fields{
			"title": text, "readOnlyHint": flag, "destructiveHint": flag, "idempotentHint": flag, "openWorldHint": flag,
		}),
		"execution": objectOf(fields{"taskSupport": oneOf("required", "optional", "forbidden")}),
	})
	argument := objectOf(fields{"name": text, "title": text, "description": text, "required": flag}, "name")
	all.entries[wire.Prompts] = named(fields{"arguments": arrayOf(argument)})
	all.entries[wire.Resources] = named(fields{"mimeType": text, "size": keepIf(isCount), "annotations": annotations})
	all.entries[wire.Templates] = named(fields{"mimeType": text, "annotations": annotations})

	all.identity = named(fields{"version": text, "websiteUrl": text})
	list := capability(fields{"listChanged": flag, "subscribe": flag})
	offered := capability(nil)
	all.capabilities = objectOf(fields{
		"tools": list, "prompts": list, "resources": list, "logging": offered, "completions": offered,
		"experimental": mapOf(offered), "extensions": mapOf(offered),
		"tasks": capability(fields{"list": offered, "cancel": offered, "requests": mapOf(mapOf(offered))}),
	})
	return all
})

// capability is the shape of an object that says by its presence that something is offered.
func capability(known fields) shape {
	return func(r *repairer, path string, value []byte) []byte {
		if string(value) == "true" || isArray(value) {
			r.note("%.200s is %.40s, so it is made {}", path, value)
			return []byte("{}")
		}
		return objectOf(known)(r, path, value)
	}
}

// repair returns a definition as clients are to see it, with notes of what was changed, or says why that cannot be done.
func repair(kind wire.ListKind, definition []byte) (repaired []byte, repairs []string, fault error) {
	var r repairer
	repaired = shapes().entries[kind](&r, "", r.portable(definition))
	entry := wire.Members(repaired)
	switch {
	case entry == nil:
		return nil, nil, r.fault
	case kind == wire.Tools && entry.Get("inputSchema") == nil:
		r.note("it has no inputSchema, so it is given one that takes any arguments")
		repaired = entry.With("inputSchema", []byte(`{"type":"object"}`)).JSON()
	case entry.Get("name") == nil:
		r.note("it has no name, so it is named by its address")
		repaired = entry.With("name", entry.Get(wire.Lists[kind].Key)).JSON()
	}
	return repaired, r.repairs, r.fault
}

// RepairInfo returns what a server says of itself as clients are to see it, with notes of what was changed.
func RepairInfo(info wire.ServerInfo) (wire.ServerInfo, []string) {
	var r repairer
	info.Identity = wire.Members(shapes().identity(&r, "serverInfo", r.portable(info.Identity.JSON())))
	info.Capabilities = wire.Members(shapes().capabilities(&r, "capabilities", r.portable(info.Capabilities.JSON())))
	return info, r.repairs
}
