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
	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/programs"
)

// These limit the size of a line, and of what eval and source load.
const (
	MaxLineLength  = 1 << 20
	maxSyntaxDepth = 2000
	maxCommands    = 10_000
)

var errTooDeep = errors.New("it is nested too deeply")

// A depthLimitedReader stops the parser, which is recursive, before it can exhaust the stack.
type depthLimitedReader struct{ io.Reader }

func (r depthLimitedReader) Read(buffer []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(4*maxSyntaxDepth, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(buffer)
}

// parse parses a line, and rejects one that is nested too deeply or has too many commands.
func parse(line string) (*syntax.File, error) {
	var source io.Reader = strings.NewReader(line)
	if len(line) > maxSyntaxDepth {
		source = depthLimitedReader{source}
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
		}
		switch {
		case depth >= maxSyntaxDepth:
			err = errTooDeep
		case commands > maxCommands:
			err = fmt.Errorf("it has more than %d commands", maxCommands)
		}
		if err == nil {
			depth++
		}
		return err == nil
	})
	return file, err
}

// parseForOtherShell parses code that another shell will run, so that it can be judged.
func parseForOtherShell(code string) (*syntax.File, error) {
	file, err := parse(code)
	if err == nil {
		bash.Adapt(file)
	}
	return file, err
}

// A dangerousPattern is one of the configuration's dangerous_patterns.
type dangerousPattern struct {
	source   string
	compiled *regexp2.Regexp // nil if it does not compile
}

// addPatterns compiles the dangerous patterns. A pattern that is only a separator turns that separator off, so that it still
// works inside quotes.
func (j *Judge) addPatterns(sources []string) {
	for _, source := range sources {
		if slices.Contains([]string{";", "&", `\|`, `\;`, `\&`}, source) {
			j.refusedSeparators += source[len(source)-1:]
			continue
		}
		compiled, _ := config.CompilePattern(source)
		j.patterns = append(j.patterns, dangerousPattern{source, compiled})
	}
}

func (a *analysis) matchPatterns(line string) {
	for _, p := range a.patterns {
		if p.compiled == nil {
			a.refuse("The dangerous pattern %s does not compile, so no line can be checked. The operator must correct the configuration.", p.source)
		} else if matches, err := p.compiled.MatchString(line); err != nil {
			a.refuse("The dangerous pattern %s took too long on this line. Use a shorter line.", p.source)
		} else if matches {
			a.refuse("Refused as dangerous: the line matches the configured pattern %s. Do the job another way, or ask the operator.", p.source)
		}
	}
}

// checkSyntax refuses syntax that the configuration turns off, or that the interpreter would not run as bash does.
func (a *analysis) checkSyntax(file *syntax.File, line *Line) {
	var functions []string
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.File:
			a.checkSequence(node.Stmts)
		case *syntax.Block:
			a.checkSequence(node.Stmts)
		case *syntax.Subshell:
			a.checkSequence(node.Stmts)
		case *syntax.CmdSubst:
			a.checkSequence(node.Stmts)
		case *syntax.ProcSubst:
			a.checkSequence(node.Stmts)
			a.checkSeparator("|")
			line.HasPipes = true
			line.concurrent = true
		case *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
			a.checkSeparator(";")
		case *syntax.BinaryCmd:
			a.checkSeparator(node.Op.String())
			line.concurrent = line.concurrent || node.Op == syntax.Pipe || node.Op == syntax.PipeAll
		case *syntax.Stmt:
			if node.Background {
				a.checkSeparator("&")
				line.concurrent = true
			}
		case *syntax.FuncDecl:
			functions = append(functions, node.Name.Value)
		case *syntax.CoprocClause:
			a.refuse("coproc is not supported. Use a pipe.")
		case *syntax.Redirect:
			if node.N != nil && !slices.Contains([]string{"0", "1", "2"}, node.N.Value) || node.Op == syntax.RdrInOut {
				a.refuse("Only the standard input, output and error can be redirected here, each one way. Use a pipe or a temporary file.")
			}
		}
		return !a.refused()
	})
	for _, name := range functions {
		// The names that start with @ are those of the functions that the interpreter is given.
		reserved := strings.HasPrefix(name, "@") || programs.IsLoader(name) || IsBuiltin(name) && !MayBeFunction(name)
		if reserved || a.isBlocked(name) {
			a.refuse("A function may not be called %s. Give it another name.", name)
		}
	}
}

// MayBeFunction reports whether a function may take the place of a builtin. The shell itself relies on the others.
func MayBeFunction(builtin string) bool {
	return slices.Contains([]string{"echo", "help", "kill", "printf", "test"}, builtin)
}

func (a *analysis) checkSequence(statements []*syntax.Stmt) {
	if len(statements) > 1 {
		a.checkSeparator(";")
	}
}

func (a *analysis) checkSeparator(operator string) {
	if strings.ContainsAny(operator, a.refusedSeparators) {
		a.refuse("The configuration does not allow commands to be chained with %s. Send one command in each call.", operator)
	}
}

// unsupportedBuiltins would run text as commands that the judge has not seen, except in the forms that [isSupportedUse] accepts.
var unsupportedBuiltins = []string{"trap", "alias", "enable", "fc"}

// isSupportedUse reports whether a command only asks for an alias, or is a trap that [ParseTrap] reads.
func isSupportedUse(args []string) bool {
	if args[0] == "trap" {
		_, ok := ParseTrap(args)
		return ok
	}
	return args[0] == "alias" && !slices.ContainsFunc(args, func(word string) bool { return strings.Contains(word, "=") })
}

func (a *analysis) checkBuiltinAllowed(args []string) {
	name := args[0]
	switch {
	case a.inOtherShell, !slices.Contains(unsupportedBuiltins, name):
	case name == "trap" && a.isBlocked("eval"):
		a.refuse("trap is not supported where eval is blocked. Write the commands out where they should run.")
	case isSupportedUse(args):
	case name == "trap":
		a.refuse("This form of trap is not supported. Write trap 'COMMANDS' EXIT, or write the commands out where they should run.")
	default:
		a.refuse("The builtin %s is not supported. Write the commands out where they should run.", name)
	}
	a.checkNotBlocked(Command{Args: []string{name}})
}

// HasJobs reports whether code has a background statement.
func HasJobs(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		if statement, ok := node.(*syntax.Stmt); ok && statement.Background {
			return true
		}
	}
	return false
}
