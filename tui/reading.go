package tui

import (
	"slices"
	"time"
)

// armDelay is how long input must be quiet after a question was drawn. It includes the renderer's wait for its next frame.
const armDelay = 400*time.Millisecond + time.Second/framesPerSecond

// beat is how often the prompt is drawn while it waits to arm.
const beat = 100 * time.Millisecond

// A reading is the operator's progress through one question.
type reading struct {
	question
	// kind is that of the request's server.
	kind string
	// lines are the question at the present width. The preview is advice beside it.
	lines   questionLines
	preview string

	// body is laid out for a width and some rows of room, and height of its lines show from top.
	body                     []string
	width, room, height, top int
	// Of the body's first required lines, the first seen have been on screen.
	required, seen int

	// quiet is when the wait for arming began, or zero until the next frame; beat is when it was last drawn.
	quiet, beat time.Time
	armed       bool
}

func (r *reading) offersWhatIf() bool { return r.request.OffersPreview && r.kind != shellKind }

func (r *reading) setPreview(preview string) {
	r.preview, r.room = preview, 0
	if r.offersWhatIf() {
		r.top = r.required // it was asked for, so go to it
		r.disarm()
	}
}

// show lays the question out if need be, and notes which of its lines are on screen.
func (p *prompt) show(width, room int) {
	if p.width != width || p.room != room {
		p.layOut(width, room)
	}
	p.height = min(len(p.body), room)
	p.top = clamp(p.top, 0, len(p.body)-p.height)
	if p.top <= p.seen {
		p.seen = max(p.seen, min(p.top+p.height, p.required))
	}
}

func (p *prompt) layOut(width, room int) {
	complete := p.body != nil && p.seen >= p.required
	if p.width != width {
		if p.request != nil {
			p.lines = requestLines(p.request, p.kind, p.offersWhatIf(), width)
		} else {
			p.lines = questionLines{call: reloadLines(p.reload, p.m.state.Host.ConfigFile, width)}
		}
		p.top, p.seen = 0, 0 // the lines have moved
	}
	p.width, p.room = width, room

	// What is only advice never pushes a line of the question off the screen.
	l, preview := p.lines, previewLines(p.preview, p.kind, width)
	p.required = len(l.call) + len(l.why) + len(l.terms)
	switch spare := room - p.required; {
	case spare >= len(preview):
		gap := make([]string, pick(spare-len(preview) > 3 && l.terms != nil, 1, 0))
		p.body = slices.Concat(l.call, l.why, preview, gap, l.terms)
	case spare < 0 && len(l.call)+len(l.brief) <= room:
		p.body, p.required = slices.Concat(l.call, l.brief, l.why, preview), len(l.call)+len(l.brief)
		p.top = min(p.top, pick(complete, far, 0))
	default:
		p.body = slices.Concat(l.call, l.why, l.terms, preview)
	}
	p.seen = pick(complete, p.required, p.seen)
}

func (r *reading) scroll(by int) {
	// Paging goes on from the first unread line, and so never skips one.
	if r.top += by; by == r.height && r.seen < r.required {
		r.top = min(r.top, r.seen)
	}
}

func (r *reading) disarm() { r.armed, r.quiet = false, time.Time{} }

func (p *prompt) arm() {
	if p.seen < p.required || p.m.typing() {
		p.disarm()
		return
	}
	// A terminal that takes no output blocks the event loop. A missed beat shows that, and that time does not count.
	if p.quiet.IsZero() || !p.armed && p.m.now.Sub(p.beat) > 3*beat {
		p.quiet = time.Now() // not the start of this update: laying out a large request takes time
	}
	p.beat = time.Now()
	left := armDelay - p.m.now.Sub(p.quiet)
	if p.armed = left <= 0; !p.armed {
		p.m.redrawAt(p.m.now.Add(min(left, beat)))
	}
}

func (r *reading) readiness() string {
	if r.seen < r.required {
		return bold.on("↓ " + count(r.required-r.seen, "line") + " unread: Space shows more")
	}
	return dotted(pick(r.armed, green.on("● ready"), faint.on("○ wait…")), only(r.top+r.height < len(r.body), faint.on("↓ more below")))
}
