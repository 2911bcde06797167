package sandbox

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
)

const (
	maxDenials = 5
	// maxSuspects bounds the paths that are looked up for one output.
	maxSuspects = 200
)

// These match the ways in which programs report a file that they could not find or change, and the paths in such a line.
var (
	notFound = pattern(`(?i)no such file|not found|ENOENT|does not exist|cannot (open|access|find)|can't (open|cd)|directory nonexistent`)
	refused  = pattern(`(?i)read-only file system|EROFS|permission denied|EACCES|operation not permitted|EPERM|resource busy|EBUSY`)
	pathWord = pattern("['\"`‘]([^'\"`’]+)['\"`’]|[^\\s'\"`‘’:,;()\\[\\]<>=]+")
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// complaints yields the paths of which an output complains, resolved from dir, and whether the error is a refusal.
func complaints(output, dir string) iter.Seq2[string, bool] {
	return func(yield func(path string, wasRefused bool) bool) {
		suspects := 0
		for line := range strings.Lines(output) {
			wasRefused := refused().MatchString(line)
			if !wasRefused && !notFound().MatchString(line) {
				continue
			}
			for _, word := range pathsIn(line) {
				suspects++
				if suspects > maxSuspects || !yield(protect.ResolveIn(dir, word), wasRefused) {
					return
				}
			}
		}
	}
}

func pathsIn(line string) (paths []string) {
	for _, match := range pathWord().FindAllStringSubmatch(line, -1) {
		word := cmp.Or(match[1], match[0])
		// A bare word is a path only in quotes or before a colon, where error messages put one.
		isPath := strings.Contains(word, "/") || match[1] != "" || strings.Contains(line, " "+word+": ")
		// A path that opens the line names the program that complains.
		isProgram := strings.HasPrefix(line, word+":") && strings.Count(line, ": ") > 1
		if isPath && !isProgram {
			paths = append(paths, word)
		}
	}
	return paths
}

// Denials returns the paths of which the program's output complains, if the sandbox really hid them or kept them from being changed.
func (p *Program) Denials(output string) (denials []Denial) {
	for path, wasRefused := range complaints(output, p.dir) {
		if denial, ok := p.layout.denies(path, wasRefused); ok && !slices.Contains(denials, denial) {
			denials = append(denials, denial)
		}
		if len(denials) == maxDenials {
			break
		}
	}
	return denials
}

// OnlyInside returns the paths that a program outside the sandbox has missed, and that are in the private /tmp or home.
// Dir is where that program ran.
func (s *Sandbox) OnlyInside(output, dir string) (paths []string) {
	s.mu.Lock()
	m := s.machine
	s.mu.Unlock()
	if m == nil {
		return nil
	}
	for path := range complaints(output, dir) {
		for _, missed := range []string{path, filepath.Dir(path)} {
			if isMissing(missed) && m.hasPrivately(missed) {
				if len(paths) < maxDenials && !slices.Contains(paths, missed) {
					paths = append(paths, missed)
				}
				break
			}
		}
	}
	return paths
}

// hasPrivately follows no link, with which a program could find out what exists outside.
func (m *machine) hasPrivately(path string) bool {
	for dir, source := range m.private {
		if !approvals.Within(dir, path) {
			continue
		}
		if fd, err := openPath(unix.AT_FDCWD, source+path[len(dir):]); err == nil {
			unix.Close(fd)
			return true
		}
	}
	return false
}

// Hides reports whether a resolved path exists, but not for the program.
func (p *Program) Hides(path string) bool {
	_, denied := p.layout.denies(path, false)
	return denied && !isMissing(path)
}

// StandsIn reports whether the program finds a private directory of the sandbox's at a resolved path, in place of the user's.
func (p *Program) StandsIn(path string) bool {
	holder, held := p.layout.holder(path)
	return held && holder.Kind == privateMount || approvals.Within("/dev/shm", path)
}

// denies reports whether a resolved path is otherwise in the sandbox than on the host, in a way that explains the error.
func (l layout) denies(path string, wasRefused bool) (Denial, bool) {
	holder, held := l.holder(path)
	exists := !isMissing(path)
	switch {
	case approvals.WithinAny(kernelDirectories, path) || !exists && !isDirectory(filepath.Dir(path)):
		return Denial{}, false
	case approvals.WithinAny(convert[string](l.Closed), path) || holder.Kind == maskMount:
		return Denial{Path: path}, exists
	case holder.Kind == writeMount || holder.Kind == cacheMount:
		return Denial{}, false
	case held && holder.Kind == readMount || !exists && holder.Kind == sealedDirectory:
		return Denial{Path: path, ReadOnly: true}, wasRefused && mayChange(path)
	case holder.Kind == privateMount:
		own := string(holder.Source) + strings.TrimPrefix(path, string(holder.Path))
		return Denial{Path: path}, isMissing(own) && (exists || isMissing(filepath.Dir(own)))
	}
	isAncestor := slices.ContainsFunc(l.Mounts, func(m mount) bool { return holdsAny(path, []string{string(m.Path)}) })
	return Denial{Path: path}, !isAncestor && (exists || wasRefused && mayChange(path) || !l.showsDirectory(filepath.Dir(path)))
}

func (l layout) showsDirectory(dir string) bool {
	return slices.ContainsFunc(l.Mounts, func(m mount) bool { return approvals.WithinAny([]string{dir}, string(m.Path)) })
}

// mayChange reports whether the user could change or create a path outside the sandbox.
func mayChange(path string) bool {
	if isMissing(path) {
		path = filepath.Dir(path)
	}
	var stat unix.Stat_t
	return unix.Access(path, unix.W_OK) == nil || unix.Stat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}
