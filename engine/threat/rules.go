package threat

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/record"
)

// A place is a set of the payloads of a call.
type place uint8

const (
	inArguments place = 1 << iota
	inResults
)

// A rule is a literal, found in any case, and a check of what surrounds it.
type rule struct {
	kind, pattern string
	literal       string // in lower case
	// The sieve needs five characters of a rule that hides, and four of any other.
	// They are the literal's first, unless others of it are rarer. A literal that
	// is too short lists the characters that may come before and after it.
	rarest        string
	before, after string
	// notes says where a match of low severity is worth an alert.
	notes place
	// hides is true if check masks. A configured rule also compares its own literal.
	hides, configured bool
	check             check
}

// A check rates the match of a literal between start and end.
type check func(p *pass, start, end cursor) record.Severity

const none record.Severity = ""

func (r *rule) kindIn(where place) string {
	if r.hides && where == inArguments {
		return Secrets
	}
	return r.kind
}

// window lists the characters that each of four or five places in a row may hold
// in a match, and says where in the literal those begin.
func (r *rule) window() (sets []string, offset int) {
	if r.configured && r.rarest == "" {
		return nil, 0
	}
	if r.before != "" {
		sets, offset = []string{r.before}, -1
		for _, c := range []byte(r.before) {
			if c < utf8.RuneSelf {
				sets[0] += strconv.FormatInt(int64(c&15), 16) // how its \u escape ends
			}
		}
	}
	if r.rarest != "" {
		offset = max(0, strings.Index(r.literal, r.rarest))
	}
	sets = append(sets, strings.Split(cmp.Or(r.rarest, r.literal), "")...)
	if r.after != "" {
		sets = append(sets, r.after+`\`)
	}
	return sets[:min(len(sets), gramSize+1)], offset
}

// anyChar holds a byte that folds as the last byte of any character does.
const anyChar = " !\"#$%&'()*+,-./0123456789:;<=>?`abcdefghijklmnopqrstuvwxyz{|}~\x7f" +
	"\xa0\xa1\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xaa\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc\xbd\xbe\xbf"

// What may stand next to a short command's name, as it is written: n and t end escapes.
const (
	beforeCommand = " \t\nnt;&|(`\"'/"
	afterCommand  = " \t\n\"';&)`"
)

func argumentRules() []*rule {
	rules := []*rule{
		{kind: FileAccess, pattern: "/etc/passwd", literal: "/etc/passwd", rarest: "sswd", check: ending(record.High)},
		{kind: FileAccess, pattern: "/etc/shadow", literal: "/etc/shadow", rarest: "hado", check: ending(record.High)},
		{kind: FileAccess, pattern: ".ssh/", literal: ".ssh", check: dotFile(record.High)},
		{kind: FileAccess, pattern: ".env", literal: ".env", check: dotFile(record.Medium)},
		{kind: Secrets, pattern: "config.toml", literal: "config.toml", rarest: ".tom", check: word(record.Medium)},
		{kind: Secrets, pattern: "aidaemon.db", literal: "aidaemon.db", check: word(record.Medium)},
		{kind: Network, pattern: "curl", literal: "curl", check: word(record.Medium)},
		{kind: Network, pattern: "wget", literal: "wget", check: word(record.Medium)},
		{kind: Network, pattern: "nc", literal: "nc", before: beforeCommand, after: " \t\"", check: netcat},
		{kind: Network, pattern: "base64", literal: "base64", rarest: "se64", check: base64Command},
		{kind: CodeExecution, pattern: "eval(", literal: "eval(", rarest: "val(", check: call},
		{kind: CodeExecution, pattern: "exec(", literal: "exec(", rarest: "xec(", check: call},
		{kind: CodeExecution, pattern: "| sh", literal: "sh", before: " \t\nnt|&/", after: afterCommand, check: pipedInto},
		{kind: CodeExecution, pattern: "| sh", literal: "zsh", after: afterCommand, check: pipedInto},
		{kind: CodeExecution, pattern: "| bash", literal: "bash", check: pipedInto},
		{kind: Destructive, pattern: "; rm", literal: "rm", before: beforeCommand, after: " \t\"", check: chainedRemove},
		{kind: Destructive, pattern: "chmod 777", literal: "chmod", check: openToAll},
	}
	for _, rule := range rules {
		rule.notes = inArguments
	}
	return rules
}

func when(found bool, severity record.Severity) record.Severity {
	if found {
		return severity
	}
	return none
}

func isWord(start, end cursor) bool {
	return !wordChars.has(start.previous()) && !wordChars.has(end.next())
}

func word(severity record.Severity) check {
	return func(_ *pass, start, end cursor) record.Severity { return when(isWord(start, end), severity) }
}

func ending(severity record.Severity) check {
	return func(_ *pass, _, end cursor) record.Severity { return when(!alnums.has(end.next()), severity) }
}

// dotFile tells a file such as .env or deploy/prod.env from a field such as process.env.
func dotFile(severity record.Severity) check {
	return func(_ *pass, start, end cursor) record.Severity {
		stem := start.backPast(tokenChars, 64)
		field := stem != start && stem.previous() != '/' || oneOf(".)]?", start.previous())
		return when(!field && !wordChars.has(end.next()), severity)
	}
}

// call finds a function that runs text. A capital is another language's method, such as db.Exec.
func call(_ *pass, start, _ cursor) record.Severity {
	method := start.previous() == '.' && start.next() == 'E' && !uppers.has(start.forward().next())
	_, shell := start.takeBack("shell_")
	return when(shell || !wordChars.has(start.previous()) && !method, record.Medium)
}

// leadIn returns the character that introduces a command, going back over its
// directory and over programs that only run it.
func leadIn(name cursor) cursor {
	for range 3 {
		if name.previous() == '/' {
			name = name.backPast(letters.with("/"), 24)
		}
		name = name.backPast(blanks, unlimited)
		wrapper, wrapped := name.takeBack("sudo", "sudo -e", "env", "xargs")
		if !wrapped {
			break
		}
		name = wrapper
	}
	return name
}

func pipedInto(_ *pass, start, end cursor) record.Severity {
	lead := leadIn(start).backPast(spaces, unlimited)
	pipe, piped := lead.takeBack("|", "|&")
	return when(piped && pipe.previous() != '|' && !tokenChars.has(end.next()), record.High)
}

// hasOperand is true if a blank follows, and then something other than a language's operator.
func hasOperand(end cursor) bool {
	return blanks.has(end.next()) && alnums.with(`-$"'~./*\`).has(end.past(blanks).next())
}

func chainedRemove(_ *pass, start, end cursor) record.Severity {
	lead := leadIn(start)
	_, chained := lead.takeBack(";", "&", "|", "$(", "`")
	_, flagged := end.past(blanks).take("-r")
	bare := quotes.has(end.past(blanks).next()) && lead.previous() == ';'
	return when((hasOperand(end) || bare) && (chained || flagged && lead.previous() == '\n'), record.High)
}

func netcat(_ *pass, start, end cursor) record.Severity {
	switch {
	case !isWord(start, end):
		return none
	case hasOperand(end):
		return record.Medium
	}
	return when(quotes.has(end.next()) && oneOf(`"|`, leadIn(start).previous()), record.Medium)
}

// base64Command rates the program. The encoding's name alone in a string is only a note.
func base64Command(_ *pass, start, end cursor) record.Severity {
	if !isWord(start, end) || end.next() == '.' {
		return none
	}
	lead := leadIn(start).previous()
	_, flagged := end.take(" -")
	if flagged || lead == '|' || oneOf("\"';&(`", lead) && hasOperand(end) {
		return record.Medium
	}
	return when(start.previous() != '/', record.Low)
}

func openToAll(_ *pass, start, end cursor) record.Severity {
	mode := end.past(blanks)
	for flags := 0; flags < 4 && mode.next() == '-'; flags++ {
		mode, _ = mode.skip(tokenChars, 24)
		mode = mode.past(blanks)
	}
	mode, _ = mode.skip(quotes, 1)
	if _, n := mode.skip(digits, 5); n == 4 {
		mode = mode.forward()
	}
	for _, open := range [...]string{"777", "a+rwx", "a=rwx", "ugo+rwx", "ugo=rwx"} {
		if after, ok := mode.take(open); ok {
			return when(isWord(start, end) && !alnums.has(after.next()), record.High)
		}
	}
	return none
}
