package tui

import (
	"slices"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
)

// A field is one line of editable text. It does its own drawing, because its text may come from a server and must pass through safe.
type field struct{ editor textinput.Model }

func newField(value string) field {
	f := field{textinput.New()}
	f.editor.SetVirtualCursor(false)
	f.editor.Focus()
	f.editor.SetValue(value)
	return f
}

func (f *field) value() string { return f.editor.Value() }

func (f *field) input(msg tea.Msg) { f.editor, _ = f.editor.Update(msg) }

func (f *field) draw(width int) string {
	runes := []rune(f.value() + " ")
	at := f.editor.Position()
	before := safe(string(runes[max(at-width, 0):at]))
	cursor := safe(string(runes[at]))
	if over := cells(before) + cells(cursor) + 1 - width; over > 0 {
		before = "…" + dropLeft(before, over+1)
	}
	return clip(before+inverse.render(cursor)+label(string(runes[at+1:])), width)
}

// A lineInput is a field that takes the footer's place.
type lineInput struct {
	field
	title string
	// example is shown while the field is empty, and problem while its value is invalid.
	example string
	problem error
	// changed, which may be nil, is called after each edit. done is called after close.
	changed func(value string)
	done    func(accepted bool)
	close   func()
	// questionID names a question that stays on screen while the operator types.
	questionID string
}

func (n *navigator) openLine(title, value, example string) *lineInput {
	n.line = &lineInput{field: newField(value), title: title, example: example, close: func() { n.line = nil }}
	return n.line
}

func (l *lineInput) input(msg tea.Msg) {
	l.field.input(msg)
	if l.changed != nil {
		l.changed(l.value())
	}
}

func (l *lineInput) keys() []handler {
	end := func(accepted bool) func() {
		return func() {
			l.close()
			l.done(accepted)
		}
	}
	return []handler{on(keySubmit, end(true)), on(keyDismiss, end(false))}
}

func (l *lineInput) draw(width int) string {
	title := " " + accent.bold().render(l.title) + " "
	right := hints(l.keys(), width/3) + " "
	if l.problem != nil {
		right = clip(red.render(label(l.problem.Error())), width-cells(title)-min(cells(l.value())+3, width/2))
	}
	return spread(title+l.field.draw(width-cells(title)-cells(right)-1)+onlyIf(l.value() == "", faint.render(l.example)), right, width)
}

// filterKeys returns the keys that edit and clear a pane's filter. set is called
// after each edit, so the filter applies while it is typed, whenever it is valid.
func (n *navigator) filterKeys(current, example string, set func(query string) error) []handler {
	clearFilter := func() { _ = set("") } // An empty filter is always valid.
	edit := func() {
		line := n.openLine("Filter /", current, example)
		line.changed = func(query string) { line.problem = set(query) }
		line.done = func(accepted bool) {
			if !accepted {
				clearFilter()
			} else if line.problem != nil {
				n.line = line // An invalid filter stays open for correction.
			}
		}
	}
	return slices.Concat([]handler{on(keyFilter, edit)}, when(current != "", on(keyClear, clearFilter)))
}

func filterStatus(query string) string { return onlyIf(query != "", yellow.render("/"+label(query))) }
