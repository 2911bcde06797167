package tui

// This file shows a call as a person would read it: what was asked, how that ended, and the output as text.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// maxArgumentLines is how many lines of a tool's arguments come before its result. The JSON view has them all.
const maxArgumentLines = 10

// A callText is the parts of a call that the text view shows. Its texts are decoded, and not yet safe to draw.
type callText struct {
	// command is the call as a command line. If it is empty, arguments, which is JSON, stands for it.
	command, arguments string
	// status says what the outcome alone does not, such as a shell line's exit status.
	status []string
	parts  []resultPart
}

// A resultPart is one text of a result, under a title.
type resultPart struct{ title, note, text string }

// hasText reports whether a call has a text view. Other frames, such as lists, are best read as JSON.
func hasText(c record.Call) bool {
	return slices.Contains([]string{"tools/call", "resources/read", "prompts/get"}, c.Method)
}

// readCall prefers the frames, and otherwise reads as much as the audit has kept.
func readCall(d *record.Detail) callText {
	request, reply := gjson.Parse(text.CloseJSON(d.Request)), gjson.Parse(text.CloseJSON(d.Reply))
	t := callText{arguments: cmp.Or(request.Get("params.arguments").Raw, onlyIf(d.Request == "", text.CloseJSON(d.Arguments)))}
	t.command = d.CommandLine(t.arguments)
	if d.IsUndo() {
		t.command = d.Summary
	}
	result := gjson.Parse(text.CloseJSON(d.Result))
	// Only the record knows that a background job has failed since the reply.
	if failure := result.Get("failure"); failure.Exists() && result.Get("result").Exists() {
		t.status = append(t.status, failure.Str)
		result = result.Get("result")
	}
	if whole := cmp.Or(reply.Get("result").Raw, reply.Get("error").Raw); whole != "" {
		result = gjson.Parse(whole)
	}
	switch {
	case result.Type == gjson.String:
		t.parts = []resultPart{{title: "Result", note: result.Str}}
	case result.Get("code").Exists() && result.Get("message").Exists():
		t.parts = []resultPart{{"Error", "code " + result.Get("code").Raw, result.Get("message").Str}}
		t.add("Details", result.Get("data").Raw)
	case t.command != "" && !d.IsUndo():
		t.readLineResult(result, d.Outcome)
	default:
		t.readContent(result, ifElse(wentAhead(d.Outcome), "Result", "Reason"))
	}
	return t
}

// wentAhead reports whether the result of a call with this outcome is the tool's own, and not the console's words.
func wentAhead(o record.Outcome) bool {
	return o == record.OK || o == record.Error || o == record.Invalid
}

func (t *callText) add(title, content string) {
	if content != "" {
		t.parts = append(t.parts, resultPart{title: title, text: content})
	}
}

// readLineResult reads the result of a shell line. Only the built-in shell keeps a line's output apart from its stderr.
func (t *callText) readLineResult(result gjson.Result, outcome record.Outcome) {
	keys := result.Get("structuredContent")
	if keys.Get("running").Bool() {
		t.status = append(t.status, "goes on in the background")
	} else if code := keys.Get("exit_code"); code.Exists() {
		t.status = append(t.status, "exit status "+code.Raw)
	}
	if !keys.Get("output").Exists() && !keys.Get("error").Exists() {
		t.readContent(result, ifElse(wentAhead(outcome), "Output", "Reason"))
	} else {
		t.add("Output", keys.Get("output").Str)
		t.add(ifElse(wentAhead(outcome), "Stderr", "Reason"), keys.Get("error").Str)
		t.add("Note for the model", keys.Get("note").Str)
	}
	if t.parts == nil && wentAhead(outcome) {
		t.parts = []resultPart{{title: "Output", note: "none"}}
	}
}

// readContent reads the result of a tool, a resource or a prompt.
func (t *callText) readContent(result gjson.Result, title string) {
	for _, list := range []string{"content", "contents", "messages"} {
		for _, block := range result.Get(list).Array() {
			role := block.Get("role").Str
			for _, inner := range []string{"content", "resource"} {
				if block.Get(inner).IsObject() {
					block = block.Get(inner)
				}
			}
			about := []string{role, block.Get("uri").Str}
			content := block.Get("text")
			if !content.Exists() {
				size := len(block.Get("data").Str+block.Get("blob").Str) * 3 / 4 // It is in base64.
				about = append(about, block.Get("type").Str, block.Get("mimeType").Str, onlyIf(size > 0, byteSize(size)))
			}
			t.parts = append(t.parts, resultPart{title, cmp.Or(listed(about...), onlyIf(content.Str == "", "empty")), content.Str})
		}
	}
	if t.parts == nil && !result.Get("isError").Exists() {
		t.add(title, cmp.Or(result.Get("structuredContent").Raw, result.Raw))
	} else if t.parts == nil {
		t.add(title, result.Get("structuredContent").Raw)
	}
}

// requestLines show the command or the arguments.
func (t callText) requestLines(width int) []string {
	if t.command != "" {
		return quoted(t.command, bold, width)
	}
	o := outline{width: width, maxLines: maxArgumentLines + 1}
	o.arguments([]byte(t.arguments), func(*node) {})
	if len(o.lines) > maxArgumentLines {
		return append(o.lines[:maxArgumentLines-1], faint.render("… "+keyRaw.short()+" shows all the arguments"))
	}
	return o.lines
}

// statusLine says how the call ended, and how long it worked and waited.
func (t callText) statusLine(c record.Call) string {
	parts := []string{outcome(c.Outcome)}
	for _, words := range t.status {
		parts = append(parts, label(words))
	}
	return dotted(append(parts,
		onlyIf(wentAhead(c.Outcome), "took "+elapsed(c.Duration)),
		onlyIf(c.Waited >= time.Millisecond && !inFlight(c), faint.render(fmt.Sprintf("waited %s for an answer", elapsed(c.Waited)))),
	)...)
}

// resultLines show each part of the result. One that is a JSON object or a list is outlined, and any other keeps its lines.
func (t callText) resultLines(width int) (lines []string) {
	for _, part := range t.parts {
		lines = append(lines, heading(part.title, label(part.note))...)
		if tree := parseJSON(part.text); tree != nil && len(tree.children) > 0 && t.command == "" {
			lines = append(lines, outlined(tree, width)...)
			continue
		}
		for line := range strings.Lines(part.text) {
			lines = append(lines, quotedLine(logText(strings.TrimRight(line, "\r\n")), width)...)
		}
	}
	return lines
}
