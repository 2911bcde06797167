package operator

import (
	"testing"

	"mcpconsole/engine/record"
)

func TestEventsAreSentences(t *testing.T) {
	for want, event := range map[string]record.Event{
		"files is ready": {Server: "files", Kind: "ready", Message: "ready"},
		"files has failed: it ended with exit code 1":        {Server: "files", Kind: "failed", Message: "failed: it ended with exit code 1"},
		"The operator paused the session s1 of codex":        {Kind: KindOperator, Message: PauseSession.Done("the session s1 of codex")},
		"The operator asked for a dry run of the request r1": {Kind: KindOperator, Message: "preview r1"},
		"The operator revoked the grant g1":                  {Kind: KindOperator, Message: "revoke g1"},
		"The operator restarted the server files":            {Server: "files", Kind: KindOperator, Message: "restart-server"},
	} {
		if got := EventSentence(event); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
