package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
)

// background runs work off the event loop, and then the step that it returns. A failure is shown.
func (m *model) background(work func() (step, error)) {
	m.start(func() tea.Msg {
		then, err := work()
		return pick(err == nil, then, func() { m.complain(err) })
	})
}

// present opens the page that some slow work led to, unless the operator is typing elsewhere by then.
func (m *model) present(page view, from view) {
	if m.top() != from && m.typing() {
		m.say("The call has ended; it is in Calls")
		return
	}
	m.toast = toast{}
	m.open(page)
}

func parseID(s string) (record.ID, error) {
	id, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the host named the call %q, which is not an id", s)
	}
	return record.ID(id), nil
}

// replay runs a call again, with other arguments if there are any, and compares the results.
func (m *model) replay(original record.ID, arguments string) {
	m.say("Replaying…")
	m.send(operator.Command{Action: operator.Replay, Call: original, Arguments: arguments}, func(result string, err error) {
		if err != nil {
			return
		}
		m.background(func() (step, error) {
			id, idErr := parseID(result)
			before, beforeErr := m.host.Call(original)
			after, afterErr := m.host.Call(id)
			page := newComparison(m, before, after)
			return func() { m.present(page, nil) }, cmp.Or(idErr, beforeErr, afterErr)
		})
	})
}

func (m *model) editAndReplay(id record.ID) {
	m.background(func() (step, error) {
		detail, err := m.host.Call(id)
		original := cmp.Or(gjson.Get(detail.Request, "params.arguments").Raw, detail.Arguments, "{}")
		if err == nil && !gjson.Valid(original) {
			err = errors.New("only the start of this call's arguments is kept, so they cannot be edited")
		}
		return func() {
			// What is shown is masked, so a call that was not changed goes with the host's own copy.
			m.editJSON(original, func(edited string) { m.replay(id, only(edited != compact(original), edited)) })
		}, err
	})
}

// resultText spells a call's result with each line of its strings on a line of its own.
func resultText(detail record.Detail, whole bool) string {
	source := detail.Result
	if whole {
		source = cmp.Or(gjson.Get(detail.Reply, "result").Raw, gjson.Get(detail.Reply, "error").Raw)
	}
	if tree := parseJSON(source); tree != nil {
		return ansi.Strip(strings.Join(outlined(tree, far), "\n"))
	}
	return source
}

func newComparison(m *model, before, after record.Detail) *page {
	whole := gjson.Valid(before.Reply) && gjson.Valid(after.Reply) // a long one is cut
	result := resultText(after, whole)
	diff := text.Diff(resultText(before, whole), result)
	same := len(diff) == 0
	if same {
		diff = indent("  ", splitLines(result))
	}
	status := green.on("same result")
	switch {
	case !same:
		status = yellow.on("results differ")
	case !whole:
		status = "same preview"
	case strings.Contains(result, threat.Masked):
		status = "same, but secrets are not compared"
	}
	p := &page{m: m, box: box{title: "Replay of " + label(callName(&before.Call)), status: status}, source: strings.Join(diff, "\n"), file: "replay.diff"}
	p.build = func(width int) []row {
		side := func(title string, c *record.Call) []string {
			return fact(title, dotted(clock(c.Time), outcome(c.Outcome), elapsed(c.Duration), size(c.ReplySize), faint.on(summary(c.Arguments))), width)
		}
		return plainRows(slices.Concat(side("- Before", &before.Call), side("+ Replay", &after.Call),
			heading("Result", only(!whole, "only previews are kept")), diffLines(diff, width))...)
	}
	p.more = func() []handler {
		return []handler{on(keyOpen, func() { m.open(newCallPage(m, after.Call)) }).saying("open the replay")}
	}
	return p
}
