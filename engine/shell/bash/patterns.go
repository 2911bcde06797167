package bash

// In a pattern, the interpreter gives a meaning to a quoted - or +(, and its classes such as [:alpha:] hold only ASCII.

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// wildcards have a meaning anywhere in a pattern, and operators only in or before brackets or parentheses.
	wildcards = `*?[\`
	operators = "]()|+@!^-:"
	// quoteMark stands before such a character if it was quoted. No value holds a NUL.
	quoteMark = "\x00\x01"
)

func markQuoted(text string) string {
	var marked strings.Builder
	for _, char := range []byte(text) {
		if strings.IndexByte(wildcards+operators, char) >= 0 {
			marked.WriteString(quoteMark)
		}
		marked.WriteByte(char)
	}
	return marked.String()
}

func unmark(text string) string { return strings.ReplaceAll(text, quoteMark, "") }

// escapeMarked turns marks into backslashes. It adds none that is needless, since on Windows the interpreter takes them for separators.
func escapeMarked(text string) string {
	if strings.ContainsAny(strings.ReplaceAll(strings.ReplaceAll(text, quoteMark+"[", ""), quoteMark+"(", ""), "[(") {
		return strings.ReplaceAll(text, quoteMark, `\`)
	}
	for _, char := range wildcards + "(" {
		text = strings.ReplaceAll(text, quoteMark+string(char), `\`+string(char))
	}
	return unmark(text)
}

// JoinPattern returns a pattern that the interpreter reads as bash reads the pieces.
func JoinPattern(pieces []Piece) string { return WidenClasses(escapeMarked(joinMarked(pieces))) }

func joinMarked(pieces []Piece) string {
	var marked strings.Builder
	for _, piece := range pieces {
		if piece.IsQuoted {
			piece.Text = markQuoted(piece.Text)
		}
		marked.WriteString(piece.Text)
	}
	return marked.String()
}

// Pattern expands a word as a pattern.
func Pattern(config *expand.Config, word *syntax.Word) (string, error) {
	var pieces []Piece
	for i, part := range QuoteEscapes(word.Parts) {
		literal, isText := part.(*syntax.Lit)
		if isText && (i > 0 || !strings.HasPrefix(literal.Value, "~")) {
			pieces = append(pieces, Piece{Text: literal.Value})
			continue
		}
		text, err := expand.Literal(config, Word(part))
		if err != nil {
			return "", err
		}
		_, isSingle := part.(*syntax.SglQuoted)
		_, isDouble := part.(*syntax.DblQuoted)
		pieces = append(pieces, Piece{Text: text, IsQuoted: isSingle || isDouble})
	}
	return JoinPattern(pieces), nil
}

// PatternOf returns the pattern of an expansion such as ${name#pattern}, or nil.
func PatternOf(p *syntax.ParamExp) *syntax.Word {
	if p.Repl != nil {
		return p.Repl.Orig
	} else if p.Exp == nil || HasOperand(p) || p.Exp.Op == syntax.OtherParamOps {
		return nil
	}
	return p.Exp.Word
}

// adaptBrackets rewrites the pattern of an expansion, if that has brackets and is constant.
func adaptBrackets(word *syntax.Word) {
	if word == nil || !Mentions(word, "[") || Mentions(word, "~") || Contains[*syntax.ParamExp](word) || Contains[*syntax.CmdSubst](word) ||
		Contains[*syntax.ArithmExp](word) || !slices.ContainsFunc(word.Parts, isText) {
		return
	}
	text, _ := Pattern(nil, word) // Constant text cannot fail.
	var anchor []syntax.WordPart
	if isText(word.Parts[0]) && strings.IndexAny(word.Parts[0].(*syntax.Lit).Value, "#%") == 0 {
		anchor = append(anchor, Text(text[:1]))
		text = text[1:]
	}
	word.Parts = append(anchor, Unquoted(text))
}

// MisreadsBrackets reports whether the interpreter, given the pieces of a pattern as they are, could match text otherwise than bash.
func MisreadsBrackets(pieces []Piece, text string) bool {
	isASCII := !strings.ContainsFunc(text, func(char rune) bool { return char > unicode.MaxASCII })
	marked := joinMarked(pieces)
	return slices.ContainsFunc(escapeOrBrackets().FindAllString(escapeMarked(marked), -1), func(brackets string) bool {
		isInBrackets := func(escape string) bool { return strings.Contains(brackets, escape) }
		hasEscape := slices.ContainsFunc([]string{`\-`, `\]`, `[\!`, `[\^`}, isInBrackets)
		return brackets[0] == '[' && (hasEscape && strings.Contains(marked, quoteMark) || !isASCII && WidenClasses(brackets) != brackets)
	})
}

func isText(part syntax.WordPart) bool { return isTextWith(part, "") }

// Unquoted returns an unquoted expansion that gives text.
func Unquoted(text string) *syntax.ParamExp {
	alternate := &syntax.Expansion{Op: syntax.AlternateUnset, Word: Word(&syntax.SglQuoted{Value: text})}
	return &syntax.ParamExp{Param: Text(BlankName), Exp: alternate}
}

var (
	escapeOrBrackets = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(\[:\w+:\]|\\.|[^]])*\]`) })
	className        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[:\w+:\]`) })
)

// WidenClasses adds the characters beyond ASCII to each class of a pattern.
func WidenClasses(pattern string) string {
	// A class grows by kilobytes, and the interpreter compiles no pattern that has more of them than this.
	const maxClasses = 256
	if count := strings.Count(pattern, "[:"); count == 0 || count > maxClasses {
		return pattern
	}
	return escapeOrBrackets().ReplaceAllStringFunc(pattern, func(brackets string) string {
		return brackets[:1] + className().ReplaceAllStringFunc(brackets[1:], widenClass)
	})
}

func widenClass(class string) string {
	if ranges, ok := beyondASCII[class]; ok {
		return ranges() + class
	}
	return class
}

// beyondASCII holds what the classes of the C.UTF-8 locale have beyond ASCII, as ranges.
var beyondASCII = map[string]func() string{
	"[:alpha:]": rangesOf(isAlphabetic),
	"[:alnum:]": rangesOf(isAlphabetic),
	"[:word:]":  rangesOf(isAlphabetic),
	"[:upper:]": rangesOf(func(char rune) bool { return unicode.In(char, unicode.Lu, unicode.Lt, unicode.Other_Uppercase) }),
	"[:lower:]": rangesOf(func(char rune) bool {
		return unicode.In(char, unicode.Ll, unicode.Other_Lowercase) || unicode.ToUpper(char) != char
	}),
	"[:space:]": rangesOf(isSpace),
	"[:blank:]": rangesOf(func(char rune) bool { return isSpace(char) && !isControl(char) }),
	"[:cntrl:]": rangesOf(isControl),
	"[:print:]": rangesOf(isVisible),
	"[:graph:]": rangesOf(func(char rune) bool { return isVisible(char) && !isSpace(char) }),
	"[:punct:]": rangesOf(func(char rune) bool { return isVisible(char) && !isSpace(char) && !isAlphabetic(char) }),
}

func isAlphabetic(char rune) bool {
	return unicode.In(char, unicode.L, unicode.Nl, unicode.Nd, unicode.Other_Alphabetic)
}

// isSpace leaves out the spaces that do not break a line.
func isSpace(char rune) bool {
	return unicode.Is(unicode.Z, char) && !strings.ContainsRune("\u00a0\u2007\u202f", char)
}

func isControl(char rune) bool { return unicode.In(char, unicode.Cc, unicode.Zl, unicode.Zp) }

func isVisible(char rune) bool {
	return unicode.IsGraphic(char) || unicode.In(char, unicode.Cf, unicode.Co)
}

func rangesOf(isMember func(rune) bool) func() string {
	return sync.OnceValue(func() string {
		var ranges strings.Builder
		for char := rune(unicode.MaxASCII + 1); char <= unicode.MaxRune; char++ {
			if first := char; isMember(first) {
				for isMember(char + 1) {
					char++
				}
				ranges.WriteString(string([]rune{first, '-', char}))
			}
		}
		return ranges.String()
	})
}
