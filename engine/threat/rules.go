package threat

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/record"
)

// A place is a set of flags for the payloads of a call.
type place uint8

const (
	inArguments place = 1 << iota
	inResults
)

// A rule matches a literal, ignoring case, and then checks the text around it.
type rule struct {
	kind, pattern string
	// literal is in lower case, except in a configured rule.
	literal string
	// The prefilter looks for five characters of a rule that masks, and four of any other rule.
	// They are the first characters of the literal, or of rarePart if that is set. For a literal
	// that is too short, before and after list the characters that may stand next to it.
	rarePart      string
	before, after string
	// reportLow is the payloads in which a match of low severity raises an alert.
	reportLow place
	// masks is true if check may find a secret to mask.
	masks bool
	// configured is true if the literal is a configured secret, which check compares in its exact case.
	configured bool
	check      check
}

// A check returns the severity of a match of the literal between start and end, or none to reject the match.
type check func(s *search, start, end cursor) record.Severity

const none record.Severity = ""

func (r *rule) kindIn(where place) string {
	if r.masks && where == inArguments {
		return Secrets
	}
	return r.kind
}

// window describes the four or five consecutive characters that the prefilter looks for. It returns
// the characters that are possible at each position, and the offset in the literal of the first position.
func (r *rule) window() (sets []string, offset int) {
	if r.configured && r.rarePart == "" {
		return nil, 0
	}
	if r.before != "" {
		sets = []string{r.before}
		offset = -1
		for _, c := range []byte(r.before) {
			if c < utf8.RuneSelf {
				sets[0] += strconv.FormatInt(int64(c&15), 16) // This is the last digit of c's \u escape.
			}
		}
	}
	if r.rarePart != "" {
		offset = max(0, strings.Index(r.literal, r.rarePart))
	}
	sets = append(sets, strings.Split(cmp.Or(r.rarePart, r.literal), "")...)
	if r.after != "" {
		sets = append(sets, r.after+`\`)
	}
	return sets[:min(len(sets), ngramSize+1)], offset
}

// anyChar stands for any character in a rule's before or after. The prefilter sets the lower-case
// bit of every byte, so these are all the values that it can see for the last byte of a character.
const anyChar = " !\"#$%&'()*+,-./0123456789:;<=>?`abcdefghijklmnopqrstuvwxyz{|}~\x7f" +
	"\xa0\xa1\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xaa\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc\xbd\xbe\xbf"

// These are the bytes that may stand next to a short command's name. n and t are the ends of the escapes \n and \t.
const (
	beforeCommand = " \t\nnt;&|(`\"'/"
	afterCommand  = " \t\n\"';&)`"
)

const chainedRemoval = "; rm"

func argumentRules() []*rule {
	rules := []*rule{
		{kind: FileAccess, pattern: "/etc/passwd", literal: "/etc/passwd", rarePart: "sswd", check: wordEnd(record.High)},
		{kind: FileAccess, pattern: "/etc/shadow", literal: "/etc/shadow", rarePart: "hado", check: wordEnd(record.High)},
		{kind: FileAccess, pattern: ".ssh/", literal: ".ssh", check: dotFile(record.High)},
		{kind: FileAccess, pattern: ".env", literal: ".env", check: dotFile(record.Medium)},
		{kind: Secrets, pattern: "config.toml", literal: "config.toml", rarePart: ".tom", check: word(record.Medium)},
		{kind: Secrets, pattern: "aidaemon.db", literal: "aidaemon.db", check: word(record.Medium)},
		{kind: Network, pattern: "curl", literal: "curl", check: download(curlOnLoopback)},
		{kind: Network, pattern: "wget", literal: "wget", check: download(wgetOnLoopback)},
		{kind: Network, pattern: "nc", literal: "nc", before: beforeCommand, after: " \t\"", check: netcat},
		{kind: Network, pattern: "base64", literal: "base64", rarePart: "se64", check: base64Command},
		{kind: CodeExecution, pattern: "eval(", literal: "eval(", rarePart: "val(", check: codeCall},
		{kind: CodeExecution, pattern: "exec(", literal: "exec(", rarePart: "xec(", check: codeCall},
		{kind: CodeExecution, pattern: "| sh", literal: "sh", before: " \t\nnt|&/", after: afterCommand, check: pipedInto},
		{kind: CodeExecution, pattern: "| sh", literal: "zsh", after: afterCommand, check: pipedInto},
		{kind: CodeExecution, pattern: "| bash", literal: "bash", check: pipedInto},
		{kind: Destructive, pattern: chainedRemoval, literal: "rm", before: beforeCommand, after: " \t\"", check: chainedRemove},
		{kind: Destructive, pattern: "rm -rf ~", literal: "rm", before: beforeCommand, after: " \t", check: removesEverything},
		{kind: Destructive, pattern: "chmod 777", literal: "chmod", check: worldWritable},
	}
	for _, rule := range rules {
		rule.reportLow = inArguments
	}
	return rules
}

func severityIf(found bool, severity record.Severity) record.Severity {
	if found {
		return severity
	}
	return none
}

func isWord(start, end cursor) bool {
	return !wordChars.has(start.previous()) && !wordChars.has(end.next())
}

func word(severity record.Severity) check {
	return func(_ *search, start, end cursor) record.Severity { return severityIf(isWord(start, end), severity) }
}

func wordEnd(severity record.Severity) check {
	return func(_ *search, _, end cursor) record.Severity { return severityIf(!alnums.has(end.next()), severity) }
}

// dotFile accepts a file such as .env or deploy/prod.env, and rejects a field such as process.env.
func dotFile(severity record.Severity) check {
	return func(_ *search, start, end cursor) record.Severity {
		stem := start.skipBack(tokenChars, 64)
		field := stem != start && stem.previous() != '/' || oneOf(".)]?", start.previous())
		return severityIf(!field && !wordChars.has(end.next()), severity)
	}
}

// codeCall accepts a call of a function that runs text as code. It rejects a capitalised method, such as Go's db.Exec.
func codeCall(_ *search, start, _ cursor) record.Severity {
	method := start.previous() == '.' && start.next() == 'E' && !uppers.has(start.forward().next())
	_, shell := start.takeBack("shell_")
	return severityIf(shell || !wordChars.has(start.previous()) && !method, record.Medium)
}

// commandPrefixEnd returns the position just after the character that introduces a command, such as | or ;.
// It moves back over the command's directory, and over wrappers such as sudo.
func commandPrefixEnd(name cursor) cursor {
	for range 3 {
		if name.previous() == '/' {
			name = name.skipBack(letters.with("/"), 24)
		}
		name = name.skipBack(blanks, unlimited)
		wrapper, wrapped := name.takeBack("sudo", "sudo -e", "env", "xargs")
		if !wrapped {
			break
		}
		name = wrapper
	}
	return name
}

func pipedInto(_ *search, start, end cursor) record.Severity {
	prefix := commandPrefixEnd(start).skipBack(spaces, unlimited)
	pipe, piped := prefix.takeBack("|", "|&")
	return severityIf(piped && pipe.previous() != '|' && !tokenChars.has(end.next()), record.High)
}

// hasOperand reports whether a blank follows, and then the start of an argument rather than an operator such as :=.
func hasOperand(end cursor) bool {
	return blanks.has(end.next()) && alnums.with(`-$"'~./*\`).has(end.skipAll(blanks).next())
}

func chainedRemove(_ *search, start, end cursor) record.Severity {
	prefix := commandPrefixEnd(start)
	_, chained := prefix.takeBack(";", "&", "|", "$(", "`")
	_, flagged := end.skipAll(blanks).take("-r")
	bare := quotes.has(end.skipAll(blanks).next()) && prefix.previous() == ';'
	return severityIf((hasOperand(end) || bare) && (chained || flagged && prefix.previous() == '\n'), record.High)
}

// removesEverything accepts an rm with options, one of whose first operands is the root or the home directory.
func removesEverything(_ *search, start, end cursor) record.Severity {
	const maxWords, maxWordLen = 8, 256
	word := end.skipAll(blanks)
	if word == end || word.next() != '-' || tokenChars.has(start.previous()) {
		return none
	}
	for range maxWords {
		path, _ := word.skip(quotes, 1)
		for _, everything := range [...]string{"~", "$home", "${home}", "/"} {
			rest, ok := path.take(everything)
			rest, _ = rest.skip(classOf(`/*"'`), 4)
			if ok && (rest.next() == noChar || oneOf(" \t\r\n;&|)`,}]", rest.next())) {
				return record.High
			}
		}
		after, _ := word.skip(tokenChars.with(`./~*$=`), maxWordLen)
		if word = after.skipAll(blanks); word == after {
			break
		}
	}
	return none
}

func netcat(_ *search, start, end cursor) record.Severity {
	switch {
	case !isWord(start, end):
		return none
	case hasOperand(end):
		return record.Medium
	}
	return severityIf(quotes.has(end.next()) && oneOf(`"|`, commandPrefixEnd(start).previous()), record.Medium)
}

// base64Command gives medium severity to the base64 program, and low severity to a mention of the encoding.
func base64Command(_ *search, start, end cursor) record.Severity {
	if !isWord(start, end) || end.next() == '.' {
		return none
	}
	prefix := commandPrefixEnd(start).previous()
	_, flagged := end.take(" -")
	if flagged || prefix == '|' || oneOf("\"';&(`", prefix) && hasOperand(end) {
		return record.Medium
	}
	return severityIf(start.previous() != '/', record.Low)
}

func worldWritable(_ *search, start, end cursor) record.Severity {
	mode := end.skipAll(blanks)
	for flags := 0; flags < 4 && mode.next() == '-'; flags++ {
		mode, _ = mode.skip(tokenChars, 24)
		mode = mode.skipAll(blanks)
	}
	mode, _ = mode.skip(quotes, 1)
	if _, n := mode.skip(digits, 5); n == 4 {
		mode = mode.forward()
	}
	for _, open := range [...]string{"777", "a+rwx", "a=rwx", "ugo+rwx", "ugo=rwx"} {
		if after, ok := mode.take(open); ok {
			return severityIf(isWord(start, end) && !alnums.has(after.next()), record.High)
		}
	}
	return none
}
