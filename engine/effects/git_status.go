package effects

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/judge"
)

// A state says how a file differs from the last commit.
type state struct {
	// staged is true if the index differs from the commit, and edited if the work tree differs from the index.
	staged, edited bool
	// isNew is true if the commit lacks the file. If it is not staged either, it is untracked.
	isNew bool
}

var untracked = state{edited: true, isNew: true}

func (s state) isTrackedChange() bool { return s != untracked && (s.staged || s.edited) }

func staged(s state) state {
	if !s.edited {
		return s
	}
	return state{staged: true, isNew: s.isNew}
}

func stagedIfTracked(s state) state {
	if s == untracked {
		return s
	}
	return staged(s)
}

func unstaged(s state) state {
	if !s.staged {
		return s
	}
	return state{edited: true, isNew: s.isNew}
}

// settled is the state of a tracked file once the commit, the index and the work tree agree.
func settled(s state) state {
	if s.isTrackedChange() {
		return state{}
	}
	return s
}

// status returns the states of the changed files that match pathspecs, as they will be after the earlier commands of the line.
// Options are those of git status.
// Git runs no filter here, so a file that needs one, as with Git LFS, may count as edited when only its time has changed.
func (g *gitCommand) status(pathspecs []string, options ...string) map[string]state {
	states := map[string]state{}
	args := slices.Concat([]string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}, options, []string{"--"}, pathspecs)
	for line := range strings.FieldsFuncSeq(g.ask(args...), isNUL) {
		now := state{staged: line[0] != ' ', edited: line[1] != ' ', isNew: line[0] == 'A'}
		if line[0] == '?' || line[0] == '!' {
			now = untracked
		}
		states[filepath.Join(g.root, line[len("XY "):])] = now
	}
	var touched []string
	for path, planned := range g.planned {
		_, settled := g.states[path]
		if approvals.Within(g.root, path) && !planned.isDir && !settled && g.matches(pathspecs, path) {
			touched = append(touched, path)
		}
	}
	g.addTouched(states, touched)
	for path, later := range g.states {
		if _, listed := states[path]; listed || g.matches(pathspecs, path) {
			states[path] = later
		}
	}
	return states
}

// addTouched adds the states of the paths that other programs in the line will have written or removed.
func (g *gitCommand) addTouched(states map[string]state, touched []string) {
	if len(touched) == 0 {
		return
	}
	tracked := g.paths(append([]string{"ls-files", "-z", "--full-name", "--"}, touched...)...)
	ignored := g.try(append([]string{"-c", "core.quotepath=false", "check-ignore", "--"}, touched...)...)
	for _, path := range touched {
		if g.look(path).exists && !slices.Contains(strings.Split(ignored, "\n"), path) && !slices.Contains(tracked, path) {
			states[path] = untracked
		}
	}
	maps.DeleteFunc(states, func(path string, now state) bool { return now == untracked && !g.look(path).exists })
	for _, path := range tracked {
		states[path] = state{staged: states[path].staged, edited: true, isNew: states[path].isNew}
	}
}

// matches stands in for git on a file whose change git cannot see yet. A pathspec with wildcards or magic makes the command unknown.
func (g *gitCommand) matches(pathspecs []string, path string) bool {
	return len(pathspecs) == 0 || slices.ContainsFunc(pathspecs, func(pathspec string) bool {
		g.failed = g.failed || strings.ContainsAny(pathspec, ":*?[")
		return approvals.Within(judge.Absolute(g.dir, pathspec), path)
	})
}

// update moves each file that matches pathspecs to the state that change gives it, and returns the files that this alters.
func (g *gitCommand) update(pathspecs []string, change func(state) state, options ...string) (altered []string) {
	states := g.status(pathspecs, options...)
	for _, path := range slices.Sorted(maps.Keys(states)) {
		if next := change(states[path]); next != states[path] {
			g.states[path] = next
			altered = append(altered, path)
		}
	}
	return altered
}

// listFiles lists paths, and reports whether there are any.
func (g *gitCommand) listFiles(p phrase, paths []string) bool {
	for _, path := range paths {
		g.list(p, g.name(path))
	}
	return len(paths) > 0
}
