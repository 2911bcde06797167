package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/environ"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
)

// Shell is the policy for shell lines.
type Shell struct {
	*judge.Judge
	// Confinement says in words how the kernel confines commands, or why it does not.
	Confinement string
	// Directory is where the lines of a session with no project start. It is empty if no permitted directory exists.
	Directory string
	// keepsToWhitelist is true if no line may start outside the whitelist. A cmd-line-mcp file is often served with
	// no console, so there may be nobody to ask for the client's directory.
	keepsToWhitelist bool
}

func newShell(cfg *config.Config, source config.Source, protected *protect.Set) *Shell {
	s := &Shell{Confinement: "confine = false"}
	options := judge.Options{
		System: source.System, Security: cfg.Security, Commands: cfg.Commands,
		Home: source.UserHome, Protected: protected, Environ: shellEnvironment(source),
	}
	if cfg.Security.Confine {
		options.Confined, s.Confinement = confine.Status()
		options.Sandbox = func() bool {
			works, _ := sandbox.Status()
			return works
		}
	}
	s.Judge = judge.New(options)
	s.Directory = s.startingDirectory(source.Directory)
	mode := cfg.Security.DirectoryMode
	s.keepsToWhitelist = mode == config.DirectoriesStrict ||
		mode != config.DirectoriesAuto && cfg.Security.WhitelistGiven && cfg.OnlyServer == config.ShellServer
	return s
}

// PermitsProject reports whether a session's project counts as whitelisted.
func (s *Shell) PermitsProject(place project.Place) bool {
	if place.Root == "" || place.Claimed || s.Security.WhitelistGiven {
		return false
	}
	_, protected := s.Protected.Find(place.Root)
	return !protected
}

// StartFor is where a session's lines start: where its client did, unless the configuration rules that out.
func (s *Shell) StartFor(place project.Place) string {
	if place.Dir == "" {
		return s.Directory
	}
	closed, _ := s.Protected.Find(place.Dir)
	forbidden := s.keepsToWhitelist && !s.PermitsProject(place) && !s.whitelists(place.Dir)
	if closed.Console || forbidden {
		return s.Directory
	}
	return place.Dir
}

func (s *Shell) whitelists(path string) bool {
	return slices.ContainsFunc(s.Whitelist(), func(dir string) bool { return approvals.Within(dir, path) })
}

// EffectOf is the effect of a command line that starts in dir and was given this verdict.
func (s *Shell) EffectOf(command, dir string, verdict judge.Verdict) Effect {
	if verdict.Refusal != "" {
		return Effect{Verdict: record.VerdictRefused, Command: command, Dir: dir, Complete: true, Danger: verdict.Danger()}
	}
	return Effect{
		Verdict: verdict.Category, Command: command, Dir: dir, Paths: verdict.Paths, Needs: verdict.Needs, Complete: true,
		ChangesFiles: verdict.ChangesFiles, Changes: verdict.Changes,
		ReadsSecrets:     verdict.ReadsSecrets,
		OffersUnconfined: s.Confined && verdict.Category == record.VerdictUnlisted && !verdict.NeedsConfinement,
	}
}

// Revise returns the judge for the next step of a line that began under an earlier policy, and takes from
// its call what this one withdraws.
func (p *Policy) Revise(began *Policy, place project.Place, call *judge.Call) *judge.Judge {
	if p == began {
		return p.Shell.Judge
	}
	call.Granted = approvals.Uncovered(call.Granted, approvals.Uncovered(began.autoApproved(), p.autoApproved()))
	call.ProjectPermitted = p.Shell.PermitsProject(place)
	revised := *p.Shell.Judge
	// The line's programs are started as they were when it began.
	revised.Confined = began.Shell.Confined
	revised.Sandbox = began.Shell.Sandbox
	return &revised
}

// startingDirectory prefers the directory that the console was started in, if that is permitted.
func (s *Shell) startingDirectory(own string) string {
	candidates := s.Whitelist()
	if filepath.IsAbs(own) {
		own = protect.Resolve(own)
		if s.whitelists(own) || s.Security.DirectoryMode == config.DirectoriesAuto {
			candidates = slices.Concat([]string{own}, candidates)
		}
	}
	for _, dir := range candidates {
		_, closed := s.Protected.Find(dir)
		if info, err := os.Stat(dir); err == nil && info.IsDir() && !closed {
			return dir
		}
	}
	return ""
}

// shellEnvironment holds no secret, since a line can print any of it unasked. A program that uses the network gets the proxy's password.
func shellEnvironment(source config.Source) []string {
	path := filepath.SplitList(cmp.Or(source.Getenv("PATH"), source.Getenv("Path"), "/usr/local/bin:/usr/bin:/bin"))
	// A relative entry of PATH would let any directory supply its own ls.
	path = slices.DeleteFunc(path, func(dir string) bool { return !filepath.IsAbs(dir) })
	env := []string{
		"PATH=" + strings.Join(path, string(filepath.ListSeparator)), "HOME=" + source.UserHome,
		"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "LESSSECURE=1",
		// A check for updates would make `npm test` ask for a host.
		"npm_config_update_notifier=false", "NO_UPDATE_NOTIFIER=1",
	}
	for _, pair := range environ.Select(source.System, environ.ForShell, source.Environ) {
		if _, value, _ := strings.Cut(pair, "="); value != "" {
			env = append(env, environ.WithoutLogin(pair))
		}
	}
	return env
}
