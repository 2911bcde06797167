package judge

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// A Repository is where a git command works. Its configuration is not trusted.
type Repository struct {
	programs.Git
	// Root is the top of the work tree, or the repository itself if it is bare.
	Root string
	// Dirs are the git directory and the common directory. None means that there is no repository.
	Dirs []string
	// Settings is true if its configuration may name a program or a file.
	Settings bool
}

// A key of git's configuration cannot be quoted or split, so none can hide from these.
var (
	// These find the keys that name programs and files. A key of git's configuration cannot be quoted or split, so a text search
	// finds every one.
	gitProgramKeys = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(hookspath|fsmonitor|clean|smudge|process|textconv|external|command|cmd|driver|program|path)\s*=`)
	})
	gitFileKeys  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(worktree|file)\s*=`) })
	gitUserFiles = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)^\s*(?:path|excludesfile|attributesfile|template|hookspath|templatedir)\s*=\s*"?([^"#;\r\n]*[^"#;\s])`)
	})
)

// checkGit checks the repository that a git command works in.
func (a *analysis) checkGit(c Command, effect programs.Effect) {
	if programs.IsUnknown(effect.Git.Dir + effect.Git.Subcommand) {
		if c.nested {
			a.markUnpredictable("from another program, so that it may run programs that the repository names")
		}
		return
	}
	repo := findRepository(protect.ResolveIn(c.Dir, effect.Git.Dir))
	repo.Git = *effect.Git
	mode := programs.Read
	if repo.Changes {
		mode = programs.Create
	}
	a.needRepository(repo, effect.Subject != "")
	a.willChangeRepository(c, repo)
	runsPrograms := false
	a.needDirectory(repo.Root, repo.Root, mode)
	for _, dir := range repo.Dirs {
		a.needDirectory(dir, dir, mode)
		for _, name := range []string{"config", "config.worktree"} {
			settings, small := readSmallFile(filepath.Join(dir, name))
			runsPrograms = runsPrograms || !small && exists(filepath.Join(dir, name)) || gitProgramKeys().MatchString(settings)
			repo.Settings = repo.Settings || runsPrograms || gitFileKeys().MatchString(settings)
		}
		if a.runner != ConsoleShell && !repo.Changes && namesPrograms(dir) {
			a.cannotForesee("runs git in a repository whose configuration names programs")
		}
		alternates, _ := readSmallFile(filepath.Join(dir, "objects", "info", "alternates"))
		for line := range strings.Lines(alternates) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				a.checkAccess(filepath.Join(dir, "objects"), programs.Access{Path: line, Mode: programs.Read})
			}
		}
		runsPrograms = runsPrograms || repo.Changes && hasHooks(dir, repo.Subcommand)
	}
	a.checkGitSecrets(c, repo)
	a.checkGitRemotes(c, repo)
	if repo.ReadsFiles {
		a.checkTree(repo.Root, programs.Access{Mode: programs.Read, Tree: true})
	}
	switch {
	case effect.Subject != "":
	case repo.Changes && runsPrograms:
		a.checkUnlistedUse(c, effect.Git, "may run this repository's hooks, or programs that its configuration names")
	case c.nested:
		a.markUnpredictable("from another program, so that it may run programs that the repository names")
	default:
		a.clearance.Repository = &repo
	}
}

// namesPrograms reports whether the configuration in a git directory may have a read run a program. Reads run no hooks.
func namesPrograms(dir string) bool {
	return slices.ContainsFunc([]string{"config", "config.worktree"}, func(name string) bool {
		settings, small := readSmallFile(filepath.Join(dir, name))
		settings = strings.ReplaceAll(strings.ToLower(settings), "hookspath", "")
		return !small && exists(filepath.Join(dir, name)) || gitProgramKeys().MatchString(settings) || strings.Contains(settings, "pager")
	})
}

// setsHarmlessKey reports whether a git command changes only a setting that can make git run nothing, in a repository of the
// project. That is an ordinary write to the repository.
func (a *analysis) setsHarmlessKey(git *programs.Git) bool {
	if git == nil || git.Sets == nil || strings.ContainsAny(git.Dir+git.Sets.Key+git.Sets.Value, "\"\\\r\n"+programs.Unknown) {
		return false
	}
	repo := findRepository(a.subject.dir)
	section, name, hasName := strings.Cut(git.Sets.Key, ".")
	if !hasName || len(repo.Dirs) == 0 || !approvals.Within(a.call.Project, repo.Root) {
		return false
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		section += ` "` + name[:dot] + `"`
		name = name[dot+1:]
	}
	text := fmt.Sprintf("[%s]\n%s = %s\n", section, name, git.Sets.Value)
	settings, _ := protect.GitSettings(text)
	file := filepath.Join(repo.Dirs[len(repo.Dirs)-1], "config")
	return len(settings) == 1 && protect.Resolve(file) == file && protect.HarmlessChange(a.call.Project, file, "", text)
}

// needRepository adds the needs to change a repository. Those of a linked work tree arise in the main one too.
func (a *analysis) needRepository(repo Repository, unlisted bool) {
	for _, dir := range append([]string{repo.Root}, repo.Dirs...) {
		switch {
		case repo.Loss == programs.Irreversible && unlisted: // A push from TMPDIR reaches beyond it.
			a.needAt(a.gitNeed(&repo.Git), dir, programs.Create)
		case repo.Changes || repo.Loss != programs.NoLoss:
			a.needChange(dir, programs.Access{Mode: programs.Create})
		}
		if _, listed := a.listOfUse(); unlisted && !listed && a.isPermitted(dir, true) {
			a.needAt(a.programNeed(notAllowedYet), dir, programs.Create)
		}
	}
}

// findRepository searches upwards as git does. In doubt, it reports a repository.
func findRepository(start string) Repository {
	for dir := start; ; dir = filepath.Dir(dir) {
		var found []string
		if dotGit := filepath.Join(dir, ".git"); protect.IsDir(dotGit) {
			found = append(found, protect.Resolve(dotGit))
		} else if text, ok := readSmallFile(dotGit); ok {
			found = append(found, protect.ResolveIn(dir, strings.TrimRight(strings.TrimPrefix(text, "gitdir: "), "\r\n")))
		}
		if exists(filepath.Join(dir, "HEAD")) && (exists(filepath.Join(dir, "objects")) || exists(filepath.Join(dir, "commondir"))) {
			found = append(found, dir)
		}
		for _, gitDir := range slices.Clone(found) {
			if common, ok := readSmallFile(filepath.Join(gitDir, "commondir")); ok {
				found = append(found, protect.ResolveIn(gitDir, strings.TrimRight(common, "\r\n")))
			}
		}
		if len(found) > 0 {
			return Repository{Root: dir, Dirs: found}
		}
		if dir == filepath.Dir(dir) {
			return Repository{Root: start}
		}
	}
}

// hasHooks reports whether a repository has a hook that the subcommand could run.
func hasHooks(gitDir, subcommand string) bool {
	hooks, _ := os.ReadDir(filepath.Join(gitDir, "hooks"))
	commits := !slices.Contains([]string{"add", "stage", "rm", "mv", "clean", "apply", "branch", "tag", "config", "init", "reset"}, subcommand)
	return slices.ContainsFunc(hooks, func(hook os.DirEntry) bool {
		everywhere := hook.Name() == "post-index-change" || hook.Name() == "reference-transaction"
		return everywhere || commits && !strings.HasSuffix(hook.Name(), ".sample")
	})
}

// gitUserSettings returns the user's own git configuration and the files that it names.
func (j *Judge) gitUserSettings() []string {
	const maxFiles = 32
	var paths []string
	for _, name := range []string{".gitconfig", ".config/git/config", ".config/git/ignore", ".config/git/attributes"} {
		paths = append(paths, filepath.Join(j.Home, name))
		if rest, ok := strings.CutPrefix(name, ".config/"); ok && filepath.IsAbs(j.variables["XDG_CONFIG_HOME"]) {
			paths = append(paths, filepath.Join(j.variables["XDG_CONFIG_HOME"], rest))
		}
	}
	for i := 0; i < len(paths) && i < maxFiles; i++ {
		text, _ := readSmallFile(paths[i])
		for _, match := range gitUserFiles().FindAllStringSubmatch(text, maxFiles) {
			if named := homedir.Expand(match[1], j.Home); filepath.IsAbs(named) {
				paths = append(paths, named)
			} else {
				paths = append(paths, filepath.Join(filepath.Dir(paths[i]), match[1]))
			}
		}
	}
	for i, path := range paths {
		paths[i] = protect.Resolve(path)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, closed := j.Protected.Find(path)
		return closed || path == j.Home
	})
}
