// Package local is the contract between the engine and the servers that live
// in its own process: the shell and PowerShell.
package local

import (
	"context"
	"encoding/json"

	"mcpconsole/approvals"
	"mcpconsole/engine/record"
)

// A Server offers tools. Its methods are called from many goroutines.
type Server interface {
	// Start makes the server ready. It is called once, and may take a while.
	Start(ctx context.Context) (Info, error)
	// Judge says what a call would do, and runs none of it. An error refuses
	// the call, and reaches the model as a tool error.
	Judge(call Call) (Plan, error)
	// EndSession lets go of what was kept for a session.
	EndSession(session string)
	// Close ends every process that the server started.
	Close()
}

// Info describes a started server.
type Info struct {
	Name, Version string
	// Tools are MCP tool definitions. The engine asks before one that lacks
	// annotations.readOnlyHint, as it does for hosted tools; the shell alone is
	// gated by its Needs only.
	Tools []json.RawMessage
	// Problems say what was left out and why, with the place.
	Problems []string
}

// A Call is one tools/call, with no duplicate keys.
type Call struct {
	Session   string
	Tool      string
	Arguments json.RawMessage // always an object
	// Granted is what the session holds now, saved rules included.
	Granted []approvals.Need
}

// A Plan is a judged call, ready to run.
type Plan struct {
	// Verdict is a word for the record: read, write, system, unlisted, refused.
	Verdict record.Verdict
	// Command is the call as a command line, for the prompt.
	Command string
	// Paths, if set, is a JSON array of what else the arguments may name, given how
	// this server reads a path. The engine looks in it for protected paths too.
	Paths json.RawMessage
	// Needs are the rights required beyond what the configuration permits.
	// The engine leaves out those already granted, and asks for the rest at once.
	Needs            []approvals.Need
	OffersUnconfined bool
	// GrantOnly marks a call that does nothing but ask for its Needs. Approved
	// once, they serve one later call of the session.
	GrantOnly bool
	// Preview, if set, describes the effect without causing it.
	Preview func(ctx context.Context) (string, error)
	// Run returns an MCP CallToolResult. It ends soon after ctx does. An error
	// reaches the model as a tool error.
	Run func(ctx context.Context, permit Permit) (json.RawMessage, error)
	// Refusal, if set, shapes the result of a call that the gate did not let
	// through. Missing are the needs that were not granted.
	Refusal func(message string, missing []approvals.Need) json.RawMessage
}

// A Permit is what a running call may use.
type Permit struct {
	// Granted is Call.Granted and what was approved for this call.
	Granted []approvals.Need
	// Scope is that of the approval, or empty if none was needed.
	Scope      approvals.Scope
	Unconfined bool
	// Progress reports to the client, if it asked. Total is 0 when unknown.
	Progress func(done, total float64, message string)
}
