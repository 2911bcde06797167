package threat

import "mcpconsole/engine/record"

// secretRules recognise secrets by their shapes.
func secretRules() []*rule {
	dotted := alnums.with("_-.")
	rules := []*rule{
		{pattern: "sk-", literal: "sk-", before: anyChar, after: anyChar, notes: inResults, check: skKey},
		{pattern: "ghp_", literal: "ghp_", after: anyChar, notes: inResults, check: prefixed(alnums, 16)},
		{pattern: "GitHub token", literal: "github_pat_", rarest: "b_pat", check: prefixed(wordChars, 22)},
		{pattern: "GitLab token", literal: "glpat-", check: prefixed(dotted, 20)},
		{pattern: "Stripe key", literal: "sk_live_", check: prefixed(alnums, 16)},
		{pattern: "Stripe key", literal: "rk_live_", check: prefixed(alnums, 16)},
		{pattern: "Stripe key", literal: "sk_test_", check: prefixed(alnums, 16)},
		{pattern: "mcpconsole token", literal: "mcpc_", check: prefixed(tokenChars, 26)},
		{pattern: "npm token", literal: "npm_", after: alnumChars, check: prefixed(alnums, 36)},
		{pattern: "PyPI token", literal: "pypi-age", check: prefixed(tokenChars, 50)},
		{pattern: "Hugging Face token", literal: "hf_", before: anyChar, after: lowerChars, check: prefixed(letters, 34)},
		{pattern: "AWS key", literal: "akia", after: alnumChars, check: exactly("AKIA", uppers.with(digitChars), 16)},
		{pattern: "AWS key", literal: "asia", after: alnumChars, check: exactly("ASIA", uppers.with(digitChars), 16)},
		{pattern: "Google key", literal: "aiza", after: alnumChars + "_-", check: exactly("AIza", tokenChars, 35)},
		{pattern: "Telegram token", literal: ":aa", before: digitChars, after: "efgh", check: telegramToken},
		{pattern: "JWT", literal: "eyj", before: anyChar, after: "0hjlprz6", check: webToken},
		{pattern: "password in URL", literal: "://", before: alnumChars, after: alnumChars + ":_%", check: urlPassword},
		{pattern: "password in URL", literal: "://", rarest: `:\/\/`, check: urlPassword},
		{pattern: "password in URL", literal: "://", rarest: `:\\/\`, check: urlPassword},
		{pattern: "authorization", literal: "bearer ", check: credentials},
		{pattern: "authorization", literal: "authorization", rarest: "horiz", check: authorization},
		{pattern: "-----BEGIN", literal: "-----begin", rarest: "--beg", notes: inResults, check: mention},
		{pattern: "PRIVATE KEY", literal: "private key", rarest: "te ke", notes: inResults, check: privateKey},
	}
	rules = append(rules, namedRules()...)
	for _, prefix := range []string{"gho_", "ghu_", "ghs_", "ghr_"} {
		rules = append(rules, &rule{pattern: "GitHub token", literal: prefix, after: alnumChars, check: prefixed(alnums, 30)})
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
	end, n := body.skip(tokenChars, 24)
	if !p.cutAt(end) && (n < 16 || body.holds(classOf("-_"), end) && !body.holds(uppers.with(digitChars), end)) {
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
	if claims, reached := dot.equal(".ey"); !claims && !p.cutAt(reached) && n < longHeader {
		return none
	}
	p.hide(start, dot.past(alnums.with("_-.")))
	return when(n < longHeader || dot.past(tokenChars).next() == '.', record.High)
}

// urlPassword masks the password of scheme://user:password@host.
func urlPassword(p *pass, _, user cursor) record.Severity {
	userChars := alnums.with("-._~%+")
	colon := user.past(userChars)
	if colon.next() != ':' {
		return none
	}
	start := colon.forward()
	end, n := start.skip(userChars.with("!*=^$&,"), unlimited)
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
	set := alnums.with("-._~+/=")
	end, n := start.skip(set, unlimited)
	prose := !start.forward().holds(uppers.with(digitChars+"_="), end) && n < 20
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
	base64 := alnums.with("+/=")
	found, last := false, body
	for c, gap := body, 0; gap < longestGap && c.next() != edge; gap++ {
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
		ends := closing || after.previous() == '=' || after.next() == edge
		if n >= fullLine || follows && n >= 16 || p.cutAt(after) || ends && (found || follows) {
			if found && follows {
				c = last
			}
			p.hide(c, after)
			found, last, gap = true, after, 0
		} else {
			gap += n
		}
		c = after
	}
	if found {
		return record.High
	}
	return record.Low
}
