package catalog

import (
	"bytes"
	"encoding/json"

	"mcpconsole/engine/wire"
)

// EstimateTokens returns about how many of a model's tokens a text of so many bytes takes. The definitions and
// instructions of real servers take 4.2 to 5.1 bytes for each token, in OpenAI's tokenizer and in Anthropic's.
func EstimateTokens(size int) int { return (2*size + 8) / 9 }

// Tokens estimates what a tool costs a model. Clients pass on its name, description and input schema, and keep the rest to themselves.
func (e *Entry) Tokens() int {
	if known := e.tokens.Load(); known > 0 {
		return int(known)
	}
	definition := wire.Members(e.Shown(false, true))
	var given bytes.Buffer
	given.WriteString(`{"name":,"description":,"inputSchema":}`)
	for _, key := range []string{"name", "description", "inputSchema"} {
		_ = json.Compact(&given, definition.Get(key)) // A member that is missing adds nothing.
	}
	tokens := EstimateTokens(given.Len())
	e.tokens.Store(int64(tokens))
	return tokens
}
