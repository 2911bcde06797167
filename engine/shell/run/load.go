package run

// This file implements eval and source. The interpreter's own would run text that has been neither checked nor rewritten.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/judge"
)

const (
	// declareLoaded is the function whose body is the loader's slot.
	declareLoaded = "@declare"
	// costPerLoadedByte and costPerLoad are generous figures for the syntax tree of loaded text, which is kept until the line ends.
	costPerLoadedByte = 100
	costPerLoad       = 1 << 10
)

// These are keys of a context. The first marks the one call of declareLoaded that may go ahead, and the second counts nested loads.
type (
	declaringKey struct{}
	depthKey     struct{}
)

// A loader hands syntax trees to the running interpreter. A handler can give the interpreter only text, so the line starts with a
// function whose body is slot. The loader fills that with the declaration of a new function, and calls it.
type loader struct {
	// tables guards the hooks and the functions of the run.
	tables sync.RWMutex

	mu    sync.Mutex
	slot  syntax.Stmt
	count int
}

func (r *Run) hookAt(path string) (hook, bool) {
	r.loader.tables.RLock()
	defer r.loader.tables.RUnlock()
	h, ok := r.hooks[path]
	return h, ok
}

func (r *Run) isFunction(name string) bool {
	r.loader.tables.RLock()
	defer r.loader.tables.RUnlock()
	return slices.Contains(r.functions, name)
}

// load runs the text of eval, or the file of source, as commands of the line.
func (r *Run) load(ctx context.Context, hc interp.HandlerContext, args []string, s streams) error {
	depth, _ := ctx.Value(depthKey{}).(int)
	switch {
	case !r.Line.Loads:
		s.printError("%s: it must be spelled out in the line", args[0])
		return statusDenied
	case depth >= judge.MaxLoadDepth:
		return fmt.Errorf("it nested eval and source more than %d deep", judge.MaxLoadDepth)
	}
	text := strings.Join(args[1:], " ")
	parameters := `"$@"`
	var err error
	if args[0] != "eval" {
		if text, err = r.readSourced(ctx, args[1:]); err != nil {
			s.printError("%s: %v", args[0], err)
			return interp.ExitStatus(1)
		}
		if len(args) > 2 {
			parameters = quoted(args[2:]...)
			r.memory.trackParameters(args[2:])
		}
	}
	loaded, err := r.Checker.Load(args, protect.Resolve(hc.Dir), text)
	if err != nil {
		r.deny(err)
		return statusDenied
	}
	file := loaded.File
	if len(file.Stmts) == 0 {
		return nil
	}
	if err := r.reserve(costPerLoad+costPerLoadedByte*len(text), hc.Env); err != nil {
		return err
	}
	for _, finding := range loaded.Differences {
		stopWhenReached(finding.Statement, finding.Difference)
	}
	changesParameters := adaptToFunction(file, args[0] == "eval") && (args[0] == "eval" || len(args) == 2)
	if changesParameters {
		handBack := keepingStatus(assignment(arrayOf(parametersVariable, valueOf("@"))))
		file.Stmts = append(file.Stmts, handBack)
	}
	// The commands start with the caller's $?, in a way that set -e lets pass.
	status := chain(addedCommand(exitWith, strconv.Itoa(hc.LastExitStatus)), syntax.AndStmt, addedCommand(keepStatus))
	file.Stmts = slices.Insert(file.Stmts, 0, status)
	if args[0] != "eval" {
		file.Stmts = slices.Insert(file.Stmts, 0, localVariable("BASH_SOURCE", args[1]))
	}
	name, err := r.declare(ctx, hc, file)
	if err != nil {
		return err
	}
	call := name + " " + parameters
	if changesParameters {
		call = fmt.Sprintf(`%[1]s=("$@"); %[2]s; %[3]s=$?; set -- "${%[1]s[@]}"; (exit $%[3]s)`, parametersVariable, call, statusVariable)
	}
	return hc.Builtin(context.WithValue(ctx, depthKey{}, depth+1), []string{"eval", call})
}

func (r *Run) readSourced(ctx context.Context, operands []string) (string, error) {
	if len(operands) == 0 {
		return "", errors.New("it needs the name of a file")
	}
	file, err := r.open(ctx, operands[0]+checkedSuffix, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, judge.MaxLineLength+1)) // The checker refuses a longer one.
	return string(text), err
}

// declare makes the loaded commands a function of the interpreter that is calling, and returns its name.
func (r *Run) declare(ctx context.Context, hc interp.HandlerContext, file *syntax.File) (name string, err error) {
	l := &r.loader
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	name = fmt.Sprintf("@loaded%d", l.count)
	l.slot.Cmd = r.declarations(name, file)
	return name, hc.Builtin(context.WithValue(ctx, declaringKey{}, true), []string{"eval", declareLoaded})
}

// declarations rewrites loaded commands, and declares them as a function, together with those that the rewrite adds.
func (r *Run) declarations(name string, file *syntax.File) *syntax.Block {
	r.loader.tables.Lock()
	defer r.loader.tables.Unlock()
	functions := r.rewrite(file, name+"part")
	functions[name] = block(file.Stmts...)
	declarations := &syntax.Block{}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		r.addMeters(functions[name])
		declaration := &syntax.FuncDecl{Name: bash.Text(name), Body: functions[name]}
		declarations.Stmts = append(declarations.Stmts, &syntax.Stmt{Cmd: declaration})
	}
	return declarations
}

// adaptToFunction makes loaded commands act on their caller, though they run as a function. It reports whether they may change
// the positional parameters, which must then be handed back.
func adaptToFunction(file *syntax.File, isEval bool) (changesParameters bool) {
	syntax.Walk(file, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			return true
		}
		name := bash.CommandName(statement.Cmd)
		clause, isDeclaration := statement.Cmd.(*syntax.DeclClause)
		if isDeclaration {
			name = clause.Variant.Value
		}
		switch {
		case isDeclaration && (name == "declare" || name == "typeset"):
			clause.Args = slices.Insert(clause.Args, 0, &syntax.Assign{Naked: true, Value: literalWord("-g")})
		case name == "local", name == "return" && isEval:
			stopWhenReached(statement, bash.Difference{Construct: name + " in the text of eval or source, outside a function"})
		case name == "set", name == "shift":
			changesParameters = true
		}
		_, isFunction := statement.Cmd.(*syntax.FuncDecl)
		return !isFunction
	})
	return changesParameters
}

func localVariable(name, value string) *syntax.Stmt {
	assign := &syntax.Assign{Name: &syntax.Lit{Value: name}, Value: &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: value}}}}
	return &syntax.Stmt{Cmd: &syntax.DeclClause{Variant: &syntax.Lit{Value: "local"}, Args: []*syntax.Assign{assign}}}
}
