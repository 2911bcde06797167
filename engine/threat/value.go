package threat

// The functions in this file find where the value of an assignment ends. Each masks what it has read, or reads only
// a few characters, which keeps a search linear.

// maskValue masks an assignment's value, unless that is shorter than minLen or stands for something else. It returns the value's start.
func (s *search) maskValue(a assignment, minLen int) (start cursor, masked bool) {
	before := len(s.secrets)
	start = a.value
	if quotes.has(start.next()) {
		start = s.maskQuoted(a, minLen)
	} else if header, block := blockHeader(a); block {
		s.maskBlock(a, header)
	} else if !s.isPlaceholder(start) && !s.isCode(a) {
		s.addIfLong(start, s.bareEnd(a), minLen)
	}
	return start, len(s.secrets) > before
}

// addIfLong masks a value of at least minLen characters. Close to a cut, what looks like a value's end may be none, so any length counts.
func (s *search) addIfLong(start, end cursor, minLen int) {
	if s.unfinished && len(s.text)-end.at < maxBackslashes {
		minLen = 1
	}
	if _, n := start.upTo(end).skipUntil(class{}, minLen); n == minLen {
		s.addSecret(start, end)
	}
}

// maskQuoted masks a value up to its closing quote, and returns where the value starts.
func (s *search) maskQuoted(a assignment, minLen int) cursor {
	open := a.value
	quote := open.next()
	start, n := open.skip(classOf(string(quote)), 3)
	triple := n == 3 && quoteDepth(start.back()) == quoteDepth(open)
	if !triple {
		start = open.forward()
	}
	if !triple && a.closesString() || s.isPlaceholder(start) {
		return start
	}
	severalLines := triple || a.startsLine
	from := start
	c := start
	for c.next() != noChar && !s.startsCommand(c) {
		r := c.next()
		after := c.forward()
		switch {
		case r == '"' && quote == '"' && quoteDepth(c)%(2*quoteDepth(open)) == 0: // The quote is escaped.
		case r == '\\' && (after.next() == quote || after.next() == '\\') && (quote == '\'' || s.text[after.at-1] != '\\'),
			r == quote && quote == '\'' && !triple && after.next() == quote:
			after = after.forward()
		case r == quote && triple:
			if _, n := c.skip(classOf(string(quote)), 4); n >= 3 || quote == '"' && quoteDepth(c) < quoteDepth(open) {
				s.addIfLong(from, c, 1)
				return start
			}
		case r == quote && (a.syntax == field && quote == '"' || !alnums.with(`\"`).has(after.next()) || endsString(after)),
			r == '"' && (quote == '"' && quoteDepth(c) < quoteDepth(open) || endsJSONString(after) && !closesLater(after, quote)):
			s.addIfLong(from, c, minLen)
			return start
		case (r == '\n' || r == '\r') && a.syntax != field && (c.backslashes() < quoteDepth(open) || severalLines):
			if !severalLines {
				s.addIfLong(from, c, minLen)
				return start
			}
			minLen = 1
			s.addIfLong(from, c, minLen)
			from = after
		}
		c = after
	}
	s.addIfLong(from, c, 1)
	return start
}

// closesString reports whether the quote after the name ends a string and starts no value, as in "Enter your password:".
func (a assignment) closesString() bool {
	after := a.value.forward()
	if a.syntax == field {
		return false
	}
	opener := a.name.back()
	if opener.next() == a.value.next() && opener != a.name && quoteDepth(opener) == quoteDepth(a.value) {
		return !alnums.has(after.next())
	}
	return endsString(after) && (!a.startsLine || after.next() != ' ')
}

// closesLater reports whether quote comes again soon on the same line.
func closesLater(c cursor, quote rune) bool {
	end, _ := c.skipUntil(classOf("\r\n").with(string(quote)), maxNameLen)
	return quote == '\'' && end.next() == quote
}

// quoteDepth returns 1 for a plain quote, 2 for a quote in a JSON string, 4 for one in JSON in a JSON string, and so on.
// Any escaped backslashes just before the quote add twice its depth each, so a quote is escaped if the result is an even multiple.
func quoteDepth(quote cursor) int {
	n := quote.backslashes()
	if quote.text[quote.at+n] == 'u' {
		return n + n&-n
	}
	return n + 1
}

// endsJSONString reports whether what follows a quote shows that the quote closed a string of JSON.
func endsJSONString(c cursor) bool {
	rest, closers := c.skip(classOf("}]"), 8)
	if rest.next() == ',' {
		rest, _ = rest.forward().skip(spaces, maxNameLen)
		return oneOf(`"{[`, rest.next()) || rest.next() == noChar
	}
	return rest.next() == noChar || oneOf("\r\n", rest.next()) || closers > 0 && oneOf(`" `, rest.next())
}

// endsString is like endsJSONString, for a string of a shell or a programming language too.
func endsString(c cursor) bool {
	rest, _ := c.skip(classOf("]),;"), 3)
	return endsJSONString(c) || rest.next() == noChar || spaces.has(rest.next()) || rest.next() == '"' && endsJSONString(rest.forward())
}

// bareEnd returns the end of a value that has no quotes.
func (s *search) bareEnd(a assignment) cursor {
	severalWords := !s.inCommand(a.value) && (a.syntax == setting || a.syntax == variable && a.startsLine)
	end := a.value // the end of the last word
	first := a.value
	words := 0
	for c := a.value; ; c = end {
		if blanks.has(c.next()) {
			if c = c.skipAll(blanks); !a.goesOn(c, severalWords) {
				break
			}
		}
		if s.endsBareValue(a, c) {
			break
		}
		if c != end || words == 0 {
			words++
		}
		// No format ends a value at a letter or a digit.
		end = c.forward().skipAll(alnums)
		if words == 1 {
			first = end
		}
	}
	if s.result {
		return end
	}
	// A text of one line, with a few words after the value, is more likely a command than a file.
	if a.syntax == variable && words < 4 && !oneOf("\r\n", a.line.previous()) && !oneOf("\r\n", end.skipAll(blanks).next()) && !s.cutAt(end) {
		return first
	}
	return end
}

// goesOn reports whether the word at c, which follows a blank, still belongs to the value.
func (a assignment) goesOn(c cursor, severalWords bool) bool {
	switch {
	case c.next() == '#' && blanks.has(c.forward().next()):
		return false
	case a.syntax == variable:
		return severalWords && !oneOf(`-#\&|;<>./`, c.next()) && !startsParameter(c)
	}
	return severalWords || a.syntax == element || a.syntax == fallback ||
		a.syntax == parameter && a.name.previous() == ';' && closesWithSemicolon(c)
}

func closesWithSemicolon(c cursor) bool {
	end, _ := c.skipUntil(classOf(";\r\n\"="), maxNameLen)
	return end.next() == ';'
}

func (s *search) endsBareValue(a assignment, c cursor) bool {
	r := c.next()
	switch {
	case alnums.has(r):
		return false
	case r == noChar || r == '\x1b' || s.startsCommand(c):
		return true
	case r == '\n' || r == '\r':
		return a.breaksLine(c)
	case a.syntax == field:
		return oneOf(",}])\"", r)
	case a.syntax == element:
		return r == '<'
	case a.syntax == fallback && r == '}':
		return true
	}
	after := c.forward()
	wholeLine := a.syntax == setting || a.startsLine && a.line.previous() != '"'
	switch {
	case r == '"' && (s.text[c.at] == '"' && after.next() == ':' || endsJSONString(after)):
		return true
	case quotes.has(r):
		return !wholeLine && endsString(after) || a.name.previous() == r && endsString(after)
	case oneOf("&;,", r) && (a.syntax == parameter || !a.capitals && !a.startsLine) && startsParameter(after):
		return true
	}
	return a.syntax != setting && oneOf(",;)}", r) && (blanks.has(after.next()) && !wholeLine || r == ';' && endsString(after))
}

// breaksLine reports whether the line break at c is real. In a value, a backslash before an n looks the same, unless it
// has more backslashes than a line break has at this depth of JSON.
func (a assignment) breaksLine(c cursor) bool {
	n := c.backslashes()
	if n == 0 || !a.startsLine {
		return true
	}
	switch before := a.line.back(); {
	case a.line.previous() == '"':
		return n%(2*quoteDepth(before)) != 0
	case a.line.previous() == '\n' && before.backslashes() > 0:
		return n%(2*before.backslashes()) != 0
	}
	return a.line.previous() != '\n' && a.line.previous() != noChar
}

// startsParameter reports whether a name and = come next. The names of a connection string may have two words.
func startsParameter(c cursor) bool {
	set := tokenChars.with(".")
	if c.previous() == ';' {
		set = set.with(" ")
	}
	end, n := c.skip(set, maxNameLen/2)
	return n > 0 && end.next() == '='
}

// blockHeader returns the end of the line, if a YAML value is on the lines after its name: after | or >, or after nothing.
func blockHeader(a assignment) (cursor, bool) {
	c := a.value
	if oneOf("|>", c.next()) {
		c, _ = c.forward().skip(digits.with("+-"), 2)
		c = c.skipAll(blanks)
	}
	return c, a.syntax == setting && oneOf("\r\n", c.next())
}

// maskBlock masks the lines after c that are indented further than the name.
func (s *search) maskBlock(a assignment, c cursor) {
	indentation := blanks.with("-")
	_, nameIndent := a.name.skipBack(indentation, unlimited).skip(indentation, unlimited)
	plain := c == a.value
	for oneOf("\r\n", c.next()) && !s.startsCommand(c) {
		start, indent := c.forward().skip(blanks, unlimited)
		if c = start; oneOf("\r\n", c.next()) {
			continue
		}
		key, _ := start.skipUntil(spaces, maxNameLen)
		if indent <= nameIndent || plain && (key.previous() == ':' || key.previous() == '-') {
			return // The block has ended, or is a mapping or a list.
		}
		for !s.endsBlockLine(a, c) {
			c = c.forward()
		}
		s.addIfLong(start, c, 1)
	}
}

func (s *search) endsBlockLine(a assignment, c cursor) bool {
	after := c.forward()
	switch c.next() {
	case noChar:
		return true
	case '\r', '\n':
		return a.breaksLine(c)
	case '"':
		return endsJSONString(after) && !oneOf("\r\n", after.next())
	}
	return s.startsCommand(c)
}
