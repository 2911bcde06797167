package record

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpconsole/engine/text"
)

// JSONContainsFold reports whether word occurs, in any case, in the text that JSON stands for. Clients differ in what they escape.
func JSONContainsFold(source, word string) bool {
	// Most searches need no decoding, since a word that no escape can spell a part of must be in the source as it is.
	if !strings.ContainsAny(word, text.JSONEscaped) && !ContainsFold(source, word) && !strings.Contains(source, `\u`) {
		return false
	}
	return ContainsFold(string(text.AppendUnescaped(make([]byte, 0, len(source)), source)), word)
}

// ContainsFold reports whether word occurs in s, in any case. It allocates nothing.
func ContainsFold(s, word string) bool {
	if word == "" {
		return true
	}
	first, _ := utf8.DecodeRuneInString(word)
	// SimpleFold cycles through the cases of the first letter, and s is searched for each.
	for r := first; ; {
		if containsFoldFrom(s, word, r) {
			return true
		}
		if r = unicode.SimpleFold(r); r == first {
			return false
		}
	}
}

// containsFoldFrom reports whether word occurs in s, in any case, at a place where s has the letter first.
func containsFoldFrom(s, word string, first rune) bool {
	last := len(word) - 1
	for {
		i := strings.IndexRune(s, first)
		if i < 0 || len(s)-i < len(word) {
			return false
		}
		if found := s[i : i+len(word)]; mayEqualFold(found[last], word[last]) && strings.EqualFold(found, word) {
			return true
		}
		s = s[i+1:]
	}
}

// mayEqualFold is a quick test that spares most calls of strings.EqualFold. It is false only if the bytes differ in every case.
func mayEqualFold(a, b byte) bool { return a|0x20 == b|0x20 || b >= utf8.RuneSelf }
