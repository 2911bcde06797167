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

// Kind is the sort of right that a call needs.
type Kind string

// The kinds of right. No kind implies another, except that a directory which
// may be written may also be read.
const (
	Admission  Kind = "admission"       // the session's first call
	Category   Kind = "category"        // Subject is Write, System or Network
	Program    Kind = "program"         // Subject is an unlisted program with its subcommand: "go test"
	ReadDir    Kind = "read-directory"  // Subject is a resolved path, and covers what is under it
	WriteDir   Kind = "write-directory" // likewise
	Tool       Kind = "tool"            // Subject is the exposed name, Version the digest of its definition
	SecretFile Kind = "secret-file"     // Subject is a project's file of secrets, such as .env, and covers no other file
	EachTime   Kind = "each-time"       // never granted beyond one call; Subject says what it is about
)

// The subjects of a Category need.
const (
	Write   = "write"
	System  = "system"
	Network = "network"
)

// A Need is one right that a call requires.
type Need struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject,omitempty"`
	Version string `json:"version,omitempty"`
	// Why tells the operator what in the call causes the need. It plays no part in matching.
	Why string `json:"why,omitempty"`
}

// Scope is how long an approval lasts.
type Scope string

// The scopes, shortest first.
const (
	Once    Scope = "once"
	Session Scope = "session"
	Always  Scope = "always"
)

// A Request is one prompt. Its text comes from clients and servers, and is not yet safe to draw.
type Request struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	Client  string `json:"client"` // the name that the client gave itself
	Server  string `json:"server"`
	Tool    string `json:"tool"`
	// Command is the call as a command line, for the shell and PowerShell.
	Command   string          `json:"command,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Needs     []Need          `json:"needs"`
	Alerts    []string        `json:"alerts,omitempty"`
	// OffersUnconfined lets the operator allow one run without kernel confinement.
	OffersUnconfined bool `json:"offers_unconfined,omitempty"`
	// OffersPreview lets the operator ask for a dry run, which runs the tool's own code.
	OffersPreview bool      `json:"offers_preview,omitempty"`
	Created       time.Time `json:"created"`
	Expires       time.Time `json:"expires"`
	// Held is true while a caller waits. Otherwise an approval lets the repeat run.
	Held bool `json:"held"`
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
	ByExpiry        Decider = "expiry"
	ByCancellation  Decider = "cancellation"
	ByFault         Decider = "fault"
	ByDisconnection Decider = "disconnection"
	ByShutdown      Decider = "shutdown"
	ByDismissal     Decider = "the operator" // the operator ended the session
	ByOverflow      Decider = "the limit on output that its client has not read"
)

// A Decision answers a Request.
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

// A Grant is a right that a session holds or, with no session, a saved rule.
type Grant struct {
	ID      string    `json:"id"`
	Session string    `json:"session,omitempty"`
	Need    Need      `json:"need"`
	Granted time.Time `json:"granted"`
}
