// Package config reads the configuration, from TOML, from the two JSON formats
// and from the environment, into one checked [Config]. Start with [Load].
// settings.go lists every key, with its default and whether a change to it widens permissions.
package config

import (
	"cmp"
	"slices"
	"time"

	"mcpconsole/engine/record"
)

// Config is a whole configuration with every default filled in. Paths are
// absolute, and `~` and variables are expanded.
type Config struct {
	// Path is the file that was read, or would be if it existed.
	Path string
	// Files are all the files that took part, for reloading and protection.
	Files []string
	// Identity is what a JSON configuration tells clients that the server is called.
	Identity  Identity
	Servers   []Server // in the file's order
	Security  Security
	Commands  Commands
	Approvals Approvals
	Network   Network
	Threats   Threats
	HTTP      HTTP
	Audit     Audit
	Undo      Undo
	Notify    Notify
	Export    Export
	// OnlyServer names the one server that a PoshMCP or cmd-line-mcp file describes.
	OnlyServer string
	// Secrets are configured values to mask wherever text is shown or stored.
	Secrets []string
	// Credentials are the secrets that surely give access to something, and that no ordinary text contains.
	Credentials []string
	// Notices tell the user which tables and variables were skipped.
	Notices []string

	// substituted are the Secrets that came from variables, and not from the file itself.
	substituted []string
	// launchDigests are by server; see LaunchDigest.
	launchDigests map[string]string
}

// Server finds a server by name.
func (c *Config) Server(name string) (Server, bool) {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return c.Servers[i], true
	}
	return Server{}, false
}

// ShellServer is the name of the built-in server.
const ShellServer = "shell"

// Identity is the name, version and description that a server reports to clients.
type Identity struct {
	Name, Version, Description string
}

// Approval says which of a server's tools ask.
type Approval string

// The values of a server's `approval`.
const (
	AskForWrites Approval = "writes"
	AskAlways    Approval = "always"
	AskNever     Approval = "never"
)

// ToolRule overrides Approval for one tool, or for those that fit a pattern.
type ToolRule string

// The values in a server's `tools`.
const (
	Allow ToolRule = "allow"
	Ask   ToolRule = "ask"
	Deny  ToolRule = "deny"
	// ByApproval leaves a tool to the server's Approval, in spite of a shorter pattern.
	ByApproval ToolRule = "default"
)

// Server is one [mcp.NAME] or [powershell.NAME] table. Unless it has a Fault,
// exactly one of Command, URL and PowerShell is set.
type Server struct {
	Name string
	// Disabled is true of a server that is kept in the file, but is neither started nor shown to clients.
	Disabled bool
	Scope    Scope

	Command string
	Args    []string
	Env     map[string]string // added to a minimal environment
	Cwd     string
	// Sandbox is nil unless the server is to run in one.
	Sandbox *Sandbox
	// Watch are the absolute files, directories and globs at whose change the server restarts.
	Watch []string

	URL     string
	Headers map[string]string
	OAuth   OAuth

	PowerShell *PowerShell

	Approval Approval
	Timeout  time.Duration
	Shared   bool
	Roots    bool
	Tools    map[string]ToolRule
	// StartupTimeout is zero unless the table gives it; see StartLimit.
	StartupTimeout time.Duration

	// Fault says why this entry cannot start, and how to fix it. Other servers start regardless.
	Fault string

	project projectUse
}

// StartLimit is how long the server may take to start. Unless startup_timeout says so, it is the longer of timeout and atLeast.
func (s *Server) StartLimit(atLeast time.Duration) time.Duration {
	return cmp.Or(s.StartupTimeout, max(s.Timeout, atLeast))
}

// PowerShell lists the cmdlets that one worker exposes.
type PowerShell struct {
	Program  string // "pwsh" unless the table names another
	Identity Identity
	// CwdGiven is true if the table has a cwd. Sessions then start there, and not where their clients did.
	CwdGiven bool
	Modules  []CmdletSource
	Scripts  []CmdletSource
}

// CmdletSource is a module, by Path or else by Name, or a script.
type CmdletSource struct {
	Name, Path string
	Cmdlets    []string
}

// DirectoryMode says what happens outside the whitelist.
type DirectoryMode string

// The values of `directory_mode`.
const (
	DirectoriesStrict DirectoryMode = "strict"
	DirectoriesAsk    DirectoryMode = "ask"
	DirectoriesAuto   DirectoryMode = "auto"
)

// Security is the shell's policy.
type Security struct {
	// WhitelistedDirectories may hold `*`. The default is already applied.
	WhitelistedDirectories []string
	// WhitelistGiven is false if that is the default, in which case each session's project counts as whitelisted too.
	WhitelistGiven   bool
	DirectoryMode    DirectoryMode
	DenyUnlisted     bool
	AllowSeparators  bool
	Confine          bool
	RequireSessionID bool
	SessionTimeout   time.Duration
	CommandTimeout   time.Duration
	MaxOutput        int // bytes of each stream
	// JSONText makes the text of the shell's results JSON, in place of readable lines.
	JSONText bool
	// HardTimeout stops a line at CommandTimeout even if it is still writing output.
	HardTimeout bool
}

// Commands adds to the shell's built-in lists.
type Commands struct {
	Read, Write, System CommandList
	Blocked             []string
	// DangerousPatterns are Python regular expressions; see CompilePattern.
	DangerousPatterns []string
}

// CommandList names the programs of one category.
type CommandList struct {
	// Programs holds names such as "jq", and names with a subcommand such as "go vet".
	Programs []string
	// Replaces is true when a JSON file gave the list, which then stands in for the built-in one.
	Replaces bool
}

// Approvals is the gate's policy.
type Approvals struct {
	AskToAdmit  bool
	AutoApprove []string // "write", "system"
	Hold        time.Duration
	Expire      time.Duration
	Scripted    bool
	Elicit      bool
}

// Threats is the scanner's policy.
type Threats struct {
	Hold     bool
	Patterns []ThreatPattern
	// Mute lists, for a server's name, the patterns or kinds that raise no alert.
	Mute map[string][]string
}

// ThreatPattern is one [[threats.patterns]] table.
type ThreatPattern struct {
	Name      string
	Regexp    string // Go syntax, known to compile
	Severity  record.Severity
	Arguments bool
	Results   bool
}

// HTTP is where clients may connect, besides the socket.
type HTTP struct {
	Listen string // a loopback address; empty is off
}

// Audit limits how much of the audit log is kept.
type Audit struct {
	MaxAge  time.Duration
	MaxSize int64
}

// Undo says whether checkpoints are taken, and limits them.
type Undo struct {
	Enabled bool
	MaxAge  time.Duration
	// MaxSize bounds the whole store. A file larger than MaxFileSize is not held.
	MaxSize, MaxFileSize int64
}

// Notify says how a waiting prompt gets noticed.
type Notify struct {
	Bell     bool
	Terminal bool
	Command  []string // receives the request as JSON on stdin
}
