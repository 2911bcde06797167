package text

import "strings"

const ellipsis = "…"

// CloseJSON ends the string in which JSON text was cut short with an ellipsis, so that a lenient parser can read that string too.
// It leaves brackets open, and returns any other text as it is.
func CloseJSON(source string) string {
	cut, isCut := strings.CutSuffix(source, ellipsis)
	if !isCut {
		return source
	}
	inString := false
	for at := 0; at < len(cut); at++ {
		switch cut[at] {
		case '"':
			inString = !inString
		case '\\':
			length := len(`\n`)
			if strings.HasPrefix(cut[at:], `\u`) {
				length = len(`\u0000`)
			}
			if at+length > len(cut) {
				cut = cut[:at]
			}
			at += length - 1
		}
	}
	if inString {
		return cut + ellipsis + `"`
	}
	return cut
}

// Ends returns s if it has at most limit bytes, and otherwise about as many from its start and its end, with an ellipsis between.
func Ends(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit/2], "") + ellipsis + strings.ToValidUTF8(s[len(s)-limit/2:], "")
}
