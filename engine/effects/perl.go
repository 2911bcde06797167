package effects

import (
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding/charmap"

	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// Perl can run code from inside a pattern, so it is never started. These accept the part of its syntax that Go reads in the same way.
var (
	plainPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[^\\$@(]|\\[^0-9A-Za-z]|\\[bdDsSwWtn]|\((?:\?:|[^?*\\$@(]|\\[^0-9A-Za-z]|\\[dDsSwW]))+\$?$`)
	})
	replacementPart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\$\{([1-9])\}|\$([1-9])(?:$|[^0-9\[{-])|\\([^0-9A-Za-z]|[nt])|([^\\$@]))`)
	})
)

// perl reports the edits of perl -pi -e with one plain substitution, and whether the command is that.
func (r *lineReport) perl(stage judge.Stage) bool {
	options := programs.Parse("-p -w -i? -e=", stage.Run.Args[1:], true)
	if !isKnown(stage.Run) || len(options.Unknown) > 0 || len(options.Values("-e")) != 1 || !options.Has("-p") || !options.Has("-i") ||
		len(options.Operands) == 0 || r.sets(stage.Run, "PERL") {
		return false
	}
	s, ok := parseSubstitution(options.Value("-e"))
	if ok {
		r.editEach(stage, options.Operands, options.Value("-i"), func(text string) (string, bool) { return s.apply(r.report, text) })
	}
	return ok
}

// A substitution is Perl's s/pattern/replacement/. It works on text in which each byte is one character, as Perl does.
type substitution struct {
	pattern  *regexp.Regexp
	template string
	global   bool
}

func parseSubstitution(script string) (s substitution, ok bool) {
	script = bytesAsCharacters(strings.TrimRight(strings.TrimSpace(script), ";"))
	if len(script) < 2 || script[0] != 's' || !strings.Contains("/|#,!", script[1:2]) {
		return s, false
	}
	delimiter := regexp.QuoteMeta(script[1:2])
	part := `((?:[^\\` + delimiter + `]|\\.)*)` + delimiter
	parts := regexp.MustCompile(`^s` + delimiter + part + part + `(g?)$`).FindStringSubmatch(script)
	if parts == nil || !plainPattern().MatchString(parts[1]) || script[1] == '|' && strings.Contains(parts[1], `\|`) ||
		strings.Contains(parts[1], "{,") {
		return s, false
	}
	pattern := parts[1]
	if head, anchored := strings.CutSuffix(pattern, "$"); anchored && (len(head)-len(strings.TrimRight(head, `\`)))%2 == 0 {
		pattern = head + "(?m:$)" // Perl's $ also matches before the line's newline.
	}
	var err error
	if s.pattern, err = regexp.Compile(pattern); err != nil {
		return s, false
	}
	s.global = parts[3] != ""
	s.template, ok = replacementTemplate(parts[2])
	return s, ok
}

// replacementTemplate translates Perl's replacement into a template for [regexp.Regexp.Expand].
func replacementTemplate(rest string) (string, bool) {
	var template strings.Builder
	unescape := strings.NewReplacer("n", "\n", "t", "\t", "$", "$$")
	for rest != "" {
		match := replacementPart().FindStringSubmatch(rest)
		if match == nil {
			return "", false
		}
		if group := match[1] + match[2]; group != "" {
			template.WriteString("${" + group + "}")
		}
		template.WriteString(unescape.Replace(match[3]) + match[4])
		if match[2] != "" { // The character after $1 was only looked at.
			match[0] = "$" + match[2]
		}
		rest = rest[len(match[0]):]
	}
	return template.String(), true
}

func (s substitution) apply(r *report, text string) (string, bool) {
	limit := 1
	if s.global {
		limit = maxCounted
	}
	var edited []byte
	for line := range strings.Lines(bytesAsCharacters(text)) {
		done := 0
		matches := s.pattern.FindAllStringSubmatchIndex(line, limit)
		for _, match := range matches {
			if len(edited) > 2*maxFileSize {
				return "", false
			}
			edited = s.pattern.ExpandString(append(edited, line[done:match[0]]...), s.template, line, match)
			done = match[1]
		}
		// Perl and Go differ on which empty matches a global substitution takes.
		if r.ctx.Err() != nil || s.global && (len(matches) == limit || s.pattern.MatchString("") || hasEmpty(matches)) {
			return "", false
		}
		edited = append(edited, line[done:]...)
	}
	edited, err := charmap.ISO8859_1.NewEncoder().Bytes(edited)
	return string(edited), err == nil
}

func hasEmpty(matches [][]int) bool {
	for _, match := range matches {
		if match[0] == match[1] {
			return true
		}
	}
	return false
}

func bytesAsCharacters(text string) string {
	decoded, _ := charmap.ISO8859_1.NewDecoder().String(text) // Every byte has a character.
	return decoded
}
