package run

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/shell/bash"
)

const statusBadUsage = interp.ExitStatus(2)

// A builtin is one that this package runs in place of the interpreter's own.
type builtin func(ctx context.Context, hc interp.HandlerContext, args []string) error

func (r *Run) replacement(name string) (builtin, bool) {
	switch name {
	case "read", "mapfile", "readarray":
		return r.readInto, true
	case "eval", "source", ".":
		return func(ctx context.Context, hc interp.HandlerContext, args []string) error {
			return r.load(ctx, hc, args, streamsOf(hc))
		}, true
	case "wait":
		return func(ctx context.Context, hc interp.HandlerContext, args []string) error {
			return r.wait(ctx, hc, args, streamsOf(hc))
		}, true
	case "jobs":
		return func(_ context.Context, hc interp.HandlerContext, args []string) error {
			return r.listJobs(args, streamsOf(hc))
		}, true
	case "trap":
		return r.setTrap, true
	case "printf":
		return r.printf, true
	case "set":
		return r.set, true
	case "test", "[":
		return test, true
	case "getopts":
		return r.getopts, true
	case "command", "hash":
		return findCommands, true
	}
	return nil, false
}

// withStatus gives return and exit the status that bash would use. The interpreter's return forgets $?.
func withStatus(hc interp.HandlerContext, args []string) []string {
	if len(args) == 1 {
		return []string{args[0], strconv.Itoa(hc.LastExitStatus)}
	}
	status := strings.TrimSpace(args[1])
	if _, err := strconv.Atoi(status); err != nil {
		fmt.Fprintf(hc.Stderr, "%s: %q is not a number\n", args[0], args[1])
		status = strconv.Itoa(int(statusBadUsage))
	}
	return []string{args[0], status}
}

// findCommands implements command -v, which succeeds if it finds any of its names, and hash, which must find all of them.
func findCommands(ctx context.Context, hc interp.HandlerContext, args []string) error {
	found, missing := 0, 0
	for _, name := range args[1:] {
		var err error
		switch {
		case strings.HasPrefix(name, "-"):
			continue
		case args[0] == "command" && syntax.IsKeyword(name):
			fmt.Fprintln(hc.Stdout, name)
		case args[0] == "command":
			err = hc.Builtin(ctx, []string{"command", "-v", name})
		case !interp.IsBuiltin(name):
			if _, err = interp.LookPathDir(hc.Dir, hc.Env, name); err != nil {
				streamsOf(hc).printError("hash: %s: not found", name)
			}
		}
		if err == nil {
			found++
		} else {
			missing++
		}
	}
	return succeedIf(missing == 0 || found > 0 && args[0] == "command")
}

func succeedIf(condition bool) error {
	if condition {
		return nil
	}
	return interp.ExitStatus(1)
}

func (r *Run) printf(ctx context.Context, hc interp.HandlerContext, args []string) error {
	s := streamsOf(hc)
	if len(args) < 4 || args[1] != "-v" {
		return r.format(ctx, hc, args[1:], s)
	}
	if !syntax.ValidName(args[2]) {
		return bash.Difference{Construct: "printf -v " + args[2], Advice: "Name a plain variable"}
	}
	text := r.newBuffer()
	s.out = text
	return cmp.Or(r.format(ctx, hc, args[3:], s), r.assign(ctx, hc, args[2], quoted(text.String())))
}

// format prints the output of printf, given the words after its options.
func (r *Run) format(ctx context.Context, hc interp.HandlerContext, words []string, s streams) error {
	switch {
	case len(words) > 1 && words[0] == "--":
		words = words[1:]
	case len(words) == 0, len(words[0]) > 1 && words[0][0] == '-':
		s.printError("printf: it needs a format, and -- before one that starts with a hyphen")
		return statusBadUsage
	}
	if strings.Contains(words[0], "%'") { // Only the system knows how the locale groups digits.
		return r.start(ctx, hc, append([]string{"printf", "--"}, words...), s)
	}
	out := bufio.NewWriter(stoppableWriter{ctx, s.out})
	err := bash.Printf(out, words[0], words[1:])
	err = cmp.Or(out.Flush(), err)
	_, isDifference := errors.AsType[bash.Difference](err)
	switch {
	case err == nil, isDifference:
		return err
	case errors.Is(err, syscall.EPIPE):
		return interp.Exit(int(statusBrokenPipe))
	}
	s.printError("printf: %v", err)
	return interp.ExitStatus(1)
}

// A stoppableWriter fails once the line is stopped, so that a builtin with much to print ends too.
type stoppableWriter struct {
	ctx context.Context
	io.Writer
}

func (w stoppableWriter) Write(data []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	return w.Writer.Write(data)
}

// assign sets a variable through eval, since a handler has no direct way. The name must be valid, and the value quoted.
func (r *Run) assign(ctx context.Context, hc interp.HandlerContext, name, value string) error {
	return cmp.Or(hc.Builtin(ctx, []string{"eval", name + "=" + value}), r.reserve(0, hc.Env))
}

func quoted(values ...string) string {
	words := make([]string, len(values))
	for i, value := range values {
		// Quoting fails only on a NUL byte, which bash drops too. The empty quotes keep ~ and [i]= plain.
		word, _ := syntax.Quote(strings.ReplaceAll(value, "\x00", ""), syntax.LangBash)
		words[i] = "''" + word
	}
	return strings.Join(words, " ")
}

// asPattern returns source text that expands to a pattern, unquoted.
func asPattern(pattern string) string { return fmt.Sprintf("${%s+%s}", flagsVariable, quoted(pattern)) }
