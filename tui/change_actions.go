package tui

import (
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// changeActions open the Changes view and the plan of an undo, from any view.
type changeActions struct {
	host   *hostClient
	nav    *navigator
	export *exporter
	away   absence
}

// open closes all pages, and shows the Changes view with the keys on the latest call.
func (c *changeActions) open() {
	c.away.notice = ""
	page := newChangesPage(c, sessionsLevel)
	page.level = callsLevel
	c.nav.pages = []view{page}
}

// openCall shows the files that one call changed.
func (c *changeActions) openCall(id record.ID) {
	page := newChangesPage(c, filesLevel)
	page.calls.source.call = id
	c.nav.open(page)
}

// callKeys returns the keys for a call of the Calls pane. If it changed nothing, the footer leaves them out, and they say so.
func (c *changeActions) callKeys(call record.Call) []handler {
	if changedFiles(call) {
		return []handler{on(keyDiffs, func() { c.openCall(call.ID) }), c.undoKey(callScopes(call.ID, call.Session)...)}
	}
	explain := func() {
		c.host.loop.showNote("This call has no recorded changes to files" + onlyIf(inFlight(call), " yet") +
			", so there is nothing to show or undo")
	}
	return withoutHints(on(keyDiffs, explain), on(keyUndo, explain))
}

// undoKey returns the key that shows the plan for the first of some scopes. The operator can then choose another.
func (c *changeActions) undoKey(scopes ...undoScope) handler {
	return on(keyUndo, func() { c.nav.open(newUndoPage(c, scopes)) })
}

// An undoScope is one choice of how much to undo.
type undoScope struct {
	name    string
	request operator.UndoRequest
}

func sessionScope(session, project string) undoScope {
	return undoScope{"the whole session", operator.UndoRequest{Session: session, Project: project}}
}

// callScopes offers a call alone and, if it has a session, with all that its session did afterwards.
func callScopes(call record.ID, session string) []undoScope {
	scopes := []undoScope{{"this call", operator.UndoRequest{Call: call}}}
	if session != "" {
		scopes = append(scopes, undoScope{"all that its session did since", operator.UndoRequest{Call: call, Session: session}})
	}
	return scopes
}

// fileScopes offers a row of a call's files, and then the whole call.
func fileScopes(call record.ChangeSet, row fileRow) []undoScope {
	scope := undoScope{"this " + label(row[0].Type), operator.UndoRequest{Call: call.Call}}
	if row.isGit() {
		scope.name = "git's state"
	}
	for _, change := range row {
		scope.request.Changes = append(scope.request.Changes, change.ID)
	}
	return append([]undoScope{scope}, callScopes(call.Call, call.Session)...)
}

// fileKeys returns the key that undoes a row of a call's files, once that row has been fetched.
func (c *changeActions) fileKeys(call record.ChangeSet, row fileRow) []handler {
	if row == nil {
		return nil
	}
	return []handler{c.undoKey(fileScopes(call, row)...)}
}
