package wire

import "bytes"

// A Content is one part of a result: a tool's block, one of a resource's contents, or a prompt's message.
type Content struct {
	// Role is set for a prompt's message.
	Role   string
	Raw    []byte
	IsText bool
	Text   string
}

// Contents returns the parts of the result of a tool, a resource or a prompt.
func Contents(result Object) (parts []Content) {
	ofBlock := func(role string, raw []byte) Content {
		block := Members(raw)
		return Content{Role: role, Raw: raw, IsText: block.Text("type") == "text", Text: block.Text("text")}
	}
	for _, raw := range Elements(result.Get("content")) {
		parts = append(parts, ofBlock("", raw))
	}
	for _, raw := range Elements(result.Get("contents")) {
		text := Members(raw).Get("text")
		parts = append(parts, Content{Raw: raw, IsText: IsString(text), Text: Text(text)})
	}
	for _, raw := range Elements(result.Get("messages")) {
		message := Members(raw)
		if content := message.Get("content"); content != nil {
			raw = content
		}
		parts = append(parts, ofBlock(message.Text("role"), raw))
	}
	return parts
}

// IsOneText recognises the usual content of a tool's result without parsing it.
func IsOneText(content []byte) bool {
	rest, isText := bytes.CutPrefix(content, []byte(`[{"type":"text","text":"`))
	return isText && bytes.HasSuffix(rest, []byte(`"}]`)) && !bytes.Contains(rest, []byte(`"type"`))
}
