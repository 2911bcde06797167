package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// A Member is a decoded key with its value as it was sent.
type Member struct{ Key, Value []byte }

// An Object is a JSON object whose values stay raw. With and Without return
// copies, so an Object may be shared.
type Object []Member

// Members splits a JSON object. It returns nil for anything else.
func Members(raw []byte) Object {
	if !IsObject(raw) {
		return nil
	}
	object := make(Object, 0, 4)
	if (&scanner{data: raw}).document(&object) != nil {
		return nil
	}
	return object
}

// Elements splits a JSON array. It returns nil for anything else.
func Elements(raw []byte) (elements [][]byte) {
	s := scanner{data: raw}
	if s.next() != '[' {
		return nil
	}
	s.at++
	for more := s.next() != ']'; more; {
		s.next()
		start := s.at
		if !s.value(0, nil) {
			return nil
		}
		elements = append(elements, raw[start:s.at:s.at])
		more, _ = s.separator(']')
		if s.err != nil {
			return nil
		}
	}
	return elements
}

// Get returns the value under exactly this key, or nil.
func (o Object) Get(key string) []byte {
	if at := o.index(key); at >= 0 {
		return o[at].Value
	}
	return nil
}

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(m Member) bool { return string(m.Key) == key })
}

// Text returns the string under the key, or "" if there is none.
func (o Object) Text(key string) string { return Text(o.Get(key)) }

// True reports whether the value under the key is true.
func (o Object) True(key string) bool { return string(o.Get(key)) == "true" }

// Number returns the number under the key, and whether there is one.
func (o Object) Number(key string) (float64, bool) {
	value := o.Get(key)
	if value == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(value), 64)
	return number, err == nil
}

// Object returns the members of the object under the key.
func (o Object) Object(key string) Object { return Members(o.Get(key)) }

// With returns o with the key set to a raw value.
func (o Object) With(key string, value []byte) Object {
	changed := append(make(Object, 0, len(o)+1), o...)
	if at := o.index(key); at >= 0 {
		changed[at].Value = value
		return changed
	}
	return append(changed, Member{[]byte(key), value})
}

// Default returns o with the key set, unless it is set already.
func (o Object) Default(key string, value []byte) Object {
	if o.index(key) >= 0 {
		return o
	}
	return o.With(key, value)
}

// Without returns o without the keys.
func (o Object) Without(keys ...string) Object {
	for _, key := range keys {
		if at := o.index(key); at >= 0 {
			o = slices.Concat(o[:at], o[at+1:])
		}
	}
	return o
}

// JSON encodes the object.
func (o Object) JSON() []byte { return o.appendTo(make([]byte, 0, o.size())) }

func (o Object) size() int {
	size := len("{}")
	for _, m := range o {
		size += len(m.Key) + len(`"":,`) + len(m.Value)
	}
	return size
}

func (o Object) appendTo(out []byte) []byte {
	out = append(out, '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendKey(out, m.Key), m.Value...)
	}
	return append(out, '}')
}

func appendKey(out, key []byte) []byte { return append(appendString(out, key), ':') }

func appendString[S string | []byte](out []byte, s S) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(out, Encode(string(s))...)
		}
	}
	return append(append(append(out, '"'), s...), '"')
}

// Array encodes raw values as an array.
func Array(elements [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}

// IsObject reports whether a raw value is an object.
func IsObject(raw []byte) bool { return len(raw) > 0 && raw[0] == '{' }

// IsString reports whether a raw value is a string.
func IsString(raw []byte) bool { return len(raw) > 1 && raw[0] == '"' }

// Text decodes a raw string. It returns "" for anything else.
func Text(raw []byte) string {
	if !IsString(raw) {
		return ""
	}
	return string(unescape(raw))
}

func unescape(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	return []byte(gjson.ParseBytes(quoted).Str)
}

// Quote encodes a string.
func Quote(s string) []byte { return appendString(make([]byte, 0, len(s)+2), s) }

// Encode encodes a value that this program built. It panics if the value cannot be encoded, which is a bug.
func Encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Fields is a small JSON object that this program builds.
type Fields map[string]any

// Object encodes the fields.
func (f Fields) Object() Object { return Members(Encode(f)) }
