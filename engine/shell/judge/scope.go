package judge

// This file ties each need to a program and a directory, and holds the kernel's rules to the same directories.

import (
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/environ"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// A subject is the command whose needs are being gathered. Outside any command it is the shell, which changes files only by redirection.
type subject struct {
	// program is what a grant names: the program with its subcommand.
	program string
	// dir is where it works. A path that is not known yet is taken to lie there, or in found if find supplies it.
	dir, found string
	// git is set if the program is git.
	git *programs.Git
	// changesRemote is true if its purpose is to change something on another machine.
	changesRemote bool
	// staysOnDisk is true if it is git, and all its remotes are repositories on this machine.
	staysOnDisk bool
	// sendsPackets is true if it needs more of the network than the sandbox gives, as ping does.
	sendsPackets bool
}

// scopeOf returns the directory that a need names for a resolved path. That is the project if the path lies in it, the git
// directory that it shares with its main work tree, or else the nearest directory above the path that is whitelisted, granted or asked for.
func (a *analysis) scopeOf(path string, mode programs.Mode) string {
	if approvals.Within(a.call.Project, path) {
		return a.call.Project
	}
	if approvals.Within(a.commonDirectory(), path) {
		return a.commonDirectory()
	}
	nearest := ""
	for _, dir := range slices.Concat(a.roots, a.writableAmong(a.call.Granted), a.writableAmong(a.verdict.Needs)) {
		if approvals.Within(dir, path) && len(dir) > len(nearest) {
			nearest = dir
		}
	}
	if nearest == "" {
		return a.directoryFor(path, mode)
	}
	return nearest
}

// writableAmong returns the directories that the rights permit for writing. In strict mode there are none.
func (a *analysis) writableAmong(rights []approvals.Need) (dirs []string) {
	for _, right := range rights {
		if right.Kind == approvals.WriteDir && a.Security.DirectoryMode != config.DirectoriesStrict {
			dirs = append(dirs, right.Subject)
		}
	}
	return dirs
}

// scoped returns the need with the directory in which it arises at a resolved path. If the session holds the right only for a
// narrower directory that has the path in it, the need names that one.
func (a *analysis) scoped(need approvals.Need, path string, mode programs.Mode) approvals.Need {
	need.Subject = displayText(need.Subject)
	need.Program = displayText(need.Program)
	atPath := need
	atPath.Dir = path
	need.Dir = a.scopeOf(path, mode)
	if !holds(a.call.Granted, a.withSandbox(need)) {
		if i := slices.IndexFunc(a.call.Granted, func(grant approvals.Need) bool { return grant.Covers(atPath) }); i >= 0 {
			need.Dir = a.call.Granted[i].Dir
		}
	}
	return need
}

func holds(rights []approvals.Need, need approvals.Need) bool {
	return slices.ContainsFunc(rights, func(right approvals.Need) bool { return right.Covers(need) })
}

// categoryNeed returns the current program's need for a category.
func (a *analysis) categoryNeed(category, why string) approvals.Need {
	return approvals.Need{Kind: approvals.Category, Subject: category, Program: a.subject.program, Why: why}
}

// needAt adds a need that lets the program change a resolved path, and opens the need's directory to it.
func (a *analysis) needAt(need approvals.Need, path string, mode programs.Mode) {
	need = a.scoped(need, path, mode)
	a.add(need)
	a.clearance.changeIn(need.Dir)
}

// changeWhereGranted opens to a program every directory in which the session holds its need. It serves programs whose writes the
// judge cannot foresee.
func (a *analysis) changeWhereGranted(need approvals.Need) {
	for _, grant := range a.call.Granted {
		need.Dir = grant.Dir
		if grant.Covers(need) {
			a.clearance.changeIn(grant.Dir)
		}
	}
}

// needNetwork adds the need for the network as a whole, unless the program runs in the sandbox, where each host asks by itself.
// Why follows the program's name.
func (a *analysis) needNetwork(why string) {
	a.raiseCategory(programs.System)
	if !a.subject.sendsPackets && a.useSandbox() {
		return
	}
	need := a.networkNeed(why)
	// Beside a sandbox, a grant of the whole network would open every host to every program. So ping asks for itself alone.
	if a.hasSandbox() && !holds(a.call.Granted, need) {
		need = approvals.Need{Kind: approvals.Program, Subject: need.Program, Dir: need.Dir, Why: need.Why}
	}
	a.add(need)
	a.clearance.Network = true
}

func (a *analysis) networkNeed(why string) approvals.Need {
	return a.scoped(a.categoryNeed(approvals.Network, a.subject.program+" "+why), a.subject.dir, programs.Read)
}

// useGrantedNetwork gives the network to a program that may or may not want it, if a grant covers that. The verdict then lists the
// need, and a program for which it does not stays offline, so that a prompt never hides a connection.
func (a *analysis) useGrantedNetwork() {
	const why = "may use the network, which was granted earlier"
	if a.clearance.Sandboxed {
		return
	}
	if need := a.networkNeed(why); holds(a.call.Granted, need) && (!a.atRunTime || holds(a.predicted, need)) {
		a.needNetwork(why)
	}
}

// allowDirectories adds to a clearance the permitted directories, besides those that the command itself names. All may be read, but
// only the parts that lie in the command's scopes may be changed.
func (a *analysis) allowDirectories(c *Clearance, name string) {
	open := func(path string, write bool) {
		if place, closed := a.Protected.Find(path); !closed || !place.Console && slices.Contains(a.roots, place.Path) {
			c.allow(path, write && !closed)
		}
	}
	open(a.call.Scratch[0], true)
	if a.call.OwnTmp != "" {
		open(a.call.OwnTmp, true)
	}
	for _, dir := range slices.Concat(a.roots, a.writableAmong(a.call.Granted)) {
		open(dir, false)
		for _, scope := range c.scopes {
			if scope == "" || approvals.Within(scope, dir) {
				open(dir, true)
			} else if approvals.Within(dir, scope) {
				open(scope, true)
			}
		}
	}
	for _, grant := range a.call.Granted {
		if grant.Kind == approvals.ReadDir && a.Security.DirectoryMode != config.DirectoriesStrict {
			open(grant.Subject, false)
		}
	}
	// The sandbox finds the directories of PATH by itself, and follows no link that a program could have planted there.
	if c.Unlisted && !c.Sandboxed || c.VersionQuery {
		for _, dir := range a.pathDirs {
			open(dir, false)
		}
	}
	if c.Network {
		for _, path := range environ.Certificates(a.Environ) {
			path = protect.Resolve(path)
			if _, closed := a.Protected.Find(path); !closed && !approvals.Within(path, a.Home) {
				c.Read = append(c.Read, path)
			}
		}
	}
	if c.Unlisted || slices.Contains([]string{"git", "rg", "fd", "fdfind"}, filepath.Base(name)) {
		c.Read = append(c.Read, a.gitUserSettings()...)
	}
}
