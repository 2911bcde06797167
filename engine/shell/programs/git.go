package programs

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Git describes a git command, whose effect also depends on its repository.
type Git struct {
	// Dir is where it starts to look for one.
	Dir        string
	Subcommand string
	// Position is the index, among git's arguments, at which options of the subcommand may go.
	Position int
	Changes  bool
	// ReadsFiles is true if it can show the content of files that are not tracked.
	ReadsFiles bool
	// Action says what it changes, in words that follow its name.
	Action string
	Loss   Loss
	// Sets, if not nil, is the one setting of the repository that the command changes.
	Sets *GitSetting
}

// A GitSetting is a key of git's configuration, such as remote.origin.url, with its new value.
type GitSetting struct{ Key, Value string }

// GitConfigFile is the path by which an [Access] names the repository's configuration.
const GitConfigFile = ".git/config"

const (
	gitDiffs = `-#abpRrstuwWz -BCMlU? -GSI= -O=:read --output=:write --patch --no-patch --raw --stat? --numstat --shortstat --dirstat?
		--summary --compact-summary --name-only --name-status --patch-with-stat --unified? --color? --no-color --color-words? --color-moved?
		--word-diff? --word-diff-regex= --diff-filter= --diff-algorithm= --minimal --patience --histogram --check --full-index --binary
		--abbrev? --find-renames? --find-copies? --find-copies-harder --no-renames --pickaxe-all --pickaxe-regex --relative? --text
		--ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines --ignore-cr-at-eol --function-context
		--inter-hunk-context= --exit-code --quiet --no-ext-diff --no-textconv --no-prefix --src-prefix= --dst-prefix= --submodule?
		--ignore-submodules? --stat-width= --stat-count= --cc --color-moved-ws= --no-color-moved --indent-heuristic --no-indent-heuristic
		--ws-error-highlight= --default-prefix --line-prefix= --ignore-matching-lines= --anchored= --break-rewrites? --irreversible-delete
		--stat-name-width= --stat-graph-width= --no-relative --patch-with-raw --find-object= `
	gitRevisions = `-#cEFgimPq -n|--max-count= -L= --skip= --since= --after= --until= --before= --author= --committer= --grep= --all-match
		--invert-grep --regexp-ignore-case --extended-regexp --fixed-strings --perl-regexp --merges --no-merges --min-parents= --max-parents=
		--first-parent --not --all --branches? --tags? --remotes? --glob= --exclude= --reflog --walk-reflogs --cherry --cherry-pick
		--cherry-mark --left-right --left-only --right-only --boundary --ancestry-path? --full-history --simplify-by-decoration --date-order
		--author-date-order --topo-order --reverse --no-walk? --pretty? --format? --oneline --abbrev-commit --no-abbrev-commit --no-abbrev
		--date= --relative-date --parents --children --graph --decorate? --no-decorate --source --follow --count --notes? --no-notes
		--use-mailmap --objects --root --diff-merges= --no-diff-merges --since-as-filter= --mailmap --no-mailmap --show-pulls --simplify-merges
		--full-diff --log-size --encoding= --expand-tabs? --no-expand-tabs --decorate-refs= --decorate-refs-exclude= --basic-regexp
		--show-linear-break? --no-show-signature --no-min-parents --no-max-parents --dense --sparse --merge --timestamp `
	gitRefs = `--contains?:show --no-contains?:show --merged?:show --no-merged?:show --points-at=:show --sort= --format= --color? --no-color
		--column? --no-column -i|--ignore-case -l|--list:show `
	gitPicks = "-q|--quiet --continue --abort --skip --quit --no-edit -X|--strategy-option= --signoff --no-gpg-sign "
)

// gitReads holds the subcommands that only read, unless their refine function finds otherwise.
func gitReads() []program {
	return []program{
		{names: "status", options: `-bsvz -u|--untracked-files? --short --branch --long --porcelain? --verbose --ignored? --ignore-submodules?
			--show-stash --renames --no-renames --ahead-behind --no-ahead-behind --find-renames? --null --column? --no-column -M?`},
		{names: "log show whatchanged rev-list diff-tree", options: gitDiffs + gitRevisions + "--no-commit-id"},
		{names: "diff diff-index diff-files", refine: gitDiffFiles,
			options: gitDiffs + "-q --cached --staged --merge-base --no-index --ours --theirs --base"},
		{names: "shortlog", options: gitRevisions + "-nse --numbered --summary --email --group="},
		{names: "blame annotate", operandMode: Stat, options: `-bcefklnpstw -CM? -L= --porcelain --line-porcelain --date= --show-email --show-name
			--show-number --color-lines --color-by-age --no-progress --first-parent --incremental --root --since= --abbrev? --ignore-rev=
			--contents=:read --ignore-revs-file=:read --minimal --show-stats`},
		{names: "grep", scriptFirst: true, refine: gitGrepFiles, options: `-#acEFGhHiIlLnopPqrvwWz -ABCm= -e=:script -f=:script,read --cached
			--untracked:loose --no-index:loose --and --or --not --all-match --line-number --ignore-case --word-regexp --invert-match --count
			--name-only --heading --break --files-with-matches --files-without-match --extended-regexp --fixed-strings --perl-regexp
			--only-matching --full-name --column --color? --no-color --context= --max-depth= --max-count= --show-function --function-context
			--quiet --after-context= --before-context= --exclude-standard --basic-regexp --text --null --threads=`},
		{names: "ls-files", options: `-cdikmostuvz -x|--exclude= --cached --deleted --modified --others --ignored --stage --unmerged
			--directory --no-empty-directory --exclude-standard --error-unmatch --full-name --eol --format= --deduplicate --abbrev? --killed -f
			-X|--exclude-from=:read --with-tree=`},
		{names: "ls-tree", options: "-dlrtz --long --name-only --name-status --full-name --full-tree --abbrev? --format="},
		{names: "cat-file", options: "-epst --batch? --batch-check? --batch-all-objects -z --buffer --unordered"},
		{names: "rev-parse", options: `-q --quiet --verify --short? --abbrev-ref? --symbolic --symbolic-full-name --show-toplevel --show-prefix
			--show-cdup --git-dir --git-common-dir --absolute-git-dir --git-path= --is-inside-work-tree --is-inside-git-dir --is-bare-repository
			--is-shallow-repository --show-superproject-working-tree --show-object-format? --all --branches? --tags? --remotes?`},
		{names: "describe", options: `--all --tags --always --long --contains --exact-match --first-parent --dirty? --abbrev? --match= --exclude=
			--candidates=`},
		{names: "merge-base", options: "-a --all --is-ancestor --fork-point --octopus --independent"},
		{names: "name-rev", options: "--name-only --tags --all --always"},
		{names: "show-ref", options: "-dqs --head --heads --tags --verify --hash? --quiet --abbrev? --dereference"},
		{names: "for-each-ref", options: gitRefs + "--count="},
		{names: "count-objects cherry version", options: "-vH --verbose --human-readable"},
		{names: "show-branch", options: "-ar --all --remotes --current --list --more? --merge-base --independent --topics --no-name --sha1-name"},
		{names: "check-ref-format var", options: "--branch --normalize --allow-onelevel"},
		{names: "check-ignore check-attr", options: "-anqvz --all --verbose --quiet --no-index --non-matching --stdin"},
		{names: "hash-object", operandMode: Read, options: "-t= -w:change --stdin --no-filters"},
		{names: "branch", refine: changesWithOperands(0), options: gitRefs + `-aqrv --all --remotes --verbose --quiet --show-current --abbrev?
			--no-abbrev -cmt|--move|--copy|--no-track|--unset-upstream:change --track?:change -u|--set-upstream-to=:change
			-CdDfM|--delete|--force:change,discard`},
		{names: "tag", refine: changesWithOperands(0),
			options: gitRefs + "-n?:show -a|--annotate:change -df|--delete|--force:change,discard -m|--message=:change -F|--file=:read,change"},
		{names: "symbolic-ref", refine: changesWithOperands(1), options: "-q --quiet --short"},
		{names: "reflog", refine: byVerb("show exists", "expire delete", ""), options: gitDiffs + gitRevisions},
		{names: "stash", refine: gitStash, options: gitDiffs + gitRevisions + "-k --keep-index --include-untracked --index --staged --message="},
		{names: "remote", refine: byVerb("get-url", "add remove rm rename set-url", "show update prune set-head set-branches"),
			options: "-v --verbose --all --push"},
		{names: "submodule", refine: gitSubmodule, options: "-q --quiet --cached --recursive"},
		{names: "worktree", refine: byVerb("list", "", "add move remove prune lock unlock repair"), options: "-vz --porcelain"},
		{names: "config", refine: gitConfig, options: `-z -l|--list:show --get|--get-all|--get-regexp:show --local --global:user --show-origin
			--show-scope --name-only --null --bool --int --type= --default= --add|--unset|--unset-all|--replace-all|--remove-section:change
			--path --bool-or-int --fixed-value --includes`},
	}
}

func gitWrites() []program {
	return []program{
		{names: "add stage", options: `-AnNuv -f|--force --all --update --dry-run --verbose --intent-to-add --renormalize --chmod=
			--ignore-errors --ignore-removal`, refine: gitAdd},
		{names: "commit", options: `-anqsv -m|--message= -F|--file=:read -C|--reuse-message= --all --amend --no-edit --allow-empty
			--allow-empty-message --no-verify --quiet --signoff --author= --date= --fixup= --squash= --reset-author --trailer= --dry-run
			--no-gpg-sign -o|--only -i|--include --verbose --cleanup= --short --porcelain`},
		{names: "checkout switch", operandMode: Create, options: `-mqt -bc|--create|--orphan=:branch -d|--detach:branch --quiet
			-BC|--force-create=:branch,discard --track? --no-track -f|--force|--discard-changes|--ours|--theirs:discard --guess --no-guess
			--merge`},
		{names: "restore", operandMode: Create, options: "-q -s|--source= -S|--staged:index -W|--worktree:discard --quiet --ours --theirs"},
		{names: "reset", options: "-q --soft --mixed --hard --merge --keep --quiet"},
		{names: "rm", operandMode: Remove, options: "-fqr --cached|-n|--dry-run:index --force --quiet --ignore-unmatch"},
		{names: "mv", options: "-fknv --force --dry-run --verbose", refine: describeMove},
		{names: "clean", options: "-dfqxX -e|--exclude= -n|--dry-run:show --force --quiet", refine: gitClean},
		{names: "merge", options: gitPicks + `-m= --ff --no-ff --ff-only --squash --commit --no-commit --stat --no-stat
			--allow-unrelated-histories`},
		{names: "rebase", options: gitPicks + "--onto= --root --autostash --autosquash --keep-base -x|--exec=:run"},
		{names: "cherry-pick revert", options: gitPicks + "-nsx -m|--mainline= --no-commit --allow-empty --ff"},
		{names: "apply", operandMode: Read, refine: gitApply, options: `-3Rv -pC= --check|--stat|--numstat|--summary:show --apply:change --cached
			--index --3way --reverse --reject --verbose --whitespace= --ignore-whitespace --recount`},
		{names: "init", options: "-q -b|--initial-branch= --quiet --bare", refine: gitInit},
	}
}

var gitSubcommands = sync.OnceValue(func() map[string]*program {
	return indexByName([][]program{Reading: gitReads(), Writing: gitWrites()})
})

var gitOptions = sync.OnceValue(func() optionTable {
	return compile("-Pv --no-pager --no-advice --no-optional-locks --literal-pathspecs --no-replace-objects -C=:into -c=:setting")
})

// gitHarmlessSettings lists the settings that may be given with -c. Most others can name a program or a file.
const gitHarmlessSettings = `color. user.name user.email core.quotepath core.abbrev core.autocrlf core.pager=cat init.defaultbranch advice.
	log.date diff.renames diff.noprefix commit.gpgsign=false`

// gitSteering lists the options with which an unlisted subcommand, such as fetch, runs a program of the caller's choice.
const gitSteering = "--upload-pack= --receive-pack= --exec= --config= --template= --extcmd="

func describeGit(c *call) {
	c.arguments = gitOptions().parse(c.words, true)
	c.applyOptions()
	git := &Git{Dir: ".", Position: len(c.words) - len(c.operands) + 1}
	for _, dir := range c.values(tagInto) {
		git.Dir = joinUnlessAbsolute(git.Dir, dir)
	}
	for _, setting := range c.values(tagSetting) {
		if !slices.ContainsFunc(strings.Fields(gitHarmlessSettings), func(key string) bool {
			lower := strings.ToLower(setting)
			return lower == key || strings.HasPrefix(lower, key+"=") || strings.HasSuffix(key, ".") && strings.HasPrefix(lower, key)
		}) {
			_, value, _ := strings.Cut(setting, "=")
			c.runsCommand(strings.TrimPrefix(value, "!"))
		}
	}
	if len(c.operands) == 0 {
		return
	}
	if slices.Contains(c.words, "--help") { // This opens a viewer that the repository may choose.
		c.runsCommand("")
	}
	git.Subcommand = c.operands[0]
	c.Git = git
	c.use(List, git.Dir)
	row, ok := gitSubcommands()[git.Subcommand]
	if IsUnknown(git.Subcommand) {
		return
	} else if !ok {
		steering, _ := tool{steering: gitSteering}.splitSteering(c.operands[1:])
		c.Subject = strings.Join(slices.Concat([]string{"git", git.Subcommand}, steering), " ")
		c.Network = oneOf("clone fetch pull push ls-remote lfs", git.Subcommand)
		c.describeGitAction(c.operands[1:])
		c.describeGitRemote(c.operands[1:])
		return
	}
	start := len(c.Accesses)
	c.words = c.operands[1:]
	c.files = filesUnder{c.files, git.Dir}
	c.apply(row)
	git.Changes = git.Changes || c.has(tagChange) || row.list == Writing && !c.has(tagShow)
	c.describeGitAction(c.words)
	c.describeGitRemote(c.words)
	for i := range c.Accesses[start:] {
		access := &c.Accesses[start+i]
		access.Path = joinUnlessAbsolute(git.Dir, access.Path)
		if access.From != "" {
			access.From = joinUnlessAbsolute(git.Dir, access.From)
		}
	}
}

func joinUnlessAbsolute(dir, path string) string {
	if dir == "." || filepath.IsAbs(path) || strings.HasPrefix(path, Home) {
		return path
	}
	return dir + "/" + path
}

// filesUnder answers for a command that works in another directory, as with git -C.
type filesUnder struct {
	Files
	dir string
}

func (f filesUnder) Exists(path string) bool { return f.Files.Exists(joinUnlessAbsolute(f.dir, path)) }
func (f filesUnder) IsDir(path string) bool  { return f.Files.IsDir(joinUnlessAbsolute(f.dir, path)) }

// gitDiffFiles reads the operands. Given two paths of which one is outside the repository, git diff compares them as diff does.
func gitDiffFiles(c *call) {
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Read, Tree: len(c.operands) == 2, NoFollow: true})
	}
}

func gitGrepFiles(c *call) {
	c.Git.ReadsFiles = c.has(tagLoose)
	if c.Git.ReadsFiles {
		c.useAll(Read, true, c.operands)
	}
}

func gitAdd(c *call) { c.Git.ReadsFiles = true }

// gitApply treats applying a patch as unlisted, since a patch may name any file, even one that later runs ungated.
func gitApply(c *call) {
	if !c.has(tagShow) || c.has(tagChange) {
		c.Subject = "git apply"
	}
}

func gitClean(c *call) { c.Git.ReadsFiles = !c.has(tagShow) }

func gitInit(c *call) {
	if len(c.operands) == 0 {
		c.operands = []string{"."}
	}
	c.useAll(Create, false, c.operands)
}

// changesWithOperands describes a subcommand that changes the repository when it has more than so many operands.
func changesWithOperands(beyond int) func(*call) {
	return func(c *call) { c.Git.Changes = len(c.operands) > beyond && !c.has(tagShow) }
}

// byVerb describes a subcommand by its next word, as in git remote add. With no such word, the subcommand only lists.
func byVerb(reading, writing, unlisted string) func(*call) {
	return func(c *call) {
		switch {
		case len(c.operands) == 0 || oneOf(reading, c.operands[0]):
		case oneOf(unlisted, c.operands[0]):
			c.Subject = "git " + c.Git.Subcommand + " " + c.operands[0]
			c.Doubts = nil
			c.Network = c.Git.Subcommand == "remote"
		case oneOf(writing+" drop write", c.operands[0]) || c.Git.Subcommand != "reflog":
			c.Git.Changes = true
			if c.Git.Subcommand == "remote" {
				c.use(Create, GitConfigFile)
				c.Git.Sets = remoteSetting(c.words)
			}
		}
	}
}

func gitSubmodule(c *call) {
	if len(c.operands) > 0 && c.operands[0] != "status" {
		c.Subject = "git submodule"
		c.Doubts = nil
		c.Network = true
	}
}

func gitStash(c *call) {
	c.Git.Changes = len(c.words) == 0 || !oneOf("list show", c.words[0])
	takesUntracked := func(word string) bool { return oneOf("-u -a --include-untracked --all", word) }
	c.Git.ReadsFiles = c.Git.Changes && slices.ContainsFunc(c.words, takesUntracked)
	c.Git.Position++
}

func gitConfig(c *call) {
	// Options end at the key, so `git config a.b --get` sets a.b.
	optionsFirst := len(c.operands) == 0 || slices.Index(c.words, c.operands[0]) == len(c.words)-len(c.operands)
	reads := optionsFirst && (c.has(tagShow) || len(c.operands) == 1 && c.operands[0] != "edit") ||
		len(c.words) > 0 && oneOf("get list", c.words[0])
	c.Git.Changes = !reads || c.has(tagChange)
	if !c.Git.Changes {
		return
	}
	if c.has(tagUser) {
		c.use(Create, Home+"/.gitconfig")
	}
	if !c.has(tagUser) || !optionsFirst {
		c.use(Create, GitConfigFile)
		c.Git.Sets = configSetting(c.words)
	}
}

func startsWithDash(word string) bool { return strings.HasPrefix(word, "-") }

// remoteSetting returns what the plain forms of git remote add and set-url set, or nil.
func remoteSetting(words []string) *GitSetting {
	if len(words) != 3 || !oneOf("add set-url", words[0]) || slices.ContainsFunc(words, startsWithDash) {
		return nil
	}
	return &GitSetting{Key: "remote." + words[1] + ".url", Value: words[2]}
}

// configSetting returns what the plain forms of git config set or unset, or nil.
func configSetting(words []string) *GitSetting {
	unsets := false
	for len(words) > 0 && oneOf("set unset --local --add --replace-all --bool --int --unset --unset-all", words[0]) {
		unsets = unsets || strings.Contains(words[0], "unset")
		words = words[1:]
	}
	switch {
	case slices.ContainsFunc(words, startsWithDash):
	case unsets && len(words) == 1:
		return &GitSetting{Key: words[0]}
	case !unsets && len(words) == 2:
		return &GitSetting{Key: words[0], Value: words[1]}
	}
	return nil
}
