package undo

// This file checks the steps of a plan against each other, so that carrying out some and not others destroys nothing.

import (
	"fmt"
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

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
