package operator

import (
	"context"
	"time"

	"mcpconsole/engine/record"
)

// A ChangeLog is the part of a [Host] that shows what calls did to files, and takes it back. All hosts with one state
// directory share it, so it also holds what guests and earlier runs did.
type ChangeLog interface {
	// ChangedSessions sums up the change sets that match, latest first.
	ChangedSessions(filter record.Filter) ([]record.ChangedSession, error)
	// ChangeSets returns a window of those that match, oldest first.
	ChangeSets(query ChangeQuery) ([]record.ChangeSet, error)
	// Changes returns a window of one call's changes, in the order of their paths, with git's own files last. A limit of zero is no limit.
	Changes(call record.ID, offset, limit int) ([]record.Change, error)
	// Diff compares a file before and after a change.
	Diff(change int64) (Diff, error)
	// Undo works out what a request would do and, if it is confirmed, does it. If the files have changed since the plan that
	// it confirms, it does nothing, and returns the new plan.
	Undo(ctx context.Context, request UndoRequest) (UndoPlan, error)
	// Visit notes that a console is open now, and returns when one last was. That is zero the first time.
	Visit() (time.Time, error)
}

// A ChangeQuery asks for the last Limit change sets before Before. A Before of zero means the end, and a Limit of zero is no limit.
type ChangeQuery struct {
	// Filter selects by time, session, project, server and tool. Its words are looked for in the summary, the paths and the call's id.
	Filter record.Filter
	// Call, if set, selects that call alone.
	Call   record.ID
	Before record.ID
	Limit  int
}

// A Diff shows a change to one file. Secrets are masked.
type Diff struct {
	// Hunks are in the form of [approvals.Effect.Diff].
	Hunks string `json:"diff,omitempty"`
	// Notes say what the hunks cannot, such as that the file is binary or that its mode changed.
	Notes []string `json:"notes,omitempty"`
}

// An UndoRequest says what to take back.
type UndoRequest struct {
	// Call is the one to undo. With Session, it is the first of that session's calls to undo, and zero means all of them.
	Call    record.ID
	Session string
	// Project, if set, narrows a session to its calls there. Only the operator's own undos span projects.
	Project string
	// Changes, if set, narrows the undo to these of Call's changes, with all that changed under them.
	Changes []int64
	// Force also restores the files that would be left: those that were edited later, or that somebody else probably changed.
	Force bool
	// Confirm is the Digest of the plan that the operator has accepted. Without it, nothing is changed.
	Confirm string
}

// UndoAction says what an undo does to a path.
type UndoAction string

// The actions.
const (
	Recreate   UndoAction = "recreate"   // brings back what was removed
	Revert     UndoAction = "revert"     // gives it its old content, mode or target
	Remove     UndoAction = "remove"     // removes what was created
	Leave      UndoAction = "leave"      // leaves it, unless the request has Force
	Impossible UndoAction = "impossible" // cannot be done, even with Force
)

// An UndoStep is what an undo does to one path. Its Path, Type and Git are as in a [record.Change].
type UndoStep struct {
	Path   string          `json:"path"`
	Type   record.FileType `json:"type"`
	Git    string          `json:"git,omitempty"`
	Action UndoAction      `json:"action"`
	// Why says why the path is left, or why the step cannot be done. On another step it is a warning.
	Why string `json:"why,omitempty"`
}

// An UndoPlan says what an undo would do, or has done.
type UndoPlan struct {
	Project string `json:"project"`
	// Calls are the change sets that it takes back, oldest first.
	Calls []record.ChangeSet `json:"calls"`
	// Steps come in this order: those that are left or impossible, then the rest by path, and git's own files last.
	// A long list is cut short, but Counts counts every step.
	Steps  []UndoStep         `json:"steps"`
	Counts map[UndoAction]int `json:"counts"`
	Digest string             `json:"digest"`
	// Done is the id under which the undo was recorded, by which it can be undone in turn. It is zero if nothing was done.
	// A step that failed then has the action Impossible, with the cause.
	Done record.ID `json:"done,string,omitempty"`
}

// Changes is how many paths the plan changes.
func (p UndoPlan) Changes() int { return p.Counts[Recreate] + p.Counts[Revert] + p.Counts[Remove] }
