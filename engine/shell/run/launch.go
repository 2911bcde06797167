package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/environ"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// stopGrace is how long a program may clean up before it is killed.
const stopGrace = 300 * time.Millisecond

// A program is one that has started, with its descendants: a [proc.Child] or a [sandbox.Program].
type program interface {
	Done() <-chan struct{}
	Exit() proc.Exit
	Stop(grace time.Duration)
	Kill()
	Memory() int64
	OpenFiles() []proc.OpenFile
}

// launch checks one command and runs it. The error is either an exit status, or one that ends the line.
func (r *Run) launch(ctx context.Context, command judge.Command, s streams) error {
	if slices.ContainsFunc(command.Args, programs.IsUnknown) {
		s.printError("%s: an argument holds a NUL byte", command.Args[0])
		return statusDenied
	}
	clearance, err := r.Checker.Command(command)
	if err == nil && clearance.Repository != nil && clearance.Path != "" {
		var cleanup func()
		command.Args, cleanup, err = r.overrideGitSettings(ctx, command, &clearance)
		defer cleanup()
	}
	switch {
	case err != nil:
		r.deny(err)
		return statusDenied
	case clearance.Wrapper != nil:
		return r.emulateWrapper(ctx, command, clearance.Wrapper, s)
	case clearance.Program == "which" && r.canEmulateWhich(command):
		return emulateWhich(command, s)
	case clearance.Program == "kill":
		var status error
		if command.Args, status = r.killJobs(command.Args, s); command.Args == nil {
			return status
		}
		return cmp.Or(r.startChecked(ctx, command, clearance, s), status)
	case clearance.Program == "ps" && slices.ContainsFunc(command.Args, isJobName):
		r.addNote("In this shell $! is the name of a job, and not a process ID that ps takes. To see whether the job runs, use kill -0.")
	}
	return r.startChecked(ctx, command, clearance, s)
}

// startChecked runs the program of a command that has been checked.
func (r *Run) startChecked(ctx context.Context, command judge.Command, clearance judge.Clearance, s streams) error {
	if clearance.Path == "" && !r.mayLieInSandbox(clearance) {
		s.printError("%s: command not found", command.Args[0])
		return statusNotFound
	}
	if programs.ShowsPortOwners(clearance.Program) {
		r.mu.Lock()
		r.result.SoughtPortOwners = true
		r.mu.Unlock()
	}
	if args := printingArguments(command, clearance); args != nil {
		return r.printLogin(ctx, args, clearance, s)
	}
	if clearance.Arguments != nil {
		command.Args = slices.Concat(command.Args[:1], clearance.Arguments)
	}
	return r.spawn(ctx, command, clearance, s)
}

// spawn runs a checked program to its end, and then ends the descendants that it left, unless they may go on.
func (r *Run) spawn(ctx context.Context, command judge.Command, clearance judge.Clearance, s streams) error {
	live := r.addToCount(&r.children, 1)
	defer r.addToCount(&r.children, -1)
	if live > maxProcesses {
		r.stop(fmt.Errorf("it ran more than %d programs at once", maxProcesses))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	cmd := &exec.Cmd{Path: clearance.Path, Args: command.Args, Dir: command.Dir, Env: append([]string{}, clearance.Env...)}
	drain, err := r.connect(cmd, s)
	defer drain()
	if err != nil {
		return err
	}
	confined := r.Pool != nil && (!r.Unconfined || !clearance.Unlisted)
	if clearance.Network || clearance.Unlisted && !confined {
		cmd.Env = environ.RestoreLogins(cmd.Env, r.HostEnviron)
	}
	var child program
	var connections connectionLog
	switch {
	case !confined:
		child, err = proc.StartLimited(cmd, r.systemLimits())
	case clearance.Sandboxed:
		child, err = r.startSandboxed(cmd, clearance, &connections)
		if connections.login != nil {
			defer connections.login.Close()
		}
	default:
		if clearance.ChangesInPlace {
			if err = r.separateLinks(clearance.Write, clearance.Named); err != nil {
				break
			}
		}
		if clearance.Unlisted {
			confine.IsolateSignals(cmd)
		}
		unconfinable := r.Pool.Do(r.rules(clearance), func() {
			// The line may have been stopped while this program waited for a confined thread.
			if err = ctx.Err(); err == nil {
				child, err = proc.StartLimited(cmd, r.systemLimits())
			}
		})
		if unconfinable != nil {
			return unconfinable
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		s.printError("%s: %v", command.Args[0], err)
		if errors.Is(err, sandbox.ErrNotFound) {
			return statusNotFound
		}
		return statusDenied
	}
	defer r.bounds.add(child)()
	sandboxed, isSandboxed := child.(*sandbox.Program)
	exited := child.Done()
	if isSandboxed {
		exited = sandboxed.Exited()
	}
	select {
	case <-exited:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil || !isSandboxed || !r.keepLeftovers(sandboxed, clearance) {
		child.Stop(stopGrace)
	}
	if err != nil || child.Exit().Code == 0 {
		return err
	}
	if child.Exit().Signal == proc.FileSizeSignal && r.systemLimits().FileSize > 0 {
		r.stop(errSpaceLimit)
	}
	if !isSandboxed {
		r.failedOutside.Store(true)
	}
	if isSandboxed {
		if programs.SendsSignals(clearance.Program) {
			r.addNote(signalsStayInside)
		}
		r.noteFailure(sandboxed, &connections)
	} else if confined && clearance.Unlisted {
		r.mu.Lock()
		r.failedConfined = true
		r.mu.Unlock()
	}
	return interp.ExitStatus(max(uint8(child.Exit().Code), 1))
}

func (r *Run) rules(c judge.Clearance) confine.Rules {
	for _, cache := range c.Create {
		_ = os.MkdirAll(cache, 0o755) // The program reports a cache that it cannot have.
	}
	return confine.Rules{
		Read: c.Read, Write: c.Write, Whole: c.Whole, Closed: r.Checker.Judge.Protected.Paths(),
		Pipes: r.Checker.Pipes, Changes: c.Changes, Network: c.Network,
	}
}

// connect gives a program real files for its streams. Drain waits until all that the program wrote has arrived.
func (r *Run) connect(cmd *exec.Cmd, s streams) (drain func(), err error) {
	var pumps sync.WaitGroup
	var ends []*os.File
	fileFor := func(w io.Writer) io.Writer {
		if file, ok := w.(*os.File); ok {
			return file
		}
		reader, writer, pipeErr := os.Pipe()
		err = errors.Join(err, pipeErr)
		if pipeErr == nil {
			ends = append(ends, writer)
			pumps.Go(func() {
				defer reader.Close()
				copyStream(w, reader)
			})
		}
		return writer
	}
	if s.in != nil {
		cmd.Stdin = s.in
	}
	out, errs := unborrowed(s.out), unborrowed(s.err)
	cmd.Stdout = fileFor(out)
	cmd.Stderr = cmd.Stdout
	if errs != out {
		cmd.Stderr = fileFor(errs)
	}
	return func() {
		for _, end := range ends {
			end.Close()
		}
		pumps.Wait()
	}, err
}

// emulateWrapper does what env, timeout, xargs or a similar wrapper would do, so that the inner command is checked too.
func (r *Run) emulateWrapper(ctx context.Context, outer judge.Command, w *programs.Wrapper, s streams) error {
	inner := judge.Command{Args: w.Command, Dir: protect.ResolveIn(outer.Dir, w.Dir), Env: w.Environ(outer.Env)}
	switch {
	case w.Batch != nil:
		return r.emulateXargs(ctx, inner, w, s)
	case len(w.Command) == 0:
		if len(inner.Env) > 0 {
			fmt.Fprintln(s.out, strings.Join(inner.Env, "\n"))
		}
		return nil
	case w.Timeout <= 0:
		return r.launch(ctx, inner, s)
	}
	limited, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	err := r.launch(limited, inner, s)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return statusTimedOut
	}
	return err
}
