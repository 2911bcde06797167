package tui

// This file replays calls, with or without a restart of their server first.

import (
	"cmp"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A replay is a call to make again. If arguments is empty, it uses those of the original.
type replay struct {
	original  record.Call
	arguments string
	restart   bool
	// shown, if set, is the page of the last try, which this one replaces.
	shown view
}

// replayKeys returns the keys that make a replay, as it is or after a restart. Each passes its action to confirm.
func (c *callActions) replayKeys(r replay, confirm func(act func())) []handler {
	at := slices.IndexFunc(c.host.state.Servers, func(s operator.Server) bool { return s.Name == r.original.Server })
	start := func(restart bool) {
		r.restart = restart
		confirm(func() { c.replay(r) })
	}
	handlers := []handler{on(keyReplay, func() { start(false) })}
	if at < 0 {
		return handlers
	}
	server := c.host.state.Servers[at]
	if server.Kind == operator.ShellServer || server.State == operator.Disabled {
		return handlers
	}
	// A narrow footer has room for only the first.
	needsRestart := len(server.Changed) > 0 || server.State != operator.Ready
	return slices.Insert(handlers, ifElse(needsRestart, 0, 1), on(keyRerun, func() {
		// The state on screen may still count the call whose result has just been shown.
		c.host.loop.background(func() (callback, error) {
			now, err := c.host.api.Server(server.Name)
			return c.nav.confirmIfBusy(now.Server, "Restart", func() { start(true) }), err
		})
	}))
}

// againKeys are those of the page that shows how a replay went.
func (c *callActions) againKeys(r replay, shown view) []handler {
	r.shown = shown
	return c.replayKeys(r, func(act func()) { act() })
}

// replay runs a call again, and compares the results.
func (c *callActions) replay(r replay) {
	command := operator.Command{Action: operator.Replay, Call: r.original.ID, Arguments: r.arguments}
	c.host.loop.showSuccess(ifElse(r.restart, "Restarting "+r.original.Server+", then replaying…", "Replaying…"))
	if r.restart {
		command.Action = operator.RestartReplay
	}
	show := func(p *page) {
		c.nav.close(r.shown)
		c.openResult(p, nil)
	}
	c.host.send(command, func(result string, err error) {
		if err != nil && !r.restart {
			return
		}
		c.host.loop.background(func() (callback, error) {
			if err != nil {
				server, _ := c.host.api.Server(r.original.Server) // The error says enough without the server's last lines.
				return func() { show(c.newFailedStartPage(r, err, server.LastStderr)) }, nil
			}
			id, idErr := parseID(result)
			before, beforeErr := c.host.api.Call(r.original.ID)
			after, afterErr := c.host.api.Call(id)
			comparison := newComparisonPage(c.export, before, after)
			comparison.ownKeys = func() []handler {
				return append(c.againKeys(r, comparison), on(keyOpen, func() { c.open(after.Call) }).withHint("open the replay"))
			}
			return func() { show(comparison) }, cmp.Or(idErr, beforeErr, afterErr)
		})
	})
}

// newFailedStartPage stands in for the comparison when the server cannot take the replay.
func (c *callActions) newFailedStartPage(r replay, failure error, stderr []string) *page {
	p := &page{
		box:    box{title: "Replay of " + label(callName(r.original)), status: red.render("✗ not replayed")},
		export: c.export, content: failure.Error(), fileName: "error.txt",
	}
	p.ownKeys = func() []handler { return c.againKeys(r, p) }
	p.build = func(width int) []row {
		lines := wrapText(failure.Error(), red, width)
		if len(stderr) > 0 {
			lines = append(lines, heading("Stderr of "+label(r.original.Server), "")...)
		}
		for _, line := range stderr {
			lines = append(lines, quotedLine(logText(line), width)...)
		}
		return plainRows(append(lines, "", faint.render("Fix it, and press "+keyRerun.short()+" to try again."))...)
	}
	return p
}
