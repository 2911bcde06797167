package judge

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// A Line is a judged command line.
type Line struct {
	Verdict
	// File is nil if the line was refused.
	File *syntax.File
	// HasPipes is true if the line has a process substitution.
	HasPipes bool
	// concurrent is true if some of its commands run at the same time.
	concurrent bool
}

// Line judges a command line, and runs none of it.
func (j *Judge) Line(text string, call Call) (line Line) {
	q := j.inquire(call, false)
	defer func() {
		// The expander panics on a few forms that it does not implement.
		if fault := recover(); fault != nil {
			q.refuse("This shell does not support part of the line (%v, in %s). Write it more simply.", fault, panicking())
		}
		if line.Verdict = q.conclude(); q.refused() {
			line.File = nil
		}
	}()
	switch {
	case len(text) > LongestLine:
		q.refuse("The line has %d bytes, and the limit is %d. Write a large file in parts, with >>.", len(text), LongestLine)
	case strings.Contains(text, "\x00"):
		q.refuse("The line holds a NUL byte, which no command can take. Remove it.")
	case strings.TrimSpace(text) == "":
		q.refuse("The command is empty.")
	default:
		q.matchPatterns(text)
	}
	if q.refused() {
		return line
	}
	var err error
	if line.File, err = parse(text); err != nil {
		q.refuse("The line is not valid shell syntax: %v.", err)
		return line
	}
	q.inspect(line.File, &line)
	q.actor = "a line that starts there"
	q.permit(call.Dir, call.Dir, programs.Read)
	if q.line(line.File, call.Dir); line.concurrent && !j.Confined {
		q.racing()
	}
	return line
}

// panicking names the function that raised the panic now being recovered.
func panicking() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return frame.Function
		}
	}
}

// A shell is what can be foreseen of the interpreter's state. Every branch is
// taken to run, and every cd to succeed; the second check covers the difference.
type shell struct {
	*inquiry
	// dir is the working directory, resolved, and empty if it cannot be foreseen.
	dir       string
	vars      *variables
	functions map[string]*syntax.Stmt
	calling   []string
	piped     bool
	// input is the text that the next command gets, where the line spells it out.
	input *string
}

func (q *inquiry) line(file *syntax.File, dir string) {
	s := shell{inquiry: q, dir: dir, vars: &variables{judge: q.Judge, tmp: q.call.Scratch[0]}}
	s.vars.assign("PWD", dir, false)
	s.statements(file.Stmts)
}

func (s *shell) subshell() *shell {
	inner := *s
	inner.vars, inner.functions = s.vars.clone(), maps.Clone(s.functions)
	return &inner
}

func (s *shell) statements(statements []*syntax.Stmt) {
	for _, statement := range statements {
		s.statement(statement)
	}
}

// statement judges one statement, and returns what it prints if the line spells that out.
func (s *shell) statement(statement *syntax.Stmt) (output *string) {
	if s.refused() {
		return nil
	}
	if statement.Background {
		s = s.subshell()
	}
	for _, redirect := range statement.Redirs {
		s.substitutions(redirect)
	}
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return s.simple(command, statement.Redirs)
	default:
		s.redirect(statement.Redirs, nil)
		s.endStage()
		return s.compound(command)
	}
	s.redirect(statement.Redirs, nil)
	s.endStage()
	return nil
}

func (s *shell) compound(command syntax.Command) (output *string) {
	switch command := command.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt || command.Op == syntax.OrStmt {
			s.statements([]*syntax.Stmt{command.X, command.Y})
			break
		}
		reader := s.subshell()
		reader.input, reader.piped = s.subshell().statement(command.X), true
		return reader.statement(command.Y)
	case *syntax.Block:
		s.statements(command.Stmts)
	case *syntax.Subshell:
		s.subshell().statements(command.Stmts)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			s.statements(branch.Cond)
			s.branch(branch.Then)
		}
	case *syntax.WhileClause:
		s.statements(command.Cond)
		s.branch(command.Do)
	case *syntax.ForClause:
		s.loop(command)
	case *syntax.CaseClause:
		s.substitutions(command.Word)
		for _, item := range command.Items {
			for _, word := range item.Patterns {
				s.substitutions(word)
			}
			s.branch(item.Stmts)
		}
	case *syntax.FuncDecl:
		if s.functions == nil {
			s.functions = map[string]*syntax.Stmt{}
		}
		s.functions[command.Name.Value] = command.Body
		s.subshell().function(command.Name.Value, []string{unknown})
	case *syntax.TimeClause:
		if command.Stmt != nil {
			s.statement(command.Stmt)
		}
	case *syntax.DeclClause:
		s.substitutions(command)
		s.declare(command)
	case *syntax.TestClause:
		s.substitutions(command)
		s.extendedTest(command)
	default:
		s.substitutions(command)
	}
	return nil
}

// branch judges statements that may not run, so that a cd in one does not misplace the next.
func (s *shell) branch(statements []*syntax.Stmt) {
	dir, pwd := s.dir, s.vars.Get("PWD").Str
	s.statements(statements)
	s.dir = dir
	s.vars.assign("PWD", pwd, false)
}

func (s *shell) loop(clause *syntax.ForClause) {
	s.substitutions(clause.Loop)
	words, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		s.branch(clause.Do)
		return
	}
	s.setting(words.Name.Value)
	items := s.fields(words.Items, true)
	if len(items) == 0 {
		items = []string{programs.Unknown}
	}
	for i, item := range items {
		// Past the budget, the remaining rounds are left to the second check.
		if i > 0 && s.effort > mostEffort/2 {
			break
		}
		s.vars.assign(words.Name.Value, item, false)
		s.branch(clause.Do)
	}
}

func (s *shell) function(name string, args []string) {
	if slices.Contains(s.calling, name) {
		s.refuse("Refused as dangerous: the function %s calls itself, as a fork bomb does. Use a loop.", name)
		return
	}
	s.calling = append(slices.Clip(s.calling), name)
	outer := s.vars.params
	s.vars.params = args
	s.statement(s.functions[name])
	s.vars.params, s.calling = outer, s.calling[:len(s.calling)-1]
}

func (s *shell) simple(call *syntax.CallExpr, redirects []*syntax.Redirect) (output *string) {
	s.substitutions(call)
	args := s.fields(call.Args, true)
	if !s.spend(10) {
		s.refuse("The line expands to too much to judge. Split it, or use find or xargs in place of a large glob.")
		return nil
	}
	vars := s.vars
	if len(args) > 0 && len(call.Assigns) > 0 {
		vars = vars.clone()
	}
	for _, assign := range call.Assigns {
		s.assign(vars, assign, len(args) > 0)
	}
	s.stage.Command = spelled(args)
	input := s.document(redirects)
	output = printed(args, input)
	s.redirect(redirects, output)
	if len(args) > 0 && s.functions[args[0]] != nil {
		s.endStage()
		s.function(args[0], args[1:])
		return nil
	}
	if args = Unwrap(args); len(args) > 0 && IsBuiltin(args[0]) {
		s.builtin(args)
	} else if len(args) > 0 {
		if len(args) > 2 && args[0] == "printf" && args[1] == "-v" {
			s.setting(args[2])
			s.vars.assign(args[2], unknown, false)
		}
		s.program(call, Command{Args: args, Dir: s.dir, Env: vars.environ(), piped: s.piped}, input)
	}
	s.endStage()
	return output
}

func (s *shell) program(call *syntax.CallExpr, c Command, input *string) {
	first := len(s.stage.Paths)
	if s.dir == "" { // taken to be somewhere below the start, until the second check
		c.Dir = filepath.Join(s.call.Dir, strings.Repeat("…"+separator, 3))
	}
	s.judgeCommand(c)
	if c.Args[0] == "tee" {
		for i := range s.stage.Paths[first:] {
			use := &s.stage.Paths[first+i]
			use.Content, use.Appends = input, slices.Contains(c.Args, "-a") || slices.Contains(c.Args, "--append")
		}
	}
	if !slices.ContainsFunc(s.stage.Paths[first:], func(use Use) bool { return use.Tree && use.Mode >= programs.Alter }) {
		return
	}
	// Everything in / or in the home directory is as much as the directory itself.
	literal := s.fields(call.Args, false)
	for i, word := range literal {
		if dir, ok := strings.CutSuffix(word, "*"); ok && !programs.IsUnknown(dir) && (dir == "" || strings.HasSuffix(dir, "/")) {
			if resolved := protect.ResolveIn(c.Dir, dir); approvals.Within(resolved, s.Home) {
				literal[i] = resolved
				s.refusalsOf(Command{Args: Unwrap(literal), Dir: c.Dir, Env: c.Env}, "")
			}
		}
	}
}
