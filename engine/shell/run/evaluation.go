package run

import (
	"context"
	"math"
	"runtime"
	"slices"
	"strings"

	"mcpconsole/engine/shell/bash"
)

// As in bash, a value such as a[$(command)] runs its command when it is used as a number or as a name. That command was never part
// of the line's syntax tree, so it would run without being judged, metered or counted. The interpreter has no handler for the start
// of a substitution, but it asks its context for an error before each statement, and the stack then shows where that came from.

var errCommandInValue = bash.Difference{Construct: "a command inside a value that is used as a number or a subscript"}

// valueParsers are the ends of the names of the interpreter's functions that evaluate syntax from a value.
var valueParsers = []string{"(*expander).arithmString", "(*expander).subscript", "(*Runner).unsetElem"}

// An evaluationContext stops the line when a statement comes from a value.
type evaluationContext struct {
	context.Context
	run *Run
}

func (r *Run) watchEvaluation(ctx context.Context) context.Context { return evaluationContext{ctx, r} }

func (c evaluationContext) Err() error {
	const nearby = 12 // frames, which reach from the first statement of a substitution to its start
	if isCalledFrom(nearby, "(*expander).cmdSubst") && isCalledFrom(math.MaxInt, valueParsers...) {
		c.run.stop(errCommandInValue)
		return errCommandInValue
	}
	return c.Context.Err()
}

// checkOrigin stops the line if the command or redirection that is being handled comes from a value. It serves background jobs,
// for which the interpreter makes a context of its own.
func (r *Run) checkOrigin() error {
	if (r.hasJobs || r.Line.Loads) && isCalledFrom(math.MaxInt, valueParsers...) {
		return r.stopOnDifference(errCommandInValue)
	}
	return nil
}

// isCalledFrom reports whether one of some functions is among the nearest callers.
func isCalledFrom(maxFrames int, functions ...string) bool {
	callers := make([]uintptr, min(maxFrames, 256))
	count := runtime.Callers(2, callers)
	for count == len(callers) && count < maxFrames {
		callers = make([]uintptr, 4*len(callers))
		count = runtime.Callers(2, callers)
	}
	return slices.ContainsFunc(callers[:count], func(caller uintptr) bool {
		name := runtime.FuncForPC(caller - 1).Name()
		return slices.ContainsFunc(functions, func(function string) bool { return strings.HasSuffix(name, function) })
	})
}
