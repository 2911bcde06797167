package catalog

import "mcpconsole/engine/wire"

// maxRepairedOutput bounds what is validated on the goroutine that reads a server.
const maxRepairedOutput = 256 << 10

// RepairResult changes a result that a strict client would refuse for the tool's outputSchema, if nothing is lost by that.
// Fault says what was wrong, and is empty if nothing was changed.
func (e *Entry) RepairResult(result wire.Object) (repaired wire.Object, fault string) {
	if e.output == nil {
		return result, ""
	}
	structured := result.Get("structuredContent")
	failed := result.True("isError")
	if failed == (structured == nil) || len(structured)+len(result.Get("content")) > maxRepairedOutput {
		return result, ""
	}
	blocks := wire.Elements(result.Get("content"))
	if failed && e.output.validate(structured) != nil {
		// The client would show the model its own complaint in place of the tool's error.
		blocks = append(blocks, wire.Encode(wire.Fields{"type": "text", "text": string(structured)}))
		return result.Without("structuredContent").With("content", wire.Array(blocks)), "an error's structuredContent broke the outputSchema"
	}
	if failed || len(blocks) != 1 {
		return result, ""
	}
	if text := []byte(wire.Members(blocks[0]).Text("text")); wire.Members(text) != nil && e.output.validate(text) == nil {
		return result.With("structuredContent", text), "it gave only as text what the outputSchema promises as structuredContent"
	}
	return result, ""
}
