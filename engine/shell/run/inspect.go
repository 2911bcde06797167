package run

import (
	"context"
	"errors"
	"io"
	"os"

	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
)

// maxInspectionMemory bounds a program that runs before anybody has approved anything.
const maxInspectionMemory = 256 << 20

// Inspect runs one command for the host's own use, and returns what it prints. The command is checked and confined as a read,
// and git runs none of the programs that its settings name, the user's included. A nil pool does not confine.
func Inspect(ctx context.Context, checker judge.Checker, pool *confine.Pool, command judge.Command, input string) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	checker.ReadOnly = true
	r := &Run{Options: Options{Checker: checker, Pool: pool}, ctx: ctx, stop: stop, done: make(chan struct{}), inspecting: true}
	defer close(r.done)
	r.countChanged.L = &r.mu
	r.bounds.limit = maxInspectionMemory
	go r.watch(r.memoryGauge, errMemoryLimit)

	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	go func() {
		defer writer.Close()
		_, _ = io.WriteString(writer, input) // The program need not read it all.
	}()
	command.Env = checker.Environ()
	out := r.newBuffer()
	err = r.launch(ctx, command, streams{in: reader, out: out, err: io.Discard})
	return out.String(), errors.Join(err, context.Cause(ctx))
}
