package protect

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"mcpconsole/approvals"
	"mcpconsole/engine/platform"
)

// naming knows which names one system takes for the same file. In doubt it finds two names equal, so it
// serves to restrict a path and never to permit one.
type naming struct{ system platform.System }

func (n naming) onWindows() bool { return n.system.Is(platform.Windows) }

// dataVolume is where macOS mounts the users' files. Firmlinks show them under / as well, and do not read as links.
const dataVolume = "/System/Volumes/Data"

var (
	macPrefix = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:/\.nofollow|/\.resolve/\d+|` + dataVolume + `)+(?:/|$)`)
	})
	// windowsPrefix matches what may stand before a drive: \\?\, \\.\ or \??\, and the machine's own share of the drive.
	windowsPrefix = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?://(?:[?.]/UNC/)?(?:localhost|127\.0\.0\.1)/([a-z])\$|(?://[?.]|/\?\?)/([a-z]):)`)
	})
	shortName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^.~]{1,6})~\d+(\.[^.]{1,3})?$`) })
)

// Plain returns a path without the prefixes, suffixes and abbreviations that the system also accepts for it.
func (n naming) Plain(path string) string {
	switch {
	case n.system.Is(platform.MacOS):
		if prefix := macPrefix().FindString(path); prefix != "" {
			path = "/" + path[len(prefix):]
		}
		return strings.TrimSuffix(path, "/..namedfork/data")
	case n.onWindows() && path != "":
		return plainWindowsPath(path)
	}
	return path
}

func plainWindowsPath(path string) string {
	path = windowsPrefix().ReplaceAllString(strings.ReplaceAll(path, `\`, "/"), "$1$2:")
	names := strings.Split(path, "/")
	for i, name := range names {
		switch {
		case name == "." || name == "..":
		case len(name) == 2 && name[1] == ':' && (i == 0 || i == 1 && names[0] == ""):
			names[i] = strings.ToUpper(name)
		default:
			name, _, _ = strings.Cut(name, ":") // A stream, as in ::$DATA, is part of its file.
			names[i] = strings.TrimRight(name, ". ")
			if i > 0 && strings.Contains(name, "~") {
				names[i] = longName(strings.Join(names[:i], "/")+"/", names[i])
			}
		}
	}
	path = filepath.Clean(strings.Join(names, "/") + "/")
	if strings.HasSuffix(names[0], ":") && !filepath.IsAbs(path) {
		return separator + path // Where there are no drives, this keeps the path absolute.
	}
	return path
}

// longName returns the entry of dir for which a short name such as SSH~1 stands. If the short name cannot be looked up,
// it stands for the first entry that Windows would abbreviate so.
func longName(dir, name string) string {
	parts := shortName().FindStringSubmatch(fold(name))
	if parts == nil {
		return name
	}
	file, err := os.Lstat(dir + name)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if err != nil && abbreviates(parts[1], parts[2], entry.Name()) {
			return entry.Name()
		} else if err != nil {
			continue
		}
		if other, err := os.Lstat(dir + entry.Name()); err == nil && os.SameFile(file, other) {
			return entry.Name()
		}
	}
	return name
}

// abbreviates reports whether a long name's short one has this stem and extension.
func abbreviates(stem, extension, long string) bool {
	long = strings.TrimLeft(strings.ReplaceAll(fold(long), " ", ""), ".")
	longExtension := filepath.Ext(long)
	long = strings.ReplaceAll(strings.TrimSuffix(long, longExtension), ".", "")
	return stem == long[:min(len(long), 6)] && extension == longExtension[:min(len(longExtension), 4)]
}

// fold removes the differences that some file system ignores: case, Unicode normalisation, and invisible characters.
func fold(name string) string {
	if isASCII(name) {
		return strings.ToLower(name)
	}
	visible := strings.Map(func(char rune) rune {
		if unicode.Is(unicode.Cf, char) {
			return -1
		}
		return char
	}, name)
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(visible)))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool { return char >= utf8.RuneSelf })
}

// sameName reports whether two entries of one directory are the same. Linux tells normal forms apart, but some servers do not.
func (n naming) sameName(a, b string) bool {
	if n.system.Is(platform.MacOS) || n.onWindows() {
		return fold(a) == fold(b)
	}
	return norm.NFC.String(a) == norm.NFC.String(b)
}

// same reports whether two plain paths lead to one file. The file's identity decides where both exist, and names decide below that.
func (n naming) same(a, b string) bool {
	for a != b {
		if first, err := os.Lstat(a); err == nil {
			if second, err := os.Lstat(b); err == nil {
				return os.SameFile(first, second)
			}
		}
		if a == filepath.Dir(a) || b == filepath.Dir(b) || !n.sameName(filepath.Base(a), filepath.Base(b)) {
			return false
		}
		a, b = filepath.Dir(a), filepath.Dir(b)
	}
	return true
}

// Same reports whether two clean paths are one file's, however either is spelled.
func (n naming) Same(a, b string) bool {
	a, b = n.Plain(a), n.Plain(b)
	return fold(filepath.Base(a)) == fold(filepath.Base(b)) && n.same(a, b)
}

// Within reports whether path is dir or lies under it, however either is spelled. Both are clean.
func (n naming) Within(dir, path string) bool {
	dir, path = n.Plain(dir), n.Plain(path)
	if approvals.Within(dir, path) {
		return true
	}
	wanted := fold(filepath.Base(dir))
	for ; filepath.IsAbs(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		if fold(filepath.Base(path)) == wanted && n.same(dir, path) {
			return true
		}
	}
	return false
}
