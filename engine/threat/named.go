package threat

import (
	"strings"

	"mcpconsole/engine/record"
	"mcpconsole/engine/secretname"
)

// namedRules recognise secrets by the names that they are assigned to, which secretname lists.
func namedRules() []*rule {
	// The prefilter looks for a word's first characters, unless a rarer part of it is given here.
	rarest := map[string]string{
		"password": "sswor", "passwd": "asswd", "passphrase": "ssphr", "api_key": "pi_ke", "api-key": "pi-ke", "apikey": "pikey",
		"encryption_key": "on_ke", "secret_key": "et_ke", "access_key": "ss_ke", "accesskey": "sskey",
	}
	// These words raise a low alert even when no value follows them.
	notes := map[string]place{
		"password": inResults, "bot_token": inArguments | inResults, "api_key": inArguments, "encryption_key": inArguments,
	}
	var rules []*rule
	for _, word := range secretname.Words {
		r := &rule{pattern: string(word.Kind), literal: word.Text, rarest: rarest[word.Text], notes: notes[word.Text]}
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

// named masks the value that is given to a name such as "password", if it has
// at least `least` characters. One of `strong` characters that mixes letters and
// digits is surely a secret. The name alone is a note.
func named(least, strong int) check {
	return func(p *pass, name, nameEnd cursor) record.Severity {
		start, literal, assigned := assignment(name, nameEnd)
		if !assigned {
			return record.Low
		}
		read := bareValue
		if quotes.has(start.next()) {
			start, literal, read = start.forward(), true, quotedValue
		}
		if oneOf("$%<{[(*&,}]:=\\ ", start.next()) && !dollarValue(start) {
			return record.Low // a placeholder, an expression, or the end of a string
		}
		end, n := read(start, probe)
		code := !literal && (n < 6 || end.next() == '(' || end.next() == '[' || !start.holds(digits, end))
		if !p.reaches(end, n, least) || code && !p.cutAt(end) {
			return record.Low
		}
		sure := n >= strong && mixed(start, end) && !start.holds(blanks, end)
		if n == probe {
			end, _ = read(start, unlimited)
		}
		p.hide(start, end)
		if sure {
			return record.High
		}
		return record.Low
	}
}

// probe is how many characters of a value are read to rate it.
const probe = 32

// dollarValue tells a value such as $2b$10$… from a variable.
func dollarValue(start cursor) bool { return start.next() == '$' && digits.has(start.forward().next()) }

// namedToken leaves out the tokens that only mark a place.
func namedToken(check check) check {
	return func(p *pass, name, end cursor) record.Severity {
		if !oneOf(`"':= `, end.next()) {
			return none
		}
		if _, marker := name.backPast(classOf("_-"), 1).takeBack("progress", "page", "next", "continuation", "sync"); marker {
			return none
		}
		return check(p, name, end)
	}
}

// keyVariable takes a variable of the environment such as MAPS_KEY, and no field such as sort_key.
func keyVariable(check check) check {
	return func(p *pass, name, end cursor) record.Severity {
		if capitals, _ := name.equal(secretname.KeySuffix); !capitals {
			return none
		}
		return check(p, name, end.back())
	}
}

// assignment finds the value after a name. It is literal where no expression
// can stand: in a variable of the environment, a flag or a query.
func assignment(name, nameEnd cursor) (value cursor, literal, ok bool) {
	c, _ := nameEnd.skip(quotes, 1)
	c = c.past(blanks)
	for _, sign := range [...]string{":=", "=>", "=", ":"} {
		if value, ok := c.take(sign); ok {
			tight := sign == "=" && c == nameEnd && !blanks.has(value.next())
			whole := name.backPast(tokenChars, probe)
			literal = tight && (uppers.has(nameEnd.previous()) || whole.next() == '-' || oneOf("?&;", whole.previous()))
			return value.past(blanks), literal, true
		}
	}
	if nameEnd.next() != ' ' {
		return c, false, false
	}
	_, flag := name.backPast(tokenChars, probe).take("--")
	return c, false, flag && c.next() != '-'
}

// bareValue reads up to anything that a shell or a language would stop at.
func bareValue(start cursor, limit int) (cursor, int) {
	return readUntil(start, limit, classOf(" \t\r\n\"'`;&|,<>()[]{}\\\x1b"))
}

// quotedValue reads up to the closing quote. Where the value might be a command
// and not a phrase it stops early, so that no one hides a command from the record.
func quotedValue(start cursor, limit int) (cursor, int) {
	end, n := readUntil(start, limit, classOf(" \t\r\n\"'`("))
	if end.next() != ' ' {
		return end, n
	}
	phrase, more := readUntil(end, probe*4, classOf("\r\n\"'`(;&|<>$/"))
	if phrase.next() != start.previous() || start.holds(classOf(";&|"), end) {
		return end, n
	}
	return phrase, n + more
}

func readUntil(c cursor, limit int, stops class) (cursor, int) {
	n := 0
	for ; n < limit; n++ {
		r, end := charAt(c.text, c.at)
		if r == edge || stops.has(r) {
			break
		}
		c.at = end
	}
	return c, n
}
