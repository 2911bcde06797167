package programs

// This file says in plain words what a git command does, and whether work can be lost by it.

import (
	"cmp"
	"slices"
	"strings"
)

// A Loss is how much a command can destroy.
type Loss int

// The losses, smallest first.
const (
	NoLoss       Loss = iota
	Discarding        // it removes files, edits, branches or stashes
	Irreversible      // it removes history, here or on a remote
)

var gitActions = map[string]string{
	"add": "stages changes", "stage": "stages changes", "commit": "makes a commit", "checkout": "switches branches",
	"switch": "switches branches", "restore": "unstages changes", "reset": "moves the branch or unstages changes",
	"rm": "stops tracking files", "mv": "moves files", "merge": "merges a branch", "rebase": "rewrites the branch's commits",
	"cherry-pick": "copies commits to this branch", "revert": "makes a commit that undoes another", "apply": "applies a patch",
	"init": "makes a repository", "branch": "makes or changes a branch", "tag": "makes a tag", "stash": "stashes or restores your edits",
	"remote": "changes a remote", "config": "changes a setting",
}

// gitWords are the words after a subcommand.
type gitWords []string

// has reports whether one of the options is given. It reads them as git does, so a short one may be in a cluster, and a long one may
// be abbreviated or have a value.
func (w gitWords) has(options string) bool { return w.count(options) > 0 }

func (w gitWords) count(options string) (count int) {
	for _, word := range w {
		if word == "--" {
			break
		}
		name, _, _ := strings.Cut(word, "=")
		for option := range strings.FieldsSeq(options) {
			switch isLong := strings.HasPrefix(name, "--"); {
			case isLong && len(name) > 2 && strings.HasPrefix(option, name):
				count++
			case !isLong && len(option) == 2 && strings.HasPrefix(name, "-"):
				count += strings.Count(name, option[1:])
			}
		}
	}
	return count
}

// verb returns the first word that is no option.
func (w gitWords) verb() string {
	if i := slices.IndexFunc(w, func(word string) bool { return !strings.HasPrefix(word, "-") }); i >= 0 {
		return w[i]
	}
	return ""
}

// GitChangesWorkTree reports whether a git command that changes something may change more than git's own files.
func GitChangesWorkTree(subcommand string, words []string) bool {
	const onlyGit = "add stage commit branch tag config remote fetch push update-ref symbolic-ref reflog gc prune notes worktree"
	return !oneOf(onlyGit, subcommand) && (subcommand != "stash" || !oneOf("drop clear", gitWords(words).verb()))
}

// GitRemoves reports whether a git command that changes something removes untracked files, and whether ignored ones too.
func GitRemoves(subcommand string, words []string) (untracked, ignored bool) {
	w := gitWords(words)
	ignored = subcommand == "clean" && w.has("-x -X") || subcommand == "stash" && w.has("-a --all")
	return ignored || subcommand == "clean", ignored
}

// describeGitAction fills in the Action and Loss of a command. An unlisted subcommand gets an Action only if it has a Loss.
func (c *call) describeGitAction(words gitWords) {
	git := c.Git
	if action := irreversibleGitAction(git.Subcommand, words); action != "" {
		git.Action = action
		git.Loss = Irreversible
	} else if action := c.discardingGitAction(words); action != "" {
		git.Action = action
		git.Loss = Discarding
	} else if git.Changes {
		git.Action = cmp.Or(gitActions[git.Subcommand], "changes the repository")
	}
}

func irreversibleGitAction(subcommand string, w gitWords) string {
	hasRefspec := func(mark string) bool {
		return slices.ContainsFunc(w, func(word string) bool { return len(word) > 1 && strings.HasPrefix(word, mark) })
	}
	prunesSooner := func(word string) bool {
		return strings.HasPrefix(word, "--pr") && strings.Contains(word, "=") && word != "--prune=never"
	}
	switch {
	case subcommand == "push" && (w.has("-d --delete --prune") || hasRefspec(":")):
		return "deletes branches or tags on the remote"
	case subcommand == "push" && (w.has("-f --force --force-with-lease --mirror") || hasRefspec("+")):
		return "overwrites history on the remote"
	case subcommand == "reflog" && oneOf("expire delete drop", w.verb()) && !w.has("-n --dry-run"):
		return "erases the record by which lost commits are found"
	case subcommand == "gc" && slices.ContainsFunc(w, prunesSooner), subcommand == "prune" && !w.has("-n --dry-run"):
		return "erases the commits that no branch holds"
	case oneOf("filter-branch filter-repo", subcommand):
		return "rewrites the whole history"
	case subcommand == "clean" && w.count("-f --force") > 1 && !w.has("--dry-run") && !slices.Contains(w, "-n"):
		return "deletes untracked files, and the repositories among them"
	}
	return ""
}

func (c *call) discardingGitAction(w gitWords) string {
	const discardsEdits = "discards your uncommitted edits"
	switch subcommand := c.Git.Subcommand; {
	case !c.Git.Changes && c.Subject == "":
	case c.replacesBranch(w):
		return "replaces a branch, which can drop its commits"
	case subcommand == "reset" && w.has("--hard --merge"),
		oneOf("checkout switch", subcommand) && c.has(tagDiscard),
		subcommand == "checkout" && c.checksOutPaths(w),
		subcommand == "restore" && (!c.has(tagIndex) || c.has(tagDiscard)),
		subcommand == "checkout-index" && w.has("-f --force"),
		subcommand == "read-tree" && w.has("-u") && w.has("--reset"),
		subcommand == "submodule" && w.verb() == "update" && w.has("-f --force"):
		return discardsEdits
	case oneOf("merge rebase cherry-pick revert am", subcommand) && w.has("--abort --skip"):
		return "discards the edits made since it stopped"
	case subcommand == "clean":
		return "deletes untracked files"
	case subcommand == "rm" && !c.has(tagIndex):
		return "deletes tracked files"
	case subcommand == "stash" && oneOf("drop clear", w.verb()):
		return "deletes stashed edits"
	case subcommand == "tag" && c.has(tagDiscard) && !w.has("-d --delete"):
		return "replaces a tag"
	case oneOf("branch tag", subcommand) && c.has(tagDiscard):
		return "deletes a " + subcommand
	case subcommand == "update-ref" && w.has("-d --stdin"):
		return "deletes a branch or tag"
	case subcommand == "remote" && oneOf("remove rm", w.verb()):
		return "deletes a remote and its branches here"
	case subcommand == "worktree" && w.verb() == "remove":
		return "deletes a work tree"
	case subcommand == "submodule" && w.verb() == "deinit":
		return "deletes a submodule's files"
	}
	return ""
}

// replacesBranch reports whether the command points a branch somewhere else, whatever commits the branch holds now.
func (c *call) replacesBranch(w gitWords) bool {
	switch c.Git.Subcommand {
	case "checkout", "switch":
		return c.has(tagDiscard) && w.has("-B -C --force-create") && !w.has("-f --force --discard-changes")
	case "branch":
		return c.has(tagDiscard) && !w.has("-d -D --delete")
	case "reset":
		return w.has("--keep")
	case "worktree":
		return w.verb() == "add" && w.has("-B")
	case "update-ref":
		return !w.has("-d --stdin")
	case "symbolic-ref":
		return w.verb() != "HEAD"
	case "fetch", "pull":
		return slices.ContainsFunc(w, func(word string) bool {
			_, target, _ := strings.Cut(word, ":")
			isURL := strings.HasPrefix(target, "//") || word == w.verb()
			isLocal := target != "" && !isURL && !strings.HasPrefix(target, "refs/remotes/")
			return isLocal && (strings.HasPrefix(word, "+") || w.has("-f --force"))
		})
	}
	return false
}

// checksOutPaths reports whether git checkout is given files to overwrite, and not just a branch.
func (c *call) checksOutPaths(w gitWords) bool {
	if at := slices.Index(w, "--"); at >= 0 {
		return at < len(w)-1
	}
	return len(c.operands) > 1 || len(c.operands) == 1 && !c.has(tagBranch) &&
		(c.files.Exists(c.operands[0]) || strings.ContainsAny(c.operands[0], `*?[:\`))
}
