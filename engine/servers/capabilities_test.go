package servers_test

import (
	"testing"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

func TestOnlyACapabilityThatConcernsServersHasThemStartedAfresh(t *testing.T) {
	for capabilities, want := range map[string]bool{
		`{"experimental":{"codex/auth-change":{}},"extensions":{"codex/connection-lease":{}},"elicitation":{"form":{},"url":{}}}`: false,
		`{"extensions":{"codex/connection-lease":{},"io.modelcontextprotocol/ui":{}}}`:                                            true,
		`{"experimental":{"other":{}}}`: true,
	} {
		if got := servers.ExceedsAssumed(wire.Members([]byte(capabilities))); got != want {
			t.Errorf("%s: got %v", capabilities, got)
		}
	}
}
