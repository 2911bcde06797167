package tui

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// A question waits for the operator: a request, or a changed configuration.
type question struct {
	id      string
	request *approvals.Request
	reload  *operator.Reload
}

// A mark is what has become of a question that the host still lists.
type mark int

const (
	announced mark = iota + 1
	putOff
	answered
)

// The prompt shows one question at a time, and decides when its allow keys work.
type prompt struct {
	m       *model
	waiting []question
	marks   map[string]mark
	rang    time.Time

	shown bool
	reading
}

// sync takes the questions from the model's state.
func (p *prompt) sync() {
	state := &p.m.state
	p.waiting = nil
	for i := range state.Pending {
		p.waiting = append(p.waiting, question{id: state.Pending[i].ID, request: &state.Pending[i]})
	}
	if state.Reload != nil {
		p.waiting = append(p.waiting, question{id: "reload " + state.Reload.ID, reload: state.Reload})
	}
	marks, fresh := make(map[string]mark, len(p.waiting)), false
	for _, q := range p.waiting {
		fresh = fresh || p.marks[q.id] == 0
		marks[q.id] = max(p.marks[q.id], announced)
	}
	p.marks = marks
	p.waiting = slices.DeleteFunc(p.waiting, func(q question) bool { return marks[q.id] == answered })
	if fresh {
		p.announce()
	}
}

// announce sends no outside text: a notification shows on a locked screen.
func (p *prompt) announce() {
	if p.m.now.Sub(p.rang) < time.Second {
		return
	}
	p.rang = p.m.now
	notice := ansi.Notify("mcpconsole: " + count(len(p.waiting), "request") + " waiting")
	if os.Getenv("TMUX") != "" {
		notice = ansi.TmuxPassthrough(notice)
	}
	p.m.start(tea.Raw(only(p.m.state.Host.Bell, "\a") + only(p.m.state.Host.Notify, notice)))
}

func (p *prompt) hide() { p.shown = false; p.disarm() }

func (p *prompt) index() int {
	return slices.IndexFunc(p.waiting, func(q question) bool { return q.id == p.id })
}

// choose keeps the question that is being read, or else takes the oldest.
func (p *prompt) choose() bool {
	m := p.m
	if m.away || m.dialog != nil {
		return false
	}
	at := p.index()
	if m.typing() {
		return at >= 0 && m.line != nil && m.line.about == p.id
	}
	if at < 0 || p.marks[p.id] == putOff {
		p.reading = reading{}
		if at = slices.IndexFunc(p.waiting, func(q question) bool { return p.marks[q.id] != putOff }); at < 0 {
			return false
		}
	}
	p.question = p.waiting[at]
	if p.request != nil && p.kind == "" {
		for _, server := range m.state.Servers {
			p.kind = string(pick(server.Name == p.request.Server, server.Kind, operator.ServerKind(p.kind)))
		}
	}
	return true
}

// remark changes one mark into another on every question.
func (p *prompt) remark(from, to mark) {
	for id, was := range p.marks {
		p.marks[id] = pick(was == from, to, was)
	}
}

func (p *prompt) recall() { p.remark(putOff, announced) }

func (p *prompt) draw(a area) []string {
	if !p.choose() {
		p.hide()
		return nil
	}
	p.shown = true
	keys := len(p.keyLines(a.inside()))
	p.show(a.inside(), a.rows()-keys-1)
	p.arm()
	// The shell describes a line's effect without running anything, so that needs no key.
	if r := p.request; r != nil && r.OffersPreview && p.kind == shellKind && p.preview == "" {
		p.askPreview()
	}

	a.height = p.height + keys + 3
	b := box{title: "Apply the changed configuration?", alarm: yellow}
	if r := p.request; r != nil {
		p.m.tickEverySecond()
		b = box{title: "Allow this call?", alarm: pick(len(r.Alerts) > 0, red, yellow), status: "expires in " + age(r.Expires.Sub(p.m.now))}
		b.foot = only(!r.Held, faint.on("the caller stopped waiting; allowing lets its repeat run"))
	}
	b.status = dotted(only(len(p.waiting) > 1, fmt.Sprintf("%d of %d", p.index()+1, len(p.waiting))), b.status)
	lines := b.draw(a, margin(slices.Concat(p.body[p.top:p.top+p.height], []string{""}, p.keyLines(a.inside()))))
	where := only(p.height < len(p.body), faint.on(fmt.Sprintf("%d–%d of %d", p.top+1, p.top+p.height, len(p.body))+only(p.lines.cut, "+")))
	lines[p.height+1] = rule(b.alarm, "┠", "─", "┨", p.readiness(), where, a.width)
	return lines
}

// answers are the keys that decide. Those that let something run do nothing until armed.
func (p *prompt) answers() (allowing, refusing []handler) {
	if p.reload != nil {
		command := func(action operator.Action) operator.Command {
			return operator.Command{Action: action, ID: p.reload.ID}
		}
		return []handler{on(keyApply, func() { p.answer(p.id, command(operator.AcceptReload), "Applied the new configuration") })},
			[]handler{on(keyReject, func() { p.answer(p.id, command(operator.RejectReload), "Kept the running configuration") })}
	}
	r := p.request
	allow := func(b *binding, decision approvals.Decision, done string) handler {
		decision.Allow = true
		if decision.Scope != approvals.Once && !slices.ContainsFunc(r.Needs, func(n approvals.Need) bool { return n.Lasts(approvals.Session) }) {
			done = "Allowed once"
		}
		return on(b, func() { p.decide(r, decision, done) })
	}
	return slices.Concat([]handler{
			allow(keyOnce, approvals.Decision{Scope: approvals.Once}, "Allowed once"),
			allow(keySession, approvals.Decision{Scope: approvals.Session}, "Allowed for the session"),
			allow(keyAlways, approvals.Decision{Scope: approvals.Always}, "Allowed always"),
		},
			when(r.OffersUnconfined, allow(keyUnconfined, approvals.Decision{Scope: approvals.Once, Unconfined: true}, "Allowed once, unconfined")),
			when(p.offersWhatIf(), on(keyWhatIf, p.askPreview))),
		[]handler{on(keyDeny, func() { p.decide(r, approvals.Decision{}, "Denied") }), on(keyReason, p.askReason)}
}

func (p *prompt) keyLines(width int) []string {
	allowing, refusing := p.answers()
	lines := []string{""}
	for i, h := range slices.Concat(allowing, refusing) {
		button := faint.on(" " + h.short() + "  " + h.hint)
		if allows := i < len(allowing); p.armed || !allows {
			button = (bold + inverse + pick(allows, green, red)).on(" "+h.short()+" ") + " " + h.hint
		}
		if cells(lines[len(lines)-1]+button) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += button + "  "
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}

func (p *prompt) keys() []handler {
	allowing, refusing := p.answers()
	return slices.Concat(
		quietly(slices.Concat(when(p.armed, allowing...), refusing)...),
		when(len(p.waiting) > 1, either(keyOther, func(by int) {
			p.recall()
			p.reading = reading{question: p.waiting[(p.index()+by+len(p.waiting))%len(p.waiting)]}
		})),
		[]handler{on(keyLater, func() { p.remark(announced, putOff) })},
		moving(p.height, p.scroll),
	)
}

func (p *prompt) decide(r *approvals.Request, decision approvals.Decision, done string) {
	decision.By = "console"
	p.answer(r.ID, operator.Command{Action: operator.Decide, ID: r.ID, Decision: decision}, done+": "+head(r.Tool, 60))
}

// answer takes the question off the screen at once. It comes back if the host refuses the answer.
func (p *prompt) answer(id string, command operator.Command, done string) {
	p.marks[id] = answered
	p.sync()
	p.m.send(command, func(_ string, err error) {
		if err == nil {
			p.m.say(done)
			p.m.toast.answer = true
		} else if p.marks[id] == answered {
			p.marks[id] = announced
			p.sync()
		}
	})
}

func (p *prompt) askReason() {
	r := p.request
	line := &lineInput{field: newField(""), m: p.m, title: "Reason:", example: "the model is told this", about: p.id}
	line.done = func(accepted bool) {
		if accepted {
			p.decide(r, approvals.Decision{Reason: strings.TrimSpace(line.value())}, "Denied")
		}
	}
	p.m.line = line
}

func (p *prompt) askPreview() {
	id := p.id
	p.setPreview("…")
	p.m.send(operator.Command{Action: operator.Preview, ID: id}, func(output string, err error) {
		if err != nil {
			output = "failed: " + err.Error()
		}
		if p.id == id {
			p.setPreview(cmp.Or(strings.TrimSpace(output), "(no output)"))
		}
	})
}
