// Package protect knows the paths that no ordinary grant covers: the console's own files,
// credential stores, a project's secret files, and files that later run outside the gate.
//
// Start with [New]. [Set.Named] checks the arguments of a hosted call; the shell asks about
// resolved paths with [Set.Find], [Set.Under], [Set.RunsUngated] and [Set.IsSecretFile].
// Each of them recognises a file under every name that the system accepts for it.
package protect

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/platform"
	"mcpconsole/engine/watch"
)

// Options say where the protected files of one host are. Paths are absolute.
type Options struct {
	System   platform.System
	UserHome string
	// Getenv, if set, reads the variables with which a user moves clients' files.
	Getenv func(name string) string
	// Console holds the state directory, sockets, and configuration and env files.
	Console []string
	// ConfigDirectory belongs to the console too, with all that is in it.
	ConfigDirectory string
	// Scripts are this program and the hosted ones, which run ungated at the next start.
	Scripts []string
	// Watched are the files at whose change a hosted program restarts.
	Watched watch.Patterns
}

// A Place is a file or a directory that is protected from reading as well as writing.
type Place struct {
	Path string
	// Console is true for the console's own files, and false for a credential store.
	Console bool
}

// A Set is safe for concurrent use.
type Set struct {
	naming
	home       string
	configDirs []string
	places     index[Place]
	// startup describes each file that later runs ungated.
	startup index[string]
	// watched are folded, and watchedRoots are the paths at which they begin.
	watched      watch.Patterns
	watchedRoots []string
}

// New resolves the links on the way to each protected path, so that it is known
// under both names. The paths need not exist.
func New(options Options) *Set {
	s := &Set{naming: naming{options.System}}
	s.home = s.Plain(options.UserHome)
	s.places.naming = s.naming
	s.startup.naming = s.naming
	spellings := s.speller()
	s.configDirs = spellings(options.ConfigDirectory)
	for _, name := range slices.Concat(spellings(options.Console...), s.configDirs) {
		s.places.add(name, Place{Path: name, Console: true})
	}
	credentials := s.inUserDirectories(homeCredentials, options.Getenv)
	for _, name := range spellings(slices.Concat(credentials, s.clientFiles(options.Getenv), systemCredentials)...) {
		s.places.add(name, Place{Path: name})
	}
	for _, name := range spellings(options.Scripts...) {
		s.startup.add(name, "mcpconsole or a program that it hosts")
	}
	for _, pattern := range options.Watched {
		for _, root := range spellings(pattern.Root) {
			s.watchedRoots = append(s.watchedRoots, root)
			s.watched = append(s.watched, pattern.At(root).Map(fold))
		}
	}
	for _, group := range homeStartup {
		for _, name := range spellings(s.inUserDirectories(group.paths, options.Getenv)...) {
			s.startup.add(name, group.what)
		}
	}
	return s
}

func (s *Set) inHome(names []string) []string {
	if s.home == "" {
		return nil
	}
	return joinEach(s.home, names...)
}

// inUserDirectories is inHome, but also finds the names under .config where XDG_CONFIG_HOME has moved them.
func (s *Set) inUserDirectories(names []string, getenv func(string) string) []string {
	paths := s.inHome(names)
	for _, name := range names {
		if rest, ok := strings.CutPrefix(name, ".config/"); ok && getenv != nil && getenv("XDG_CONFIG_HOME") != "" {
			paths = append(paths, filepath.Join(s.Plain(getenv("XDG_CONFIG_HOME")), rest))
		}
	}
	return paths
}

func joinEach(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// speller returns a function that lists the names of paths: as given, with the directory resolved, and wholly resolved.
// It resolves each directory once, since most of the paths share a few.
func (s *Set) speller() func(paths ...string) []string {
	resolved := map[string]string{}
	var resolve func(path string) string
	resolve = func(path string) string {
		if dir := filepath.Dir(path); dir == path {
			return path
		} else if resolved[path] == "" {
			resolved[path] = ResolveIn(resolve(dir), filepath.Base(path))
		}
		return resolved[path]
	}
	return func(paths ...string) (names []string) {
		for _, path := range paths {
			if path = filepath.Clean(s.Plain(path)); filepath.IsAbs(path) {
				inResolved := filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
				names = append(names, slices.Compact([]string{path, s.Plain(inResolved), s.Plain(resolve(path))})...)
			}
		}
		return names
	}
}

// Find returns the place that is, or holds, a clean absolute path.
func (s *Set) Find(path string) (Place, bool) {
	if place, ok := s.places.holding(s.Plain(path)); ok {
		return place, true
	}
	if isProcessSecret(path) {
		return Place{Path: path, Console: true}, true
	}
	return Place{}, false
}

// FindContent is [Set.Find] for a path whose content is to be used. It also knows a hard link to a protected file.
func (s *Set) FindContent(path string) (Place, bool) {
	if place, ok := s.Find(path); ok {
		return place, true
	}
	return s.places.linkedTo(identify(path))
}

// Paths lists the path of every place, whether or not it exists.
func (s *Set) Paths() []string { return slices.Clip(s.places.paths) }

// Under lists the places that lie strictly below dir, whether or not they exist.
func (s *Set) Under(dir string) []Place {
	var found []Place
	for _, at := range s.places.below(s.Plain(dir)) {
		found = append(found, s.places.values[at])
	}
	return found
}

// isProcessSecret reports whether path is a view of a process's environment,
// memory or open files. Those of the host hold every configured secret.
func isProcessSecret(path string) bool {
	rest, ok := strings.CutPrefix(path, "/proc/")
	if !ok {
		return false
	}
	process, rest, _ := strings.Cut(rest, "/")
	if process != "self" && process != "thread-self" && strings.Trim(process, "0123456789") != "" {
		return process == "kcore"
	}
	entry, _, _ := strings.Cut(rest, "/")
	return slices.Contains([]string{"environ", "mem", "fd", "map_files", "task", "root", "cwd"}, entry)
}
