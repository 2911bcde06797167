package threat

import (
	"cmp"
	"strings"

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
	// gram is the rarest four characters of the literal, if those are not its first.
	gram string
	// A literal that is shorter than a gram lists the characters that may come before and after it.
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

// grams returns the rule's grams, and how many characters after one its literal starts.
func (r *rule) grams() (grams []string, shift int) {
	if r.configured && r.gram == "" {
		return nil, 0
	}
	if len(r.literal) >= gramSize {
		gram := cmp.Or(r.gram, r.literal[:gramSize])
		for c := (cursor{r.literal, 0}); c.at < strings.Index(r.literal, gram); c = c.forward() {
			shift--
		}
		return []string{gram}, shift
	}
	heads := []string{""}
	if r.before != "" {
		heads, shift = strings.Split(r.before, ""), 1
	}
	for _, head := range heads {
		for _, tail := range r.after {
			grams = append(grams, head+r.literal+string(tail))
			if strings.Contains(r.literal, "/") {
				grams = append(grams, (head + strings.ReplaceAll(r.literal, "/", `\/`))[:gramSize])
			}
		}
	}
	return grams, shift
}

// What may stand next to a short command's name, as it is written: n and t end escapes.
const (
	beforeCommand = " \t\nnt;&|(`\"'/"
	afterCommand  = " \t\n\\\"';&)`"
)

func argumentRules() []*rule {
	rules := []*rule{
		{kind: FileAccess, pattern: "/etc/passwd", literal: "/etc/passwd", gram: "sswd", check: ending(record.High)},
		{kind: FileAccess, pattern: "/etc/shadow", literal: "/etc/shadow", gram: "hado", check: ending(record.High)},
		{kind: FileAccess, pattern: ".ssh/", literal: ".ssh", check: dotFile(record.High)},
		{kind: FileAccess, pattern: ".env", literal: ".env", check: dotFile(record.Medium)},
		{kind: Secrets, pattern: "config.toml", literal: "config.toml", gram: ".tom", check: word(record.Medium)},
		{kind: Secrets, pattern: "aidaemon.db", literal: "aidaemon.db", check: word(record.Medium)},
		{kind: Network, pattern: "curl", literal: "curl", check: word(record.Medium)},
		{kind: Network, pattern: "wget", literal: "wget", check: word(record.Medium)},
		{kind: Network, pattern: "nc", literal: "nc", before: beforeCommand, after: " \t\\\"", check: netcat},
		{kind: Network, pattern: "base64", literal: "base64", gram: "se64", check: base64Command},
		{kind: CodeExecution, pattern: "eval(", literal: "eval(", gram: "val(", check: call},
		{kind: CodeExecution, pattern: "exec(", literal: "exec(", gram: "xec(", check: call},
		{kind: CodeExecution, pattern: "| sh", literal: "sh", before: " \t\nnt|&/", after: afterCommand, check: pipedInto},
		{kind: CodeExecution, pattern: "| sh", literal: "zsh", after: afterCommand, check: pipedInto},
		{kind: CodeExecution, pattern: "| bash", literal: "bash", check: pipedInto},
		{kind: Destructive, pattern: "; rm", literal: "rm", before: beforeCommand, after: " \t\\\"", check: chainedRemove},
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
		field := stem != start && stem.previous() != '/' || classOf(".)]?").has(start.previous())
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
			name = name.backPast(classOf(lowerChars+"/"), 24)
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
	return blanks.has(end.next()) && classOf(alnumChars+`-$"'~./*\`).has(end.past(blanks).next())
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
	return when(quotes.has(end.next()) && classOf(`"|`).has(leadIn(start).previous()), record.Medium)
}

// base64Command rates the program. The encoding's name alone in a string is only a note.
func base64Command(_ *pass, start, end cursor) record.Severity {
	if !isWord(start, end) || end.next() == '.' {
		return none
	}
	lead := leadIn(start).previous()
	_, flagged := end.take(" -")
	if flagged || lead == '|' || classOf("\"';&(`").has(lead) && hasOperand(end) {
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
