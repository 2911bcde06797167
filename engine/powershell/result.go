package powershell

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/local"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// maxResultLength is about how many characters of JSON one call may give.
const maxResultLength = 100_000

// result shapes a call's reply as an MCP CallToolResult: errors first, if any,
// then the output, then a note if that was cut.
func (t *tool) result(r reply, display local.Display) json.RawMessage {
	failure := t.failure(r)
	short := &shortener{countsBytes: display.ForModel}
	room := maxResultLength
	if display.ForModel {
		room = display.Room(failure != "")
	}
	var content []wire.Fields
	add := func(text string) { content = append(content, wire.Fields{"type": "text", "text": text}) }
	if failure != "" {
		failure = text.Excerpt{Head: failure}.Within(room / 3).String()
		add(failure)
	}
	if failure == "" || r.Output != "" {
		add(string(t.output(r, short, room-len(failure))))
	}
	if r.Cut || short.cut || r.OmittedRows > 0 {
		note := fmt.Sprintf("The output was cut: it may be %d characters long and 32 levels deep. Its start and its end are kept.", room)
		if r.OmittedRows > 0 {
			note += fmt.Sprintf(" %d rows were left out before it was formatted.", r.OmittedRows)
		}
		add(note + " The cut did not interrupt the command. To see the rest, use arguments that select less.")
	}
	result := wire.Fields{"content": content, "isError": failure != ""}
	if display.InventsStructure {
		result["structuredContent"] = wire.Fields{}
	}
	return wire.Encode(result)
}

// failure says how a call has failed, or is empty if it has not.
func (t *tool) failure(r reply) string {
	var messages []string
	for _, fault := range r.Errors {
		messages = append(messages, fault.Message)
	}
	if omitted := r.ErrorCount - len(r.Errors); omitted > 0 {
		messages = slices.Insert(messages, len(messages)/2, gap(omitted, "errors"))
	}
	switch {
	case r.Exit != nil && *r.Exit != 0:
		messages = append(messages, fmt.Sprintf("%s called exit with status %d.", t.command, *r.Exit))
	case r.Exit != nil:
	case r.ProgramExit != 0 && !t.checksStatus:
		messages = append(messages, fmt.Sprintf("The last program or script that %s ran failed with exit status %d.", t.command, r.ProgramExit))
	case !r.Finished && len(messages) == 0:
		messages = append(messages, t.command+" ended early, by break or continue.")
	}
	if stderr := strings.TrimSpace(strings.Join(r.Stderr, "\n")); len(messages) > 0 && stderr != "" {
		messages = append(messages, "Its programs' last lines on stderr:", stderr)
	}
	// An error with no message is a failure all the same.
	if failure := strings.Join(messages, "\n"); len(messages) == 0 || strings.TrimSpace(failure) != "" {
		return failure
	}
	return t.command + " wrote an error with no message."
}

// output is what a PowerShell variable would hold: null for no object, the
// object for one, and an array for several, or whenever OutputType promises one.
func (t *tool) output(r reply, short *shortener, room int) []byte {
	objects := splitValues(r.Output)
	last := splitValues(r.LastOutput)
	slices.Reverse(last)
	if omitted := r.Omitted - len(last); omitted > 0 {
		short.cut = true
		objects = append(objects, wire.Quote(gap(omitted, items)))
	}
	objects = append(objects, last...)
	switch {
	case len(objects) == 0 && !t.returnsArray:
		return []byte("null")
	case len(objects) == 1 && (!t.returnsArray || objects[0][0] == '['):
		return short.value(objects[0], room)
	}
	return short.value(wire.Array(objects), room)
}

// splitValues splits JSON values that follow one another. It drops an unfinished one.
func splitValues(all string) (values [][]byte) {
	for decoder := json.NewDecoder(strings.NewReader(all)); ; {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return values
		}
		values = append(values, value)
	}
}
