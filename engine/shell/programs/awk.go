package programs

import "strings"

func describeAwk(c *call) {
	for _, operand := range c.operands {
		if name, _, assigns := strings.Cut(operand, "="); !assigns || strings.TrimLeft(name, wordChars) != "" || c.files.Exists(operand) {
			c.use(Read, operand)
		}
		c.awkSocket(operand)
	}
	text, _ := c.script()
	tokens, unambiguous := awkTokens(text)
	mayReachOutside := strings.ContainsAny(text, "|<>@") ||
		strings.Contains(text, "system") || strings.Contains(text, "ARGV") || strings.Contains(text, "SYMTAB")
	if !unambiguous && mayReachOutside {
		c.doubt("with a script that is not understood")
	}
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return "\n"
		}
		return tokens[i]
	}
	// printing and reading are the nesting at which the current print or getline began, or -1.
	nesting, printing, reading := 0, -1, -1
	for i, token := range tokens {
		switch token {
		case "(", "[":
			nesting++
		case ")", "]":
			nesting--
			if nesting < reading {
				reading = -1
			}
		case ";", "\n", "{", "}":
			if token != "\n" || !oneOf(", && || ? :", at(i-1)) {
				printing, reading = -1, -1
			}
		case "print", "printf":
			printing = nesting
		case "getline":
			reading = nesting
		case ">", ">>":
			if printing >= 0 && nesting <= printing {
				c.awkFile(Write, at(i+1), at(i+2))
			}
		case "<":
			if reading >= 0 {
				c.awkFile(Read, at(i+1), at(i+2))
			}
		case "system":
			c.runsCommand(awkString(at(i + 2)))
		case "|":
			if printing >= 0 {
				c.runsCommand(awkString(at(i + 1)))
			} else {
				c.runsCommand(awkString(at(i - 1)))
			}
		case "ARGV":
			if at(i-1) != "==" && at(i-1) != "!=" || at(i+1) != "[" || at(i+3) != "]" || at(i+4) == "=" {
				c.doubt("with a script that chooses its own input files")
			}
		case "@", "SYMTAB":
			c.doubt("with a script that loads or calls code indirectly")
		}
	}
}

// awkFile records a redirection whose target is one plain string.
func (c *call) awkFile(mode Mode, target, after string) {
	name := awkString(target)
	if name == "" || strings.Contains(name, `\`) || after != "\n" && !oneOf("; } )", after) {
		c.doubt("with a script that computes the names of files")
		return
	}
	c.awkSocket(name)
	c.use(mode, name)
}

func (c *call) awkSocket(name string) {
	if strings.HasPrefix(name, "/inet") {
		c.doubt("with a name that opens a network connection")
	}
}

func awkString(token string) string {
	if len(token) < 2 || token[0] != '"' {
		return ""
	}
	return token[1 : len(token)-1]
}

const wordChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

// awkTokens splits a script into tokens. It is ambiguous if implementations may differ on whether a slash starts a pattern.
func awkTokens(text string) (tokens []string, unambiguous bool) {
	unambiguous = true
	previous := "\n"
	var conditions []bool // for each open "(", whether if, while or for came before it
	afterCondition := false
	for text != "" {
		length := 1
		switch char := text[0]; {
		case char == ' ' || char == '\t' || char == '\r':
			text = text[1:]
			continue
		case char == '\\': // This joins lines.
			text = strings.TrimPrefix(strings.TrimLeft(text[1:], " \t\r"), "\n")
			continue
		case char == '#':
			comment, _, _ := strings.Cut(text, "\n")
			text = text[len(comment):]
			continue
		case char == '\n' && (previous == "\n" || oneOf(", && || ? :", previous)):
			text = text[1:]
			continue
		case char == '"', char == '/' && !endsOperand(previous):
			var plain bool
			length, plain = awkLiteral(text)
			unambiguous = unambiguous && plain
		case char == '/':
			unambiguous = unambiguous && !oneOf("++ -- length getline", previous) && (previous != ")" || !afterCondition)
		case char >= '0' && char <= '9': // A name may follow a number directly.
			rest := strings.TrimLeft(text, "0123456789.")
			if len(rest) > 1 && rest[0]|' ' == 'e' && rest[1] >= '0' && rest[1] <= '9' {
				rest = strings.TrimLeft(rest[1:], "0123456789")
			}
			length = len(text) - len(rest)
			unambiguous = unambiguous && (length == len(text) || strings.IndexByte(wordChars, text[length]) < 0)
		case strings.IndexByte(wordChars, char) >= 0:
			length = len(text) - len(strings.TrimLeft(text, wordChars))
		case char == '(':
			conditions = append(conditions, oneOf("if while for", previous))
		case char == ')' && len(conditions) > 0:
			afterCondition = conditions[len(conditions)-1]
			conditions = conditions[:len(conditions)-1]
		case len(text) > 1 && oneOf("|| && >> >= <= == != ++ --", text[:2]):
			length = 2
		}
		previous, text = text[:length], text[length:]
		tokens = append(tokens, previous)
	}
	return tokens, unambiguous
}

func endsOperand(token string) bool {
	if oneOf("print printf return else do in case exit", token) {
		return false
	}
	return strings.IndexByte(wordChars+`)]".`, token[0]) >= 0 || oneOf("++ --", token) || len(token) > 1 && token[0] == '/'
}

// awkLiteral returns the length of the string or pattern that text starts with. Plain is true if all implementations agree
// where it ends.
func awkLiteral(text string) (length int, plain bool) {
	plain = true
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == text[0]:
			return i + 1, plain
		case text[i] == '[' && text[0] == '/':
			inside := bracketLength(text[i+1:])
			if inside < 0 {
				return len(text), false
			}
			// An awk for which a slash in brackets ends the pattern rejects the script, but \] is read in two ways.
			plain = plain && !strings.HasSuffix(text[i+1:i+1+inside], `\]`)
			i += inside
		}
	}
	return len(text), false
}
