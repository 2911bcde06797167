package tui

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// A dialog asks the operator to choose an answer. It keeps the keys until it is closed,
// so that a y that is meant for it can never reach a prompt.
type dialog struct {
	title, text string
	answers     []string
	cursor      int
	// choose is called with the index of the answer, after close. Cancelling calls close, and then cancelled if it is set.
	choose           func(answer int)
	close, cancelled func()
	// yesNo is true if the answers are answerNo and answerYes.
	yesNo bool
	// quitting is true if pressing a quit key again confirms.
	quitting bool
}

// These are the indexes of a confirmation's answers.
const (
	answerNo = iota
	answerYes
)

func (n *navigator) openDialog(title, text string, answers []string, choose func(answer int)) {
	n.dialog = &dialog{title: title, text: text, answers: answers, choose: choose, close: func() { n.dialog = nil }}
}

// confirm opens a dialog that calls act if the operator agrees. Cancel is selected at first.
func (n *navigator) confirm(verb, consequence string, act func()) {
	n.openDialog(verb+"?", consequence, []string{answerNo: "Cancel", answerYes: verb}, func(answer int) {
		if answer == answerYes {
			act()
		}
	})
	n.dialog.yesNo = true
}

func (d *dialog) keys() []handler {
	answer := func(n int) func() {
		return func() {
			d.close()
			d.choose(n)
		}
	}
	cancel := func() {
		d.close()
		if d.cancelled != nil {
			d.cancelled()
		}
	}
	move := func(by int) { d.cursor = cycle(d.cursor, by, len(d.answers)) }
	return slices.Concat(
		when(d.quitting, on(keyQuit, answer(answerYes)), on(keyInterrupt, answer(answerYes))),
		when(d.yesNo, on(keyYes, answer(answerYes)), on(keyNo, cancel), onPair(keyChoice, move)),
		[]handler{on(keySubmit, answer(d.cursor)).withHint("select"), on(keyDismiss, cancel), on(keyInterrupt, cancel)},
		withoutHints(on(keyNextField, func() { move(1) }), on(keyPreviousField, func() { move(-1) })),
		moveKeys(len(d.answers), func(by int) { d.cursor = clamp(d.cursor+by, 0, len(d.answers)-1) }),
	)
}

func (d *dialog) draw(a area) []string {
	rows := slices.Concat([]string{""}, margin(wrap(label(d.text), a.inside())), []string{""})
	var buttons []string
	for i, answer := range d.answers {
		if d.yesNo {
			buttons = append(buttons, ifElse(i == d.cursor, accent.badge().render("[ "+answer+" ]"), "  "+answer+"  "))
		} else {
			rows = append(rows, a.row(answer, i == d.cursor))
		}
	}
	if d.yesNo {
		rows = append(rows, lipgloss.PlaceHorizontal(a.width-3, lipgloss.Right, strings.Join(buttons, " ")))
	}
	a.height = min(a.height-1, len(rows)+2)
	return box{title: d.title, foot: onlyIf(d.yesNo, faint.render("y/n"))}.draw(a, rows[len(rows)-a.rows():])
}
