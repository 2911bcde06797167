package tui

import (
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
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
		id := alert.Server + " " + alert.Tool + " " + string(alert.Place) + " " + alert.Pattern
		return []string{id, alert.Kind, string(alert.Severity), alert.Context}
	})
	l.scroll(tableRows(a))
}

func (l *alertList) draw(a area) []string {
	columns := []column{
		{title: "TIME", maxWidth: 8, minTableWidth: 60},
		{title: "SEVERITY", maxWidth: 8},
		{title: "KIND", maxWidth: 20},
		{title: "PATTERN", maxWidth: 16, minTableWidth: 90},
		{title: "SERVER", maxWidth: maxServerWidth, minTableWidth: 60},
		{title: "TOOL", maxWidth: 22, minTableWidth: 115},
		{title: "IN", maxWidth: 10, minTableWidth: 135},
		{title: "SEEN", maxWidth: 7, alignRight: true},
		{title: "CONTEXT"},
	}
	maxBefore := ifElse(a.inside() < 80, 10, max(a.inside()/5, 16))
	rows := l.drawTable(a, columns, func(alert operator.Alert) []string {
		return []string{
			faint.render(clock(alert.Time)),
			ifElse(l.muted(&alert.Alert), faint.render("muted"), severity(alert.Severity)),
			label(alert.Kind),
			label(alert.Pattern),
			accent.render(shorten(label(alert.Server), maxServerWidth)),
			label(alert.Tool),
			faint.render(label(alert.Place)),
			ifElse(alert.Count > 1, bold, faint).render(fmt.Sprint("×", alert.Count)),
			matchInContext(&alert.Alert, maxBefore),
		}
	})
	return l.drawBox(a, box{title: alertsPane.title()}, rows, "No alerts.")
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

func (l *alertList) newPage(alert operator.Alert) *page {
	p := &page{
		box:      box{title: "Alert: " + label(alert.Kind), status: severity(alert.Severity)},
		export:   l.export,
		content:  asJSON(alert.Alert),
		fileName: "alert.json",
		ownKeys:  func() []handler { return l.alertKeys(alert.Alert) },
	}
	p.build = func(width int) []row {
		context := append(heading("Context", "secrets are masked"), quotedLine(matchInContext(&alert.Alert, unbounded), width)...)
		if alert.Kind == operator.KindToolChanged {
			context = append(heading("Change", "the tool asks until you accept it"), diffLines(splitLines(alert.Context), width)...)
		}
		return plainRows(slices.Concat(
			fact("Pattern", label(alert.Pattern), width),
			fact("Found in", dotted(label(alert.Server), label(alert.Tool), label(alert.Place)), width),
			fact("Session", label(alert.Session), width),
			fact("Seen", text.Plural(alert.Count, "time")+", last at "+clock(alert.Time), width),
			context,
		)...)
	}
	return p
}
