package tui

import (
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
)

// An alertList is the alerts pane. It shows the latest alert first.
type alertList struct {
	list[operator.Alert]
	host   *hostClient
	nav    *navigator
	export *exporter
	calls  *callActions
}

func severity(s record.Severity) string {
	switch s {
	case record.High:
		return red.bold().render("▲ high")
	case record.Medium:
		return yellow.render("▲ medium")
	}
	return faint.render("△ " + label(s))
}

// splitAt divides an alert's context around its match. If the span is empty or does not fit, all of the context comes after it.
func splitAt(context string, span record.Span) (before, match, after string) {
	if span.From < 0 || span.From >= span.To || span.To > len(context) {
		return "", "", context
	}
	return context[:span.From], context[span.From:span.To], context[span.To:]
}

// matchInContext returns an alert's context with the match highlighted, and with at most maxBefore bytes before the match.
func matchInContext(alert *record.Alert, maxBefore int) string {
	if alert.Kind == operator.KindToolChanged {
		return label(alert.Tool) + faint.render(" is not as it was accepted")
	}
	before, match, after := splitAt(head(alert.Context, 1000), alert.Match)
	if len(before) > maxBefore {
		before = "…" + before[runeStart(before, len(before)-maxBefore):]
	}
	return safe(before) + yellow.bold().render(safe(match)) + safe(after)
}

func (l *alertList) muted(alert *record.Alert) bool {
	return slices.Contains(l.host.state.Muted[alert.Server], alert.Pattern)
}

func (l *alertList) update(a area) {
	alerts := slices.Clone(l.host.state.Alerts)
	slices.Reverse(alerts)
	l.set(alerts, func(alert operator.Alert) []string {
		id := alert.Server + " " + alert.Tool + " " + string(alert.Place) + " " + alert.Pattern + " " + string(alert.Severity)
		return []string{id, alert.Kind, string(alert.Severity), alert.Context}
	})
	l.scroll(tableRows(a))
}

func (l *alertList) draw(a area) []string {
	visible := l.visible()
	shrink := func(row, width int) string {
		alert := &visible[row].Alert
		// What comes before the match gets the room that the match and the text after it leave, and at least a third.
		return matchInContext(alert, max(width-(len(alert.Context)-alert.Match.From)-2, width/3))
	}
	columns := []column{
		{title: "TIME", maxWidth: 8, minTableWidth: 60},
		{title: "SEVERITY", maxWidth: 8},
		{title: "MATCH", maxWidth: 100, shrink: shrink},
		{title: "SEEN", maxWidth: 7, alignRight: true},
		{title: "KIND", maxWidth: 20, minTableWidth: 68},
		{title: "SERVER", maxWidth: maxServerWidth, minTableWidth: 100},
		{title: "IN", maxWidth: 10, minTableWidth: 125},
		{title: "TOOL", maxWidth: 22, minTableWidth: 145},
	}
	rows := l.drawTable(a, columns, func(alert operator.Alert) []string {
		return []string{
			faint.render(clock(alert.Time)),
			ifElse(l.muted(&alert.Alert), faint.render("muted"), severity(alert.Severity)),
			matchInContext(&alert.Alert, unbounded),
			onlyIf(alert.Count > 1, bold.render(fmt.Sprint("×", alert.Count))),
			label(alert.Kind),
			shorten(label(alert.Server), maxServerWidth),
			faint.render(label(alert.Place)),
			label(alert.Tool),
		}
	})
	b := box{title: alertsPane.title()}
	if alert, ok := l.selected(); ok && a.focused {
		b.foot = dotted(label(alert.Server), label(alert.Tool), faint.render("in the "+label(alert.Place)))
	}
	return l.drawBox(a, b, rows, "No alerts.")
}

func (l *alertList) keys() (handlers []handler) {
	if alert, ok := l.selected(); ok {
		handlers = append([]handler{on(keyOpen, func() { l.nav.open(l.newPage(alert)) })}, l.alertKeys(alert.Alert)...)
	}
	return append(handlers, l.list.keys(l.nav)...)
}

// alertKeys returns the keys that act on an alert, both in the pane and on the alert's page.
func (l *alertList) alertKeys(alert record.Alert) []handler {
	if alert.Kind == operator.KindToolChanged {
		return []handler{acceptKey(l.host, l.nav, alert.Server, alert.Tool, alert.Context)}
	}
	muted := l.muted(&alert)
	toggleMute := func() {
		command := operator.Command{Action: ifElse(muted, operator.Unmute, operator.Mute), Server: alert.Server, Pattern: alert.Pattern}
		l.host.do(command, ifElse(muted, "Unmuted ", "Muted ")+alert.Pattern+" on "+alert.Server)
	}
	return append(
		when(alert.Call != 0, on(keyJump, func() { l.calls.open(record.Call{ID: alert.Call}) })),
		on(keyMute, toggleMute).withHint(onlyIf(muted, "unmute")))
}

// alertMeanings say why each kind of alert deserves a look.
var alertMeanings = map[string]string{
	threat.FileAccess:        "The call names or has changed a file that holds credentials, or that decides what runs on this machine.",
	threat.Secrets:           "The call holds a secret, or names a file that often does.",
	threat.Network:           "The call names a program that can send data off this machine, or hide it by encoding it.",
	threat.CodeExecution:     "The call holds text that would run other text as code.",
	threat.Destructive:       "The call holds a command that can delete files or weaken the system.",
	threat.Keys:              "The result holds what looks like a key or a token, and the model reads results.",
	threat.Terms:             "The result mentions a password or a token, and the model reads results.",
	threat.HiddenCharacters:  "The server's text has characters that a model reads and a person does not see.",
	threat.Instructions:      "The server's text gives the model orders, where it should only describe what it offers.",
	threat.Custom:            "One of the patterns under [[threats.patterns]] in your configuration has matched.",
	operator.KindToolChanged: "The server now describes this tool differently than when you first accepted it.",
}

// clientOf names the client of a session, if that is still connected.
func (l *alertList) clientOf(session string) string {
	for _, s := range l.host.state.Sessions {
		if s.ID == session {
			return clientName(s.Client)
		}
	}
	return ""
}

func (l *alertList) newPage(alert operator.Alert) *page {
	p := &page{
		box:      box{title: "Alert: " + label(alert.Kind), status: severity(alert.Severity)},
		export:   l.export,
		content:  asJSON(alert.Alert),
		fileName: "alert.json",
		ownKeys:  func() []handler { return l.alertKeys(alert.Alert) },
	}
	p.build = func(width int) []row {
		context := append(heading("Match", "secrets are masked"), quotedLine(matchInContext(&alert.Alert, unbounded), width)...)
		if alert.Kind == operator.KindToolChanged {
			context = append(heading("Change", "the tool asks until you accept it"), diffLines(splitLines(alert.Context), width)...)
		}
		return plainRows(slices.Concat(
			context[1:],
			[]string{""},
			fact("Why", alertMeanings[alert.Kind], width),
			fact("Pattern", label(alert.Pattern), width),
			fact("Found in", dotted(label(alert.Server), label(alert.Tool), label(alert.Place)), width),
			fact("Session", dotted(label(alert.Session), l.clientOf(alert.Session)), width),
			fact("Seen", text.Plural(alert.Count, "time")+", last at "+clock(alert.Time), width),
		)...)
	}
	return p
}
