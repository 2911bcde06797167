package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/platform"
)

// An index holds a value for each of some plain paths. It finds a path by its last name, and compares files only if that
// name fits, so an ordinary path costs no system call.
type index[V any] struct {
	naming
	paths  []string
	values []V
	// byName holds positions in paths, and parents holds the directories above them. The key is the folded last name.
	byName  map[string][]int
	parents map[string][]string

	mu sync.Mutex
	// linked holds a position for each file with several hard links, as they were at listedAt.
	linked   map[fileID]int
	listedAt time.Time
}

func (x *index[V]) add(path string, value V) {
	if x.byName == nil {
		x.byName = map[string][]int{}
		x.parents = map[string][]string{}
	}
	name := fold(filepath.Base(path))
	x.byName[name] = append(x.byName[name], len(x.paths))
	x.paths = append(x.paths, path)
	x.values = append(x.values, value)
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		name := fold(filepath.Base(dir))
		if slices.Contains(x.parents[name], dir) {
			return
		}
		x.parents[name] = append(x.parents[name], dir)
	}
}

// holding returns the value of the earliest path that is, or holds, a plain path.
func (x *index[V]) holding(path string) (value V, ok bool) {
	first := len(x.paths)
	// macOS opens any file by its number under /.vol, so there no name tells what it is.
	numbered := x.system.Is(platform.MacOS) && strings.HasPrefix(fold(path), "/.vol/")
	for end := len(path); end > 0; {
		start := strings.LastIndexByte(path[:end], filepath.Separator) + 1
		for _, at := range x.byName[fold(path[start:end])] {
			if at < first && x.same(x.paths[at], path[:end]) {
				first = at
			}
		}
		for at := 0; numbered && at < first; at++ {
			if x.same(x.paths[at], path[:end]) {
				first = at
			}
		}
		end = start - 1
	}
	if first == len(x.paths) {
		return value, false
	}
	return x.values[first], true
}

// below returns the positions of the paths that lie strictly below a plain path.
func (x *index[V]) below(dir string) (found []int) {
	if x.system.Is(platform.MacOS) && x.Within(dir, filepath.Dir(dataVolume)) {
		dir = separator
	}
	for _, parent := range x.parents[fold(filepath.Base(dir))] {
		if !x.same(parent, dir) {
			continue
		}
		for at, path := range x.paths {
			if path != parent && approvals.Within(parent, path) {
				found = append(found, at)
			}
		}
	}
	return found
}

// A fileID is what all the names of one file have in common.
type fileID struct{ device, number uint64 }

// An identity describes a file. It is zero if the file does not exist.
type identity struct {
	id             fileID
	exists, isFile bool
	// hasOtherNames is true for a regular file with more than one hard link.
	hasOtherNames bool
	// changed is no earlier than the making of its last link, where the system records that.
	changed time.Time
}

// linkedTo returns the value of the path that is, or holds, another hard link to a file.
func (x *index[V]) linkedTo(file identity) (value V, ok bool) {
	// Package managers link thousands of files, so one listing serves for a moment, for the files that are older than it.
	// A file's times come from a coarser clock than ours.
	const maxAge, clockTick = time.Second, 20 * time.Millisecond
	if !file.hasOtherNames {
		return value, false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if time.Since(x.listedAt) > maxAge || file.changed.After(x.listedAt.Add(-clockTick)) && file.changed.Before(time.Now()) {
		x.listLinked()
	}
	if at, ok := x.linked[file.id]; ok {
		return x.values[at], true
	}
	return value, false
}

// listLinked looks at the files nearest the top of each path, since a browser's profile holds too many to look at all.
func (x *index[V]) listLinked() {
	const maxFiles = 512
	x.listedAt = time.Now()
	x.linked = map[fileID]int{}
	for at, top := range slices.Backward(x.paths) {
		queue := []string{top}
		for next := 0; next < min(len(queue), maxFiles); next++ {
			file := identify(queue[next])
			if file.hasOtherNames {
				x.linked[file.id] = at
			} else if file.exists && !file.isFile && len(queue) < maxFiles {
				entries, _ := os.ReadDir(queue[next])
				for _, entry := range entries {
					queue = append(queue, filepath.Join(queue[next], entry.Name()))
				}
			}
		}
	}
}
