package powershell

import (
	"encoding/json"
	"fmt"
	"strings"

	"mcpconsole/engine/wire"
)

// maxResultLength is how many characters of JSON the worker writes for one call.
const maxResultLength = 100_000

// result shapes a call's reply as an MCP CallToolResult: errors first, if any,
// then the output, then a note if that was cut.
func (t *tool) result(r reply) json.RawMessage {
	failure := t.failure(r)
	var content []wire.Fields
	add := func(text string) { content = append(content, wire.Fields{"type": "text", "text": text}) }
	if failure != "" {
		add(failure)
	}
	if failure == "" || r.Output != "" {
		add(t.output(r))
	}
	if r.Cut || r.Omitted > 0 {
		note := fmt.Sprintf("The output was cut: it may be %d characters long and 32 levels deep.", maxResultLength)
		if r.Omitted > 0 {
			note += fmt.Sprintf(" %d more objects were left out.", r.Omitted)
		}
		add(note + " The command itself was not interrupted.")
	}
	return wire.Encode(wire.Fields{"content": content, "isError": failure != ""})
}

func (t *tool) failure(r reply) string {
	var messages []string
	for _, fault := range r.Errors {
		messages = append(messages, fault.Message)
	}
	if !r.Finished && len(messages) == 0 {
		messages = append(messages, t.command+" ended early, by exit or break.")
	}
	return strings.Join(messages, "\n")
}

// output is what a PowerShell variable would hold: null for no object, the
// object for one, and an array for several, or whenever OutputType promises one.
func (t *tool) output(r reply) string {
	var objects [][]byte
	for decoder := json.NewDecoder(strings.NewReader(r.Output)); ; {
		var object json.RawMessage
		if decoder.Decode(&object) != nil {
			break
		}
		objects = append(objects, object)
	}
	switch {
	case len(objects) == 0 && !t.returnsArray:
		return "null"
	case len(objects) == 1 && r.Omitted == 0 && (!t.returnsArray || objects[0][0] == '['):
		return string(objects[0])
	}
	return string(wire.Array(objects))
}

// A progressRecord is one Write-Progress.
type progressRecord struct {
	Activity, Status string
	Percent          int // -1 when unknown
	Completed        bool
}

// rising adapts Write-Progress to MCP. MCP's progress must always increase, while a script's may repeat, start over or give no
// percentage.
func rising(report func(done, total float64, message string)) func(progressRecord) {
	if report == nil {
		return nil
	}
	var previous progressRecord
	hundredths := -1
	return func(record progressRecord) {
		if record.Completed || record == previous {
			return
		}
		previous = record
		hundredths = max(hundredths+1, 100*record.Percent)
		done, total := float64(hundredths)/100, 100.0
		if record.Percent < 0 || done > total {
			total = 0
		}
		report(done, total, strings.TrimSuffix(record.Activity+": "+record.Status, ": Processing"))
	}
}
