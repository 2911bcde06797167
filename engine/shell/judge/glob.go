package judge

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// ReadDir lists a directory for a glob. A denial goes to denied, and nothing matches.
func (c *Checker) ReadDir(path string, denied func(error)) ([]fs.DirEntry, error) {
	q := c.inquire()
	return q.readDir(path, func() {
		if err := c.denial(q); err != nil {
			denied(err)
		}
	})
}

// readDir serves the expansion of globs, which also "reads" each step of a path merely to see that it is there.
func (q *inquiry) readDir(path string, checked func()) ([]fs.DirEntry, error) {
	if programs.IsUnknown(path) {
		return nil, fs.ErrNotExist
	}
	resolved := protect.Resolve(path)
	check := func() {
		q.listedByGlob(resolved)
		checked()
	}
	_, closed := q.Protected.Find(resolved)
	switch {
	case q.mayRead(resolved):
		check()
		return q.entries(resolved)
	case !closed && q.mayRead(filepath.Clean(path)):
		// A link leads out. */*.go asks only if it matches something there, and until that is granted it matches nothing.
		if !q.final {
			q.peeked = append(q.peeked, resolved)
			return q.entries(resolved)
		} else if !q.mayRead(protect.ResolveParent(path)) {
			return nil, fs.ErrNotExist
		} else if !isDir(resolved) {
			return nil, syscall.ENOTDIR
		}
		return nil, nil
	case q.leadsToPermitted(resolved), q.mayRead(filepath.Dir(path)) && isDir(resolved):
		return []fs.DirEntry{tripwire{sprung: check}}, nil
	}
	check()
	return nil, nil
}

func (q *inquiry) listedByGlob(dir string) {
	q.actor = "a glob"
	q.permit(dir, q.directoryFor(dir, programs.List), programs.List)
}

func (q *inquiry) entries(dir string) ([]fs.DirEntry, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	entries, _ := os.ReadDir(dir) // As in bash, what cannot be listed matches nothing.
	if !q.spend(len(entries)) {
		return nil, nil
	}
	return entries, nil
}

// veiled asks for the directory of a match that lies beyond a link, and keeps its name out of the verdict.
func (s *shell) veiled(field string) string {
	if len(s.peeked) == 0 {
		return field
	}
	dir, name := filepath.Split(field)
	if name == "" {
		dir, _ = filepath.Split(filepath.Clean(field))
	}
	parent := protect.ResolveIn(s.dir, dir)
	for _, outside := range s.peeked {
		if approvals.Within(outside, parent) {
			s.listedByGlob(outside)
			return filepath.Join(outside, programs.Unknown)
		}
	}
	return field
}

// A tripwire stands for the entries of a directory that may be passed through, but not listed.
type tripwire struct {
	fs.DirEntry
	sprung func()
}

// Name matches no pattern.
func (t tripwire) Name() string {
	t.sprung()
	return "/"
}

func (tripwire) Type() fs.FileMode { return 0 }
