package threat

// This file turns an excerpt of a raw payload into the text that a person would read there.

import (
	"slices"
	"strings"

	"mcpconsole/engine/text"
)

// plainKeys are the names of members whose value speaks for itself.
var plainKeys = []string{"command", "text"}

// readable returns an excerpt of JSON as decoded text, cut to the member that holds the match. The match begins inside a string.
// If that string is itself JSON, nested is true, and its escapes are decoded too.
func (e excerpt) readable(nested bool) excerpt {
	var reachesStart, reachesEnd bool
	e.before, reachesStart = startOfMember(e.before)
	// The match may run from a name into its value, so what follows it may or may not be inside a string.
	pieces := splitAtQuotes(e.match + e.after)
	matchPieces := len(splitAtQuotes(e.match))
	matchTail := len(splitAtQuotes(e.match)[matchPieces-1])
	var out strings.Builder
	matchEnd := 0
	for at, piece := range pieces {
		if at == matchPieces-1 {
			matchEnd = out.Len() + matchTail
		}
		if at%2 == 1 && at >= matchPieces && endsMember(pieces, at) {
			value, _, _ := strings.Cut(strings.NewReplacer("}", ",", "]", ",").Replace(piece), ",")
			out.WriteString(value)
			reachesEnd = true
			break
		}
		if at%2 == 1 && at != matchPieces-1 {
			piece = betweenStrings(piece)
		}
		out.WriteString(piece)
	}
	e.match, e.after = out.String()[:matchEnd], out.String()[matchEnd:]
	e.cutBefore = e.cutBefore && !reachesStart
	e.cutAfter = e.cutAfter && !reachesEnd
	if nested {
		return e.unescaped().unescaped()
	}
	return e.unescaped()
}

// startOfMember returns the end of the JSON text before a match, from the start of the match's member if that is in reach.
func startOfMember(before string) (text string, reached bool) {
	pieces := splitAtQuotes(before)
	last := len(pieces) - 1
	text = pieces[last]
	for at := last - 1; at >= 0; at -= 2 {
		between := pieces[at]
		colon := strings.LastIndexByte(between, ':')
		switch {
		case strings.ContainsAny(between, "{}"), colon >= 0 && strings.Contains(between[colon:], ",") && !strings.Contains(between, "["):
			return text, true
		case colon >= 0 && (at <= 1 || slices.Contains(plainKeys, pieces[at-1])):
			return text, true
		case colon >= 0:
			return pieces[at-1] + ": " + text, true
		case at == 0 || at >= 2 && strings.TrimSpace(pieces[at-2]) == ":":
			// The string before the comma is another member's value, so the match is in a name.
			return text, true
		}
		text = pieces[at-1] + " " + text
	}
	return text, false
}

// endsMember reports whether the piece at an index, which lies between two strings, ends a member of an object.
func endsMember(pieces []string, at int) bool {
	startsName := at+2 < len(pieces) && strings.HasPrefix(strings.TrimSpace(pieces[at+2]), ":")
	return strings.ContainsAny(pieces[at], "}]") || strings.Contains(pieces[at], ",") && (startsName || at+2 >= len(pieces))
}

// betweenStrings returns what stands for the JSON between a name and its value, or between two items of a list.
func betweenStrings(piece string) string {
	if strings.Contains(piece, ":") {
		return ": "
	}
	return " "
}

// splitAtQuotes divides JSON text at the quotes that begin and end its strings.
func splitAtQuotes(text string) (pieces []string) {
	start := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			pieces = append(pieces, text[start:at])
			start = at + 1
		}
	}
	return append(pieces, text[start:])
}

// inNestedJSON reports whether the JSON string around an offset holds JSON text, as many tools' results do.
func inNestedJSON(payload string, at int) bool {
	// A payload may be megabytes of escaped quotes, and each of its findings comes here.
	const maxQuotes = 4096
	for range maxQuotes {
		if at = strings.LastIndexByte(payload[:at], '"'); at < 0 {
			return false
		}
		if backslashes := at - len(strings.TrimRight(payload[:at], `\`)); backslashes%2 == 0 {
			const maxOpening = 80
			opening := string(text.AppendUnescaped(nil, payload[at+1:min(at+maxOpening, len(payload))]))
			inside := strings.TrimLeft(opening, "{[ \t\r\n")
			return strings.HasPrefix(inside, `"`) && strings.ContainsAny(opening[:len(opening)-len(inside)], "{[")
		}
	}
	return true
}
