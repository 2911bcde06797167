package catalog

// This file finds what is wrong with a result. Package upstream has already repaired the faults whose meaning is clear.

import (
	"fmt"
	"slices"
	"strconv"

	"mcpconsole/engine/wire"
)

// maxViolations bounds those that are told of one result.
const maxViolations = 5

// violations are the ways in which one result breaks the protocol, in words.
type violations []string

func (v *violations) add(format string, values ...any) {
	if len(*v) < maxViolations {
		*v = append(*v, fmt.Sprintf(format, values...))
	}
}

// Violations says how the result of a tool, a resource or a prompt breaks the protocol. It takes time in proportion to the result.
func Violations(method string, result wire.Object, modern bool) []string {
	var v violations
	switch method {
	case wire.MethodCallTool:
		if !wire.IsOneText(result.Get("content")) {
			v.inList(result, "content", v.inBlock)
		}
		// The legacy era allows only an object.
		if structured := result.Get("structuredContent"); structured != nil && !modern && !wire.IsObject(structured) {
			v.add("structuredContent must be an object")
		}
	case wire.MethodRead:
		v.inList(result, "contents", v.inResource)
	case wire.MethodGetPrompt:
		v.inList(result, "messages", v.inMessage)
	}
	if meta := result.Get("_meta"); meta != nil && !wire.IsObject(meta) {
		v.add("_meta must be an object")
	}
	return v
}

func (v *violations) inList(result wire.Object, key string, check func(place string, raw []byte)) {
	switch list := result.Get(key); {
	case list == nil:
		v.add("%s is missing", key)
	case list[0] != '[':
		v.add("%s must be an array", key)
	default:
		for at, element := range wire.Elements(list) {
			check(key+"["+strconv.Itoa(at)+"]", element)
		}
	}
}

// object returns nil, and says why, unless raw is an object.
func (v *violations) object(place string, raw []byte) wire.Object {
	switch {
	case raw == nil:
		v.add("%s is missing", place)
	case !wire.IsObject(raw):
		v.add("%s must be an object", place)
	default:
		return wire.Members(raw)
	}
	return nil
}

// strings reports whether the object has a string for each key.
func (v *violations) strings(place string, object wire.Object, keys ...string) (sound bool) {
	sound = true
	for _, key := range keys {
		if value := object.Get(key); value == nil {
			v.add("%s.%s is missing", place, key)
		} else if !wire.IsString(value) {
			v.add("%s.%s must be a string", place, key)
		} else {
			continue
		}
		sound = false
	}
	return sound
}

// inBase64 has the characters of base64. A backslash begins an escaped slash or line break, which decoders accept.
var inBase64 = func() (set [256]bool) {
	for _, c := range []byte(`ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\ `) {
		set[c] = true
	}
	return set
}()

func (v *violations) base64(place string, object wire.Object, key string) {
	if !v.strings(place, object, key) {
		return
	}
	value := object.Get(key)
	if slices.ContainsFunc(value[1:len(value)-1], func(c byte) bool { return !inBase64[c] }) {
		v.add("%s.%s must be base64, with no data: prefix", place, key)
	}
}

func (v *violations) inBlock(place string, raw []byte) {
	block := v.object(place, raw)
	if block == nil || !v.strings(place, block, "type") {
		return
	}
	switch kind := block.Text("type"); kind {
	case "text":
		v.strings(place, block, "text")
	case "image", "audio":
		v.base64(place, block, "data")
		v.strings(place, block, "mimeType")
	case "resource_link":
		v.strings(place, block, "uri", "name")
	case "resource":
		v.inResource(place+".resource", block.Get("resource"))
	default:
		v.add("%s has the unknown type %.40q, which must be text, image, audio, resource or resource_link", place, kind)
	}
	if annotations := block.Get("annotations"); annotations != nil {
		v.inAnnotations(place+".annotations", v.object(place+".annotations", annotations))
	}
}

func (v *violations) inAnnotations(place string, annotations wire.Object) {
	priority, isNumber := annotations.Number("priority")
	if annotations.Get("priority") != nil && (!isNumber || priority < 0 || priority > 1) {
		v.add("%s.priority must be a number from 0 to 1", place)
	}
	isNoRole := func(raw []byte) bool { return !isRole(wire.Text(raw)) }
	audience := annotations.Get("audience")
	if audience != nil && (audience[0] != '[' || slices.ContainsFunc(wire.Elements(audience), isNoRole)) {
		v.add(`%s.audience must be an array of "user" and "assistant"`, place)
	}
}

func isRole(name string) bool { return name == "user" || name == "assistant" }

func (v *violations) inResource(place string, raw []byte) {
	resource := v.object(place, raw)
	if resource == nil {
		return
	}
	v.strings(place, resource, "uri")
	if resource.Get("mimeType") != nil {
		v.strings(place, resource, "mimeType")
	}
	switch {
	case resource.Get("text") != nil:
		v.strings(place, resource, "text")
	case resource.Get("blob") != nil:
		v.base64(place, resource, "blob")
	default:
		v.add("%s has neither text nor blob", place)
	}
}

func (v *violations) inMessage(place string, raw []byte) {
	message := v.object(place, raw)
	if message == nil {
		return
	}
	if v.strings(place, message, "role") && !isRole(message.Text("role")) {
		v.add(`%s.role is %.40q, which must be "user" or "assistant"`, place, message.Text("role"))
	}
	v.inBlock(place+".content", message.Get("content"))
}
