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

	"mcpconsole/approvals"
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

// findMoves pairs the large files that are gone from one path of a project with those that are new at another, by their identity.
func (p *plan) findMoves() {
	identity := func(e entry) status { return status{size: e.size, modified: e.modified, inode: e.inode} }
	created := map[status]*step{}
	for _, st := range p.steps {
		if st.target().kind == nothing && st.current.omitted == tooLarge && approvals.Within(st.project, st.path) {
			created[identity(st.current)] = st
		}
	}
	for _, st := range p.steps {
		to := created[identity(st.target())]
		if to != nil && st.current.kind == nothing && to.project == st.project && approvals.Within(st.project, st.path) {
			delete(created, identity(st.target()))
			st.movedTo = to
			st.action, st.why = operator.Recreate, ""
			to.action, to.why = operator.Remove, ""
		}
	}
}

// keepWhatMayHaveMoved spares the files that a call created if it also removed some that cannot be brought back.
// They may be the same files under another name.
func (p *plan) keepWhatMayHaveMoved() {
	lost := map[record.ID]*step{}
	for _, st := range p.steps {
		if st.action == operator.Impossible && st.current.kind == nothing && st.target().omitted != held {
			lost[st.call] = st
		}
	}
	for _, st := range p.steps {
		if source := lost[st.call]; source != nil && st.action == operator.Remove {
			p.leave(st, "it may be all that is left of "+shown(source.project, source.path))
		}
	}
}

// checkParents blocks the steps whose directory has become a file or a link, and is to stay one.
func (p *plan) checkParents() {
	for _, st := range p.steps {
		if st.action != operator.Recreate {
			continue
		}
		for dir := range ancestors(st.path) {
			if names, known := p.listing(dir); names != nil || !known {
				break
			}
			parent := p.byPath[dir]
			inTheWay, _ := p.look(dir) // What cannot be looked at fails when it is restored.
			switch {
			case parent.acts() || inTheWay.kind == nothing:
			case parent != nil && parent.action == operator.Leave:
				st.block(operator.Leave, shown(st.project, dir)+" is left")
			default:
				st.block(operator.Impossible, fmt.Sprintf("%s has become a %s", shown(st.project, dir), inTheWay.kind.fileType()))
			}
		}
	}
}

// checkDirectories blocks the removal of a directory in which something would stay.
func (p *plan) checkDirectories() {
	for _, st := range slices.Backward(p.steps) {
		if !st.acts() || st.current.kind != directory || st.target().kind == directory {
			continue
		}
		names, _ := p.listing(st.path)
		var staying []*step
		for _, name := range names {
			if inside := p.byPath[filepath.Join(st.path, name)]; !inside.acts() {
				staying = append(staying, inside)
			}
		}
		isOther := func(inside *step) bool { return inside == nil }
		switch omitted := st.states[len(st.states)-1].omitted; {
		case len(staying) == 0:
		case slices.ContainsFunc(staying, func(inside *step) bool { return inside != nil && inside.action == operator.Impossible }):
			st.block(operator.Impossible, "something in it has to stay")
		case !slices.ContainsFunc(staying, isOther):
			st.block(operator.Leave, "something in it is left")
		case omitted != held:
			st.withContents = true
			p.leave(st, omitted.sentence()+", so later changes in it would not show")
		case st.target().kind != nothing || st.gitDir != "":
			st.withContents = true
			p.leave(st, "it holds files that were added later")
		default: // Insisting on an edited file is no reason to remove others.
			st.block(operator.Leave, "it holds files that were added later")
		}
	}
}

// keepGitConsistent leaves all of a repository's state if an essential part of it cannot be restored.
func (p *plan) keepGitConsistent() {
	blocked := map[string]*step{}
	for _, st := range p.steps {
		isFile := st.current.kind != directory && st.target().kind != directory || st.target().omitted != held || st.withContents
		if st.gitDir != "" && st.isBlocked() && st.doubt != otherWorkTree && isFile && gitPartOf(st.gitDir, st.path).essential {
			blocked[st.gitDir] = st
		}
	}
	for _, st := range p.steps {
		if cause := blocked[st.gitDir]; cause != nil {
			st.block(cause.action, "git's state is restored whole or not at all, and the "+gitWords(cause.gitDir, cause.path)+" has to stay")
		}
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
