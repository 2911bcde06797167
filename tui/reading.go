package tui

import (
	"slices"
	"time"
)

// armDelay is how long input must be quiet after a question was drawn. It includes the renderer's wait for its next frame.
const armDelay = 400*time.Millisecond + time.Second/framesPerSecond

// A reading is the operator's progress through one question.
type reading struct {
	question
	// kind is that of the request's server.
	kind string
	// The question is what it asks, and then the terms of each answer. The preview is advice beside it.
	asks, terms []string
	preview     string

	// body is laid out for a width and some rows of room, and height of its lines show from top.
	body                     []string
	width, room, height, top int
	// Of the body's first required lines, the first seen have been on screen.
	required, seen int

	// quiet is when the wait for arming began; zero until the next frame.
	quiet time.Time
	armed bool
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
	if p.width != width {
		// The lines move, so a reading that was not complete starts again.
		complete := p.body != nil && p.seen >= p.required
		if p.request != nil {
			p.asks, p.terms = requestLines(p.request, p.kind, width), scopeLines(p.request, p.offersWhatIf(), width)
		} else {
			p.asks = reloadLines(p.reload, p.m.state.Host.ConfigFile, width)
		}
		p.required, p.top = len(p.asks)+len(p.terms), 0
		p.seen = pick(complete, p.required, 0)
	}
	p.width, p.room = width, room
	// A preview never pushes a line of the question off the screen.
	preview := previewLines(p.preview, p.kind, width)
	if spare := room - p.required - len(preview); spare >= 0 {
		p.body = slices.Concat(p.asks, preview, make([]string, pick(spare > 3 && p.terms != nil, 1, 0)), p.terms)
	} else {
		p.body = slices.Concat(p.asks, p.terms, preview)
	}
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
	if p.quiet.IsZero() {
		p.quiet = time.Now() // not the start of this update: laying out a large request takes time
	}
	due := p.quiet.Add(armDelay)
	if p.armed = !p.m.now.Before(due); !p.armed {
		p.m.redrawAt(due)
	}
}

func (r *reading) readiness() string {
	if r.seen < r.required {
		return bold.on("↓ " + count(r.required-r.seen, "line") + " unread: Space shows more")
	}
	return dotted(pick(r.armed, green.on("● ready"), faint.on("○ wait…")), only(r.top+r.height < len(r.body), faint.on("↓ more below")))
}
