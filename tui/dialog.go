package tui

import (
	"slices"
	"strings"
)

// A dialog asks the operator to choose. It keeps the keys until it is answered,
// so that a `y` meant for it can never reach a prompt.
type dialog struct {
	m           *model
	title, text string
	answers     []string
	cursor      int
	choose      func(answer int)
	// yesNo is true when the answers are Cancel and one other.
	yesNo    bool
	quitting bool
}

// confirm opens on Cancel.
func (m *model) confirm(verb, consequence string, act func()) {
	m.dialog = &dialog{m: m, title: verb + "?", text: consequence, answers: []string{"Cancel", verb}, yesNo: true, choose: func(answer int) {
		if answer == 1 {
			act()
		}
	}}
}

func (d *dialog) keys() []handler {
	cancel := func() { d.m.dialog = nil }
	answer := func(n int) func() { return func() { cancel(); d.choose(n) } }
	move := func(by int) { d.cursor = (d.cursor + by + len(d.answers)) % len(d.answers) }
	return slices.Concat(
		when(d.quitting, on(keyQuit, answer(1)), on(keyInterrupt, answer(1))),
		when(d.yesNo, on(keyYes, answer(1)), on(keyNo, cancel), either(keyChoice, move)),
		[]handler{on(keySubmit, answer(d.cursor)).saying("select"), on(keyAbandon, cancel), on(keyInterrupt, cancel)},
		quietly(on(keyNextField, func() { move(1) }), on(keyLastField, func() { move(-1) })),
		moving(len(d.answers), func(by int) { d.cursor = clamp(d.cursor+by, 0, len(d.answers)-1) }),
	)
}

func (d *dialog) draw(a area) []string {
	rows := slices.Concat([]string{""}, margin(wrap(label(d.text), a.inside())), []string{""})
	var buttons []string
	for i, answer := range d.answers {
		if d.yesNo {
			buttons = append(buttons, pick(i == d.cursor, (bold+accent+inverse).on("[ "+answer+" ]"), "  "+answer+"  "))
		} else {
			rows = append(rows, d.m.palette.row(answer, a, i == d.cursor))
		}
	}
	if d.yesNo {
		rows = append(rows, spread("", strings.Join(buttons, " "), a.width-3))
	}
	a.height = min(a.height-1, len(rows)+2)
	return box{title: d.title, foot: only(d.yesNo, faint.on("y/n"))}.draw(a, rows[len(rows)-a.rows():])
}
