package bash

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An escapeStyle is one of the places where bash reads backslash escapes. Each has slightly different rules.
type escapeStyle int

const (
	inDollarQuotes escapeStyle = iota
	inFormat
	inEcho
	// inArgument is the argument of printf's %b.
	inArgument
)

// Each of escapeLetters stands for the character at the same place in escapedCharacters.
const (
	escapeLetters     = `abEefnrtv\`
	escapedCharacters = "\a\b\x1b\x1b\f\n\r\t\v\\"
)

// unescape replaces the backslash escapes of text. Stops is true if \c ends all output there.
func unescape(text string, style escapeStyle) (plain string, stops bool) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found || strings.HasPrefix(rest, "c") && (style == inEcho || style == inArgument) {
			return out.String(), found
		}
		value, length := readEscape(rest, style)
		out.WriteString(value)
		text = rest[length:]
	}
}

// readEscape reads what follows a backslash, and returns its value and its length.
func readEscape(text string, style escapeStyle) (value string, length int) {
	number := func(start, maxDigits, base int) (n uint64, end int) {
		for end = start; end < min(len(text), start+maxDigits); end++ {
			digit, err := strconv.ParseUint(text[end:end+1], base, 8)
			if err != nil {
				break
			}
			n = n*uint64(base) + digit
		}
		return n, end
	}
	if text == "" {
		return `\`, 0
	}
	inOutput := style == inEcho || style == inArgument
	switch letter := text[0]; {
	case strings.IndexByte(escapeLetters, letter) >= 0:
		return string(escapedCharacters[strings.IndexByte(escapeLetters, letter)]), 1
	case strings.IndexByte(`'"?`, letter) >= 0 && !inOutput:
		return text[:1], 1
	case letter == '0' && inOutput:
		n, end := number(1, 3, 8)
		return string([]byte{byte(n)}), end
	case letter >= '0' && letter <= '7' && style != inEcho:
		n, end := number(0, 3, 8)
		return string([]byte{byte(n)}), end
	case letter == 'x':
		if n, end := number(1, 2, 16); end > 1 {
			return string([]byte{byte(n)}), end
		}
	case letter == 'u', letter == 'U':
		if n, end := number(1, 4<<strings.IndexByte("uU", letter), 16); end > 1 {
			return string(rune(n)), end
		}
	case style == inDollarQuotes && strings.HasPrefix(text, "c?"):
		return "\x7f", 2
	case style == inDollarQuotes && strings.HasPrefix(text, `c\\`):
		return "\x1c", 3
	case style == inDollarQuotes && letter == 'c' && len(text) > 1:
		return string(text[1] & 0x1f), 2
	}
	return `\`, 0
}

// Echo returns what echo prints.
func Echo(args []string) string {
	end := "\n"
	escapes := false
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		for _, flag := range args[0][1:] {
			if flag == 'n' {
				end = ""
			} else {
				escapes = flag == 'e'
			}
		}
		args = args[1:]
	}
	if !escapes {
		return strings.Join(args, " ") + end
	}
	words := make([]string, len(args))
	for i, arg := range args {
		var stops bool
		if words[i], stops = unescape(arg, inEcho); stops {
			return strings.Join(words[:i+1], " ")
		}
	}
	return strings.Join(words, " ") + end
}

// Quote returns what ${name@Q} gives for a value.
func Quote(value string) string {
	switch {
	case !isPrintable(value):
		return dollarQuote(value)
	case value == "'":
		return `\'`
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// backslashQuote returns what printf's %q gives for a value.
func backslashQuote(value string) string {
	if value == "" || !isPrintable(value) {
		return Quote(value)
	}
	var out strings.Builder
	for i, char := range value {
		startsPath := i == 0 || value[i-1] == '=' || value[i-1] == ':'
		if strings.ContainsRune(" '\"\\|&;()<>!{}*[?]^$`,", char) || char == '#' && i == 0 || char == '~' && startsPath {
			out.WriteByte('\\')
		}
		out.WriteRune(char)
	}
	return out.String()
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func dollarQuote(value string) string {
	var out strings.Builder
	for value != "" {
		_, size := utf8.DecodeRuneInString(value)
		switch char := value[:size]; {
		case char == "'":
			out.WriteString(`\'`)
		case strings.Contains(escapedCharacters, char):
			out.WriteString(`\` + string(escapeLetters[strings.Index(escapedCharacters, char)]))
		case isPrintable(char):
			out.WriteString(char)
		default:
			for _, b := range []byte(char) {
				fmt.Fprintf(&out, `\%03o`, b)
			}
		}
		value = value[size:]
	}
	return "$'" + out.String() + "'"
}
