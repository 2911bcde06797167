// Package access works out what a sandboxed server is given: its own program, what its settings name, and its `sandbox` table.
//
// Start with [For]. The package runs nothing. It changes files only to keep what server-memory has stored: see memory.go.
package access

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/environ"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
)

// A Launch is one start of a server.
type Launch struct {
	Policy *policy.Policy
	// Server has a sandbox, and its project is filled in.
	Server config.Server
	// Program is the path of the server's command, and Env is the environment that it would have without a sandbox.
	Program string
	Env     []string
	// Root is the project of the session whose roots the server will be told, or empty.
	Root string
	// Resolve follows the links in an absolute path. It returns "" at a link that a sandboxed program could have planted.
	Resolve func(path string) string
}

// A Plan is what one start of a server is given.
type Plan struct {
	Files sandbox.Access
	Env   []string
	// Base is the directory from which a relative path in a call most likely starts, or empty if the settings name none. It is the
	// session's project, or else the first directory among the arguments, as file servers have it, or else a cwd that was given.
	Base string
	// Registries holds the "host:port" from which the server's launcher fetches it.
	Registries []string
	// Notes tell the operator of what the server might be expected to get, and does not.
	Notes []string
}

type planner struct {
	Launch
	plan Plan
	// cwd is the server's directory, resolved.
	cwd string
}

// For works out the plan for a launch. An error says why the server must not start.
func For(launch Launch) (Plan, error) {
	p := &planner{Launch: launch, cwd: protect.Resolve(launch.Server.Cwd)}
	p.plan.Env = slices.DeleteFunc(slices.Clone(launch.Env), p.isForTheHostOnly)
	files := &p.plan.Files
	files.Closed = p.Policy.Protected.Paths()
	files.Bare = []string{p.cwd}
	var err error
	if files.Read, err = p.listed(config.SandboxRead, p.Server.Sandbox.Read); err != nil {
		return Plan{}, err
	}
	if files.Write, err = p.listed(config.SandboxWrite, p.Server.Sandbox.Write); err != nil {
		return Plan{}, err
	}
	readOnly := slices.Clone(files.Read)
	named := slices.Clone(files.Write)

	p.plan.Base = p.Root
	p.addArguments(readOnly)
	if p.Root != "" {
		p.addDirectory("The session's project", p.Root, readOnly)
	}
	if p.Server.Sandbox.CwdGiven {
		p.plan.Base = cmp.Or(p.plan.Base, p.cwd)
		p.addReadable(p.Server.Cwd)
	}
	for _, variable := range p.plan.Env {
		if _, value, _ := strings.Cut(variable, "="); filepath.IsAbs(value) && isFile(value) && variable != "SHELL="+value {
			p.addReadable(value)
		}
	}
	script := p.addProgram()
	p.addRegistries()
	if err := p.keepMemory(script); err != nil {
		return Plan{}, err
	}
	p.freeze(readOnly, named)
	files.Write = outermost(files.Write)
	files.Read = outermost(files.Read)
	return p.plan, nil
}

// isForTheHostOnly reports whether a variable is kept from the server. It has a /tmp and a home of its own, and no desktop, unless
// its `env` says otherwise. It is never told of a proxy, through which it could reach any host: the host dials through that for it.
func (p *planner) isForTheHostOnly(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	inherited := p.Server.Env[name] == ""
	return environ.Is(platform.Current, environ.Proxies, strings.ToUpper(name)) ||
		inherited && (name == "TMPDIR" || name == "XDG_CACHE_HOME" || environ.Is(platform.Current, environ.OutsideSandbox, name))
}

// Unfit says why no sandbox is given a resolved path, or returns "" if one may be.
func Unfit(p *policy.Policy, path string) string {
	if place, found := p.Protected.FindContent(path); found && place.Console {
		return "one of mcpconsole's own places"
	} else if found {
		return "a place where credentials are kept"
	}
	if protect.IsDir(path) && project.Around(path, p.Source.UserHome).Root == "" {
		return "the home directory or a directory above it"
	}
	return ""
}

const plantedLink = "reached through a link that a sandboxed program could have made"

// resolve returns where a path leads, and why that cannot be given if it cannot.
func (p *planner) resolve(path string) (resolved, unfit string) {
	if !filepath.IsAbs(path) {
		path = p.Server.Cwd + string(filepath.Separator) + path
	}
	if resolved = p.Resolve(path); resolved == "" {
		return "", plantedLink
	}
	return resolved, Unfit(p.Policy, resolved)
}

// listed resolves one list of the `sandbox` table.
func (p *planner) listed(list config.SandboxList, paths []string) (all []string, err error) {
	for _, path := range paths {
		resolved, unfit := p.resolve(path)
		if unfit != "" {
			return nil, fmt.Errorf("sandbox.%s has %s, which is %s, and no sandbox is given that; remove it", list, path, unfit)
		}
		if _, err := os.Stat(resolved); err != nil {
			p.note("sandbox.%s has %s, which does not exist. Create it and restart the server, or list the directory around it.", list, path)
		}
		all = append(all, resolved)
	}
	return all, nil
}

func (p *planner) note(format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(format, args...))
}

func (p *planner) addReadable(path string) {
	if resolved, unfit := p.resolve(path); unfit == "" {
		p.plan.Files.Read = append(p.plan.Files.Read, resolved)
	}
}

// addArguments gives the directories among the arguments for changing, as file servers expect, and the files for reading.
func (p *planner) addArguments(readOnly []string) {
	for _, word := range p.Server.Args {
		if _, value, found := strings.Cut(word, "="); found && strings.HasPrefix(word, "-") {
			word = value
		}
		switch path := protect.ResolveIn(p.cwd, word); {
		case word == "":
		case protect.IsDir(path):
			p.plan.Base = cmp.Or(p.plan.Base, path)
			p.addDirectory("Its argument", word, readOnly)
		case isFile(path):
			p.addReadable(word)
		}
	}
}

// addDirectory lets the server change a directory, unless `read` covers it.
func (p *planner) addDirectory(what, dir string, readOnly []string) {
	if resolved, unfit := p.resolve(dir); unfit != "" {
		p.note("%s %s is %s, so the sandbox does not show it. List the directories that the server needs in `sandbox`.", what, dir, unfit)
	} else if !approvals.WithinAny(readOnly, resolved) {
		p.plan.Files.Write = append(p.plan.Files.Write, resolved)
	}
}

// freeze keeps some paths read-only inside the writable directories: those in `read`, and the files that later run outside the
// gate, unless `write` names one.
func (p *planner) freeze(readOnly, named []string) {
	files := &p.plan.Files
	for _, dir := range files.Write {
		for _, path := range slices.Concat(readOnly, p.Policy.Protected.UngatedUnder(dir), p.ungatedAtTop(dir)) {
			isNamed := slices.ContainsFunc(named, func(other string) bool { return approvals.Within(path, other) })
			if path != dir && approvals.Within(dir, path) && !isNamed {
				files.Frozen = append(files.Frozen, path)
			}
		}
	}
}

// ungatedAtTop lists what a project keeps at its top that later runs outside the gate, such as .mcp.json and .git/hooks.
func (p *planner) ungatedAtTop(dir string) (found []string) {
	for _, entry := range entriesOf(dir) {
		if !strings.HasPrefix(filepath.Base(entry), ".") {
			continue
		}
		for _, path := range append(entriesOf(entry), entry) {
			_, ungated := p.Policy.Protected.RunsUngated(path)
			isRepository := filepath.Base(path) == ".git" && protect.IsDir(path) // A git server must be able to commit.
			if ungated && !isRepository && protect.Resolve(path) == path {
				found = append(found, path)
			}
		}
	}
	return found
}

func entriesOf(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // A file has none.
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// outermost sorts paths, and leaves out those that lie in another.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !approvals.WithinAny(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// Variable returns the value that the server gets for a variable.
func (p *planner) Variable(name string) string {
	return config.Source{Environ: p.plan.Env}.Getenv(name)
}

func (p *planner) setVariable(name, value string) {
	p.plan.Env = slices.DeleteFunc(p.plan.Env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	p.plan.Env = append(p.plan.Env, name+"="+value)
}
