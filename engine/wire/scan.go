package wire

import (
	"bytes"
)

// A scanner checks JSON and notes where an object's members lie, in one pass and with no copy.
// Libraries do only one or the other, and a result can be megabytes long.
type scanner struct {
	data []byte
	at   int
	// unique refuses an object, at any depth, that has a key twice.
	unique bool
	// body receives the members of the outermost object's params or result.
	body *Object
	// long are the long members of body so far, and longStrings have been found since the last of them.
	long        map[*byte]longMember
	longStrings []keyedSpan
	err         error
}

func (s *scanner) fail(problem string) bool {
	if s.at >= len(s.data) {
		problem = "it ends too soon"
	}
	s.err = Errorf(CodeParse, "not valid JSON: %s at byte %d", problem, s.at)
	return false
}

// next skips white space, and returns the byte that follows, or 0 at the end.
func (s *scanner) next() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			return c
		}
	}
	return 0
}

// document scans all of the data as one value. If that is an object, its members go to into.
func (s *scanner) document(into *Object) error {
	if s.value(0, into) {
		s.next()
		if s.at < len(s.data) {
			s.fail("text follows the value")
		}
	}
	return s.err
}

func (s *scanner) value(depth int, into *Object) bool {
	switch c := s.next(); {
	case c == '"':
		return s.text()
	case (c == '{' || c == '[') && depth >= MaxDepth:
		s.err = Errorf(CodeInvalidRequest, "the message is nested more than %d deep", MaxDepth)
		return false
	case c == '{':
		return s.object(depth+1, into)
	case c == '[':
		return s.array(depth + 1)
	case c == '-' || isDigit(c):
		return s.number()
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if bytes.HasPrefix(s.data[s.at:], []byte(word)) {
			s.at += len(word)
			return true
		}
	}
	return s.fail("a value is missing")
}

func (s *scanner) object(depth int, into *Object) bool {
	s.at++
	if s.next() == '}' {
		s.at++
		return true
	}
	var seen keySet
	for {
		if s.next() != '"' {
			return s.fail("a key is missing")
		}
		start := s.at
		if !s.text() {
			return false
		}
		key := s.data[start+1 : s.at-1]
		if into != nil || s.unique {
			key = unescape(s.data[start:s.at])
			if !seen.add(key) && (s.unique || depth == 1) {
				s.err = Errorf(CodeInvalidRequest, "the key %.80q occurs twice in one object", key)
				return false
			}
		}
		if s.next() != ':' {
			return s.fail("a colon is missing")
		}
		s.at++
		s.next()
		start = s.at
		var inner *Object
		if depth == 1 && (string(key) == "params" || string(key) == "result") {
			inner = s.body
		}
		if !s.value(depth, inner) {
			return false
		}
		if into != nil {
			*into = append(*into, Member{key, s.data[start:s.at:s.at]})
		}
		if s.at-start > longString && s.body != nil {
			s.noteLong(key, start, into == s.body)
		}
		if more, ok := s.separator('}'); !more {
			return ok
		}
	}
}

func (s *scanner) array(depth int) bool {
	s.at++
	if s.next() == ']' {
		s.at++
		return true
	}
	for s.value(depth, nil) {
		if more, ok := s.separator(']'); !more {
			return ok
		}
	}
	return false
}

func (s *scanner) separator(closing byte) (more, ok bool) {
	c := s.next()
	if c != ',' && c != closing {
		return false, s.fail("a comma or " + string(closing) + " is missing")
	}
	s.at++
	return c == ',', true
}

func (s *scanner) number() bool {
	s.accept('-', '-')
	ok := s.accept('0', '0') || s.digits()
	if ok && s.accept('.', '.') {
		ok = s.digits()
	}
	if ok && s.accept('e', 'E') {
		s.accept('+', '-')
		ok = s.digits()
	}
	return ok || s.fail("a digit is missing")
}

func (s *scanner) accept(one, other byte) bool {
	found := s.at < len(s.data) && (s.data[s.at] == one || s.data[s.at] == other)
	if found {
		s.at++
	}
	return found
}

func (s *scanner) digits() bool {
	start := s.at
	for s.at < len(s.data) && isDigit(s.data[s.at]) {
		s.at++
	}
	return s.at > start
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// A keySet holds the keys of one object. It allocates nothing for the few keys of a usual one.
type keySet struct {
	few   [8][]byte
	count int
	many  map[string]struct{}
}

func (k *keySet) add(key []byte) (added bool) {
	for _, seen := range k.few[:k.count] {
		if bytes.Equal(seen, key) {
			return false
		}
	}
	if k.count < len(k.few) {
		k.few[k.count] = key
		k.count++
		return true
	}
	if k.many == nil {
		k.many = map[string]struct{}{}
	}
	before := len(k.many)
	k.many[string(key)] = struct{}{}
	return len(k.many) > before
}
