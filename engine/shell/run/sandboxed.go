package run

// This file starts programs in the session's sandbox, and works out whether the sandbox is why one failed.

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"

	"mcpconsole/engine/environ"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/sandbox/login"
	"mcpconsole/engine/shell/judge"
)

// maxReported bounds each list of what went wrong in the sandbox.
const maxReported = 8

// A Port is one on which a sandboxed program listens. Host is its number on the host's loopback, which differs if Inside is taken there.
type Port struct {
	Inside int `json:"port"`
	Host   int `json:"host_port"`
}

// A Connection is one that a sandboxed program did not get. It was Refused by the gate, or else its destination did not answer.
type Connection struct {
	HostPort, Reason string
	Refused          bool
}

// A connectionLog holds the connections that one program did not get.
type connectionLog struct {
	mu     sync.Mutex
	failed []Connection
	// login, if set, stands in the program's connections.
	login *login.Login
}

func (l *connectionLog) add(c Connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failed = appendNew(l.failed, c)
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if len(list) < maxReported && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

const onlyInside = "%s exists only in this session's sandbox, which has its own /tmp and home. Redirections and listed programs, " +
	"such as cat, looked at the real path. Pass files through the project or $TMPDIR, or use this one inside sh -c."

const signalsStayInside = "kill and pkill reach only the programs in this session's sandbox, by the process IDs that they have there. " +
	"To end a background job, give kill its $! or its job ID. To end any other process, ask the user."

// addNote adds a sentence to the result's notes.
func (r *Run) addNote(sentence string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Notes = appendNew(r.result.Notes, sentence)
}

// expectsJob reports whether the line shows that it will go on in the background.
func (r *Run) expectsJob() bool { return r.hasJobs || r.IsJob || r.Line.StartsDaemon }

// mayLieInSandbox reports whether to look in the sandbox for a program that the host lacks, such as one from `go install`.
func (r *Run) mayLieInSandbox(c judge.Clearance) bool {
	return c.Sandboxed && c.Unlisted && c.Login == "" && !r.Unconfined
}

func (r *Run) startSandboxed(cmd *exec.Cmd, clearance judge.Clearance, connections *connectionLog) (*sandbox.Program, error) {
	if r.Sandbox == nil {
		return nil, errors.New("it can run only in a session's sandbox")
	}
	access := r.sandboxAccess(clearance)
	if err := r.freezeLinks(&access, clearance.Named); err != nil {
		return nil, err
	}
	command := sandbox.Command{Path: cmd.Path, Dir: cmd.Dir, Args: cmd.Args, Env: cmd.Env, Access: access, Limits: r.systemLimits()}
	// What the line sets itself stays, such as the DISPLAY of a screen that it has started in the sandbox.
	outside := environ.Select(platform.Current, environ.OutsideSandbox, r.Checker.Environ())
	command.Env = slices.DeleteFunc(command.Env, func(pair string) bool { return slices.Contains(outside, pair) })
	command.Stdin, _ = cmd.Stdin.(*os.File)
	command.Stdout, _ = cmd.Stdout.(*os.File)
	command.Stderr, _ = cmd.Stderr.(*os.File)
	command.KeepLeftovers = true
	command.Awaited = r.awaitedStreams(cmd)
	// The ports of tests that run in the foreground are nobody else's business, but an agent can send any line to the background.
	if r.expectsJob() || r.Stdout != nil {
		command.Listening = r.notePort
	}
	if r.Connect != nil {
		command.Connect = func(ctx context.Context, hostPort string) (func(sent, received int64, err error), error) {
			resume := r.timeLimit.pause()
			done, refusal := r.Connect(ctx, clearance.Program, hostPort)
			resume()
			if refusal != nil {
				connections.add(Connection{HostPort: hostPort, Reason: refusal.Error(), Refused: true})
				return nil, refusal
			}
			return func(sent, received int64, err error) {
				if err != nil {
					connections.add(Connection{HostPort: hostPort, Reason: err.Error()})
				}
				done(sent, received, err)
			}, nil
		}
	}
	if clearance.Login != "" && r.Connect != nil {
		var err error
		if connections.login, err = r.addLogin(&command, clearance); err != nil {
			return nil, err
		}
	}
	return r.Sandbox.Start(command)
}

func (r *Run) sandboxAccess(c judge.Clearance) sandbox.Access {
	protected := r.Checker.Judge.Protected
	access := sandbox.Access{Read: c.Read, Write: slices.Concat(c.Write, c.Whole), Closed: protected.Paths(), Pipes: r.Checker.Pipes}
	for _, dir := range access.Write {
		// Files that later run ungated stay as they are, unless the command was approved for one. In the project, undo guards them.
		for _, path := range protected.UngatedUnder(dir) {
			isNamed := slices.ContainsFunc(access.Write, func(named string) bool { return isWithin(path, named) })
			if project := r.Checker.Call.Project; !isNamed && (project == "" || !isWithin(project, path)) {
				access.Frozen = append(access.Frozen, path)
			}
		}
	}
	access.Frozen = append(access.Frozen, r.frozen...)
	return access
}

// Frozen lists the project's directories of settings, such as .vscode, that the line's programs cannot change. Only a line with a
// background job has any. The user goes on working beside it, and their own changes there must not be taken for the job's.
func (r *Run) Frozen() []string { return r.frozen }

// Activity is the same at two moments if none of the line's unlisted programs has run in between. It is empty if that is unknown.
func (r *Run) Activity() string {
	if r.Sandbox == nil || r.Unconfined {
		return ""
	}
	return r.Sandbox.Activity()
}

// findFrozen returns the directories, such as .vscode, that a job finds read-only, so that the user's own edits there are not taken for
// the job's. A daemon that the line does not show, as when a script starts one, is not known to be a job, so those edits are then taken
// back.
func (r *Run) findFrozen() []string {
	j := r.Checker.Judge
	if !r.expectsJob() || r.Unconfined || r.Pool == nil || r.Checker.Call.Project == "" || j.Sandbox == nil || !j.Sandbox() {
		return nil
	}
	return j.Protected.UngatedDirectoriesIn(r.Checker.Call.Project)
}

func (r *Run) notePort(inside, host int, open bool) {
	port := Port{Inside: inside, Host: host}
	r.mu.Lock()
	r.ports = slices.DeleteFunc(r.ports, func(other Port) bool { return other == port })
	if open {
		r.ports = append(r.ports, port)
	}
	r.mu.Unlock()
	if r.Listening != nil {
		r.Listening(port, open)
	}
}

// Ports lists the ports on which the line's background jobs listen.
func (r *Run) Ports() []Port {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.ports)
}

func (r *Run) noteFailure(program *sandbox.Program, connections *connectionLog) {
	connections.mu.Lock()
	defer connections.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Unreached = appendNew(r.result.Unreached, connections.failed...)
	r.noteLogin(connections.login)
	r.failed = append(r.failed[max(0, len(r.failed)-maxReported+1):], program)
}

// withheld returns the paths of which a line's output complains, and that the sandbox kept from one of the programs that failed.
// The whole line's output counts, since a program's errors often pass through tail or grep.
func withheld(failed []*sandbox.Program, outputs ...string) (denials []sandbox.Denial) {
	for _, program := range failed {
		for _, output := range outputs {
			denials = appendNew(denials, program.Denials(output)...)
		}
	}
	return denials
}

// looksConfined matches the errors that Landlock and the seccomp filter cause.
var looksConfined = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)permission denied|EACCES|operation not permitted|EPERM|not resolve|n't connect|name resolution|EAI_AGAIN`)
})
