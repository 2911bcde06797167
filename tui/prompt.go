package tui

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// A question waits for the operator's answer. It is either a request or a changed configuration.
type question struct {
	id      string
	request *approvals.Request
	reload  *operator.Reload
}

// A questionStatus is what the console has done with a question that the host still lists.
type questionStatus int

const (
	unannounced questionStatus = iota
	announced
	postponed
	answered
)

// A prompt shows one question at a time. Its allow keys work only while it is armed, which
// takes two things: all of the question has been on screen, and input has paused since.
type prompt struct {
	host *hostClient
	nav  *navigator

	// waiting is the questions that have not been answered, oldest first.
	waiting     []question
	status      map[string]questionStatus
	announcedAt time.Time

	shown bool
	// area is what the prompt takes of the screen. Its height is 0 while the prompt is not shown.
	area area
	// rows are what the last update put inside the frame.
	rows []string
	reading
}

// sync takes the questions from the host's state, and announces new ones.
func (p *prompt) sync() {
	state := &p.host.state
	p.waiting = nil
	for i := range state.Pending {
		p.waiting = append(p.waiting, question{id: state.Pending[i].ID, request: &state.Pending[i]})
	}
	if state.Reload != nil {
		p.waiting = append(p.waiting, question{id: "reload " + state.Reload.ID, reload: state.Reload})
	}
	anyNew := slices.ContainsFunc(p.waiting, func(q question) bool { return p.status[q.id] == unannounced })
	status := make(map[string]questionStatus, len(p.waiting))
	for _, q := range p.waiting {
		status[q.id] = cmp.Or(p.status[q.id], announced)
	}
	p.status = status
	p.waiting = slices.DeleteFunc(p.waiting, func(q question) bool { return status[q.id] == answered })
	if anyNew {
		p.announce()
	}
}

// announce rings the bell and sends a notification, at most once a second.
// The notification says nothing about the request, because it may show on a locked screen.
func (p *prompt) announce() {
	now := p.host.loop.now
	if now.Sub(p.announcedAt) < time.Second {
		return
	}
	p.announcedAt = now
	notification := ansi.Notify("mcpconsole: " + text.Plural(len(p.waiting), "request") + " waiting")
	if os.Getenv("TMUX") != "" {
		notification = ansi.TmuxPassthrough(notification)
	}
	settings := &p.host.state.Host
	p.host.loop.start(tea.Raw(onlyIf(settings.Bell, "\a") + onlyIf(settings.Notify, notification)))
}

// replaceStatus gives every question that has one status another.
func (p *prompt) replaceStatus(from, to questionStatus) {
	for id, status := range p.status {
		if status == from {
			p.status[id] = to
		}
	}
}

func (p *prompt) postpone() { p.replaceStatus(announced, postponed) }

func (p *prompt) recall() { p.replaceStatus(postponed, announced) }

// index returns the position of the current question among those that wait, or -1.
func (p *prompt) index() int {
	return slices.IndexFunc(p.waiting, func(q question) bool { return q.id == p.id })
}

func (p *prompt) hide() {
	p.shown = false
	p.area = area{}
	p.disarm()
}

// update chooses the question to show, lays it out within a, and arms the prompt if it is time to.
// It counts the visible lines as seen, so the caller must draw the prompt in the same update.
func (p *prompt) update(a area) {
	if !p.choose() {
		p.hide()
		return
	}
	p.shown = true
	p.rows = p.layOut(a.inside(), a.rows(), p.answerRows(a.inside()))
	wasArmed := p.armed
	p.updateArming(p.host.loop, p.nav.typing())
	if p.armed != wasArmed {
		p.rows = p.layOut(a.inside(), a.rows(), p.answerRows(a.inside()))
	}
	p.area = a.part(a.width, len(p.rows)+2)
	if p.request == nil {
		return
	}
	p.host.loop.tickEverySecond()
}

// choose keeps the current question, or else takes the oldest that has not been postponed.
// It reports whether there is one to show. The prompt never takes the keys from a dialog or a text field.
func (p *prompt) choose() bool {
	if p.nav.dialog != nil {
		return false
	}
	at := p.index()
	if p.nav.typing() {
		return at >= 0 && p.nav.line != nil && p.nav.line.questionID == p.id
	}
	if at < 0 || p.status[p.id] == postponed {
		p.reading = reading{}
		at = slices.IndexFunc(p.waiting, func(q question) bool { return p.status[q.id] != postponed })
		if at < 0 {
			return false
		}
	}
	state := &p.host.state
	p.question = p.waiting[at]
	p.configFile = fromHome(state.Host.ConfigFile, state.Host.UserHome)
	p.home = state.Host.UserHome
	if p.request != nil && p.kind == "" {
		if i := slices.IndexFunc(state.Servers, func(s operator.Server) bool { return s.Name == p.request.Server }); i >= 0 {
			p.kind = state.Servers[i].Kind
			p.main = pager{} // The words depend on the kind.
		}
	}
	return true
}

// draw returns the prompt as the last update left it, or nil if it is not shown.
func (p *prompt) draw() []string {
	if !p.shown {
		return nil
	}
	b := box{title: "Apply the changed configuration?", highlight: yellow}
	var unheld string
	if r := p.request; r != nil {
		title, _ := p.wording().title(p.area.inside() - titleMargin)
		b = box{
			title:     title,
			highlight: ifElse(len(r.Alerts) > 0, red, yellow),
			status:    age(r.Expires.Sub(p.host.loop.now)),
		}
		unheld = onlyIf(!r.Held, faint.render("the caller stopped waiting; allowing lets its repeat run"))
	}
	// The notes that matter least come first, and are the first to go if the border is too short.
	queue := onlyIf(len(p.waiting) > 1, fmt.Sprintf("request %d of %d", p.index()+1, len(p.waiting)))
	notes := []string{unheld, p.pager().position(), queue, p.armingStatus()}
	for len(notes) > 1 && cells(dotted(notes...)) > p.area.inside()-5 {
		notes = notes[1:]
	}
	b.foot = dotted(notes...)
	return b.draw(p.area, margin(p.rows))
}
