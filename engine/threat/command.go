package threat

import "strings"

// inCommand reports whether c lies in the JSON string of a member such as "command".
func (s *search) inCommand(c cursor) bool {
	if !s.commandsKnown {
		s.findCommands()
	}
	return covers(s.commands, c.at)
}

func (s *search) findCommands() {
	s.commandsKnown = true
	for at := 0; ; {
		i := strings.Index(s.text[at:], `"command"`)
		if i < 0 {
			return
		}
		open := cursor{s.text, at + i + len(`"command"`)}.skipAll(spaces.with(":"))
		at = open.at
		if !strings.HasPrefix(s.text[at:], `"`) {
			continue
		}
		for at++; at < len(s.text) && s.text[at] != '"'; at++ {
			if s.text[at] == '\\' {
				at++
			}
		}
		at = min(at, len(s.text))
		s.commands = append(s.commands, span{open.at, at})
	}
}

// startsCommand reports whether c is in a command line, at an operator that is followed by what could be a program.
// A value ends there, so that a client cannot hide a command from the audit by calling it a password.
func (s *search) startsCommand(c cursor) bool {
	if !oneOf(";&|`$\n<>", c.next()) || !s.inCommand(c) {
		return false
	}
	program, ok := c.take("$(")
	if !ok {
		program, _ = c.skip(classOf(";&|`\n<>( \t"), maxNameLen)
	}
	if program == c || !classOf(lowerChars+"./~").has(program.next()) {
		return false
	}
	end, _ := program.skip(classOf(lowerChars+digitChars+"_-./~"), maxNameLen)
	return end.next() == noChar || oneOf(" \t\r\n\"';&|`)<>$", end.next())
}
