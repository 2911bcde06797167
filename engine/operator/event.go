package operator

// This file words the events of the audit.

import (
	"cmp"
	"strings"

	"mcpconsole/engine/record"
)

// KindOperator is the Kind of an event that records a [Command].
const KindOperator = "operator"

// pastTense has the words for each action that has been done. What the action was done to follows them.
var pastTense = map[Action]string{
	Preview: "asked for a dry run of", RestartServer: "restarted", StopServer: "stopped",
	SandboxOn: "turned on the sandbox of", SandboxOff: "turned off the sandbox of", SandboxGrant: "widened the sandbox of",
	PauseSession: "paused", ResumeSession: "resumed", EndSession: "ended", KillJob: "killed", Revoke: "revoked",
	CancelCall: "cancelled", AcceptTool: "accepted the changed definition of", Mute: "muted", Unmute: "unmuted",
	AcceptReload: "applied the changed configuration", RejectReload: "rejected the changed configuration",
}

// Done says that the action was done to an object, such as "the server files".
func (a Action) Done(object string) string {
	return strings.TrimSpace(cmp.Or(pastTense[a], strings.ReplaceAll(string(a), "-", " ")+":") + " " + object)
}

// EventSentence says what an event records.
func EventSentence(e record.Event) string {
	switch rest, isState := strings.CutPrefix(e.Message, e.Kind); {
	case e.Kind == KindOperator:
		return "The operator " + commandWords(e)
	case e.Server == "":
		return e.Message
	case isState && e.Kind == string(Failed):
		return e.Server + " has failed" + rest
	case isState:
		return e.Server + " is " + e.Message
	}
	return e.Server + ": " + e.Message
}

// commandWords returns the message of an operator's event. The first release stored the action's name and an id in place of words.
func commandWords(e record.Event) string {
	name, operand, _ := strings.Cut(e.Message, " ")
	action := Action(name)
	if pastTense[action] == "" {
		return e.Message
	}
	return action.Done(map[Action]string{
		Preview: "the request " + operand, Revoke: "the grant " + operand, KillJob: "a job of the session " + operand, CancelCall: "a call",
		PauseSession: "the session " + operand, ResumeSession: "the session " + operand, EndSession: "the session " + operand,
		RestartServer: "the server " + e.Server, StopServer: "the server " + e.Server, AcceptTool: operand + " of " + e.Server,
		Mute: "the alert " + operand + " on " + e.Server, Unmute: "the alert " + operand + " on " + e.Server,
	}[action])
}
