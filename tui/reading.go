package tui

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// initialLines is how many lines of a long call are laid out at first. More follow as the operator reads on.
const initialLines = 5000

// A pager scrolls through rows, and lays out a long text only as far as the operator reads it.
type pager struct {
	// lines is the text at this width. If cut is true, it stops after about maxLines.
	lines           []string
	cut             bool
	width, maxLines int
	// height lines are on screen, starting with the line at top. The first seen lines have been shown.
	top, height, seen int
}

// update fits the text to a size, and counts the lines that are then on screen as seen.
func (p *pager) update(width, maxHeight int, build func(maxLines int) (lines []string, cut bool)) {
	if p.width != width {
		// The lines wrap differently at another width, so the reading starts again unless it was finished.
		finished := !p.unread()
		*p = pager{width: width, maxLines: ifElse(finished, unbounded, initialLines)}
		p.lines, p.cut = build(p.maxLines)
		p.seen = ifElse(finished, len(p.lines), 0)
	}
	for p.cut && p.seen+2*maxHeight > len(p.lines) {
		p.maxLines *= 4
		p.lines, p.cut = build(p.maxLines)
	}
	p.height = min(len(p.lines), maxHeight)
	p.top = clamp(p.top, 0, len(p.lines)-p.height)
	// Lines count as seen only if no earlier line was skipped.
	if p.top <= p.seen {
		p.seen = max(p.seen, p.top+p.height)
	}
}

func (p *pager) unread() bool { return p.width == 0 || p.cut || p.seen < len(p.lines) }

func (p *pager) scroll(by int) {
	p.top += by
	// Paging down stops at the first unread line, so that it never skips one.
	if by == p.height && p.unread() {
		p.top = min(p.top, p.seen)
	}
}

// position says which lines are on screen, unless all of them are.
func (p *pager) position() string {
	lines := fmt.Sprintf("%d–%d of %d", p.top+1, p.top+p.height, len(p.lines))
	return onlyIf(p.height < len(p.lines), faint.render(lines+onlyIf(p.cut, "+")))
}

// A reading is the operator's progress through one question.
type reading struct {
	question
	// kind is the kind of a request's server, home the user's home directory, and configFile the file that a reload is about.
	kind             operator.ServerKind
	home, configFile string

	// All of main must be shown before the prompt arms. The details are optional.
	main, details pager
	showsDetails  bool
	// pinsAnswers is true if the answers stay on screen below the pager. Answers that are too long for that end the main view.
	pinsAnswers bool
	// preview is a command's stages or a cmdlet's dry run, for the details.
	preview string

	arming
}

func (r *reading) wording() wording { return wording{r.request, r.kind, r.home} }

// pager returns the view that is on screen.
func (r *reading) pager() *pager { return ifElse(r.showsDetails, &r.details, &r.main) }

func (r *reading) setPreview(preview string) {
	r.preview = preview
	r.details = pager{}
	r.disarm()
}

// layOut fits the question and its answers to a size, and returns the rows that are then on screen.
func (r *reading) layOut(width, maxHeight int, answers []string) []string {
	// At least a third of the rows are left for what the answers are about.
	if pins := len(answers) < maxHeight*2/3; pins != r.pinsAnswers {
		r.pinsAnswers = pins
		r.main = pager{}
	}
	pinned := ifElse(r.pinsAnswers, answers, nil)
	// One more row is kept for the rule that sets the answers apart.
	height := maxHeight - len(pinned) - min(len(pinned), 1)
	if r.showsDetails {
		r.details.update(width, height, func(maxLines int) ([]string, bool) { return r.wording().detailLines(r.preview, width, maxLines) })
	} else {
		r.main.update(width, height, func(maxLines int) ([]string, bool) {
			lines, cut := r.mainLines(width, len(answers), maxLines)
			return append(lines, ifElse(cut || r.pinsAnswers, nil, answers)...), cut
		})
		if !r.pinsAnswers && !r.main.cut {
			copy(r.main.lines[len(r.main.lines)-len(answers):], answers) // Arming changes how they look.
		}
	}
	p := r.pager()
	rows := slices.Clone(p.lines[p.top : p.top+p.height])
	// A short prompt does without the rule if it has no row to spare.
	tight := p.height == len(p.lines) && p.height < maxShortRows && p.height+len(pinned) >= maxShortRows
	if pinned != nil && p.height > 0 && !tight {
		rows = append(rows, faint.render(strings.Repeat("─", width)))
	}
	return append(rows, pinned...)
}

func (r *reading) mainLines(width, answerRows, maxLines int) (lines []string, cut bool) {
	if r.request == nil {
		return reloadLines(r.reload, r.configFile, width), false
	}
	return r.wording().mainLines(width, answerRows, maxLines)
}

// updateArming arms the prompt once armDelay has passed with nothing unread and no input.
func (r *reading) updateArming(events *loop, typing bool) {
	r.update(events, !r.main.unread() && !typing)
}

// armingStatus tells the operator whether the allow keys work, or why they do not.
func (r *reading) armingStatus() string {
	switch main := &r.main; {
	case main.unread() && r.showsDetails:
		return bold.render("d goes back to what is unread")
	case main.cut: // The lines that have been laid out may be a small part of it.
		return bold.render("↓ more of " + byteSize(max(len(r.request.Arguments), len(r.request.Command))) + " unread: Space shows more")
	case main.unread():
		return bold.render("↓ " + text.Plural(len(main.lines)-main.seen, "line") + " unread: Space shows more")
	}
	return r.status()
}
