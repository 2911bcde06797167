package redact

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/threat"
)

var (
	// printers write their arguments, and editors take the new text in a script.
	printers = []string{"echo", "printf"}
	editors  = []string{"sed", "jq", "yq"}
	// runners take code as their input. That stays, so that a client cannot hide a command by naming a secret file beside it.
	runners = strings.Fields("sh bash dash zsh ksh fish pwsh eval source . xargs python python3 node perl ruby")

	writing    = compile(`(?:>\|?|\btee\s|\bsed\s+-i)([^;&|<>\n]*)`)
	assignment = compile(`(?:^|[\s'"]|\\n)[A-Za-z_]\w*=('[^']*'|"[^"$` + "`" + `]*"|[^\s'";&|<>$` + "`" + `]+)`)
	// kept is what stays at the start of a masked text: an option or a variable's name.
	kept = compile(`^(?:-[a-zA-Z]{1,2}$|-i\.\w+$|\s*(?:export )?[A-Z_][A-Z\d_]{0,30}=)`)
)

// compile puts off the work until a line needs it, which keeps the program's start quick.
func compile(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Line returns a shell line without the values that it writes to a secret file, if it spells out such a write.
func Line(line string) string {
	if SpellsWrite(line) {
		line, _ = maskLine(line)
	}
	return line
}

// SpellsWrite reports whether a secret file's name follows >, tee or sed -i anywhere in a line, even in quotes.
func SpellsWrite(line string) bool {
	return slices.ContainsFunc(writing().FindAllStringSubmatch(line, -1), func(match []string) bool { return namesSecretFile(match[1]) })
}

func namesSecretFile(text string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n'\"<>;&|()", r) }), isSecretPath)
}

type span struct{ from, to int }

// A masker collects the parts of a line that may be written to a secret file.
type masker struct {
	line  string
	spans []span
}

// maskLine masks the values of variables in the whole line, and the literal text of each pipeline that names a secret file.
// If none names one, the file is reached through a link or a variable, and every pipeline counts.
func maskLine(line string) (masked string, values []string) {
	m := masker{line: line}
	// The parser recurses, so a long line with very many brackets is not given to it.
	const maxBrackets = 10_000
	if strings.Count(line, "(")+strings.Count(line, "{") > maxBrackets {
		return threat.Masked, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil { // Such a line has no known shape, so only its first word stays.
		m.add(strings.IndexAny(line, " \t\n=")+1, len(line))
		return m.apply()
	}
	all := pipelines(file.Stmts)
	named := slices.DeleteFunc(slices.Clone(all), func(pipeline *syntax.Stmt) bool { return !hasWord(pipeline, isSecretPath) })
	if len(named) == 0 {
		named = all
	}
	for _, pipeline := range named {
		if !runsCode(pipeline) {
			syntax.Walk(pipeline, m.maskWritten)
		}
	}
	syntax.Walk(file, m.maskAssigned)
	return m.apply()
}

// pipelines splits statements at && and ||.
func pipelines(statements []*syntax.Stmt) (all []*syntax.Stmt) {
	for rest := slices.Clone(statements); len(rest) > 0; rest = rest[1:] {
		if list, ok := rest[0].Cmd.(*syntax.BinaryCmd); ok && (list.Op == syntax.AndStmt || list.Op == syntax.OrStmt) {
			rest = append(rest, list.X, list.Y)
		} else {
			all = append(all, rest[0])
		}
	}
	return all
}

// hasWord reports whether a command's word or a redirection's target matches, without its quotes.
func hasWord(root syntax.Node, matches func(string) bool) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			found = found || slices.ContainsFunc(node.Args, func(word *syntax.Word) bool { return matches(ending(word.Parts)) })
		case *syntax.Redirect:
			found = found || matches(ending(node.Word.Parts))
		}
		return !found
	})
	return found
}

// ending returns the literal text with which a word ends.
func ending(parts []syntax.WordPart) string {
	if len(parts) == 0 {
		return ""
	}
	switch part := parts[len(parts)-1].(type) {
	case *syntax.Lit:
		return part.Value
	case *syntax.SglQuoted:
		return part.Value
	case *syntax.DblQuoted:
		return ending(part.Parts)
	}
	return ""
}

func program(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return filepath.Base(cmp.Or(ending(call.Args[0].Parts), "unknown")) // The base of nothing would be ".".
}

func runsCode(root syntax.Node) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		found = found || ok && slices.Contains(runners, program(call))
		return !found
	})
	return found
}

// maskAssigned masks the values of the shell's variables, and of NAME=value inside any literal text.
func (m *masker) maskAssigned(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Assign:
		if node.Value != nil && !isSecretPath(ending(node.Value.Parts)) {
			m.maskLiterals(node.Value.Parts)
		}
	case *syntax.Lit, *syntax.SglQuoted:
		from, to := int(node.Pos().Offset()), min(int(node.End().Offset()), len(m.line))
		for _, match := range assignment().FindAllStringSubmatchIndex(m.line[from:max(from, to)], -1) {
			m.add(from+match[2], from+match[3])
		}
	}
	return true
}

// maskWritten masks the text that a pipeline could write.
func (m *masker) maskWritten(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Redirect:
		if node.Hdoc != nil {
			m.maskLiterals(node.Hdoc.Parts)
		} else if node.Op == syntax.WordHdoc {
			m.maskLiterals(node.Word.Parts)
		}
	case *syntax.WordIter:
		for _, word := range node.Items {
			m.maskLiterals(word.Parts)
		}
	case *syntax.CallExpr:
		prints := slices.Contains(printers, program(node))
		if !prints && !slices.Contains(editors, program(node)) {
			break
		}
		for at, word := range node.Args[1:] {
			if isFile := !prints && at > 0 && isSecretPath(ending(word.Parts)); !isFile {
				m.maskLiterals(word.Parts)
			}
		}
	}
	return true
}

// maskLiterals masks a word line by line, and leaves its expansions, which may run commands.
func (m *masker) maskLiterals(parts []syntax.WordPart) {
	for _, part := range parts {
		from, to := int(part.Pos().Offset()), min(int(part.End().Offset()), len(m.line))
		switch part := part.(type) {
		case *syntax.DblQuoted:
			m.maskLiterals(part.Parts)
			continue
		case *syntax.SglQuoted:
			from += strings.IndexByte(m.line[from:], '\'') + 1
			to--
		case *syntax.Lit:
			// The last part of a here-document extends over its closing word.
			if strings.HasSuffix(strings.TrimRight(part.Value, "\t"), "\n") {
				to = from + strings.LastIndexByte(m.line[from:to], '\n') + 1
			}
		default:
			continue
		}
		for text := range strings.Lines(m.line[from:max(from, to)]) {
			m.add(from+len(kept().FindString(text)), from+len(strings.TrimRight(text, "\r\n")))
			from += len(text)
		}
	}
}

func (m *masker) add(from, to int) {
	if from < to {
		m.spans = append(m.spans, span{from, to})
	}
}

func (m *masker) apply() (masked string, values []string) {
	slices.SortFunc(m.spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	copied := 0
	for at, s := range m.spans {
		if at == 0 || s.from > copied {
			out.WriteString(m.line[copied:s.from] + threat.Masked)
		}
		values = append(values, m.line[s.from:s.to])
		copied = max(copied, s.to)
	}
	return out.String() + m.line[copied:], values
}
