package threat

import "mcpconsole/engine/record"

// The characters of a URL's user, who may be named by a mail address. Every URL of a text is looked at.
var (
	userChars     = alnums.with("-._~%+")
	mailUserChars = userChars.with("@")
)

// urlPassword masks the password of scheme://user:password@host, or a token that stands in place of the user.
// People seldom escape a password for a URL, so it may hold any character but white space, and ends at the last @.
func urlPassword(s *search, scheme, user cursor) record.Severity {
	const minTokenLen = 20
	name, n := user.skip(userChars, unlimited)
	token := n >= minTokenLen && name.next() == '@' && user.contains(digits, name)
	if token || n > 0 && (name.next() == '@' || s.cutAt(name)) && isDSN(scheme) {
		s.addSecret(user, name)
		return none
	}
	colon := name.skipAll(mailUserChars)
	if colon.next() != ':' {
		return none
	}
	start := colon.forward()
	afterPort, portLen := start.skip(digits, 5)
	_, web := scheme.takeBack("http", "https", "ws", "wss")
	port := portLen > 0 && (afterPort.next() == noChar || oneOf("/?\"',", afterPort.next()))
	if port && web {
		return none
	}
	end := start
	c := start
	for ; !s.endsURL(c); c = c.forward() {
		if c.next() == '@' {
			end = c
		}
	}
	// At a cut, what follows the last @ may be a host or more of the password.
	if s.cutAt(c) {
		end = c
	}
	if end == start || s.isPlaceholder(start.upTo(end)) && !s.cutAt(end) {
		return none
	}
	s.addSecret(start, end)
	plain, n := start.skip(alnums.with("-._~%+!*=^$&,#"), unlimited)
	return severityIf(plain == end && n >= 8 && hasLettersAndDigits(start, end), record.High)
}

// isDSN reports whether the web address whose scheme ends at c is given to a name such as SENTRY_DSN. Its user is then a key.
func isDSN(c cursor) bool {
	c, web := c.takeBack("https", "http")
	_, named := c.skipBack(classOf(`"'=: `), 8).takeBack("dsn")
	return web && named
}

// mysqlPassword masks the password that mysql, mariadb and their tools take joined to -p.
func mysqlPassword(s *search, _, c cursor) record.Severity {
	const maxOptionsLen = 256
	c, _ = c.skip(tokenChars.with("."), maxNameLen)
	for limit := c.at + maxOptionsLen; c.at < limit && blanks.has(c.next()); {
		word, _ := c.skip(blanks.with("\\"), maxNameLen)
		if flag, start := word.equal("-p"); flag && !spaces.has(start.next()) {
			// Docker publishes a port with the same flag.
			if port, n := start.skip(digits, 5); n == 0 || port.next() != ':' {
				s.maskValue(assignment{syntax: variable, name: word, value: start, capitals: true}, 1)
			}
			break
		}
		c, _ = word.skipUntil(spaces.with(";&|"), maxOptionsLen)
	}
	return none
}

// endsURL reports whether a URL ends at c. The start of another URL ends it too, which keeps a search linear.
func (s *search) endsURL(c cursor) bool {
	r := c.next()
	if alnums.has(r) {
		return false
	}
	_, another := c.take("://")
	return r == noChar || spaces.has(r) || another || r == '"' && endsJSONString(c.forward()) || s.startsCommand(c)
}

// driverPassword masks the password of user:password@tcp(host), which is how Go's MySQL driver writes an address.
func driverPassword(s *search, end, _ cursor) record.Severity {
	start := end
	for c, n := end, 0; n < 2*maxNameLen && c.previous() != noChar && !oneOf(" \t\r\n\"", c.previous()); n++ {
		if _, earlier := c.takeBack("@tcp("); earlier {
			break
		}
		if c.previous() == ':' {
			start = c
		}
		c = c.back()
	}
	if !s.isPlaceholder(start.upTo(end)) {
		s.addIfLong(start, end, 4)
	}
	return none
}

// userFlag masks the password of -u user:password, as curl takes it. It leaves the user:group of docker and its like.
func userFlag(s *search, _, user cursor) record.Severity {
	name, _ := user.skip(quotes, 1)
	colon, n := name.skip(alnums.with("-._@"), maxNameLen)
	if start := colon.forward(); n > 0 && colon.next() == ':' && !digits.has(name.next()) && start.next() != '/' {
		s.maskValue(assignment{syntax: variable, name: name, value: start, capitals: true}, 6)
	}
	return none
}

// webhookPath masks the path of a chat service's webhook, since anyone who knows it can post.
func webhookPath(s *search, _, start cursor) record.Severity {
	s.addIfLong(start, start.skipAll(tokenChars.with("/")), 20)
	return none
}

// urlSignature masks the signature of a signed URL, which gives access as a token does.
func urlSignature(s *search, word, start cursor) record.Severity {
	if word.next() == '-' || oneOf("&?", word.previous()) {
		s.addIfLong(start, start.skipAll(base64Chars.with("%_-")), 8)
	}
	return none
}
