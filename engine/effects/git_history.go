package effects

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	head         = "HEAD"
	branchPrefix = "refs/heads/"
	maxCommits   = 1000
)

// A tip is where a branch will point: at a revision of today, with some commits of the line on top.
type tip struct {
	revision string
	added    int
	unknown  bool
}

func (g *gitCommand) tipOf(branch string) tip {
	if moved, ok := g.tips[branch]; ok {
		return moved
	}
	if branch == head {
		return tip{revision: head}
	}
	return tip{revision: branchPrefix + branch, unknown: branch == "" || g.branch == ""}
}

// locate returns where a revision will point once the earlier commands of the line have run.
func (g *gitCommand) locate(revision string) tip {
	name, suffix := revision, ""
	if at := strings.IndexAny(revision, "~^"); at > 0 {
		name, suffix = revision[:at], revision[at:]
	}
	if name == head || name == "@" {
		name = g.branch
	} else if _, moved := g.tips[name]; !moved {
		return tip{revision: revision}
	}
	found := g.tipOf(name)
	found.revision += suffix
	found.unknown = found.unknown || suffix != "" && found.added > 0
	return found
}

// resolve is [gitCommand.locate] without the commits of the line. It returns "" if the revision cannot be told.
func (g *gitCommand) resolve(revision string) string {
	if found := g.locate(revision); !found.unknown {
		return found.revision
	}
	return ""
}

// commitID returns "" if a revision names no commit.
func (g *gitCommand) commitID(revision string) string {
	if revision == "" || revision[0] == '-' {
		return ""
	}
	return g.try("rev-parse", "--quiet", "--verify", revision+"^{commit}")
}

// listCommits lists the commits that git rev-list finds from a tip, and reports whether there are any.
func (g *gitCommand) listCommits(p phrase, from tip, except ...string) bool {
	p.noun = "commit"
	if from.added > 0 {
		g.listAs(p, "what this line commits", from.added, false)
	}
	args := []string{"rev-list", "--max-count=" + strconv.Itoa(maxCommits), "--oneline", g.commitID(from.revision), "--not"}
	commits := slices.Collect(strings.Lines(g.ask(slices.Concat(args, except, []string{"--"})...)))
	for _, commit := range commits {
		g.listAs(p, strings.TrimSpace(commit), 1, len(commits) == maxCommits)
	}
	return from.added+len(commits) > 0
}

// moveBranch reports the commits that a branch loses by moving to a revision. If keepsEdits is true, their changes stay in the files.
func (g *gitCommand) moveBranch(branch, revision string, keepsEdits bool) {
	from, to := g.tipOf(branch), g.locate(revision)
	id := g.commitID(to.revision)
	g.tips[branch] = tip{revision: id, added: to.added, unknown: to.unknown || id == ""}
	words := "Drops %s from " + branch
	if keepsEdits {
		words += ", keeping the changes"
	}
	if from.unknown || g.tips[branch].unknown {
		g.couldNotTell("which commits are dropped by moving to " + revision)
	} else if !g.listCommits(phrase{words: words, destructive: true}, from, id) {
		g.nothing("Moves "+branch+" to "+revision+", and drops no commits", "which commits "+branch+" loses")
	}
}

// startBranch reports a branch that is created or, with force, moved.
func (g *gitCommand) startBranch(branch, revision string, force bool) {
	if force && g.commitID(branchPrefix+branch) != "" {
		g.moveBranch(branch, revision, false)
		return
	}
	g.list(phrase{"Creates %s", "branch", false}, branch)
	g.tips[branch] = g.locate(revision)
}

func (g *gitCommand) changeBranch() {
	if !g.Has("-d", "-D") {
		g.failed = len(g.Operands) == 0
		if !g.failed {
			g.startBranch(g.Operands[0], slices.Concat(g.Operands, []string{head})[1], g.Has("-f"))
		}
		return
	}
	var others []string
	for _, branch := range g.Operands {
		others = append(others, "--exclude="+branch)
	}
	others = append(others, "--branches", "--tags", "--remotes")
	for _, branch := range g.Operands {
		dropped := phrase{words: "Drops %s that only the branch " + branch + " has", destructive: true}
		switch from := g.tipOf(branch); {
		case !g.Has("-D", "-f"):
			g.list(phrase{"Deletes %s, if merged", "branch", false}, branch)
		case from.unknown:
			g.couldNotTell("which commits are lost with the branch " + branch)
		case !g.listCommits(dropped, from, others...):
			g.list(phrase{"Deletes %s with no commits of its own", "branch", false}, branch)
		}
	}
}

func (g *gitCommand) stash() {
	action, rest := "push", g.Operands
	if len(g.words) > 0 && !strings.HasPrefix(g.words[0], "-") {
		action, rest = rest[0], rest[1:]
	}
	name := cmp.Or(strings.Join(rest, " "), "0")
	if _, err := strconv.Atoi(name); err == nil {
		name = "stash@{" + name + "}"
	}
	switch {
	case action == "push":
		g.stashFiles(rest)
	case action == "save":
		g.stashFiles(nil)
	case action == "pop" || action == "apply":
		g.say("Brings back the edits in %s", name)
		g.uncertain = true
	case g.stashed:
		g.failed = true
	case action == "drop":
		g.dropStash(name)
	case action == "clear":
		entries := strings.FieldsFunc(g.ask("stash", "list", "--no-show-signature", "-z", "--format=%gs"), isNUL)
		for i, entry := range entries {
			g.list(phrase{"Discards %s", "stash", true}, "stash@{"+strconv.Itoa(i)+"} "+entry)
		}
		if len(entries) == 0 {
			g.nothing("Finds no stashes to discard", "which stashes are discarded")
		}
	default:
		g.failed = true
	}
	g.stashed = true
}

func (g *gitCommand) stashFiles(pathspecs []string) {
	change := settled
	if g.Has("-u", "-a") {
		change = func(state) state { return state{} }
	}
	var kept map[string]state
	if g.Has("-k") {
		kept = g.status(pathspecs)
	}
	found := g.listFiles(phrase{"Stashes your edits to %s", "file", false}, g.putBack(pathspecs, change))
	if g.Has("-a") {
		ignored := g.update(pathspecs, change, "--ignored")
		found = g.listFiles(phrase{"Moves %s into the stash", "ignored file", false}, ignored) || found
	}
	for path, before := range kept {
		if before.staged {
			g.states[path] = state{staged: true, isNew: before.isNew}
		}
	}
	if !found {
		g.nothing("Finds no edits to stash", "what git stash takes")
	}
}

func (g *gitCommand) dropStash(name string) {
	id := g.commitID(name)
	if id == "" {
		g.failed = true
		return
	}
	args := []string{"diff-tree", "-r", "--root", "--no-commit-id", "--name-only", "--no-renames", "-z"}
	// A stash is a commit of the work tree. Its second parent holds the index, and its third any untracked files.
	files := slices.Concat(g.paths(append(args, id+"^1", id)...), g.paths(append(args, id+"^1", id+"^2")...))
	if untrackedFiles := g.commitID(id + "^3"); untrackedFiles != "" {
		files = append(files, g.paths(append(args, untrackedFiles)...)...)
	}
	g.failed = !g.listFiles(phrase{"Discards the stashed edits to %s", "file", true}, files) || g.failed
}
