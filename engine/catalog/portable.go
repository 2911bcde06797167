package catalog

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth keeps a list within the 128 levels that the JSON parser of Rust's clients reads.
const maxDepth = 120

// portable repairs the JSON that some parsers refuse wherever it stands: bytes that are not UTF-8, half of a surrogate
// pair, which is left when a description is cut in an emoji, and a number that is too large for a float.
func (r *repairer) portable(value []byte) []byte {
	const replacement = `\ufffd`
	if !utf8.Valid(value) {
		r.note("bytes that are not UTF-8 are replaced")
		value = bytes.ToValidUTF8(value, []byte(string(utf8.RuneError)))
	}
	var out []byte
	copied, depth := 0, 0
	inString := false
	replace := func(from, to int, with string) {
		out = append(append(out, value[copied:from]...), with...)
		copied = to
	}
	for at := 0; at < len(value); at++ {
		switch c := value[at]; {
		case c == '"':
			inString = !inString
		case c == '\\' && utf16.DecodeRune(escapeAt(value, at), escapeAt(value, at+len(replacement))) != utf8.RuneError:
			at += 2*len(replacement) - 1
		case c == '\\':
			if utf16.IsSurrogate(escapeAt(value, at)) {
				r.note("half of a surrogate pair is replaced")
				replace(at, at+len(replacement), replacement)
			}
			at++
		case inString:
		case c == '{' || c == '[':
			depth++
			if depth > maxDepth {
				r.fail("it is nested more than %d deep", maxDepth)
				return []byte("{}")
			}
		case c == '}' || c == ']':
			depth--
		case '0' <= c && c <= '9':
			end := len(value) - len(bytes.TrimLeft(value[at:], "0123456789.eE+-"))
			if !isNumber(value[at:end]) {
				r.note("the number %.40s is too large, so it is made 1e308", value[at:end])
				replace(at, end, "1e308")
			}
			at = end - 1
		}
	}
	if out == nil {
		return value
	}
	return append(out, value[copied:]...)
}

// escapeAt returns the code of the \u escape at an offset, or 0 if none is there.
func escapeAt(value []byte, at int) rune {
	if at+len(`\u0000`) > len(value) || value[at] != '\\' || value[at+1] != 'u' {
		return 0
	}
	code, _ := strconv.ParseUint(string(value[at+2:at+6]), 16, 16) // The JSON is valid.
	return rune(code)
}
