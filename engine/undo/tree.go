package undo

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/watch"
)

const (
	// maxTrees bounds the watchers of one process, since a user has only so many.
	maxTrees = 24
	// idleTime is how long a project goes unused before it is no longer watched, and its copy may make room for others.
	idleTime = time.Hour
)

// A tree is the store's copy of a directory, or of the paths outside such copies that one call names. The copy itself is in the
// database. This is what one process knows of how to bring it up to date.
type tree struct {
	// A project has a root, and the named paths of a call have that call.
	root string
	call record.ID
	// gitDir is set if the root is a git directory, as that of a linked work tree is, or is the directory of git's objects in one.
	gitDir string
	used   time.Time // guarded by Store.mu

	// lock is held for an update, and guards the rest.
	lock  chan struct{}
	id    int64
	named []Path
	// watcher is nil unless it has watched every directory since before the copy was last brought up to date.
	watcher *watch.Watcher
	// unwatched is true if the tree cannot be watched, or is no longer.
	unwatched bool
	rootInode int64
	// linked are the files with several names. Changing one through another name causes no event.
	linked map[string]bool
	// scanTime is how long it took to look at every file.
	scanTime time.Duration
	refusal  refusal
}

// A refusal remembers for a while that a tree is too large, so that each call does not find that out again.
type refusal struct {
	err    error
	limits config.Undo
	until  time.Time
}

func newTree(root string, call record.ID) *tree {
	return &tree{root: root, call: call, unwatched: call != 0, lock: make(chan struct{}, 1)}
}

func (t *tree) acquire(ctx context.Context) error {
	select {
	case t.lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *tree) release() { <-t.lock }

func (t *tree) gitDirOf(path string) string {
	if approvals.Within(t.gitDir, path) {
		return t.gitDir
	}
	return gitDirOf(path)
}

// isHistory reports whether the tree is that of a repository's objects.
func (t *tree) isHistory() bool { return t.gitDir != "" && t.gitDir != t.root }

func (t *tree) stopWatching() {
	if t.watcher != nil {
		t.watcher.Close()
	}
	t.watcher = nil
}

func (t *tree) close() {
	t.lock <- struct{}{}
	defer t.release()
	t.stopWatching()
	t.unwatched = true
}

// changedPaths returns the paths that have changed since the last update. If it cannot know them all, complete is false.
func (t *tree) changedPaths() (paths map[string]bool, complete bool) {
	if t.watcher == nil || t.rootInode != inodeOf(t.root) {
		return nil, false
	}
	paths = map[string]bool{}
	return paths, t.watcher.Drain(func(path string) { paths[path] = true })
}

// startAfresh prepares to look at every file.
func (t *tree) startAfresh() {
	t.stopWatching()
	t.linked = map[string]bool{}
	t.rootInode = inodeOf(t.root)
	if !t.unwatched && t.rootInode != 0 {
		t.watcher = watch.New(watch.AllChanges)
	}
}

// watch must be called before a directory is listed, so that no change falls between the two.
func (t *tree) watch(dir string) {
	if t.watcher != nil && !t.watcher.Add(dir) {
		t.stopWatching()
		t.unwatched = true
	}
}

func inodeOf(path string) int64 {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return detailsOf(info).inode
}

// treeAt returns the tree of a directory, and notes that it is in use.
func (s *Store) treeAt(root string) *tree {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.trees[root]
	if t == nil {
		if len(s.trees) >= maxTrees {
			s.forget(slices.MinFunc(slices.Collect(maps.Values(s.trees)), func(a, b *tree) int { return a.used.Compare(b.used) }))
		}
		t = newTree(root, 0)
		if isGitDir(root) {
			t.gitDir = root
		} else if parent := filepath.Dir(root); filepath.Base(root) == "objects" && (isGitDir(parent) || gitDirOf(parent) == parent) {
			t.gitDir = parent
		}
		s.trees[root] = t
	}
	t.used = time.Now()
	return t
}

// forget stops watching a tree. A call that still uses it looks at every file. The caller holds s.mu.
func (s *Store) forget(t *tree) {
	delete(s.trees, t.root)
	go t.close()
}

func (s *Store) closeIdleTrees() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.trees {
		if time.Since(t.used) > idleTime {
			s.forget(t)
		}
	}
}

// updateProjects brings the copies of a call's projects up to date, with those of their git directories, and returns their trees.
func (s *Store) updateProjects(ctx context.Context, reach Reach) (trees []*tree, err error) {
	roots := slices.Clone(reach.Projects)
	var gitDirs []string
	for _, project := range reach.Projects {
		if dir := findRepository(project).commonDir; dir != "" && !slices.Contains(gitDirs, dir) {
			gitDirs = append(gitDirs, dir)
		}
	}
	roots = append(roots, gitDirs...)
	slices.Sort(roots)
	for _, root := range roots {
		if treeHolding(trees, root) == nil {
			t := s.treeAt(root)
			trees = append(trees, t)
			err = errors.Join(err, s.update(ctx, t, request{recheck: reach.Paths}))
		}
	}
	for at := 0; reach.History && err == nil && at < len(gitDirs); at++ {
		if t := s.treeAt(filepath.Join(gitDirs[at], "objects")); s.update(ctx, t, request{}) == nil { // Without it, the coverage says so.
			trees = append(trees, t)
		}
	}
	return trees, err
}

func treeHolding(trees []*tree, path string) *tree {
	for _, t := range trees {
		if approvals.Within(t.root, path) {
			return t
		}
	}
	return nil
}
