package protect

import (
	"os"
	"path/filepath"
	"strings"
)

const separator = string(filepath.Separator)

// Resolve returns the file that opening or creating an absolute path would
// reach. Unlike [filepath.EvalSymlinks] it follows dangling links and keeps a
// tail that does not exist yet. The path must not have been cleaned, since ".."
// after a link leaves the link's target.
func Resolve(path string) string {
	root := filepath.VolumeName(path) + separator
	return ResolveIn(root, path[len(root)-1:])
}

// ResolveIn is [Resolve] for a path that may be relative to dir, which is already resolved.
func ResolveIn(dir, path string) string {
	return Follow(dir, path, nil)
}

// Follow is [ResolveIn], and also calls visit, if that is not nil, with each path on the way.
func Follow(dir, path string, visit func(step string)) string {
	const maxLinks, maxPath = 64, 4096 // more than any kernel follows
	links := 0
	dir, rest := startOf(dir, path)
	for rest != "" {
		if len(dir) > maxPath {
			return filepath.Join(dir, rest)
		}
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		if name == "" || name == "." {
			continue
		}
		if name == ".." && strings.HasPrefix(dir, "/proc/") {
			return "/proc/self/root" // The path may have come through a link, so it could lead anywhere.
		}
		next := filepath.Join(dir, name)
		if visit != nil {
			visit(next)
		}
		// What a link under /proc points to depends on who asks.
		if name != ".." && links < maxLinks && !strings.HasPrefix(next, "/proc/") {
			if target, err := os.Readlink(next); err == nil {
				links++
				dir, rest = startOf(dir, target+separator+rest)
				continue
			}
		}
		if isProcessSecret(next) {
			return next
		}
		dir = next
	}
	return dir
}

func startOf(dir, path string) (start, rest string) {
	path = filepath.FromSlash(path)
	if volume := filepath.VolumeName(path); volume != "" {
		return volume + separator, path[len(volume):]
	}
	if strings.HasPrefix(path, separator) {
		return filepath.VolumeName(dir) + separator, path
	}
	return dir, path
}

// ResolveParent is [Resolve], except that a link in the last place is not followed.
func ResolveParent(path string) string {
	dir, name := filepath.Split(path)
	return filepath.Join(Resolve(dir), name)
}

// IsDir reports whether a path leads to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
