// Package agent knows the hooks of each coding agent: what it sends, what its tools do, and how it wants to be answered.
//
// Start with [Find]. [Agent.Read] turns a hook's input into an [Event], [Agent.ActionOf] says what the event's tool would do, and
// [Agent.Write] words an [Answer]. Nothing here decides anything.
package agent

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The names of the agents, as `install` and `hook` take them.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
	Gemini     = "gemini"
)

// Names lists the agents whose hooks are known.
func Names() []string { return []string{ClaudeCode, Codex, Gemini} }

// SessionKey names a conversation among those of all agents.
func SessionKey(agent, session string) string { return agent + " " + session }

// SessionKeyIn returns the key of the conversation for which a program has been started, if its variables say. Otherwise it is "".
func SessionKeyIn(getenv func(string) string) string {
	if session := getenv("CLAUDE_CODE_SESSION_ID"); session != "" {
		return SessionKey(ClaudeCode, session)
	}
	return ""
}

// An Agent is one of them.
type Agent struct {
	Name string
	dialect
}

// A dialect is what differs between agents.
type dialect interface {
	// kindOf says what an event of this name is. It returns "" for one that is of no interest.
	kindOf(name string) Kind
	// complete fills in the fields of an event that the agents send in different ways.
	complete(event *Event, fields object)
	// actionOf returns an action of the kind [Unknown] for a tool that it does not know.
	actionOf(event *Event, input object) (Action, error)
	// write returns the hook's output, or nil if the hook is to print nothing.
	write(event *Event, answer Answer) object

	// ShellOf says how a command of the agent's would be run in a project.
	ShellOf(event *Event, command, project string) Shell
	// OwnDirectories are those in which the agent keeps its notes and the output of its tools.
	OwnDirectories(event *Event) []string
	// Replacement returns the text that has the agent run command, in the place of a line that has these commands.
	Replacement(command string, replaced [][]string) string
	// MayHaveRuleOn reports whether a rule of the user's may be why the agent asks about a call.
	MayHaveRuleOn(event *Event) bool
}

// Find returns the agent with this name.
func Find(name string) (Agent, error) {
	switch name {
	case ClaudeCode:
		return Agent{name, claude{}}, nil
	case Codex:
		return Agent{name, codex{}}, nil
	case Gemini:
		return Agent{name, gemini{}}, nil
	}
	return Agent{}, fmt.Errorf("the hooks of %q are not known; the agents are %s", name, strings.Join(Names(), ", "))
}

// A Shell says how an agent would run a command. The zero Shell runs it as it is, with nothing to confine it.
type Shell struct {
	// Replaceable is true if the agent would run another command in its place, which could reach the host.
	Replaceable bool
	// KeepsDirectory is true if a cd lasts for the agent's later commands.
	KeepsDirectory bool
	// Sandboxed is true if the agent's own sandbox keeps the command offline, and lets it change only the project and temporary files.
	Sandboxed bool
}

// A Decision is the hook's word on a call.
type Decision string

// The decisions.
const (
	// Abstain leaves the call to the agent's own rules.
	Abstain Decision = ""
	Allow   Decision = "allow"
	// Deny stops a call that has not run, and withholds the result of one that has.
	Deny Decision = "deny"
)

// An Answer is what a hook tells its agent.
type Answer struct {
	Decision Decision `json:"decision,omitempty"`
	// Words are for the model: the reason for a denial, or a note on a result.
	Words string `json:"words,omitempty"`
	// Warning is for the user.
	Warning string `json:"warning,omitempty"`
	// Changes replace these arguments of an allowed call.
	Changes map[string]string `json:"changes,omitempty"`
}

// Write returns what the hook prints.
func (a Agent) Write(event *Event, answer Answer) ([]byte, error) {
	output := a.write(event, answer)
	if answer.Warning != "" {
		output = output.with("systemMessage", answer.Warning)
	}
	if output == nil {
		return nil, nil
	}
	return json.Marshal(output)
}

// changedInput returns all the arguments of a call, with the changes made.
func changedInput(event *Event, changes map[string]string) object {
	input := decodeObject(event.Input)
	for key, value := range changes {
		input = input.with(key, value)
	}
	return input
}
