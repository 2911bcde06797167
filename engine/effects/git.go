package effects

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// A repository holds what the earlier commands of a line will have done to a git repository.
type repository struct {
	root string
	// branch is the one that is checked out, or "HEAD" if none is. It is empty if it cannot be told.
	branch string
	// states holds the files whose state will differ from what git reports now, and tips the branches that will have moved.
	states map[string]state
	tips   map[string]tip
	// stashed is true once the line has added to the stash or taken from it.
	stashed bool
	// ignoresDiffer is true once a git command of the line has replaced a .gitignore file.
	ignoresDiffer bool
}

// A gitCommand is one git command whose effect is being worked out.
type gitCommand struct {
	*lineReport
	*repository
	programs.Parsed
	stage judge.Stage
	dir   string
	words []string // after the subcommand
	// failed is true once a question to git has had no answer. The effects that were found are then dropped.
	failed bool
}

// A subcommand says how to read one git subcommand. With an option that its table lacks, the effect counts as unknown.
type subcommand struct {
	options  string
	describe func(*gitCommand)
}

func subcommands() map[string]subcommand {
	return map[string]subcommand{
		"add": {"-A|--all -u|--update -f|--force -n|--dry-run -v|--verbose", (*gitCommand).stageFiles},
		"commit": {`-a|--all -m|--message= --amend -i|--include -o|--only -F|--file= -C|--reuse-message= -n|--no-verify -q|--quiet -v
			-s|--signoff --no-edit --allow-empty --author= --date= --fixup= --no-gpg-sign --reset-author --trailer=`, (*gitCommand).commit},
		"reset":    {"--hard --soft --mixed -q|--quiet", (*gitCommand).reset},
		"checkout": {"-f|--force -b= -B= -d|--detach -q|--quiet -t|--track --no-track", (*gitCommand).checkout},
		"switch": {"-f|--force|--discard-changes -b|-c|--create= -B|-C|--force-create= -d|--detach -q|--quiet -t|--track --no-track",
			(*gitCommand).switchBranch},
		"restore": {"-S|--staged -W|--worktree -s|--source= -q|--quiet", (*gitCommand).restore},
		"clean":   {"-f|--force -d -x -X -e|--exclude= -q|--quiet", (*gitCommand).clean},
		"rm":      {"--cached -r -f|--force -q|--quiet --ignore-unmatch", (*gitCommand).removeFiles},
		"mv":      {"-f|--force -v|--verbose", (*gitCommand).moveFiles},
		"stash":   {"-u|--include-untracked -a|--all -k|--keep-index --index -m|--message= -q|--quiet", (*gitCommand).stash},
		"branch":  {"-D -d|--delete -f|--force -q|--quiet", (*gitCommand).changeBranch},
		"push": {`-f|--force --force-with-lease? --force-if-includes -d|--delete -u|--set-upstream --tags --follow-tags -n|--dry-run
			--all|--branches --mirror --prune -q|--quiet -v|--verbose --no-verify --atomic --progress -o|--push-option=`, (*gitCommand).push},
		"apply": {"-p= -v|--verbose --index --whitespace= --ignore-whitespace", (*gitCommand).apply},
	}
}

// git reports what a git command does, and whether it could. If not, the command is described as an unlisted program.
func (r *lineReport) git(stage judge.Stage) bool {
	global := programs.Parse("-C= -c= -P|--no-pager --no-optional-locks", stage.Run.Args[1:], true)
	if len(global.Operands) == 0 {
		return false
	}
	name := global.Operands[0]
	g := &gitCommand{lineReport: r, stage: stage, dir: stage.Run.Dir, words: global.Operands[1:]}
	for _, dir := range global.Values("-C") {
		g.dir = protect.ResolveIn(g.dir, dir)
	}
	sub, listed := subcommands()[name]
	g.Parsed = programs.Parse(sub.options, g.words, false)
	steered := r.sets(stage.Run, "GIT_", "HOME=", "XDG_") || slices.ContainsFunc(global.Values("-c"), isSteeringSetting)
	hasUnknown := slices.ContainsFunc(slices.Concat(g.Operands, g.Values("-b", "-B", "-s", "-e"), []string{g.dir}), programs.IsUnknown)
	g.failed = !listed || steered || hasUnknown || isPartlyKnown(g.dir) || len(global.Unknown)+len(g.Unknown) > 0
	if !g.failed {
		g.describe(sub)
	}
	if !g.failed {
		if stage.Category == programs.Unlisted && name != "push" && name != "apply" {
			r.say("May run the repository's hooks, or programs that its settings name")
			r.uncertain = true
		}
		return true
	}
	if !slices.Contains([]string{"fetch", "tag", "config", "remote", "init", "add"}, name) {
		for _, repo := range r.repositories {
			repo.branch = ""
		}
		r.repositories[""] = &repository{}
	}
	switch {
	case name == "push":
		r.couldNotTell("what git push sends, or where")
	case listed:
		r.couldNotTell("what git " + name + " changes")
	case stage.Category == programs.Unlisted:
		return false
	default:
		r.say("Changes the repository; could not work out what git %s does to it", name)
		r.uncertain = true
	}
	return true
}

func isSteeringSetting(setting string) bool {
	return !strings.HasPrefix(setting, "user.") && !strings.HasPrefix(setting, "color.") && !strings.HasPrefix(setting, "commit.gpgsign=")
}

// sets reports whether the line gives a command a variable that starts with one of the prefixes.
func (r *lineReport) sets(command judge.Command, prefixes ...string) bool {
	return slices.ContainsFunc(command.Env, func(pair string) bool {
		starts := func(prefix string) bool { return strings.HasPrefix(pair, prefix) }
		harmless := starts("GIT_AUTHOR_") || starts("GIT_COMMITTER_") || starts("GIT_EDITOR=")
		return slices.ContainsFunc(prefixes, starts) && !harmless && !slices.Contains(r.line.Judge.Environ, pair)
	})
}

// describe finds the repository, and describes the subcommand. It takes back what it has reported if that fails.
func (g *gitCommand) describe(sub subcommand) {
	root := strings.TrimSuffix(g.ask("rev-parse", "--show-toplevel"), "\n")
	if g.failed {
		return
	}
	root = protect.Resolve(filepath.FromSlash(root))
	if g.repositories[root] == nil {
		repo := &repository{root: root, states: map[string]state{}, tips: map[string]tip{}}
		if g.repositories[""] == nil { // Otherwise an earlier command may have changed the branch.
			repo.branch = cmp.Or(strings.TrimPrefix(g.try("symbolic-ref", "--quiet", "HEAD"), branchPrefix), head)
		}
		g.repositories[root] = repo
	}
	g.repository = g.repositories[root]
	reported := len(g.entries)
	wasUncertain := g.uncertain
	sub.describe(g)
	for _, e := range g.entries[reported:] {
		e.atLeast = e.atLeast || wasUncertain && (strings.HasSuffix(e.phrase.noun, "file") || e.phrase.noun == "commit")
	}
	g.failed = g.failed || g.ctx.Err() != nil
	if g.failed {
		g.entries = g.entries[:reported]
	}
}

// ask returns git's answer to a question that must have one.
func (g *gitCommand) ask(args ...string) string {
	out, err := g.line.Inspect(g.ctx, judge.Command{Args: append([]string{"git"}, args...), Dir: g.dir}, "")
	if err != nil {
		g.failed = true
		return ""
	}
	return out
}

// try returns git's one-line answer to a question, or "" if it has none.
func (g *gitCommand) try(args ...string) string {
	failed := g.failed
	out := g.ask(args...)
	g.failed = failed
	return strings.TrimSuffix(out, "\n")
}

// paths asks a question whose answer lists paths from the top of the work tree, each ended by a NUL.
func (g *gitCommand) paths(args ...string) (paths []string) {
	for name := range strings.FieldsFuncSeq(g.ask(args...), isNUL) {
		paths = append(paths, filepath.Join(g.root, name))
	}
	return paths
}

func isNUL(char rune) bool { return char == 0 }
