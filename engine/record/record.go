// Package record defines what the engine remembers. The console shows these
// values live, and the audit stores them. Their text may hold control
// characters, so whoever draws it must escape it.
package record

import (
	"time"

	"mcpconsole/approvals"
)

// Outcome says how a call ended, or that it has not ended yet.
type Outcome string

// The outcomes. A call that is Waiting or Running has not ended, and is called "in flight".
const (
	Waiting   Outcome = "waiting" // for the operator
	Running   Outcome = "running"
	OK        Outcome = "ok"
	Error     Outcome = "error"     // a tool error, a protocol error, a crash or a time limit
	Denied    Outcome = "denied"    // by the operator, or by expiry
	Refused   Outcome = "refused"   // by policy, with no prompt
	Deferred  Outcome = "deferred"  // answered "still waiting"
	Cancelled Outcome = "cancelled" // by the client or the operator
	Withheld  Outcome = "withheld"  // it ran, and its result was held back
	// Invalid is a success whose result breaks the protocol or its tool's outputSchema. The client got it all the same.
	Invalid Outcome = "invalid"
	// Interrupted is how the audit reads a call whose host died before it ended.
	Interrupted Outcome = "interrupted"
)

// Verdict says what kind of thing a call does.
type Verdict string

// The verdicts. System and Unlisted are of shell lines only.
const (
	VerdictRead     Verdict = "read"
	VerdictWrite    Verdict = "write"
	VerdictSystem   Verdict = "system"
	VerdictUnlisted Verdict = "unlisted" // it runs a program that is on none of the command lists
	VerdictRefused  Verdict = "refused"  // no grant can let it through
)

// A Call is a request with its reply, or a notification.
type Call struct {
	ID      ID        `json:"id,string"`
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitempty"` // empty for the host's own frames
	Client  string    `json:"client,omitempty"`
	Project string    `json:"project"` // the session's, or empty if it has none
	Server  string    `json:"server,omitempty"`
	Method  string    `json:"method"`
	Tool    string    `json:"tool,omitempty"` // the server's own name for it
	Verdict Verdict   `json:"verdict,omitempty"`
	Outcome Outcome   `json:"outcome"`
	// Duration is how long the call took, without the time for which it Waited for a person.
	Duration time.Duration `json:"duration_ns"`
	Waited   time.Duration `json:"waited_ns,omitempty"`
	// Summary is the call in one masked line. It is set only if [Call.Headline] could not tell that from the stored arguments.
	Summary string `json:"summary,omitempty"`
	// The sizes are those of the whole frames.
	RequestSize int `json:"request_size"`
	ReplySize   int `json:"reply_size"`
	// Arguments and Result are masked JSON text, cut to a bound.
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
	// Violation says how the result breaks the protocol or its tool's outputSchema, if it does.
	Violation string `json:"violation,omitempty"`
	// Traceparent names the client's span, in the W3C format, if the client sent one.
	Traceparent string `json:"traceparent,omitempty"`
	// Changed sums up what the call did to files. It is kept with the checkpoints, not in the audit.
	Changed ChangeCount `json:"changed,omitzero"`
}

// End is when the call ended or, while it is in flight, when this record was made.
func (c Call) End() time.Time { return c.Time.Add(c.Waited + c.Duration) }

// A Decision records whether a call was allowed, and by whom.
type Decision struct {
	Time    time.Time        `json:"time"`
	Call    ID               `json:"call,string"`
	Request string           `json:"request,omitempty"` // the prompt's id; empty when a grant decided
	Session string           `json:"session"`
	Needs   []approvals.Need `json:"needs"`
	approvals.Decision
}

// Answer says in a few words what was decided, and for how long.
func (d Decision) Answer() string {
	switch {
	case !d.Allow && d.Scope == approvals.Always:
		return "denied from now on"
	case !d.Allow:
		return "denied"
	}
	return "allowed" + map[approvals.Scope]string{
		approvals.Once: " once", approvals.Session: " for the session", approvals.Always: " always",
		approvals.ProjectSession: " for the project", approvals.ProjectAlways: " for the project always",
	}[d.Scope]
}

// Severity ranks alerts.
type Severity string

// The severities, lowest first.
const (
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// Place says where an alert was found.
type Place string

// The places.
const (
	InArguments  Place = "arguments"
	InResult     Place = "result"
	InDefinition Place = "definition"
)

// A Span is a part of a text, as byte offsets. The zero Span is empty.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// An Alert is something in a call or a tool's definition that a person should see.
type Alert struct {
	ID       ID        `json:"id,string"`
	Time     time.Time `json:"time"`
	Call     ID        `json:"call,string,omitempty"`
	Session  string    `json:"session,omitempty"`
	Server   string    `json:"server"`
	Tool     string    `json:"tool,omitempty"`
	Place    Place     `json:"place"`
	Kind     string    `json:"kind"` // such as "file access", "keys" or "tool changed"
	Pattern  string    `json:"pattern"`
	Severity Severity  `json:"severity"`
	// Context is the match with the text around it, masked. For a changed tool it is a diff.
	Context string `json:"context"`
	// Match is the part of Context that the pattern matched.
	Match Span `json:"match,omitzero"`
}

// An Event is a change in a server's state, or something that the operator did.
type Event struct {
	Time    time.Time `json:"time"`
	Server  string    `json:"server"`
	Kind    string    `json:"kind"` // the state that the server entered, or "operator"
	Message string    `json:"message,omitempty"`
}

// Transport is the way by which a session came in.
type Transport string

// The transports.
const (
	ViaConnect Transport = "connect"
	ViaHTTP    Transport = "http"
	ViaStdio   Transport = "stdio"
	ViaHook    Transport = "hook"    // an agent's own tools
	ViaCall    Transport = "call"    // the `call` command
	ViaConsole Transport = "console" // the operator calls a tool by hand
)

// A Session is one client's connection.
type Session struct {
	ID        string    `json:"id"`
	Client    string    `json:"client"`
	Transport Transport `json:"transport"`
	Revision  string    `json:"revision,omitempty"`
	// Project is empty if the session has none. Directory is where its client started, and Claimed is true if only the client says so.
	Project   string    `json:"project"`
	Directory string    `json:"directory,omitempty"`
	Claimed   bool      `json:"project_claimed,omitempty"`
	Started   time.Time `json:"started"`
	Ended     time.Time `json:"ended,omitzero"`
}

// Detail is a call with its frames, decisions and alerts, and what its server wrote to stderr meanwhile.
type Detail struct {
	Call
	// Origin is the record of the call's session, if that is still kept.
	Origin Session `json:"origin,omitzero"`
	// Request and Reply are the masked frames, while they are still in memory.
	Request   string     `json:"request,omitempty"`
	Reply     string     `json:"reply,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	Alerts    []Alert    `json:"alerts,omitempty"`
	Stderr    []Line     `json:"stderr,omitempty"`
	// Connections are those that the call's sandboxed programs made or tried.
	Connections []Connection `json:"connections,omitempty"`
}

// A Line is one masked line of a server's log.
type Line struct {
	Seq    int64     `json:"seq"` // rises across all servers
	Time   time.Time `json:"time"`
	Server string    `json:"server"`
	Stream Stream    `json:"stream"`
	Text   string    `json:"text"`
}

// Stream says where a Line came from.
type Stream string

// The streams.
const (
	Stderr Stream = "stderr"
	Stdout Stream = "stdout" // text on stdout that is not MCP
	Log    Stream = "log"    // an MCP log message
	Host   Stream = "host"   // a message from mcpconsole, such as that the server started or exited
	Gap    Stream = "gap"    // stands for lines that were dropped from memory
)

// A Filter selects calls or alerts. An empty field matches everything.
type Filter struct {
	Since, Until time.Time
	Session      string
	Project      string // as [ParseProject] returns it
	Server       string
	Tool         string
	Method       string
	Verdict      Verdict
	Outcome      Outcome
	Slower       time.Duration
	// Words must all occur, in any case, in the names, the arguments or the result.
	Words []string
}
