package judge

// This file tells deleting from other writes, and finds the deletions that nothing could undo.

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/programs"
)

// needChange adds the need to write or delete a resolved path, if the access does either. The session's own TMPDIR needs no grant.
func (a *analysis) needChange(path string, access programs.Access) {
	if !access.Mode.Changes() {
		return
	}
	a.raiseCategory(programs.Writing)
	a.clearance.Changes = true
	if a.atRunTime && access.Mode != programs.Remove && a.holdsSandbox(path) && (exists(path) || strings.HasSuffix(path, "…")) {
		a.changesInPlace = true
	}
	if a.isTemporary(path) {
		return
	}
	need := a.categoryNeed(approvals.Write, a.actor+" "+access.Mode.String()+" "+path)
	switch git := a.subject.git; {
	case git != nil && git.Action != "":
		need = a.gitNeed(git)
	case a.IsRepositoryData(path) && (access.Mode != programs.Remove || !strings.HasSuffix(path, ".lock")):
		need = a.repositoryDataNeed(need.Why)
	case access.Discards:
		need.Subject = approvals.Delete
		need.Why = a.actor + " discards the content of " + path
	case access.Mode != programs.Remove:
	case !a.destroys(access):
		need.Why = a.actor + " moves " + path
	default:
		need.Subject = approvals.Delete
		need.Why = a.actor + " deletes " + path
		if loss := a.lastingLoss(path, access.Tree); loss != "" {
			need.Irreversible = true
			need.Why += ", which " + loss
		}
	}
	a.needAt(need, path, access.Mode)
}

// needIfRepositoryData asks every time before a program that the tables do not describe is given a path inside a .git directory.
func (a *analysis) needIfRepositoryData(path string) {
	if a.subject.git == nil && a.IsRepositoryData(path) {
		a.needAt(a.repositoryDataNeed(a.subject.program+" could change "+path), path, programs.Create)
	}
}

func (a *analysis) isTemporary(path string) bool {
	return approvals.Within(a.call.Scratch[0], path) || approvals.Within(a.call.OwnTmp, path) || approvals.WithinAny(a.call.AgentDirs, path)
}

// gitNeed returns the need of a git command that changes its repository.
func (a *analysis) gitNeed(git *programs.Git) approvals.Need {
	need := a.categoryNeed(approvals.Write, a.subject.program+" "+git.Action)
	if git.Loss != programs.NoLoss {
		need.Subject = approvals.Delete
		need.Irreversible = git.Loss == programs.Irreversible
	}
	return need
}

// IsRepositoryData reports whether a resolved path lies inside a .git directory, where only git can change it safely. That leaves out
// info/exclude, which people edit by hand, and the hooks and configuration, which ask every time because they run commands.
func (j *Judge) IsRepositoryData(path string) bool {
	names := strings.Split(path, separator)
	i := slices.IndexFunc(names, isGitDirectoryName)
	if i < 0 || i == len(names)-1 || slices.Equal(names[i+1:], []string{"info", "exclude"}) {
		return false
	}
	_, runsCommands := j.Protected.RunsUngated(path)
	return !runsCommands
}

// repositoryDataNeed returns the need to change a path inside a .git directory. The words of change end with that path.
func (a *analysis) repositoryDataNeed(change string) approvals.Need {
	need := a.categoryNeed(approvals.Delete, change+", which is part of a git repository's history")
	need.Irreversible = true
	return need
}

// lastingLoss says why removing a resolved path could not be undone, or returns "" if no history would go with it.
func (a *analysis) lastingLoss(path string, tree bool) (loss string) {
	names := strings.Split(path, separator)
	// Git makes its locks and its hooks anew, or does without them.
	if i := slices.IndexFunc(names, isGitDirectoryName); i >= 0 && i < len(names)-1 {
		if strings.HasSuffix(path, ".lock") || names[i+1] == "hooks" {
			return ""
		}
		return "is part of a git repository's history"
	}
	if _, closed := a.Protected.Find(path); closed || !tree {
		return ""
	}
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // What cannot be listed cannot be emptied either.
		case entry.IsDir() && isGitDirectoryName(entry.Name()):
			loss = "holds a git repository's history"
		case !a.countFiles(1):
			loss = "has too many files to check for a git repository"
		default:
			return nil
		}
		return fs.SkipAll
	})
	return loss
}

// isGitDirectoryName ignores case, as the file systems of macOS and Windows do.
func isGitDirectoryName(name string) bool { return strings.EqualFold(name, ".git") }
