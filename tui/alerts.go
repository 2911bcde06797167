package tui

import (
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// An alertList shows the latest alert first.
type alertList struct {
	list[operator.Alert]
	m *model
}

func severity(s record.Severity) string {
	switch s {
	case record.High:
		return (bold + red).on("▲ high")
	case record.Medium:
		return yellow.on("▲ medium")
	}
	return faint.on("△ " + label(string(s)))
}

// splitAt divides an alert's context around its match. If the span is empty or does not fit, all of the context comes after it.
func splitAt(context string, span record.Span) (before, match, after string) {
	if span.From < 0 || span.From >= span.To || span.To > len(context) {
		return "", "", context
	}
	return context[:span.From], context[span.From:span.To], context[span.To:]
}

// matchInContext marks the match, and keeps at most lead bytes before it.
func matchInContext(alert *record.Alert, lead int) string {
	if alert.Kind == operator.KindToolChanged {
		return label(alert.Tool) + faint.on(" is not as it was accepted")
	}
	before, match, after := splitAt(head(alert.Context, 1000), alert.Match)
	if len(before) > lead {
		before = "…" + before[runeStart(before, len(before)-lead):]
	}
	return safe(before) + (bold + yellow).on(safe(match)) + safe(after)
}

func (m *model) muted(alert *record.Alert) bool {
	return slices.Contains(m.state.Muted[alert.Server], alert.Pattern)
}

func (l *alertList) draw(a area) []string {
	alerts := slices.Clone(l.m.state.Alerts)
	slices.Reverse(alerts)
	l.set(alerts, func(x operator.Alert) []string {
		return []string{x.Server + " " + x.Tool + " " + string(x.Place) + " " + x.Pattern, x.Kind, string(x.Severity), x.Context}
	})
	columns := []column{
		{title: "TIME", most: 8, from: 60}, {title: "SEVERITY", most: 8}, {title: "KIND", most: 20}, {title: "PATTERN", most: 16, from: 90},
		{title: "SERVER", most: serverWidth, from: 60},
		{title: "TOOL", most: 22, from: 115}, {title: "IN", most: 10, from: 135}, {title: "SEEN", most: 7, right: true}, {title: "CONTEXT"},
	}
	lead := pick(a.inside() < 80, 10, max(a.inside()/5, 16))
	rows := l.table(l.m, a, columns, func(x operator.Alert) []string {
		return []string{faint.on(clock(x.Time)), pick(l.m.muted(&x.Alert), faint.on("muted"), severity(x.Severity)), label(x.Kind), label(x.Pattern),
			accent.on(shorten(label(x.Server), serverWidth)), label(x.Tool), faint.on(label(string(x.Place))), pick(x.Count > 1, bold, faint).on(fmt.Sprint("×", x.Count)), matchInContext(&x.Alert, lead)}
	})
	return l.frame(a, box{title: paneTitle(alertsPane)}, rows, "No alerts.")
}

func (l *alertList) keys() (handlers []handler) {
	if alert, ok := l.selected(); ok {
		handlers = append([]handler{on(keyOpen, func() { l.m.open(newAlertPage(l.m, alert)) })}, l.m.alertKeys(alert.Alert)...)
	}
	return append(handlers, l.list.keys(l.m)...)
}

func (m *model) alertKeys(alert record.Alert) []handler {
	if alert.Kind == operator.KindToolChanged {
		return []handler{m.acceptKey(alert.Server, alert.Tool, alert.Context)}
	}
	muted := m.muted(&alert)
	command := operator.Command{Action: pick(muted, operator.Unmute, operator.Mute), Server: alert.Server, Pattern: alert.Pattern}
	return append(when(alert.Call != 0, on(keyJump, func() { m.open(newCallPage(m, record.Call{ID: alert.Call})) })),
		on(keyMute, func() { m.do(command, pick(muted, "Unmuted ", "Muted ")+alert.Pattern+" on "+alert.Server) }).saying(only(muted, "unmute")))
}

func newAlertPage(m *model, alert operator.Alert) *page {
	p := &page{m: m, box: box{title: "Alert: " + label(alert.Kind), status: severity(alert.Severity)}, source: asJSON(alert.Alert), file: "alert.json"}
	p.more = func() []handler { return m.alertKeys(alert.Alert) }
	p.build = func(width int) []row {
		context := append(heading("Context", "secrets are masked"), barred(matchInContext(&alert.Alert, far), width)...)
		if alert.Kind == operator.KindToolChanged {
			context = append(heading("Change", "the tool asks until you accept it"), diffLines(splitLines(alert.Context), width)...)
		}
		return plainRows(slices.Concat(
			fact("Pattern", label(alert.Pattern), width),
			fact("Found in", dotted(label(alert.Server), label(alert.Tool), label(string(alert.Place))), width),
			fact("Session", label(alert.Session), width),
			fact("Seen", count(alert.Count, "time")+", last at "+clock(alert.Time), width),
			context)...)
	}
	return p
}
