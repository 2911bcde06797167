package judge

// This file adds the needs of what a command does on other machines: hosts, logins, and changes that cannot be undone.

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/npmrc"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// maxHostNeeds bounds the hosts that one prompt asks for. A connection to any other asks by itself.
const maxHostNeeds = 16

// remoteOf says what a program that the tables do not describe does on other machines.
func (a *analysis) remoteOf(c Command, name string) programs.Remote {
	remote := programs.RemoteOf(slices.Concat([]string{name}, c.Args[1:]), commandSettings{a, c})
	if slices.Contains(remote.Endpoints, programs.GitHubAPI) && a.mayUseOtherGitHub(c) {
		remote.Endpoints = nil
	}
	return remote
}

// mayUseOtherGitHub reports whether gh may take another host than GitHub's own from a variable, or from the repository's remotes.
func (a *analysis) mayUseOtherGitHub(c Command) bool {
	settings := readGitSettings(findRepository(c.Dir).Dirs)
	isOnGitHub := func(remote string) bool {
		return strings.HasPrefix(programs.GitEndpoint(settings.values["remote."+remote+".url"][0]), "github.com:")
	}
	return commandSettings{a, c}.Variable("GH_HOST") != "" || len(settings.remotes) > 0 && !slices.ContainsFunc(settings.remotes, isOnGitHub)
}

func withVariant(name string, remote programs.Remote) string {
	return strings.TrimSuffix(name+" "+remote.Variant, " ")
}

// checkRemote adds the needs for what the current program, which has the given name, does on other machines.
func (a *analysis) checkRemote(c Command, name string, remote programs.Remote) {
	a.stage.ChangesRemote = a.stage.ChangesRemote || remote.Changes
	for _, endpoint := range remote.Endpoints {
		a.needHost(endpoint)
	}
	if remote.Loss != "" {
		need := a.categoryNeed(approvals.Delete, a.subject.program+" "+remote.Loss)
		need.Irreversible = true
		a.add(a.scoped(need, c.Dir, programs.Create))
	}
	if remote.PrintsToken {
		a.verdict.ReadsSecrets = true
		a.needProtected("show the assistant your login of "+filepath.Base(name), a.subject.program+" prints a token or a password")
	}
	if remote.UsesLogin && !a.subject.staysOnDisk {
		a.needLogin(c, name)
		a.clearance.PrintsToken = remote.PrintsToken
		a.clearance.ChangesRemote = remote.Changes
	}
}

// needHost lets one prompt cover a connection that the line shows. Once the line runs, each connection asks by itself.
func (a *analysis) needHost(endpoint string) {
	if endpoint != "" && a.clearance.Sandboxed && a.runner == ConsoleShell {
		a.addHost(endpoint, a.subject.program+" connects to "+endpoint)
	}
}

func (a *analysis) addHost(endpoint, why string) {
	if !a.atRunTime && a.hosts < maxHostNeeds {
		before := len(a.verdict.Needs)
		a.add(approvals.Need{Kind: approvals.Host, Subject: endpoint, Program: a.clearance.Program, Why: why})
		a.hosts += len(a.verdict.Needs) - before
	}
}

// needLogin adds the need for the user's login, if the command is certain to be the user's own gh or git and to run nothing else.
// Any other command runs without it.
func (a *analysis) needLogin(c Command, name string) {
	if name != "gh" && name != "git" || c.nested || a.inOtherShell || !a.clearance.Sandboxed || a.runner != ConsoleShell {
		return
	}
	program := a.onHostPath(name)
	if program.file == "" || a.mayChange(protect.ResolveParent(program.file)) || a.mayChange(program.resolved) {
		return
	}
	env, ok := a.loginEnvironment(c.Env)
	if !ok {
		return
	}
	a.addNeed(approvals.Login, name, a.subject.program+" acts in your name")
	a.clearance.Login = name
	a.clearance.Env = env
}

// loginEnvironment returns the variables for a program that gets a login, or false if the line sets one that rules the login out.
// The line's other variables are withheld, and so is each directory of PATH in which the session could put a program.
func (a *analysis) loginEnvironment(own []string) (env []string, ok bool) {
	starting := a.startingEnviron(a.call)
	env = slices.Clone(starting)
	set := func(name, value string) {
		env = append(slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }), name+"="+value)
	}
	for _, pair := range own {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case slices.Contains(starting, pair):
		case programs.IsHarmlessToLogin(name, value):
			set(name, value)
		case programs.SteersLogin(name):
			return nil, false
		}
	}
	set("PATH", strings.Join(slices.DeleteFunc(slices.Clone(a.pathDirs), a.mayChange), string(filepath.ListSeparator)))
	return env, true
}

// mayChange reports whether a program of the session could change a resolved path with the rights that the session or this line has.
func (a *analysis) mayChange(path string) bool {
	if approvals.Within(a.call.Project, path) || approvals.WithinAny(a.call.Scratch, path) {
		return true
	}
	rights := slices.Concat(a.call.Granted, a.verdict.Needs)
	changesThere := func(right approvals.Need) bool {
		writes := right.Kind == approvals.Program || right.Kind == approvals.Category && right.Subject == approvals.Write
		return writes && (right.Dir == "" || approvals.Within(right.Dir, path))
	}
	return (approvals.WithinAny(a.roots, path) || approvals.WithinAny(a.writableAmong(rights), path)) && !a.belongsToSystem(path) &&
		slices.ContainsFunc(rights, changesThere)
}

// commandSettings implements [programs.Settings] for one command.
type commandSettings struct {
	*analysis
	command Command
}

func (s commandSettings) Variable(name string) string {
	for _, pair := range s.command.Env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return s.variables[name]
}

func (s commandSettings) ProjectFile(name string) string {
	for dir := s.command.Dir; ; dir = filepath.Dir(dir) {
		if text, ok := (fileQueries{s.analysis, dir}).Script(name); ok {
			return text
		}
		if dir == s.call.Project || !approvals.Within(s.call.Project, dir) {
			return ""
		}
	}
}

func (s commandSettings) UserRegistries() []npmrc.Registry { return npmrc.OfUser(s.Home) }
