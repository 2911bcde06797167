package undo

// This file answers the console's questions about past changes.

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// matching returns the condition that selects the calls of a filter, of those that changed anything.
func matching(filter record.Filter) (condition string, values []any) {
	conditions := []string{"files + directories + git > 0"}
	add := func(applies bool, condition string, value any) {
		if applies {
			conditions = append(conditions, condition)
			values = append(values, slices.Repeat([]any{value}, strings.Count(condition, "?"))...)
		}
	}
	add(!filter.Since.IsZero(), "time >= ?", filter.Since.UnixNano())
	add(!filter.Until.IsZero(), "time < ?", filter.Until.UnixNano())
	add(filter.Session != "", "session = ?", filter.Session)
	add(filter.Server != "", "server = ?", filter.Server)
	add(filter.Tool != "", "tool = ?", filter.Tool)
	add(filter.Project != "", "has_project(?, project)", filter.Project)
	for _, word := range filter.Words {
		add(true, `(CAST(id AS TEXT) = ? OR has_word(?, client, tool, summary) OR EXISTS (
			SELECT 1 FROM changes WHERE call = calls.id AND git_dir = '' AND has_word(?, replace(path, project, ''))))`, word)
	}
	return strings.Join(conditions, " AND "), values
}

// read runs a query, once the records of interrupted calls are complete.
func (s *Store) read(query func(*database) error) error {
	_ = s.settleInterrupted() // A call that cannot be settled shows as running, with the changes that it has so far.
	return s.reader.use(query)
}

// ChangedSessions implements [operator.ChangeLog].
func (s *Store) ChangedSessions(filter record.Filter) (sessions []record.ChangedSession, err error) {
	condition, values := matching(filter)
	query := "SELECT project, session, client, min(time), max(time), count(*), sum(files) FROM calls WHERE " + condition +
		" GROUP BY project, session ORDER BY max(time) DESC"
	var row record.ChangedSession
	var first, last int64
	err = s.read(func(db *database) error {
		return db.each(query, values, []any{&row.Project, &row.Session, &row.Client, &first, &last, &row.Calls, &row.Files}, func() {
			row.First, row.Last = time.Unix(0, first), time.Unix(0, last)
			sessions = append(sessions, row)
		})
	})
	return sessions, err
}

// ChangeSets implements [operator.ChangeLog].
func (s *Store) ChangeSets(query operator.ChangeQuery) (sets []record.ChangeSet, err error) {
	first, last := record.ID(0), cmp.Or(query.Before, math.MaxInt64)-1
	if query.Call != 0 {
		first, last = query.Call, query.Call
	}
	err = s.read(func(db *database) (err error) {
		sets, err = db.changeSets(query.Filter, first, last, query.Limit)
		return err
	})
	return sets, err
}

func (db *database) changeSets(filter record.Filter, first, last record.ID, limit int) (sets []record.ChangeSet, err error) {
	condition, values := matching(filter)
	query := `SELECT id, time, session, client, project, server, tool, summary, is_undo, files, directories, git, unsure, undone_by != 0,
		EXISTS (SELECT 1 FROM running WHERE call = id) FROM calls WHERE ` + condition + " AND id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?"
	var row record.ChangeSet
	var began int64
	columns := []any{
		&row.Call, &began, &row.Session, &row.Client, &row.Project, &row.Server, &row.Tool, &row.Summary, &row.IsUndo,
		&row.Count.Files, &row.Count.Directories, &row.Count.Git, &row.Unsure, &row.Undone, &row.Running,
	}
	err = db.each(query, append(values, first, last, cmp.Or(limit, -1)), columns, func() {
		row.Time = time.Unix(0, began)
		sets = append(sets, row)
	})
	for at := 0; err == nil && at < len(sets); at++ {
		if sets[at].Undone {
			// Each further undo in the chain turns the answer round.
			const chain = `WITH RECURSIVE undos (id) AS (SELECT undone_by FROM calls WHERE id = ?
				UNION SELECT undone_by FROM calls JOIN undos USING (id) WHERE undone_by != 0) SELECT count(*) % 2 FROM undos`
			err = db.row(chain, []any{sets[at].Call}, &sets[at].Undone)
		}
	}
	slices.Reverse(sets)
	return sets, err
}

// Count fills in how much each of some calls has changed.
func (s *Store) Count(calls []record.Call) error {
	if !slices.ContainsFunc(calls, func(call record.Call) bool { return call.Verdict != "" && call.Verdict != record.VerdictRead }) {
		return nil
	}
	return s.reader.use(func(db *database) (err error) {
		for at := 0; err == nil && at < len(calls); at++ {
			if calls[at].Verdict != record.VerdictRead {
				const query = "SELECT files, directories, git FROM calls WHERE id = ?"
				count := &calls[at].Changed
				err = db.row(query, []any{calls[at].ID}, &count.Files, &count.Directories, &count.Git)
			}
		}
		return err
	})
}

func (s *Store) changesWhere(condition string, values ...any) (changes []change, err error) {
	var c change
	err = s.reader.use(func(db *database) error {
		query := "SELECT id, call, git_dir, path, before, after, doubt FROM changes WHERE " + condition
		return db.each(query, values, []any{&c.id, &c.call, &c.gitDir, &c.path, &c.before, &c.after, &c.doubt}, func() {
			c.doubt = min(max(c.doubt, sure), interleaved)
			changes = append(changes, c)
		})
	})
	return changes, err
}

// Changes implements [operator.ChangeLog].
func (s *Store) Changes(call record.ID, offset, limit int) ([]record.Change, error) {
	var project string
	err := s.reader.use(func(db *database) error {
		return db.row("SELECT project FROM calls WHERE id = ?", []any{call}, &project)
	})
	if err != nil {
		return nil, err
	}
	changes, err := s.changesWhere("call = ? ORDER BY git_dir, path LIMIT ? OFFSET ?", call, cmp.Or(limit, -1), offset)
	list := make([]record.Change, len(changes))
	for at, c := range changes {
		list[at] = c.describe(project, s.options.Settings().Mask)
	}
	return list, err
}

func (c change) describe(project string, mask func(string) string) record.Change {
	described := record.Change{
		ID: c.id, Path: mask(shown(project, c.path)), Kind: c.kind(), Type: cmp.Or(c.after.kind, c.before.kind).fileType(),
		Git: gitWords(c.gitDir, c.path), Unsure: c.doubt.String(),
	}
	if !c.before.sameContent(c.after) {
		described.NotHeld = c.before.omitted.sentence()
	}
	return described
}

func (c change) kind() record.ChangeKind {
	switch {
	case c.before.kind == nothing:
		return record.Created
	case c.after.kind == nothing:
		return record.Removed
	}
	return record.Modified
}

// Visit implements [operator.ChangeLog].
func (s *Store) Visit() (last time.Time, err error) {
	err = s.writer.write(func(db *database) error {
		var nanoseconds int64
		err := db.each("SELECT time FROM visits", nil, []any{&nanoseconds}, func() { last = time.Unix(0, nanoseconds) })
		return errors.Join(err, db.exec("REPLACE INTO visits VALUES (1, ?)", time.Now().UnixNano()))
	})
	return last, err
}
