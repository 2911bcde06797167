package judge

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// maxWork bounds the directory entries and words that one verdict looks at.
const maxWork = 250_000

type walkKey struct {
	path  string
	mode  programs.Mode
	depth int
}

// spendWork counts work against maxWork, and reports whether the analysis may go on.
func (a *analysis) spendWork(count int) bool {
	a.work += count
	return a.work <= maxWork && !a.refused()
}

// countFiles counts the files of trees and archives against maxWork, and reports whether the analysis may go on. They are
// counted apart from other work, because too many files make the line ask and do not refuse it.
func (a *analysis) countFiles(count int) bool {
	a.visited += count
	return a.visited <= maxWork && !a.refused()
}

// walk visits everything below a resolved directory. It follows no link and enters no protected place. Visit returns whether to
// enter a directory.
func (a *analysis) walk(dir string, depth int, visit func(path string, kind fs.FileMode, depth int) bool) {
	if _, closed := a.Protected.Find(dir); closed && !a.mayRead(dir) || !protect.IsDir(dir) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !a.countFiles(1) {
			a.addNeed(approvals.EachTime, "run "+a.actor+" on more files than can be checked beforehand", "there are too many files to check")
			return
		}
		path := filepath.Join(dir, entry.Name())
		if visit(path, entry.Type(), depth+1) && entry.IsDir() {
			a.walk(path, depth+1, visit)
		}
	}
}

// checkTree checks the protected places and the links that a recursive access meets below a resolved path.
func (a *analysis) checkTree(path string, access programs.Access) {
	for _, place := range a.Protected.Under(path) {
		levels := strings.Count(place.Path, separator) - strings.Count(strings.TrimSuffix(a.Protected.Plain(path), separator), separator)
		reached := access.Depth == 0 || levels <= access.Depth
		switch {
		case access.Mode <= programs.List:
			// The kernel cannot hide names below a directory that may be listed.
			reached = !place.Console && (access.Depth == 0 || levels < access.Depth) && protect.IsDir(place.Path)
		case access.Mode == programs.Read:
			reached = reached && (!a.kernelEnforces || !place.Console && slices.Contains(a.roots, place.Path))
		}
		if reached && exists(place.Path) {
			a.checkProtected(place, access.Mode, a.actor+" "+access.Mode.String()+" all of "+path+", which holds "+place.Path)
		}
	}
	if approvals.Within(path, "/proc") && access.Mode == programs.Read && !a.kernelEnforces {
		a.checkProtected(protect.Place{Path: "/proc", Console: true}, access.Mode, a.actor+" reads all of "+path)
	}
	if access.Links && (!a.kernelEnforces || access.Mode.Changes()) && a.firstWalk(walkKey{path, access.Mode, access.Depth}) {
		a.walk(path, 0, func(link string, kind fs.FileMode, depth int) bool {
			if kind == fs.ModeSymlink {
				a.checkAccess(path, programs.Access{Path: link, Mode: access.Mode, Links: true, Tree: access.Depth != depth,
					Depth: max(access.Depth-depth, 0)})
			}
			return access.Depth == 0 || depth < access.Depth
		})
	}
}

// firstWalk reports whether a tree has not been walked in this way before, so that a cycle of links ends.
func (a *analysis) firstWalk(key walkKey) bool {
	if a.walked == nil {
		a.walked = map[walkKey]bool{}
	}
	seen := a.walked[key]
	a.walked[key] = true
	return !seen
}

// checkDestination checks where each file of a copy or a move ends up.
func (a *analysis) checkDestination(dir, to string, access programs.Access) {
	// A link that gets a new name could slip in between another command's check and its open.
	carriesLinks := access.Tree && !access.Links && !a.kernelEnforces
	if carriesLinks {
		a.checkCopiedLink(a.resolve(dir, programs.Access{Path: access.From, Mode: programs.Read, NoFollow: true}), to)
	}
	from := a.resolve(dir, programs.Access{Path: access.From, Mode: programs.Read})
	matters := exists(to) || a.mayHoldProtected(to)
	if !access.Tree || !matters && !carriesLinks {
		return
	}
	a.walk(from, 0, func(path string, kind fs.FileMode, _ int) bool {
		if kind == fs.ModeSymlink && carriesLinks {
			a.checkCopiedLink(path, to+path[len(from):])
		} else if kind == fs.ModeSymlink && access.Links && protect.IsDir(path) {
			a.markUnpredictable("so that it follows links into a directory that exists")
		}
		if matters {
			a.checkNewFile(to, path[len(from):])
		}
		return true
	})
}

func (a *analysis) checkCopiedLink(link, to string) {
	if target, err := os.Readlink(link); err == nil {
		a.checkNewLink(to, target)
	}
}

// checkNewLink requires the right to read what a new link points to.
func (a *analysis) checkNewLink(link, target string) {
	a.changesLinks = true
	actor := a.actor
	a.actor += " makes a link, " + link + ", that"
	path := protect.ResolveIn(filepath.Dir(link), target)
	a.needDirectory(path, a.directoryFor(path, programs.Read), programs.Read)
	a.actor = actor
}

// checkNewFile checks a file that is made below dir. It records no use, since that of dir is already recorded.
func (a *analysis) checkNewFile(dir, name string) {
	access := programs.Access{Path: dir + separator + name, Mode: programs.Create}
	path := a.resolve(dir, access)
	a.needChange(path, access)
	a.checkChange(path, access)
	a.needDirectory(path, a.directoryFor(path, access.Mode), access.Mode)
}

// checkFind judges what find does with the paths that it finds.
func (a *analysis) checkFind(c Command, s *programs.Search) {
	c.nested = true
	changes := false
	for _, action := range s.Actions {
		for _, root := range s.Roots {
			a.checkFindAction(c, action, root)
		}
		changes = changes || a.stage.Category > programs.Reading
	}
	if a.kernelEnforces && !changes {
		return
	}
	// find starts these commands itself, so they are checked only here, and each may change what the next one meets.
	a.kernelEnforces = false
	for _, root := range s.Roots {
		if !programs.IsUnknown(root) {
			resolved := a.resolve(c.Dir, programs.Access{Path: root, Mode: programs.Read, NoFollow: !s.FollowRoots})
			a.checkFindRoot(c, s, root, resolved, 0)
		}
	}
	if len(s.Actions) > 1 {
		a.checkLinkRace()
	}
}

// checkFindAction judges an action on a path below root that is not known yet, so that its needs do not depend on what is there now.
func (a *analysis) checkFindAction(c Command, action programs.Action, root string) {
	if known, _, _ := strings.Cut(root, programs.Unknown); known != root {
		root = filepath.Dir(known)
	}
	c.found = a.resolve(c.Dir, programs.Access{Path: root, Mode: programs.Read})
	if !protect.IsDir(c.found) && exists(c.found) {
		c.found = filepath.Dir(c.found)
	}
	if len(action.Command) == 0 {
		a.needChange(filepath.Join(c.found, "…"), programs.Access{Mode: programs.Remove})
		return
	}
	c.Args = action.With(programs.Unknown)
	a.checkCommand(c)
	a.actor = "find"
}

// checkLinkRace asks every time if the line changes links while other commands, which were checked earlier, still run.
func (a *analysis) checkLinkRace() {
	if a.changesLinks {
		a.addNeed(approvals.EachTime, "make or move links while other commands run", "a path could lead elsewhere between its check and its use")
	}
}

// checkFindRoot walks one of find's trees. Name is the path as find would print it.
func (a *analysis) checkFindRoot(c Command, s *programs.Search, name, resolved string, depth int) {
	info, err := os.Lstat(resolved)
	if err != nil || !a.checkFound(c, s, name, info.Mode().Type(), depth) || !info.IsDir() {
		return
	}
	a.checkFindInProtected(s, name, resolved, depth)
	a.walk(resolved, depth, func(path string, kind fs.FileMode, depth int) bool {
		spelling := strings.TrimSuffix(name, "/") + "/" + strings.TrimPrefix(path[len(resolved):], separator)
		if kind == fs.ModeSymlink && s.Links {
			// find skips a link back to a directory that it is in, but not one to a directory above its root.
			if target := protect.Resolve(path); exists(target) && (!approvals.Within(target, path) || !approvals.Within(resolved, target)) {
				a.checkFindRoot(c, s, spelling, target, depth)
				return false
			}
		}
		enters := a.checkFound(c, s, spelling, kind, depth)
		if enters && kind.IsDir() {
			a.checkFindInProtected(s, spelling, path, depth)
		}
		return enters
	})
}

// checkFindInProtected checks whether find would act inside a protected directory, which find enters although walk does not. It
// keeps the names in that directory out of the verdict.
func (a *analysis) checkFindInProtected(s *programs.Search, name, dir string, depth int) {
	place, closed := a.Protected.Find(dir)
	if !closed || a.mayRead(dir) {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		below := path[len(dir):]
		if err != nil || below == "" {
			return nil //nolint:nilerr // find cannot enter it either
		}
		actions, _ := s.Reached(name+filepath.ToSlash(below), entry.Type(), depth+strings.Count(below, separator))
		if len(actions) == 0 && a.countFiles(1) {
			return nil
		}
		mode := programs.Read
		if a.stage.Category > programs.Reading {
			mode = programs.Alter
		}
		a.checkProtected(place, mode, "find acts on files in "+place.Path+", unless that is left out with -prune")
		return fs.SkipAll
	})
}

// checkFound judges find's actions on one path, and reports whether find goes below that path.
func (a *analysis) checkFound(c Command, s *programs.Search, path string, kind fs.FileMode, depth int) bool {
	const maxDepth = 256 // Links can form a cycle.
	actions, pruned := s.Reached(path, kind, depth)
	for _, action := range actions {
		inner := c
		operand := path
		if action.InDir {
			dir, name := filepath.Split(path)
			inner.Dir = protect.ResolveIn(c.Dir, dir)
			operand = "./" + name
		}
		if len(action.Command) == 0 {
			a.checkDeleted(c.Dir, path)
			continue
		}
		inner.Args = action.With(operand)
		a.checkCommand(inner)
		a.actor = "find"
	}
	return !pruned && depth < maxDepth && (s.Depth == 0 || depth < s.Depth)
}

// checkDeleted checks a path that find -delete may remove. It does not ask about a file that later runs ungated: tests on age
// or size are not evaluated, so the file may well stay, and removing it runs nothing.
func (a *analysis) checkDeleted(dir, name string) {
	path := a.resolve(dir, programs.Access{Path: name, Mode: programs.Remove})
	if _, ungated := a.Protected.RunsUngated(path); !ungated {
		a.checkAccess(dir, programs.Access{Path: name, Mode: programs.Remove})
	} else {
		a.needChange(path, programs.Access{Mode: programs.Remove})
		a.needDirectory(path, a.directoryFor(path, programs.Remove), programs.Remove)
	}
}
