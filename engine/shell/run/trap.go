package run

// This file implements trap. The interpreter's own would run text that has not been checked, and ignores return and exit in it.

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/judge"
)

// exitTrapVariable holds the trap's text. It is a variable, so that a subshell cannot replace the line's trap.
const exitTrapVariable = "__exit_trap"

func (r *Run) setTrap(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if trap, _ := judge.ParseTrap(args); trap.OnExit {
		return r.assign(ctx, hc, exitTrapVariable, quoted(trap.Text))
	}
	return nil
}

// runWithExitTrap runs the line and then its trap. The status is the line's, unless the trap exits.
func (r *Run) runWithExitTrap(ctx context.Context) error {
	status := r.runner.Run(ctx, r.Line.File)
	text := r.runner.Vars[exitTrapVariable].String()
	code, exited := errors.AsType[interp.ExitStatus](status)
	if text == "" || status != nil && !exited || ctx.Err() != nil {
		return status
	}
	// The first command sets $?, in a way that set -e lets pass.
	eval, err := syntax.NewParser().Parse(strings.NewReader("eval "+quoted(fmt.Sprintf("(exit %d) && :; %s\n:", code, text))), "")
	if err != nil {
		return err
	}
	if trapStatus := r.runner.Run(ctx, eval); trapStatus != nil || r.runner.Exited() {
		return trapStatus
	}
	return status
}
