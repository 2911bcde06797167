package judge

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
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
	// HasPipes is true if it has a process substitution; MayGrow if the interpreter's own memory could.
	HasPipes, MayGrow bool
	background        bool
}

// Line judges a command line, and runs none of it.
func (j *Judge) Line(text string, call Call) (line Line) {
	q := j.inquire(call, false)
	defer func() {
		// The expander panics on a few forms that it does not implement.
		if recover() != nil {
			q.refuse("The line uses an expansion that this shell does not support. Write it more simply.")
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
	q.actor = "the line starts in a directory that it"
	q.permit(call.Dir, call.Dir, programs.Read)
	q.line(line.File, call.Dir)
	if line.background && q.category != programs.Reading && !j.Confined && q.movesLinks() {
		q.need(approvals.EachTime, "move files or links while other commands run", "without confinement, a path could change between its check and its use")
	}
	return line
}

func (q *inquiry) movesLinks() bool {
	return slices.ContainsFunc(q.verdict.Programs, func(name string) bool {
		return slices.Contains([]string{"mv", "ln", "cp", "tar", "unzip", "git"}, name)
	})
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
	if s.stage.Category == programs.Reading {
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

// Unwrap drops the `command` and `builtin` that merely introduce another command.
func Unwrap(args []string) []string {
	for len(args) > 1 && (args[0] == "command" || args[0] == "builtin") && args[1] != "-v" && args[1] != "-V" {
		if args = args[1:]; len(args) > 1 && (args[0] == "-p" || args[0] == "--") {
			args = args[1:]
		}
	}
	return args
}

// IsBuiltin reports whether the interpreter carries a command out itself. It
// has no kill, and its printf lacks formats that the system's has.
func IsBuiltin(name string) bool { return interp.IsBuiltin(name) && name != "kill" && name != "printf" }

func (s *shell) builtin(args []string) {
	s.actor = args[0]
	s.admitBuiltin(args[0])
	if !slices.Contains(s.verdict.Programs, args[0]) {
		s.verdict.Programs = append(s.verdict.Programs, args[0])
	}
	switch args[0] {
	case "cd", "pushd":
		s.changeDirectory(Destination(args, s.vars.Get("HOME").Str, s.vars.Get("OLDPWD").Str))
	case "popd":
		s.changeDirectory(s.vars.Get("OLDPWD").Str)
	case "test", "[":
		for i, word := range args[1:] {
			if slices.Contains(fileTests, args[i]) {
				s.path(programs.Access{Path: word, Mode: programs.Stat})
			}
		}
	case "read":
		for _, name := range append(args[1:], "REPLY") {
			s.setting(name)
			s.vars.assign(name, unknown, false)
		}
	case "unset":
		for _, name := range args[1:] {
			s.vars.assign(name, "", false)
		}
	case "set":
		if i := slices.Index(args, "--"); i >= 0 {
			s.vars.params = args[i+1:]
		}
	}
}

var fileTests = strings.Fields("-e -f -d -s -r -w -x -L -h -p -S -b -c -g -u -k -O -G -nt -ot -ef")

// Destination returns the directory that a cd or pushd names.
func Destination(args []string, home, previous string) string {
	operands := slices.DeleteFunc(slices.Clone(args[1:]), func(word string) bool { return word == "--" || word == "-P" || word == "-L" })
	switch {
	case len(operands) == 0:
		return home
	case operands[0] == "-":
		return previous
	}
	return operands[0]
}

func (s *shell) changeDirectory(target string) {
	pwd := s.vars.Get("PWD").Str
	s.vars.assign("OLDPWD", pwd, false)
	if !filepath.IsAbs(target) {
		target = filepath.Join(pwd, target)
	}
	if s.dir = ""; !strings.ContainsAny(target, unknown+programs.Unknown) {
		s.dir = s.access(s.call.Dir, programs.Access{Path: filepath.Clean(target) + separator, Mode: programs.List})
	}
	s.vars.assign("PWD", filepath.Clean(target), false)
}

// path checks a use of a path by the shell itself.
func (s *shell) path(access programs.Access) {
	if s.dir == "" && !filepath.IsAbs(access.Path) && access.Path != foreseenPipe {
		access.Path = programs.Unknown
	}
	s.kernel = false
	s.access(s.dir, access)
}
