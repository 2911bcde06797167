package text

import (
	"fmt"
	"strings"
	"unicode/utf16"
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
