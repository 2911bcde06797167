package tui

import (
	"cmp"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// roomyAnswerRows is how many rows the answers may take before some of them are shortened.
const roomyAnswerRows = 3

// A choice is a key that the prompt offers, with the words that say what it does.
type choice struct {
	handler
	words string
	class choiceClass
}

// A choiceClass says how much a choice can cost, which decides how it looks and whether it waits for the prompt to arm.
type choiceClass int

const (
	// harmless choices always work. The others work only while the prompt is armed.
	harmless choiceClass = iota
	// guarded choices allow one call or save a refusal.
	guarded
	// risky choices give up some protection.
	risky
)

func (p *prompt) keys() []handler {
	var handlers []handler
	for _, c := range slices.Concat(p.choices()) {
		if p.armed || c.class == harmless {
			handlers = append(handlers, c.handler)
		}
	}
	return slices.Concat(
		withoutHints(handlers...),
		when(len(p.waiting) > 1, onPair(keyOther, func(by int) {
			p.recall()
			p.reading = reading{question: p.waiting[cycle(p.index(), by, len(p.waiting))]}
		})),
		[]handler{on(keyLater, p.postpone)},
		moveKeys(p.pager().height, p.pager().scroll),
	)
}

// choices returns the keys that every request has, and then those that this one offers. A key that would keep nothing is not offered.
func (p *prompt) choices() (usual, offered []choice) {
	if p.reload != nil {
		answer := func(b *binding, action operator.Action, message string) handler {
			return on(b, func() { p.answer(p.id, operator.Command{Action: action, ID: p.reload.ID}, message) })
		}
		return []choice{
			{answer(keyApply, operator.AcceptReload, "Applied the new configuration"), "apply", guarded},
			{answer(keyReject, operator.RejectReload, "Kept the running configuration"), "reject", harmless},
		}, nil
	}
	r := p.request
	decide := func(b *binding, decision approvals.Decision, message string) handler {
		return on(b, func() { p.decide(r, decision, message) })
	}
	once := approvals.Decision{Allow: true, Scope: approvals.Once}
	yes, no := "once", "deny"
	switch {
	case r.HasRun:
		yes, no = "pass it on", "withhold it"
	case r.TakenBack:
		yes, no = "put it back", "leave it out"
	case r.Running:
		yes = "for this call"
	}
	usual = []choice{
		{decide(keyOnce, once, "Allowed once"), yes, guarded},
		{decide(keyDeny, approvals.Decision{}, "Denied"), no, harmless},
		{on(keyReason, p.askReason), "deny with a reason", harmless},
		// Both labels have the same width, so that the answers keep their places.
		{on(keyDetails, func() { p.showsDetails = !p.showsDetails }), ifElse(p.showsDetails, "go back", "details"), harmless},
	}
	w := p.wording()
	unconfined := decide(keyUnconfined, approvals.Decision{Allow: true, Scope: approvals.Once, Unconfined: true}, "Allowed once, unconfined")
	whatIf := func() {
		p.showsDetails = true
		p.requestPreview()
	}
	project := decide(keyProject, approvals.Decision{Allow: true, Scope: approvals.ProjectSession}, "Allowed the project for the session")
	projectAlways := decide(keyProjectAlways, approvals.Decision{Allow: true, Scope: approvals.ProjectAlways}, "Allowed the project always")
	return usual, slices.DeleteFunc([]choice{
		{decide(keySession, approvals.Decision{Allow: true, Scope: approvals.Session}, "Allowed for the session"), w.sessionWords(), risky},
		{decide(keyAlways, approvals.Decision{Allow: true, Scope: approvals.Always}, "Allowed always"), w.alwaysWords(), risky},
		{project, w.projectWords(), risky},
		{projectAlways, onlyIf(r.OffersProject, "always"), risky},
		{unconfined, onlyIf(r.OffersUnconfined, "once, unconfined: any file, any host"), risky},
		{on(keyWhatIf, whatIf), onlyIf(r.OffersPreview, "dry run, which runs the cmdlet's code"), risky},
		{decide(keyNever, approvals.Decision{Scope: approvals.Always}, "Denied from now on"), w.neverWords(), guarded},
	}, func(c choice) bool { return c.words == "" })
}

// answerRows draws the choices as buttons. A button has the same width whether it is on or off, so arming moves nothing.
func (p *prompt) answerRows(width int) []string {
	usual, offered := p.choices()
	rows := slices.Concat(p.buttonRows(usual, width), p.buttonRows(offered, width))
	if len(rows) <= roomyAnswerRows {
		return rows
	}
	// Only the answers that grant something lasting keep their full words. The details have the rest.
	var brief, granting []choice
	for _, c := range slices.Concat(usual, offered) {
		switch c.binding {
		case keyReason:
			c.words = "reason"
		case keyNever:
			c.words = "never"
		case keyUnconfined:
			c.words = "unconfined"
		case keyProject, keyProjectAlways, keySession, keyAlways, keyWhatIf:
			granting = append(granting, c)
			continue
		}
		brief = append(brief, c)
	}
	return slices.Concat(p.buttonRows(brief, width), p.buttonRows(granting, width))
}

// buttonRows puts as many buttons on each row as fit whole.
func (p *prompt) buttonRows(choices []choice, width int) (rows []string) {
	const gap = "  "
	rowIsOpen := false
	for at, c := range choices {
		key, words := c.button(p.armed)
		together := key + words
		if c.binding == keyProject { // The next button says only "always", so it must stand beside this one.
			nextKey, nextWords := choices[at+1].button(p.armed)
			together += gap + nextKey + nextWords
		}
		if rowIsOpen && cells(rows[len(rows)-1]+gap+together) <= width {
			rows[len(rows)-1] += gap + key + words
			continue
		}
		lines := wrapHanging(key, faint.render("    ↪ "), words, width)
		if cells(key+words) <= width {
			lines = []string{key + words}
		}
		rows = append(rows, lines...)
		rowIsOpen = len(lines) == 1
	}
	return rows
}

// button returns the two parts of a choice as they are drawn.
func (c choice) button(armed bool) (key, words string) {
	keyStyle, wordStyle := c.styles(armed)
	return keyStyle.render(" "+c.short()+" ") + " ", wordStyle.render(onlyIf(c.class == risky, "▲ ") + c.words)
}

func (c choice) styles(armed bool) (key, words style) {
	switch {
	case c.class != harmless && !armed:
		return faint, faint
	case c.class == risky:
		return yellow.badge(), yellow
	case c.binding == keyOnce, c.binding == keyApply:
		return green.badge(), plain
	case c.binding == keyDetails:
		return plain.badge(), plain
	}
	return red.badge(), plain
}

func (p *prompt) decide(r *approvals.Request, decision approvals.Decision, message string) {
	decision.By = approvals.ByConsole
	subject := strings.Join(strings.Fields(head(cmp.Or(r.Command, r.Tool), 40)), " ")
	p.answer(r.ID, operator.Command{Action: operator.Decide, ID: r.ID, Decision: decision}, message+": "+subject)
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
