package hardlinks

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/approvals"
	"mcpconsole/engine/watch"
)

// A Separator remembers the directories that it has searched, until it is closed. The zero value is ready for concurrent use.
type Separator struct {
	mu     sync.Mutex
	closed bool
	used   map[string]*tree
}

// trees are shared by all separators, so that the sessions of one project search it once, and take one watch for each directory.
var trees struct {
	sync.Mutex
	byRoot map[string]*tree
}

// A tree is a directory with all that lies below it.
type tree struct {
	root  string
	users int // guarded by trees

	mu sync.Mutex
	// searched is the directory that root named at the last full search.
	searched fileID
	outside  []string
	watcher  *watch.Watcher
	// unwatched holds the change times of the directories that the kernel does not report on.
	unwatched map[string]time.Time
	failures  []Failure
}

type fileID [2]uint64

func idOf(stat *unix.Stat_t) fileID { return fileID{stat.Dev, stat.Ino} }

// A Failure is a file that still has a name outside.
type Failure struct {
	Path string
	Err  error
}

// Separate copies the files of a directory that also have a name outside it. Links that lie wholly inside it stay.
func (s *Separator) Separate(request Request) []Failure {
	var root unix.Stat_t
	if unix.Lstat(request.Dir, &root) != nil || root.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	t := s.use(request.Dir)
	defer t.release()
	t.mu.Lock()
	defer t.mu.Unlock()
	isCurrent := t.searched == idOf(&root) && slices.Equal(t.outside, request.Outside)
	if !isCurrent || t.mayHaveNewLinks(request.Named) {
		t.searched = idOf(&root)
		t.outside = request.Outside
		t.failures = replaceAll(t.searchAll())
	}
	return t.failures
}

// use returns the tree of a directory, which the caller releases.
func (s *Separator) use(dir string) *tree {
	s.mu.Lock()
	defer s.mu.Unlock()
	trees.Lock()
	defer trees.Unlock()
	if trees.byRoot == nil {
		trees.byRoot = map[string]*tree{}
	}
	if s.used == nil {
		s.used = map[string]*tree{}
	}
	if trees.byRoot[dir] == nil {
		trees.byRoot[dir] = &tree{root: dir}
	}
	t := trees.byRoot[dir]
	t.users++
	if s.used[dir] == nil && !s.closed {
		s.used[dir] = t
		t.users++
	}
	return t
}

// Close forgets the directories that no other separator uses.
func (s *Separator) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.used {
		t.release()
	}
	s.used = nil
	s.closed = true
}

func (t *tree) release() {
	trees.Lock()
	defer trees.Unlock()
	t.users--
	if t.users > 0 {
		return
	}
	delete(trees.byRoot, t.root)
	if t.watcher != nil {
		go t.watcher.Close() // The kernel takes milliseconds over that.
	}
}

// mayHaveNewLinks looks at what is new since the last search. Only a full search can tell where a file's other names are.
func (t *tree) mayHaveNewLinks(named []string) bool {
	paths := map[string]bool{}
	if t.watcher != nil && !t.watcher.Drain(func(path string) { paths[path] = true }) {
		return true
	}
	s := t.newSearch()
	for _, dir := range slices.Sorted(maps.Keys(t.unwatched)) {
		if changeTime(dir) != t.unwatched[dir] {
			s.readDirectory(dir)
		}
	}
	s.isDeep = true
	for path := range paths {
		s.visit(path)
	}
	for _, path := range named {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && approvals.Within(t.root, path) {
			s.visit(path)
		}
	}
	// A file that could not be copied is tried again by itself, so that it does not cost a full search each time.
	var failed []string
	for _, failure := range t.failures {
		failed = append(failed, failure.Path)
	}
	t.failures = replaceAll(failed)
	return slices.ContainsFunc(s.linkedOutside(), func(path string) bool { return !slices.Contains(failed, path) })
}

func (t *tree) searchAll() []string {
	if t.watcher == nil {
		t.watcher = watch.New(watch.NewEntries)
	} else {
		t.watcher.Drain(func(string) {})
	}
	t.unwatched = map[string]time.Time{}
	s := t.newSearch()
	s.isDeep = true
	s.visit(t.root)
	return s.linkedOutside()
}

// A search gathers the names of the files that have several.
type search struct {
	*tree
	// isDeep is false while directories that were searched earlier are passed over.
	isDeep bool
	seen   map[string]bool
	files  map[fileID]*linkedFile
}

type linkedFile struct {
	links int
	names []string
}

func (t *tree) newSearch() *search {
	return &search{tree: t, seen: map[string]bool{}, files: map[fileID]*linkedFile{}}
}

func (s *search) visit(path string) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Nlink < 2 && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return
	}
	if s.seen[path] || slices.Contains(s.outside, path) {
		return
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		if _, isKnown := s.unwatched[path]; s.isDeep || !isKnown {
			s.readDirectory(path)
		}
	case unix.S_IFREG:
		s.seen[path] = true
		id := idOf(&stat)
		if s.files[id] == nil {
			s.files[id] = &linkedFile{links: int(stat.Nlink)}
		}
		s.files[id].names = append(s.files[id].names, path)
	}
}

func (s *search) readDirectory(dir string) {
	s.seen[dir] = true
	delete(s.unwatched, dir)
	if changed := changeTime(dir); !changed.IsZero() && (s.watcher == nil || !s.watcher.Add(dir)) {
		if time.Since(changed) < 2*time.Second { // A file system's clock is coarse, so the next change may leave this time as it is.
			changed = time.Unix(0, 0)
		}
		s.unwatched[dir] = changed
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&^fs.ModeDir == 0 {
			s.visit(filepath.Join(dir, entry.Name()))
		}
	}
}

// changeTime returns the zero time for a path that is gone.
func changeTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

// linkedOutside lists the names of the files that have more than the search has found.
func (s *search) linkedOutside() (paths []string) {
	for _, file := range s.files {
		if len(file.names) < file.links {
			paths = append(paths, file.names...)
		}
	}
	slices.Sort(paths)
	return paths
}
