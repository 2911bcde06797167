package protect

// This file tells the changes to a repository's own settings that could make git run a program from those that could not.

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/approvals"
)

// The lines below are those that git itself writes. Git accepts more, but reads these as they are read here.
var (
	gitSectionLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\[([A-Za-z][\w-]*)(?: "([^"\\\x00\r]*)")?\]$`) })
	gitSettingLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z][\w-]*)[ \t]*=[ \t]*([^\x00\r]*[^\\\x00\r])?$`)
	})
	gitRemoteName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\.|\w[\w.-]*)$`) })
	gitRemoteURL  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((https?|ssh|git)://\w|\w[\w.-]*@\w[\w.-]*:[\w/~])`)
	})
)

// harmlessGitKeys name no program and no file, whatever their values are.
const harmlessGitKeys = `core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.precomposeunicode
	core.symlinks core.autocrlf core.sparsecheckout core.sparsecheckoutcone extensions.objectformat extensions.refstorage user.name user.email
	branch.merge branch.rebase branch.description branch.vscode-merge-base branch.gh-merge-base remote.fetch remote.tagopt remote.gh-resolved
	remote.promisor remote.partialclonefilter submodule.active init.defaultbranch pull.rebase pull.ff push.default push.autosetupremote
	fetch.prune commit.gpgsign gc.auto maintenance.auto lfs.repositoryformatversion safe.directory`

// A GitSetting is one line of a repository's configuration. Key is its section and its name, in lower case.
type GitSetting struct{ Key, Subsection, Value string }

// GitSettings reads a repository's configuration. Plain is false if some line is in a form that this does not read.
func GitSettings(config string) (settings []GitSetting, plain bool) {
	plain = true
	var section, subsection string
	for line := range strings.Lines(config) {
		line = strings.Trim(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), " \t")
		if header := gitSectionLine().FindStringSubmatch(line); header != nil {
			section, subsection = header[1], header[2]
		} else if setting := gitSettingLine().FindStringSubmatch(line); setting != nil {
			settings = append(settings, GitSetting{strings.ToLower(section + "." + setting[1]), subsection, setting[2]})
		} else if line != "" && line[0] != '#' && line[0] != ';' {
			plain = false
		}
	}
	return settings, plain
}

// isHarmless reports whether a setting of a repository in a project can make git run nothing.
func (s GitSetting) isHarmless(project, gitDir string) bool {
	switch s.Key {
	case "core.worktree": // A submodule has one.
		workTree := ResolveIn(gitDir, s.Value)
		inProject := approvals.Within(project, workTree) && workTree != project
		return inProject && !strings.ContainsAny(s.Value, `"\#;`) && !strings.Contains(strings.TrimPrefix(workTree, project), separator+".")
	case "branch.remote", "branch.pushremote":
		return gitRemoteName().MatchString(s.Value)
	case "remote.url", "remote.pushurl", "submodule.url":
		// A push to a directory runs the hooks there, so it must be none that a program in the project could have prepared.
		isElsewhere := filepath.IsAbs(s.Value) && !strings.ContainsAny(s.Value, `"\`) && !approvals.Within(project, Resolve(s.Value))
		return isElsewhere || gitRemoteURL().MatchString(s.Value)
	}
	return slices.Contains(strings.Fields(harmlessGitKeys), s.Key)
}

// HarmlessChange reports whether a change to one of git's files in a project can make nothing run, although such a file could.
// That is so of what `git init`, `git worktree add` and `git push -u` write. A file that does not exist is empty.
func HarmlessChange(project, path, before, after string) bool {
	name := filepath.Base(path)
	switch {
	case strings.HasSuffix(name, ".sample"):
		return filepath.Base(filepath.Dir(path)) == "hooks"
	case name == "commondir":
		return after == "../..\n" && filepath.Base(filepath.Dir(filepath.Dir(path))) == "worktrees"
	case name == ".git":
		named, isLink := strings.CutPrefix(strings.TrimSuffix(after, "\n"), "gitdir: ")
		gitDir := ResolveIn(filepath.Dir(path), named)
		isOwn := func(kind string) bool {
			return approvals.Within(filepath.Join(project, ".git", kind), filepath.Dir(gitDir))
		}
		return isLink && before == "" && (isOwn("worktrees") || isOwn("modules"))
	case !slices.Contains(gitControlFiles, name):
		return false
	}
	var risky [2][]GitSetting
	for at, config := range []string{before, after} {
		settings, plain := GitSettings(config)
		if !plain {
			return false
		}
		risky[at] = slices.DeleteFunc(settings, func(s GitSetting) bool { return s.isHarmless(project, filepath.Dir(path)) })
	}
	return slices.Equal(risky[0], risky[1])
}
