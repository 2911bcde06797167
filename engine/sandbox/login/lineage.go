package login

import (
	"os"
	"sync"
)

// A role is what a process does for gh or git.
type role int

const (
	// stranger is the role of every process that gets no login.
	stranger role = iota
	gitHubRole
	gitRole
	// scriptRole is that of a shell script among git's own commands.
	scriptRole
	gitHTTPRole
	sshRole
)

// A process is told from an earlier one with the same number by the time at which it started.
type process struct {
	id, parent int
	started    string
}

// A lineage tells the processes of gh and git from those that they start for the repository, such as hooks.
//
// A process has a role if it runs one of the listed files, under that path, and was started by a process that had a role. A stranger
// stays one whatever it runs next, and so do its descendants. So a hook gains nothing by running git.
type lineage struct {
	// roles is keyed by path. It does not change once the program has started.
	roles map[string]role

	mu sync.Mutex
	// ran holds what each process last ran. It is nil until the first process, which the host has started, runs its file.
	ran map[int]execution
}

type execution struct {
	started, path string
	role          role
}

func (l *lineage) exec(thread int, path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.ran == nil
	if first {
		l.ran = map[int]execution{}
	}
	p, found := processOf(thread)
	if !found {
		return
	}
	next := execution{started: p.started, path: path}
	if first || l.current(p) != stranger {
		next.role = l.roles[path]
	}
	l.ran[p.id] = next
}

func (l *lineage) roleOf(thread int) role {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, found := processOf(thread)
	if !found {
		return stranger
	}
	return l.current(p)
}

// current returns a process's role. One that has run no file yet is a copy of its parent. An orphan's parents lead out of the program.
func (l *lineage) current(p process) role {
	for ancestor, found := p, true; found; ancestor, found = processOf(ancestor.parent) {
		if last, known := l.ran[ancestor.id]; known && last.started == ancestor.started {
			if last.role == stranger || !last.isRunBy(p) {
				return stranger
			}
			return last.role
		}
	}
	return stranger
}

// isRunBy reports whether a process runs the file that the path names in the host. In the sandbox the path may lie in a private copy of
// a directory, where another program can have replaced the file. An overlay changes a file's device, but no program can set its ctime.
func (e execution) isRunBy(p process) bool {
	path := e.path
	if e.role == scriptRole {
		path = "/bin/sh"
	}
	expected, err := os.Stat(path)
	if err != nil {
		return false
	}
	actual, err := p.executable()
	return err == nil && actual.Size() == expected.Size() && changeTime(actual) == changeTime(expected)
}
