package undo

// This file decides whose change a difference is. The system does not say who changed a file, so that follows from what each
// running call names, and from how long it has run.

import (
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/record"
)

const (
	// instant is so short that nobody else is likely to have changed a file within it, even one that the call does not name.
	instant = 100 * time.Millisecond
	// brief is how long a call that may change anything can run before a person may well have saved a file meanwhile.
	brief = 500 * time.Millisecond
	// maxJobBlame is how long a background job is taken to be the likely cause of whatever changes.
	maxJobBlame = 30 * time.Second
)

// A doubt says why somebody else may have made a change. The numbers are stored, and a greater one is more doubtful.
type doubt int64

const (
	sure doubt = iota
	notNamed
	overlapped
	interrupted
	// From here on, somebody else more likely made the change, so an undo leaves it.
	duringJob
	outOfReach
	otherWorkTree
	interleaved
)

func (d doubt) String() string {
	return [...]string{
		"",
		"the call does not name it, so an edit or a commit of yours at that time would look the same",
		"another call ran at the same time",
		"the call's end was not recorded, so changes made soon after it are included",
		"it may have changed long after the call began, so it may well be an edit of yours",
		"the call had no reason to change it, so somebody else probably did",
		"it belongs to another work tree, so somebody there probably changed it",
		"somebody else changed it too while the call ran",
	}[d]
}

// A claim says how plainly a call is the cause of a change to some path.
type claim int

const (
	unclaimed claim = iota
	possible        // the call may change the path, among others
	named
)

// claims are what a call names. They are safe for concurrent use.
type claims struct {
	mu        sync.Mutex
	unbounded bool
	// guarded is true if the call must leave alone the files that later run ungated, of which hookPlaces has those with unusual names.
	guarded    bool
	hookPlaces []string
	// elsewhere are git's files for the work trees that are not the call's projects.
	elsewhere []string
	usesGit   bool
	paths     map[string]Extent
	// parents are the directories above the paths, which the call may create on its way.
	parents map[string]bool
}

func newClaims(reach Reach, guarded bool) *claims {
	c := &claims{unbounded: reach.Unbounded, guarded: guarded, paths: map[string]Extent{}, parents: map[string]bool{}}
	c.add(reach.Paths)
	for _, project := range reach.Projects {
		if len(reach.Projects) == 1 {
			c.elsewhere = findRepository(project).otherWorkTrees()
		}
		if guarded {
			c.hookPlaces = append(c.hookPlaces, hookPlaces(project)...)
		}
	}
	return c
}

// spellsOut reports whether the call is to change this very path. If that later runs ungated, a person has allowed it.
func (c *claims) spellsOut(path string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	extent, found := c.paths[path]
	return found && (extent == Itself || extent == AllBelow)
}

func (c *claims) add(paths []Path) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range paths {
		c.usesGit = c.usesGit || p.Extent >= GitState
		if p.Extent == GitState {
			continue
		}
		c.paths[p.Path] = max(c.paths[p.Path], p.Extent)
		for dir := range ancestors(p.Path) {
			if c.parents[dir] {
				break
			}
			c.parents[dir] = true
		}
	}
}

// on says how plainly the call changes a path of a tree. It leaves out that an unbounded call may change any.
func (c *claims) on(t *tree, path string) (found claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	extent, itself := c.paths[path]
	if itself && extent != SomeBelow || c.parents[path] || c.usesGit && t.gitDirOf(path) != "" {
		return named
	} else if itself {
		found = possible
	}
	for dir := range ancestors(path) {
		switch extent := c.paths[dir]; {
		case extent == AllBelow && dir != t.root:
			return named
		case extent != Itself:
			found = possible
		}
	}
	return found
}

// A runningCall is one whose changes are still being recorded, by this process or another.
type runningCall struct {
	id     record.ID
	claims *claims
	// began is when the call was let run.
	began      time.Time
	background bool
	// interrupted is true if nobody is left to record the call's end.
	interrupted bool
}

// loadCalls finds the calls that run in the tree.
func (u *update) loadCalls(db *database) error {
	earlier := u.calls
	u.calls = map[record.ID]*runningCall{}
	var row runningCall
	var began int64
	const query = "SELECT call, time, background FROM running JOIN calls ON id = call WHERE tree = ?"
	err := db.each(query, []any{u.tree.id}, []any{&row.id, &began, &row.background}, func() {
		u.calls[row.id] = &runningCall{id: row.id, began: time.Unix(0, began), background: row.background}
	})
	for id, call := range u.calls {
		if known := earlier[id]; known != nil {
			u.calls[id] = known
		} else if checkpoint := u.store.checkpointOf(id); checkpoint != nil {
			call.claims = checkpoint.claims
		} else if err == nil {
			var paths storedPaths
			var unbounded, guarded bool
			const query = "SELECT claims, unbounded, guarded FROM running WHERE call = ? AND tree = ?"
			err = db.row(query, []any{id, u.tree.id}, &paths, &unbounded, &guarded)
			call.claims = newClaims(Reach{Projects: []string{u.tree.root}, Paths: paths, Unbounded: unbounded}, guarded)
			call.interrupted = u.store.isInterrupted(id)
		}
	}
	return err
}

// blame records a difference as a change of the running calls that are its likeliest cause. With none running, it is nobody's.
func (u *update) blame(db *database, path string, before, after entry) error {
	var suspects []*runningCall
	plainest := unclaimed
	for _, call := range u.calls {
		c := call.claims.on(u.tree, path)
		if call.claims.unbounded {
			c = max(c, possible)
		}
		if c > plainest {
			plainest, suspects = c, nil
		}
		if c == plainest {
			suspects = append(suspects, call)
		}
	}
	shared := len(suspects) > 1
	// A dev server is not to blame for what changes during a call that could well have done it.
	if recent := slices.DeleteFunc(slices.Clone(suspects), (*runningCall).isOldJob); len(recent) > 0 {
		suspects = recent
	}
	// A guarded call answers for a guarded file although another call is the likelier cause, since it could have chosen that moment.
	guarded := u.guards(path, after) && !slices.ContainsFunc(suspects, func(call *runningCall) bool { return call.claims.spellsOut(path) })
	for _, call := range u.guardedCalls() {
		if guarded && (call.claims.unbounded || call.claims.on(u.tree, path) != unclaimed) && !slices.Contains(suspects, call) {
			suspects, shared = append(suspects, call), true
		}
	}
	for _, call := range suspects {
		u.touched[call.id] = true
		c := change{call: call.id, gitDir: u.tree.gitDirOf(path), path: path, before: before, after: after, doubt: call.doubt(plainest, shared)}
		if before.kind != nothing && after.kind != nothing && slices.Contains(call.claims.elsewhere, path) && !call.claims.spellsOut(path) {
			c.doubt = otherWorkTree
		}
		c.guarded = guarded && call.claims.guarded && (call.claims.unbounded || plainest != unclaimed)
		if err := db.addChange(c); err != nil {
			return err
		}
	}
	return nil
}

func (call *runningCall) isOldJob() bool {
	return (call.background || call.interrupted) && time.Since(call.began) > maxJobBlame
}

func (call *runningCall) doubt(c claim, shared bool) doubt {
	age := time.Since(call.began)
	switch {
	case c == unclaimed && age > instant:
		return outOfReach
	case c == possible && call.isOldJob():
		return duringJob
	case call.interrupted:
		return interrupted
	case shared:
		return overlapped
	case c == unclaimed, c == possible && age > brief:
		return notNamed
	}
	return sure
}
