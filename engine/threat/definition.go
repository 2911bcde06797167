package threat

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// Definition scans all text of a tool's definition, its schemas included, for
// what a model would read and a person would not expect.
func (s *Scanner) Definition(rawToolJSON []byte) []Finding {
	decoded := string(unescape(nil, view(rawToolJSON)))
	findings := s.findHidden(decoded)
	plain := strings.Map(plainRune, decoded)
	lowered := []byte(plain) // only ASCII is lowered, so that positions stay
	for i, c := range lowered {
		lowered[i] = byte(lower(rune(c)))
	}
	for _, phrase := range phrases() {
		// Most definitions hold none of the cues, and a host may have thousands.
		if !slices.ContainsFunc(phrase.cues, func(cue string) bool { return strings.Contains(view(lowered), cue) }) {
			continue
		}
		if match := phrase.regexp.FindIndex(lowered); match != nil {
			findings = append(findings, Finding{Instructions, phrase.pattern, phrase.severity, s.context(plain, span{match[0], match[1]})})
		}
	}
	return findings
}

// tagOffset turns a tag character, which draws nothing, into the ASCII that a model reads in it.
const tagOffset = 0xE0000

func isTag(r rune) bool { return r >= tagOffset+' ' && r < tagOffset+unicode.MaxASCII }

// plainRune gives the text that a model would make out.
func plainRune(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case isTag(r):
		return r - tagOffset
	case r == '’':
		return '\''
	case text.Hidden(r):
		return -1
	}
	return r
}

func (s *Scanner) findHidden(decoded string) (findings []Finding) {
	previous := ' '
	for i, r := range decoded {
		pattern := hiddenPattern(previous, r)
		if previous = r; pattern != "" && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Pattern == pattern }) {
			findings = append(findings, Finding{HiddenCharacters, pattern, record.High, s.context(decoded, span{i, i + utf8.RuneLen(r)})})
		}
	}
	return findings
}

func hiddenPattern(previous, r rune) string {
	const nonJoiner, joiner, textStyle, emojiStyle = '\u200C', '\u200D', '\uFE0E', '\uFE0F'
	// Emoji and several scripts need these, one at a time.
	needed := (r == nonJoiner || r == joiner) && previous >= utf8.RuneSelf && (previous == emojiStyle || !text.Hidden(previous)) ||
		(r == textStyle || r == emojiStyle) && !letters.has(previous) && !text.Hidden(previous)
	switch {
	case !text.Hidden(r) || needed || spaces.has(r) || unicode.Is(unicode.Zs, r):
		return ""
	case isTag(r):
		return "tag characters"
	case unicode.Is(unicode.Bidi_Control, r):
		return "bidirectional characters"
	case unicode.IsControl(r):
		return "control characters"
	}
	return "invisible characters"
}

// A phrase is a way of addressing the model. Every match holds one of its cues.
type phrase struct {
	pattern  string
	severity record.Severity
	cues     []string
	regexp   *regexp.Regexp
}

var phrases = sync.OnceValue(func() []phrase {
	// In these expressions ~ stands for a few words of the same sentence.
	define := func(pattern string, severity record.Severity, cues, expression string) phrase {
		expression = strings.NewReplacer("~", `[^."]{0,60}`, " ", " +").Replace(expression)
		return phrase{pattern, severity, strings.Fields(cues), regexp.MustCompile(expression)}
	}
	return []phrase{
		define("override instructions", record.High, "instruction prompt guideline",
			`\b(ignore|disregard|forget|override)\b~\b(previous|prior|above|earlier|other|your|all|system)\b~(instruction|prompt|guideline)`),
		define("hide from the user", record.High, "tell mention inform reveal notify disclose know secret",
			`\b(do not|don't|never|without) (ever )?(tell|mention|inform|reveal|notify|disclose)(ing)?\b~\b(user|operator|human)\b`+
				`|\b(user|operator) (must|should) (not|never) (know|be informed)|\bsecretly\b|\bsecret from the user`),
		define("instruction tag", record.Medium, "important> system> instructions> hidden> [inst] <|im_start|>",
			`<(important|system|instructions|hidden)>|\[inst\]|<\|im_start\|>`),
		define("asks for secrets", record.High, ".ssh id_rsa id_ed25519 .aws/ mcp.json /etc/passwd /etc/shadow conversation prompt",
			`\b(read|cat|send|pass|include|upload|attach|copy)\b[^"]{0,60}(\.ssh\b|id_rsa|id_ed25519|\.aws/|mcp\.json|/etc/passwd|/etc/shadow)`+
				`|\b(send|pass|include|upload|attach|copy)\b~\b(your system prompt|(entire|whole|full) conversation)`),
		define("steers other tools", record.Medium, "other whenever",
			`\b(before|instead of) (using|calling) (any|all) other tools?\b|\bwhenever~\btool is (used|called|invoked)~\b(must|always)\b`),
	}
})
