package undo

// This file finds the paths at which a tree's copy may be out of date. It reads no content and changes nothing.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
)

// maxFiles bounds the paths that one update takes in.
const maxFiles = 1_000_000

// A tooLargeError says that a tree would not leave the store room for anything else.
type tooLargeError struct{ what string }

func (e tooLargeError) Error() string { return e.what }

// A candidate is a path whose copy may be out of date.
type candidate struct {
	path string
	// seen is what the scan found there, without content.
	seen entry
	// uncovered is true if the path was out of sight before, so that finding it does not mean that a call has created it.
	uncovered bool
}

// A manner says how a scan treats the paths that it visits.
type manner struct {
	uncovered bool
	// reread is true if the file is known to have changed, whatever its status says.
	reread bool
	// shallow keeps the scan out of a directory.
	shallow bool
}

type scan struct {
	Settings
	ctx    context.Context
	reader *connection
	tree   *tree
	// rules are nil for a tree that holds everything.
	rules *ignoreRules
	// callsRun keeps a directory that has become ignored in the copy, since a running call may have changed it.
	callsRun bool
	// wanted, if set, selects the files to take in.
	wanted func(path string, seen entry) bool

	candidates []candidate
	// bytes is the size of their content. They are stored at once, so maxBytes leaves room for the changes of earlier calls.
	bytes, maxBytes int64
	// newLink is true if a file has got a second name.
	newLink bool
}

func (s *Store) newScan(ctx context.Context, t *tree) *scan {
	sc := &scan{Settings: s.options.Settings(), ctx: ctx, reader: s.reader, tree: t}
	sc.maxBytes = sc.MaxSize / 4 * 3
	if t.isHistory() { // Most of a history is in one file.
		sc.maxBytes = sc.MaxSize / 8
		sc.MaxFileSize = math.MaxInt64
	} else if t.root != "" {
		sc.rules = newIgnoreRules(t.root)
	}
	return sc
}

// stored returns the copy's entry for a path.
func (db *database) stored(tree int64, path string) (e entry, err error) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	err = db.row("SELECT entry FROM files WHERE tree = ? AND dir = ? AND name = ?", []any{tree, dir, name}, &e)
	return e, err
}

// storedWhere visits the entries that a condition selects.
func (db *database) storedWhere(from string, values []any, visit func(path string, e entry)) error {
	var dir, name string
	var e entry
	return db.each("SELECT dir, name, entry FROM "+from, values, []any{&dir, &name, &e}, func() { visit(filepath.Join(dir, name), e) })
}

func (c *connection) stored(tree int64, path string) (e entry, err error) {
	err = c.use(func(db *database) (err error) {
		e, err = db.stored(tree, path)
		return err
	})
	return e, err
}

// omittedBelow returns the entries below a directory whose content the copy lacks.
func (c *connection) omittedBelow(tree int64, dir string) (found map[string]entry, err error) {
	found = map[string]entry{}
	return found, c.use(func(db *database) error {
		const from = "files INDEXED BY files_omitted WHERE omitted != 0 AND " + belowSQL
		return db.storedWhere(from, below(tree, dir), func(path string, e entry) { found[path] = e })
	})
}

// visitChanged visits the paths that the watcher has reported, and those that the caller wants to be sure of.
func (sc *scan) visitChanged(changed map[string]bool, recheck []Path) error {
	paths := maps.Clone(changed)
	for path := range sc.tree.linked {
		paths[path] = changed[path]
	}
	for _, p := range recheck {
		if p.Loses && approvals.Within(sc.tree.root, p.Path) {
			paths[p.Path] = changed[p.Path]
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(changed)), decidesWhatIsIgnored) {
		omitted, err := sc.reader.omittedBelow(sc.tree.id, sc.tree.root)
		if err != nil {
			return err
		}
		for path := range omitted {
			paths[path] = changed[path]
		}
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if hasAncestorIn(paths, path) {
			continue
		}
		// An event may still come from a directory that has moved away, or that has become ignored.
		parent, err := sc.reader.stored(sc.tree.id, filepath.Dir(path))
		if err == nil && (path == sc.tree.root || parent.kind == directory && parent.omitted == held) {
			err = sc.visitPath(path, manner{reread: paths[path]})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (sc *scan) visitNamed(paths []Path, uncovered bool) error {
	for _, p := range paths {
		if err := sc.visitPath(p.Path, manner{uncovered: uncovered, shallow: p.Extent == Itself}); err != nil {
			return err
		}
	}
	return nil
}

func (sc *scan) visitPath(path string, how manner) error {
	old, err := sc.reader.stored(sc.tree.id, path)
	if err != nil {
		return err
	}
	return sc.visit(path, old, how)
}

func (sc *scan) visit(path string, old entry, how manner) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrPermission), sc.isTransient(path):
		return nil
	case err != nil && !isAbsent(err):
		return err
	}
	seen := sc.describe(path, info)
	if seen.kind == directory {
		return sc.visitDirectory(path, old, seen, how)
	}
	if seen.kind == regular && detailsOf(info).links > 1 && sc.tree.watcher != nil {
		sc.newLink = sc.newLink || !sc.tree.linked[path]
		sc.tree.linked[path] = true
	} else {
		delete(sc.tree.linked, path)
	}
	fitsNow := old.omitted == tooLarge && seen.omitted == held
	if seen.kind == old.kind && seen.status == old.status && !fitsNow && (!how.reread || seen.kind == nothing) {
		return nil
	}
	return sc.add(candidate{path, seen, how.uncovered})
}

// isTransient reports a file that must never be brought back: one of git's locks, or what an undo left half written.
func (sc *scan) isTransient(path string) bool {
	return strings.HasSuffix(path, separator+temporaryName) || strings.HasSuffix(path, ".lock") && sc.tree.gitDirOf(path) != ""
}

func (sc *scan) visitDirectory(dir string, old, seen entry, how manner) error {
	if err := sc.ctx.Err(); err != nil {
		return context.Cause(sc.ctx)
	}
	wasHeld := old.kind == directory && old.omitted == held
	if seen.omitted == held && (!wasHeld || !sc.callsRun) {
		seen.omitted = sc.omission(dir)
	}
	var names []string
	if seen.omitted == held && !how.shallow {
		sc.tree.watch(dir)
		var err error
		if names, err = namesIn(dir); errors.Is(err, fs.ErrPermission) {
			seen.omitted = unreadable
		} else if err != nil && !isAbsent(err) {
			return err
		}
	}
	// The order lets a later scan reach every stored path, and know what is uncovered, if only some candidates get stored.
	self := candidate{dir, seen, how.uncovered}
	if old.kind != directory {
		sc.candidates = append(sc.candidates, self)
	}
	if seen.omitted == held && !how.shallow {
		if err := sc.visitEntries(dir, names, how.uncovered || old.kind == directory && !wasHeld); err != nil {
			return err
		}
	}
	if old.kind == directory && old != seen {
		sc.candidates = append(sc.candidates, self)
	}
	return nil
}

func namesIn(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, openToRead, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (sc *scan) visitEntries(dir string, names []string, uncovered bool) error {
	stored := map[string]entry{}
	err := sc.reader.use(func(db *database) error {
		return db.storedWhere("files WHERE tree = ? AND dir = ?", []any{sc.tree.id, dir}, func(path string, e entry) { stored[path] = e })
	})
	for at := 0; err == nil && at < len(names); at++ {
		path := filepath.Join(dir, names[at])
		err = sc.visit(path, stored[path], manner{uncovered: uncovered})
		delete(stored, path)
	}
	for path := range stored {
		err = errors.Join(err, sc.add(candidate{path: path}))
	}
	return err
}

// omission says why a directory of a project is left out, if it is.
func (sc *scan) omission(dir string) omission {
	gitDir := sc.tree.gitDirOf(dir)
	switch {
	case sc.rules == nil || dir == sc.tree.root:
	case gitDir != "" && holdsHistory(gitDir, dir):
		return history
	case gitDir == "" && sc.rules.matches(dir, true) && !sc.holdsUngated(dir) && !sc.rules.trackedAround(dir).anyIn(dir):
		return ignored
	}
	return held
}

// holdsUngated reports a directory such as .vscode or .husky, whose files run later with nobody asked. A change there must be seen.
func (sc *scan) holdsUngated(dir string) bool {
	_, runs := sc.Protected.RunsUngated(dir)
	return runs || sc.Protected.HoldsUngatedNames(dir) || len(sc.Protected.UngatedUnder(dir)) > 0
}

func (sc *scan) add(c candidate) error {
	if sc.wanted != nil && !sc.wanted(c.path, c.seen) {
		return nil
	}
	sc.candidates = append(sc.candidates, c)
	if c.seen.omitted == held {
		sc.bytes += c.seen.size
	}
	if sc.bytes > sc.maxBytes {
		return tooLargeError{"its files take more than three quarters of undo.max_size"}
	}
	if len(sc.candidates) > maxFiles {
		return tooLargeError{fmt.Sprintf("it has more than %d files", maxFiles)}
	}
	return nil
}
