package run

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/proc"
	"mcpconsole/engine/record"
	"mcpconsole/engine/tempdir"
)

// minEntrySize is what even an empty file counts for, so that the number of files is bounded too.
const minEntrySize = 4 << 10

// A Space is the temporary space that the lines of one session share: their TMPDIR, and the files that they hold open after
// unlinking them. The zero value is ready to use.
type Space struct {
	mu   sync.Mutex
	runs map[*Run]*spaceUser
}

// A spaceUser is what a [Space] knows of a running line.
type spaceUser struct {
	// earlier names the entries that TMPDIR had when the line started. It is nil unless the line is a read that has had the
	// session to itself since, in which case any other entry is that line's.
	earlier map[string]bool
	// redirects is true once the interpreter has opened a file in TMPDIR to write.
	redirects bool
}

func (r *Run) tmp() string { return r.Checker.Call.Scratch[0] }

func isWithin(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

func (s *Space) join(r *Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	user := &spaceUser{}
	for _, other := range s.runs {
		other.earlier = nil
	}
	if len(s.runs) == 0 && r.Line.Category == record.VerdictRead {
		user.earlier = namesIn(r.tmp())
	}
	if s.runs == nil {
		s.runs = map[*Run]*spaceUser{}
	}
	s.runs[r] = user
}

// namesIn returns nil if the directory cannot be read, or has so many entries that listing them would slow each line.
func namesIn(dir string) map[string]bool {
	const maxNames = 256
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	list, _ := file.Readdirnames(maxNames)
	if len(list) == maxNames {
		return nil
	}
	names := map[string]bool{}
	for _, name := range list {
		names[name] = true
	}
	return names
}

// leave forgets a line. If a limit stopped it, what it is known to have left in TMPDIR is removed, since the session could not
// remove that without asking.
func (s *Space) leave(r *Run, stopped error) {
	s.mu.Lock()
	earlier := s.runs[r].earlier
	delete(s.runs, r)
	var entries []fs.DirEntry
	if earlier != nil && isUseLimit(stopped) {
		entries, _ = os.ReadDir(r.tmp())
	}
	s.mu.Unlock()
	for _, entry := range entries {
		if !earlier[entry.Name()] {
			_ = tempdir.RemoveAll(filepath.Join(r.tmp(), entry.Name()))
		}
	}
}

// noteRedirection stops a bounded line whose first redirection into TMPDIR finds the space full. A series of lines that are each
// too quick to be measured would otherwise go on filling it.
func (r *Run) noteRedirection() {
	r.Space.mu.Lock()
	user := r.Space.runs[r]
	first := user != nil && !user.redirects
	if first {
		user.redirects = true
	}
	r.Space.mu.Unlock()
	if first && r.bounds.limit > 0 && r.Space.measure(r.tmp()) >= r.bounds.stopAt() {
		r.stop(errSpaceLimit)
	}
}

// spaceGauge blames a line only if it writes files and the space is growing. So a session whose space is full can still read,
// and can remove files.
func (r *Run) spaceGauge() gauge {
	writes := r.Line.Category != record.VerdictRead || !proc.SeesOpenFiles
	previous := int64(-1)
	return func() (bytes int64, toBlame bool) {
		writes = writes || slices.ContainsFunc(r.openFiles(), func(file proc.OpenFile) bool { return file.Writable })
		if !writes {
			return 0, false
		}
		bytes = r.Space.measure(r.tmp())
		grew := previous >= 0 && bytes > previous
		previous = bytes
		return bytes, grew
	}
}

func (r *Run) openFiles() (files []proc.OpenFile) {
	for _, program := range r.bounds.running() {
		files = append(files, program.OpenFiles()...)
	}
	return files
}

// measure returns the bytes in use.
func (s *Space) measure(tmp string) (total int64) {
	_ = filepath.WalkDir(tmp, func(path string, _ fs.DirEntry, _ error) error {
		// On Windows, the size in a directory's listing is out of date while the file is open.
		if info, err := os.Lstat(path); err == nil {
			total += max(spaceOf(info), minEntrySize)
		}
		return nil
	})
	for bytes := range maps.Values(s.unlinked(tmp)) {
		total += max(bytes, minEntrySize)
	}
	return total
}

// unlinked returns the sizes of the files that the bounded lines made, and that have no name now.
func (s *Space) unlinked(tmp string) map[proc.FileID]int64 {
	var runs []*Run
	redirects := false
	s.mu.Lock()
	for r, user := range s.runs {
		if r.bounds.limit > 0 {
			runs = append(runs, r)
			redirects = redirects || user.redirects
		}
	}
	s.mu.Unlock()
	var files []proc.OpenFile
	if redirects { // The interpreter holds those files in the host's own process.
		files = slices.DeleteFunc(proc.OpenFiles(os.Getpid()), func(file proc.OpenFile) bool { return !isWithin(tmp, file.Path) })
	}
	for _, r := range runs {
		files = append(files, r.openFiles()...)
	}
	sizes := map[proc.FileID]int64{}
	for _, file := range files {
		// A log that was deleted while tail follows it is not the line's doing.
		if file.Unlinked && (file.Writable || isWithin(tmp, file.Path)) {
			sizes[file.ID] = file.Bytes
		}
	}
	return sizes
}
