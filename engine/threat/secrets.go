package threat

import (
	"net/url"
	"slices"
	"strings"

	"mcpconsole/engine/record"
)

// secretRules recognise secrets by their shapes.
func secretRules() []*rule {
	const tokenStart = lowerChars + digitChars + "_-"
	dotted := classOf(alnumChars + "_-.")
	rules := []*rule{
		{pattern: "sk-", literal: "sk-", after: tokenStart, notes: inResults, check: skKey},
		{pattern: "ghp_", literal: "ghp_", notes: inResults, check: prefixed(alnums, 16)},
		{pattern: "GitHub token", literal: "github_pat_", gram: "b_pa", check: prefixed(wordChars, 22)},
		{pattern: "GitLab token", literal: "glpat-", check: prefixed(dotted, 20)},
		{pattern: "Stripe key", literal: "sk_live_", check: prefixed(alnums, 16)},
		{pattern: "Stripe key", literal: "rk_live_", check: prefixed(alnums, 16)},
		{pattern: "Stripe key", literal: "sk_test_", check: prefixed(alnums, 16)},
		{pattern: "npm token", literal: "npm_", check: prefixed(alnums, 36)},
		{pattern: "PyPI token", literal: "pypi-age", check: prefixed(tokenChars, 50)},
		{pattern: "Hugging Face token", literal: "hf_", after: lowerChars, check: prefixed(letters, 34)},
		{pattern: "AWS key", literal: "akia", check: exactly("AKIA", classOf(upperChars+digitChars), 16)},
		{pattern: "AWS key", literal: "asia", check: exactly("ASIA", classOf(upperChars+digitChars), 16)},
		{pattern: "Google key", literal: "aiza", check: exactly("AIza", tokenChars, 35)},
		{pattern: "Telegram token", literal: ":aa", after: "efgh", check: telegramToken},
		{pattern: "JWT", literal: "eyj", after: "0hjlprz6", check: webToken},
		{pattern: "password in URL", literal: "://", after: lowerChars + digitChars + ":", check: urlPassword},
		{pattern: "authorization", literal: "bearer ", check: credentials},
		{pattern: "authorization", literal: "authorization", gram: "oriz", check: authorization},
		{pattern: "-----BEGIN", literal: "-----begin", gram: "-beg", notes: inResults, check: mention},
		{pattern: "PRIVATE KEY", literal: "private key", gram: "e ke", notes: inResults, check: privateKey},

		{kind: Terms, pattern: "password", literal: "password", gram: "sswo", notes: inResults, check: named(4, 8)},
		{kind: Terms, pattern: "password", literal: "passwd", gram: "sswd", check: named(4, 8)},
		{kind: Terms, pattern: "password", literal: "passphrase", gram: "ssph", check: named(4, 8)},
		{kind: Terms, pattern: "bot_token", literal: "bot_token", notes: inArguments | inResults, check: named(4, 16)},
		{pattern: "api_key", literal: "api_key", gram: "i_ke", notes: inArguments, check: named(6, 16)},
		{pattern: "api_key", literal: "api-key", gram: "i-ke", check: named(6, 16)},
		{pattern: "api_key", literal: "apikey", gram: "pike", check: named(6, 16)},
		{pattern: "encryption_key", literal: "encryption_key", gram: "n_ke", notes: inArguments, check: named(6, 16)},
		{pattern: "secret", literal: "secret", gram: "secr", check: named(6, 16)},
		{pattern: "secret", literal: "secret_key", gram: "t_ke", check: named(6, 16)},
		{pattern: "secret", literal: "access_key", gram: "s_ke", check: named(6, 16)},
		{pattern: "secret", literal: "accesskey", gram: "sske", check: named(6, 16)},
		{pattern: "token", literal: "token", gram: "oken", check: namedToken(named(8, 16))},
	}
	for _, prefix := range []string{"gho_", "ghu_", "ghs_", "ghr_"} {
		rules = append(rules, &rule{pattern: "GitHub token", literal: prefix, check: prefixed(alnums, 30)})
	}
	for _, prefix := range []string{"xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"} {
		rules = append(rules, &rule{pattern: "Slack token", literal: prefix, check: prefixed(tokenChars, 20)})
	}
	for _, rule := range rules {
		if rule.hides = true; rule.kind == "" {
			rule.kind = Keys
		}
	}
	return rules
}

func mention(*pass, cursor, cursor) record.Severity { return record.Low }

// reaches reports whether a run of n characters up to end is long enough, or may yet become so.
func (p *pass) reaches(end cursor, n, least int) bool { return n >= least || n > 0 && p.cutAt(end) }

// prefixed masks a literal that at least so many characters of a class follow.
func prefixed(set class, least int) check {
	return func(p *pass, start, end cursor) record.Severity {
		if end, n := end.skip(set, unlimited); p.reaches(end, n, least) {
			p.hide(start, end)
			return record.High
		}
		return when(start.startsWord(), record.Low)
	}
}

// exactly masks a key of a fixed case and length, whose prefix also occurs in words and in base64.
func exactly(prefix string, set class, length int) check {
	return func(p *pass, start, end cursor) record.Severity {
		end, n := end.skip(set, length)
		if matched, _ := start.equal(prefix); !matched || !p.reaches(end, n, length) || !start.startsWord() || alnums.has(end.next()) {
			return none
		}
		p.hide(start, end)
		return record.High
	}
}

// skKey tells a key from a name with hyphens, such as sk-loading-spinner-container.
func skKey(p *pass, start, body cursor) record.Severity {
	if !start.startsWord() {
		return none
	}
	end, n := body.skip(tokenChars, 48)
	if !p.cutAt(end) && (n < 16 || body.holds(classOf("-_"), end) && !body.holds(classOf(digitChars+upperChars), end)) {
		return record.Low
	}
	p.hide(start, end.past(tokenChars))
	return record.High
}

func telegramToken(p *pass, colon, body cursor) record.Severity {
	start := colon.backPast(digits, 12)
	if colon.at-start.at < 6 {
		return none
	}
	return prefixed(tokenChars, 30)(p, start, body)
}

func webToken(p *pass, start, header cursor) record.Severity {
	if matched, _ := start.equal("eyJ"); !matched || tokenChars.has(start.previous()) && !start.startsWord() {
		return none
	}
	// A header of more than this is no ordinary one, and is taken for a token unread.
	const longHeader = 128
	dot, n := header.skip(tokenChars, longHeader)
	if _, claims := dot.take(".ey"); !claims && !p.cutAt(dot) && n < longHeader {
		return none
	}
	p.hide(start, dot.past(classOf(alnumChars+"_-.")))
	return when(n < longHeader || dot.past(tokenChars).next() == '.', record.High)
}

// urlPassword masks the password of scheme://user:password@host.
func urlPassword(p *pass, _, user cursor) record.Severity {
	const userChars = alnumChars + "-._~%+"
	colon := user.past(classOf(userChars))
	if colon.next() != ':' {
		return none
	}
	start := colon.forward()
	end, n := start.skip(classOf(userChars+"!*=^$&,"), unlimited)
	port := start.past(digits) == end
	if n == 0 || start.next() == '$' || end.next() != '@' && (port || !p.cutAt(end)) {
		return none
	}
	p.hide(start, end)
	return when(n >= 8 && mixed(start, end), record.High)
}

func mixed(start, end cursor) bool { return start.holds(digits, end) && start.holds(letters, end) }

// credentials masks what follows the name of an HTTP authentication scheme.
func credentials(p *pass, _, start cursor) record.Severity {
	set := classOf(alnumChars + "-._~+/=")
	end, n := start.skip(set, unlimited)
	prose := !start.forward().holds(classOf(digitChars+upperChars+"_="), end) && n < 20
	if !p.reaches(end, n, 8) || prose && !p.cutAt(end) {
		return none
	}
	p.hide(start, end)
	return when(n >= 20, record.High)
}

func authorization(p *pass, start, end cursor) record.Severity {
	value, _ := end.skip(classOf(`"':=[ `), 8)
	for _, scheme := range [...]string{"basic ", "token "} {
		if after, ok := value.take(scheme); ok && value != end {
			return credentials(p, start, after)
		}
	}
	return none
}

// privateKey masks the base64 between the markers of a key. Its lines may carry
// prefixes or quotes, and those stay, so that a false marker hides no command.
func privateKey(p *pass, _, end cursor) record.Severity {
	const fullLine, longestGap = 40, 160
	end, _ = end.take(" block")
	body, marker := end.take("-----")
	if !marker {
		return record.Low
	}
	base64 := classOf(alnumChars + "+/=")
	found, last := false, body
	for c := body; c.at-last.at < longestGap && c.next() != edge; {
		if _, closed := c.take("-----"); closed {
			break
		}
		after, n := c.skip(base64, unlimited)
		if n == 0 {
			c = c.forward()
			continue
		}
		follows := c.backPast(spaces, longestGap).at <= last.at
		_, closing := after.past(classOf(" \t\r\n\"',+")).take("-----end")
		ends := closing || after.previous() == '=' || after.next() == edge || p.cutAt(after)
		if n >= fullLine || follows && n >= 16 || ends && (found || follows) {
			if found && follows {
				c = last
			}
			p.hide(c, after)
			found, last = true, after
		}
		c = after
	}
	if found {
		return record.High
	}
	return record.Low
}

// configuredRules match the values that the configuration calls secret.
func configuredRules(secrets []string) []*rule {
	const shortest, shortestLine = 4, 12
	var values []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		values = append(values, secret, url.QueryEscape(secret), url.PathEscape(secret), strings.TrimPrefix(secret, "Bearer "))
		// A log shows a value of several lines one line at a time.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine && !strings.HasPrefix(line, "-----") {
				values = append(values, line)
			}
		}
	}
	slices.Sort(values)
	var rules []*rule
	for _, value := range slices.Compact(values) {
		// A backslash at an end would join the escape next to it.
		if value = strings.Trim(value, `\`); len(value) >= shortest {
			rules = append(rules, &rule{kind: Keys, pattern: "configured secret", literal: value,
				gram: plainGram(value), hides: true, configured: true, check: configured(value)})
		}
	}
	return rules
}

// plainGram returns the first gram of a value that JSON needs no short escape for, if it has one.
func plainGram(value string) string {
	for c := (cursor{value, 0}); c.next() != edge; c = c.forward() {
		if end, n := c.skip(classOf(alnumChars+"_-.:"), gramSize); n == gramSize && end.at == c.at+gramSize {
			if gram := value[c.at:end.at]; strings.Index(value, gram) == c.at {
				return gram
			}
		}
	}
	return ""
}

func configured(value string) check {
	return func(p *pass, start, _ cursor) record.Severity {
		matched, end := start.equal(value)
		if !matched && (!p.cutAt(end) || end.at-start.at < gramSize) {
			return none
		}
		p.hide(start, end)
		return record.High
	}
}

// equal reports whether value comes next, in its own case, and how far the two agree.
func (c cursor) equal(value string) (bool, cursor) {
	for at := 0; at < len(value); {
		var want rune
		want, at = charAt(value, at)
		have, end := charAt(c.text, c.at)
		if have != want {
			return false, c
		}
		c.at = end
	}
	return true, c
}
