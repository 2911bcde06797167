package threat

import (
	"strings"

	"mcpconsole/engine/record"
	"mcpconsole/engine/secretname"
)

// namedRules recognise secrets by the names that they are assigned to, which secretname lists.
func namedRules() []*rule {
	// The prefilter looks for a word's first characters, unless a rarer part of it is given here.
	rarePart := map[string]string{
		"password": "sswor", "passwd": "asswd", "passphrase": "ssphr", "api_key": "pi_ke", "api-key": "pi-ke", "apikey": "pikey",
		"encryption_key": "on_ke", "secret_key": "et_ke", "access_key": "ss_ke", "accesskey": "sskey",
	}
	// These words raise a low alert even when no value follows them.
	reportLow := map[string]place{
		"password": inResults, "bot_token": inArguments | inResults, "api_key": inArguments, "encryption_key": inArguments,
	}
	var rules []*rule
	for _, word := range secretname.Words {
		r := &rule{pattern: string(word.Kind), literal: word.Text, rarePart: rarePart[word.Text], reportLow: reportLow[word.Text]}
		switch word.Kind {
		case secretname.Password:
			r.kind = Terms
			r.check = named(4, 8)
		case secretname.BotToken:
			r.kind = Terms
			r.check = named(4, 16)
		case secretname.Token:
			r.check = namedToken(named(8, 16))
		default:
			r.check = named(6, 16)
		}
		rules = append(rules, r)
	}
	keyAssignment := strings.ToLower(secretname.KeySuffix) + "="
	return append(rules, &rule{pattern: string(secretname.Secret), literal: keyAssignment, check: keyVariable(named(12, 16))})
}

// named returns a check that masks the value assigned to a name such as "password", if the value has at
// least minLen characters. The severity is high if the value has at least strongLen characters and mixes
// letters and digits. Otherwise, and for the name alone, it is low.
func named(minLen, strongLen int) check {
	return func(s *search, name, nameEnd cursor) record.Severity {
		start, literal, assigned := assignment(name, nameEnd)
		if !assigned {
			return record.Low
		}
		read := bareValue
		if quotes.has(start.next()) {
			start = start.forward()
			literal = true
			read = quotedValue
		}
		if oneOf("$%<{[(*&,}]:=\\ ", start.next()) && !dollarValue(start) {
			return record.Low // This is a placeholder, an expression, or the end of a string.
		}
		end, n := read(start, sampleLen)
		code := !literal && (n < 6 || end.next() == '(' || end.next() == '[' || !start.contains(digits, end))
		if !s.longEnough(end, n, minLen) || code && !s.cutAt(end) {
			return record.Low
		}
		sure := n >= strongLen && hasLettersAndDigits(start, end) && !start.contains(blanks, end)
		if n == sampleLen {
			end, _ = read(start, unlimited)
		}
		s.addSecret(start, end)
		if sure {
			return record.High
		}
		return record.Low
	}
}

// sampleLen is how many characters of a value are read to decide its severity.
const sampleLen = 32

// dollarValue reports whether a value such as the hash $2b$10$… starts here, as opposed to a variable.
func dollarValue(start cursor) bool { return start.next() == '$' && digits.has(start.forward().next()) }

// namedToken wraps check to skip names such as progressToken and page_token, whose values are not secret.
func namedToken(check check) check {
	return func(s *search, name, end cursor) record.Severity {
		if !oneOf(`"':= `, end.next()) {
			return none
		}
		if _, marker := name.skipBack(classOf("_-"), 1).takeBack("progress", "page", "next", "continuation", "sync"); marker {
			return none
		}
		return check(s, name, end)
	}
}

// keyVariable wraps check to accept an environment variable such as MAPS_KEY, and skip a field such as sort_key.
func keyVariable(check check) check {
	return func(s *search, name, end cursor) record.Severity {
		if capitals, _ := name.equal(secretname.KeySuffix); !capitals {
			return none
		}
		return check(s, name, end.back())
	}
}

// assignment finds the value that is assigned to a name. literal is true where the value cannot be
// an expression of a programming language: in an environment variable, a flag or a URL's query.
func assignment(name, nameEnd cursor) (value cursor, literal, ok bool) {
	c, _ := nameEnd.skip(quotes, 1)
	c = c.skipAll(blanks)
	for _, sign := range [...]string{":=", "=>", "=", ":"} {
		if value, ok := c.take(sign); ok {
			tight := sign == "=" && c == nameEnd && !blanks.has(value.next())
			whole := name.skipBack(tokenChars, sampleLen)
			literal = tight && (uppers.has(nameEnd.previous()) || whole.next() == '-' || oneOf("?&;", whole.previous()))
			return value.skipAll(blanks), literal, true
		}
	}
	if nameEnd.next() != ' ' {
		return c, false, false
	}
	_, flag := name.skipBack(tokenChars, sampleLen).take("--")
	return c, false, flag && c.next() != '-'
}

// bareValue reads an unquoted value, up to a character that would end it in a shell or a programming language.
func bareValue(start cursor, limit int) (cursor, int) {
	return readUntil(start, limit, classOf(" \t\r\n\"'`;&|,<>()[]{}\\\x1b"))
}

// quotedValue reads a value up to its closing quote. It stops at the first space if the rest might
// be a command, so that a client cannot hide a command from the audit by calling it a password.
func quotedValue(start cursor, limit int) (cursor, int) {
	end, n := readUntil(start, limit, classOf(" \t\r\n\"'`("))
	if end.next() != ' ' {
		return end, n
	}
	phrase, more := readUntil(end, sampleLen*4, classOf("\r\n\"'`(;&|<>$/"))
	if phrase.next() != start.previous() || start.contains(classOf(";&|"), end) {
		return end, n
	}
	return phrase, n + more
}

func readUntil(c cursor, limit int, stops class) (cursor, int) {
	n := 0
	for ; n < limit; n++ {
		r, end := charAt(c.text, c.at)
		if r == noChar || stops.has(r) {
			break
		}
		c.at = end
	}
	return c, n
}
