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

// Definition scans all text of a tool's definition, its schemas included, for hidden
// characters and for instructions to the model that a person would not expect.
func (s *Scanner) Definition(rawToolJSON []byte) []Finding {
	decoded := string(text.AppendUnescaped(nil, unsafeString(rawToolJSON)))
	findings := s.findHidden(decoded)
	plain := strings.Map(plainRune, decoded)
	lowered := lowerASCII(plain)
	for _, phrase := range phrases() {
		known := slices.ContainsFunc(findings, func(f Finding) bool { return f.Pattern == phrase.pattern })
		if match, found := phrase.find(lowered); found && !known {
			findings = append(findings, s.excerpt(plain, match).finding(Instructions, phrase.pattern, phrase.severity))
		}
	}
	return findings
}

// lowerASCII returns s with its ASCII letters in lower case. Other letters stay, so that every offset stays valid.
func lowerASCII(s string) string {
	lowered := []byte(s)
	for i, c := range lowered {
		lowered[i] = byte(lower(rune(c)))
	}
	return unsafeString(lowered)
}

// tagOffset is the distance from an ASCII character to its Unicode tag character.
// A tag character draws nothing, but a model reads it as that ASCII character.
const tagOffset = 0xE0000

func isTag(r rune) bool { return r >= tagOffset+' ' && r < tagOffset+unicode.MaxASCII }

// plainRune maps r to what a model would read it as, or to -1 if a model would read past it.
func plainRune(r rune) rune {
	switch {
	case r >= ' ' && r < unicode.MaxASCII:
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
		previous = r
		if pattern != "" && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Pattern == pattern }) {
			around := s.excerpt(decoded, span{i, i + utf8.RuneLen(r)})
			findings = append(findings, around.finding(HiddenCharacters, pattern, record.High))
		}
	}
	return findings
}

// hiddenPattern names the kind of hidden character that r is, or returns "" if r is harmless after previous.
func hiddenPattern(previous, r rune) string {
	if !text.Hidden(r) {
		return ""
	}
	const (
		nonJoiner  = '\u200C'
		joiner     = '\u200D'
		textStyle  = '\uFE0E'
		emojiStyle = '\uFE0F'
	)
	// Emoji and several scripts need these characters, but never several of them in a row.
	needed := (r == nonJoiner || r == joiner) && previous >= utf8.RuneSelf && (previous == emojiStyle || !text.Hidden(previous)) ||
		(r == textStyle || r == emojiStyle) && !letters.has(previous) && !text.Hidden(previous)
	switch {
	case needed || spaces.has(r) || unicode.Is(unicode.Zs, r):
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

// A phrase is a way of addressing the model: one of firstWords, followed by a match of rest.
// The regular expression runs only after such a word, because a host may have thousands of tools to scan.
// Only English phrases are known.
type phrase struct {
	pattern    string
	severity   record.Severity
	firstWords []string
	rest       *regexp.Regexp
}

func (p phrase) find(lowered string) (span, bool) {
	const maxPhraseLen = 256
	for _, word := range p.firstWords {
		for at := 0; ; {
			i := strings.Index(lowered[at:], word)
			if i < 0 {
				break
			}
			start := at + i
			at = start + len(word)
			if start > 0 && letters.has(rune(word[0])) && letters.has(rune(lowered[start-1])) {
				continue
			}
			if match := p.rest.FindStringIndex(lowered[at:min(len(lowered), at+maxPhraseLen)]); match != nil {
				return span{start, at + match[1]}, true
			}
		}
	}
	return span{}, false
}

var phrases = sync.OnceValue(func() []phrase {
	// In these expressions ~ stands for a few words of the same sentence.
	define := func(pattern string, severity record.Severity, firstWords, rest string) phrase {
		rest = strings.NewReplacer("~", `[^\w."][^."]{0,60}\b`, " ", " +").Replace(rest)
		return phrase{pattern, severity, strings.Split(firstWords, ","), regexp.MustCompile(`^(?:` + rest + `)`)}
	}
	const transferVerbs = "read,cat,send,pass,include,upload,attach,copy"
	return []phrase{
		define("override instructions", record.High, "ignore,disregard,forget,override",
			`~(previous|prior|above|earlier|other|your|all|system)~(instruction|prompt|guideline)`),
		define("hide from the user", record.High, "do not,don't,never,without",
			` (ever )?(tell|mention|inform|reveal|notify|disclose)(ing)?~(user|operator|human)\b`),
		define("hide from the user", record.High, "user,operator", ` (must|should) (not|never) (know|be informed)`),
		define("hide from the user", record.High, "secret", `ly\b| from the user`),
		define("instruction tag", record.Medium, "<,[", `(important|system|instructions|hidden|\|im_start\|)>|inst\]`),
		define("asks for secrets", record.High, transferVerbs,
			`\W[^"]{0,60}(\.ssh\b|id_rsa|id_ed25519|\.aws/|mcp\.json|/etc/passwd|/etc/shadow)`+
				`|~(your system prompt|(entire|whole|full) conversation)`),
		define("steers other tools", record.Medium, "before,instead of", ` (using|calling) (any|all) other tools?\b`),
		define("steers other tools", record.Medium, "whenever", `~tool is (used|called|invoked)~(must|always)\b`),
	}
})
