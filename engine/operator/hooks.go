package operator

import "slices"

// HookState says whether an agent's own tools pass the gate.
type HookState string

// The states of an agent's hooks.
const (
	// HooksOn means that a hook has fired.
	HooksOn HookState = "on"
	// HooksSetUp means that the agent's files are in order, and no hook has fired yet.
	HooksSetUp        HookState = "set up"
	HooksNotInstalled HookState = "not installed"
	// HooksOff means that a setting of the user's or an administrator's keeps them from running, and HooksOverridden that a project's does.
	HooksOff        HookState = "off"
	HooksOverridden HookState = "overridden"
	// HooksUntrusted means that the agent skips them until the user trusts them, or the project.
	HooksUntrusted HookState = "untrusted"
	// HooksBroken means that they run, and do not work as they should.
	HooksBroken HookState = "broken"
)

// hookStates lists the states, the gravest first.
var hookStates = []HookState{HooksOff, HooksOverridden, HooksUntrusted, HooksBroken, HooksNotInstalled, HooksSetUp, HooksOn}

// Compare orders states, the gravest first.
func (s HookState) Compare(other HookState) int {
	return slices.Index(hookStates, s) - slices.Index(hookStates, other)
}

// IsFault reports whether the user has installed the hooks, and cannot rely on them.
func (s HookState) IsFault() bool { return s != "" && s.Compare(HooksNotInstalled) < 0 }

// A HookFinding says in words what stands in the way of an agent's hooks, and what to do. One that is only a note has HooksSetUp.
type HookFinding struct {
	State HookState `json:"state"`
	Words string    `json:"words"`
}

// String puts the state before the words, unless the finding is only a note.
func (f HookFinding) String() string {
	if f.State == HooksSetUp {
		return f.Words
	}
	return string(f.State) + ". " + f.Words
}
