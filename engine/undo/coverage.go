package undo

// This file works out what a checkpoint has to hold beyond its projects, and what it cannot hold.

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
)

// A Gap is a file or a directory that a checkpoint does not hold.
type Gap struct {
	Path string
	// Why follows the path, and a comma.
	Why string
}

// Coverage says what an undo could not bring back after a call.
type Coverage struct {
	// Lost is what the call is known to delete or overwrite.
	Lost []Gap
	// Exposed is what else the call may change.
	Exposed []Gap
}

// Survey says what a checkpoint for a call would lack. An error says why none could be taken.
func (s *Store) Survey(ctx context.Context, reach Reach) (Coverage, error) {
	if !s.options.Settings().Enabled {
		return Coverage{}, ErrDisabled
	}
	reach = reach.atWorkTrees()
	trees, err := s.updateProjects(ctx, reach)
	if err != nil {
		return Coverage{}, err
	}
	sv := s.newSurvey(trees)
	_, lost, err := sv.cover(ctx, reach.Paths)
	coverage := Coverage{Lost: lost, Exposed: sv.exposed}
	for at := 0; err == nil && reach.Unbounded && at < len(trees); at++ {
		var omitted map[string]entry
		omitted, err = s.reader.omittedBelow(sv.ids[trees[at]], trees[at].root)
		for path, e := range omitted {
			if !slices.ContainsFunc(trees, func(t *tree) bool { return t.root == path }) && (e.omitted != history || reach.History) {
				coverage.Exposed = append(coverage.Exposed, Gap{path, e.omitted.String()})
			}
		}
	}
	slices.SortFunc(coverage.Exposed, func(a, b Gap) int {
		return cmp.Or(strings.Count(a.Path, separator)-strings.Count(b.Path, separator), strings.Compare(a.Path, b.Path))
	})
	coverage.Exposed = slices.Compact(coverage.Exposed)
	return coverage, err
}

func (r Reach) atWorkTrees() Reach {
	r.Paths = slices.Clone(r.Paths)
	for at, p := range r.Paths {
		r.Paths[at] = p.atWorkTree(r.Projects)
	}
	return r
}

// A survey looks up named paths in the copies of a call's projects, which are up to date.
type survey struct {
	store *Store
	trees []*tree
	ids   map[*tree]int64
	// omissions remembers, for each directory that has been looked up, why the copy lacks it or a directory above it.
	omissions map[string]omission
	// beyond are the paths that have to be held apart from the projects.
	beyond map[string]Path
	// staysInside is true if all that the call names lies in its projects, so that a file which it moves can be moved back.
	staysInside   bool
	lost, exposed []Gap
	// moved are the files that the call moves although they are not held. Whatever it deletes afterwards may be one of them.
	moved []Gap
	// smallFiles counts those in the ignored directories that are held only because they are small.
	smallFiles int
}

func (s *Store) newSurvey(trees []*tree) *survey {
	sv := &survey{store: s, trees: trees, ids: map[*tree]int64{}}
	for _, t := range trees {
		t.lock <- struct{}{}
		sv.ids[t] = t.id
		t.release()
	}
	return sv
}

// cover returns the paths that have to be held apart from the projects, and what the call would lose all the same.
func (sv *survey) cover(ctx context.Context, paths []Path) (beyond []Path, lost []Gap, err error) {
	sv.omissions = map[string]omission{}
	sv.beyond = map[string]Path{}
	sv.lost, sv.exposed = nil, nil
	sv.smallFiles = 0
	sv.staysInside = !slices.ContainsFunc(paths, func(p Path) bool { return treeHolding(sv.trees, p.Path) == nil })
	for _, p := range paths {
		if err := sv.place(p); err != nil {
			return nil, nil, err
		}
	}
	if slices.ContainsFunc(paths, func(p Path) bool { return p.Loses && p.Extent == AllBelow }) {
		sv.lost = append(sv.lost, sv.moved...)
	}
	deep := maps.Clone(sv.beyond)
	maps.DeleteFunc(deep, func(_ string, p Path) bool { return p.Extent == Itself })
	// One scan serves all, because the store's limits apply to them together.
	sc := sv.store.newScan(ctx, newTree("", 0))
	for _, path := range slices.Sorted(maps.Keys(sv.beyond)) {
		p := sv.beyond[path]
		if hasAncestorIn(deep, path) && !p.Loses {
			continue
		}
		fits, err := sv.measure(sc, p)
		if err != nil {
			return nil, nil, err
		}
		if !fits {
			delete(deep, path)
		} else if !hasAncestorIn(deep, path) {
			beyond = append(beyond, p)
		}
	}
	slices.SortFunc(sv.lost, func(a, b Gap) int { return strings.Compare(a.Path, b.Path) })
	return beyond, slices.Compact(sv.lost), nil
}

// measure reports whether the store has room for a path, and notes what it would lose there.
func (sv *survey) measure(sc *scan, p Path) (fits bool, err error) {
	count, bytes := len(sc.candidates), sc.bytes
	err = sc.visitNamed([]Path{p}, true)
	if _, tooLarge := errors.AsType[tooLargeError](err); tooLarge {
		sc.candidates, sc.bytes = sc.candidates[:count], bytes
		sv.lose(p, p.Path, "more than a checkpoint holds")
		return false, nil
	}
	for _, c := range sc.candidates[count:] {
		if c.seen.omitted != held {
			sv.lose(p, c.path, c.seen.omitted.String())
		}
	}
	return true, err
}

func (sv *survey) lose(by Path, path, why string) {
	if by.Loses {
		sv.lost = append(sv.lost, Gap{path, why})
	} else {
		sv.exposed = append(sv.exposed, Gap{path, why})
	}
}

// place finds out how one named path is held.
func (sv *survey) place(p Path) error {
	t := treeHolding(sv.trees, p.Path)
	if t == nil {
		sv.addBeyond(p, "outside the project")
		return nil
	}
	omitted, err := sv.omissionAt(t, p.Path)
	if err != nil {
		return err
	}
	movable := !p.Loses && p.Extent == AllBelow && sv.staysInside
	if omitted != held {
		if omitted == tooLarge && movable {
			sv.moved = append(sv.moved, Gap{p.Path, omitted.String()})
		} else {
			sv.addBeyond(p, omitted.String())
		}
		return nil
	}
	if p.Extent == Itself || p.Extent == GitState {
		return nil
	}
	inside, err := sv.store.reader.omittedBelow(sv.ids[t], p.Path)
	rules := newIgnoreRules(t.root)
	for _, path := range slices.Sorted(maps.Keys(inside)) {
		switch e := inside[path]; {
		case e.omitted == ignored && (p.Extent == AllBelow || p.Extent == UntrackedAndIgnored),
			e.omitted == history && p.Extent == AllBelow && p.Path != t.root:
			sv.addBeyond(Path{Path: path, Extent: AllBelow, Loses: p.Loses}, "")
		case e.omitted == ignored && (p.Extent == Tracked || p.Extent == SomeBelow) && sv.isSmall(path):
			// An archive, or another branch, can have files in a directory that is ignored here.
			sv.addBeyond(Path{Path: path, Extent: SomeBelow}, "")
		case e.omitted == ignored && p.Extent == SomeBelow:
			sv.lose(p, path, e.omitted.String())
		case e.omitted == ignored, e.omitted == history, !isAtStake(p.Extent, rules, path, e):
		case movable:
			sv.moved = append(sv.moved, Gap{path, e.omitted.String()})
		default:
			sv.lose(p, path, e.omitted.String())
		}
	}
	return err
}

// isSmall reports whether holding an ignored directory for one call would take no time that anybody notices.
func (sv *survey) isSmall(dir string) bool {
	const maxFilesEach, maxFilesInAll, maxBytes = 300, 1500, 8 << 20
	if strings.Contains(usuallyIgnored, "\n"+filepath.Base(dir)+"/") {
		return false
	}
	files, bytes := 0, int64(0)
	err := filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := d.Info(); err == nil {
			files++
			bytes += info.Size()
		}
		if files > maxFilesEach || sv.smallFiles+files > maxFilesInAll || bytes > maxBytes {
			return tooLargeError{"it is not small"}
		}
		return nil
	})
	if err == nil {
		sv.smallFiles += files
	}
	return err == nil
}

// omissionAt says why the copy of a project lacks a path, or a directory above it.
func (sv *survey) omissionAt(t *tree, path string) (omitted omission, err error) {
	if known, found := sv.omissions[path]; found || !approvals.Within(t.root, path) {
		return known, nil
	}
	for parent := range ancestors(path) {
		if omitted, err = sv.omissionAt(t, parent); err != nil || omitted != held {
			return omitted, err
		}
		break
	}
	e, err := sv.store.reader.stored(sv.ids[t], path)
	sv.omissions[path] = e.omitted
	return e.omitted, err
}

// isAtStake reports whether a command would destroy a file that lies below its path.
func isAtStake(extent Extent, rules *ignoreRules, path string, e entry) bool {
	if extent < GitState {
		return true
	}
	tracked := rules.trackedAround(path)
	file := tracked.from(path)
	switch {
	case gitDirOf(path) != "":
		return false
	case tracked.unknown:
		return true
	case file.path == path: // git has a copy of a file that has not been edited.
		return (file.size != e.size || file.modified != e.modified) && extent == Tracked
	}
	return extent == UntrackedAndIgnored || extent == Untracked && !rules.matches(path, e.kind == directory)
}

// addBeyond notes a path that no project holds. Why says so, for a git command, whose files are held only as part of a project.
func (sv *survey) addBeyond(p Path, why string) {
	if p.Extent >= GitState {
		sv.lose(p, p.Path, why)
		return
	}
	info, err := os.Lstat(p.Path)
	if err != nil { // The call may create the directories above it too.
		for dir := range ancestors(p.Path) {
			if exists(dir) {
				break
			}
			p.Path = dir
		}
	} else if entryOf(info).kind == nothing {
		return
	}
	if err != nil || !info.IsDir() || p.Extent != Itself {
		p.Loses = p.Loses && p.Extent != SomeBelow
		p.Extent = AllBelow
	}
	known := sv.beyond[p.Path]
	sv.beyond[p.Path] = Path{Path: p.Path, Extent: max(p.Extent, known.Extent), Loses: p.Loses || known.Loses}
}
