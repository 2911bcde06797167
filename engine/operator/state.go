package operator

import (
	"encoding/json"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
)

// RecoveredPrefix begins each fault or notice that tells of a loss that the host has already dealt with.
const RecoveredPrefix = "Recovered at "

// State is one moment of a host.
type State struct {
	Host     HostInfo
	Servers  []Server // the shell, then the configuration's order
	Sessions []Session
	Pending  []approvals.Request // oldest first
	Rules    []approvals.Grant   // granted "always"
	Alerts   []Alert             // oldest first, by their latest repeat
	Muted    map[string][]string // patterns, by server
	// Reload is a saved configuration that waits for the operator.
	Reload *Reload
	// Faults need attention now, such as a broken configuration or a full disk.
	Faults []string
	// Notices are remarks, such as a skipped table.
	Notices []string
}

// HostInfo describes the hosting process.
type HostInfo struct {
	Version    string
	PID        int
	Started    time.Time
	ConfigFile string
	Directory  string // where the shell starts for a session with no project
	UserHome   string
	// Connect is the command line that a client should launch.
	Connect []string
	HTTP    string // the URL for clients; empty when off
	// Confined is true when the kernel confines the shell; Confinement says how, or why not.
	Confined    bool
	Confinement string
	// Bell and Notify say how the console announces a prompt.
	Bell, Notify bool
}

// ServerState is where a server stands.
type ServerState string

// The states.
const (
	Starting   ServerState = "starting"
	Ready      ServerState = "ready"
	Restarting ServerState = "restarting" // it ended, and will be started again shortly
	Failed     ServerState = "failed"     // it stays down until the operator acts
	Stopped    ServerState = "stopped"
	Disabled   ServerState = "disabled" // the configuration says not to start it
)

// ServerKind says how a server is reached.
type ServerKind string

// The kinds of server.
const (
	StdioServer      ServerKind = "stdio"
	RemoteServer     ServerKind = "remote"
	ShellServer      ServerKind = "shell"
	PowerShellServer ServerKind = "powershell"
)

// Server is a row of the servers pane.
type Server struct {
	Name  string      `json:"name"`
	Kind  ServerKind  `json:"kind"`
	State ServerState `json:"state"`
	Since time.Time   `json:"since"`
	// Reason says why it is not ready, with the exit code if it exited.
	Reason     string   `json:"reason,omitempty"`
	LastStderr []string `json:"last_stderr,omitempty"` // when it exited
	// Crash is the error that it printed as it ended, as in "server.js:3: SyntaxError: …". Reason then begins with it.
	Crash string `json:"crash,omitempty"`
	// Changed names its scripts that have changed since it started.
	Changed []string `json:"changed,omitempty"`
	// Watch are the paths at whose change it restarts.
	Watch []string `json:"watch,omitempty"`
	// Problems are diagnoses in words, also of a server that serves.
	Problems []string `json:"problems,omitempty"`
	PID      int      `json:"pid,omitempty"`
	Revision string   `json:"revision,omitempty"`
	Restarts int      `json:"restarts"`
	Tools    int      `json:"tools"`
	Calls    int64    `json:"calls"`
	Errors   int64    `json:"errors"`
	InFlight int      `json:"in_flight"`
	// Tokens estimates what its instructions, and the tools that clients are shown, cost a model.
	Tokens int `json:"tokens"`
	// Processes are all that run for the server, oldest first. The fields above speak for the one that most needs attention.
	Processes []Process `json:"processes"`
	// Sandbox is nil unless the server is to run in one.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
}

// A Process is one process of a server, or one connection to its URL.
type Process struct {
	PID int `json:"pid,omitempty"`
	// Session is the one that has the process to itself. It is empty if the process is shared, or waits for its first session.
	Session string      `json:"session,omitempty"`
	State   ServerState `json:"state"`
	Since   time.Time   `json:"since"`
}

// ServerDetail is a server's page.
type ServerDetail struct {
	Server
	Identity string // the name and version that it reports
	Target   string // its command line or URL
	Memory   int64  // private bytes of its processes; 0 when unknown
	P50, P99 time.Duration
	Recent   []time.Duration // of the latest calls, oldest first
	// The lists hold what the server offers, withheld entries included.
	ToolList, Resources, Prompts []Entry
}

// Entry is a tool, a resource, a resource template or a prompt.
type Entry struct {
	Name       string
	Exposed    string // what clients call it
	Definition json.RawMessage
	// Gate is what the configuration makes of a tool's calls. It is empty for anything but a tool.
	Gate config.ToolRule
	// Tokens estimates what a tool costs a model that is shown it. Former and Digest are how saved rules know the tool.
	Tokens         int
	Former, Digest string
	// Withheld says why clients do not see it.
	Withheld string
	// Change is the diff from the pinned definition, until that is accepted.
	Change string
}

// Session is a row of the sessions pane.
type Session struct {
	record.Session
	Server   string            `json:"server,omitempty"` // in words, unless it sees all
	Active   time.Time         `json:"active"`
	Paused   bool              `json:"paused"`
	Calls    int64             `json:"calls"`
	InFlight int               `json:"in_flight"`
	Grants   []approvals.Grant `json:"grants,omitempty"`
	Jobs     []Job             `json:"jobs,omitempty"`
	// Hooks is empty unless the client is an agent whose own tools can be put behind the gate.
	Hooks HookState `json:"hooks,omitempty"`
	// HookFindings say why the hooks are in that state, and what to do.
	HookFindings []HookFinding `json:"hook_findings,omitempty"`
}

// Job is a shell line that goes on in the background after its call was answered.
type Job struct {
	ID      string    `json:"id"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	Ports   []Port    `json:"ports,omitempty"`
}

// A Port is one on which a job listens in its sandbox. The user reaches it at URL, whose port differs if that number was taken.
type Port struct {
	Port int    `json:"port"`
	URL  string `json:"url"`
}

// Alert is the latest of Count alerts with the same server, tool, place and pattern.
type Alert struct {
	record.Alert
	Count int
}

// KindToolChanged is the Kind of an alert that AcceptTool answers.
const KindToolChanged = "tool changed"

// Reload is a configuration change that starts a program or widens a permission.
type Reload struct {
	ID string
	// Diff has lines that begin with "+ ", "- " or "  ".
	Diff []string
}
