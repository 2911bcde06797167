package threat

// The functions in this file recognise what stands where a secret would, but is none.

// placeholders are the brackets around a name that stands for a value.
var placeholders = [...]struct{ open, close string }{
	{"${{", "}}"}, {"{{", "}}"}, {"${", "}"}, {"{", "}"}, {"<", ">"}, {"%", "%"}, {"$(", ")"},
}

// isPlaceholder reports whether a value only stands for one, as ${TOKEN}, $TOKEN, %TOKEN%, {{token}}, <token> and *** do.
func (s *search) isPlaceholder(start cursor) bool {
	if !oneOf("$%{<*", start.next()) {
		return false
	}
	if end, n := start.skip(classOf("*"), maxNameLen); n >= 3 {
		return s.endsPlaceholder(start, end)
	}
	for _, brackets := range placeholders {
		name, ok := start.take(brackets.open)
		if !ok {
			continue
		}
		end, _ := name.skip(alnums.with("_-. /"), maxNameLen)
		if _, hasFallback := end.take(":"); hasFallback && brackets.open == "${" {
			return isVariableName(name, end)
		}
		if after, ok := end.take(brackets.close); ok && s.endsPlaceholder(start, after) {
			return len(brackets.open) > 1 || isVariableName(name, end)
		}
	}
	name := start.forward()
	end, _ := name.skip(wordChars, maxNameLen)
	return start.next() == '$' && isVariableName(name, end) && s.endsPlaceholder(start, end)
}

// isVariableName tells the name of a variable, which keeps to one case and has few digits, from a password such as $ecR3t.
func isVariableName(start, end cursor) bool {
	oneCase := !start.contains(uppers, end) || !start.contains(classOf(lowerChars), end)
	return end.at-start.at > 1 && oneCase && !digits.has(start.next()) && (!start.contains(digits, end) || start.contains(classOf("_"), end))
}

// endsPlaceholder reports whether the value that begins at start can end at c.
func (s *search) endsPlaceholder(start, c cursor) bool {
	after := c.forward()
	switch {
	case len(c.text) == len(s.text) && (s.cutAt(c) || s.cutAt(after)):
		return false
	case quotes.has(start.previous()):
		return c.next() == start.previous() && !alnums.has(after.next())
	case blanks.has(c.next()):
		return start.previous() == '=' || !alnums.has(after.next())
	}
	return c.next() == noChar || oneOf("\r\n", c.next()) || oneOf(`"',)`, c.next()) && endsString(after) ||
		oneOf("&;", c.next()) && (!alnums.has(after.next()) || startsParameter(after))
}

// nonValues are the types and constants of programming languages, and the first words of messages about a secret.
const nonValues = "string str bytes bool boolean int number any null nil none true false undefined await new function " +
	"not no missing required invalid expired unbound optional"

// isCode reports whether a value without quotes is an expression, a type or prose.
func (s *search) isCode(a assignment) bool {
	start := a.value
	if a.syntax == element || a.syntax == fallback || a.syntax == parameter {
		return false
	}
	_, self := a.name.take("self.")
	_, this := a.name.take("this.")
	if startsWithWord(start, nonValues) || (self || this) && a.syntax != variable {
		return true
	}
	if a.syntax == variable && (a.capitals || a.name.next() == '-') {
		return false
	}
	word, _ := start.skipUntil(spaces.with(`"'`), maxNameLen)
	if oneOf("{[(", start.next()) && (a.syntax == field || word == start.forward() && word.next() != '\'') {
		return true
	}
	if s.cutAt(word) {
		return false
	}
	name, n := start.skip(letters.with("_."), maxNameLen)
	switch {
	case a.syntax == field:
		return !digits.has(start.next()) && !start.contains(digits, word)
	case oneOf("([", name.next()) && n > 2:
		// A call ends in a bracket, or goes on after a comma or with a string.
		return oneOf("()[],;", word.previous())
	case oneOf(",;)", name.next()) && n > 0:
		return endsString(name) && (!a.capitals || a.syntax != setting)
	}
	return a.syntax == inline && !a.capitals && name.at >= word.at && !oneOf("{", a.name.skipBack(blanks, 1).previous())
}
