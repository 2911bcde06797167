package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// VisibleJSON writes each hidden character in valid JSON as a \u escape, so that the JSON
// keeps its value and is safe to print or paste. The white space between tokens stays.
func VisibleJSON(source string) string {
	var out strings.Builder
	for _, r := range source {
		// A character below the space is white space here, because valid JSON has none in a string.
		if r < ' ' || !Hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// JSONEscaped holds the characters that JSON can escape with a backslash and one letter, and jsonEscapeLetters those letters.
const (
	JSONEscaped       = "\"\\/\b\f\n\r\t"
	jsonEscapeLetters = `"\/bfnrt`
)

// AppendUnescaped appends JSON with one level of escapes undone. No decoder can do that, since the JSON may be cut anywhere.
// A backslash that begins no escape stays.
func AppendUnescaped(out []byte, source string) []byte {
	for {
		at := strings.IndexByte(source, '\\')
		if at < 0 {
			return append(out, source...)
		}
		r, size := leadingEscape(source[at:])
		out = utf8.AppendRune(append(out, source[:at]...), r)
		source = source[at+size:]
	}
}

func leadingEscape(s string) (r rune, size int) {
	const unitSize = len(`\u0000`)
	if unit, ok := leadingUnit(s); ok {
		low, _ := leadingUnit(s[unitSize:])
		if pair := utf16.DecodeRune(unit, low); pair != utf8.RuneError {
			return pair, 2 * unitSize
		}
		return unit, unitSize
	}
	if len(s) > 1 {
		if at := strings.IndexByte(jsonEscapeLetters, s[1]); at >= 0 {
			return rune(JSONEscaped[at]), 2
		}
	}
	return '\\', 1
}

// leadingUnit reads the UTF-16 code unit of an escape such as \u00e9.
func leadingUnit(s string) (unit rune, ok bool) {
	digits, ok := strings.CutPrefix(s, `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(n), err == nil
}
