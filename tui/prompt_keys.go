package tui

import (
	"cmp"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

func (p *prompt) keys() []handler {
	allowing, refusing := p.answerKeys()
	return slices.Concat(
		withoutHints(slices.Concat(when(p.armed, allowing...), refusing)...),
		when(len(p.waiting) > 1, onPair(keyOther, func(by int) {
			p.recall()
			p.reading = reading{question: p.waiting[cycle(p.index(), by, len(p.waiting))]}
		})),
		[]handler{on(keyLater, p.postpone)},
		moveKeys(p.height, p.scroll),
	)
}

// answerKeys returns the keys that answer the question. The allowing ones let something run, and apply only while the prompt is armed.
func (p *prompt) answerKeys() (allowing, refusing []handler) {
	if p.reload != nil {
		answer := func(b *binding, action operator.Action, message string) []handler {
			return []handler{on(b, func() { p.answer(p.id, operator.Command{Action: action, ID: p.reload.ID}, message) })}
		}
		return answer(keyApply, operator.AcceptReload, "Applied the new configuration"),
			answer(keyReject, operator.RejectReload, "Kept the running configuration")
	}
	r := p.request
	grantable := slices.ContainsFunc(r.Needs, func(n approvals.Need) bool { return !n.AsksEveryTime() })
	allow := func(b *binding, decision approvals.Decision, message string) handler {
		decision.Allow = true
		if decision.Scope != approvals.Once && !grantable {
			message = "Allowed once"
		}
		return on(b, func() { p.decide(r, decision, message) })
	}
	allowing = []handler{
		allow(keyOnce, approvals.Decision{Scope: approvals.Once}, "Allowed once"),
		allow(keySession, approvals.Decision{Scope: approvals.Session}, "Allowed for the session"),
		allow(keyAlways, approvals.Decision{Scope: approvals.Always}, "Allowed always"),
	}
	if r.OffersUnconfined {
		unconfined := approvals.Decision{Scope: approvals.Once, Unconfined: true}
		allowing = append(allowing, allow(keyUnconfined, unconfined, "Allowed once, unconfined"))
	}
	if p.offersWhatIf() {
		allowing = append(allowing, on(keyWhatIf, p.requestPreview))
	}
	return allowing, []handler{on(keyDeny, func() { p.decide(r, approvals.Decision{}, "Denied") }), on(keyReason, p.askReason)}
}

// keyLines draws the answer keys as buttons. A button has the same width whether it is on or off, so arming moves nothing.
func (p *prompt) keyLines(width int) []string {
	allowing, refusing := p.answerKeys()
	lines := []string{""}
	for i, h := range slices.Concat(allowing, refusing) {
		button := faint.render(" " + h.short() + "  " + h.hint)
		if allows := i < len(allowing); p.armed || !allows {
			button = ifElse(allows, green, red).badge().render(" "+h.short()+" ") + " " + h.hint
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

func (p *prompt) decide(r *approvals.Request, decision approvals.Decision, message string) {
	decision.By = approvals.ByConsole
	p.answer(r.ID, operator.Command{Action: operator.Decide, ID: r.ID, Decision: decision}, message+": "+head(r.Tool, 60))
}

// answer sends the command and takes the question off the screen at once. The question comes back if the command fails.
func (p *prompt) answer(id string, command operator.Command, message string) {
	p.status[id] = answered
	p.sync()
	p.host.send(command, func(_ string, err error) {
		if err == nil {
			p.host.loop.showSuccess(message)
			p.host.loop.toast.confirmsAnswer = true
		} else if p.status[id] == answered {
			p.status[id] = announced
			p.sync()
		}
	})
}

// askReason opens a line for the reason of a denial. The denial goes to this request even if another is on screen by then.
func (p *prompt) askReason() {
	r := p.request
	line := p.nav.openLine("Reason:", "", "the model is told this")
	line.questionID = p.id
	line.done = func(accepted bool) {
		if accepted {
			p.decide(r, approvals.Decision{Reason: strings.TrimSpace(line.value())}, "Denied")
		}
	}
}

func (p *prompt) requestPreview() {
	id := p.id
	p.setPreview("…")
	p.host.send(operator.Command{Action: operator.Preview, ID: id}, func(output string, err error) {
		if err != nil {
			output = "failed: " + err.Error()
		}
		if p.id == id {
			p.setPreview(cmp.Or(strings.TrimSpace(output), "(no output)"))
		}
	})
}
