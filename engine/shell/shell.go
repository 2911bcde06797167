// Package shell is the built-in server that runs command lines for assistants.
//
// Start with [New]. A line is parsed and judged by the call's policy (package judge, from the tables
// of package programs), then run by an embedded interpreter (package run) whose
// children the kernel confines (package confine) or that run in the session's sandbox (package sandbox).
package shell

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"mcpconsole/engine/config"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/tempdir"
)

const scratchPrefix = "mcpconsole-shell-"

// Options configure a Server.
type Options struct {
	// Policy returns the policy in force. A line that runs is held to it from its next step on.
	Policy func() *policy.Policy
	// TempDir is the host's TMPDIR, if it has one.
	TempDir string
	// Log, if set, takes a line for the shell's pane.
	Log func(line string)
}

// A Server implements [local.Server]. It keeps jobs and temporary files, and takes its policy with each call,
// so a reload of the configuration disturbs neither.
type Server struct {
	options Options
	pool    confine.Pool
	// scratch is made at the first run. It holds each session's TMPDIR, and an empty directory to start in.
	scratch *tempdir.Dir
	// clearing runs while the leftovers of dead hosts are removed.
	clearing sync.WaitGroup

	mu       sync.Mutex
	jobs     []*job
	sessions map[string]*session
	closed   bool
}

var _ local.Server = (*Server)(nil)

// New makes a server. It starts nothing and writes nothing.
func New(options Options) *Server {
	if !filepath.IsAbs(options.TempDir) {
		options.TempDir = os.TempDir()
	}
	return &Server{options: options, scratch: tempdir.New(protect.Resolve(options.TempDir), scratchPrefix), sessions: map[string]*session{}}
}

// Start implements [local.Server]. The shell is ready at once, and clears up after hosts that were killed in the background.
func (s *Server) Start(context.Context) error {
	s.clearing.Go(func() { tempdir.RemoveAbandoned(filepath.Dir(s.scratch.Path), scratchPrefix) })
	// This may take long, and the next host finishes it, so nothing waits for it.
	go sandbox.RemoveUnused(s.options.Policy().Shell.Environ)
	return nil
}

// PIDs implements [local.Server]. The shell runs in the host's own process.
func (*Server) PIDs() []int { return nil }

// Info lists the tools.
func (s *Server) Info(p *policy.Policy) local.Info {
	info := local.Info{Name: cmp.Or(p.Identity.Name, config.ShellServer), Version: p.Identity.Version, Tools: definitions(p)}
	for _, dir := range p.Shell.Whitelist() {
		if place, closed := p.Protected.Find(dir); closed && place.Console {
			problem := fmt.Sprintf("the whitelisted directory %s lies in the console's own %s, so it stays closed", dir, place.Path)
			info.Problems = append(info.Problems, problem)
		}
	}
	return info
}

// Directory is where a session's lines start unless their call names another.
func (s *Server) Directory(p *policy.Policy, place project.Place) string {
	return cmp.Or(p.Shell.StartFor(place), s.emptyDirectory())
}

func (s *Server) emptyDirectory() string { return filepath.Join(s.scratch.Path, "empty") }

func (s *Server) temporaryDirectory(session string) string {
	return filepath.Join(s.scratch.Path, shortDigest(session))
}

func shortDigest(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:6])
}

// Check judges a line as [Server.Prepare] would, and also returns the whole verdict. An empty cwd is [Server.Directory].
func (s *Server) Check(call local.Call, line, cwd string) (judge.Verdict, policy.Effect) {
	setting := s.setting(call, cwd)
	verdict := call.Policy.Shell.Line(line, setting).Verdict
	return verdict, call.Policy.Shell.EffectOf(line, setting.Dir, verdict)
}

func (s *Server) setting(call local.Call, cwd string) judge.Call {
	setting := judge.Call{
		Dir: s.resolve(call, cwd), Project: call.Place.Root, ProjectPermitted: call.Policy.Shell.PermitsProject(call.Place),
		Scratch: []string{s.temporaryDirectory(call.Session)}, Granted: call.Rights(),
	}
	if call.Policy.Shell.Directory == "" {
		setting.Scratch = append(setting.Scratch, s.emptyDirectory())
	}
	if call.Policy.Shell.SharesTmp(setting) {
		setting.OwnTmp = sandbox.TmpIn(s.sandboxScratch(call))
		setting.Scratch = append(setting.Scratch, setting.OwnTmp)
	}
	return setting
}

// resolve reads a directory as a model writes it.
func (s *Server) resolve(call local.Call, path string) string {
	return protect.ResolveIn(s.Directory(call.Policy, call.Place), homedir.Expand(path, call.Policy.Source.UserHome))
}

// Close ends every command and job, and removes the scratch directory.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stopJobs(func(*job) bool { return true }, unwanted("the shell was shut down"))
	s.pool.Close()
	s.clearing.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	for _, session := range s.sessions {
		closing.Go(session.closeSandboxes)
	}
	closing.Wait()
	_ = s.scratch.Remove() // The next host tries again.
}

func (s *Server) log(format string, args ...any) {
	if s.options.Log != nil {
		s.options.Log(fmt.Sprintf(format, args...))
	}
}
