package effects

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"mcpconsole/engine/protect"
)

const (
	// maxFileSize and maxLines bound a file that gets a diff, whose cost grows with the number of lines.
	maxFileSize = 4 << 20
	maxLines    = 200_000
	// maxCounted bounds the files that one call counts in trees, and maxPlanned the files whose text it keeps.
	maxCounted = 100_000
	maxPlanned = 16
)

// A file is what a path holds, on disk or after an earlier step of the call. The zero file does not exist.
type file struct {
	exists, isDir bool
	text          string
	// withheld, if set, says why there is no text to show.
	withheld reason
}

// A reason continues the words "no diff:".
type reason string

const (
	secret     reason = "it holds secrets"
	binary     reason = "it is not UTF-8 text"
	tooLarge   reason = "it is too large"
	irregular  reason = "it is not a regular file"
	unreadable reason = "it cannot be read"
	crowded    reason = "too much else changes"
	unknown    reason = "could not work out the content"
)

var (
	directory   = file{exists: true, isDir: true, withheld: irregular}
	unknownFile = file{exists: true, withheld: unknown}
)

func (f file) hasText() bool { return f.exists && f.withheld == "" }

func textFile(text string) file {
	switch {
	case len(text) > maxFileSize || strings.Count(text, "\n") > maxLines:
		return file{exists: true, withheld: tooLarge}
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return file{exists: true, withheld: binary}
	}
	return file{exists: true, text: text}
}

// isSecret reports whether a path leads to a credential store, one of the console's files or a project's secret file.
func (s Setting) isSecret(path string) bool {
	resolved := protect.Resolve(path)
	_, closed := s.Protected.FindContent(resolved)
	return closed || s.Protected.IsSecretFile(path, resolved)
}

// plan notes what a path will hold, for the later steps of the call.
func (r *report) plan(path string, f file) {
	if _, again := r.planned[path]; f.hasText() && !again && len(r.planned) >= maxPlanned && len(f.text) > maxFileSize/256 {
		f = unknownFile
	}
	r.planned[path] = f
}

// foresee returns what the earlier steps will have made of a path, if they touch it or a directory above it.
func (r *report) foresee(path string) (file, bool) {
	if f, ok := r.planned[path]; ok {
		return f, true
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if f, ok := r.planned[dir]; ok && !f.exists {
			return file{}, true
		}
	}
	return file{}, false
}

// look is [report.read] without the text.
func (r *report) look(path string) file {
	if f, ok := r.foresee(path); ok {
		return f
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil && !os.IsPermission(err):
		return file{}
	case err == nil && info.IsDir():
		return directory
	}
	return unknownFile
}

// read returns what a path will hold when the current step runs.
func (r *report) read(path string) file {
	f := r.look(path)
	if _, planned := r.foresee(path); planned || !f.exists || f.isDir {
		return f
	}
	if r.isSecret(path) {
		return file{exists: true, withheld: secret}
	}
	f = readRegular(path)
	r.secrets.Learn(f.text) // The text may be copied to another file.
	return f
}

// readRegular opens only a regular file, because merely opening a device or a pipe may have an effect.
func readRegular(path string) file {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return file{exists: true, withheld: unreadable}
	case !info.Mode().IsRegular():
		return file{exists: true, withheld: irregular}
	case info.Size() > maxFileSize:
		return file{exists: true, withheld: tooLarge}
	case info.Size() == 0: // The files of /proc claim to be empty, and reading one may block.
		return textFile("")
	}
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return file{exists: true, withheld: unreadable}
	}
	defer opened.Close()
	if now, err := opened.Stat(); err != nil || !os.SameFile(info, now) {
		return file{exists: true, withheld: unreadable}
	}
	data, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	if err != nil {
		return file{exists: true, withheld: unreadable}
	}
	return textFile(string(data))
}

// listTree adds a path to a list of files, in which a directory counts as the files below it.
func (r *report) listTree(p phrase, path string) {
	if !r.look(path).isDir {
		r.list(p, r.name(path))
		return
	}
	count, atLeast := r.countFiles(path)
	if count == 0 && !atLeast {
		p.noun = "directory"
		count = 1
	}
	r.listAs(p, r.name(path)+"/", count, atLeast)
}

func (r *report) countFiles(dir string) (count int, atLeast bool) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		switch {
		case r.counted >= maxCounted || r.ctx.Err() != nil:
			atLeast = true
			return fs.SkipAll
		case err != nil:
			atLeast = atLeast || !os.IsNotExist(err)
		case !entry.IsDir():
			count++
			r.counted++
		}
		return nil
	})
	return count, atLeast
}
