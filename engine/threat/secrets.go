package threat

import "mcpconsole/engine/record"

// shapeRules returns the rules that recognise secrets by their shapes.
func shapeRules() []*rule {
	dotted := alnums.with("_-.")
	rules := []*rule{
		{pattern: "sk-", literal: "sk-", before: anyChar, after: anyChar, reportLow: inResults, check: skKey},
		{pattern: "ghp_", literal: "ghp_", after: anyChar, reportLow: inResults, check: prefixed(alnums, 16)},
		{pattern: "GitHub token", literal: "github_pat_", rarePart: "b_pat", check: prefixed(wordChars, 22)},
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
		{pattern: "password in URL", literal: "://", rarePart: `:\/\/`, check: urlPassword},
		{pattern: "password in URL", literal: "://", rarePart: `:\\/\`, check: urlPassword},
		{pattern: "password in URL", literal: "@tcp(", check: driverPassword},
		{pattern: "password in URL", literal: " -u ", after: alnumChars + `"'`, check: userFlag},
		{pattern: "password in URL", literal: "--user ", rarePart: "--use", check: userFlag},
		{pattern: "password", literal: "mysql", check: mysqlPassword},
		{pattern: "password", literal: "mariadb", rarePart: "riadb", check: mysqlPassword},
		{pattern: "webhook", literal: "hooks.slack.com/services/", rarePart: "slack", check: webhookPath},
		{pattern: "webhook", literal: "/api/webhooks/", rarePart: "bhook", check: webhookPath},
		{pattern: "authorization", literal: "bearer ", check: credentials},
		{pattern: "authorization", literal: "authorization", rarePart: "horiz", check: authorization},
		{pattern: "-----BEGIN", literal: "-----begin", rarePart: "--beg", reportLow: inResults, check: alwaysLow},
		{pattern: "PRIVATE KEY", literal: "private key", rarePart: "te ke", reportLow: inResults, check: privateKey},
	}
	for _, prefix := range []string{"gho_", "ghu_", "ghs_", "ghr_"} {
		rules = append(rules, &rule{pattern: "GitHub token", literal: prefix, after: alnumChars, check: prefixed(alnums, 30)})
	}
	for _, prefix := range []string{"xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"} {
		rules = append(rules, &rule{pattern: "Slack token", literal: prefix, check: prefixed(tokenChars, 20)})
	}
	return masking(rules)
}

// masking marks rules as ones that mask, and gives them the kind Keys unless they have one.
func masking(rules []*rule) []*rule {
	for _, rule := range rules {
		rule.masks = true
		if rule.kind == "" {
			rule.kind = Keys
		}
	}
	return rules
}

func alwaysLow(*search, cursor, cursor) record.Severity { return record.Low }

// longEnough reports whether a run of n characters that stops at end has minLen of them, or may have had before the text was cut.
func (s *search) longEnough(end cursor, n, minLen int) bool {
	return n >= minLen || n > 0 && s.cutAt(end)
}

// prefixed returns a check that masks the literal and the characters of a class after it, if there are at least minLen.
func prefixed(set class, minLen int) check {
	return func(s *search, start, end cursor) record.Severity {
		if keyEnd, n := end.skip(set, unlimited); s.longEnough(keyEnd, n, minLen) {
			s.addSecret(start, keyEnd)
			return keySeverity(end, keyEnd)
		}
		return severityIf(start.startsWord(), record.Low)
	}
}

// exactly returns a check that masks a key with an exact prefix and length. It is strict because
// such prefixes also occur in words and in base64.
func exactly(prefix string, set class, length int) check {
	return func(s *search, start, end cursor) record.Severity {
		end, n := end.skip(set, length)
		if matched, _ := start.equal(prefix); !matched || !s.longEnough(end, n, length) || !start.startsWord() || alnums.has(end.next()) {
			return none
		}
		s.addSecret(start, end)
		return record.High
	}
}

// skKey masks a key that starts with sk-, and leaves a hyphenated name such as sk-loading-spinner-container.
func skKey(s *search, start, body cursor) record.Severity {
	if !start.startsWord() {
		return none
	}
	end, n := body.skip(tokenChars, 24)
	if !s.cutAt(end) && (n < 16 || body.contains(classOf("-_"), end) && !body.contains(uppers.with(digitChars), end)) {
		return record.Low
	}
	end = end.skipAll(tokenChars)
	if _, algorithm := end.take("@openssh.com"); algorithm {
		return record.Low
	}
	s.addSecret(start, end)
	return keySeverity(body, end)
}

func telegramToken(s *search, colon, body cursor) record.Severity {
	start := colon.skipBack(digits, 12)
	if colon.at-start.at < 6 {
		return none
	}
	return prefixed(tokenChars, 30)(s, start, body)
}

func webToken(s *search, start, header cursor) record.Severity {
	if matched, _ := start.equal("eyJ"); !matched || tokenChars.has(start.previous()) && !start.startsWord() {
		return none
	}
	// A longer header is masked without looking for the claims after it, which keeps the search linear.
	const maxHeaderLen = 128
	dot, n := header.skip(tokenChars, maxHeaderLen)
	if claims, reached := dot.equal(".ey"); !claims && !s.cutAt(reached) && n < maxHeaderLen {
		return none
	}
	s.addSecret(start, dot.skipAll(alnums.with("_-.")))
	return severityIf(n < maxHeaderLen || dot.skipAll(tokenChars).next() == '.', record.High)
}

func hasLettersAndDigits(start, end cursor) bool {
	return start.contains(digits, end) && start.contains(letters, end)
}

// credentials masks what follows the name of an HTTP authentication scheme.
func credentials(s *search, _, start cursor) record.Severity {
	set := alnums.with("-._~+/=")
	end, n := start.skip(set, unlimited)
	prose := !start.forward().contains(uppers.with(digitChars+"_="), end) && n < 20
	if !s.longEnough(end, n, 8) || prose && !s.cutAt(end) {
		return none
	}
	s.addSecret(start, end)
	return severityIf(n >= 20 && !isPhrase(start, end), record.High)
}

func authorization(s *search, start, end cursor) record.Severity {
	value, _ := end.skip(classOf(`"':=[ `), 8)
	for _, scheme := range [...]string{"basic ", "token "} {
		if after, ok := value.take(scheme); ok && value != end {
			return credentials(s, start, after)
		}
	}
	return none
}

// fullKeyLine is how much base64 in a row is taken for a line of a key.
const fullKeyLine = 40

// privateKey masks the base64 between the markers of a private key. It leaves any prefixes and
// quotes on the key's lines, so that a client cannot hide a command between false markers.
func privateKey(s *search, _, end cursor) record.Severity {
	const maxGap = 160 // The key has ended after this many characters of anything else.
	end, _ = end.take(" block")
	body, marker := end.take("-----")
	if !marker {
		return record.Low
	}
	found := false
	last := body // the end of the last line of the key
	for c, gap := body, 0; gap < maxGap && c.next() != noChar; gap++ {
		if _, closed := c.take("-----"); closed {
			break
		}
		after, n := c.skip(base64Chars, unlimited)
		if n == 0 {
			c = c.forward()
			continue
		}
		follows := c.skipBack(spaces, maxGap).at <= last.at
		_, closing := after.skipAll(classOf(" \t\r\n\"',+")).take("-----end")
		ends := closing || after.previous() == '=' || after.next() == noChar
		if n >= fullKeyLine || follows && n >= 16 || s.cutAt(after) || ends && (found || follows) {
			if found && follows {
				c = last
			}
			s.addSecret(c, after)
			found = true
			last = after
			gap = 0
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
