// Package bridge is `mcpconsole connect`: the stdio program that a client
// launches. It relays lines to the host, and stands in for it while there is none.
//
// On the socket the bridge first sends a [Hello], and then MCP as on stdio.
package bridge

import "encoding/json"

// Hello opens a connection to the host.
type Hello struct {
	Transport string `json:"transport"`
	Server    string `json:"server,omitempty"`
	// Replay holds the requests that set up the client's side of an earlier
	// connection. They are not answered again, and lists are announced as changed.
	Replay []json.RawMessage `json:"replay,omitempty"`
}

// The lines that are not MCP. No frame can be mistaken for one.
const (
	// Leaving says that the client has closed its input.
	Leaving = "leaving\n"
	// Ended, followed by a reason, tells the bridge not to come back.
	Ended = "ended: "
)
