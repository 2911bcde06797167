package tui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"mcpconsole/engine/record"
)

// A callPage shows one call, with the decisions, alerts and stderr that belong to it.
type callPage struct {
	document
	m      *model
	detail record.Detail
	feed   feed
	// The request, and then the reply. A tree is nil for what is not JSON.
	frames [2]frame
	raw    bool
	// side is true while what belongs to the call has a box of its own.
	side   bool
	loaded bool
}

type frame struct {
	source string
	tree   *node
}

func newCallPage(m *model, call record.Call) *callPage {
	p := &callPage{m: m, detail: record.Detail{Call: call}}
	p.build = p.layOut
	return p
}

func (p *callPage) load() {
	id, frames := p.detail.ID, p.frames
	p.feed.pull(p.m, id, func() (step, error) {
		detail, err := p.m.host.Call(id)
		for i, source := range []string{cmp.Or(detail.Request, detail.Arguments), cmp.Or(detail.Reply, detail.Result)} {
			if frames[i].source != source {
				frames[i] = frame{source, parseJSON(source)}
			}
		}
		return func() {
			p.detail, p.frames, p.loaded = detail, frames, true
			p.changed()
		}, err
	})
}

func (p *callPage) draw(a area) []string {
	// A call that has ended stays as it is, but its stderr and alerts can be a moment behind it.
	d := &p.detail
	if !p.loaded || inFlight(&d.Call) || p.m.now.Sub(d.Time)-d.Duration < 2*time.Second {
		p.load()
	}
	b := box{title: dotted(label(d.Server), (bold + accent).on(label(callName(&d.Call)))),
		status: dotted(only(p.raw, accent.on("raw")), outcome(d.Outcome), p.m.took(&d.Call))}
	if !p.loaded {
		return box{title: "Call"}.draw(a, placeholder(pick(p.feed.err == nil, "Loading…", fmt.Sprint(p.feed.err)), a))
	}
	right := area{a.width * 2 / 5, a.height, false}
	context := p.context(right.inside())
	if side := a.width >= wideWidth && len(context) <= right.rows(); side != p.side {
		p.side = side
		p.changed()
	}
	if !p.side {
		return p.document.draw(p.m, a, b)
	}
	a.width -= right.width
	return beside(p.document.draw(p.m, a, b), box{title: "Context"}.draw(right, margin(context)))
}

func (p *callPage) layOut(width int) (rows []row) {
	if !p.side {
		rows = plainRows(p.context(width)...)
	}
	d := &p.detail
	p.trees = nil
	for i, f := range p.frames {
		title, bytes, kept := "Request", d.RequestSize, d.Request
		if i == 1 {
			title, bytes, kept = "Reply", d.ReplySize, d.Reply
		}
		note := size(bytes)
		switch {
		case f.source == "":
			note = pick(inFlight(&d.Call), "none yet", "none kept")
		case kept == "":
			note += "; only this preview is kept"
		case f.tree == nil && len(kept) < bytes:
			note += "; only the first " + size(len(kept)) + " is kept"
		}
		rows = append(rows, plainRows(heading(title, note)[pick(rows == nil, 1, 0):]...)...)
		if f.tree != nil && !p.raw {
			rows, p.trees = f.tree.tree(rows, "", "", 0, width), append(p.trees, f.tree)
		} else if f.source != "" {
			rows = append(rows, plainRows(wrap(safe(f.source), width)...)...)
		}
	}
	return rows
}

func (p *callPage) context(width int) []string {
	d, room := &p.detail, width-termWidth
	var decisions, alerts, stderr []string
	for _, decision := range d.Decisions {
		verdict := pick(decision.Allow, green.on("allowed "+label(string(decision.Scope))+only(decision.Unconfined, ", unconfined")), red.on("denied"))
		decisions = append(decisions, wrap(dotted(verdict+" by "+label(string(decision.By)), clock(decision.Time), label(decision.Reason)), room)...)
		for _, need := range decision.Needs {
			decisions = append(decisions, needLines(need, room)...)
		}
	}
	for _, alert := range d.Alerts {
		alerts = slices.Concat(alerts, wrap(severity(alert.Severity)+" "+label(alert.Kind)+faint.on(" in "+label(string(alert.Place))), room),
			barred(matchInContext(&alert, far), room))
	}
	for _, line := range d.Stderr {
		stderr = append(stderr, barred(logText(line.Text), room)...)
	}
	return slices.Concat(
		fact("Time", d.Time.Local().Format("2006-01-02 15:04:05.000"), width),
		fact("From", pick(d.Session == "", "the host", dotted(clientName(d.Client), faint.on("session ")+label(d.Session))), width),
		fact("Method", dotted(label(d.Method), label(string(d.Verdict))), width),
		titled("Decision", decisions...), titled("Alerts", alerts...), titled("Stderr", stderr...),
	)
}

func (p *callPage) keys() []handler {
	return slices.Concat(p.document.keys(),
		[]handler{on(keyRaw, func() { p.raw = !p.raw; p.changed() }).saying(only(p.raw, "JSON"))},
		p.m.callKeys(p.detail.Call), p.m.exporting("call.json", func() string { return asJSON(p.detail) }))
}
