// Package local is the contract for the servers that live in the host's own process: the shell and PowerShell.
package local

import (
	"context"
	"encoding/json"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

// A Server offers tools. Its methods are called from many goroutines.
type Server interface {
	// Start makes the server ready. It is called once, and may take a while.
	Start(ctx context.Context) error
	// Info describes the started server under a policy. It is asked again after each reload.
	Info(p *policy.Policy) Info
	// Prepare works out what a call would do, and runs none of it. An error refuses the call, and reaches the model as a tool error.
	Prepare(call Call) (Work, error)
	// EndSession lets go of what was kept for a session.
	EndSession(session string)
	// PIDs are the processes that serve now, if the server has any.
	PIDs() []int
	// Close ends every process that the server started.
	Close()
}

// Info describes a started server.
type Info struct {
	Name, Version string
	// Tools are MCP tool definitions.
	Tools []json.RawMessage
	// Problems say what was left out and why, with the place.
	Problems []string
}

// A Call is one tools/call, with no duplicate keys.
type Call struct {
	// Policy is the one in force for this call, from now until it ends.
	Policy    *policy.Policy
	Session   string
	Client    string        // as it names itself
	Place     project.Place // the session's
	Tool      string
	Arguments json.RawMessage // always an object
	// Rights returns all that the session may do unasked.
	Rights func() []approvals.Need
}

// Work is a call that is ready to run.
type Work struct {
	policy.Effect
	// Exclusive is how long, at most, the session's later calls of this server wait for this one to end.
	Exclusive time.Duration
	// Effects, if set, says what is at stake, for the prompt. It causes none of it, and returns what it has soon after ctx ends.
	Effects func(ctx context.Context) []approvals.Effect
	// Preview, if set, describes the effect without causing it.
	Preview func(ctx context.Context) (string, error)
	// Run returns an MCP CallToolResult. It ends soon after ctx does. An error reaches the model as a tool error.
	Run func(ctx context.Context, permit Permit) (json.RawMessage, error)
	// Refusal, if set, shapes the result of a call that the gate did not let through. Missing are the needs that were not granted.
	Refusal func(outcome record.Outcome, message string, missing []approvals.Need) json.RawMessage
}

// A Permit is what a running call may use.
type Permit struct {
	// Granted is the session's rights, and what was approved for this call.
	Granted []approvals.Need
	// Scope is that of the operator's approval, or empty if none was needed.
	Scope      approvals.Scope
	Unconfined bool
	// ReadsSecrets is true if the call was judged to read a file of secrets.
	ReadsSecrets bool
	// Progress reports to the client, if it asked. Total is 0 when unknown.
	Progress func(done, total float64, message string)
	// FailedLater, if set, is told in a sentence when work that went on after the call's answer has failed.
	FailedLater func(sentence string)
	Connect     Connect
	// Outlive reports whether Connect remembers no answer that was for this call only. If so, it remembers none from then on,
	// so that a daemon can go on using it.
	Outlive func() bool
	// Checkpoint is nil unless the call has one.
	Checkpoint Checkpoint
}

// A Checkpoint records what a running call does to files.
type Checkpoint interface {
	// Started must be called if the call's work can go on after Run returns.
	Started(Running)
	// Hold adds paths before they are changed. An error says why they must not be.
	Hold(paths []undo.Path) error
	// Record records the changes so far, and returns what the model has not yet been told about them.
	Record() (notes []string)
}

// Running is the work of a call, once it has started.
type Running interface {
	// Done is closed when all of it has ended, and Stop returns then.
	Done() <-chan struct{}
	Stop(cause error)
	undo.Programs
}

// Connect decides on a sandboxed program's connection to "host:port", and records it. It may wait for the operator until ctx
// ends. It still works after the call has been answered, for background jobs. A refusal is a sentence for the model. If there
// is none, done must be called once.
type Connect = func(ctx context.Context, program, hostPort string) (done func(sent, received int64, err error), refusal error)
