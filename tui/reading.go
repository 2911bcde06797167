package tui

import (
	"slices"
	"time"
)

// armDelay is how long input must be quiet after a question was drawn. It includes the renderer's wait for its next frame.
const armDelay = 400*time.Millisecond + time.Second/framesPerSecond

// beat is how often the prompt is drawn while it waits to arm.
const beat = 100 * time.Millisecond

// firstLines is how much of a long call is laid out at first. More follows as it is read.
const firstLines = 5000

// A reading is the operator's progress through one question.
type reading struct {
	question
	// kind is that of the request's server.
	kind string
	// lines are the question at the present width, up to about most of them.
	lines questionLines
	most  int
	// preview is advice beside the question.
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
	complete := p.body != nil && !p.unread()
	if p.width != width {
		p.width, p.room, p.top, p.seen = width, 0, 0, 0 // the lines will move
		p.write(pick(complete, far, firstLines))
	}
	for p.lines.cut && p.seen+2*room > len(p.lines.call) {
		p.room = 0
		p.write(4 * p.most)
	}
	if p.room != room {
		p.room = room
		p.arrange(complete)
	}
	p.height = min(len(p.body), room)
	p.top = clamp(p.top, 0, len(p.body)-p.height)
	if p.top <= p.seen {
		p.seen = max(p.seen, min(p.top+p.height, p.required))
	}
}

func (r *reading) unread() bool { return r.lines.cut || r.seen < r.required }

func (p *prompt) write(most int) {
	if p.most = most; p.request != nil {
		p.lines = requestLines(p.request, p.kind, p.offersWhatIf(), p.width, most)
	} else {
		p.lines = questionLines{call: reloadLines(p.reload, p.m.state.Host.ConfigFile, p.width)}
	}
}

// arrange puts the parts in the order that suits the room. A question that was read completely stays so.
func (p *prompt) arrange(complete bool) {
	// What is only advice never pushes a line of the question off the screen.
	l, room, preview := p.lines, p.room, previewLines(only(!p.lines.cut, p.preview), p.kind, p.width)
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
	if p.unread() || p.m.typing() {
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
	if r.unread() {
		return bold.on("↓ " + only(r.lines.cut, "over ") + count(r.required-r.seen, "line") + " unread: Space shows more")
	}
	return dotted(pick(r.armed, green.on("● ready"), faint.on("○ wait…")), only(r.top+r.height < len(r.body), faint.on("↓ more below")))
}
