// Package operator is all that a console sees of an engine: the [Host]
// interface, and the plain values that cross it. Every value survives JSON, so
// an attached console has the same features as an in-process one. Secrets are
// already masked; the text is not yet safe to draw.
package operator

import (
	"context"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// Host is an engine, in this process or in another. It is safe for concurrent use.
type Host interface {
	// Watch signals "look again", merged to about 30 a second. Losing a signal
	// loses nothing. The channel closes when ctx ends or the host goes away.
	// A host counts as attended while someone watches it.
	Watch(ctx context.Context) <-chan struct{}
	State() (State, error)
	Server(name string) (ServerDetail, error)
	// Logs and Calls return a window, oldest first.
	Logs(query LogQuery) ([]record.Line, error)
	Calls(query CallQuery) ([]record.Call, error)
	// Call looks in memory, and then in the audit.
	Call(id record.ID) (record.Detail, error)
	// Do may take as long as a tool call does. Only some actions return text.
	Do(ctx context.Context, command Command) (string, error)

	ChangeLog
	Editor
}

// A LogQuery asks for the last Limit lines before Before or, when Forward is
// set, for the first Limit after After. A Before of zero means the end.
type LogQuery struct {
	Server        string // empty for all
	Contains      string // in any case
	Before, After int64
	Forward       bool
	Limit         int
}

// A CallQuery pages as a LogQuery does.
type CallQuery struct {
	Filter        record.Filter
	Before, After record.ID
	Forward       bool
	Limit         int
	// Frames includes every method. Otherwise only tools/call is listed.
	Frames bool
	// Audit reads the stored record, past runs included, in place of memory.
	Audit bool
}

// Action is something that the operator does.
type Action string

// The actions, each with the fields of Command that it reads.
const (
	Decide        Action = "decide"         // ID of a request, Decision
	Preview       Action = "preview"        // ID of a request; returns the dry run's text
	RestartServer Action = "restart-server" // Server; also starts a stopped one
	StopServer    Action = "stop-server"    // Server
	SandboxOn     Action = "sandbox-on"     // Server; this and the next two edit the configuration's file
	SandboxOff    Action = "sandbox-off"    // Server
	SandboxGrant  Action = "sandbox-grant"  // Server, and the Right that one of its denials offers
	PauseSession  Action = "pause-session"  // ID
	ResumeSession Action = "resume-session" // ID
	EndSession    Action = "end-session"    // ID
	KillJob       Action = "kill-job"       // ID of its session, Job
	Revoke        Action = "revoke"         // ID of a grant or a saved rule
	CancelCall    Action = "cancel-call"    // Call
	CallTool      Action = "call-tool"      // Server, Tool, Arguments; returns the new call's record.ID, once it has ended
	Replay        Action = "replay"         // Call, and Arguments if edited; returns as CallTool does
	RestartReplay Action = "restart-replay" // as Replay, once the call's server has been restarted; a failed start is the error
	ReadResource  Action = "read-resource"  // Server, and Arguments that hold the "uri"; returns as CallTool does
	GetPrompt     Action = "get-prompt"     // Server, the prompt's name in Tool, Arguments; returns as CallTool does
	AcceptTool    Action = "accept-tool"    // Server, Tool, and the Change that was shown: pins the new definition
	Mute          Action = "mute"           // Server, Pattern
	Unmute        Action = "unmute"         // Server, Pattern
	AcceptReload  Action = "accept-reload"  // ID of the Reload that was shown
	RejectReload  Action = "reject-reload"  // likewise
)

// A Command is an Action with its operands.
type Command struct {
	Action    Action
	ID        string
	Server    string
	Tool      string
	Pattern   string
	Job       string
	Change    string
	Call      record.ID
	Arguments string // a JSON object
	Decision  approvals.Decision
	Right     SandboxRight
}
