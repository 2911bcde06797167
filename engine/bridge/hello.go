// Package bridge is `mcpconsole connect`, the stdio program that a client launches. It joins the
// client to the host, and answers the client itself while there is no host.
//
// [Run] is the bridge's side of the socket, and [Accept] is the host's. After a [Hello], the bridge
// relays lines both ways. On Linux, if its streams are pipes or sockets, it hands them to the host
// instead and sleeps, which halves the cost of a call. Either way, a table of the requests in flight
// tells the bridge what a host that dies has left unanswered.
package bridge

import (
	"encoding/json"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
)

// A Start says where a client started its bridge. A bridge from before there were projects sends no field.
type Start struct {
	// Project is the absolute path that --project names, if it was given.
	Project   string `json:"project,omitempty"`
	Directory string `json:"directory,omitempty"`
	// Session, if set, is the key by which the client's hooks know its session.
	Session string `json:"session,omitempty"`
}

// Place returns where the client's session works.
func (s Start) Place(userHome string) (project.Place, error) {
	if s.Project != "" {
		return project.Named(s.Project, s.Directory, userHome)
	}
	return project.Around(s.Directory, userHome), nil
}

// Hello opens a connection to the host.
type Hello struct {
	Start
	Transport record.Transport  `json:"transport"`
	Servers   catalog.Selection `json:"server,omitempty"`
	// Config, if set, is the file that the client expects the host to be running.
	Config string `json:"config,omitempty"`
	// Replay holds the requests that set up the client's side of an earlier
	// connection. They are not answered again, and lists are announced as changed.
	Replay []json.RawMessage `json:"replay,omitempty"`
}

// These lines pass between the bridge and the host beside MCP. No frame can be mistaken for one.
const (
	// leaving says that the client has closed its input.
	leaving = "leaving\n"
	// Ended, followed by a reason, tells the bridge not to come back.
	Ended = "ended: "
)
