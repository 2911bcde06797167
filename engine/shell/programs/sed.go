package programs

import (
	"path/filepath"
	"strings"
	"unicode/utf8"
)

func describeSed(c *call) {
	c.useAll(Read, false, c.operands)
	if c.has(tagInPlace) {
		c.useAll(Create, false, c.operands)
		suffix := c.value(tagInPlace)
		if strings.ContainsAny(suffix, "*/"+string(filepath.Separator)) {
			c.doubt("with a backup that may land elsewhere")
		}
		for _, operand := range c.operands {
			if suffix != "" {
				c.use(Create, operand+suffix)
			}
		}
	}
	text, isKnown := c.script()
	text = strings.ReplaceAll(text, Unknown, "1")
	if c.Dialect == BSD && hasLongLine(text) {
		c.doubt("with a script that is not understood")
	}
	// Implementations differ on whether a delimiter inside [...] ends a pattern, so both readings count.
	understood := false
	for _, brackets := range []bool{true, false} {
		script := sedScript{rest: text, brackets: brackets, bsd: c.Dialect == BSD}
		ok := script.commands()
		if !ok && understood {
			break
		}
		understood = understood || ok
		for _, access := range script.accesses {
			if !isKnown {
				access.Path = Unknown
			}
			c.add(access)
		}
		for _, line := range script.lines {
			c.runsCommand(line)
		}
	}
	if !understood && isKnown {
		c.doubt("with a script that is not understood")
	}
}

// hasLongLine reports whether BSD's sed would cut a line of a script in two, and take the rest of a comment or text for a command.
func hasLongLine(script string) bool {
	const maxLine = 2000
	for line := range strings.Lines(script) {
		if len(line) > maxLine {
			return true
		}
	}
	return false
}

// A sedScript is parsed only to find the commands that read files, write files or run programs: r, w and e.
type sedScript struct {
	rest     string
	brackets bool
	bsd      bool
	accesses []Access
	lines    []string
}

// commands parses the whole script, and reports whether it was understood.
func (s *sedScript) commands() bool {
	for s.skip(" \t\n\r;"); s.rest != ""; s.skip(" \t\n\r;") {
		if !s.addresses() || s.rest == "" || !s.command(s.next()) {
			return false
		}
	}
	return true
}

func (s *sedScript) addresses() bool {
	for {
		s.skip(" \t0123456789$,~+!")
		switch {
		case strings.HasPrefix(s.rest, `\`) && len(s.rest) > 1:
			s.next()
		case !strings.HasPrefix(s.rest, "/"):
			return true
		}
		if !s.skipDelimited(s.next(), s.brackets) {
			return false
		}
		s.skip(" \tIM")
	}
}

func (s *sedScript) command(name byte) bool {
	switch name {
	case '{', '}', '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	case 'l', 'q', 'Q':
		s.skip(" \t0123456789")
	case '#':
		s.until("\n")
	case ':', 'b', 't', 'T', 'v':
		if s.bsd { // A label takes the rest of its line.
			s.until("\n")
			break
		}
		s.skip(" \t")
		return !strings.Contains(s.until("; \t\r\n"), "#") // Only some implementations start a comment there.
	case 'a', 'i', 'c':
		// To BSD's sed, the text starts on the next line even if blanks follow the backslash.
		if first, text, _ := strings.Cut(s.rest, "\n"); s.bsd && strings.TrimFunc(first, isBSDBlank) == `\` {
			s.rest = text
		}
		for line := s.until("\n"); (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 && s.rest != ""; line = s.until("\n") {
			s.next()
		}
	case 'r', 'R':
		return s.file(Read)
	case 'w', 'W':
		return s.file(Write)
	case 'e':
		s.lines = append(s.lines, s.until("\n"))
	case 's', 'y':
		return s.rest != "" && s.substitution(name, s.next())
	default:
		return false
	}
	return true
}

func (s *sedScript) substitution(name, delimiter byte) bool {
	if !s.skipDelimited(delimiter, s.brackets && name == 's') || !s.skipDelimited(delimiter, false) {
		return false
	}
	for name == 's' && s.rest != "" && strings.IndexByte(" \tgpiImM0123456789ew", s.rest[0]) >= 0 {
		switch s.next() {
		case 'e':
			s.lines = append(s.lines, "")
		case 'w':
			return s.file(Write)
		}
	}
	return true
}

// skipDelimited skips past the next unescaped delimiter.
func (s *sedScript) skipDelimited(delimiter byte, brackets bool) bool {
	for s.rest != "" {
		switch char := s.next(); {
		case char == delimiter:
			return true
		case char == '\\' && s.rest != "":
			s.next()
		case char == '[' && brackets:
			length := bracketLength(s.rest)
			if length < 0 {
				return false
			}
			s.rest = s.rest[length:]
		}
	}
	return false
}

// bracketLength measures a bracket expression from just after its "[", or returns -1.
func bracketLength(text string) int {
	i := len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text, "^"), "]"))
	for ; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == ']' {
			return i + 1
		}
		if text[i] == '[' && i+1 < len(text) && strings.IndexByte(":.=", text[i+1]) >= 0 {
			end := strings.Index(text[i+2:], text[i+1:i+2]+"]")
			if end < 0 {
				return -1
			}
			i += end + 3
		}
	}
	return -1
}

// isBSDBlank reports whether BSD's sed may skip a character. In some locales, it skips bytes that are not valid UTF-8.
func isBSDBlank(char rune) bool {
	return char == utf8.RuneError || strings.ContainsRune(" \t\r\v\f", char)
}

// file records the file that a command names, and reports whether that name is certain.
func (s *sedScript) file(mode Mode) bool {
	s.skip(" \t")
	name := s.until("\n")
	s.accesses = append(s.accesses, Access{Path: name, Mode: mode})
	return !s.bsd || name == "" || !isBSDBlank([]rune(name)[0])
}

func (s *sedScript) skip(chars string) { s.rest = strings.TrimLeft(s.rest, chars) }

func (s *sedScript) next() (char byte) {
	char, s.rest = s.rest[0], s.rest[1:]
	return char
}

func (s *sedScript) until(chars string) (text string) {
	end := strings.IndexAny(s.rest, chars)
	if end < 0 {
		end = len(s.rest)
	}
	text, s.rest = s.rest[:end], s.rest[end:]
	return text
}
