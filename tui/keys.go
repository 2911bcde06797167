package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// A binding is one meaning of some keys. Dispatch, the footer, the help page and docs/keys.md all come from these.
type binding struct {
	// keys holds Bubble Tea's names for the keys, separated by spaces.
	keys string
	// hint is for the footer. A binding without one is only on the help page.
	hint string
	help string
}

var (
	keyNextPane     = &binding{"tab", "pane", "Go to the next pane"}
	keyPreviousPane = &binding{"shift+tab", "", "Go to the previous pane"}
	keyPane         = &binding{"1 2 3 4 5 6", "", "Go to that pane"}
	keyZoom         = &binding{"z", "zoom", "Give the pane the whole screen, or undo that"}
	keyOpen         = &binding{"enter", "open", "Open the selected row"}
	keyBack         = &binding{"esc", "back", "Go back one level"}
	keyFilter       = &binding{"/", "filter", "Filter the pane"}
	keyClear        = &binding{"esc", "clear", "Clear the pane's filter"}
	keyCopy         = &binding{"c", "copy", "Copy what is selected or shown (OSC 52)"}
	keySave         = &binding{"S", "save", "Save the call, the page or the log to a file"}
	keyRequests     = &binding{"v", "view requests", "Bring back the requests that were put off"}
	keyImport       = &binding{"i", "import", "Import the servers of your clients; also on the empty screen"}
	keyInstall      = &binding{"I", "install", "Point a client at the console; also on the empty screen"}
	keyHelp         = &binding{"?", "", "Show the keys and the host's details"}
	keyQuit         = &binding{"q", "", "Quit or detach; asks first while sessions are live"}
	keyInterrupt    = &binding{"ctrl+c", "", "The same, also from a text field"}

	keyUp       = &binding{"up k", "", "Up; in Calls and Stderr this pauses following"}
	keyDown     = &binding{"down j", "", "Down"}
	keyPageUp   = &binding{"pgup ctrl+b", "", "Up a page"}
	keyPageDown = &binding{"pgdown ctrl+f space", "", "Down a page"}
	keyFirst    = &binding{"g home", "", "To the start"}
	keyLast     = &binding{"G end", "", "To the end, and follow again"}

	keyOnce       = &binding{"y", "once", "Allow this call only"}
	keySession    = &binding{"s", "session", "Allow, and grant what the prompt lists to this session"}
	keyAlways     = &binding{"A", "always", "Allow, and save what the prompt lists as a rule"}
	keyUnconfined = &binding{"u", "unconfined", "Allow one run without kernel confinement, where that is offered"}
	keyWhatIf     = &binding{"W", "WhatIf", "Show a cmdlet's -WhatIf output; this runs the cmdlet's code"}
	keyDeny       = &binding{"n", "deny", "Deny"}
	keyReason     = &binding{"r", "say why", "Deny with a reason, which the model is told"}
	keyOther      = &binding{"[ ]", "other requests", "Show the previous or the next request"}
	keyLater      = &binding{"L", "later", "Put the requests off, to look around first"}
	keyApply      = &binding{"y", "apply", "Apply a changed configuration"}
	keyReject     = &binding{"n", "reject", "Keep the running configuration"}

	keyRestart = &binding{"r", "restart", "Restart the server, or start it"}
	keyStop    = &binding{"x", "stop", "Stop the server"}
	keyLog     = &binding{"l", "its log", "Show only this server in Stderr"}
	keyTraffic = &binding{"t", "its calls", "Show only the calls of this server or session"}
	keyList    = &binding{"left right", "list", "On a server's page: tools, resources or prompts"}
	keyCall    = &binding{"C", "call", "Call the tool from a form"}
	keyEdit    = &binding{"e", "call as JSON", "Call the tool with JSON written in $EDITOR"}
	keyAccept  = &binding{"a", "accept change", "Accept the tool's changed definition"}

	keyPause  = &binding{"p", "pause", "Pause the session, or resume it"}
	keyEnd    = &binding{"x", "end", "End the session"}
	keyKill   = &binding{"x", "kill", "On a background job: kill it"}
	keyRevoke = &binding{"x", "revoke", "In Grants: revoke the grant or the saved rule, or end the muting"}

	keyCancel     = &binding{"x", "cancel", "Cancel a call in flight"}
	keyFrames     = &binding{"f", "frames", "List every frame, or tool calls only"}
	keyHistory    = &binding{"h", "history", "Browse the audit, past runs included, or go back to this run"}
	keyReplay     = &binding{"R", "replay", "Replay the call and compare the results"}
	keyEditReplay = &binding{"e", "edit+replay", "Edit the arguments in $EDITOR, then replay"}
	keyFold       = &binding{"enter", "fold", "Fold or unfold the JSON under the cursor"}
	keyFoldAll    = &binding{"- +", "", "Fold or unfold all of it"}
	keyRaw        = &binding{"b", "raw", "Show the raw bytes, or JSON again"}

	keyServer = &binding{"left right", "server", "Choose one server, or all"}
	keyWrap   = &binding{"w", "wrap", "Wrap long lines"}

	keyJump = &binding{"t", "its call", "Open the call that raised the alert"}
	keyMute = &binding{"m", "mute", "Mute the pattern for this server, or unmute it"}

	keySubmit        = &binding{"enter", "done", "Keep the filter, send the reason, call the tool, or take the selected answer"}
	keyDismiss       = &binding{"esc", "cancel", "Leave the field or the question"}
	keyNextField     = &binding{"tab down", "next", "Go to the next field or answer"}
	keyPreviousField = &binding{"shift+tab up", "", "Go to the previous one"}
	keyChoice        = &binding{"left right", "choose", "Choose among fixed values or answers"}
	keyAsJSON        = &binding{"ctrl+o", "edit as JSON", "Go on with a form as JSON in $EDITOR"}
	keyYes           = &binding{"y", "yes", "Confirm"}
	keyNo            = &binding{"n", "no", "Do not"}
)

type keyGroup struct {
	title    string
	bindings []*binding
}

func keyGroups() []keyGroup {
	return []keyGroup{
		{"The prompt", []*binding{
			keyOnce, keySession, keyAlways, keyUnconfined, keyWhatIf, keyDeny, keyReason, keyOther, keyLater, keyApply, keyReject,
		}},
		{"Everywhere", []*binding{
			keyNextPane, keyPreviousPane, keyPane, keyZoom, keyOpen, keyBack, keyFilter, keyClear,
			keyCopy, keySave, keyRequests, keyHelp, keyQuit, keyInterrupt,
		}},
		{"Moving", []*binding{keyUp, keyDown, keyPageUp, keyPageDown, keyFirst, keyLast}},
		{"Servers", []*binding{keyRestart, keyStop, keyLog, keyTraffic, keyList, keyCall, keyEdit, keyAccept, keyImport, keyInstall}},
		{"Sessions and grants", []*binding{keyPause, keyEnd, keyKill, keyRevoke}},
		{"Calls", []*binding{keyCancel, keyFrames, keyHistory, keyReplay, keyEditReplay, keyFold, keyFoldAll, keyRaw}},
		{"Stderr", []*binding{keyServer, keyWrap}},
		{"Alerts", []*binding{keyJump, keyMute, keyAccept}},
		{"Fields and questions", []*binding{keySubmit, keyDismiss, keyNextField, keyPreviousField, keyChoice, keyAsJSON, keyYes, keyNo}},
	}
}

// names returns the keys as they are printed on a keyboard.
func (b *binding) names() []string {
	return strings.Fields(strings.NewReplacer(
		"pgup", "PgUp", "pgdown", "PgDn", "up", "↑", "down", "↓", "left", "←", "right", "→",
		"enter", "Enter", "esc", "Esc", "tab", "Tab", "space", "Space", "home", "Home", "end", "End", "ctrl", "Ctrl", "shift", "Shift",
	).Replace(b.keys))
}

// short returns the name to use in a hint: both keys of a pair such as ←→, or else the first key.
func (b *binding) short() string {
	names := b.names()
	if len(names) == 2 && cells(names[0]) == 1 {
		return names[0] + names[1]
	}
	return names[0]
}

// A handler is a binding that applies now, with its action.
type handler struct {
	*binding
	// act is called with the index of the key that was pressed among the binding's keys.
	act func(nth int)
	// customHint replaces the binding's hint, and noHint keeps the handler out of the footer.
	customHint string
	noHint     bool
}

func on(b *binding, act func()) handler { return handler{binding: b, act: func(int) { act() }} }

// onPair handles a binding of two keys, and calls act with -1 for the first and 1 for the second.
func onPair(b *binding, act func(by int)) handler {
	return handler{binding: b, act: func(nth int) { act(2*nth - 1) }}
}

// withHint returns h with another hint. An empty hint leaves the binding's own.
func (h handler) withHint(hint string) handler {
	h.customHint = hint
	return h
}

func withoutHints(handlers ...handler) []handler {
	for i := range handlers {
		handlers[i].noHint = true
	}
	return handlers
}

// when returns the handlers if they apply, and otherwise none.
func when(applies bool, handlers ...handler) []handler {
	if !applies {
		return nil
	}
	return handlers
}

// moveKeys returns the keys that move through a list or a page. They call move with a number of rows.
func moveKeys(page int, move func(by int)) []handler {
	by := func(rows int) func() { return func() { move(rows) } }
	page = max(page, 1)
	return []handler{
		on(keyUp, by(-1)), on(keyDown, by(1)),
		on(keyPageUp, by(-page)), on(keyPageDown, by(page)),
		on(keyFirst, by(-unbounded)), on(keyLast, by(unbounded)),
	}
}

// dispatch runs the first handler for a key, and reports whether there was one.
func dispatch(handlers []handler, key tea.KeyPressMsg) bool {
	for _, h := range handlers {
		if nth := slices.Index(strings.Fields(h.keys), key.String()); nth >= 0 {
			h.act(nth)
			return true
		}
	}
	return false
}
