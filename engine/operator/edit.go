package operator

import "mcpconsole/engine/config"

// An Editor is the part of a [Host] that changes the servers in its configuration file.
type Editor interface {
	// Edit works out a change and, unless it is a preview, saves it and puts it in force.
	Edit(edit Edit) (EditResult, error)
}

// EditKind says what an [Edit] does.
type EditKind string

// The kinds of edit, each with the fields that it reads.
const (
	AddServer     EditKind = "add"     // New, and Server unless the name is to come from New
	ReplaceServer EditKind = "edit"    // Server, Table, Original
	RemoveServer  EditKind = "remove"  // Server
	EnableServer  EditKind = "enable"  // Server
	DisableServer EditKind = "disable" // Server
	SetToolRule   EditKind = "tools"   // Server, Tools, Rule
)

// An Edit is one change to the servers of the configuration file. Unlike a host's answers, it holds secrets as they are.
type Edit struct {
	Kind   EditKind
	Server string
	New    NewServer
	// Table is the server's table as the operator has rewritten it, and Original is the text that the operator began with.
	Table, Original string
	// Tools are names or patterns.
	Tools []string
	Rule  config.ToolRule
	// Preview changes nothing.
	Preview bool
}

// A NewServer describes a server to add, by exactly one of Command, URL and Text.
type NewServer struct {
	Command []string
	URL     string
	// Text is a command line, a URL, or a snippet of a client's configuration, which may hold several servers.
	Text string
	// Variables are "NAME=VALUE", or "NAME" to pass on the host's own. Headers are "Name: value".
	Variables, Headers []string
	EnvFile, Cwd       string
	Sandbox            bool
	// Directory is where relative paths start.
	Directory string
}

// An EditResult says what an [Edit] would do, or has done.
type EditResult struct {
	File string
	// Servers are the names of those that it concerns, as they are afterwards.
	Servers []string
	// Diff has lines that begin with "+ ", "- " or "  ". It may be empty though a secret has changed.
	Diff    []string
	Remarks []string
	// Changed is false if the file already is as the edit would leave it.
	Changed bool
	// Widens is true if the edit starts a program or widens a permission.
	Widens bool
	// Waits is true if the saved file is not in force until the operator accepts it, because it holds changes by someone else.
	Waits bool
	// Backup, if set, is a copy of the file from before the edit.
	Backup string
}
