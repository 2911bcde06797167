package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Kind says when a hook fires.
type Kind string

// The kinds of event.
const (
	SessionStart Kind = "session start"
	// BeforeTool fires before each call, and Permission when the agent would then ask its own user.
	BeforeTool Kind = "before tool"
	Permission Kind = "permission"
	AfterTool  Kind = "after tool"
	// TurnStart fires when the user sends a message, and TurnEnd when the model has answered it.
	TurnStart  Kind = "turn start"
	TurnEnd    Kind = "turn end"
	SessionEnd Kind = "session end"
)

// An Event is one firing of a hook.
type Event struct {
	// Kind is empty for an event that is of no interest. Name is the agent's own for it.
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Session is the agent's id for the conversation. Subagent is set if a subagent makes the call.
	Session  string `json:"session"`
	Subagent string `json:"subagent,omitempty"`
	Turn     string `json:"turn,omitempty"`
	// Transcript is the file in which the agent keeps the conversation.
	Transcript string `json:"transcript,omitempty"`
	// Started is the directory in which the agent was started, if it says so. Dir is where the tool runs.
	Started string `json:"started,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Environ holds the hook's variables, which are the agent's.
	Environ []string `json:"environ,omitempty"`
	// Self is the command line that runs mcpconsole as the hook was run.
	Self []string `json:"self,omitempty"`

	// Call is the agent's id for the call, if it gives one.
	Call string `json:"call,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Input is the tool's arguments, as a JSON object.
	Input json.RawMessage `json:"input,omitempty"`
	// Server is set if the tool is that of an MCP server, and Remote is true if it works on another machine.
	Server string `json:"server,omitempty"`
	Remote bool   `json:"remote,omitempty"`
	// Result is the text that the model is to be shown.
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`

	// response is the result as the agent sent it.
	response any
	// sent holds the arguments that the dialect has rewritten in Input, as the agent sent them.
	sent object
}

// Gates reports whether a call waits for the hook's answer before it runs.
func (e *Event) Gates() bool { return e.Kind == BeforeTool || e.Kind == Permission }

// Getenv returns one of the agent's variables.
func (e *Event) Getenv(name string) string {
	for _, pair := range slices.Backward(e.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Changed returns the event with some of its arguments replaced.
func (e *Event) Changed(changes map[string]string) *Event {
	changed := *e
	changed.Input, _ = json.Marshal(changedInput(e, changes)) // It was JSON before.
	return &changed
}

// reported returns the event that would follow this call.
func (e *Event) reported(result string, failed bool) *Event {
	after := *e
	after.Kind = AfterTool
	after.Result = result
	after.Failed = failed
	return &after
}

// Holds reports whether the event's arguments have this word in them.
func (e *Event) Holds(word string) bool { return bytes.Contains(e.Input, []byte(word)) }

// Read decodes the input of a hook that was started with these variables.
func (a Agent) Read(input []byte, environ []string) (*Event, error) {
	if err := json.Unmarshal(input, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("its input is not JSON: %w", err)
	}
	fields := decodeObject(input)
	// Some editors load Claude Code's hooks, and spell the keys in their own way.
	event := &Event{
		Name: fields.text("hook_event_name", "hookEventName"), Session: fields.text("session_id", "sessionId", "conversation_id"),
		Subagent: fields.text("agent_id"), Turn: fields.text("turn_id"), Transcript: fields.text("transcript_path"), Dir: fields.text("cwd"),
		Call: fields.text("tool_use_id", "toolUseId"), Tool: fields.text("tool_name", "toolName"), Environ: environ,
		response: fields["tool_response"],
	}
	event.Kind = a.kindOf(event.Name)
	switch {
	case event.Name == "", event.Kind == "" && event.Tool != "":
		return nil, fmt.Errorf("its input is for the event %q, which is not one of %s's", event.Name, a.Name)
	case event.Kind == "":
		return event, nil
	case event.Session == "":
		return nil, errors.New("its input has no session_id")
	}
	if event.Gates() || event.Kind == AfterTool {
		arguments := fields.object("tool_input")
		if event.Tool == "" || arguments == nil {
			return nil, errors.New("its input has no tool_name, or no object under tool_input")
		}
		event.Input, _ = json.Marshal(arguments) // It was JSON a moment ago.
	}
	a.complete(event, fields)
	if event.Dir = cmp.Or(event.Dir, event.Started); event.Gates() && !filepath.IsAbs(event.Dir) {
		return nil, errors.New("its input has no absolute path under cwd")
	}
	return event, nil
}
