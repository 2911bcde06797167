package undo

// This file knows git's own files: where a repository keeps them, and what each of them is to a user. It never runs git.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/protect"
)

const (
	dotGit = ".git"
	// emptyPackedRefsSize is that of a list of branches and tags with nothing but its header.
	emptyPackedRefsSize = int64(len("# pack-refs with: peeled fully-peeled sorted \n"))
	// manyBranches is the part of git's state that is kept in one file for all of them.
	manyBranches = "list of branches"
)

// gitDirOf returns the .git that is or holds a path, or "".
func gitDirOf(path string) string {
	if at := strings.Index(path+separator, separator+dotGit+separator); at >= 0 {
		return path[:at+len(separator+dotGit)]
	}
	return ""
}

// A repository is the one to which a directory belongs. It is zero if there is none.
type repository struct {
	workTree string
	// gitDir has the index and HEAD, and commonDir has the branches. They differ in a linked work tree.
	gitDir, commonDir string
}

func findRepository(start string) repository {
	for _, dir := range slices.Insert(slices.Collect(ancestors(start)), 0, start) {
		repo := repository{workTree: dir, gitDir: filepath.Join(dir, dotGit)}
		info, err := os.Lstat(repo.gitDir)
		if err != nil {
			continue
		}
		if named := readSmallFile(repo.gitDir); info.Mode().IsRegular() && strings.HasPrefix(named, "gitdir: ") {
			repo.gitDir = protect.ResolveIn(dir, strings.TrimRight(strings.TrimPrefix(named, "gitdir: "), "\r\n"))
		}
		repo.gitDir = protect.Resolve(repo.gitDir)
		repo.commonDir = protect.ResolveIn(repo.gitDir, strings.TrimRight(readSmallFile(filepath.Join(repo.gitDir, "commondir")), "\r\n"))
		// A call can write these files, and must not be able to have some other directory copied that way.
		if !isGitDir(repo.commonDir) {
			return repository{}
		}
		return repo
	}
	return repository{}
}

// otherWorkTrees returns git's files for the repository's other work trees, with the branches that they are on.
func (repo repository) otherWorkTrees() (paths []string) {
	if repo.commonDir == "" {
		return nil
	}
	gitDirs := []string{repo.commonDir}
	names, _ := namesIn(filepath.Join(repo.commonDir, "worktrees")) // Most repositories have no others.
	for _, name := range names {
		gitDirs = append(gitDirs, filepath.Join(repo.commonDir, "worktrees", name))
	}
	for _, gitDir := range slices.DeleteFunc(gitDirs, func(dir string) bool { return dir == repo.gitDir }) {
		for _, name := range []string{"HEAD", "index", "ORIG_HEAD", "COMMIT_EDITMSG", "logs/HEAD"} {
			paths = append(paths, filepath.Join(gitDir, name))
		}
		if branch, isOnOne := strings.CutPrefix(strings.TrimSpace(readSmallFile(filepath.Join(gitDir, "HEAD"))), "ref: "); isOnOne {
			paths = append(paths, filepath.Join(repo.commonDir, branch), filepath.Join(repo.commonDir, "logs", branch))
		}
	}
	return paths
}

func isGitDir(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readSmallFile returns "" for anything but a regular file of the size that git's settings have.
func readSmallFile(path string) string {
	const maxSize = 1 << 20
	return string(readRegularFile(path, maxSize))
}

func readRegularFile(path string, maxSize int64) []byte {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil
	}
	data, _ := os.ReadFile(path) // What cannot be read counts as empty, as it does for git.
	return data
}

// holdsHistory reports whether a directory inside a git directory has the objects of commits, or large files.
// Git only adds to those, so its state can be restored without them.
func holdsHistory(gitDir, dir string) bool {
	names := strings.Split(relative(gitDir, dir), separator)
	isStore := slices.Contains([]string{"objects", "lfs", "annex"}, names[len(names)-1])
	return isStore && !slices.Contains(names, "refs")
}

// A gitPart is what one of git's files is to a user.
type gitPart struct {
	words string
	// essential is true if the other parts would make no sense unless this one is restored with them.
	essential bool
}

func gitPartOf(gitDir, path string) gitPart {
	name := filepath.ToSlash(relative(gitDir, path))
	if names := strings.SplitN(name, "/", 3); len(names) == 3 && names[0] == "worktrees" {
		name = names[2]
	}
	branch, isBranch := strings.CutPrefix(name, "refs/heads/")
	tag, isTag := strings.CutPrefix(name, "refs/tags/")
	switch {
	case name == "HEAD", name == "index":
		return gitPart{name, true}
	case isBranch:
		return gitPart{"branch " + shown("", branch), true}
	case isTag:
		return gitPart{"tag " + shown("", tag), false}
	case name == "refs/stash", name == "logs/refs/stash":
		return gitPart{"stash", true}
	case name == "packed-refs", strings.HasPrefix(name, "reftable/"):
		return gitPart{manyBranches, true}
	case name == "objects":
		return gitPart{"history", true}
	case strings.HasPrefix(name, "objects/"):
		return gitPart{"history", false}
	case name == "config":
		return gitPart{"configuration", false}
	case strings.HasPrefix(name, "hooks/"):
		return gitPart{"hooks", false}
	case strings.HasPrefix(name, "refs/remotes/"):
		return gitPart{"local copies of remote branches", false}
	}
	return gitPart{"logs and other files", false}
}

// gitWords names the part of git's state that a path is, or returns "" for any other path.
func gitWords(gitDir, path string) string {
	if gitDir == "" {
		return ""
	}
	return gitPartOf(gitDir, path).words
}
