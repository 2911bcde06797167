package judge

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// mostEffort bounds the directory entries and words that one verdict looks at.
const mostEffort = 250_000

type walkKey struct {
	path  string
	mode  programs.Mode
	depth int
}

// spend reports whether the inquiry may look at more things.
func (q *inquiry) spend(count int) bool {
	q.effort += count
	return q.effort <= mostEffort && !q.refused()
}

// visit is spend for the files of trees and archives, where running out asks and does not refuse.
func (q *inquiry) visit(count int) bool {
	q.visited += count
	return q.visited <= mostEffort && !q.refused()
}

// walk visits all that lies below a resolved directory, and goes through no link
// and into no protected place. Visit says whether to enter a directory.
func (q *inquiry) walk(dir string, depth int, visit func(path string, kind fs.FileMode, depth int) bool) {
	if _, closed := q.Protected.Find(dir); closed && !q.mayRead(dir) || !isDir(dir) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !q.visit(1) {
			q.need(approvals.EachTime, "run "+q.actor+" on more files than can be checked beforehand", "the tree is too large to check")
			return
		}
		path := filepath.Join(dir, entry.Name())
		if visit(path, entry.Type(), depth+1) && entry.IsDir() {
			q.walk(path, depth+1, visit)
		}
	}
}

// tree checks what a recursive access meets below a resolved path.
func (q *inquiry) tree(path string, a programs.Access) {
	for _, place := range q.Protected.Under(path) {
		levels := strings.Count(strings.TrimPrefix(place.Path, strings.TrimSuffix(path, separator)), separator)
		reached := a.Depth == 0 || levels <= a.Depth
		switch {
		case a.Mode <= programs.List:
			// The kernel cannot hide names below a directory that may be listed.
			reached = !place.Console && (a.Depth == 0 || levels < a.Depth) && isDir(place.Path)
		case a.Mode == programs.Read:
			reached = reached && !q.kernel
		}
		if reached && exists(place.Path) {
			q.protected(place, a.Mode, q.actor+" "+a.Mode.String()+" all of "+path+", which holds "+place.Path)
		}
	}
	if approvals.Within(path, "/proc") && a.Mode == programs.Read && !q.kernel {
		q.protected(protect.Place{Path: "/proc", Console: true}, a.Mode, q.actor+" reads all of "+path)
	}
	if a.Links && (!q.kernel || a.Mode.Changes()) && q.firstWalk(walkKey{path, a.Mode, a.Depth}) {
		q.walk(path, 0, func(link string, kind fs.FileMode, depth int) bool {
			if kind == fs.ModeSymlink {
				q.access(path, programs.Access{Path: link, Mode: a.Mode, Links: true, Tree: a.Depth != depth, Depth: max(a.Depth-depth, 0)})
			}
			return a.Depth == 0 || depth < a.Depth
		})
	}
}

func (q *inquiry) firstWalk(key walkKey) bool {
	if q.walked == nil {
		q.walked = map[walkKey]bool{}
	}
	seen := q.walked[key]
	q.walked[key] = true
	return !seen
}

// landing checks where each file of a copy or a move ends up.
func (q *inquiry) landing(dir, to string, a programs.Access) {
	// A link that gets a new name could slip in between another command's check and its open.
	carriesLinks := a.Tree && !a.Links && !q.kernel
	if carriesLinks {
		q.carried(q.resolve(dir, programs.Access{Path: a.From, Mode: programs.Read, NoFollow: true}), to)
	}
	from := q.resolve(dir, programs.Access{Path: a.From, Mode: programs.Read})
	matters := exists(to) || q.givesMeaning(to)
	if !a.Tree || !matters && !carriesLinks {
		return
	}
	q.walk(from, 0, func(path string, kind fs.FileMode, _ int) bool {
		if kind == fs.ModeSymlink && carriesLinks {
			q.carried(path, to+path[len(from):])
		} else if kind == fs.ModeSymlink && a.Links && isDir(path) {
			q.doubt("so that it follows links into a directory that exists")
		}
		if matters {
			q.arrives(to, path[len(from):])
		}
		return true
	})
}

func (q *inquiry) carried(link, to string) {
	if target, err := os.Readlink(link); err == nil {
		q.linksTo(to, target)
	}
}

func (q *inquiry) linksTo(link, target string) {
	q.relinks = true
	actor := q.actor
	q.actor += " makes a link, " + link + ", that"
	path := protect.ResolveIn(filepath.Dir(link), target)
	q.permit(path, q.directoryFor(path, programs.Read), programs.Read)
	q.actor = actor
}

// arrives checks a file that is made below a directory whose own use is already recorded.
func (q *inquiry) arrives(dir, name string) {
	a := programs.Access{Path: dir + separator + name, Mode: programs.Create}
	path := q.resolve(dir, a)
	q.change(path, a)
	q.permit(path, q.directoryFor(path, a.Mode), a.Mode)
}

// search judges what find does with the paths that it finds.
func (q *inquiry) search(c Command, s *programs.Search) {
	c.nested = true
	changes := false
	for _, action := range s.Actions {
		if len(action.Command) == 0 {
			q.noteChange(programs.Remove, "what it finds")
		} else {
			c.Args = action.With(programs.Unknown)
			q.command(c)
			q.actor = "find"
		}
		changes = changes || q.stage.Category > programs.Reading
	}
	if q.kernel && !changes {
		return
	}
	// One check must serve all of find's commands, of which each may change what the next meets.
	q.kernel = false
	for _, root := range s.Roots {
		if !programs.IsUnknown(root) {
			resolved := q.resolve(c.Dir, programs.Access{Path: root, Mode: programs.Read, NoFollow: !s.FollowRoots})
			q.searchFrom(c, s, root, resolved, 0)
		}
	}
	if len(s.Actions) > 1 {
		q.racing()
	}
}

// racing asks if links change while other commands, which were checked before, are under way.
func (q *inquiry) racing() {
	if q.relinks {
		q.need(approvals.EachTime, "make or move links while other commands run", "a path could lead elsewhere between its check and its use")
	}
}

// searchFrom goes through one tree, which find spells as name.
func (q *inquiry) searchFrom(c Command, s *programs.Search, name, resolved string, depth int) {
	info, err := os.Lstat(resolved)
	if err != nil || !q.found(c, s, name, info.Mode().Type(), depth) || !info.IsDir() {
		return
	}
	q.searchClosed(s, name, resolved, depth)
	q.walk(resolved, depth, func(path string, kind fs.FileMode, depth int) bool {
		spelling := strings.TrimSuffix(name, "/") + "/" + strings.TrimPrefix(path[len(resolved):], separator)
		if kind == fs.ModeSymlink && s.Links {
			// find skips a link back to a directory that it is in, but not one to a directory above its root.
			if target := protect.Resolve(path); exists(target) && (!approvals.Within(target, path) || !approvals.Within(resolved, target)) {
				q.searchFrom(c, s, spelling, target, depth)
				return false
			}
		}
		enters := q.found(c, s, spelling, kind, depth)
		if enters && kind.IsDir() {
			q.searchClosed(s, spelling, path, depth)
		}
		return enters
	})
}

// searchClosed covers a protected directory, which find enters although walk does not. No name in it gets into the verdict.
func (q *inquiry) searchClosed(s *programs.Search, name, dir string, depth int) {
	place, closed := q.Protected.Find(dir)
	if !closed || q.mayRead(dir) {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		below := path[len(dir):]
		if err != nil || below == "" {
			return nil //nolint:nilerr // find cannot enter it either
		}
		if actions, _ := s.Reached(name+filepath.ToSlash(below), entry.Type(), depth+strings.Count(below, separator)); len(actions) == 0 && q.visit(1) {
			return nil
		}
		mode := programs.Read
		if q.stage.Category > programs.Reading {
			mode = programs.Alter
		}
		q.protected(place, mode, "find acts on files in "+place.Path+", unless that is left out with -prune")
		return fs.SkipAll
	})
}

// found applies find's actions to one path, and reports whether find goes below it.
func (q *inquiry) found(c Command, s *programs.Search, path string, kind fs.FileMode, depth int) bool {
	const deepest = 256 // links can make a circle
	actions, pruned := s.Reached(path, kind, depth)
	for _, action := range actions {
		inner, operand := c, path
		if action.InDir {
			dir, name := filepath.Split(path)
			inner.Dir, operand = protect.ResolveIn(c.Dir, dir), "./"+name
		}
		if len(action.Command) == 0 {
			q.deleted(c.Dir, path)
			continue
		}
		inner.Args = action.With(operand)
		q.command(inner)
		q.actor = "find"
	}
	return !pruned && depth < deepest && (s.Depth == 0 || depth < s.Depth)
}

// deleted checks a path that find -delete may remove. Tests on age or size are
// not evaluated, so a file that runs ungated is no reason to ask: removing it runs nothing.
func (q *inquiry) deleted(dir, name string) {
	path := q.resolve(dir, programs.Access{Path: name, Mode: programs.Remove})
	if _, ungated := q.Protected.RunsUngated(path); !ungated {
		q.access(dir, programs.Access{Path: name, Mode: programs.Remove})
	} else {
		q.permit(path, q.directoryFor(path, programs.Remove), programs.Remove)
	}
}
