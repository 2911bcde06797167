package run

// This file gives gh and git the user's login, and works out whether a program failed for want of one.

import (
	"context"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/sandbox/login"
	"mcpconsole/engine/shell/judge"
)

// user returns the person whose login a program is cleared for. The judge has taken out of its PATH what the session may change.
func (r *Run) user(c judge.Clearance) login.User {
	changeable := slices.Concat(c.Write, c.Whole, r.Checker.Call.Scratch)
	if project := r.Checker.Call.Project; project != "" {
		changeable = append(changeable, project)
	}
	user := login.User{Environ: r.HostEnviron, MayChange: func(path string) bool {
		return slices.ContainsFunc(changeable, func(dir string) bool { return isWithin(dir, path) })
	}}
	for _, pair := range c.Env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			user.Path = path
		}
	}
	return user
}

// addLogin sets a command up to use the user's login. The caller closes the login when the command has ended.
func (r *Run) addLogin(command *sandbox.Command, c judge.Clearance) (*login.Login, error) {
	opened, err := login.Open(r.ctx, login.Options{
		Program: login.Program(c.Login), Path: command.Path, Env: command.Env, User: r.user(c), MayPush: c.ChangesRemote,
		Scratch: filepath.Dir(r.Checker.Call.Scratch[0]), Connect: command.Connect, Stderr: command.Stderr,
	})
	if err != nil {
		return nil, err
	}
	// Gh's other commands may start programs, which would inherit the token.
	if c.PrintsToken && login.Program(c.Login) == login.GitHub && command.Args[1] == "auth" {
		opened.ShowToken()
	}
	command.Env = opened.Env()
	command.Access.Read = slices.Concat(command.Access.Read, opened.Files())
	command.Mediator = opened
	return opened, nil
}

// printingArguments returns the arguments for printLogin, or nil if the command is not one that was approved to print a login.
func printingArguments(command judge.Command, c judge.Clearance) []string {
	if !c.PrintsToken {
		return nil
	}
	return login.PrintingArguments(login.Program(c.Login), command.Args[1:])
}

// printLogin runs such a command outside the sandbox, where the login is.
func (r *Run) printLogin(ctx context.Context, args []string, c judge.Clearance, s streams) error {
	r.addToCount(&r.children, 1)
	defer r.addToCount(&r.children, -1)
	var in io.Reader
	if s.in != nil {
		in = s.in
	}
	code, err := r.user(c).Print(ctx, login.Program(c.Login), args, in, unborrowed(s.out), unborrowed(s.err))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		s.printError("%v", err)
		return statusDenied
	case code != 0:
		return interp.ExitStatus(max(uint8(code), 1))
	}
	return nil
}

// noteLogin records what the login of a program that failed, which may be nil, could not do. The caller holds r.mu.
func (r *Run) noteLogin(used *login.Login) {
	r.failedWithoutLogin = r.failedWithoutLogin || used == nil || used.TurnedAway()
	if used != nil {
		r.result.LoginNotes = appendNew(r.result.LoginNotes, used.Notes()...)
	}
}

const withoutLogin = "A program in the sandbox had no login. Only gh and git get the user's, when the line itself runs one of their own " +
	"subcommands with no variable or option that redirects it. Scripts, hooks, aliases and extensions do not."

// wantsLogin matches the errors of gh, git and ssh when they have no credentials.
var wantsLogin = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`gh auth login|could not read (Username|Password)|Authentication failed for|HTTP 401|` +
		`Permission denied \(publickey|Host key verification failed`)
})
