package login

// This file runs the user's own programs, outside the sandbox.

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/proc"
)

const (
	// helperTimeout leaves a person time to unlock a keyring.
	helperTimeout = 2 * time.Minute
	// pipeTimeout bounds the wait for the streams of a program that has ended, which a daemon of its may hold open.
	pipeTimeout = time.Second
)

// A User is the person whose login is used.
type User struct {
	// Environ is the host's own environment.
	Environ []string
	// Path is the user's PATH without the directories that the session may change, and MayChange says that of a resolved file.
	Path      string
	MayChange func(path string) bool
}

func getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}

// Find returns the path of one of the user's programs, or "".
func (u User) Find(name string) string {
	for _, dir := range filepath.SplitList(u.Path) {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil && !u.MayChange(resolved) {
			return path
		}
	}
	return ""
}

// command returns one of the user's programs, set up to see no repository and to ask nothing on the console's terminal.
func (u User) command(name string, args ...string) (*exec.Cmd, error) {
	path := u.Find(name)
	if path == "" {
		return nil, fmt.Errorf("%s is not on the console's PATH", name)
	}
	env := append(slices.Clone(u.Environ), "PATH="+u.Path, "GIT_DIR="+os.DevNull, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=",
		"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false")
	return &exec.Cmd{Path: path, Args: append([]string{path}, args...), Env: env, Dir: "/", WaitDelay: pipeTimeout}, nil
}

// run runs a program until it or ctx ends, and returns its exit code.
func run(ctx context.Context, cmd *exec.Cmd) (code int, err error) {
	child, err := proc.Start(cmd)
	if err != nil {
		return 0, err
	}
	defer child.Stop(0)
	select {
	case <-child.Done():
		return child.Exit().Code, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// output returns what one of the user's programs prints. Its errors are not kept, since a helper may put a secret in them.
func (u User) output(ctx context.Context, input, name string, args ...string) (string, error) {
	cmd, err := u.command(name, args...)
	if err != nil {
		return "", err
	}
	return outputOf(ctx, cmd, input)
}

func outputOf(ctx context.Context, cmd *exec.Cmd, input string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	var printed strings.Builder
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &printed
	code, err := run(ctx, cmd)
	if err != nil {
		return "", err
	} else if code != 0 {
		return "", fmt.Errorf("%s ended with status %d", filepath.Base(cmd.Path), code)
	}
	return printed.String(), nil
}

// PrintingArguments returns the arguments with which [User.Print] carries out a command that does nothing but print a login.
// It returns nil for any other command.
func PrintingArguments(program Program, args []string) []string {
	if program == Git && slices.Contains(args, "credential") && slices.Contains(args, "fill") {
		return []string{"credential", "fill"} // Git's other options choose a repository or a setting.
	}
	printers := []string{"auth token", "auth git-credential", "config get"}
	if program == GitHub && len(args) >= 2 && slices.Contains(printers, args[0]+" "+args[1]) {
		return args
	}
	return nil
}

// Print runs a command that was approved to print a login, and returns its exit code. Its input may be nil.
func (u User) Print(ctx context.Context, program Program, args []string, in io.Reader, out, errs io.Writer) (code int, err error) {
	cmd, err := u.command(string(program), args...)
	if err != nil {
		return 0, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, errs
	return run(ctx, cmd)
}
