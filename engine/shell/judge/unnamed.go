package judge

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// maxSearched bounds the directory entries that one verdict searches for secret files.
const maxSearched = 20_000

// showNoContent names the programs that find often starts and that print nothing of what a file holds.
var showNoContent = strings.Fields("ls stat echo printf rm chmod touch du wc file test basename dirname readlink realpath")

func mayShowContent(action programs.Action) bool {
	return len(action.Command) > 0 && !slices.Contains(showNoContent, action.Command[0])
}

// checkUnnamedContent keeps the result out of the audit if a program may print a secret file that it finds by itself, without
// naming it. Nothing in such output tells the secrets from the rest, so they could not be masked.
func (a *analysis) checkUnnamedContent(c Command, effect programs.Effect) {
	a.verdict.ReadsSecrets = a.verdict.ReadsSecrets || effect.PrintsMembers
	if search := effect.Search; search != nil && slices.ContainsFunc(search.Actions, mayShowContent) {
		for _, root := range search.Roots {
			a.searchForSecrets(c.Dir, programs.Access{Path: root, Depth: search.Depth, Links: search.Links}, search)
		}
	}
	for _, access := range effect.Accesses {
		if effect.Unnamed && access.Tree && access.Mode == programs.Read {
			a.searchForSecrets(c.Dir, access, nil)
		}
	}
}

// searchForSecrets marks the verdict unless a tree surely holds no secret file. With a search, only what its actions reach counts.
func (a *analysis) searchForSecrets(dir string, tree programs.Access, search *programs.Search) {
	if a.verdict.ReadsSecrets || a.unstored {
		return
	}
	root := protect.ResolveIn(dir, tree.Path)
	if programs.IsUnknown(tree.Path) || !a.atRunTime && !exists(root) || !a.mayRead(root) {
		a.verdict.ReadsSecrets = true
		return
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // The program cannot read it either.
		}
		below := filepath.ToSlash(strings.TrimPrefix(path[len(root):], separator))
		spelling, depth := tree.Path, 0
		if below != "" {
			spelling, depth = strings.TrimSuffix(tree.Path, "/")+"/"+below, 1+strings.Count(below, "/")
		}
		shown, pruned := true, false
		if search != nil {
			var actions []programs.Action
			actions, pruned = search.Reached(spelling, entry.Type(), depth)
			shown = slices.ContainsFunc(actions, mayShowContent)
		}
		a.searched++
		switch {
		case a.searched > maxSearched, a.mayPrintSecret(path, entry, shown, tree.Links, search != nil):
			a.verdict.ReadsSecrets = true
			return fs.SkipAll
		case entry.IsDir() && (pruned || tree.Depth > 0 && depth >= tree.Depth || !a.mayRead(path)):
			return fs.SkipDir
		}
		return nil
	})
}

// mayPrintSecret judges one entry of a tree. Shown is true if the program is given the entry. OpensLinks is true if it then reads
// what a link leads to, although the walk itself follows none.
func (a *analysis) mayPrintSecret(path string, entry fs.DirEntry, shown, followsLinks, opensLinks bool) bool {
	if entry.Type() != fs.ModeSymlink {
		return shown && !entry.IsDir() && a.Protected.IsSecretFile(path, path)
	}
	target := protect.Resolve(path)
	return followsLinks && protect.IsDir(target) || (followsLinks || opensLinks && shown) && a.Protected.IsSecretFile(path, target)
}
