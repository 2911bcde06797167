package tui

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// A binding is one meaning of some keys. Dispatch, the footer, the help page and docs/keys.md all come from these.
type binding struct {
	key.Binding
	// help is the sentence on the help page.
	help string
}

// bind takes Bubble Tea's names for the keys, separated by spaces. A binding with no hint for the footer is only on the help page.
func bind(keys, hint, help string) *binding {
	return &binding{key.NewBinding(key.WithKeys(strings.Fields(keys)...), key.WithHelp(keys, hint)), help}
}

var (
	keyNextPane     = bind("tab", "pane", "Go to the next pane")
	keyPreviousPane = bind("shift+tab", "", "Go to the previous pane")
	keyPane         = bind("1 2 3 4 5 6", "", "Go to that pane")
	keyChanges      = bind("7", "changes", "Show what calls changed in files, today and on past days")
	keyZoom         = bind("z", "zoom", "Give the pane the whole screen, or undo that")
	keyOpen         = bind("enter", "open", "Open the selected row")
	keyBack         = bind("esc", "back", "Go back one level")
	keyFilter       = bind("/", "filter", "Filter the pane")
	keyClear        = bind("esc", "clear", "Clear the pane's filter")
	keyCopy         = bind("c", "copy", "Copy what is selected or shown (OSC 52)")
	keySave         = bind("S", "save", "Save the call, the page or the log to a file")
	keyRequests     = bind("v", "view requests", "Bring back the requests that were put off")
	keyImport       = bind("i", "import", "Import the servers of your clients; also on the empty screen")
	keyInstall      = bind("I", "install", "Point a client at the console; also on the empty screen")
	keyHelp         = bind("?", "", "Show the keys and the host's details")
	keyQuit         = bind("q", "", "Quit or detach; asks first while sessions are live")
	keyInterrupt    = bind("ctrl+c", "", "The same, also from a text field")

	keyUp       = bind("up k", "", "Up; in Calls and Stderr this pauses following")
	keyDown     = bind("down j", "", "Down")
	keyPageUp   = bind("pgup ctrl+b", "", "Up a page")
	keyPageDown = bind("pgdown ctrl+f space", "", "Down a page")
	keyFirst    = bind("g home", "", "To the start")
	keyLast     = bind("G end", "", "To the end, and follow again")

	keyOnce          = bind("y", "once", "Allow this call only")
	keySession       = bind("s", "session", "Allow, and grant what the prompt lists to this session")
	keyAlways        = bind("A", "always", "Allow, and save what the prompt lists as a rule")
	keyProject       = bind("p", "project", "Allow, and grant all sandboxed work in this project to this session, where that is offered")
	keyProjectAlways = bind("P", "project, always", "Allow, and save that grant as a rule for this project")
	keyUnconfined    = bind("u", "unconfined", "Allow one run without kernel confinement, where that is offered")
	keyWhatIf        = bind("W", "WhatIf", "Show a cmdlet's -WhatIf output; this runs the cmdlet's code")
	keyDeny          = bind("n", "deny", "Deny")
	keyReason        = bind("r", "deny with a reason", "Deny with a reason, which the model is told")
	keyNever         = bind("N", "never", "Deny, and save a rule that refuses what the prompt names")
	keyDetails       = bind("d", "details", "Show the reasons, the exact rules and the raw arguments, or go back")
	keyOther         = bind("[ ]", "other requests", "Show the previous or the next request")
	keyLater         = bind("L", "later", "Put the requests off, to look around first")
	keyApply         = bind("y", "apply", "Apply a changed configuration")
	keyReject        = bind("n", "reject", "Keep the running configuration")

	keyRestart = bind("r", "restart", "Restart the server, or start it")
	keyStop    = bind("x", "stop", "Stop the server")
	keyLog     = bind("l", "its log", "Show only this server in Stderr")
	keyTraffic = bind("t", "its calls", "Show only the calls of this server or session")
	keySandbox = bind("b", "sandbox", "Turn the server's sandbox on, or off; this edits config.toml")
	keyList    = bind("left right", "list", "On a server's page: tools, resources, prompts or what its sandbox saw")
	keyGrant   = bind("enter", "grant", "On a denial: add it to the server's sandbox in config.toml")
	keyCall    = bind("C", "call", "Call the tool from a form")
	keyRead    = bind("C", "read", "On a resource or a prompt: read it, from a form if it takes values")
	keyEdit    = bind("e", "call as JSON", "Call the tool with JSON written in $EDITOR")
	keyAccept  = bind("a", "accept change", "Accept the tool's changed definition")

	keyAdd        = bind("+", "add", "Add a server, from a command line, a URL or a pasted snippet; also on the empty screen")
	keyRename     = bind("r", "rename", "Before a server is added: give it another name")
	keyEditServer = bind("E", "edit", "Edit the server's table of config.toml in $EDITOR")
	keyEnable     = bind("o", "disable", "Turn the server off in config.toml, or on again")
	keyRemove     = bind("X", "remove", "Take the server out of config.toml; asks first")
	keyAllowTool  = bind("A", "allow", "On a tool: let it run without asking")
	keyAskTool    = bind("K", "ask", "On a tool: ask before it runs")
	keyDenyTool   = bind("D", "deny", "On a tool: refuse it, and hide it from clients")
	keyResetTool  = bind("=", "", "On a tool: leave it to the server's approval setting again")

	keyPause  = bind("p", "pause", "Pause the session, or resume it")
	keyEnd    = bind("x", "end", "End the session")
	keyOutput = bind("l", "its output", "On a background job: follow its output in Stderr")
	keyKill   = bind("x", "kill", "On a background job: kill it")
	keyRevoke = bind("x", "revoke", "In Grants: revoke the grant or the saved rule, or end the muting")

	keyCancel     = bind("x", "cancel", "Cancel a call in flight")
	keyFrames     = bind("f", "frames", "List every frame, or tool calls only")
	keyHistory    = bind("h", "history", "Browse the audit, past runs included, or go back to this run")
	keyReplay     = bind("R", "replay", "Replay the call and compare the results")
	keyRerun      = bind("r", "restart+replay", "Restart the call's server, wait until it is ready, then replay")
	keyEditReplay = bind("e", "edit+replay", "Edit the arguments in $EDITOR, then replay")
	keyFold       = bind("enter", "fold", "Fold or unfold the JSON under the cursor")
	keyFoldAll    = bind("- +", "", "Fold or unfold all of it")
	keyRaw        = bind("b", "JSON", "On a call's page: show the JSON, then the raw bytes, then the text again")

	keyDiffs       = bind("d", "diffs", "On a call: show the files that it changed, with their diffs")
	keyOtherFile   = bind("left right", "file", "In a diff: show the previous or the next file")
	keyUndo        = bind("U", "undo", "Show the plan to undo the selected session, call or file")
	keyScope       = bind("left right", "how much", "In a plan: choose the file, the call, or all that its session did since")
	keyForce       = bind("f", "force", "In a plan: include the files that others changed, or leave them again")
	keyConfirmUndo = bind("Y", "undo", "Carry out the plan, once it says ready")

	keyServer = bind("left right", "server", "Choose one server, or all")
	keyWrap   = bind("w", "wrap", "Wrap long lines")

	keyJump = bind("t", "its call", "Open the call that raised the alert")
	keyMute = bind("m", "mute", "Mute the pattern for this server, or unmute it")

	keySubmit        = bind("enter", "done", "Keep the filter, send the reason, call the tool, or take the selected answer")
	keyDismiss       = bind("esc", "cancel", "Leave the field or the question")
	keyNextField     = bind("tab down", "next", "Go to the next field or answer")
	keyPreviousField = bind("shift+tab up", "", "Go to the previous one")
	keyChoice        = bind("left right", "choose", "Choose among fixed values or answers")
	keyAsJSON        = bind("ctrl+o", "edit as JSON", "Go on with a form as JSON in $EDITOR")
	keyYes           = bind("y", "yes", "Confirm")
	keyNo            = bind("n", "no", "Do not")
)

type keyGroup struct {
	title    string
	bindings []*binding
}

func keyGroups() []keyGroup {
	return []keyGroup{
		{"The prompt", []*binding{
			keyOnce, keySession, keyAlways, keyProject, keyProjectAlways, keyUnconfined, keyWhatIf, keyDeny, keyReason, keyNever, keyDetails,
			keyOther, keyLater, keyApply, keyReject,
		}},
		{"Everywhere", []*binding{
			keyNextPane, keyPreviousPane, keyPane, keyChanges, keyZoom, keyOpen, keyBack, keyFilter, keyClear,
			keyCopy, keySave, keyRequests, keyHelp, keyQuit, keyInterrupt,
		}},
		{"Moving", []*binding{keyUp, keyDown, keyPageUp, keyPageDown, keyFirst, keyLast}},
		{"Servers", []*binding{
			keyRestart, keyStop, keySandbox, keyLog, keyTraffic, keyList, keyGrant, keyCall, keyRead, keyEdit, keyAccept, keyImport, keyInstall,
		}},
		{"Changing servers", []*binding{
			keyAdd, keyRename, keyEditServer, keyEnable, keyRemove, keyAllowTool, keyAskTool, keyDenyTool, keyResetTool,
		}},
		{"Sessions and grants", []*binding{keyPause, keyEnd, keyOutput, keyKill, keyRevoke}},
		{"Calls", []*binding{keyCancel, keyFrames, keyHistory, keyReplay, keyRerun, keyEditReplay, keyFold, keyFoldAll, keyRaw}},
		{"Changes and undo", []*binding{keyDiffs, keyOtherFile, keyUndo, keyScope, keyForce, keyConfirmUndo}},
		{"Stderr", []*binding{keyServer, keyWrap}},
		{"Alerts", []*binding{keyJump, keyMute, keyAccept}},
		{"Fields and questions", []*binding{keySubmit, keyDismiss, keyNextField, keyPreviousField, keyChoice, keyAsJSON, keyYes, keyNo}},
	}
}

var keyCaps = strings.NewReplacer(
	"pgup", "PgUp", "pgdown", "PgDn", "up", "↑", "down", "↓", "left", "←", "right", "→",
	"enter", "Enter", "esc", "Esc", "tab", "Tab", "space", "Space", "home", "Home", "end", "End", "ctrl", "Ctrl", "shift", "Shift",
)

// names returns the keys as they are printed on a keyboard.
func (b *binding) names() []string { return strings.Fields(keyCaps.Replace(b.Help().Key)) }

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
	// hint is what the footer says of the keys. If it is empty, the footer leaves them out.
	hint string
}

func on(b *binding, act func()) handler { return handler{b, func(int) { act() }, b.Help().Desc} }

// onPair handles a binding of two keys, and calls act with -1 for the first and 1 for the second.
func onPair(b *binding, act func(by int)) handler {
	return handler{b, func(nth int) { act(2*nth - 1) }, b.Help().Desc}
}

// withHint returns h with another hint. An empty hint leaves the binding's own.
func (h handler) withHint(hint string) handler {
	h.hint = cmp.Or(hint, h.hint)
	return h
}

func withoutHints(handlers ...handler) []handler {
	for i := range handlers {
		handlers[i].hint = ""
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
func dispatch(handlers []handler, pressed tea.KeyPressMsg) bool {
	for _, h := range handlers {
		if nth := slices.Index(h.Keys(), pressed.String()); nth >= 0 {
			h.act(nth)
			return true
		}
	}
	return false
}
