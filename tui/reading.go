package tui

import (
	"fmt"
	"slices"
	"time"

	"mcpconsole/engine/operator"
)

const (
	// armDelay is how long input must pause, after all of a question has been shown, before the allow
	// keys work. It includes the renderer's wait for its next frame.
	armDelay = 400*time.Millisecond + time.Second/framesPerSecond
	// armTick is how often the prompt is updated while it waits to arm.
	armTick = 100 * time.Millisecond
	// initialLines is how many lines of a long call are laid out at first. More follow as the operator reads on.
	initialLines = 5000
)

// A reading is the operator's progress through one question.
type reading struct {
	question
	// kind is the kind of a request's server, and configFile the file that a reload is about.
	kind       operator.ServerKind
	configFile string
	// lines is the question at the current width, with the call cut after about maxLines.
	lines    questionLines
	maxLines int
	// preview is a command's effect or a cmdlet's dry run. The operator need not read it before allowing the call.
	preview string

	// body is lines and preview, arranged for width cells and maxHeight rows. A maxHeight of 0 has it arranged again.
	body             []string
	width, maxHeight int
	// height lines of the body are on screen, starting with the line at top.
	top, height int
	// The first required lines of the body must be shown before the prompt arms. The first seen lines have been shown.
	required, seen int

	// quietSince is when the wait for arming began, or zero if it has not. lastTick is when that wait was last checked.
	quietSince, lastTick time.Time
	armed                bool
}

func (r *reading) offersWhatIf() bool {
	return r.request.OffersPreview && r.kind != operator.ShellServer
}

func (r *reading) setPreview(preview string) {
	r.preview = preview
	r.maxHeight = 0
	if r.offersWhatIf() {
		r.top = r.required // The operator asked for the dry run, so scroll to it.
		r.disarm()
	}
}

// layOut fits the question to a size, and counts the lines that are then on screen as seen.
func (r *reading) layOut(width, maxHeight int) {
	allSeen := r.body != nil && !r.unread()
	if r.width != width {
		// The lines wrap differently at another width, so the reading starts again.
		r.width = width
		r.top = 0
		r.seen = 0
		r.buildLines(ifElse(allSeen, unbounded, initialLines))
	}
	for r.lines.cut && r.seen+2*maxHeight > len(r.lines.call) {
		r.buildLines(4 * r.maxLines)
	}
	if r.maxHeight != maxHeight {
		r.maxHeight = maxHeight
		r.arrange(allSeen)
	}
	r.height = min(len(r.body), maxHeight)
	r.top = clamp(r.top, 0, len(r.body)-r.height)
	// Lines count as seen only if no earlier line was skipped.
	if r.top <= r.seen {
		r.seen = max(r.seen, min(r.top+r.height, r.required))
	}
}

func (r *reading) unread() bool { return r.lines.cut || r.seen < r.required }

func (r *reading) buildLines(maxLines int) {
	r.maxLines = maxLines
	r.maxHeight = 0
	if r.request != nil {
		r.lines = requestLines(r.request, r.kind, r.offersWhatIf(), r.width, maxLines)
	} else {
		r.lines = questionLines{call: reloadLines(r.reload, r.configFile, r.width)}
	}
}

// arrange orders the parts of the question to suit maxHeight, so that the preview never pushes
// a required line off the screen. If all of the question has been seen, it stays seen.
func (r *reading) arrange(allSeen bool) {
	l := r.lines
	preview := previewLines(onlyIf(!l.cut, r.preview), r.kind, r.width)
	r.required = len(l.call) + len(l.why) + len(l.scopes)
	switch spare := r.maxHeight - r.required; {
	case spare >= len(preview):
		gap := make([]string, ifElse(spare-len(preview) > 3 && l.scopes != nil, 1, 0))
		r.body = slices.Concat(l.call, l.why, preview, gap, l.scopes)
	case spare < 0 && len(l.call)+len(l.brief) <= r.maxHeight:
		r.body = slices.Concat(l.call, l.brief, l.why, preview)
		r.required = len(l.call) + len(l.brief)
		if !allSeen {
			r.top = 0
		}
	default:
		r.body = slices.Concat(l.call, l.why, l.scopes, preview)
	}
	if allSeen {
		r.seen = r.required
	}
}

func (r *reading) scroll(by int) {
	r.top += by
	// Paging down stops at the first unread line, so that it never skips one.
	if by == r.height && r.seen < r.required {
		r.top = min(r.top, r.seen)
	}
}

func (r *reading) disarm() {
	r.armed = false
	r.quietSince = time.Time{}
}

// updateArming arms the prompt once armDelay has passed with nothing unread and no input.
func (r *reading) updateArming(events *loop, typing bool) {
	if r.unread() || typing {
		r.disarm()
		return
	}
	// A terminal that accepts no output blocks the event loop, and has not shown the question. Missed ticks reveal that.
	stalled := !r.armed && events.now.Sub(r.lastTick) > 3*armTick
	if r.quietSince.IsZero() || stalled {
		r.quietSince = time.Now() // events.now would count the time that laying out a large request took.
	}
	r.lastTick = time.Now()
	left := armDelay - events.now.Sub(r.quietSince)
	r.armed = left <= 0
	if !r.armed {
		events.redrawAt(events.now.Add(min(left, armTick)))
	}
}

// armingStatus tells the operator whether the allow keys work, or why they do not.
func (r *reading) armingStatus() string {
	if r.unread() {
		return bold.render("↓ " + onlyIf(r.lines.cut, "over ") + plural(r.required-r.seen, "line") + " unread: Space shows more")
	}
	status := ifElse(r.armed, green.render("● ready"), faint.render("○ wait…"))
	return dotted(status, onlyIf(r.top+r.height < len(r.body), faint.render("↓ more below")))
}

// position says which lines are on screen, unless all of them are.
func (r *reading) position() string {
	lines := fmt.Sprintf("%d–%d of %d", r.top+1, r.top+r.height, len(r.body))
	return onlyIf(r.height < len(r.body), faint.render(lines+onlyIf(r.lines.cut, "+")))
}
