package judge

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// checkSecretAccess asks before an access could show what a project's secret file holds. Path is the access's own, resolved.
// Giving the file another name counts, as mv and ln do, since the new name would not ask.
func (a *analysis) checkSecretAccess(dir, path string, access programs.Access) {
	if access.Mode == programs.Read && !access.Summary || access.Mode == programs.Create && exists(path) {
		a.needSecret(access.Path, path, access.Mode.String())
	}
	if access.From != "" && !programs.IsUnknown(access.From) {
		a.needSecret(access.From, protect.ResolveIn(dir, access.From), "takes the content of")
	}
}

// needSecret adds the need for a secret file, if a path is one. A path that is partly unknown is left to the [Checker].
func (a *analysis) needSecret(named, resolved, verb string) {
	if !a.atRunTime && strings.Contains(resolved, "…") && !exists(resolved) {
		a.expectSecrets(programs.Read)
		return
	}
	if a.Protected.IsSecretFile(named, resolved) {
		a.addSecretNeed(resolved, verb)
	}
}

func (a *analysis) addSecretNeed(resolved, verb string) {
	if _, closed := a.Protected.Find(resolved); !closed { // A place has rules of its own.
		a.verdict.ReadsSecrets = true
		a.addNeed(approvals.SecretFile, resolved, a.actor+" "+verb+" "+resolved+", which holds secrets")
	}
}

// expectSecrets notes that a read of a path that is not known yet may be of secrets, if the session may read any unasked.
func (a *analysis) expectSecrets(mode programs.Mode) {
	if mode != programs.Read || a.verdict.ReadsSecrets {
		return
	}
	granted := slices.ContainsFunc(a.call.Granted, func(need approvals.Need) bool { return need.Kind == approvals.SecretFile })
	a.verdict.ReadsSecrets = granted || slices.ContainsFunc(a.roots, func(root string) bool {
		_, closed := a.Protected.Find(root)
		return closed
	})
}

// filterOptions are the options with which grep, rg and find pick files by name.
var filterOptions = strings.Fields("--include -g --glob --iglob -name -iname -path -ipath -wholename")

// checkSecretFilters asks for the secret files that a search singles out, as grep -r --include=.env does.
func (a *analysis) checkSecretFilters(c Command, effect programs.Effect) {
	var roots []string
	for _, access := range effect.Accesses {
		if access.Tree && access.Mode == programs.Read {
			roots = append(roots, access.Path)
		}
	}
	if search := effect.Search; search != nil {
		roots = nil
		for _, action := range search.Actions {
			if mayShowContent(action) {
				roots = search.Roots
			}
		}
	}
	for i := 1; i < len(c.Args) && len(roots) > 0; i++ {
		option, filter, joined := strings.Cut(c.Args[i], "=")
		if !joined && i+1 < len(c.Args) {
			filter = c.Args[i+1]
		}
		if rest, short := strings.CutPrefix(c.Args[i], "-g"); short && rest != "" && effect.Search == nil {
			option, filter = "-g", strings.TrimPrefix(rest, "=")
		}
		if slices.Contains(filterOptions, option) && !strings.HasPrefix(filter, "!") && c.Args[i-1] != "!" && c.Args[i-1] != "-not" {
			for _, root := range roots {
				a.needSecretsMatching(protect.ResolveIn(c.Dir, root), filter)
			}
		}
	}
}

func (a *analysis) needSecretsMatching(dir, filter string) {
	if !a.mayRead(dir) { // The names in it must stay out of the verdict. The Checker looks once the directory is granted.
		return
	}
	secrets, complete := a.Protected.SecretsMatching(dir, filter)
	for _, path := range secrets {
		a.needSecret(path, path, "reads")
	}
	if !complete {
		a.verdict.ReadsSecrets = true
		a.addNeed(approvals.EachTime, "run "+a.actor+" on more files than can be checked beforehand", filter+" may match secret files")
	}
}

// checkGitSecrets asks for the secret files that git would show from the repository, or put into it.
func (a *analysis) checkGitSecrets(c Command, repo Repository) {
	words := c.Args[min(repo.Position+1, len(c.Args)):]
	if !gitTakesContent(repo.Subcommand, words) {
		return
	}
	dir := protect.ResolveIn(c.Dir, repo.Dir)
	showsHistory := slices.Contains([]string{"show", "log", "cat-file"}, repo.Subcommand)
	isPattern := repo.Subcommand == "grep"
	for _, word := range words {
		from := dir
		switch colon := strings.LastIndexByte(word, ':'); {
		case programs.IsUnknown(word):
			a.expectSecrets(programs.Read)
			continue
		case strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "-L"),
			strings.HasPrefix(word, ":!"), strings.HasPrefix(word, ":^"), strings.HasPrefix(word, ":(exclude"):
			continue
		case isPattern:
			isPattern = false
			continue
		case colon >= 0: // REVISION:PATH starts at the top of the repository, unless it starts with ./ or ../.
			word = strings.TrimPrefix(word[colon+1:], "/")
			if !strings.HasPrefix(word, "./") && !strings.HasPrefix(word, "../") {
				from = repo.Root
			}
		}
		if strings.ContainsAny(word, "*?[") {
			a.needSecretsMatching(from, filepath.Base(word))
		} else if showsHistory && a.Protected.IsSecretFile(word, "") && !protect.IsDir(protect.ResolveIn(from, word)) {
			a.addSecretNeed(protect.ResolveIn(from, word), "reads") // Today's content says nothing of an earlier version.
		} else if word != "" {
			a.needSecret(word, protect.ResolveIn(from, word), "reads")
		}
	}
}

func gitTakesContent(subcommand string, words []string) bool {
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
		})
	}
	switch subcommand {
	case "log", "whatchanged", "reflog", "diff-tree":
		return has("-p", "-u", "-U", "-L", "-c", "--patch", "--unified", "--cc", "--word-diff", "--color-words", "--binary")
	case "cat-file":
		return !has("-e", "-s", "-t")
	}
	return slices.Contains([]string{"show", "diff", "diff-index", "diff-files", "blame", "annotate", "grep", "add", "stage"}, subcommand)
}

// UngrantedSecrets returns those of words, which are arguments of the command, that name secret files which it may not read. It
// returns none unless the command only reads, and lacks nothing but those files.
func (c *Checker) UngrantedSecrets(command Command, words []string) (secrets []string) {
	a := c.newAnalysis()
	isSecret := func(word string) bool { return a.Protected.IsSecretFile(word, protect.ResolveIn(command.Dir, word)) }
	if slices.ContainsFunc(command.Args, programs.IsUnknown) || !slices.ContainsFunc(words, isSecret) {
		return nil
	}
	a.checkShellCommand(command)
	if a.refused() || a.category != programs.Reading {
		return nil
	}
	missing := map[string]bool{}
	for _, need := range approvals.Uncovered(a.verdict.Needs, a.call.Granted) {
		if need.Kind != approvals.SecretFile {
			return nil
		}
		missing[need.Subject] = true
	}
	for _, word := range words {
		if missing[protect.ResolveIn(command.Dir, word)] {
			secrets = append(secrets, word)
		}
	}
	return secrets
}
