package threat

import (
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions in this file read a text one character at a time, and take a JSON escape
// as the character that it stands for. JSON nested in a JSON string differs only in having
// more backslashes. A run of backslashes therefore counts as one, so that plain text and
// JSON at any depth give the same characters.

const (
	// noChar is the character before the start of a text and after its end.
	noChar = -1
	// maxBackslashes limits a run that counts as one, so that reading a text of nothing but backslashes takes linear time.
	maxBackslashes = 32
)

// charAt returns the character that starts at i, and where it ends.
func charAt(text string, i int) (r rune, end int) {
	switch {
	case i >= len(text):
		return noChar, i
	case text[i] >= utf8.RuneSelf:
		r, size := utf8.DecodeRuneInString(text[i:])
		return r, i + size
	case text[i] != '\\':
		return rune(text[i]), i + 1
	}
	for limit := min(len(text), i+maxBackslashes); i < limit && text[i] == '\\'; {
		i++
	}
	r, size := escaped(text[i:])
	if utf16.IsSurrogate(r) && r < 0xDC00 {
		rest := strings.TrimLeft(text[i+size:min(len(text), i+size+maxBackslashes)], `\`)
		if low, _ := escaped(rest); utf16.IsSurrogate(low) && low >= 0xDC00 {
			_, end = charAt(text, i+size)
			return utf16.DecodeRune(r, low), end
		}
	}
	return r, i + size
}

// escaped decodes the escape whose backslash comes just before rest, and returns how many bytes
// of rest it takes. If rest starts no escape, the character is the backslash itself.
func escaped(rest string) (r rune, size int) {
	if rest == "" {
		return '\\', 0
	}
	switch rest[0] {
	case 'n':
		return '\n', 1
	case 't':
		return '\t', 1
	case 'r':
		return '\r', 1
	case '"', '/':
		return rune(rest[0]), 1
	case 'u':
		var code [2]byte
		if len(rest) >= 5 {
			if _, err := hex.Decode(code[:], []byte(rest[1:5])); err == nil {
				return rune(code[0])<<8 | rune(code[1]), 5
			}
		}
	}
	return '\\', 0
}

// asciiEscape returns the character of the escape \u00XX at the start of text, or noChar. It is a quick charAt for the
// prefilter, which meets such escapes by the thousand because Go's JSON encoder writes <, > and & so.
func asciiEscape(text string) rune {
	if len(text) < len(`\u0000`) || text[:4] != `\u00` {
		return noChar
	}
	// A letter's low four bits are 9 less than its value as a hexadecimal digit.
	return rune(text[4]&15)<<4 | rune(text[5]&15+text[5]>>6*9)
}

// charBefore returns the character that ends at i, and where it starts.
func charBefore(text string, i int) (r rune, start int) {
	if i <= 0 {
		return noChar, 0
	}
	if i >= 6 && text[i-1] < utf8.RuneSelf && text[i-1] != '\\' && text[i-2] != '\\' && text[i-6] != '\\' {
		return rune(text[i-1]), i - 1
	}
	for _, size := range [...]int{0, 1, 5} {
		if start = i - size - 1; start < 0 || text[start] != '\\' {
			continue
		}
		if r, n := escaped(text[start+1 : i]); n == size {
			for limit := max(0, start-maxBackslashes+1); start > limit && text[start-1] == '\\'; {
				start--
			}
			if utf16.IsSurrogate(r) && r >= 0xDC00 && start >= 6 {
				if high, _ := escaped(text[start-5 : start]); utf16.IsSurrogate(high) && high < 0xDC00 {
					_, start = charBefore(text, start)
					r = utf16.DecodeRune(high, r)
				}
			}
			return r, start
		}
	}
	r, size := utf8.DecodeLastRuneInString(text[:i])
	return r, i - size
}

// A class is a set of ASCII characters.
type class [2]uint64

func classOf(members string) class { return class{}.with(members) }

func (c class) with(members string) class {
	for _, b := range []byte(members) {
		c[b>>6] |= 1 << (b & 63)
	}
	return c
}

func oneOf(members string, r rune) bool {
	return uint32(r) < utf8.RuneSelf && strings.IndexByte(members, byte(r)) >= 0
}

func (c class) has(r rune) bool { return uint32(r) < utf8.RuneSelf && c[r>>6]>>(r&63)&1 != 0 }

const (
	digitChars = "0123456789"
	lowerChars = "abcdefghijklmnopqrstuvwxyz"
	upperChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnumChars = digitChars + lowerChars + upperChars
)

var (
	digits      = classOf(digitChars)
	uppers      = classOf(upperChars)
	letters     = classOf(lowerChars + upperChars)
	alnums      = classOf(alnumChars)
	wordChars   = classOf(alnumChars + "_")
	tokenChars  = classOf(alnumChars + "_-")
	base64Chars = classOf(alnumChars + "+/=")
	blanks      = classOf(" \t")
	spaces      = classOf(" \t\r\n")
	quotes      = classOf(`"'`)
)

func lower(r rune) rune {
	if uppers.has(r) {
		return r + 'a' - 'A'
	}
	return r
}
