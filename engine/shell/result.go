package shell

// This file gives results their two forms: the keys of cmd-line-mcp as structured content, and readable lines as text.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/text"
)

const (
	// markStart begins the mark on each of the console's own lines in a result.
	markStart = "[mcpconsole"
	plainMark = markStart + "]"
)

// lineResult is the result of a line that has run. Its text fits in what AI clients show their models, unless the user has
// asked for more output than the default. Its keys are cut as far only for those clients, since programs read them too.
func (r request) lineResult(whole lineOutcome, createFile func() (*os.File, error)) json.RawMessage {
	display := local.DisplayOf(r.Client)
	security := r.Policy.Security
	cut := whole
	if security.MaxOutput <= config.DefaultMaxOutput && (display.ForModel || !security.JSONText) {
		cut = whole.cutTo(display.Room(whole.failed()), createFile)
	}
	if display.ForModel {
		whole = cut
	}
	keys := whole.structured()
	structured := encode(keys)
	words := string(structured)
	if !security.JSONText {
		words = cut.lines()
	}
	if display.RepeatsFailures && whole.failed() {
		delete(keys, "output")
		delete(keys, "error")
		structured = encode(keys)
	}
	return toolResult(structured, words, whole.failed())
}

func (o lineOutcome) structured() object {
	keys := object{"success": !o.failed(), "exit_code": o.exitCode, "output": shown(o.stdout, plainMark), "error": shown(o.stderr, plainMark)}
	maps.Copy(keys, o.keys)
	if len(o.faults) > 0 {
		keys["error"] = text.EndLine(shown(o.stderr, plainMark)) + strings.Join(o.faults, "\n")
	}
	if o.stdout.IsCut() || o.stderr.IsCut() {
		keys["truncated"] = true
	}
	if notes := slices.Concat(o.notes, o.howToGetTheRest()); len(notes) > 0 {
		keys["note"] = strings.Join(notes, " ")
	}
	if o.cwd != "" {
		keys["cwd"] = o.cwd
	}
	if o.jobID != "" {
		keys["job_id"] = o.jobID
		keys["running"] = o.running
		if len(o.ports) > 0 {
			keys["ports"] = o.ports
		}
	}
	return keys
}

// lines returns the output as it is, then stderr, the status and the notes. Each line of the console's starts with a mark. If
// the output holds that mark too, the first line announces another, which the output cannot have known.
func (o lineOutcome) lines() string {
	var lines strings.Builder
	mark := plainMark
	// A note may quote a file's name, which must not start a line of its own.
	say := func(words string) { lines.WriteString(mark + " " + text.Visible(words) + "\n") }
	if slices.ContainsFunc([]string{o.stdout.Head, o.stdout.Tail, o.stderr.Head, o.stderr.Tail}, holdsMark) {
		mark = markStart + " " + approvals.NewID() + "]"
		say("Below, only the lines that start like this one are the console's own. All others are the command's output.")
	}
	lines.WriteString(text.EndLine(shown(o.stdout, mark)))
	if stderr := shown(o.stderr, mark); stderr != "" {
		say("stderr:")
		lines.WriteString(text.EndLine(stderr))
	}
	say(o.status())
	for _, sentence := range slices.Concat(o.faults, o.notes, o.howToGetTheRest()) {
		say(sentence)
	}
	return strings.TrimSuffix(lines.String(), "\n")
}

func holdsMark(output string) bool {
	for {
		at := strings.IndexByte(output, markStart[0])
		if at < 0 || len(output)-at < len(markStart) {
			return false
		}
		if strings.EqualFold(output[at:at+len(markStart)], markStart) {
			return true
		}
		output = output[at+1:]
	}
}

func (o lineOutcome) status() string {
	status := fmt.Sprintf("exit status %d", o.exitCode)
	switch {
	case o.exitCode == 0 && o.running:
		status = "started"
	case o.exitCode == 0 && o.failed():
		status = "failed, though with " + status
	case o.failed():
		status = "failed with " + status
	}
	if o.cwd != "" {
		status += ", in " + o.cwd
	}
	if !o.running {
		return status
	}
	status += "; it goes on in the background. Follow it with get_job_output and the job_id " + o.jobID + "."
	for _, port := range o.ports {
		status += fmt.Sprintf(" It listens on port %d, which the user reaches at http://localhost:%d.", port.Inside, port.Host)
	}
	return status
}

func refusalKeys(message string) object {
	return object{"success": false, "output": "", "error": message}
}

// refusal is the result of a call that did not run.
func (r request) refusal(message string) json.RawMessage {
	return r.result(refusalKeys(message), message, true)
}

func (r request) refused(message string) local.Work {
	return answer(record.VerdictRefused, r.refusal(message))
}

// gateRefusal is the result of a line that the gate did not let through. It names what to ask for only if asking could still help.
func (r request) gateRefusal(outcome record.Outcome, message string, missing []approvals.Need) json.RawMessage {
	keys := withDecision(refusalKeys(message), outcome)
	if outcome == record.Deferred || outcome == record.Refused {
		r.withNeeds(keys, missing)
	}
	return r.result(keys, message, true)
}

// withDecision adds the key that tells a denial from a request that still waits.
func withDecision(keys object, outcome record.Outcome) object {
	switch outcome {
	case record.Denied:
		keys["denied"] = true
	case record.Deferred:
		keys["waiting"] = true
	default:
	}
	return keys
}

// withNeeds adds the keys by which cmd-line-mcp says what to ask for.
func (r request) withNeeds(keys object, missing []approvals.Need) {
	for _, need := range slices.Backward(missing) {
		switch need.Kind {
		case approvals.ReadDir, approvals.WriteDir:
			keys["requires_directory_approval"] = true
			keys["directory"] = need.Subject
		case approvals.Category:
			keys["requires_approval"] = true
			keys["command_type"] = judge.CommandType(need)
		default:
			keys["requires_approval"] = true
			if keys["command_type"] == nil {
				keys["command_type"] = record.VerdictUnlisted
			}
		}
		keys["session_id"] = cmp.Or(r.text("session_id"), r.Session)
	}
}

// result is a result that is all in the console's own words.
func (r request) result(keys object, words string, isError bool) json.RawMessage {
	structured := encode(keys)
	if r.Policy.Security.JSONText {
		words = string(structured)
	}
	return toolResult(structured, words, isError)
}

// toolResult puts the structured content first. The audit keeps only the start of a result, and there it finds the status and stderr.
func toolResult(structured json.RawMessage, words string, isError bool) json.RawMessage {
	return slices.Concat([]byte(`{"structuredContent":`), structured, []byte(`,"content":[{"type":"text","text":`), encode(words),
		fmt.Appendf(nil, `}],"isError":%t}`, isError))
}

func encode(value any) json.RawMessage {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Only strings, numbers and lists of them come here.
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
