package watch

import (
	"hash/crc64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// maxCompared is the size up to which a file's content is compared. A larger file has changed if its time has.
const maxCompared = 1 << 20

// A Snapshot is some files at one moment, by path. It is not changed once it is made.
type Snapshot map[string]Stamp

// A Stamp stands for the content of a file.
type Stamp struct {
	Modified time.Time
	size     int64
	sum      uint64
	// recent is true if the file was read so soon after a write that another write could have left its time as it is.
	recent bool
}

// Walk lists the chosen files, and the directories in which more could appear. It follows links to files, and a root that is a link.
// Complete is false if it gave up at limit entries.
func (ps Patterns) Walk(limit int) (files, dirs []string, complete bool) {
	seen := map[string]bool{}
	var visit func(path string, isDir bool)
	visit = func(path string, isDir bool) {
		if seen[path] || isDir && !ps.MayHold(path) || !isDir && !ps.Match(path) {
			return
		}
		limit--
		if limit < 0 {
			return
		}
		seen[path] = true
		if !isDir {
			files = append(files, path)
			return
		}
		dirs = append(dirs, path)
		entries, _ := os.ReadDir(path) // What cannot be listed holds nothing to compare.
		for _, entry := range entries {
			visit(filepath.Join(path, entry.Name()), entry.IsDir())
		}
	}
	for _, pattern := range ps {
		if info, err := os.Stat(pattern.Root); err == nil {
			visit(pattern.Root, info.IsDir())
		}
	}
	return files, dirs, limit >= 0
}

// Take makes a snapshot of those of the files that exist. It reads only the ones that look different in the earlier snapshot.
func Take(files []string, earlier Snapshot) Snapshot {
	snapshot := make(Snapshot, len(files))
	for _, path := range files {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		stamp, known := earlier[path]
		if !known || stamp.recent || stamp.size != info.Size() || !stamp.Modified.Equal(info.ModTime()) {
			stamp = stampOf(path, info)
		}
		snapshot[path] = stamp
	}
	return snapshot
}

func stampOf(path string, info fs.FileInfo) Stamp {
	const coarsestClock = 2 * time.Second
	stamp := Stamp{Modified: info.ModTime(), size: info.Size(), sum: uint64(info.ModTime().UnixNano())}
	if stamp.size > maxCompared {
		return stamp
	}
	file, err := os.Open(path)
	if err != nil {
		return stamp
	}
	defer file.Close()
	sum := crc64.New(crc64.MakeTable(crc64.ECMA))
	if _, err := io.Copy(sum, io.LimitReader(file, maxCompared)); err == nil {
		stamp.sum = sum.Sum64()
		stamp.recent = time.Since(stamp.Modified).Abs() < coarsestClock
	}
	return stamp
}

// Changed lists, in order, the files that are new, gone or different since an earlier snapshot.
func (s Snapshot) Changed(earlier Snapshot) (paths []string) {
	for path, now := range s {
		if was, known := earlier[path]; !known || was.size != now.size || was.sum != now.sum {
			paths = append(paths, path)
		}
	}
	for path := range earlier {
		if _, kept := s[path]; !kept {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
