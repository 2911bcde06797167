package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// These are the exit statuses that bash and timeout give.
const (
	statusTimedOut   = interp.ExitStatus(124)
	statusDenied     = interp.ExitStatus(126)
	statusNotFound   = interp.ExitStatus(127)
	statusBrokenPipe = interp.ExitStatus(141)
	statusTerminated = interp.ExitStatus(143)
)

// external is put before a command to send it to the exec handler, past functions and builtins.
const external = "@external"

// call is the interpreter's call handler. It sees every command before the interpreter decides whether that is a function, a
// builtin or a program, and returns the command to run in its place.
func (r *Run) call(ctx context.Context, args []string) ([]string, error) {
	hc := interp.HandlerCtx(ctx)
	if err := r.supervise(ctx, hc); err != nil || !hc.Pos.IsValid() {
		return args, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if args[0] == declareLoaded && ctx.Value(declaringKey{}) == nil {
		return []string{"false"}, nil
	}
	inner := judge.Unwrap(args)
	if inner[0] == "set" || r.isFunction(args[0]) {
		r.memory.trackParameters(args[1:])
	}
	trace(hc, args)
	switch {
	case judge.MayBeFunction(args[0]) && r.isFunction(args[0]):
		return args, nil
	case !judge.IsBuiltin(inner[0]) && (len(inner) < len(args) || interp.IsBuiltin(inner[0])):
		return append([]string{external}, inner...), nil
	case !judge.IsBuiltin(inner[0]):
		return args, nil
	}
	if err := cmp.Or(r.Checker.Builtin(inner), bash.CheckBuiltin(inner)); err != nil {
		r.deny(err)
		return []string{"false"}, nil
	}
	switch inner[0] {
	case "echo":
		// A shell dies when its reader has gone. Without that, a loop of echoes would never end.
		if _, err := io.WriteString(hc.Stdout, bash.Echo(inner[1:])); errors.Is(err, syscall.EPIPE) {
			return []string{"exit", fmt.Sprint(int(statusBrokenPipe))}, nil
		} else if err != nil {
			return []string{"false"}, nil
		}
		return []string{"true"}, nil
	case "history", "disown": // A job outlives its call in any case.
		return []string{"true"}, nil
	case "alias", "unalias": // No alias is ever defined.
		return []string{strconv.FormatBool(len(inner) == 1 || strings.HasPrefix(inner[1], "-"))}, nil
	case "return", "exit":
		return withStatus(hc, inner), nil
	case "cd", "pushd":
		return r.changeDirectory(hc, inner), nil
	}
	if _, isReplaced := r.replacement(inner[0]); isReplaced {
		return append([]string{external}, inner...), nil
	}
	return inner, nil
}

// changeDirectory checks a cd or pushd, and returns the command to run in its place.
func (r *Run) changeDirectory(hc interp.HandlerContext, args []string) []string {
	target := judge.Destination(args, hc.Env.Get("HOME").String(), hc.Env.Get("OLDPWD").String())
	if _, err := r.Checker.Path("", programs.Access{Path: judge.Absolute(hc.Dir, target) + "/", Mode: programs.List}); err != nil {
		r.deny(err)
		return []string{"false"}
	}
	switch last := args[len(args)-1]; {
	case args[0] == "pushd", last == "-" && target != "":
		return args
	case last == "-", len(args) > 1 && last != target && !strings.HasPrefix(last, "-"):
		fmt.Fprintln(hc.Stderr, "cd: it needs one directory")
		return []string{"false"}
	case slices.Contains(args, "-P"):
		return []string{"cd", protect.ResolveIn(protect.Resolve(hc.Dir), r.Checker.Locate(target))}
	}
	return []string{"cd", r.Checker.Locate(cmp.Or(target, "."))}
}

// exec is the interpreter's exec handler. It runs programs, added commands, and the builtins that this package replaces.
func (r *Run) exec(ctx context.Context, args []string) error {
	hc := interp.HandlerCtx(ctx)
	if !hc.Pos.IsValid() {
		return r.runAdded(ctx, hc, args)
	}
	if args[0] == external && len(args) > 1 {
		args = args[1:]
	}
	if builtin, isReplaced := r.replacement(args[0]); isReplaced {
		return r.stopOnDifference(builtin(ctx, hc, args))
	}
	return r.start(ctx, hc, args, streamsOf(hc))
}

func (r *Run) start(ctx context.Context, hc interp.HandlerContext, args []string, s streams) error {
	return r.launch(ctx, judge.Command{Args: args, Dir: protect.Resolve(hc.Dir), Env: exportedVariables(hc.Env, hc.Dir)}, s)
}

func streamsOf(hc interp.HandlerContext) streams {
	s := streams{out: hc.Stdout, err: hc.Stderr}
	s.in, _ = hc.Stdin.(*os.File)
	return s
}

// stopOnDifference stops the whole line if err is a difference from bash, and returns err. A subshell would otherwise hide it.
func (r *Run) stopOnDifference(err error) error {
	if _, ok := errors.AsType[bash.Difference](err); ok {
		r.stop(err)
	}
	return err
}

func exportedVariables(env expand.Environ, dir string) []string {
	var names []string
	for name := range env.Each {
		if !strings.HasPrefix(name, bash.HiddenPrefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	pairs := make([]string, 0, len(names))
	for _, name := range slices.Compact(names) {
		if variable := env.Get(name); variable.Exported && variable.IsSet() && variable.Kind == expand.String && name != "PWD" {
			pairs = append(pairs, name+"="+variable.Str)
		}
	}
	return append(pairs, "PWD="+dir)
}

// open is the interpreter's handler for redirections.
func (r *Run) open(ctx context.Context, path string, flags int, _ os.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	if err := cmp.Or(r.supervise(ctx, hc), ctx.Err()); err != nil {
		return nil, err
	}
	if hook, ok := r.hookAt(path); ok {
		return hook(hc)
	}
	path = strings.TrimSuffix(path, checkedSuffix)
	mode := programs.Write
	if flags == os.O_RDONLY {
		mode = programs.Read
	}
	switch {
	case path == "/dev/null":
		return os.OpenFile(os.DevNull, flags&^(os.O_TRUNC|os.O_CREATE), 0)
	case mode == programs.Write && (path == "/dev/stdout" || path == "/dev/fd/1"):
		return borrowed{Writer: unborrowed(hc.Stdout)}, nil
	case mode == programs.Write && (path == "/dev/stderr" || path == "/dev/fd/2"):
		return borrowed{Writer: unborrowed(hc.Stderr)}, nil
	case mode == programs.Read && (path == "/dev/stdin" || path == "/dev/fd/0") && hc.Stdin != nil:
		return borrowed{Reader: hc.Stdin}, nil
	case path == "" || programs.IsUnknown(path):
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return r.openChecked(protect.Resolve(hc.Dir), programs.Access{Path: path, Mode: mode, Appends: flags&os.O_APPEND != 0}, flags)
}

// openChecked checks a path and opens it. The host opens it, so confinement does not apply.
func (r *Run) openChecked(dir string, access programs.Access, flags int) (io.ReadWriteCloser, error) {
	path, err := r.Checker.Path(dir, access)
	if err != nil {
		r.deny(err)
		return nil, &fs.PathError{Op: "open", Path: access.Path, Err: fs.ErrPermission}
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 && filepath.Dir(path) != r.Checker.Pipes {
		return nil, &fs.PathError{Op: "open", Path: access.Path, Err: errors.New("a named pipe cannot be redirected; give it to cat or tee")}
	}
	if access.Mode.Changes() {
		if err := r.separateRedirected(path); err != nil {
			return nil, &fs.PathError{Op: "open", Path: access.Path, Err: err}
		}
	}
	file, err := openResolved(path, flags)
	if err != nil {
		r.failedOutside.Store(true)
		return nil, &fs.PathError{Op: "open", Path: access.Path, Err: err}
	}
	if access.Mode.Changes() && isWithin(r.Checker.Call.OwnTmp, path) {
		r.addNote("This session has its own /tmp, which only this shell sees.")
	}
	if access.Mode.Changes() && isWithin(r.tmp(), path) {
		r.noteRedirection()
	}
	return file, nil
}

func (r *Run) readDir(ctx context.Context, path string) ([]fs.DirEntry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r.Checker.ReadDir(path, r.deny)
}

func (r *Run) checkStat(path string) error {
	if _, err := r.Checker.Path("", programs.Access{Path: path, Mode: programs.Stat}); err != nil && path != "" {
		r.deny(err)
		return fs.ErrPermission
	}
	return nil
}

func (r *Run) stat(ctx context.Context, path string, follow bool) (fs.FileInfo, error) {
	if err := r.checkStat(path); err != nil {
		return nil, err
	}
	return interp.DefaultStatHandler()(ctx, r.Checker.Locate(path), follow)
}

func (r *Run) access(ctx context.Context, path string, mode interp.AccessMode) error {
	if err := r.checkStat(path); err != nil {
		return err
	}
	return interp.DefaultAccessHandler()(ctx, r.Checker.Locate(path), mode)
}

// unblockPipes opens and closes the pipe of each process substitution, so that the interpreter stops waiting for a reader or
// writer that will never come. It reports whether there were any pipes.
func (r *Run) unblockPipes() bool {
	if r.Checker.Pipes == "" {
		return false
	}
	pipes, _ := os.ReadDir(r.Checker.Pipes)
	for _, pipe := range pipes {
		if file, err := openResolved(filepath.Join(r.Checker.Pipes, pipe.Name()), os.O_RDWR); err == nil {
			file.Close()
		}
	}
	return len(pipes) > 0
}
