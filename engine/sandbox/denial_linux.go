package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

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

// Denials returns the paths of which the program's output complains, if the sandbox really hid them or kept them from being changed.
func (p *Program) Denials(output string) (denials []Denial) {
	suspects := 0
	for line := range strings.Lines(output) {
		wasRefused := refused().MatchString(line)
		if !wasRefused && !notFound().MatchString(line) {
			continue
		}
		for _, match := range pathWord().FindAllStringSubmatch(line, -1) {
			word := match[0]
			if match[1] != "" {
				word = match[1]
			}
			// A bare word is a path only in quotes or before a colon, where error messages put one.
			isPath := strings.Contains(word, "/") || match[1] != "" || strings.Contains(line, " "+word+": ")
			// A path that opens the line names the program that complains.
			if !isPath || strings.HasPrefix(line, word+":") && strings.Count(line, ": ") > 1 {
				continue
			}
			suspects++
			if suspects > maxSuspects || len(denials) == maxDenials {
				return denials
			}
			if denial, ok := p.layout.denies(protect.ResolveIn(p.dir, word), wasRefused); ok && !slices.Contains(denials, denial) {
				denials = append(denials, denial)
			}
		}
	}
	return denials
}

// Hides reports whether a resolved path exists, but not for the program.
func (p *Program) Hides(path string) bool {
	_, denied := p.layout.denies(path, false)
	return denied && !isMissing(path)
}

// denies reports whether a resolved path is otherwise in the sandbox than on the host, in a way that explains the error.
func (l layout) denies(path string, wasRefused bool) (Denial, bool) {
	holder, held := l.holder(path)
	exists := !isMissing(path)
	switch {
	case withinAny(kernelDirectories, path) || !exists && !isDirectory(filepath.Dir(path)):
		return Denial{}, false
	case withinAny(convert[string](l.Closed), path) || holder.Kind == maskMount:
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
	return slices.ContainsFunc(l.Mounts, func(m mount) bool { return withinAny([]string{dir}, string(m.Path)) })
}

// mayChange reports whether the user could change or create a path outside the sandbox.
func mayChange(path string) bool {
	if isMissing(path) {
		path = filepath.Dir(path)
	}
	var stat unix.Stat_t
	return unix.Access(path, unix.W_OK) == nil || unix.Stat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}
