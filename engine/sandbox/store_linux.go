package sandbox

// This file keeps the private home and the caches of each project on disk:
//
//	~/.cache/mcpconsole/sandbox/PROJECT/used       locked, shared, by each sandbox of the project; its time is that of the last use
//	                                   /writable   the directories that its programs could change, each ended by a NUL
//	                                   /home       the private home
//	                                   /caches-N   the layers of the caches, for one sandbox at a time

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/tempdir"
)

const (
	usedFile     = "used"
	writableFile = "writable"
	// maxIdle is how long the files of a project are kept after its last sandbox.
	maxIdle = 30 * 24 * time.Hour
)

// A store is where one sandbox keeps its private files.
type store struct {
	// layers holds the directories of all projects, and dir is this one's. Without a project, dir lies in the scratch directory.
	layers, dir string
	slot, tmp   string
	locks       []*flock.Flock
	writable    []string
}

func layersDirectory(env environment) string {
	if dir := env.expand("$XDG_CACHE_HOME/mcpconsole/sandbox"); dir != "" {
		return protect.Resolve(dir)
	}
	return ""
}

// nameFor returns a file name that stands for a path.
func nameFor(path string) string {
	digest := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%.40s-%x", strings.TrimPrefix(filepath.Base(path), "."), digest[:8])
}

func openStore(options Options) (*store, error) {
	s := &store{layers: layersDirectory(options.Environ), tmp: TmpIn(options.Scratch)}
	if err := errors.Join(os.MkdirAll(s.tmp, 0o700), os.MkdirAll(cmp.Or(options.Home, s.tmp), 0o700)); err != nil {
		return nil, err
	}
	if options.Project != "" && s.layers != "" && s.claim(filepath.Join(s.layers, nameFor(options.Project))) == nil {
		s.noteWritable([]string{options.Project})
		return s, nil
	}
	s.close()
	return s, s.claim(filepath.Join(options.Scratch, "layers"))
}

// claim takes a project's directory into use, with the first set of layers that no other sandbox has. Two overlays must not share one.
func (s *store) claim(dir string) error {
	s.dir = dir
	used := flock.New(filepath.Join(dir, usedFile))
	s.locks = append(s.locks, used)
	// The second round mends what a removal has undone while this one waited for the lock.
	for range 2 {
		if err := errors.Join(used.Close(), os.MkdirAll(dir, 0o700), used.RLock()); err != nil {
			return err
		}
	}
	s.touch()
	for number := 1; ; number++ {
		s.slot = filepath.Join(dir, "caches-"+strconv.Itoa(number))
		lock := flock.New(s.slot + ".lock")
		if free, err := lock.TryLock(); err != nil {
			return err
		} else if free {
			s.locks = append(s.locks, lock)
			return nil
		}
	}
}

func (s *store) touch() { _ = os.Chtimes(filepath.Join(s.dir, usedFile), time.Time{}, time.Now()) }

func (s *store) close() {
	if len(s.locks) > 0 {
		s.touch()
	}
	for _, lock := range s.locks {
		_ = lock.Close()
	}
	s.locks = nil
}

// private returns a private directory. If it cannot be made, the sandbox goes without.
func (s *store) private(name string) string {
	dir := filepath.Join(s.dir, name)
	_ = os.MkdirAll(dir, 0o700)
	return dir
}

// noteWritable records directories that a program is about to be able to change.
func (s *store) noteWritable(dirs []string) {
	for _, dir := range dirs {
		if approvals.WithinAny(s.writable, dir) {
			continue
		}
		s.writable = append(s.writable, dir)
		path := filepath.Join(s.dir, writableFile)
		if slices.Contains(readPaths(path), dir) {
			continue
		}
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			_, _ = file.WriteString(dir + "\x00")
			file.Close()
		}
	}
}

func readPaths(file string) []string {
	text, _ := os.ReadFile(file)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

// everWritable lists the directories that a sandbox of any project could change.
func (s *store) everWritable() []string {
	dirs := slices.Clone(s.writable)
	projects, _ := os.ReadDir(s.layers)
	for _, project := range projects {
		dirs = append(dirs, readPaths(filepath.Join(s.layers, project.Name(), writableFile))...)
	}
	return dirs
}

// RemoveUnused removes the private homes and caches of the projects that have had no sandbox for a month. Environ is the user's.
func RemoveUnused(environ []string) {
	layers := layersDirectory(environ)
	projects, _ := os.ReadDir(layers)
	for _, project := range projects {
		dir := filepath.Join(layers, project.Name())
		used := flock.New(filepath.Join(dir, usedFile))
		if info, err := os.Lstat(used.Path()); err != nil || !project.IsDir() || time.Since(info.ModTime()) < maxIdle {
			continue
		}
		if free, _ := used.TryLock(); free {
			// The file that says how old they are goes last, so that the next host finishes a removal that was cut short.
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if entry.Name() != usedFile {
					_ = tempdir.RemoveAll(filepath.Join(dir, entry.Name()))
				}
			}
			_ = os.RemoveAll(dir)
			_ = used.Close()
		}
	}
}
