package wire

import "slices"

// longString is the size from which a string can be left out of an outline.
const longString = 1 << 10

// A longMember is a member of a frame's body that holds long strings.
type longMember struct {
	value   []byte
	start   int // of the value in the frame
	strings []keyedSpan
}

// A keyedSpan is where in a frame the inside of a string lies, with the key that the string is under.
type keyedSpan struct {
	key      []byte
	from, to int
}

// Outline returns the body with the long strings under some keys made empty, except in members that were replaced since the
// frame was parsed. A check of a result's structure finds the same in it as in the body, and need not read megabytes again.
func (f *Frame) Outline(keys ...string) Object {
	if f.long == nil {
		return f.Body
	}
	body := slices.Clone(f.Body)
	for at, member := range body {
		if len(member.Value) <= longString {
			continue
		}
		if long := f.long[&member.Value[0]]; len(long.value) == len(member.Value) {
			body[at].Value = long.without(keys)
		}
	}
	return body
}

func (m longMember) without(keys []string) (short []byte) {
	done := 0
	for _, s := range m.strings {
		if slices.Contains(keys, string(s.key)) {
			short = append(short, m.value[done:s.from-m.start]...)
			done = s.to - m.start
		}
	}
	if short == nil {
		return m.value
	}
	return append(short, m.value[done:]...)
}

// noteLong is told of each long value of a frame once it has been scanned, and so of those inside a member before that member.
func (s *scanner) noteLong(key []byte, start int, inBody bool) {
	if s.data[start] == '"' {
		s.longStrings = append(s.longStrings, keyedSpan{key, start + 1, s.at - 1})
	}
	if inBody {
		inside := slices.DeleteFunc(s.longStrings, func(span keyedSpan) bool { return span.from < start })
		if s.long == nil {
			s.long = map[*byte]longMember{}
		}
		s.long[&s.data[start]] = longMember{s.data[start:s.at], start, inside}
		s.longStrings = nil
	}
}
