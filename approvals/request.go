// Package approvals holds requests until a person decides, and remembers what
// was granted. It knows nothing of MCP, shells or screens.
//
// A call states each right that it requires as a [Need]. [Grants] holds what each
// session has been given, and [Queue.Ask] waits for a [Decision] on the rest.
package approvals

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"
)

// NewID returns a short random name for a request, a grant or a session.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Scope is how long an approval lasts.
type Scope string

// The scopes, shortest first.
const (
	Once    Scope = "once"
	Session Scope = "session"
	Always  Scope = "always"
)

// These scopes allow the call once, and grant all sandboxed work in its project: for the session, or as a saved rule.
const (
	ProjectSession Scope = "project"
	ProjectAlways  Scope = "project-always"
)

func (s Scope) grantsProject() bool { return s == ProjectSession || s == ProjectAlways }

// A Request is one prompt. Its text comes from clients and servers, and is not yet safe to draw.
type Request struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	Client  string `json:"client"` // the name that the client gave itself
	// Project is the session's, or empty if it has none.
	Project string `json:"project"`
	Server  string `json:"server"`
	Tool    string `json:"tool"`
	// OwnTool is true if the tool is the client's own, and Server is then the client.
	OwnTool bool `json:"own_tool,omitempty"`
	// ByHand is true if the operator made the call in the console. Its session ends with it, so nothing can be granted to that.
	ByHand bool `json:"by_hand,omitempty"`
	// Command is the call as a command line, for the shell and PowerShell.
	Command string `json:"command,omitempty"`
	// Dir is where that line starts.
	Dir       string          `json:"dir,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Needs     []Need          `json:"needs"`
	// Effects say what is at stake, most important first.
	Effects []Effect `json:"effects,omitempty"`
	// Running is true if the call is running, and the request is about a connection that one of its programs waits for.
	Running bool `json:"running,omitempty"`
	// TakenBack is true if the call has made the changes in Effects, which were taken back. An approval puts them back.
	TakenBack bool `json:"taken_back,omitempty"`
	// Undo says in a sentence what an undo could take back. CannotUndo is true if the call destroys something that it could not.
	Undo       string `json:"undo,omitempty"`
	CannotUndo bool   `json:"cannot_undo,omitempty"`
	// HasRun is true if the call has run, and the request is about passing on its result.
	HasRun bool     `json:"has_run,omitempty"`
	Alerts []string `json:"alerts,omitempty"`
	// OffersUnconfined lets the operator allow one run without kernel confinement.
	OffersUnconfined bool `json:"offers_unconfined,omitempty"`
	// OffersProject lets the operator grant all sandboxed work in Project.
	OffersProject bool `json:"offers_project,omitempty"`
	// OffersPreview lets the operator ask for a dry run, which runs the tool's own code.
	OffersPreview bool      `json:"offers_preview,omitempty"`
	Created       time.Time `json:"created"`
	Expires       time.Time `json:"expires"`
	// Held is true while a caller waits. Otherwise an approval lets the repeat run.
	Held bool `json:"held"`
}

// An Effect is one thing that a call would do, in the user's terms.
type Effect struct {
	// Words are a sentence with no full stop, such as "Discards your edits to 2 files: a.go, b.go". A path in the
	// project is relative to it, and another may start with ~.
	Words string `json:"words"`
	// Destructive is true if something would be lost, or would leave the machine.
	Destructive bool `json:"destructive,omitempty"`
	// Details are the whole list, if Words had to cut it short.
	Details []string `json:"details,omitempty"`
	// Diff, if set, is the change to one file as unified hunks: lines that begin with "@@", " ", "-" or "+", and no file header.
	Diff string `json:"diff,omitempty"`
	// DiffCut is true if Diff was too long to give whole, and so cannot stand in for the call's arguments.
	DiffCut bool `json:"diff_cut,omitempty"`
}

// A Decider is who or what made a decision.
type Decider string

// The deciders.
const (
	ByConsole       Decider = "console"
	ByScript        Decider = "script"
	ByClient        Decider = "client" // the client's user, asked through the client
	ByConfiguration Decider = "configuration"
	ByGrant         Decider = "grant"
	ByEarlierRound  Decider = "earlier round" // of the same call, which the server interrupted to ask for input

	// These only ever deny.
	ByRule          Decider = "rule"
	ByExpiry        Decider = "expiry"
	ByCancellation  Decider = "cancellation"
	ByFault         Decider = "fault"
	ByDisconnection Decider = "disconnection"
	ByShutdown      Decider = "shutdown"
	ByDismissal     Decider = "the operator" // the operator ended the session
	ByOverflow      Decider = "the limit on output that its client has not read"
)

// A Decision answers a Request. A denial with the scope Always means never, and saves the request's [Request.Refusals] as rules.
type Decision struct {
	Allow      bool    `json:"allow"`
	Scope      Scope   `json:"scope,omitempty"`
	Unconfined bool    `json:"unconfined,omitempty"` // only with Once
	Reason     string  `json:"reason,omitempty"`
	By         Decider `json:"by"`
}

// An Answer is a decision, with the id of the request that it answered. The id is empty if nobody was asked.
type Answer struct {
	Decision
	Request string
}

// NoProject is the Project of a rule that was saved for a session with no project.
const NoProject = "none"

// A Grant is a right that a session holds or, with no session, a saved rule.
type Grant struct {
	ID      string    `json:"id"`
	Session string    `json:"session,omitempty"`
	Need    Need      `json:"need"`
	Granted time.Time `json:"granted"`

	// The rest is of saved rules only.

	// Deny makes the rule refuse what Need describes.
	Deny bool `json:"deny,omitempty"`
	// Project is that of the sessions to which the rule applies, or [NoProject]. It is empty in a rule from before
	// there were projects, which applies to every session.
	Project string `json:"project,omitempty"`
	// Origin names the client and the call that the rule was saved for.
	Origin string `json:"origin,omitempty"`
	// LastUsed is when the rule last decided a call, to within a minute.
	LastUsed time.Time `json:"last_used,omitzero"`
}
