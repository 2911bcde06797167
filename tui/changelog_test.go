package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A fakeChangeLog serves the changes that a test puts in it, and records the undos that are confirmed.
type fakeChangeLog struct {
	lock  sync.Mutex
	sets  []record.ChangeSet
	files map[record.ID][]record.Change
	// diff, if it has hunks, is that of every change. Otherwise each diff names its change's id.
	diff operator.Diff
	// undo, if it is set, replaces planUndo.
	undo      func(operator.UndoRequest) (operator.UndoPlan, error)
	confirmed []operator.UndoRequest
	lastVisit time.Time
	// rowsSent counts the change sets and the changes that were fetched.
	rowsSent int
}

func (l *fakeChangeLog) edit(edit func()) {
	l.lock.Lock()
	defer l.lock.Unlock()
	edit()
}

// changed records a call, and returns its count. The id of its nth change is 100 times the call's, plus n.
func (l *fakeChangeLog) changed(set record.ChangeSet, changes ...record.Change) record.ChangeCount {
	l.lock.Lock()
	defer l.lock.Unlock()
	for n := range changes {
		c := &changes[n]
		c.ID = int64(set.Call)*100 + int64(n)
		c.Kind = cmp.Or(c.Kind, record.Modified)
		c.Type = cmp.Or(c.Type, record.File)
		set.Unsure = set.Unsure || c.Unsure != ""
		switch {
		case c.Git != "":
			set.Count.Git = true
		case c.Type == record.Directory:
			set.Count.Directories++
		default:
			set.Count.Files++
		}
	}
	set.Time = cmp.Or(set.Time, time.Now())
	l.sets = append(l.sets, set)
	if l.files == nil {
		l.files = map[record.ID][]record.Change{}
	}
	l.files[set.Call] = changes
	return set.Count
}

func (l *fakeChangeLog) matching(filter record.Filter) []record.ChangeSet {
	return slices.DeleteFunc(slices.Clone(l.sets), func(s record.ChangeSet) bool {
		call := record.Call{Time: s.Time, Session: s.Session, Project: s.Project, Arguments: s.Summary}
		if filter.Words != nil {
			call.Result = fmt.Sprint(l.files[s.Call])
		}
		return !filter.Match(&call)
	})
}

func (l *fakeChangeLog) ChangedSessions(filter record.Filter) (sessions []record.ChangedSession, _ error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	for _, set := range slices.Backward(l.matching(filter)) {
		at := slices.IndexFunc(sessions, func(s record.ChangedSession) bool { return s.Session == set.Session })
		if at < 0 {
			at = len(sessions)
			sessions = append(sessions, record.ChangedSession{Project: set.Project, Session: set.Session, Client: set.Client, Last: set.Time})
		}
		sessions[at].Calls++
		sessions[at].Files += set.Count.Files
	}
	return sessions, nil
}

func (l *fakeChangeLog) ChangeSets(q operator.ChangeQuery) ([]record.ChangeSet, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	sets := slices.DeleteFunc(l.matching(q.Filter), func(s record.ChangeSet) bool { return q.Call != 0 && s.Call != q.Call })
	sets = paged(sets, pageRange{before: int64(q.Before), limit: cmp.Or(q.Limit, unbounded)}, func(s record.ChangeSet) int64 {
		return int64(s.Call)
	})
	l.rowsSent += len(sets)
	return sets, nil
}

func (l *fakeChangeLog) Changes(call record.ID, offset, limit int) ([]record.Change, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	changes := l.files[call][offset:]
	changes = changes[:min(len(changes), cmp.Or(limit, unbounded))]
	l.rowsSent += len(changes)
	return slices.Clone(changes), nil
}

func (l *fakeChangeLog) Diff(change int64) (operator.Diff, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return ifElse(l.diff.Hunks != "", l.diff, operator.Diff{Hunks: fmt.Sprintf("@@ -7 +7 @@\n-old <%d>\n+new <%[1]d>\n", change)}), nil
}

func (l *fakeChangeLog) Undo(_ context.Context, request operator.UndoRequest) (operator.UndoPlan, error) {
	l.lock.Lock()
	if request.Confirm != "" {
		l.confirmed = append(l.confirmed, request)
	}
	undo := ifElse(l.undo != nil, l.undo, l.planUndo)
	l.lock.Unlock()
	return undo(request)
}

// undoID is the id under which the fake records an undo.
const undoID = 900

// planUndo leaves the changes that are unsure, unless it is forced, and takes back the rest.
func (l *fakeChangeLog) planUndo(request operator.UndoRequest) (operator.UndoPlan, error) {
	plan := operator.UndoPlan{Counts: map[operator.UndoAction]int{}, Digest: ifElse(request.Force, "forced", "plain")}
	actions := map[record.ChangeKind]operator.UndoAction{
		record.Created: operator.Remove, record.Modified: operator.Revert, record.Removed: operator.Recreate,
	}
	l.edit(func() {
		for _, set := range l.sets {
			if set.Call != request.Call && (set.Session != request.Session || set.Call < request.Call) {
				continue
			}
			plan.Calls = append(plan.Calls, set)
			for _, c := range l.files[set.Call] {
				step := operator.UndoStep{Path: c.Path, Type: c.Type, Git: c.Git, Action: actions[c.Kind], Why: cmp.Or(c.NotHeld, c.Unsure)}
				step.Action = ifElse(c.NotHeld != "", operator.Impossible, ifElse(c.Unsure != "" && !request.Force, operator.Leave, step.Action))
				if request.Changes == nil || slices.Contains(request.Changes, c.ID) {
					plan.Steps = append(plan.Steps, step)
					plan.Counts[step.Action]++
				}
			}
		}
	})
	if request.Confirm == plan.Digest {
		plan.Done = undoID
		l.changed(record.ChangeSet{Call: undoID, Session: "undo", Summary: "an undo", IsUndo: true}, record.Change{Path: "restored.txt"})
	}
	return plan, nil
}

func (l *fakeChangeLog) Visit() (time.Time, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	last := l.lastVisit
	l.lastVisit = time.Now()
	return last, nil
}
