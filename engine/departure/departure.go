// Package departure notices that the user of an AI client has left a call, in the clients that send nothing when that happens.
//
// It relies on what those clients leave on the machine, which no specification promises. A sign that is missed leaves
// the request waiting, and a false one refuses the call, so neither can make anything run.
package departure

import "time"

// A Call is a tool call that waits.
type Call struct {
	// Client is the name that the client gives in MCP, and Directory is where it works.
	Client, Directory string
	UserHome          string
	// Tool is the name that the client knows from our list.
	Tool      string
	Arguments []byte
	Arrived   time.Time
}

// Watch returns a function that says how the call's user has left, or "" if there is no sign of that. The function is
// not safe for concurrent use. It is nil if there is nothing to watch.
func Watch(call Call) (left func() (how string)) {
	switch {
	case call.Directory == "":
		return nil
	case call.Client == "gemini-cli-mcp-client":
		return watchGeminiChats(call)
	case call.Client == "codex-mcp-client":
		return WatchCodexTerminals(call.Directory)
	}
	return nil
}
