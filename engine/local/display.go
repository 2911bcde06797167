package local

import "strings"

// AI clients cut or drop a result that is too long for them. These limits leave room for the console's own lines below the lowest
// of theirs: 40,000 characters in Gemini CLI, and 2,000 lines in opencode.
const (
	maxShownSize = 38_000
	// MaxShownLines is how many lines of output a result should have at most.
	MaxShownLines = 1950
)

// A Display says how a client shows a result to its model.
type Display struct {
	// ForModel is true if the client is known to be an AI client. Any other may be a program that wants the whole result.
	ForModel bool
	// RepeatsFailures is true if the model is shown both the text and the structured content of a failure.
	RepeatsFailures bool
	// InventsStructure is true if the client takes JSON text for structured content when there is none, and then refuses the
	// result unless that is an object.
	InventsStructure bool
	// maxFailureSize, if set, is a lower limit for failures.
	maxFailureSize int
}

// displays are by the start of the client's name. Codex shows its model only the structured content, and so does Claude Code unless
// the call has failed. It then shows 10,000 characters of the text.
var displays = map[string]Display{
	"claude-code": {ForModel: true, maxFailureSize: 9000},
	"codex":       {ForModel: true},
	"gemini-cli":  {ForModel: true, RepeatsFailures: true, InventsStructure: true},
	"opencode":    {ForModel: true},
}

// DisplayOf returns what is known of the client that has this name.
func DisplayOf(client string) Display {
	for name, display := range displays {
		if strings.HasPrefix(client, name) {
			return display
		}
	}
	return Display{}
}

// Room is how many bytes of output, as JSON spells it, reach the model whole.
func (d Display) Room(failed bool) int {
	if failed && d.maxFailureSize > 0 {
		return d.maxFailureSize
	}
	return maxShownSize
}
