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
	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/programs"
)

// A Line is a judged command line.
type Line struct {
	Verdict
	// File is nil if the line was refused.
	File *syntax.File
	// HasPipes is true if the line has a process substitution.
	HasPipes bool
	// Loads is true if the line may run eval or source.
	Loads bool
	// Differences are the statements that would not run as in bash. They refuse a line. In what eval and source load, they stop
	// the line only when they are reached, since scripts have branches for other shells and for terminals.
	Differences []bash.Finding
	// concurrent is true if some of its commands run at the same time.
	concurrent bool
}

// Line judges a command line, and runs none of it.
func (j *Judge) Line(text string, call Call) (line Line) {
	a := j.newAnalysis(call, false)
	defer func() {
		// The expander panics on a few forms that it does not implement.
		if fault := recover(); fault != nil {
			a.refuse("This shell does not support part of the line (%v, in %s). Write it more simply.", fault, panicSource())
		}
		line.Verdict = a.finish()
		if a.refused() {
			line.File = nil
		}
	}()
	line = a.parseLine("The line", text, parse)
	if len(line.Differences) > 0 {
		a.refuseDifference(line.Differences[0].Difference)
	}
	if strings.TrimSpace(text) == "" {
		a.refuse("The command is empty.")
	}
	if a.refused() {
		return line
	}
	a.actor = "a line that starts there"
	a.needDirectory(call.Dir, call.Dir, programs.Read)
	a.simulate(line.File, call.Dir)
	a.needUnforeseen()
	if line.concurrent && !j.Confined {
		a.checkLinkRace()
	}
	line.Loads = a.loads
	line.HasPipes = line.HasPipes || line.Loads // What it loads may have a process substitution.
	return line
}

// parseLine parses text that the interpreter is to run, and refuses what is wrong with the text itself. A syntax error is
// reported under name.
func (a *analysis) parseLine(name, text string, parse func(string) (*syntax.File, error)) (line Line) {
	switch {
	case len(text) > MaxLineLength:
		a.refuse("The line has %d bytes, and the limit is %d. Write a large file in parts, with >>.", len(text), MaxLineLength)
	case strings.Contains(text, "\x00"):
		a.refuse("The line holds a NUL byte, which no command can take. Remove it.")
	default:
		a.matchPatterns(text)
	}
	if a.refused() {
		return line
	}
	var err error
	if line.File, err = parse(text); err != nil {
		a.refuse("%s is not valid shell syntax: %v.", name, err)
		return line
	}
	a.checkSyntax(line.File, &line)
	if a.runner != ConsoleShell {
		a.foreseeSyntax(line.File)
	}
	line.Differences = bash.Adapt(line.File)
	return line
}

// refuseDifference refuses what the console's shell would not run as bash does. An agent's own shell can run it.
func (a *analysis) refuseDifference(difference bash.Difference) {
	if a.runner == ConsoleShell {
		a.refuse("%s", difference.Refusal())
	} else {
		a.cannotForesee("has " + difference.Construct)
	}
}

// panicSource names the function that raised the panic now being recovered.
func panicSource() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return frame.Function
		}
	}
}

// A simulation predicts the interpreter's state while it walks a line. It assumes that every branch runs and every cd succeeds.
// Where that is wrong, the [Checker] catches the difference at run time.
type simulation struct {
	*analysis
	// dir is the working directory, resolved, or empty if it cannot be predicted.
	dir       string
	vars      *variables
	functions map[string]*syntax.Stmt
	calling   []string
	piped     bool
	// input is the standard input of the next command, if the line gives it literally.
	input *string
	// exitTraps holds the text of each trap on EXIT so far.
	exitTraps  []string
	inSubshell bool
}

// simulate judges a parsed line that starts in dir.
func (a *analysis) simulate(file *syntax.File, dir string) {
	s := a.newSimulation(dir)
	s.statements(file.Stmts)
	s.exit()
}

func (a *analysis) newSimulation(dir string) *simulation {
	s := &simulation{analysis: a, dir: dir, vars: &variables{judge: a.Judge, tmp: a.call.Scratch[0]}}
	s.vars.assign("PWD", dir, false)
	s.vars.options = map[string]bool{}
	return s
}

func (s *simulation) subshell() *simulation {
	inner := *s
	inner.inSubshell = true
	inner.vars = s.vars.clone()
	inner.functions = maps.Clone(s.functions)
	return &inner
}

func (s *simulation) statements(statements []*syntax.Stmt) {
	for _, statement := range statements {
		s.statement(statement)
	}
}

// statement judges one statement, and returns what it prints if that can be predicted.
func (s *simulation) statement(statement *syntax.Stmt) (output *string) {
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
		return s.simpleCommand(command, statement.Redirs)
	default:
		s.redirect(statement.Redirs, nil)
		s.endStage()
		return s.compound(command)
	}
	s.redirect(statement.Redirs, nil)
	s.endStage()
	return nil
}

// compound judges any command but a simple one, and returns what it prints if that can be predicted.
func (s *simulation) compound(command syntax.Command) (output *string) {
	switch command := command.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt || command.Op == syntax.OrStmt {
			s.statements([]*syntax.Stmt{command.X, command.Y})
			break
		}
		reader := s.subshell()
		reader.input = s.subshell().statement(command.X)
		reader.piped = true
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
		trial := s.subshell()
		trial.inSubshell = s.inSubshell
		trial.callFunction(command.Name.Value, []string{unknown})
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

// branch judges statements that may not run. It restores the working directory, so that a cd in them does not affect what
// follows.
func (s *simulation) branch(statements []*syntax.Stmt) {
	dir, pwd := s.dir, s.vars.Get("PWD").Str
	s.statements(statements)
	s.dir = dir
	s.vars.assign("PWD", pwd, false)
}

// loop judges the body of a for loop once for each item.
func (s *simulation) loop(clause *syntax.ForClause) {
	s.substitutions(clause.Loop)
	words, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		s.branch(clause.Do)
		return
	}
	s.checkVariable(words.Name.Value)
	items := s.fields(words.Items, true)
	if len(items) == 0 {
		items = []string{programs.Unknown}
	}
	for i, item := range items {
		// When half of the work is spent, the remaining rounds are left to the checker.
		if i > 0 && s.work > maxWork/2 {
			s.cannotForesee("loops over too many words")
			break
		}
		s.foreseeAssignment(words.Name.Value, item)
		s.vars.assign(words.Name.Value, item, false)
		s.branch(clause.Do)
	}
}

// callFunction judges the body of a function with the given arguments, and refuses recursion.
func (s *simulation) callFunction(name string, args []string) {
	if slices.Contains(s.calling, name) {
		s.refuse("Refused as dangerous: the function %s calls itself, as a fork bomb does. Use a loop.", name)
		return
	}
	s.calling = append(slices.Clip(s.calling), name)
	outer := s.vars.params
	s.vars.params = args
	s.statement(s.functions[name])
	s.vars.params = outer
	s.calling = s.calling[:len(s.calling)-1]
}

// simpleCommand judges a command with its assignments and redirections, and returns what it prints if that can be predicted.
func (s *simulation) simpleCommand(call *syntax.CallExpr, redirects []*syntax.Redirect) (output *string) {
	s.substitutions(call)
	args := s.fields(call.Args, true)
	if !s.spendWork(10) {
		s.refuse("The line expands to too much to check. Split it, or use find or xargs in place of a large glob.")
		return nil
	}
	vars := s.vars
	if len(args) > 0 && len(call.Assigns) > 0 {
		vars = vars.clone()
	}
	for _, assign := range call.Assigns {
		s.assign(vars, assign, len(args) > 0)
		if len(args) == 0 || IsBuiltin(args[0]) {
			s.foreseeAssignment(assign.Name.Value, vars.Get(assign.Name.Value).Str)
		}
	}
	s.stage.Command = commandLine(args)
	input := s.predictInput(redirects)
	output = literalOutput(args, input)
	s.redirect(redirects, output)
	if len(args) > 0 && s.functions[args[0]] != nil {
		s.endStage()
		s.callFunction(args[0], args[1:])
		return nil
	}
	args = Unwrap(args)
	if s.inOtherShell && len(args) > 0 && args[0] == "exec" {
		args = args[1:]
	}
	if len(args) > 0 && IsBuiltin(args[0]) {
		s.builtin(args)
	} else if len(args) > 0 {
		if len(args) > 2 && args[0] == "printf" && args[1] == "-v" {
			s.checkVariable(args[2])
			s.vars.assign(args[2], unknown, false)
		}
		s.program(call, Command{Args: args, Dir: s.likelyDir(), Env: vars.environ(), piped: s.piped, input: input})
	}
	s.endStage()
	return output
}

// likelyDir returns the working directory. Until the checker knows better, an unknown one is assumed to be below the start.
func (s *simulation) likelyDir() string {
	if s.dir == "" {
		return filepath.Join(s.call.Dir, strings.Repeat("…"+separator, 3))
	}
	return s.dir
}

// program judges a command that is neither a builtin nor a function.
func (s *simulation) program(call *syntax.CallExpr, c Command) {
	first := len(s.stage.Paths)
	for i := range first {
		s.stage.Paths[i].Redirected = true
	}
	s.stage.Input = c.input
	s.checkShellCommand(c)
	if c.Args[0] == "tee" {
		for i := range s.stage.Paths[first:] {
			use := &s.stage.Paths[first+i]
			use.Content = c.input
			use.Appends = slices.Contains(c.Args, "-a") || slices.Contains(c.Args, "--append")
		}
	}
	if !slices.ContainsFunc(s.stage.Paths[first:], func(use Use) bool { return use.Tree && use.Mode >= programs.Alter }) {
		return
	}
	// Removing or altering /* or ~/* is as dangerous as doing so to the directory itself.
	literal := s.fields(call.Args, false)
	for i, word := range literal {
		if dir, ok := strings.CutSuffix(word, "*"); ok && !programs.IsUnknown(dir) && (dir == "" || strings.HasSuffix(dir, "/")) {
			if resolved := protect.ResolveIn(c.Dir, dir); approvals.Within(resolved, s.Home) {
				literal[i] = resolved
				s.checkNestedRefusals(Command{Args: Unwrap(literal), Dir: c.Dir, Env: c.Env}, "")
			}
		}
	}
}
