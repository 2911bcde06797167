package agent

// This file reads what Codex tells no hook from its transcript, which has a JSON record on each line. Codex writes a call there
// before it runs the hook, and its sandbox cannot write there.

import (
	"bytes"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// maxCallDistance is how far from the end of a transcript the records of a call are sought, and maxTurnSize how far its turn's start is.
	maxCallDistance = 4 << 20
	maxTurnSize     = 256 << 20
	// maxKnownTurns bounds the turns whose settings are remembered.
	maxKnownTurns = 256
)

// A transcript is the part of the file between two offsets.
type transcript struct {
	path       string
	start, end int64
}

// endOfTranscript returns at most the last size bytes of an event's transcript. It is empty if there is no such file.
func endOfTranscript(event *Event, size int64) transcript {
	info, err := os.Stat(event.Transcript)
	if err != nil || !info.Mode().IsRegular() {
		return transcript{}
	}
	return transcript{path: event.Transcript, start: max(0, info.Size()-size), end: info.Size()}
}

// records yields the whole lines, newest first, each with the offset at which it ends. It yields no more after an error.
func (t transcript) records() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		file, err := os.Open(t.path)
		if err != nil {
			return
		}
		defer file.Close()
		var rest []byte
		for at := t.end; at > t.start; {
			size := min(at-t.start, max(32<<10, int64(len(rest))))
			at -= size
			block := make([]byte, size, size+int64(len(rest)))
			if _, err := io.ReadFull(io.NewSectionReader(file, at, size), block); err != nil {
				return
			}
			for rest = append(block, rest...); len(rest) > 0; {
				begin := 1 + bytes.LastIndexByte(rest[:len(rest)-1], '\n')
				if begin == 0 && at > t.start {
					break
				}
				if rest[len(rest)-1] == '\n' && !yield(rest[begin:], at+int64(len(rest))) {
					return
				}
				rest = rest[:begin]
			}
		}
	}
}

func field(record []byte, path string) string { return gjson.GetBytes(record, path).Str }

// A knownTurn holds the settings that a turn has had up to an offset of its transcript.
type knownTurn struct {
	settings []gjson.Result
	readTo   int64
}

// knownTurns lets each call read only what has been written since the last one.
var knownTurns struct {
	sync.Mutex
	byKey map[string]knownTurn
}

// settingsOfTurn returns the settings with which an event's turn began, followed by any that the user has chosen since.
// It returns nil if the first cannot be found.
func settingsOfTurn(event *Event) []gjson.Result {
	key := event.Transcript + " " + event.Turn
	unread := endOfTranscript(event, maxTurnSize)
	knownTurns.Lock()
	defer knownTurns.Unlock()
	known := knownTurns.byKey[key]
	if known.readTo > unread.end || known.readTo < unread.start {
		known = knownTurn{}
	}
	unread.start = max(unread.start, known.readTo)
	var later []gjson.Result
	for record, end := range unread.records() {
		known.readTo = max(known.readTo, end)
		kind := field(record, "type")
		if kind == "event_msg" && field(record, "payload.type") == "thread_settings_applied" {
			later = append(later, gjson.GetBytes(record, "payload.thread_settings"))
		}
		if kind == "turn_context" {
			if field(record, "payload.turn_id") != event.Turn {
				return nil
			}
			known.settings = []gjson.Result{gjson.GetBytes(record, "payload")}
			break
		}
	}
	if known.settings == nil {
		return nil
	}
	known.settings = slices.Concat(known.settings, later)
	if knownTurns.byKey == nil || len(knownTurns.byKey) >= maxKnownTurns {
		knownTurns.byKey = map[string]knownTurn{}
	}
	knownTurns.byKey[key] = known
	return known.settings
}

// directoryOfTurn returns the conversation's directory, or the call's if that is not known.
func directoryOfTurn(event *Event) string {
	if settings := settingsOfTurn(event); settings != nil {
		return settings[0].Get("cwd").Str
	}
	return event.Dir
}

// isMadeByScript reports whether a call comes from code mode. The transcript then has the script, and not the call's arguments.
func isMadeByScript(event *Event) bool { return strings.HasPrefix(event.Call, "exec-") }

// omittedArguments returns the arguments of a command that Codex leaves out of the hook's input, and whether they are known.
// From a script it can only guess that the command asks to leave the sandbox. If it misses that, Codex still asks the hook.
func omittedArguments(event *Event) (arguments object, known bool) {
	const escalated = "require_escalated"
	for record := range endOfTranscript(event, maxCallDistance).records() {
		switch kind := field(record, "payload.type"); {
		case kind == "custom_tool_call" && isMadeByScript(event):
			if strings.Contains(field(record, "payload.input"), escalated) {
				arguments = object{"sandbox_permissions": escalated}
			}
			return arguments, false
		case kind == "function_call" && field(record, "payload.call_id") == event.Call:
			arguments = decodeObject([]byte(field(record, "payload.arguments")))
			maps.DeleteFunc(arguments, func(key string, _ any) bool { return !isAmong("shell tty sandbox_permissions", key) })
			return arguments, arguments != nil
		}
	}
	return nil, false
}

// completedItem returns what a record says about the end of an event's command or patch, if it is about that.
func completedItem(record []byte, event *Event) (item gjson.Result, ok bool) {
	if field(record, "payload.type") != "item_completed" || field(record, "payload.item.id") != event.Call {
		return item, false
	}
	return gjson.GetBytes(record, "payload.item"), true
}

// hasFailed reports whether a command or patch has failed. The hook after it is given only its output.
func hasFailed(event *Event) bool {
	if event.Tool != codexShell && event.Tool != codexPatch {
		return false
	}
	for record := range endOfTranscript(event, maxCallDistance).records() {
		if item, ok := completedItem(record, event); ok {
			return item.Get("status").Str != "completed"
		}
	}
	return false
}

// MissedReport returns the event that should have followed a call which began at a certain time, if the call has ended without one.
func (a Agent) MissedReport(call *Event, began time.Time, turnEnded bool) *Event {
	switch a.Name {
	case ClaudeCode:
		return claudeRefusal(call, began, turnEnded)
	case Codex:
		return codexMissedReport(call, began, turnEnded)
	}
	return nil
}

// codexMissedReport is for a tool that Codex has refused, and for a long command whose end the model has not waited for.
func codexMissedReport(call *Event, began time.Time, turnEnded bool) (report *Event) {
	for record := range endOfTranscript(call, maxCallDistance).records() {
		if gjson.GetBytes(record, "timestamp").Time().Before(began) {
			break
		}
		if item, ok := completedItem(record, call); ok {
			if !turnEnded && report == nil { // The hook fires yet if the model asks for the output, which can then be withheld.
				return nil
			}
			return call.reported(item.Get("aggregated_output").Str+item.Get("stderr").Str, item.Get("status").Str != "completed")
		}
		if words, ok := refusalOf(record, call); ok {
			report = call.reported(words, true)
		}
	}
	return report
}

// refusalOf returns what the model was told about a call, if a record shows that the call is over.
func refusalOf(record []byte, call *Event) (words string, ok bool) {
	if !isAmong("function_call_output custom_tool_call_output", field(record, "payload.type")) {
		return "", false
	}
	output := gjson.GetBytes(record, "payload.output")
	words = output.Str + output.Get("0.text").Str
	if !isMadeByScript(call) {
		return words, field(record, "payload.call_id") == call.Call && !strings.Contains(words, "\nProcess running with session ID ")
	}
	// A command may outlive its script, and no other tool does.
	hasEnded := strings.HasPrefix(words, "Script completed") || strings.HasPrefix(words, "Script failed")
	return "Its script has ended, and Codex has reported no result.", hasEnded && call.Tool != codexShell
}
