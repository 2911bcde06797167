package effects

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/judge"
)

const ignoreFile = ".gitignore"

var (
	discards         = phrase{"Discards your edits to %s", "file", true}
	deletesUntracked = phrase{"Deletes %s", "untracked file", true}
)

func (g *gitCommand) stageFiles() {
	change := staged
	if g.Has("-u") {
		change = stagedIfTracked
	}
	var options []string
	if g.Has("-f") {
		options = []string{"--ignored"}
	}
	switch {
	case g.Has("-n") || len(g.Operands) == 0 && !g.Has("-A", "-u"):
		g.say("Stages nothing")
	case !g.listFiles(phrase{"Stages %s", "file", false}, g.update(g.Operands, change, options...)):
		g.nothing("Finds nothing to stage", "what git add stages")
	}
}

func (g *gitCommand) commit() {
	if g.Has("-a") || len(g.Operands) > 0 {
		g.update(g.Operands, stagedIfTracked)
	}
	only := g.Operands
	if g.Has("-i") {
		only = nil
	}
	g.failed = g.failed || g.Has("-o") && len(only) == 0
	files := g.update(only, func(s state) state {
		if s.staged {
			return state{edited: s.edited}
		}
		return s
	})
	words := "Commits %s"
	if g.Has("--amend") {
		g.warn("Replaces the last commit")
		words = "Adds %s to that commit"
	}
	switch {
	case g.listFiles(phrase{words, "file", false}, files):
	case !g.Has("--amend", "--allow-empty") && !g.uncertain:
		g.say("Finds nothing to commit")
		return
	default:
		g.nothing("Commits no new changes to files", "which files git commit takes")
	}
	now := g.tipOf(g.branch)
	now.added++
	now.unknown = now.unknown || g.Has("--amend")
	g.tips[g.branch] = now
}

// revisionAndPaths splits the operands of checkout or reset as git does. Revision is empty if there is none.
func (g *gitCommand) revisionAndPaths() (revision string, pathspecs []string) {
	before := len(g.Operands)
	dashes := slices.Index(g.words, "--")
	if dashes >= 0 {
		before -= len(g.words) - dashes - 1
	}
	if before <= 0 {
		return "", g.Operands
	}
	first := g.Operands[0]
	_, isNewBranch := g.tips[first]
	if dashes >= 0 || isNewBranch || first == "-" || g.commitID(first) != "" {
		return first, g.Operands[1:]
	}
	// A name that is neither a commit nor a file may be a branch of a remote, or a commit that the line fetches first.
	if len(g.Operands) == 1 && !g.look(judge.Absolute(g.dir, first)).exists && g.ask("ls-files", "--", first) == "" {
		return first, nil
	}
	return "", g.Operands
}

func (g *gitCommand) reset() {
	revision, pathspecs := g.revisionAndPaths()
	moves := revision != "" && revision != head
	reported := len(g.entries)
	switch {
	case moves && len(pathspecs) > 0:
		g.failed = true
	case g.Has("--hard"):
		g.discardAll(revision)
	case !g.Has("--soft"):
		g.listFiles(phrase{"Unstages %s", "file", false}, g.update(pathspecs, unstaged))
	}
	if moves {
		g.moveBranch(g.branch, revision, !g.Has("--hard"))
		g.uncertain = g.uncertain || !g.Has("--hard") // The changes of the dropped commits show up as edits.
	}
	if len(g.entries) == reported {
		g.nothing("Finds no edits to discard or unstage", "what git reset discards")
	}
}

// discardAll reports what is lost when the work tree is forced to match a revision, and whether anything is.
func (g *gitCommand) discardAll(revision string) bool {
	lost := g.listFiles(discards, g.putBack(nil, settled))
	if revision == "" || revision == head {
		return lost
	}
	return g.overwriteUntracked(revision, nil) || lost
}

// overwriteUntracked reports the untracked and ignored files that a revision has files in the place of, and whether there are any.
func (g *gitCommand) overwriteUntracked(revision string, pathspecs []string) bool {
	id := g.commitID(g.resolve(revision))
	if id == "" {
		g.couldNotTell("which untracked files " + revision + " replaces")
		return true
	}
	g.compareIgnores(id)
	// Compared with the revision, the index has "deleted" the files that only the revision has.
	args := []string{"diff-index", "--cached", "--name-only", "--no-renames", "--diff-filter=D", "-z", id, "--"}
	inTheWay := slices.DeleteFunc(g.paths(append(args, pathspecs...)...), func(path string) bool { return !g.look(path).exists })
	return g.listFiles(phrase{"Overwrites %s", "untracked file", true}, inTheWay)
}

// compareIgnores notes whether checking out a commit changes which files are ignored. An empty id is a commit that is not known.
func (g *gitCommand) compareIgnores(id string) {
	g.ignoresDiffer = g.ignoresDiffer || id == "" || g.ask("diff-index", "--cached", "--name-only", id, "--", ":/*"+ignoreFile) != ""
}

// changesIgnores reports whether earlier commands of the line may change which files are ignored.
func (g *gitCommand) changesIgnores() bool {
	changed := slices.Collect(maps.Keys(g.planned))
	return g.ignoresDiffer || slices.ContainsFunc(changed, isIgnoreFile)
}

func isIgnoreFile(path string) bool { return filepath.Base(path) == ignoreFile }

// putBack is [gitCommand.update] for a command that replaces the content of the files.
func (g *gitCommand) putBack(pathspecs []string, change func(state) state) []string {
	altered := g.update(pathspecs, change)
	g.ignoresDiffer = g.ignoresDiffer || slices.ContainsFunc(altered, isIgnoreFile)
	return altered
}

func (g *gitCommand) checkout() {
	if revision, pathspecs := g.revisionAndPaths(); len(pathspecs) > 0 {
		g.restoreFiles(revision, pathspecs, revision != "")
	} else {
		g.switchBranch()
	}
}

func (g *gitCommand) switchBranch() {
	var target string
	if len(g.Operands) > 0 {
		target = g.Operands[0]
	}
	if target != "" {
		g.compareIgnores(g.commitID(g.resolve(target)))
	}
	if g.Has("-f") && !g.discardAll(target) {
		g.nothing("Finds no edits to discard", "which edits are discarded")
	}
	switch created := cmp.Or(g.Value("-b"), g.Value("-B")); {
	case created != "":
		g.startBranch(created, cmp.Or(target, head), g.Has("-B"))
		g.say("Switches to the branch %s", created)
		g.branch = created
	case target != "":
		g.say("Switches to %s", target)
		g.branch = ""
		if _, isNew := g.tips[target]; !g.Has("-d") && (isNew || g.commitID(branchPrefix+target) != "") {
			g.branch = target
		}
	case !g.Has("-f"):
		g.failed = true
	}
}

func (g *gitCommand) restore() {
	source := g.Value("-s")
	switch {
	case len(g.Operands) == 0, g.Has("-S") && !g.Has("-W") && source != "":
		g.failed = true
	case g.Has("-S") && !g.Has("-W"):
		if !g.listFiles(phrase{"Unstages %s", "file", false}, g.update(g.Operands, unstaged)) {
			g.nothing("Finds nothing to unstage", "what git restore unstages")
		}
	case g.Has("-S"):
		g.restoreFiles(cmp.Or(source, head), g.Operands, true)
	default:
		g.restoreFiles(source, g.Operands, false)
	}
}

// restoreFiles reports that files in the work tree, and perhaps in the index too, are taken from a revision or else from the index.
func (g *gitCommand) restoreFiles(revision string, pathspecs []string, indexToo bool) {
	lost := g.listFiles(discards, g.putBack(pathspecs, func(s state) state {
		if indexToo || s == untracked {
			return settled(s)
		}
		s.edited = revision != "" && s.staged && !s.edited // A staged edit leaves the work tree too, if a revision is the source.
		return s
	}))
	if revision != "" && revision != head {
		g.overwriteUntracked(revision, pathspecs)
		g.say("Takes %s from %s", strings.Join(pathspecs, ", "), revision)
		g.uncertain = true
	} else if !lost {
		g.nothing("Finds no edits to discard", "which edits are discarded")
	}
}

func (g *gitCommand) clean() {
	args := []string{"clean", "--dry-run"}
	for _, flag := range []string{"-d", "-x", "-X", "-f"} {
		args = append(args, slices.Repeat([]string{flag}, len(g.Values(flag)))...) // A second -f also removes nested repositories.
	}
	for _, pattern := range g.Values("-e") {
		args = append(args, "--exclude="+pattern)
	}
	var doomed []string
	for line := range strings.Lines(g.ask(slices.Concat(args, []string{"--"}, g.Operands)...)) {
		if name, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "Would remove "); ok {
			if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
				name = unquoted
			}
			doomed = append(doomed, filepath.Join(g.dir, name))
		}
	}
	if len(g.states)+len(g.planned) > 0 && !g.Has("-X") {
		doomed = g.reviseUntracked(doomed)
	}
	doomed = slices.DeleteFunc(doomed, func(path string) bool { return !g.look(path).exists })
	for _, path := range doomed {
		g.remove(deletesUntracked, path)
	}
	if !g.Has("-x") && g.changesIgnores() {
		g.couldNotTell("which other files git clean deletes, because the line changes " + ignoreFile + " first")
	} else if len(doomed) == 0 {
		g.nothing("Finds no untracked files to delete", "what git clean deletes")
	}
}

// reviseUntracked allows for the files that earlier commands of the line create, stage or unstage.
func (g *gitCommand) reviseUntracked(doomed []string) []string {
	pathspecs := g.Operands
	if len(pathspecs) == 0 {
		pathspecs = []string{"."}
	}
	states := g.status(pathspecs)
	for _, path := range slices.Sorted(maps.Keys(states)) {
		_, revised := g.states[path]
		if _, err := os.Lstat(path); !revised && err == nil {
			continue
		}
		doomed = slices.DeleteFunc(doomed, func(other string) bool { return other == path })
		if states[path] == untracked && !slices.ContainsFunc(doomed, func(dir string) bool { return approvals.Within(dir, path) }) {
			doomed = append(doomed, path)
		}
	}
	return doomed
}

func (g *gitCommand) removeFiles() {
	if len(g.Operands) == 0 {
		g.failed = true
		return
	}
	files := g.paths(append([]string{"ls-files", "-z", "--full-name", "--"}, g.Operands...)...)
	if g.Has("--cached") {
		g.listFiles(phrase{"Stops tracking %s", "file", false}, files)
		g.uncertain = true // The files are then untracked, as well as staged for deletion.
	} else {
		g.listFiles(phrase{"Deletes %s", "tracked file", true}, files)
	}
	if g.Has("-f") && !g.Has("--cached") {
		g.listFiles(discards, g.putBack(g.Operands, settled))
	}
	for _, path := range files {
		g.states[path] = state{staged: true}
	}
	if len(files) == 0 {
		g.nothing("Finds no tracked files to remove", "what git rm removes")
	}
}

func (g *gitCommand) moveFiles() {
	uses := slices.DeleteFunc(slices.Clone(g.stage.Paths), func(use judge.Use) bool { return !use.Mode.Changes() || use.Redirected })
	g.changes(g.stage, "mv", uses)
	for _, use := range uses {
		g.states[use.Path] = state{staged: true, isNew: use.From != ""}
	}
}

func (g *gitCommand) apply() {
	// In a subdirectory, git reads the names in a patch in two ways.
	g.failed = len(g.Operands) > 1 || g.dir != g.root || g.dir != g.stage.Run.Dir ||
		!g.showPatch(g.stage, g.root, strings.Join(g.Operands, ""), "", cmp.Or(g.Value("-p"), "1"))
}
