package undo

// This file writes the files of an undo. Each file is replaced whole by a rename, and a path that is already as it should be is
// skipped, so an undo that was cut short is finished by asking for it again.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
)

// temporaryName is that of a file while it is being restored.
const temporaryName = ".mcpconsole-undo.tmp"

// A restorer changes files only through an [os.Root], so that no link can lead it out of a project.
type restorer struct {
	store *Store
	roots map[string]*os.Root
	// opened has the modes of the read-only directories that were made writable for a while.
	opened map[place]fs.FileMode
}

// A place is a path within a root.
type place struct {
	root *os.Root
	name string
}

func (p place) sibling(name string) place {
	return place{p.root, filepath.Join(filepath.Dir(p.name), name)}
}

// restore runs the steps. One that fails becomes impossible, with the cause.
func (s *Store) restore(steps []*step) {
	r := &restorer{store: s, roots: map[string]*os.Root{}, opened: map[place]fs.FileMode{}}
	run := func(st *step, applies bool, work func(*step, place) error) {
		if !st.acts() || !applies {
			return
		}
		at, err := r.placeOf(st)
		if err == nil {
			err = work(st, at)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			st.block(operator.Impossible, err.Error())
		}
	}
	// A file is moved back before the directory that it is in now is removed.
	for _, st := range steps {
		run(st, st.movedTo != nil, r.moveBack)
		if st.movedTo != nil && !st.acts() {
			st.movedTo.block(st.action, "it could not be moved back to "+shown(st.project, st.path))
		}
	}
	for _, st := range slices.Backward(steps) {
		now, target := st.current.kind, st.target().kind
		run(st, now != nothing && (target == nothing || (now == directory) != (target == directory)), r.remove)
	}
	for _, st := range steps {
		run(st, st.target().kind != nothing, r.put)
	}
	for at, mode := range r.opened {
		_ = at.root.Chmod(at.name, mode) // The directory may have been removed since.
	}
	for _, st := range slices.Backward(steps) {
		run(st, st.target().kind == directory, func(st *step, at place) error { return setAttributes(at, st.target()) })
	}
	for _, root := range r.roots {
		root.Close()
	}
}

// placeOf finds a path within its project or, if it lies in none, within the nearest directory above it that exists.
func (r *restorer) placeOf(st *step) (place, error) {
	base := st.project
	if base == st.path || !approvals.Within(base, st.path) || !exists(base) {
		for base = range ancestors(st.path) {
			if exists(base) {
				break
			}
		}
	}
	root := r.roots[base]
	if root == nil {
		var err error
		if root, err = os.OpenRoot(base); err != nil {
			return place{}, err
		}
		opened, _ := root.Stat(".")
		if named, _ := os.Lstat(base); !os.SameFile(opened, named) || protect.Resolve(base) != base {
			root.Close()
			return place{}, fmt.Errorf("the way to %s now leads through a link", shown("", base))
		}
		r.roots[base] = root
	}
	return place{root, relative(base, st.path)}, nil
}

var errChangedMeanwhile = errors.New("it changed while the undo ran")

// prepare checks that a path is still as the plan found it, and that its directory exists and can be written.
func (r *restorer) prepare(st *step, at place) error {
	info, err := at.root.Lstat(at.name)
	if err != nil && !isAbsent(err) {
		return err
	}
	now := entryOf(info)
	if now.kind == directory && st.target().kind == directory { // Moving a file back may have made it.
		st.current.kind = directory
	}
	if now.kind != st.current.kind || now.size != st.current.size || now.modified != st.current.modified {
		return errChangedMeanwhile
	}
	parent := place{at.root, filepath.Dir(at.name)}
	info, err = at.root.Lstat(parent.name)
	switch {
	case isAbsent(err):
		return at.root.MkdirAll(parent.name, 0o755)
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("its directory has become a " + string(entryOf(info).kind.fileType()))
	case info.Mode()&0o300 != 0o300 && at.root.Chmod(parent.name, info.Mode()|0o700) == nil:
		r.opened[parent] = info.Mode()
	}
	return nil
}

func (r *restorer) moveBack(st *step, at place) error {
	from := place{at.root, relative(at.root.Name(), st.movedTo.path)}
	if err := errors.Join(r.prepare(st.movedTo, from), r.prepare(st, at)); err != nil {
		return err
	}
	if err := at.root.Rename(from.name, at.name); err != nil {
		return err
	}
	st.current, st.movedTo.current = st.movedTo.current, entry{}
	return nil
}

func (r *restorer) remove(st *step, at place) (err error) {
	if err := r.prepare(st, at); err != nil {
		return err
	}
	if st.current.kind == directory {
		_ = at.root.Remove(filepath.Join(at.name, temporaryName)) // It is seldom there.
	}
	if st.withContents {
		err = at.root.RemoveAll(at.name)
	} else {
		err = at.root.Remove(at.name)
	}
	if err == nil && st.target().kind != nothing {
		st.current = entry{}
	}
	return err
}

func (r *restorer) put(st *step, at place) error {
	target := st.target()
	if err := r.prepare(st, at); err != nil {
		return err
	}
	switch {
	case target.kind == directory && st.current.kind == directory:
		return at.root.Chmod(at.name, fs.FileMode(target.mode)|0o700) // Its own mode is set once all in it is restored.
	case target.kind == directory:
		return at.root.Mkdir(at.name, 0o700)
	case st.current.sameContent(target):
		return setAttributes(at, target)
	}
	temporary := at.sibling(temporaryName)
	_ = at.root.Remove(temporary.name) // An undo that was killed may have left it.
	err := r.write(temporary, target)
	if err == nil {
		err = setAttributes(temporary, target)
	}
	if err == nil {
		err = r.prepare(st, at)
	}
	if err == nil {
		return at.root.Rename(temporary.name, at.name)
	}
	_ = at.root.Remove(temporary.name) // It may not have been made.
	return err
}

func (r *restorer) write(at place, e entry) error {
	if e.kind == link {
		return at.root.Symlink(e.content, at.name)
	}
	file, err := at.root.OpenFile(at.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(r.store.copyContent(file, e), file.Close())
}

func setAttributes(at place, e entry) error {
	_ = at.root.Lchown(at.name, int(e.user), int(e.group)) // Only root may give a file away, and Windows has no such owners.
	if e.kind == link {
		return nil
	}
	return at.root.Chmod(at.name, fs.FileMode(e.mode))
}
