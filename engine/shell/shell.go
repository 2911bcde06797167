// Package shell is the built-in server that runs command lines for assistants.
//
// Start with [New]. A line is parsed and judged (package judge, from the tables
// of package programs), then run by an embedded interpreter (package run) whose
// children the kernel confines (package confine).
package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/local"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/confine"
	"mcpconsole/engine/shell/judge"
)

// Options configure a Server.
type Options struct {
	Config *config.Config
	// Directory is where the console was started.
	Directory string
	UserHome  string
	// Environ is the host's environment. Commands get only a few variables of it.
	Environ   []string
	Protected *protect.Set
	// Log, if set, takes a line for the shell's pane.
	Log func(line string)
}

// A Verdict says what a line would do.
type Verdict = judge.Verdict

// A Server implements [local.Server].
type Server struct {
	options     Options
	judge       *judge.Judge
	pool        *confine.Pool // nil when confinement is off
	confinement string
	directory   string
	// scratch is made at the first run. It holds each session's TMPDIR, and an empty directory to start in.
	scratch string

	mu     sync.Mutex
	jobs   []*job
	closed bool
}

// New makes a server. It starts nothing and writes nothing.
func New(options Options) *Server {
	if options.Protected == nil {
		options.Protected = protect.New(protect.Options{UserHome: options.UserHome})
	}
	s := &Server{options: options, confinement: "confine = false"}
	confined := options.Config.Security.Confine
	if confined {
		confined, s.confinement = confine.Status()
	}
	if confined {
		s.pool = &confine.Pool{}
	}
	s.judge = judge.New(judge.Options{Security: options.Config.Security, Commands: options.Config.Commands, Home: options.UserHome,
		Protected: options.Protected, Environ: environment(options), Confined: confined})
	temporary := lookup(options.Environ, "TMPDIR")
	if !filepath.IsAbs(temporary) {
		temporary = os.TempDir()
	}
	s.scratch = filepath.Join(protect.Resolve(temporary), "mcpconsole-shell-"+strings.ToLower(rand.Text()[:12]))
	s.directory = s.startingDirectory()
	return s
}

func (s *Server) emptyDirectory() string { return filepath.Join(s.scratch, "empty") }

func (s *Server) startingDirectory() string {
	whitelist := s.judge.Whitelist()
	candidates := whitelist
	if filepath.IsAbs(s.options.Directory) {
		own := protect.Resolve(s.options.Directory)
		if s.options.Config.Security.DirectoryMode == config.DirectoriesAuto ||
			slices.ContainsFunc(whitelist, func(dir string) bool { return approvals.Within(dir, own) }) {
			candidates = slices.Concat([]string{own}, whitelist)
		}
	}
	for _, dir := range candidates {
		if _, closed := s.options.Protected.Find(dir); !closed && isDirectory(dir) {
			return dir
		}
	}
	return s.emptyDirectory()
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Directory is where a line starts unless its call names another.
func (s *Server) Directory() string { return s.directory }

// Confinement reports whether the kernel confines commands, and in words how, or why not.
func (s *Server) Confinement() (on bool, words string) { return s.pool != nil, s.confinement }

// Check judges a line as for a session with no grants, and runs nothing. An empty cwd is [Server.Directory].
func (s *Server) Check(line, cwd string) Verdict {
	return s.judge.Line(line, s.setting("", cwd, nil)).Verdict
}

func (s *Server) setting(session, cwd string, granted []approvals.Need) judge.Call {
	call := judge.Call{Dir: s.resolve(cwd), Scratch: []string{s.temporaryDirectory(session)}, Granted: granted}
	if s.directory == s.emptyDirectory() {
		call.Scratch = append(call.Scratch, s.directory)
	}
	return call
}

func (s *Server) temporaryDirectory(session string) string {
	digest := sha256.Sum256([]byte(session))
	return filepath.Join(s.scratch, hex.EncodeToString(digest[:6]))
}

// resolve reads a directory as a model writes it.
func (s *Server) resolve(path string) string {
	return protect.ResolveIn(s.directory, homedir.Expand(path, s.options.UserHome))
}

// Start lists the tools.
func (s *Server) Start(context.Context) (local.Info, error) {
	identity := s.options.Config.Identity
	info := local.Info{Name: cmp.Or(identity.Name, config.ShellServer), Version: identity.Version, Tools: s.definitions()}
	for _, dir := range s.judge.Whitelist() {
		if place, closed := s.options.Protected.Find(dir); closed && place.Console {
			info.Problems = append(info.Problems, fmt.Sprintf("the whitelisted directory %s lies in the console's own %s, so it stays closed", dir, place.Path))
		}
	}
	return info, nil
}

// Close ends every command and job, and removes the scratch directory.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stopJobs(func(*job) bool { return true }, errors.New("the shell was shut down"))
	if s.pool != nil {
		s.pool.Close()
	}
	os.RemoveAll(s.scratch)
}

func (s *Server) log(format string, args ...any) {
	if s.options.Log != nil {
		s.options.Log(fmt.Sprintf(format, args...))
	}
}

// passedOn names the host's variables that commands get. None holds a secret.
const passedOn = `USER LOGNAME LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ SSL_CERT_FILE SSL_CERT_DIR
	XDG_CACHE_HOME GOROOT GOPATH GOCACHE GOMODCACHE GOTOOLCHAIN CARGO_HOME RUSTUP_HOME JAVA_HOME VIRTUAL_ENV
	SystemRoot SystemDrive USERPROFILE APPDATA LOCALAPPDATA PATHEXT TEMP TMP`

func environment(options Options) []string {
	// A relative entry of PATH would let any directory supply its own ls.
	path := slices.DeleteFunc(filepath.SplitList(cmp.Or(lookup(options.Environ, "PATH"), lookup(options.Environ, "Path"), "/usr/local/bin:/usr/bin:/bin")),
		func(dir string) bool { return !filepath.IsAbs(dir) })
	env := []string{"PATH=" + strings.Join(path, string(filepath.ListSeparator)), "HOME=" + options.UserHome,
		"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "LESSSECURE=1"}
	for name := range strings.FieldsSeq(passedOn) {
		if value := lookup(options.Environ, name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func lookup(environ []string, name string) string {
	for _, pair := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}
