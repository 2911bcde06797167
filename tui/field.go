package tui

import (
	"slices"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// A field is one line of editable text. It draws itself, as its text may come from a server.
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
	runes, at := []rune(f.value()+" "), f.editor.Position()
	before, cursor := safe(string(runes[max(at-width, 0):at])), safe(string(runes[at]))
	if over := cells(before) + cells(cursor) + 1 - width; over > 0 {
		before = ansi.TruncateLeftWc(before, over+1, "…")
	}
	return clip(before+inverse.on(cursor)+label(string(runes[at+1:])), width)
}

// A lineInput is a field in the footer's place.
type lineInput struct {
	field
	m     *model
	title string
	// example is shown while the field is empty, and problem while it is wrong.
	example, problem string
	changed          func(value string)
	done             func(accepted bool)
	// about is the id of the request that stays on screen meanwhile.
	about string
}

func (l *lineInput) input(msg tea.Msg) {
	l.field.input(msg)
	if l.changed != nil {
		l.changed(l.value())
	}
}

func (l *lineInput) keys() []handler {
	end := func(accepted bool) func() { return func() { l.m.line = nil; l.done(accepted) } }
	return []handler{on(keySubmit, end(true)), on(keyAbandon, end(false))}
}

func (l *lineInput) draw(width int) string {
	title, right := " "+(bold+accent).on(l.title)+" ", hints(l.keys(), width/3)+" "
	if l.problem != "" {
		right = clip(red.on(label(l.problem)), width-cells(title)-min(cells(l.value())+3, width/2))
	}
	return spread(title+l.field.draw(width-cells(title)-cells(right)-1)+only(l.value() == "", faint.on(l.example)), right, width)
}

// filtering gives a pane the keys that edit and clear its filter. The filter
// applies as it is typed, whenever set accepts it.
func (m *model) filtering(current, example string, set func(query string) error) []handler {
	edit := func() {
		line := &lineInput{field: newField(current), m: m, title: "Filter /", example: example}
		var problem error
		line.changed = func(query string) {
			if line.problem, problem = "", set(query); problem != nil {
				line.problem = problem.Error()
			}
		}
		line.done = func(accepted bool) {
			if !accepted {
				_ = set("")
			} else if problem != nil {
				m.line = line
			}
		}
		m.line = line
	}
	return slices.Concat([]handler{on(keyFilter, edit)}, when(current != "", on(keyClear, func() { _ = set("") })))
}

func filterStatus(query string) string { return only(query != "", yellow.on("/"+label(query))) }
