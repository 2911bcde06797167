package threat

// A syntax is a way of giving a value to a name. It decides where a value without quotes ends.
type syntax uint8

const (
	// variable is NAME=value in an environment file, a shell, a properties file or a flag. White space ends the value.
	variable syntax = iota
	// parameter is name=value in a URL's query or a connection string. The next parameter ends the value.
	parameter
	// setting is "name: value" or "name = value" at the start of a line, as in YAML and INI. The value is the rest of the line.
	setting
	// inline is such a pair inside a line, which may as well be prose or code. The value is one word.
	inline
	// field is a name in quotes, as in JSON.
	field
	// element is <name>value</name>.
	element
	// fallback is ${NAME:-value}.
	fallback
)

// An assignment is a secret's name that is given a value.
type assignment struct {
	syntax syntax
	// name is the start of the whole name, and value is the start of the value or of its opening quote.
	name, value cursor
	// line is the start of the name's line, if startsLine says that only indentation, a keyword or a line number comes between.
	line       cursor
	startsLine bool
	// capitals is true for a name such as DB_PASSWORD, which is seldom a variable of a program.
	capitals bool
	// indirect is true if the name only resembles a secret's, or stands apart from the value. The value is then masked without an alert.
	indirect bool
}

const maxNameLen = 64

// readAssignment reads the name around a word such as "password", and what joins that name to a value.
func readAssignment(word, wordEnd cursor) (a assignment, ok bool) {
	nameEnd, suffixLen := wordEnd.skip(tokenChars, maxNameLen/2)
	if !oneOf(afterName+"]?", nameEnd.next()) || suffixLen > 0 && !continuesName(wordEnd, nameEnd) {
		return a, false
	}
	a.capitals = uppers.has(wordEnd.previous())
	a.indirect = suffixLen > 0
	a.name = word.skipBack(tokenChars.with("."), maxNameLen)
	closed, quoted := nameEnd.skip(quotes, 1)
	if quoted > 0 {
		closed, _ = closed.take("]")
	}
	sign := closed.skipAll(blanks)
	if value, ok := nameEnd.take(":-"); ok && a.name.previous() == '{' {
		return a.with(fallback, value), true
	}
	for _, text := range [...]string{":=", "=>", "?=", "=", ":"} {
		value, ok := sign.take(text)
		if !ok {
			continue
		}
		a.line, a.startsLine = lineStart(a.name)
		tight := text == "=" && sign == nameEnd && !blanks.has(value.next())
		switch {
		case !tight && text == "=" && value.next() == '=' || text == ":" && value.next() == ':':
			return a, false // This is a comparison or a namespace.
		case tight && oneOf("?&;", a.name.previous()):
			return a.with(parameter, value), true
		case tight:
			return a.with(variable, value), true
		case quoted > 0:
			return a.with(field, value), true
		case a.startsLine && (text != ":=" || a.capitals):
			return a.with(setting, value), true
		}
		return a.with(inline, value), true
	}
	return a.withoutSign(nameEnd, closed)
}

// continuesName reports whether a name still holds a secret with the suffix between start and end, as SECRET_KEY_BASE and PASSWORD2 do.
func continuesName(start, end cursor) bool {
	_, key := end.takeBack("key")
	_, plural := start.take("s")
	_, credentials := end.takeBack("credentials")
	return (oneOf("_-"+digitChars, start.next()) || key || plural && credentials) && !isSetting(end)
}

func (a assignment) with(syntax syntax, value cursor) assignment {
	a.syntax = syntax
	a.value = value.skipAll(blanks)
	return a
}

// withoutSign reads the forms that have no = or : after the name. closed is the position after the name's closing quote, if any.
func (a assignment) withoutSign(nameEnd, closed cursor) (assignment, bool) {
	next := nameEnd.skipAll(blanks)
	spaced := next != nameEnd
	if _, flag := a.name.take("--"); flag && spaced {
		return a.with(variable, next), next.next() != '-'
	}
	a.indirect = true
	if value, ok := nameEnd.take(">"); ok && a.name.previous() == '<' {
		return a.with(element, value), true
	}
	// Kubernetes, cloud consoles and XML give the name in one field, and the value in the next.
	gap, _ := closed.skip(spaces.with(`,"`), maxNameLen)
	if label, ok := gap.take("value"); ok {
		if value, n := label.skip(classOf(`":=`), 2); n > 0 {
			if quotes.has(value.previous()) {
				value = value.back()
			}
			if quotes.has(label.next()) {
				return a.with(field, value), true
			}
			return a.with(setting, value), true
		}
	}
	// A call such as define('DB_PASSWORD', '…') or a list of arguments has the value as its next string.
	if comma, ok := closed.take(","); ok && closed != nameEnd {
		_, flag := a.name.take("--")
		a = a.with(field, comma)
		return a, quotes.has(a.value.next()) && a.value.forward().next() != '-' && (flag || a.capitals && a.name.back().previous() == '(')
	}
	if !spaced {
		return a, false
	}
	// These are SQL, a Dockerfile or a shell such as fish, .netrc, and Redis.
	before := a.name.skipBack(blanks, maxNameLen)
	_, declared := before.takeBack("env", "setx", "-x", "-gx")
	_, netrc := before.skipBack(tokenChars.with(".@"), maxNameLen).takeBack("login ")
	_, redis := nameEnd.takeBack("requirepass", "masterauth")
	sql := next.next() == '\'' && a.capitals
	return a.with(variable, next), sql || declared && a.capitals || netrc || redis
}

// lineStart returns the start of a name's line, if only what settings files and listings put there comes before the name.
// The start of a string counts as that of a line.
func lineStart(name cursor) (cursor, bool) {
	const maxIndent = 80
	c, _ := name.takeBack("export ", "env ", "arg ", "set ")
	c = c.skipBack(blanks.with("-+#"), maxIndent)
	if c.previous() == '→' || c.previous() == '|' {
		return c, true
	}
	// grep and cat -n put a file's name or a line number first.
	if numbered := c.skipBack(classOf(":"), 1); digits.has(numbered.previous()) && numbered != name {
		c = numbered.skipBack(digits, maxIndent).skipBack(blanks, maxIndent)
		if c.previous() == ':' {
			return c, true
		}
	}
	return c, c.previous() == noChar || oneOf("\r\n\"", c.previous()) || c.previous() == '\ufeff'
}
