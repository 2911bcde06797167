package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// callActions are what the operator can do with a call, from any view that shows one.
type callActions struct {
	host     *hostClient
	nav      *navigator
	export   *exporter
	programs *programs
	changes  *changeActions
}

func (c *callActions) keys(call record.Call) []handler {
	return slices.Concat(
		when(inFlight(call), on(keyCancel, func() { c.cancel(call) })),
		c.changes.callKeys(call),
		when(!inFlight(call) && call.CanReplay(), append(
			c.replayKeys(replay{original: call}, func(act func()) { c.confirmReplay(call, act) }),
			on(keyEditReplay, func() { c.editAndReplay(call) }))...),
	)
}

func (c *callActions) open(call record.Call) { c.nav.open(newCallPage(c.host, c.export, c, call)) }

// openResult opens the page for a call that has just ended, unless the operator is typing in a view other than origin by then.
func (c *callActions) openResult(page, origin view) {
	if c.nav.top() != origin && c.nav.typing() {
		c.host.loop.showSuccess("The call has ended; it is in Calls")
		return
	}
	c.host.loop.toast = toast{}
	c.nav.open(page)
}

func (c *callActions) cancel(call record.Call) {
	name := callName(call)
	c.nav.confirm("Cancel call", name+" on "+call.Server+", started "+clock(call.Time)+". Its client gets an error.", func() {
		c.host.do(operator.Command{Action: operator.CancelCall, Call: call.ID}, "Cancelled "+name)
	})
	c.nav.dialog.answers[answerNo] = "Keep it"
}

// confirmReplay confirms first unless the call went ahead the first time. A replay raises no prompt, so one stray key
// would otherwise run what the operator has denied.
func (c *callActions) confirmReplay(call record.Call, replay func()) {
	if call.Outcome == record.OK || call.Outcome == record.Invalid || call.Outcome == record.Error {
		replay()
		return
	}
	const words = "%s %s was %s. A replay runs it with no prompt."
	consequence := fmt.Sprintf(words, callName(call), head(argumentSummary(call.Arguments), 300), call.Outcome)
	c.nav.confirm("Run it", consequence, replay)
}

func (c *callActions) editAndReplay(call record.Call) {
	c.host.loop.background(func() (callback, error) {
		detail, err := c.host.api.Call(call.ID)
		original := cmp.Or(detail.ReplayArguments(detail.Request), "{}")
		if err == nil && !gjson.Valid(original) {
			err = errors.New("only the start of this call's arguments is kept, so they cannot be edited")
		}
		return func() {
			// The editor shows masked secrets, so unchanged arguments are replayed from the host's own copy.
			c.programs.editJSON(original, func(edited string) {
				c.replay(replay{original: call, arguments: onlyIf(edited != compactJSON(original), edited)})
			})
		}, err
	})
}

func parseID(s string) (record.ID, error) {
	id, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the host named the call %q, which is not an id", s)
	}
	return record.ID(id), nil
}
