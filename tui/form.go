package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A form is a page that calls a tool by hand, or reads a resource or a prompt. It has a parameter for each value that it sends.
// It draws its own fields, because those of Huh and Bubbles draw their values without escaping hidden characters.
type form struct {
	calls *callActions
	// title is safe to draw, and verb is the hint of the key that submits.
	title, verb, description string
	// command makes the call from the values, and open shows its result.
	command    func(arguments string) (operator.Command, error)
	open       func(id record.ID, origin view)
	parameters []*parameter
	cursor     int
	// sent is true while the call is in flight. The form then gives up the keys, because the call may raise a prompt.
	sent bool
}

func newForm(calls *callActions, server string, tool operator.Entry) *form {
	f := &form{
		calls: calls, title: "Call " + label(tool.Name) + " on " + label(server), verb: "call",
		description: gjson.GetBytes(tool.Definition, "description").Str,
		command: func(arguments string) (operator.Command, error) {
			return operator.Command{Action: operator.CallTool, Server: server, Tool: tool.Name, Arguments: arguments}, nil
		},
		open: func(id record.ID, origin view) {
			calls.openResult(newCallPage(calls.host, calls.export, calls, record.Call{ID: id}), origin)
		},
	}
	schema := gjson.GetBytes(tool.Definition, "inputSchema")
	required := schema.Get("required").Array()
	schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
		isRequired := slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str })
		f.parameters = append(f.parameters, newParameter(name.Str, property, isRequired))
		return true
	})
	return f
}

// arguments returns the parameters as a JSON object. It has a placeholder for each value that is invalid or missing.
func (f *form) arguments() string {
	var members []string
	for _, p := range f.parameters {
		value, err := p.json()
		if err != nil {
			value = p.placeholder()
		}
		if value != "" {
			members = append(members, asJSON(p.name)+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// submit calls the tool if every parameter is valid. Otherwise it shows the problems, and moves the cursor to the first.
func (f *form) submit() {
	for _, p := range f.parameters {
		_, p.problem = p.json()
	}
	if at := slices.IndexFunc(f.parameters, func(p *parameter) bool { return p.problem != nil }); at >= 0 {
		f.cursor = at
		return
	}
	f.send(f.arguments())
}

func (f *form) editAsJSON() { f.calls.programs.editJSON(f.arguments(), f.send) }

func (f *form) send(arguments string) {
	host := f.calls.host
	command, err := f.command(arguments)
	if err != nil {
		host.loop.showError(err)
		return
	}
	f.sent = true
	host.send(command, func(result string, err error) {
		f.sent = false
		if err != nil {
			return
		}
		id, err := parseID(result)
		if err != nil {
			host.loop.showError(err)
			return
		}
		f.open(id, f)
	})
}

func (f *form) typing() bool { return !f.sent }

func (f *form) input(msg tea.Msg) {
	if len(f.parameters) > 0 {
		f.parameters[f.cursor].input(msg)
	}
}

func (f *form) keys() []handler {
	if f.sent {
		return nil
	}
	handlers := []handler{on(keySubmit, f.submit).withHint(f.verb), on(keyAsJSON, f.editAsJSON), on(keyDismiss, f.calls.nav.back)}
	if len(f.parameters) == 0 {
		return handlers
	}
	p := f.parameters[f.cursor]
	move := func(by int) func() { return func() { f.cursor = cycle(f.cursor, by, len(f.parameters)) } }
	return slices.Concat(
		handlers,
		[]handler{on(keyNextField, move(1)), on(keyPreviousField, move(-1))},
		when(p.choices != nil, onPair(keyChoice, p.cycleChoice)),
	)
}

// update does nothing, because a form fetches nothing and its scroll position follows from its cursor.
func (f *form) update(area) {}

func (f *form) draw(a area) []string {
	var rows []string
	if f.description != "" {
		description := margin(wrap(oneLine(f.description), a.inside()))
		rows = append(description[:min(len(description), 3)], "")
	}
	cursorEnd := 0
	for at, p := range f.parameters {
		rows = append(rows, p.lines(at == f.cursor && !f.sent, a.inside())...)
		if at == f.cursor {
			cursorEnd = len(rows)
		}
		rows = append(rows, "")
	}
	if len(f.parameters) == 0 {
		rows = append(rows, placeholder("Its schema names no arguments.", a)...)
	}
	b := box{
		title:  f.title,
		status: onlyIf(f.sent, accent.render("▸ calling…")),
		scroll: scrollbar{top: max(cursorEnd-a.rows(), 0), total: len(rows) - 1},
	}
	return b.draw(a, rows[b.scroll.top:])
}
