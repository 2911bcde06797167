package undo

// This file takes a request for an undo from its plan to its record.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// Undo implements [operator.ChangeLog].
func (s *Store) Undo(ctx context.Context, request operator.UndoRequest) (operator.UndoPlan, error) {
	if request.Confirm != "" && s.reader.exists() {
		unlock, err := s.lockUndoing()
		if err != nil {
			return operator.UndoPlan{}, err
		}
		defer unlock()
	}
	p, err := s.plan(request)
	if err != nil {
		return operator.UndoPlan{}, err
	}
	if described := p.describe(); described.Digest != request.Confirm || described.Changes() == 0 {
		return described, nil
	}
	done, err := s.carryOut(ctx, p, record.ChangeSet{Session: "undo", Client: "operator", Summary: p.summary(request)})
	if err == nil && len(request.Changes) == 0 {
		_ = s.markUndone(p, done.Done) // The files are restored, and asking again says so.
	}
	return done, err
}

// lockUndoing lets one undo at a time change files, in all processes.
func (s *Store) lockUndoing() (unlock func(), err error) {
	s.undoing.Lock()
	lock := flock.New(filepath.Join(s.options.Dir, "undoing"))
	if err := lock.Lock(); err != nil {
		s.undoing.Unlock()
		return nil, err
	}
	return func() {
		lock.Close()
		s.undoing.Unlock()
	}, nil
}

// carryOut runs a plan as a call of its own. About says whose it is, and sums it up.
func (s *Store) carryOut(ctx context.Context, p *plan, about record.ChangeSet) (operator.UndoPlan, error) {
	about.Call = record.NewID()
	about.Project = p.calls[0].Project
	about.Server, about.Tool = record.UndoServer, record.UndoTool
	about.IsUndo = true
	checkpoint, err := s.beginUndo(ctx, p, about)
	if err != nil {
		return operator.UndoPlan{}, fmt.Errorf("nothing was undone, because the files could not be saved as they are now: %w", err)
	}
	s.restore(p.steps)
	_ = checkpoint.End() // The next checkpoint records what this one could not.
	done := p.describe()
	done.Done = about.Call
	return done, nil
}

func (p *plan) summary(request operator.UndoRequest) string {
	first := p.calls[0]
	what := first.Summary
	if first.IsUndo {
		what = "undo " + strconv.FormatInt(int64(first.Call), 10)
	}
	switch {
	case len(p.calls) > 1:
		return fmt.Sprintf("undo of %s of session %s, from: %s", text.Plural(len(p.calls), "call"), first.Session, what)
	case len(request.Changes) > 0:
		return "undo of part of: " + what
	}
	return "undo of: " + what
}

// beginUndo takes the checkpoint that lets the undo be undone.
func (s *Store) beginUndo(ctx context.Context, p *plan, about record.ChangeSet) (*Checkpoint, error) {
	s.keepFrom.Store(int64(p.calls[0].Call))
	defer s.keepFrom.Store(0)
	var reach Reach
	for _, st := range p.steps {
		if !st.acts() {
			continue
		}
		named := Path{Path: st.path, Loses: st.withContents || st.current.omitted == held}
		if st.withContents {
			named.Extent = AllBelow
		}
		reach.Paths = append(reach.Paths, named)
		if st.project != "" && !slices.Contains(reach.Projects, st.project) {
			reach.Projects = append(reach.Projects, st.project)
		}
	}
	checkpoint, lost, err := s.Begin(ctx, about, reach)
	if _, tooLarge := errors.AsType[tooLargeError](err); tooLarge { // The undo may be what makes the project small enough again.
		checkpoint, lost, err = s.Begin(ctx, about, Reach{Paths: reach.Paths})
	}
	if err == nil && lost != nil && !p.discards {
		err = errors.Join(fmt.Errorf("%s, %s, would be lost for good", shown(about.Project, lost[0].Path), lost[0].Why), checkpoint.End())
	}
	return checkpoint, err
}

func (s *Store) markUndone(p *plan, by record.ID) error {
	if slices.ContainsFunc(p.steps, (*step).isBlocked) {
		return nil
	}
	defer s.changed()
	return s.writer.write(func(db *database) (err error) {
		for _, call := range p.calls {
			err = errors.Join(err, db.exec("UPDATE calls SET undone_by = ? WHERE id = ?", by, call.Call))
		}
		return err
	})
}
