package undo

// This file works out what an undo would do. It changes nothing.

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// maxShownSteps bounds the steps that are sent to a console.
const maxShownSteps = 2000

// A step takes back what one call, or several in a row, did to one path.
type step struct {
	path, gitDir, project string
	// states are those that the calls took the path through. The first is the one to restore.
	states []entry
	// call is the first that changed the path.
	call  record.ID
	doubt doubt
	// editedBetween is true if somebody else changed the path between two of the calls.
	editedBetween bool

	current entry
	// action is empty if the path is already as it should be.
	action operator.UndoAction
	why    string
	// withContents is true if the path is a directory that is removed with files that have no steps of their own.
	withContents bool
	// movedTo, if set, is the step of the path at which the file is now. No checkpoint holds it, so it is moved back.
	movedTo *step
}

func (st *step) target() entry { return st.states[0] }

func (st *step) acts() bool {
	return st != nil && (st.action == operator.Recreate || st.action == operator.Revert || st.action == operator.Remove)
}

func (st *step) isBlocked() bool {
	return st.action == operator.Leave || st.action == operator.Impossible
}

func (st *step) block(action operator.UndoAction, why string) {
	if st.acts() {
		st.action, st.why = action, why
	}
}

type plan struct {
	reader fileReader
	force  bool
	// discards lets the plan destroy a file that no checkpoint could hold.
	discards bool
	calls    []record.ChangeSet
	// steps are in the order of their paths, so a directory comes before what is in it.
	steps  []*step
	byPath map[string]*step
	// listings has the sorted names in each directory that has been looked at. It is nil for what is no directory, or lies behind a link.
	listings map[string][]string
}

func (s *Store) newPlan(force bool) *plan {
	return &plan{reader: fileReader{Settings: s.options.Settings()}, force: force, byPath: map[string]*step{}, listings: map[string][]string{}}
}

func (s *Store) plan(request operator.UndoRequest) (*plan, error) {
	p := s.newPlan(request.Force)
	first, last := request.Call, request.Call
	if request.Session != "" {
		last = math.MaxInt64
	}
	err := s.read(func(db *database) (err error) {
		p.calls, err = db.changeSets(record.Filter{Session: request.Session, Project: request.Project}, first, last, 0)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(p.calls) == 0 && request.Session != "":
		return nil, fmt.Errorf("no changes of session %s are on record: it changed no files, or its checkpoints have expired", request.Session)
	case len(p.calls) == 0:
		return nil, fmt.Errorf("no changes of call %d are on record: it changed no files, or its checkpoint has expired", request.Call)
	}
	for _, call := range p.calls {
		changes, err := s.changesWhere("call = ?", call.Call)
		if err != nil {
			return nil, err
		}
		for _, c := range chosen(changes, request.Changes) {
			p.add(c, call.Project)
		}
	}
	if len(p.byPath) == 0 {
		return nil, errors.New("that change is no longer on record")
	}
	p.decideAll()
	p.keepGitConsistent()
	p.checkDirectories()
	return p, nil
}

func (p *plan) decideAll() {
	p.steps = slices.SortedFunc(maps.Values(p.byPath), func(a, b *step) int { return strings.Compare(a.path, b.path) })
	for _, st := range p.steps {
		p.decide(st)
	}
	p.findMoves()
	p.keepWhatMayHaveMoved()
	p.checkParents()
	p.checkDirectories()
}

// chosen narrows changes to those with the given ids, with all below them, and with the directories that they need.
func chosen(changes []change, ids []int64) []change {
	if len(ids) == 0 {
		return changes
	}
	paths, parents := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if !slices.Contains(ids, c.id) {
			continue
		}
		paths[c.path] = true
		if c.gitDir != "" && gitPartOf(c.gitDir, c.path).essential {
			paths[c.gitDir] = true
		}
		for dir := range ancestors(c.path) {
			parents[dir] = parents[dir] || c.before.kind != nothing
		}
	}
	return slices.DeleteFunc(changes, func(c change) bool {
		return !paths[c.path] && !hasAncestorIn(paths, c.path) && (!parents[c.path] || c.after.kind == directory)
	})
}

func (p *plan) add(c change, project string) {
	st := p.byPath[c.path]
	if st == nil {
		st = &step{path: c.path, gitDir: c.gitDir, project: project, call: c.call, states: []entry{c.before}}
		p.byPath[c.path] = st
	}
	st.editedBetween = st.editedBetween || !slices.ContainsFunc(st.states, c.before.same)
	st.states = append(st.states, c.after)
	st.doubt = max(st.doubt, c.doubt)
}

// listing returns the names in a directory. Known is false if it may have others, because it cannot be listed.
func (p *plan) listing(dir string) (names []string, known bool) {
	if names, found := p.listings[dir]; found {
		return names, true
	}
	for parent := range ancestors(dir) {
		if names, known := p.listing(parent); known && names == nil {
			return nil, true
		}
		break
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		if names, err = namesIn(dir); err != nil {
			return nil, false
		}
		names = append([]string{}, slices.DeleteFunc(names, func(name string) bool { return name == temporaryName })...)
	}
	p.listings[dir] = names
	return names, true
}

// look reads what is at a path now. It follows no link on the way, and minds case even where the file system does not.
func (p *plan) look(path string) (entry, error) {
	names, known := p.listing(filepath.Dir(path))
	if _, listed := slices.BinarySearch(names, filepath.Base(path)); known && !listed {
		return entry{}, nil
	}
	return p.reader.read(path)
}

// decide judges a step by its own path alone.
func (p *plan) decide(st *step) {
	var err error
	st.current, err = p.look(st.path)
	now, target := st.current, st.target()
	switch {
	case err == nil && now.same(target):
		return
	case target.kind == nothing:
		st.action = operator.Remove
	case now.kind == nothing:
		st.action = operator.Recreate
	default:
		st.action = operator.Revert
	}
	st.why = st.doubt.String()
	switch {
	case err != nil:
		st.block(operator.Impossible, err.Error())
	case target.omitted != held && !now.sameContent(target):
		st.block(operator.Impossible, "the checkpoint does not hold it, because "+target.omitted.sentence())
	case now.omitted != held && !now.sameContent(target) && !p.discards:
		st.block(operator.Impossible, "it would be lost for good, because "+now.omitted.sentence())
	case !slices.ContainsFunc(st.states, now.same) && gitWords(st.gitDir, st.path) == manyBranches:
		st.block(operator.Impossible, "git has rewritten it since, and the old one would drop other branches")
	case !slices.ContainsFunc(st.states, now.same) && !st.isHalfDone():
		p.leave(st, laterWords(now, st.states[len(st.states)-1]))
	case st.editedBetween:
		p.leave(st, "somebody else changed it between these calls")
	case st.doubt > duringJob, st.doubt == duringJob && st.action != operator.Recreate:
		p.leave(st, st.doubt.String())
	}
}

// isHalfDone reports a state that an interrupted undo leaves: the old entry removed, or a directory made but its mode not yet set.
func (st *step) isHalfDone() bool {
	last := st.states[len(st.states)-1]
	if st.current.kind == nothing {
		return (last.kind == directory) != (st.target().kind == directory)
	}
	return st.current.kind == directory && st.target().kind == directory && last.kind != directory
}

func laterWords(now, left entry) string {
	switch {
	case now.kind == nothing:
		return "it was removed later"
	case left.kind == nothing:
		return "it was created again later"
	}
	return "it was edited later"
}

// leave keeps a step from running unless the operator insists, in which case the reason becomes a warning.
func (p *plan) leave(st *step, why string) {
	if !p.force {
		st.block(operator.Leave, why)
	} else if st.acts() {
		st.why = why
	}
}

// describe returns the plan as the operator sees it.
func (p *plan) describe() operator.UndoPlan {
	described := operator.UndoPlan{Project: p.calls[0].Project, Calls: p.calls, Counts: map[operator.UndoAction]int{}}
	digest := sha256.New()
	steps := slices.DeleteFunc(slices.Clone(p.steps), func(st *step) bool { return st.action == "" })
	for _, st := range steps {
		described.Counts[st.action]++
		fmt.Fprintf(digest, "%q %s\n", st.path, st.action)
		if st.acts() {
			now := st.current
			fmt.Fprintf(digest, "%d %d %q %q\n", now.kind, now.mode, cmp.Or(now.meaning, now.content), st.target().content)
		}
	}
	described.Digest = hex.EncodeToString(digest.Sum(nil))
	slices.SortStableFunc(steps, func(a, b *step) int { return a.rank() - b.rank() })
	for _, st := range steps[:min(len(steps), maxShownSteps)] {
		described.Steps = append(described.Steps, operator.UndoStep{
			Path: p.reader.Mask(shown(described.Project, st.path)), Type: cmp.Or(st.target().kind, st.current.kind).fileType(),
			Git: gitWords(st.gitDir, st.path), Action: st.action, Why: p.reader.Mask(st.why),
		})
	}
	return described
}

// rank orders steps by how much the operator needs to see them.
func (st *step) rank() int {
	switch {
	case st.isBlocked():
		return 0
	case st.gitDir == "":
		return 1
	}
	return 2
}
