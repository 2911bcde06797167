package judge

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/config"
)

// Limits on a line.
const (
	LongestLine  = 1 << 20
	deepestNode  = 2000
	mostCommands = 10_000
)

var errTooDeep = errors.New("it is nested too deeply")

// A shallowReader stops the parser, which is recursive, before it can exhaust the stack.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(buffer []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(4*deepestNode, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(buffer)
}

func parse(line string) (*syntax.File, error) {
	var source io.Reader = strings.NewReader(line)
	if len(line) > deepestNode {
		source = shallowReader{source}
	}
	file, err := syntax.NewParser().Parse(source, "")
	if err != nil {
		return nil, err
	}
	depth, commands := 0, 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		switch node := node.(type) {
		case *syntax.CallExpr:
			commands++
		case *syntax.FuncDecl:
			if node.Name == nil {
				err = fmt.Errorf("%v: a function needs a name", node.Pos())
			}
		case *syntax.Assign:
			quoteEscapes(node.Value)
		case *syntax.CaseClause:
			quoteEscapes(node.Word)
		case *syntax.UnaryTest:
			quoteEscapes(node.X)
		case *syntax.Redirect:
			if node.Op != syntax.Hdoc && node.Op != syntax.DashHdoc {
				quoteEscapes(node.Word)
			}
		}
		switch {
		case depth >= deepestNode:
			err = errTooDeep
		case commands > mostCommands:
			err = fmt.Errorf("it has more than %d commands", mostCommands)
		}
		if err == nil {
			depth++
		}
		return err == nil
	})
	return file, err
}

// quoteEscapes turns a\ b into a' 'b. Where a word is not split into fields, the expander would keep the backslash.
func quoteEscapes(node syntax.Node) {
	word, _ := node.(*syntax.Word)
	if word == nil {
		return
	}
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			for at := strings.IndexByte(literal.Value, '\\'); at >= 0 && at+1 < len(literal.Value); at = strings.IndexByte(literal.Value, '\\') {
				parts = append(parts, &syntax.Lit{Value: literal.Value[:at]}, &syntax.SglQuoted{Value: literal.Value[at+1 : at+2]})
				literal.Value = literal.Value[at+2:]
			}
		}
		parts = append(parts, part)
	}
	word.Parts = parts
}

// A pattern is one of the configuration's dangerous_patterns.
type pattern struct {
	source   string
	compiled *regexp2.Regexp // nil if it does not compile
}

func (j *Judge) addPatterns(sources []string) {
	for _, source := range sources {
		if slices.Contains([]string{";", "&", `\|`, `\;`, `\&`}, source) {
			j.off += source[len(source)-1:]
			continue
		}
		compiled, _ := config.CompilePattern(source)
		j.patterns = append(j.patterns, pattern{source, compiled})
	}
}

func (q *inquiry) matchPatterns(line string) {
	for _, p := range q.patterns {
		if p.compiled == nil {
			q.refuse("The dangerous pattern %s does not compile, so no line can be checked. The operator must correct the configuration.", p.source)
		} else if matches, err := p.compiled.MatchString(line); err != nil {
			q.refuse("The dangerous pattern %s took too long on this line. Use a shorter line.", p.source)
		} else if matches {
			q.refuse("Refused as dangerous: the line matches the configured pattern %s. Do the job another way, or ask the operator.", p.source)
		}
	}
}

// inspect refuses, wherever it stands in the line, syntax that is turned off or cannot be run faithfully.
func (q *inquiry) inspect(file *syntax.File, line *Line) {
	var functions []string
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.File:
			q.sequence(node.Stmts)
		case *syntax.Block:
			q.sequence(node.Stmts)
		case *syntax.Subshell:
			q.sequence(node.Stmts)
		case *syntax.CmdSubst:
			q.sequence(node.Stmts)
		case *syntax.ProcSubst:
			q.sequence(node.Stmts)
			q.separator("|")
			line.HasPipes, line.concurrent = true, true
		case *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
			q.separator(";")
		case *syntax.ParamExp:
			if anchored(node.Repl) {
				q.refuse("${name/#old/new} and ${name/%%old/new} are not supported. Write new${name#old} or ${name%%old}new.")
			}
		case *syntax.BinaryCmd:
			q.separator(node.Op.String())
			line.concurrent = line.concurrent || node.Op == syntax.Pipe || node.Op == syntax.PipeAll
		case *syntax.Stmt:
			if node.Background {
				q.separator("&")
				line.concurrent = true
			}
		case *syntax.FuncDecl:
			functions = append(functions, node.Name.Value)
		case *syntax.CoprocClause:
			q.refuse("coproc is not supported. Use a pipe.")
		case *syntax.Redirect:
			if node.N != nil && !slices.Contains([]string{"0", "1", "2"}, node.N.Value) || node.Op == syntax.RdrInOut {
				q.refuse("Only the standard input, output and error can be redirected here, each one way. Use a pipe or a temporary file.")
			}
		}
		return !q.refused()
	})
	for _, name := range functions {
		if q.isBlocked(name) || slices.Contains(unsupportedBuiltins, name) || name == "cd" || name == "command" || name == "builtin" {
			q.refuse("A function may not be called %s. Give it another name.", name)
		}
	}
}

// anchored reports a replacement whose # or % the expander would take for part of the pattern.
func anchored(replace *syntax.Replace) bool {
	if replace == nil || replace.All || replace.Orig == nil || len(replace.Orig.Parts) == 0 {
		return false
	}
	first, ok := replace.Orig.Parts[0].(*syntax.Lit)
	return ok && strings.IndexAny(first.Value, "#%") == 0
}

func (q *inquiry) sequence(statements []*syntax.Stmt) {
	if len(statements) > 1 {
		q.separator(";")
	}
}

func (q *inquiry) separator(operator string) {
	if strings.ContainsAny(operator, q.off) {
		q.refuse("The configuration does not allow commands to be chained with %s. Send one command in each call.", operator)
	}
}

// These would run text as commands behind the judge's back.
var unsupportedBuiltins = []string{"trap", "alias", "enable", "fc"}

func (q *inquiry) admitBuiltin(name string) {
	if slices.Contains(unsupportedBuiltins, name) {
		q.refuse("The builtin %s is not supported. Write the commands out where they should run.", name)
	}
	q.admit(Command{Args: []string{name}})
}
