package run

import (
	"context"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

// rewriteCall rewrites a simple command, and returns the statement to run in its place.
func (w *rewriter) rewriteCall(call *syntax.CallExpr, original *syntax.Stmt) *syntax.Stmt {
	statement := &syntax.Stmt{Cmd: call, Redirs: original.Redirs}
	var before []*syntax.Stmt
	for _, assign := range call.Assigns {
		if assign.Array != nil && w.splitting {
			before = append(before, w.splitElements(assign.Array, len(call.Assigns) == 1)...)
		}
	}
	if len(call.Args) == 0 {
		return precede(before, redirectAfterwards(statement))
	}
	position := call.Args[0].Pos()
	if !position.IsValid() {
		return statement
	}
	switch name := bash.CommandName(call); {
	case name == "getopts" && len(call.Args) == 3: // A handler cannot see the positional parameters.
		call.Args = append(call.Args, valueOf("@"))
	case name == "pushd", name == "popd", name == "dirs":
		statement.Redirs = append(statement.Redirs, w.run.addHook("1", abbreviateHome))
	}
	// Bash expands the words before it opens the files, so that echo $(cat f) > f reads what f held.
	isRedirected := len(original.Redirs) > 0 && (bash.Contains[*syntax.CmdSubst](call) || slices.ContainsFunc(original.Redirs, mayCreateFile))
	if isRedirected || w.splitting && slices.ContainsFunc(call.Args, bash.IsSingleValue) {
		before = append(before, w.expandAhead(call.Args)...)
		bash.KeepPosition(call.Args[0], position)
	}
	if isRedirected && len(call.Assigns) > 0 && bash.Contains[*syntax.CmdSubst](call.Assigns[0]) && call.Assigns[0].Value != nil {
		name := newVariable()
		before = append(before, keepingStatus(assignment(&syntax.Assign{Name: bash.Text(name), Value: call.Assigns[0].Value})))
		call.Assigns[0].Value = valueOf(name)
	}
	if w.options && w.conditions[original] {
		call.Assigns = append(call.Assigns, &syntax.Assign{Name: bash.Text(conditionVariable)})
	}
	return precede(before, statement)
}

func precede(before []*syntax.Stmt, statement *syntax.Stmt) *syntax.Stmt {
	if len(before) == 0 {
		return statement
	}
	return block(append(before, statement)...)
}

func mayCreateFile(redirect *syntax.Redirect) bool {
	return strings.Contains(redirect.Op.String(), ">") && redirect.Op != syntax.DplOut && redirect.Word.Lit() != "/dev/null"+checkedSuffix
}

// redirectAfterwards opens the redirections of an assignment after it, as bash does.
func redirectAfterwards(statement *syntax.Stmt) *syntax.Stmt {
	if len(statement.Redirs) == 0 || !bash.Contains[*syntax.CmdSubst](statement.Cmd) {
		return statement
	}
	redirected := addedCommand(keepStatus)
	redirected.Redirs = statement.Redirs
	return block(&syntax.Stmt{Cmd: statement.Cmd}, redirected)
}

// expandAhead returns statements that expand words into arrays, and puts those arrays in the place of the words.
func (w *rewriter) expandAhead(words []*syntax.Word) (statements []*syntax.Stmt) {
	for i, word := range words {
		isConstant := !bash.MayChangeWhenSplit(word) && !bash.Contains[*syntax.ParamExp](word) && !bash.Contains[*syntax.CmdSubst](word) &&
			!bash.Contains[*syntax.ArithmExp](word)
		// The pipe of a process substitution lasts only as long as its statement.
		if isConstant || slices.ContainsFunc(word.Parts, isProcessSubstitution) {
			continue
		}
		name := newVariable()
		if w.splitting && bash.IsSingleValue(word) {
			statements = append(statements, withOperands(addedCommand(splitValue, name), word))
		} else {
			statements = append(statements, keepingStatus(assignment(arrayOf(name, word))))
		}
		words[i] = elementsOf(name)
	}
	return statements
}

func isProcessSubstitution(part syntax.WordPart) bool {
	_, ok := part.(*syntax.ProcSubst)
	return ok
}

// splitElements expands the elements of an array ahead, or else checks that the interpreter splits them as bash does.
func (w *rewriter) splitElements(array *syntax.ArrayExpr, isOnlyAssignment bool) (statements []*syntax.Stmt) {
	for _, element := range array.Elems {
		if element.Index != nil || element.Value == nil || !bash.IsSingleValue(element.Value) {
			continue
		}
		// The status of a $(…) is that of the assignment, and an earlier assignment may set IFS or the value.
		if !isOnlyAssignment || bash.Contains[*syntax.CmdSubst](element.Value) {
			checkSplitting(element.Value)
			continue
		}
		words := []*syntax.Word{element.Value}
		statements = append(statements, w.expandAhead(words)...)
		element.Value = words[0]
	}
	return statements
}

// split is [splitValue]. It keeps empty fields, and expands the globs in the others.
func (r *Run) split(ctx context.Context, hc interp.HandlerContext, name string) error {
	value := operandsOf(hc)[0]
	ifs := bash.IFS(hc.Env)
	if err := r.reserve(len(value)*splitFactor, nil); err != nil {
		return err
	}
	defer r.memory.release(len(value) * splitFactor)
	fields := bash.Split(value, ifs)
	var expanded []string
	for _, field := range fields {
		names := []string{field}
		if strings.ContainsAny(field, "*?[") {
			var err error
			if names, err = r.fields(configOf(hc), bash.Word(bash.Unquoted(field))); err != nil {
				return err
			}
		}
		expanded = append(expanded, names...)
	}
	return r.assign(ctx, hc, name, "("+quoted(expanded...)+")")
}

func rewriteRedirection(redirect *syntax.Redirect) {
	if redirect.Op == syntax.RdrClob {
		redirect.Op = syntax.RdrOut
	} else if redirect.Op == syntax.DplOut && redirect.N == nil && strings.Trim(redirect.Word.Lit(), "0123456789-") != "" {
		redirect.Op = syntax.RdrAll
	}
	if !slices.Contains([]syntax.RedirOperator{syntax.RdrIn, syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, redirect.Op) {
		return
	}
	if bash.MayChangeWhenSplit(redirect.Word) && !slices.ContainsFunc(redirect.Word.Parts, isProcessSubstitution) {
		redirect.Word = bash.Word(substitution(withArguments(addedCommand(printTarget), redirect.Word)))
	}
	redirect.Word.Parts = append(slices.Clip(redirect.Word.Parts), bash.Text(checkedSuffix))
}

// printOnlyField is [printTarget]. If it prints nothing, the redirection fails.
func printOnlyField(hc interp.HandlerContext, fields []string) error {
	if len(fields) != 1 {
		streamsOf(hc).printError("ambiguous redirect: the file name expands to %d words", len(fields))
		return nil
	}
	_, _ = io.WriteString(hc.Stdout, fields[0]) // A failure has stopped the line.
	return nil
}

// abbreviateHome is a hook that writes ~ for the home directory in what pushd, popd and dirs print.
func abbreviateHome(hc interp.HandlerContext) (io.ReadWriteCloser, error) {
	return borrowed{Writer: homeWriter{hc.Stdout, hc.Env.Get("HOME").String()}}, nil
}

// A homeWriter is given each directory in a write of its own.
type homeWriter struct {
	io.Writer
	home string
}

func (w homeWriter) Write(data []byte) (int, error) {
	text := string(data)
	if rest, ok := strings.CutPrefix(text, w.home); ok && len(w.home) > 1 && (rest == "" || rest[0] == '/') {
		text = "~" + rest
	}
	_, err := io.WriteString(w.Writer, text)
	return len(data), err
}
