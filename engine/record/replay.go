package record

import (
	"github.com/tidwall/gjson"
)

// CanReplay reports whether the call went to a server's tool, resource or prompt.
func (c Call) CanReplay() bool {
	isCall := c.Method == "tools/call" || c.Method == "resources/read" || c.Method == "prompts/get"
	return isCall && c.Server != "" && c.Tool != "" && !c.IsUndo()
}

// ReplayArguments returns what a replay sends, and the operator may edit: the arguments of a tool or a prompt, or an object with
// a resource's uri. It takes them from the request's frame if that is whole, and otherwise from the record, which may be cut short.
func (c Call) ReplayArguments(frame string) string {
	params := c.Arguments
	if gjson.Valid(frame) {
		params = gjson.Get(frame, "params").Raw
	} else if c.Method == "tools/call" || !gjson.Valid(params) {
		return params
	}
	if c.Method == "resources/read" {
		return gjson.Get(params, "{uri}").Raw
	}
	if arguments := gjson.Get(params, "arguments"); arguments.Type != gjson.Null {
		return arguments.Raw
	}
	return "{}"
}
