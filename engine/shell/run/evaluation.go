package run

// The interpreter has no handler for what happens inside an expansion, and three things need one:
//   - A value such as a[$(command)] runs its command when it is used as a number or a name. That command was never part of the line's
//     syntax tree, so it would run without being judged, metered or counted.
//   - A value that is used as a number may name other such values, or itself. That can take for ever, within one expansion.
//   - Globs and the patterns of case must be expanded by package bash.
//
// So this file takes over the settings with which the interpreter expands words. Each subshell has its own, in a private field.

import (
	"context"
	"errors"
	"io"
	"reflect"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

var (
	errCommandInValue = bash.Difference{Construct: "a command inside a value that is used as a number or a subscript"}
	errUnsupervised   = errors.New("this build of the shell cannot supervise its interpreter")
	errTooManyFields  = errors.New("a word in it expands to too many file names; use find or xargs")
)

// configPath leads from a handler's context to the settings. It is nil if the interpreter keeps them elsewhere, and then no line runs.
var configPath = sync.OnceValue(func() []int {
	runner, hasRunner := reflect.TypeFor[interp.HandlerContext]().FieldByName("runner")
	config, hasConfig := reflect.TypeFor[interp.Runner]().FieldByName("ecfg")
	if !hasRunner || !hasConfig || runner.Type != reflect.TypeFor[*interp.Runner]() || config.Type != reflect.TypeFor[*expand.Config]() {
		return nil
	}
	return append(runner.Index, config.Index...)
})

func configOf(hc interp.HandlerContext) *expand.Config {
	return (*expand.Config)(reflect.ValueOf(hc).FieldByIndex(configPath()).UnsafePointer())
}

// continueUnder makes the substitutions of the calling subshell end with ctx. They would otherwise keep the context that it started with.
func (r *Run) continueUnder(ctx context.Context, hc interp.HandlerContext) error {
	runner := (*interp.Runner)(reflect.ValueOf(hc).Field(configPath()[0]).UnsafePointer())
	return runner.Run(ctx, &syntax.File{Name: r.Line.File.Name})
}

// A stoppableEnviron has no variables once its context has ended, which brings any arithmetic to an end. The handlers refuse to act
// on words that were expanded so.
type stoppableEnviron struct {
	bash.Computed
	ctx context.Context
}

func newStoppableEnviron(ctx context.Context, env expand.Environ) *stoppableEnviron {
	return &stoppableEnviron{bash.Computed{WriteEnviron: env.(expand.WriteEnviron)}, ctx}
}

func (e *stoppableEnviron) Get(name string) expand.Variable {
	if e.ctx.Err() != nil {
		return expand.Variable{}
	}
	return e.Computed.Get(name)
}

// A computation gives the fields of a word in place of the interpreter.
type computation func(*expand.Config) ([]string, error)

// supervise takes over the expansions of the subshell that calls a handler. Each statement that could evaluate a value calls one first.
func (r *Run) supervise(ctx context.Context, hc interp.HandlerContext) error {
	if configPath() == nil {
		r.stop(errUnsupervised)
		return errUnsupervised
	}
	config := configOf(hc)
	if env, ok := config.Env.(*stoppableEnviron); ok {
		env.ctx = ctx
		return nil
	}
	env := newStoppableEnviron(ctx, config.Env)
	config.Env = env
	substitute, startProcess := config.CmdSubst, config.ProcSubst
	config.CmdSubst = func(w io.Writer, node *syntax.CmdSubst) (err error) {
		known, _ := r.substitutions.Load(node)
		switch compute, ok := known.(computation); {
		case !ok:
			err = errCommandInValue
		case compute == nil:
			err = substitute(w, node)
		default:
			env.Fields, err = compute(config)
		}
		return r.stopOnDifference(err)
	}
	config.ProcSubst = func(node *syntax.ProcSubst) (string, error) {
		if _, ok := r.substitutions.Load(node); !ok {
			return "", r.stopOnDifference(errCommandInValue)
		}
		return startProcess(node)
	}
	return nil
}

// mayEvaluate reports whether a statement that has no meter could evaluate a value, or has a word to compute.
func mayEvaluate(statement *syntax.Stmt) (may bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return node == statement
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause, *syntax.CaseClause, *syntax.DeclClause, *syntax.Assign:
			may = true
		case *syntax.Word:
			may = may || bash.MayGlob(node)
		}
		return !may
	})
	return may
}

func keepStderr(hc interp.HandlerContext) (io.ReadWriteCloser, error) {
	return borrowed{Writer: unborrowed(hc.Stderr)}, nil
}

// takeOverWords records the substitutions among nodes as the line's own, and has package bash expand their globs and patterns.
func (r *Run) takeOverWords(nodes []syntax.Node) {
	replace := func(words []*syntax.Word, with func(*syntax.Word) *syntax.Word) {
		for i, word := range words {
			words[i] = with(word)
		}
	}
	for _, node := range nodes {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			r.substitutions.LoadOrStore(node, computation(nil))
		case *syntax.CallExpr:
			replace(node.Args, r.computedGlob)
		case *syntax.WordIter:
			replace(node.Items, r.computedGlob)
		case *syntax.ArrayElem:
			if node.Index == nil && node.Value != nil {
				node.Value = r.computedGlob(node.Value)
			}
		case *syntax.CaseItem:
			replace(node.Patterns, r.computedPattern)
		}
	}
}

// trigger returns a $(…) that carries out a computation.
func (r *Run) trigger(word *syntax.Word, compute computation) *syntax.CmdSubst {
	node := substitution(addedCommand(stopLine, "a pattern in this place", "")) // It runs only if nothing supervises the statement.
	node.Left = word.Pos()
	r.substitutions.Store(node, compute)
	return node
}

func (r *Run) computedGlob(word *syntax.Word) *syntax.Word {
	if !bash.MayGlob(word) {
		return word
	}
	compute := func(config *expand.Config) ([]string, error) { return r.fields(config, word) }
	return bash.Word(r.trigger(word, compute), bash.Quoted(bash.ComputedFields()))
}

func (r *Run) fields(config *expand.Config, word *syntax.Word) (fields []string, err error) {
	size := 0
	for field, err := range bash.Fields(config, word) {
		size += len(field) + itemCost
		if size > r.memory.limit {
			r.stop(errTooManyFields)
			return nil, errTooManyFields
		} else if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (r *Run) computedPattern(word *syntax.Word) *syntax.Word {
	compute := func(config *expand.Config) ([]string, error) {
		pattern, err := bash.Pattern(config, word)
		return []string{pattern}, err
	}
	return bash.Word(r.trigger(word, compute), bash.ComputedFields())
}
