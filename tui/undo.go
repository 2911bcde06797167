package tui

import (
	"context"
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/operator"
)

// An undoStage says how far an undo has got.
type undoStage int

const (
	undoPlanning undoStage = iota // the host is working out the plan
	undoPlanned                   // the plan is on screen, or the reason why there is none
	undoRunning
	undoDone
)

// An undoPage shows the plan for an undo, takes the operator's confirmation, and then shows what was done.
// Until then it keeps all keys, as a text field does, so that no prompt opens over it.
type undoPage struct {
	document
	arming
	actions *changeActions

	scopes []undoScope
	scope  int
	force  bool

	stage undoStage
	plan  operator.UndoPlan
	err   error
	// setback says why the last confirmation did not end the undo.
	setback string
	// abandon cancels the request for a plan that is in flight.
	abandon context.CancelFunc
}

func newUndoPage(actions *changeActions, scopes []undoScope) *undoPage {
	p := &undoPage{actions: actions, scopes: scopes, abandon: func() {}}
	p.build = func(width int) []row { return plainRows(p.lines(width)...) }
	p.askForPlan("")
	return p
}

func (p *undoPage) typing() bool { return p.stage != undoDone }

func (p *undoPage) input(tea.Msg) {}

func (p *undoPage) request() operator.UndoRequest {
	request := p.scopes[p.scope].request
	request.Force = p.force
	return request
}

// enter moves to a stage, and shows it from the top.
func (p *undoPage) enter(stage undoStage) {
	p.stage = stage
	p.top = 0
	p.invalidate()
	p.disarm()
}

func (p *undoPage) askForPlan(setback string) {
	host := p.actions.host
	p.abandon()
	ctx, abandon := context.WithCancel(host.ctx)
	p.abandon = abandon
	p.setback = setback
	p.enter(undoPlanning)
	request := p.request()
	host.loop.start(func() tea.Msg {
		plan, err := host.api.Undo(ctx, request)
		return callback(func() {
			if ctx.Err() == nil {
				p.plan, p.err = plan, err
				p.enter(undoPlanned)
			}
		})
	})
}

func (p *undoPage) confirm() {
	host := p.actions.host
	request := p.request()
	request.Confirm = p.plan.Digest
	p.setback = ""
	p.enter(undoRunning)
	host.loop.start(func() tea.Msg {
		result, err := host.api.Undo(host.ctx, request)
		return callback(func() { p.finish(result, err) })
	})
}

func (p *undoPage) finish(result operator.UndoPlan, err error) {
	host := p.actions.host
	host.version++ // The views under this page must look again.
	isOpen := slices.Contains(p.actions.nav.pages, view(p))
	switch {
	case err != nil && !isOpen:
		host.loop.showError(err)
	case err != nil:
		p.askForPlan("The undo did not finish: " + err.Error() + ". This is what remains to be done.")
	case result.Done == 0 && !isOpen:
		host.loop.showError(errors.New("nothing was undone, because the files changed after the plan was made"))
	case result.Done == 0:
		p.plan = result
		p.setback = "The files changed after the plan was made, so nothing was undone. This is the new plan."
		p.enter(undoPlanned)
	case !isOpen && result.Counts[operator.Impossible] > 0:
		host.loop.showError(errors.New("the undo has ended, but some files could not be restored"))
	case !isOpen:
		host.loop.showSuccess("Undone; " + keyChanges.short() + " shows what the undo changed")
	default:
		p.plan = result
		p.enter(undoDone)
	}
}

func (p *undoPage) close() {
	p.abandon()
	p.actions.nav.close(p)
}

// confirmable reports whether a plan that would change something is on screen.
func (p *undoPage) confirmable() bool {
	return p.stage == undoPlanned && p.err == nil && p.plan.Changes() > 0
}

func (p *undoPage) forceable() bool {
	return p.stage == undoPlanned && (p.force || p.err == nil && p.plan.Counts[operator.Leave] > 0)
}

// split divides an area between the plan and the box of answers under it. That box is left out if it would show nothing.
func (p *undoPage) split(a area) (plan, answers area) {
	answers = a.part(a.width, min(len(p.answerLines(a.inside()))+2, a.height/2))
	if answers.height < minBoxHeight {
		answers.height = 0
	}
	a.height -= answers.height
	return a, answers
}

func (p *undoPage) update(a area) {
	plan, answers := p.split(a)
	p.document.update(plan)
	p.arming.update(p.actions.host.loop, p.confirmable() && a.focused && answers.height > 0)
}

func (p *undoPage) draw(a area) []string {
	plan, answers := p.split(a)
	plan.height = min(plan.height, len(p.rows)+2) // The answers come right after a short plan.
	project := projectPath(p.plan.Project, p.actions.host.state.Host.UserHome)
	lines := slices.Concat(
		p.drawIn(box{title: ifElse(p.stage == undoDone, "Undo", "Undo?"), status: project}, plan),
		box{foot: onlyIf(p.confirmable(), p.status())}.draw(answers, margin(p.answerLines(a.inside()))),
	)
	return append(lines, slices.Repeat([]string{spaces(a.width)}, a.height-len(lines))...)
}

func (p *undoPage) keys() []handler {
	if p.stage == undoDone {
		done := p.plan.Done
		redo := func() {
			p.close()
			p.actions.nav.open(newUndoPage(p.actions, []undoScope{{"the undo", operator.UndoRequest{Call: done}}}))
		}
		return append(withoutHints(on(keyOpen, func() { p.actions.openCall(done) }), on(keyUndo, redo)), p.document.keys()...)
	}
	chooseScope := func(by int) {
		p.scope = cycle(p.scope, by, len(p.scopes))
		p.force = false // The operator has not seen which files it would include.
		p.askForPlan("")
	}
	toggleForce := func() {
		p.force = !p.force
		p.askForPlan("")
	}
	return slices.Concat(
		[]handler{on(keyDismiss, p.close).withHint(ifElse(p.stage == undoRunning || p.stage == undoPlanned && !p.confirmable(), "back", ""))},
		when(p.confirmable() && p.armed, withoutHints(on(keyConfirmUndo, p.confirm))...),
		when(p.forceable(), withoutHints(on(keyForce, toggleForce))...),
		when(len(p.scopes) > 1 && p.stage != undoRunning, onPair(keyScope, chooseScope)),
		p.document.keys(),
	)
}
