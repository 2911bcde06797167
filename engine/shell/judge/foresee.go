package judge

// This file finds what the simulation may get wrong about a line that an agent's own shell runs. That shell may be bash or zsh,
// and no checker sees its steps, so the verdict holds only for a small and plain part of the language.

import (
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/secretname"
	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/programs"
)

// cannotForesee notes the first reason why the line might do more than its verdict says. It continues the words "the line".
func (a *analysis) cannotForesee(why string) {
	if a.runner != ConsoleShell && !a.inOtherShell && a.verdict.Unforeseen == "" {
		a.verdict.Unforeseen = displayText(why)
	}
}

// needUnforeseen makes such a line ask every time, unless the right to the project's sandbox covers it.
func (a *analysis) needUnforeseen() {
	if a.verdict.Unforeseen == "" {
		return
	}
	if a.Security.DenyUnlisted {
		a.refuse("The line %s, and the configuration allows only what is known beforehand. Write it more simply.", a.verdict.Unforeseen)
	}
	a.raiseCategory(programs.Unlisted)
	need := approvals.Need{Kind: approvals.EachTime, Subject: "run a line that cannot be checked beforehand"}
	need.Why = "the line " + a.verdict.Unforeseen
	if a.isInSandbox(a.call.Dir) {
		need.Sandbox = a.call.Project
	}
	a.add(need)
}

// foreseeSyntax looks for the forms whose meaning the simulation does not know exactly.
func (a *analysis) foreseeSyntax(file *syntax.File) {
	var documents []*syntax.Word
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.File, *syntax.Stmt, *syntax.Comment, *syntax.CallExpr, *syntax.BinaryCmd, *syntax.Block, *syntax.Subshell,
			*syntax.IfClause, *syntax.ForClause, *syntax.WordIter, *syntax.TimeClause, *syntax.CmdSubst, *syntax.SglQuoted, *syntax.Lit:
		case *syntax.Redirect:
			documents = append(documents, node.Hdoc)
		case *syntax.Word:
			a.foreseeParts(node.Parts, slices.Contains(documents, node))
		case *syntax.DblQuoted:
			a.foreseeParts(node.Parts, true)
		case *syntax.Assign:
			if node.Array != nil || node.Index != nil || node.Append || node.Name == nil {
				a.cannotForesee("builds up a variable")
			}
		case *syntax.ParamExp:
			if !isPlainVariable(node) {
				a.cannotForesee("computes a word from a variable")
			}
		case *syntax.DeclClause:
			if node.Variant.Value != "export" || len(node.Args) == 0 {
				a.cannotForesee("uses " + node.Variant.Value)
			}
		default:
			a.cannotForesee("has a function, a test, a loop or arithmetic whose result is known only once it runs")
		}
	}
	a.foreseeSequence(file.Stmts)
}

// isPlainVariable reports whether an expansion is just $name or ${name}.
func isPlainVariable(use *syntax.ParamExp) bool {
	length := int(use.End().Offset() - use.Pos().Offset())
	return use.Param != nil && (use.Short && length == len(use.Param.Value)+len("$") || length == len(use.Param.Value)+len("${}"))
}

// foreseeParts looks for what zsh expands in the parts of a word, and bash does not.
func (a *analysis) foreseeParts(parts []syntax.WordPart, quoted bool) {
	for i, part := range parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			continue
		}
		text := literal.Value
		_, afterVariable := parts[max(i-1, 0)].(*syntax.ParamExp)
		namesPlace := i == 0 && len(text) > 1 && (text[0] == '~' && text[1] != '/' || text[0] == '=' && strings.Trim(text, "=") != "")
		if afterVariable && startsModifier(text) || !quoted && (namesPlace || strings.Contains(text, "**")) {
			a.cannotForesee("has a word that shells expand in different ways")
		}
	}
}

// startsModifier reports whether zsh would take text after a variable for a part of it, as in $file:h and $name[2].
func startsModifier(text string) bool {
	return strings.HasPrefix(text, "[") || len(text) > 1 && text[0] == ':' && syntax.ValidName(text[1:2])
}

// foreseeSequence makes sure that each cd and assignment has run by the time that a later command does, as the simulation assumes.
func (a *analysis) foreseeSequence(statements []*syntax.Stmt) {
	for i, statement := range statements {
		a.foreseeOrder(statement, i == len(statements)-1)
	}
}

// foreseeOrder takes a statement that surely runs. If guards is true, nothing after it runs unless it succeeds.
func (a *analysis) foreseeOrder(statement *syntax.Stmt, guards bool) {
	chain, isChain := statement.Cmd.(*syntax.BinaryCmd)
	switch _, isCall := statement.Cmd.(*syntax.CallExpr); {
	case statement.Background || statement.Negated || slices.ContainsFunc(statement.Redirs, mayFail):
		a.forbidChanges(statement)
	case isChain && chain.Op == syntax.AndStmt && guards:
		a.foreseeOrder(chain.X, true)
		a.foreseeOrder(chain.Y, true)
	case isChain && (chain.Op == syntax.AndStmt || chain.Op == syntax.OrStmt):
		a.foreseeOrder(chain.X, false)
		a.forbidChanges(chain.Y)
	case isCall, isExport(statement):
		a.foreseeSubshells(statement)
	default:
		a.forbidChanges(statement)
	}
}

func mayFail(redirect *syntax.Redirect) bool {
	return !slices.Contains([]string{"/dev/null", "1", "2"}, redirect.Word.Lit())
}

func isExport(statement *syntax.Stmt) bool {
	_, ok := statement.Cmd.(*syntax.DeclClause)
	return ok
}

// foreseeSubshells judges the subshells under a node, each of which has a directory and variables of its own.
func (a *analysis) foreseeSubshells(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell:
			a.foreseeSequence(node.Stmts)
		case *syntax.CmdSubst:
			a.foreseeSequence(node.Stmts)
		default:
			return true
		}
		return false
	})
}

// forbidChanges takes a statement that may not run, or may run in a subshell.
func (a *analysis) forbidChanges(statement *syntax.Stmt) {
	a.foreseeSubshells(statement)
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			return false
		case *syntax.ForClause:
			a.foreseeLoopVariable(node)
		case *syntax.DeclClause:
			a.cannotForesee("may or may not set a variable")
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				a.cannotForesee("may or may not set a variable")
			} else if mayBeCd(node) {
				a.cannotForesee("may or may not change its directory")
			}
		}
		return true
	})
}

func mayBeCd(call *syntax.CallExpr) bool {
	name := call.Args[0].Lit()
	if name == "command" || name == "builtin" {
		return len(call.Args) < 2 || call.Args[1].Lit() != "-v"
	}
	return name == "" || name == "cd" || name != "[" && strings.ContainsAny(name, `\{*?[`)
}

// foreseeLoopVariable notes the variable of a loop, whose value after the loop is not known.
func (a *analysis) foreseeLoopVariable(loop *syntax.ForClause) {
	words, ok := loop.Loop.(*syntax.WordIter)
	if !ok || loop.Select || len(words.Items) == 0 {
		a.cannotForesee("loops over what is known only once it runs")
		return
	}
	a.loops = append(a.loops, loop)
}

// shellVariables change what bash or zsh does with later words.
var shellVariables = strings.Fields(`IFS CDPATH GLOBIGNORE HOME PWD OLDPWD PATH NULLCMD READNULLCMD POSIXLY_CORRECT ENV TMPPREFIX ARGV0 STTY
	path cdpath fpath module_path argv`)

// foreseeAssignment takes a variable that stays set for the rest of the line.
func (a *analysis) foreseeAssignment(name, value string) {
	_, inherited := a.variables[name]
	switch {
	case slices.Contains(shellVariables, name) || strings.HasPrefix(name, "BASH") || inherited && !programs.IsHarmless(name, value):
		a.cannotForesee("sets " + name)
	case strings.ContainsAny(value, " \t\n*?[(`"):
		a.cannotForesee("gives " + name + " a value that shells expand in different ways")
	}
}

// foreseeVariables looks for variables whose values only the agent's shell knows.
func (s *simulation) foreseeVariables(root syntax.Node) {
	if s.runner == ConsoleShell {
		return
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.ParamExp:
			name := node.Param.Value
			_, isOwn := s.vars.own[name]
			isKnown := isOwn && name != "OLDPWD" || name == "HOME" || name == "?" || name == bash.BlankName
			if !isKnown || slices.ContainsFunc(s.loops, func(loop *syntax.ForClause) bool { return endedBefore(loop, node) }) {
				s.cannotForesee("uses $" + name + ", whose value only the agent's shell knows")
			}
		}
		return true
	})
}

func endedBefore(loop *syntax.ForClause, use *syntax.ParamExp) bool {
	return loop.Loop.(*syntax.WordIter).Name.Value == use.Param.Value && use.Pos().After(loop.End())
}

// foreseeBuiltin takes a builtin before it is simulated.
func (s *simulation) foreseeBuiltin(args []string) {
	if s.runner == ConsoleShell {
		return
	}
	// Several builtins evaluate a[$(command)] in an argument.
	isOdd := func(word string) bool {
		return programs.IsUnknown(word) || strings.Contains(word, "[") && strings.ContainsAny(word, "$`")
	}
	switch name := args[0]; {
	case name == "echo":
	case slices.ContainsFunc(args, isOdd):
		s.cannotForesee("gives " + name + " a word that is known only once it runs")
	case name == "cd":
		s.foreseeCd(args)
	case name == "set" && len(args) > 1 && !slices.ContainsFunc(args[1:], changesExpansion):
	case !slices.Contains([]string{"pwd", "true", "false", ":", "exit", "test", "[", "type", "command", "wait"}, name):
		s.cannotForesee("uses " + name)
	}
}

// foreseeCd makes sure that a cd succeeds, and goes where the simulation expects.
func (s *simulation) foreseeCd(args []string) {
	target := Absolute(s.vars.Get("PWD").Str, args[len(args)-1])
	isPlain := len(args) == 2 && args[1] != "" && !strings.ContainsAny(args[1][:1], "-+") && s.variables["CDPATH"] == ""
	if _, err := os.Stat(target + separator + "."); err != nil || !isPlain || s.category != programs.Reading {
		s.cannotForesee("has a cd that may fail, or lead elsewhere")
	}
}

// changesExpansion reports whether an argument of set does more than make the shell stop at errors or trace its commands.
func changesExpansion(word string) bool {
	return word != "pipefail" && strings.Trim(word, "-+euxo") != "" || word == "--"
}

// foreseeProgram takes a program that the line names.
func (a *analysis) foreseeProgram(c Command, name string, effects []programs.Effect) {
	if a.runner == ConsoleShell {
		return
	}
	showsVariables := slices.ContainsFunc(effects, func(effect programs.Effect) bool {
		return effect.ShowsEnv && (effect.Wrapper == nil || len(effect.Wrapper.Command) == 0)
	}) && strings.Contains(strings.ToLower(strings.Join(c.Args, " ")), "env")
	isEndless := func(word string) bool {
		return slices.Contains([]string{"/dev/zero", "/dev/random", "/dev/urandom"}, word)
	}
	switch {
	case !c.piped && c.input == nil && !c.nested && !a.inOtherShell && waitsForCommands(c.Args):
		a.refuse("%s would wait for commands on its input, which mcpconsole would not see. Give it a script, or a here-document.", name)
	case c.found == "" && slices.ContainsFunc(c.Args, programs.IsUnknown):
		a.cannotForesee("gives " + name + " a word that is known only once it runs")
	case name == "printf" && (slices.Contains(c.Args, "-v") || strings.Contains(strings.Join(c.Args, " "), "[")):
		a.cannotForesee("may set a variable with printf")
	case showsVariables && slices.ContainsFunc(a.Environ, HoldsSecret):
		a.cannotForesee("shows the agent's variables, some of which hold secrets")
	case slices.Contains([]string{"less", "more", "man", "yes"}, name) || slices.ContainsFunc(c.Args, isEndless):
		a.cannotForesee("runs " + name + ", which may not end by itself")
	case len(effects) > 0 && a.isPlanted(c):
		a.cannotForesee("runs a " + name + " that lies in the project")
	}
}

// HoldsSecret reports whether the name in a NAME=value pair says that the value is a secret.
func HoldsSecret(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	return value != "" && !slices.Contains([]string{"PWD", "OLDPWD", "SSH_AUTH_SOCK"}, name) && secretname.IsCredential(name)
}

// waitsForCommands reports whether a command is a shell or an interpreter that has been given nothing to run.
func waitsForCommands(args []string) bool {
	return programs.RunsItsInput(args) && !programs.AsksVersionOrHelp(args) &&
		(len(args) == 1 || programs.IsShell(args[0]) || slices.Contains(args, "-i") || slices.Contains(args, "-"))
}

// isPlanted reports whether PATH finds a program in the project, as it may with a virtual environment. Any line could have put it there.
func (a *analysis) isPlanted(c Command) bool {
	program := a.lookPath(c.Dir, a.variables["PATH"], c.Args[0])
	return program.file != "" &&
		(approvals.Within(a.call.Project, protect.ResolveParent(program.file)) || approvals.Within(a.call.Project, program.resolved))
}
