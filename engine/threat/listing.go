package threat

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/protect"
)

// The functions in this file find the lines of secret files in the output of grep, head, tail and diff.
// Those programs say which file a line is from, so the line is masked whatever it holds.

// addListedSecrets adds the lines of secret files that start in a part of the text.
func (s *search) addListedSecrets(part span) {
	if strings.IndexByte(s.text, '.') < 0 && strings.IndexByte(s.text, '_') < 0 {
		return // Every secret file's name has one of these.
	}
	for c, depth := (cursor{s.text, part.from}), 0; c.at < part.to; {
		if from, section, ok := listedSecret(c, depth); ok {
			c = lineEnd(from, depth)
			for section != "" && c.next() == '\n' && !startsSection(c.forward(), section) {
				c = lineEnd(c.forward(), depth)
			}
			if c.at > from.at {
				s.addSecret(from, c)
			}
		}
		c, depth = nextLine(c)
	}
	s.mergeSecrets()
}

// addListedSecretsNearHits adds those that the context of an alert could show, so that a long result is seldom read again.
func (s *search) addListedSecretsNearHits() {
	const margin = 512 // This is more bytes than an excerpt takes on either side of its match's start.
	last := slices.MaxFunc(s.hits, func(a, b hit) int { return a.from - b.from })
	shown := s.text[:min(len(s.text), last.from+margin)]
	// These are parts of the sections' headers that start with a rare character, which is quick to find. The second is an escaped "<==".
	if strings.Contains(shown, "<==") || strings.Contains(shown, "3c==") || strings.Contains(shown, "+++ ") {
		s.addListedSecrets(span{0, len(shown)})
		return
	}
	for _, hit := range s.hits {
		from := max(0, strings.LastIndex(s.text[:max(0, hit.from-margin)], `\n`))
		for from > 0 && s.text[from-1] == '\\' {
			from--
		}
		s.addListedSecrets(span{from, min(len(s.text), hit.from+margin)})
	}
}

// nextLine returns the start of the next line or string, and its depth in JSON as [quoteDepth] counts it. That is 0 in plain text.
func nextLine(c cursor) (start cursor, depth int) {
	for c.at < len(c.text) {
		if b := c.text[c.at]; b != '\\' && b != '"' && b != '\n' {
			c.at++
		} else if depth, ok := breakDepth(c); ok {
			return c.forward(), depth
		} else {
			c = c.forward()
		}
	}
	return c, 0
}

// breakDepth returns the depth of the string whose line ends at c, if a line break or a quote is there.
func breakDepth(c cursor) (depth int, ok bool) {
	switch c.next() {
	case '\n':
		depth = c.backslashes()
	case '"':
		depth = quoteDepth(c)
	default:
		return 0, false
	}
	return depth & -depth, true
}

// lineEnd returns the end of a line at this depth. Quotes and escaped line breaks inside the line are deeper.
func lineEnd(c cursor, depth int) cursor {
	for ; c.at < len(c.text); c = c.forward() {
		if found, ok := breakDepth(c); ok && found <= depth {
			break
		}
	}
	return c
}

const (
	headHeader = "==> "
	diffHeader = "diff --git "
	maxPathLen = 256
)

var (
	// startsPath is what a listed path or a header can start with. It rules out indented lines and JSON's punctuation at once.
	startsPath = tokenChars.with(`./\~@#$%([=+`)
	endsPath   = classOf(":-\r\n\"=")
)

func startsSection(c cursor, header string) bool {
	_, ok := c.take(header)
	return ok
}

// listedSecret returns where the content of a secret file starts, if the line at c names one.
// Section is what starts the next file's header, or empty if the content ends with the line.
func listedSecret(c cursor, depth int) (from cursor, section string, ok bool) {
	if !startsPath.has(c.next()) && c.next() < utf8.RuneSelf {
		return c, "", false
	}
	for _, form := range [...]struct{ header, next string }{{headHeader, headHeader}, {diffHeader, "diff "}, {"+++ ", "diff "}} {
		if path, ok := c.take(form.header); ok {
			end, _ := path.skipUntil(classOf("\t\r\n\""), 2*maxPathLen)
			name, _ := end.takeBack(" <==")
			if !endsSecretName(path, name) {
				return c, "", false
			}
			return lineEnd(end, depth), form.next, true
		}
	}
	from, ok = afterSecretPath(c)
	return from, "", ok
}

// afterSecretPath returns what follows PATH: or PATH-, and a line number if there is one, if the path is a secret file's.
func afterSecretPath(start cursor) (cursor, bool) {
	for c := start; c.at-start.at < maxPathLen; c = c.forward() {
		c, _ = c.skipUntil(endsPath, maxPathLen)
		separator := c.next()
		if separator != ':' && separator != '-' {
			break
		}
		rest := c.forward()
		if !endsSecretName(start, c) {
			if blanks.has(rest.next()) && separator == ':' {
				break
			}
			continue
		}
		if number, n := rest.skip(digits, 10); n > 0 && number.next() == separator {
			return number.forward(), true
		}
		// A name such as .env-local, alone on its line, is from a list of files.
		if end, _ := rest.skip(tokenChars.with("."), maxNameLen); separator == ':' || !oneOf("\r\n\"", end.next()) {
			return rest, true
		}
	}
	return start, false
}

// endsSecretName reports whether the path between start and end is that of a secret file.
func endsSecretName(start, end cursor) bool {
	path := start.text[start.at:end.at]
	name := path[strings.LastIndexAny(path, `/\:`)+1:]
	return strings.ContainsAny(name, "._") && !strings.Contains(name, " ") && protect.IsSecretName(name)
}
