// Package login lets one run of gh or git act with the user's credentials, which stay in the host.
//
// Start with [Open]. The program is given a placeholder where it expects a token or a password. The host stands in its HTTPS
// connections, and puts the real credential in the placeholder's place. In place of ssh the program gets a stand-in, for which the host
// runs the user's own ssh outside the sandbox.
//
// The host does this only for the processes of gh and git themselves; see [lineage]. A hook, a filter or any other program that they
// start finds the placeholder, which is worth nothing.
//
// So Git LFS gets no login, and neither does a gh or git that is a wrapper script or a version manager's shim. Git's includeIf,
// http.extraHeader and http.proxy do not apply to the login.
package login

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"mcpconsole/engine/sandbox/network"
)

// A Program is one that can be given a login.
type Program string

// These are the programs that can be given a login.
const (
	GitHub Program = "gh"
	Git    Program = "git"
)

// placeholder is what programs in the sandbox have in place of a token, a password or a user's name.
const placeholder = "mcpconsole-placeholder"

// Options describe one run of a program with a login.
type Options struct {
	Program Program
	// Path is the program's file, and Env its variables.
	Path string
	Env  []string
	User User
	// MayPush is true if the command was approved to change something remote.
	MayPush bool
	// Scratch is a directory that no sandboxed program can change.
	Scratch string
	// Connect decides on a connection of the user's ssh, and Stderr takes its messages.
	Connect func(ctx context.Context, hostPort string) (done func(sent, received int64, err error), refusal error)
	Stderr  io.Writer
}

// A Login serves one run of a program. It is that program's [network.Mediator].
type Login struct {
	options Options
	// dir holds the files that the program is given, none of which is secret.
	dir       string
	own       string
	env       []string
	authority *authority
	lineage   lineage
	gitHub    gitHubSettings

	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup

	// asking is held while the user's programs are asked for a credential, so that each is asked for once.
	asking      sync.Mutex
	credentials map[string]credential

	turnedAway atomic.Bool

	mu    sync.Mutex
	notes []string
}

// Open prepares a login. It reads no credential until the program sends the placeholder. The caller must call [Login.Close].
func Open(ctx context.Context, options Options) (_ *Login, err error) {
	l := &Login{options: options, credentials: map[string]credential{}}
	l.ctx, l.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			l.Close()
			err = fmt.Errorf("cannot prepare the login: %w", err)
		}
	}()
	if l.dir, err = os.MkdirTemp(options.Scratch, "login-"); err != nil {
		return nil, err
	}
	if l.own, err = os.Executable(); err != nil {
		return nil, err
	}
	if l.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	l.env = slices.Clone(options.Env)
	l.lineage.roles = map[string]role{}
	if err := errors.Join(os.Mkdir(l.path("bin"), 0o700), l.offerCertificates(), l.offerGit()); err != nil {
		return nil, err
	}
	if options.Program == GitHub {
		return l, l.offerGitHub()
	}
	return l, nil
}

func (l *Login) path(name string) string { return filepath.Join(l.dir, name) }

func (l *Login) setenv(name, value string) {
	l.env = append(without(l.env, name), name+"="+value)
}

// offerGit sets git up to ask for the placeholder and to run the stand-in for ssh, whatever its repository says.
func (l *Login) offerGit() error {
	l.setenv("PATH", l.path("bin")+":"+getenv(l.env, "PATH"))
	l.setenv(standInVariable, l.path("bin"))
	l.setenv("GIT_SSH_COMMAND", "ssh")
	l.setenv("GIT_SSH_VARIANT", "ssh")
	l.setenv("GIT_ASKPASS", "")
	l.setenv("GIT_PROXY_COMMAND", "")
	settings := [][2]string{
		{"credential.helper", ""}, // This empties the list of helpers.
		{"credential.helper", "!f() { grep -q ^username= || echo username=" + placeholder + "; echo password=" + placeholder + "; }; f"},
		{"http.proxy", ""}, // The host must see each request, and goes through the machine's proxy itself.
		// Git runs these two without a shell, so with them a repository could make git run git.
		{"core.fsmonitor", ""}, {"gpg.ssh.defaultKeyCommand", "false"},
	}
	for i, setting := range settings {
		l.setenv("GIT_CONFIG_KEY_"+strconv.Itoa(i), setting[0])
		l.setenv("GIT_CONFIG_VALUE_"+strconv.Itoa(i), setting[1])
	}
	l.setenv("GIT_CONFIG_COUNT", strconv.Itoa(len(settings)))

	git := l.options.User.Find("git")
	if git == "" { // Much of gh works without git.
		return nil
	}
	listed, err := l.options.User.output(l.ctx, "", "git", "--exec-path")
	if err != nil {
		return err
	}
	helpers := strings.TrimSpace(listed)
	for _, path := range []string{git, l.path("bin/git"), filepath.Join(helpers, "git")} {
		l.lineage.roles[path] = gitRole
	}
	l.lineage.roles[filepath.Join(helpers, "git-submodule")] = scriptRole
	l.lineage.roles[filepath.Join(helpers, "git-remote-http")] = gitHTTPRole
	l.lineage.roles[filepath.Join(helpers, "git-remote-https")] = gitHTTPRole
	l.lineage.roles[l.path("bin/ssh")] = sshRole
	return errors.Join(os.Symlink(git, l.path("bin/git")), os.Symlink(l.own, l.path("bin/ssh")))
}

// Env returns the program's variables.
func (l *Login) Env() []string { return l.env }

// Files lists the resolved paths that the program must be able to read.
func (l *Login) Files() []string { return []string{l.dir, l.own} }

// Exec implements [network.Mediator].
func (l *Login) Exec(thread int, path string) { l.lineage.exec(thread, path) }

// Divert implements [network.Mediator].
func (l *Login) Divert(thread int, hostPort string, dial network.Dial) func(context.Context) (net.Conn, error) {
	role := l.lineage.roleOf(thread)
	if role == stranger {
		l.turnedAway.Store(true)
	}
	switch {
	case hostPort == network.MediatorAddress && role == sshRole:
		return func(context.Context) (net.Conn, error) {
			return l.serve(func(conn net.Conn) { l.serveSSH(conn, dial) })
		}
	case hostPort == network.MediatorAddress:
		return func(context.Context) (net.Conn, error) { return nil, os.ErrPermission }
	case role == gitHubRole || role == gitHTTPRole:
		return func(ctx context.Context) (net.Conn, error) {
			far, err := dial(ctx, hostPort)
			if err != nil {
				return nil, err
			}
			return l.serve(newGateway(l, role, hostPort, far, dial).serve)
		}
	}
	return nil
}

// serve returns one end of a connection, and has the other end served until the login closes.
func (l *Login) serve(handle func(net.Conn)) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.ctx.Err(); err != nil {
		return nil, err
	}
	near, far, err := connectedPair()
	if err != nil {
		return nil, err
	}
	l.serving.Go(func() {
		defer far.Close()
		defer context.AfterFunc(l.ctx, func() { far.Close() })()
		handle(far)
	})
	return near, nil
}

func (l *Login) note(format string, args ...any) {
	const maxNotes = 4
	l.mu.Lock()
	defer l.mu.Unlock()
	if sentence := fmt.Sprintf(format, args...); len(l.notes) < maxNotes && !slices.Contains(l.notes, sentence) {
		l.notes = append(l.notes, sentence)
	}
}

// Notes returns sentences that say what the login could not do for the program.
func (l *Login) Notes() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.notes)
}

// TurnedAway reports whether a process that gets no login, such as a hook, has tried to connect somewhere.
func (l *Login) TurnedAway() bool { return l.turnedAway.Load() }

// Close ends the login's connections and programs, and removes its files.
func (l *Login) Close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.serving.Wait()
	if l.dir != "" {
		_ = os.RemoveAll(l.dir) // The scratch directory is removed in the end too.
	}
}
