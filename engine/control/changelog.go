package control

import (
	"context"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// ChangedSessions implements [operator.ChangeLog].
func (c *Client) ChangedSessions(filter record.Filter) ([]record.ChangedSession, error) {
	got, err := c.query(request{Method: methodChangedSessions, ChangeQuery: operator.ChangeQuery{Filter: filter}})
	return got.ChangedSessions, err
}

// ChangeSets implements [operator.ChangeLog].
func (c *Client) ChangeSets(query operator.ChangeQuery) ([]record.ChangeSet, error) {
	got, err := c.query(request{Method: methodChangeSets, ChangeQuery: query})
	return got.ChangeSets, err
}

// Changes implements [operator.ChangeLog].
func (c *Client) Changes(call record.ID, offset, limit int) ([]record.Change, error) {
	got, err := c.query(request{Method: methodChanges, Call: call, Offset: offset, Limit: limit})
	return got.Changes, err
}

// Diff implements [operator.ChangeLog].
func (c *Client) Diff(change int64) (operator.Diff, error) {
	got, err := c.query(request{Method: methodDiff, Change: change})
	return got.Diff, err
}

// Undo implements [operator.ChangeLog]. It has no timeout, because it reads or writes any number of files.
// Ending ctx cancels the undo in the host too.
func (c *Client) Undo(ctx context.Context, undo operator.UndoRequest) (operator.UndoPlan, error) {
	got, err := c.call(ctx, request{Method: methodUndo, Undo: undo}, nil)
	return got.Plan, err
}

// Visit implements [operator.ChangeLog].
func (c *Client) Visit() (time.Time, error) {
	got, err := c.query(request{Method: methodVisit})
	return got.LastVisit, err
}
