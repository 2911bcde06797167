package wire

import "slices"

// longText is the size from which a text is left out of an outline.
const longText = 1 << 10

// A span is a range of bytes.
type span struct{ from, to int }

// An outline is a value of a frame's body, with a copy in which the long texts are empty.
type outline struct{ value, short []byte }

// Outline returns the body with every long string under the key "text" made empty, except in members that were replaced since
// the frame was parsed. A check of a result's structure finds the same in it as in the body, and need not read megabytes again.
func (f *Frame) Outline() Object {
	if f.outlines == nil {
		return f.Body
	}
	body := slices.Clone(f.Body)
	for at, member := range body {
		for _, o := range f.outlines {
			if len(member.Value) == len(o.value) && &member.Value[0] == &o.value[0] {
				body[at].Value = o.short
			}
		}
	}
	return body
}

// noteLong is told of each long value of a frame once it has been scanned, so of those inside a member before that member.
func (s *scanner) noteLong(key []byte, start int, inBody bool) {
	if string(key) == "text" && s.data[start] == '"' {
		s.longTexts = append(s.longTexts, span{start + 1, s.at - 1})
	}
	if !inBody || s.longTexts == nil {
		return
	}
	o := outline{value: s.data[start:s.at]}
	for _, text := range s.longTexts {
		if text.from > start { // An earlier one is from a member of the envelope.
			o.short = append(o.short, s.data[start:text.from]...)
			start = text.to
		}
	}
	o.short = append(o.short, s.data[start:s.at]...)
	s.outlines = append(s.outlines, o)
	s.longTexts = nil
}
