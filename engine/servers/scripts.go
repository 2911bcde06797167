package servers

// This file notices that a server runs an older version of its own script.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/text"
	"mcpconsole/engine/watch"
)

const (
	// maxScripts bounds the files of one server that are looked at every second.
	maxScripts       = 100
	sourceExtensions = ".js .mjs .cjs .jsx .ts .mts .cts .tsx .py .go .rs .rb .php .pl .lua .sh .ps1 .psm1 .psd1 .cs .java .kt .jar .dll"
)

func isSource(path string) bool {
	return slices.Contains(strings.Fields(sourceExtensions), strings.ToLower(filepath.Ext(path)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// scripts are the files that one run of a server was started from. A nil value has none.
type scripts struct {
	paths   []string
	atStart watch.Snapshot

	mu      sync.Mutex
	latest  watch.Snapshot
	checked time.Time
}

func (i *Instance) findScripts() *scripts {
	if i.server.kind != operator.StdioServer && i.server.kind != operator.PowerShellServer {
		return nil
	}
	paths := scriptsOf(i.server.Settings().InProject(i.project))
	found := &scripts{paths: paths[:min(len(paths), maxScripts)]}
	found.atStart = watch.Take(found.paths, nil)
	found.latest = found.atStart
	return found
}

// scriptsOf lists the program and the code that its arguments name, or else PowerShell's scripts and modules. They need not exist.
func scriptsOf(server config.Server) (paths []string) {
	addCode := func(glob string) {
		files, _, _ := watch.Parse(glob).Walk(10 * maxScripts)
		paths = append(paths, slices.DeleteFunc(files, func(file string) bool { return !isSource(file) })...)
	}
	if server.PowerShell != nil {
		for _, source := range slices.Concat(server.PowerShell.Scripts, server.PowerShell.Modules) {
			switch {
			case source.Path == "":
			case protect.IsDir(source.Path):
				addCode(source.Path)
			case strings.EqualFold(filepath.Ext(source.Path), ".psd1"): // A manifest only names the code beside it.
				addCode(filepath.Join(filepath.Dir(source.Path), "*.ps*1"))
			default:
				paths = append(paths, source.Path)
			}
		}
		return paths
	}
	if cmd, err := proc.Command(server.Command, nil, proc.Environment(server.Env), server.Cwd); err == nil {
		paths = append(paths, cmd.Path)
	} else if filepath.IsAbs(server.Command) {
		paths = append(paths, server.Command)
	}
	dir, previous := server.Cwd, ""
	for _, word := range server.Args {
		path := filepath.Clean(word)
		if !filepath.IsAbs(word) {
			path = filepath.Join(dir, word)
		}
		switch {
		case previous == "--directory" || previous == "-C": // uv and go
			dir = path
		case previous == "-m":
			module := filepath.Join(dir, filepath.Join(strings.Split(word, ".")...))
			paths = append(paths, module+".py")
			addCode(filepath.Join(module, "*.py"))
		case isSource(word):
			paths = append(paths, path)
		case previous == "run" && strings.TrimSuffix(filepath.Base(server.Command), ".exe") == "go":
			addCode(filepath.Join(path, "*.go"))
		}
		previous = word
	}
	return paths
}

func (s *scripts) has(path string) bool { return s != nil && slices.Contains(s.paths, path) }

// changed lists those whose content is no longer what it was at the start.
func (s *scripts) changed() []string {
	const maxAge = 100 * time.Millisecond // A busy console asks 30 times a second.
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.checked) > maxAge {
		s.latest = watch.Take(s.paths, s.latest)
		s.checked = time.Now()
	}
	return s.latest.Changed(s.atStart)
}

// changedScripts names the scripts that have changed since a process that runs, or has failed, was started.
func (s *Server) changedScripts() (names []string) {
	for _, i := range s.running() {
		if state := i.status().State; state == operator.Ready || state == operator.Failed {
			for _, path := range i.scripts.Load().changed() {
				names = append(names, s.shortPath(path))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Server) shortPath(path string) string {
	return s.host.Policy().Mask(text.ShortPath(path, s.Settings().Cwd))
}

// CheckScripts has the console look again if a server's scripts have begun or ceased to differ from those that it runs.
func (s *Set) CheckScripts() {
	for _, server := range s.All() {
		if changed := len(server.changedScripts()) > 0; server.shownChanged.Swap(changed) != changed {
			s.host.Changes.Soon()
		}
	}
}
