package judge

// This file says which programs run in the sandbox, and which needs the right to a project's sandbox covers.

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/shell/programs"
)

func (j *Judge) hasSandbox() bool { return j.Confined && j.Sandbox != nil && j.Sandbox() }

// HasSandboxFor reports whether programs can be held to a sandbox in a project.
func (j *Judge) HasSandboxFor(project string) bool {
	if project == "" {
		return false
	}
	_, closed := j.Protected.Find(project)
	return !closed && j.hasSandbox()
}

// useSandbox sends the current program to the sandbox, and reports whether there is one.
func (a *analysis) useSandbox() bool {
	if a.hasSandbox() {
		a.clearance.Sandboxed = true
		a.verdict.Sandboxed = true
	}
	return a.clearance.Sandboxed
}

// isInSandbox reports whether a resolved path is one that the right to the project's sandbox extends to.
func (a *analysis) isInSandbox(path string) bool {
	return a.call.Project != "" &&
		(approvals.Within(a.call.Project, path) || a.isTemporary(path) || approvals.Within(a.commonDirectory(), path)) &&
		a.HasSandboxFor(a.call.Project)
}

// holdsSandbox reports whether the session may run any program in a resolved directory.
func (a *analysis) holdsSandbox(dir string) bool {
	return holds(a.call.Granted, approvals.Need{Kind: approvals.Project, Subject: a.call.Project}) && a.isInSandbox(dir)
}

// withSandbox marks a need of the current program if the right to the project's sandbox covers it.
func (a *analysis) withSandbox(need approvals.Need) approvals.Need {
	covered := false
	switch {
	case need.Kind == approvals.ReadDir && a.isShownToEveryProgram(need.Subject):
		covered = a.isPermitted(a.call.Project, true) && a.isInSandbox(a.call.Project)
	case need.Kind == approvals.ReadDir, need.Kind == approvals.WriteDir:
		// The project's own directory is not covered, since a saved rule would then open it to any client that claims it.
		covered = approvals.Within(a.commonDirectory(), need.Subject) && a.isPermitted(a.call.Project, true) && a.isInSandbox(need.Subject)
	case need.Irreversible, a.subject.changesRemote, a.subject.sendsPackets:
	case need.Kind == approvals.Program:
		covered = a.isInSandbox(need.Dir)
	case need.Kind != approvals.Category:
	case need.Subject == approvals.Write, need.Subject == approvals.Delete:
		covered = a.isInSandbox(need.Dir)
	case need.Subject == approvals.System:
		covered = a.isInSandbox(a.subject.dir)
	}
	if covered {
		need.Sandbox = a.call.Project
	}
	return need
}

// isShownToEveryProgram reports whether a resolved path belongs to the system or a toolchain, which any sandboxed program can read.
// The user's own files do not, even where the home directory or the project lies in such a place.
func (a *analysis) isShownToEveryProgram(path string) bool {
	overlaps := func(dir string) bool { return approvals.Within(dir, path) || approvals.Within(path, dir) }
	if overlaps(a.call.Project) || overlaps(a.commonDirectory()) {
		return false
	}
	return slices.ContainsFunc(sandbox.SystemAndToolchains(a.Environ), func(dir string) bool {
		return approvals.Within(dir, path) && (!approvals.Within(dir, a.Home) || !overlaps(a.Home))
	})
}

func isProjectRight(right approvals.Need) bool { return right.Kind == approvals.Project }

// isSandboxedWork reports whether the right to a project's sandbox covers a need that is for more than a read.
func isSandboxedWork(need approvals.Need) bool {
	return need.Sandbox != "" && need.Kind != approvals.ReadDir
}

// commonDirectory returns the git directory that the project shares with its main work tree, or "" if it is no linked work tree.
func (a *analysis) commonDirectory() string {
	if a.common == nil {
		dir := linkedCommonDirectory(a.call.Project)
		a.common = &dir
	}
	return *a.common
}

// linkedCommonDirectory trusts the file .git only if the repository that it names points back, because a program in the project could
// have written any path there.
func linkedCommonDirectory(project string) string {
	dotGit := filepath.Join(project, ".git")
	if project == "" || protect.IsDir(dotGit) {
		return ""
	}
	repo := findRepository(project)
	if repo.Root != project || len(repo.Dirs) != 2 {
		return ""
	}
	gitDir, common := repo.Dirs[0], repo.Dirs[1]
	back, _ := readSmallFile(filepath.Join(gitDir, "gitdir"))
	pointsBack := protect.ResolveIn(gitDir, strings.TrimRight(back, "\r\n")) == dotGit
	if !pointsBack || filepath.Dir(gitDir) != filepath.Join(common, "worktrees") || approvals.Within(common, project) {
		return ""
	}
	return common
}

// openCommonDirectory lets a program in a linked work tree run git, if the session holds the project's sandbox.
func (a *analysis) openCommonDirectory(dir string) {
	if !a.holdsSandbox(dir) || a.commonDirectory() == "" || a.Security.DirectoryMode == config.DirectoriesStrict {
		return
	}
	a.needDirectory(a.commonDirectory(), a.commonDirectory(), programs.Create)
	a.clearance.changeIn(a.commonDirectory())
}

// expectAnyProgram judges a command whose name is known only once the line runs. The checker then sees the name.
func (a *analysis) expectAnyProgram(c Command) {
	a.actor = "a program"
	a.subject = subject{program: a.actor, dir: c.Dir}
	a.markUnpredictable("whose name is computed")
	a.verdict.NeedsConfinement = true
	a.loads = true
}
