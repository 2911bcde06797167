// Package hooks puts a coding agent's own tools behind the gate. The agent runs `mcpconsole hook AGENT` before and after each call.
//
// [Run] is that program, and [Host] is the host's side. Package agent reads the hook's input, and says what the tool would do. A
// [Call] then passes the same stages as a call over MCP, but it is the agent that runs it. A command that needs the console's checks
// or its sandbox is replaced by one that has the host run it, which is [RunTicket].
//
// A hook sees only the model's calls, and not the commands and @files that the user types in the agent. Where the agent carries a call
// out itself, nothing checks it while it runs, and what a background job changes after the result was reported is not recorded.
package hooks

import "mcpconsole/engine/hooks/agent"

// A request opens each connection to the host. It has either an event or a ticket.
type request struct {
	Agent string       `json:"agent,omitempty"`
	Event *agent.Event `json:"event,omitempty"`
	// Project is the one that --project names, and Directory is where the process was started.
	Project   string `json:"project,omitempty"`
	Directory string `json:"directory,omitempty"`

	// Ticket stands for a line that has been allowed.
	Ticket string `json:"ticket,omitempty"`
	// AsksDirectory asks where that line has ended. Otherwise it is to run, with these variables.
	AsksDirectory bool     `json:"asks_directory,omitempty"`
	Environ       []string `json:"environ,omitempty"`
	// OneStream is true if stderr goes where stdout does, so that their order must be kept.
	OneStream bool `json:"one_stream,omitempty"`
}

// An output is a part of the host's reply to a ticket. The last part has the status.
type output struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Status *int   `json:"status,omitempty"`
}

// maxInput bounds what an agent sends about one call, and so what the host reads.
const maxInput = 64 << 20

const notRun = "This call did not run: "

func deny(words string) agent.Answer { return agent.Answer{Decision: agent.Deny, Words: words} }
