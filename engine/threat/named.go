package threat

import (
	"strings"

	"mcpconsole/engine/record"
	"mcpconsole/engine/secretname"
)

// afterName is what may follow a name that is given a value.
const afterName = "=:\"' >\t\r\n"

// rareParts gives the part of a word that the prefilter looks for, where the word's first characters are common.
var rareParts = map[string]string{
	"password": "sswor", "passwd": "asswd", "passphrase": "ssphr", "api_key": "pi_ke", "api-key": "pi-ke", "apikey": "pikey",
	"encryption_key": "on_ke", "accesskey": "sskey", "privatekey": "tekey", "accountkey": "ntkey", "sharedkey": "edkey",
	"signingkey": "ngkey", "masterkey": "erkey", "credential": "crede", "cookie": "okie",
}

// namedRules recognise secrets by the names that they are assigned to, which secretname lists.
func namedRules() []*rule {
	// These words raise a low alert even when no value follows them.
	reportLow := map[string]place{
		"password": inResults, "bot_token": inArguments | inResults, "api_key": inArguments, "encryption_key": inArguments,
	}
	var rules []*rule
	for _, word := range secretname.Words {
		r := namedRule(word)
		r.reportLow = reportLow[word.Text]
		rules = append(rules, r)
	}
	for _, word := range secretname.CodeWords {
		r := namedRule(word)
		r.check = alertsOnVariables(r.check)
		rules = append(rules, r)
	}
	for _, word := range secretname.Endings {
		r := namedRule(word)
		r.check = nameEnding(alertsOnVariables(r.check))
		r.after = afterName
		if len(word.Text) < ngramSize {
			r.before = alnumChars + "_-.;\"' \n"
		}
		rules = append(rules, r)
	}
	for _, literal := range []string{"_key", "-key"} {
		rules = append(rules, &rule{pattern: string(secretname.Secret), literal: literal, before: alnumChars, check: keyName(named(8, 16))})
	}
	rules = append(rules,
		&rule{pattern: string(secretname.Token), literal: "sig=", after: alnumChars + "%", check: urlSignature},
		&rule{pattern: string(secretname.Token), literal: "-signature=", rarePart: "ure=", after: alnumChars + "%", check: urlSignature})
	return masking(rules)
}

func namedRule(word secretname.Word) *rule {
	r := &rule{pattern: string(word.Kind), literal: word.Text, rarePart: rareParts[word.Text]}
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
	return r
}

// named returns a check that masks the value assigned to a name such as "password", if the value has at least minLen
// characters. The severity is high if the value starts with strongLen characters of a key. Otherwise, and for the name alone, it is low.
func named(minLen, strongLen int) check {
	return func(s *search, word, wordEnd cursor) record.Severity {
		a, assigned := readAssignment(word, wordEnd)
		if !assigned {
			return record.Low
		}
		start, masked := s.maskValue(a, minLen)
		if masked && !a.indirect && looksLikeKey(start, strongLen) {
			return record.High
		}
		return record.Low
	}
}

// looksLikeKey reports whether at least minLen characters follow that mix letters and digits, with none of code's punctuation among them.
func looksLikeKey(start cursor, minLen int) bool {
	const sampleLen = 32
	stops := classOf(" \t\r\n\"'`;&|,<>()[]{}\\\x1b")
	if quotes.has(start.previous()) {
		stops = classOf(" \t\r\n\"'`(")
	}
	end, n := start.skipUntil(stops, sampleLen)
	phrase := quotes.has(start.previous()) && end.next() == ' '
	return n >= minLen && hasLettersAndDigits(start, end) && !oneOf("$%<{[*&", start.next()) && !oneOf("([", end.next()) && !phrase
}

// namedToken wraps check to skip names such as progressToken and page_token, whose values are not secret.
func namedToken(check check) check {
	return func(s *search, word, end cursor) record.Severity {
		if next := end.next(); !oneOf(afterName+"_]?", next) && !digits.has(next) {
			return none
		}
		if _, marker := word.skipBack(classOf("_-"), 1).takeBack("progress", "page", "next", "continuation", "sync"); marker {
			return none
		}
		return check(s, word, end)
	}
}

// nameEnding wraps check for a short word, which counts only at the end of a name: DB_PASS and dbPass, but not bypass or passed.
func nameEnding(check check) check {
	return func(s *search, word, end cursor) record.Severity {
		if tokenChars.has(end.next()) {
			return none
		}
		capitals := uppers.has(end.previous())
		alone := !tokenChars.has(word.previous())
		_, ordinary := word.takeBack("by", "com", "sur", "old", "o")
		_, verdict := word.take("pass:") // Test runners print PASS: before the name of a test.
		directory, _ := word.take("pwd=/")
		if ordinary && !uppers.has(word.next()) || ordinary && capitals || alone && capitals && (verdict || directory != word) {
			return none
		}
		return check(s, word, end)
	}
}

// keyName wraps check to accept a variable such as MAPS_KEY or a field such as signing_key, and skip a field such as sort_key.
func keyName(check check) check {
	onVariables := alertsOnVariables(check)
	return func(s *search, word, end cursor) record.Severity {
		if _, sure := word.takeBack("secret", "access"); sure {
			return check(s, word, end)
		}
		if _, secret := word.takeBack(secretname.KeyKinds...); !secret && !uppers.has(end.previous()) {
			return none
		}
		return onVariables(s, word, end)
	}
}

// alertsOnVariables wraps check for a name that is common in code too. Its value is masked, but raises an alert only as NAME=value.
func alertsOnVariables(check check) check {
	return func(s *search, word, end cursor) record.Severity {
		return severityIf(check(s, word, end) == record.High && uppers.has(end.previous()) && end.next() == '=', record.High)
	}
}

// isSetting reports whether the name that stops at end is about a secret without holding it, as TOKEN_FILE is.
func isSetting(end cursor) bool {
	_, setting := end.takeBack(secretname.SettingEndings...)
	return setting
}

// startsWithWord reports whether one of the words comes next, in any case and as a whole word.
func startsWithWord(c cursor, words string) bool {
	first := lower(c.next())
	for word := range strings.SplitSeq(words, " ") {
		if rune(word[0]) != first {
			continue
		}
		if end, ok := c.take(word); ok && (end.next() == noChar || oneOf(" \t\r\n\"',;)", end.next())) {
			return true
		}
	}
	return false
}
