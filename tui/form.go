package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A form calls a tool by hand, with a field for each property of its schema.
type form struct {
	m            *model
	server, tool string
	about        string
	fields       []*parameter
	cursor       int
	// sent is true while the call is out. The keys are then free, as it may raise a prompt.
	sent bool
}

type parameter struct {
	field
	name, kind, about, preset string
	required                  bool
	// choices are fixed values as JSON. The first is empty, for leaving it out.
	choices []string
	chosen  int
	problem error
}

func newForm(m *model, server string, tool operator.Entry) *form {
	f := &form{m: m, server: server, tool: tool.Name, about: gjson.GetBytes(tool.Definition, "description").Str}
	schema := gjson.GetBytes(tool.Definition, "inputSchema")
	required := schema.Get("required").Array()
	schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
		p := &parameter{field: newField(""), name: name.Str, kind: schemaKind(property), about: property.Get("description").Str, preset: property.Get("default").Raw,
			required: slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str })}
		choices := property.Get("enum").Array()
		if p.kind == "boolean" && len(choices) == 0 {
			choices = gjson.Parse("[true,false]").Array()
		}
		for _, choice := range choices {
			p.choices = append(pick(p.choices == nil, []string{""}, p.choices), choice.Raw)
		}
		f.fields = append(f.fields, p)
		return true
	})
	return f
}

// schemaKind is a property's one type apart from null, or "JSON".
func schemaKind(property gjson.Result) string {
	kinds := slices.Concat(property.Get("type").Array(), property.Get("anyOf.#.type").Array())
	kinds = slices.DeleteFunc(kinds, func(kind gjson.Result) bool { return kind.Str == "null" })
	if len(kinds) != 1 {
		return "JSON"
	}
	return kinds[0].Str
}

// json is the value as it will be sent, or empty to leave it out.
func (p *parameter) json() (string, error) {
	typed := strings.TrimSpace(p.value())
	value := gjson.Parse(only(gjson.Valid(typed), typed))
	switch {
	case p.choices != nil:
		return p.choices[p.chosen], nil
	case p.kind == "string" && p.value() != "":
		return asJSON(p.value()), nil
	case typed == "":
		return "", nil
	case p.kind == "integer" && (value.Type != gjson.Number || strings.ContainsAny(typed, ".eE")):
		return "", errors.New("needs a whole number")
	case p.kind == "number" && value.Type != gjson.Number:
		return "", errors.New("needs a number")
	case p.kind == "array" && !value.IsArray():
		return "", errors.New(`needs a JSON array, such as ["a", "b"]`)
	case p.kind == "object" && !value.IsObject():
		return "", errors.New(`needs a JSON object, such as {"a": 1}`)
	case !value.Exists():
		return "", errors.New("needs JSON; put text in quotes")
	}
	return typed, nil
}

// arguments gathers the fields. A draft for the editor keeps what is wrong, and has a blank for what is missing.
func (f *form) arguments(draft bool) (object string, ok bool) {
	var members []string
	ok = true
	for at, p := range f.fields {
		value, problem := p.json()
		if value == "" && problem == nil && p.required {
			problem = errors.New("is required")
		}
		if draft && problem != nil {
			blanks := map[string]string{"integer": "0", "number": "0", "boolean": "false", "array": "[]", "object": "{}"}
			value = cmp.Or(only(p.value() != "", asJSON(p.value())), blanks[p.kind], `""`)
		} else if p.problem = problem; problem != nil && ok {
			f.cursor, ok = at, false
		}
		if value != "" {
			members = append(members, asJSON(p.name)+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}", ok
}

func (f *form) edit() {
	draft, _ := f.arguments(true)
	f.m.editJSON(draft, f.send)
}

func (f *form) send(arguments string) {
	f.sent = true
	f.m.send(operator.Command{Action: operator.CallTool, Server: f.server, Tool: f.tool, Arguments: arguments}, func(result string, err error) {
		if f.sent = false; err != nil {
			return
		}
		if id, err := parseID(result); err != nil {
			f.m.complain(err)
		} else {
			f.m.present(newCallPage(f.m, record.Call{ID: id}), f)
		}
	})
}

func (f *form) typing() bool { return !f.sent }

func (f *form) input(msg tea.Msg) {
	if len(f.fields) == 0 || f.fields[f.cursor].choices != nil {
		return
	}
	p := f.fields[f.cursor]
	// The field would make spaces of them, and the tool would get another text.
	if paste, ok := msg.(tea.PasteMsg); ok && p.kind == "string" && strings.ContainsAny(strings.TrimRight(paste.Content, "\r\n"), "\t\r\n") {
		p.problem = fmt.Errorf("cannot hold line breaks or tabs; %s opens the editor", keyAsJSON.short())
		return
	} else if ok {
		msg = tea.PasteMsg{Content: strings.TrimRight(paste.Content, "\r\n")}
	}
	p.input(msg)
	p.problem = nil
}

func (f *form) keys() []handler {
	if f.sent {
		return nil
	}
	handlers := []handler{
		on(keySubmit, func() {
			if arguments, ok := f.arguments(false); ok {
				f.send(arguments)
			}
		}).saying("call"),
		on(keyAsJSON, f.edit),
		on(keyAbandon, f.m.back),
	}
	if len(f.fields) == 0 {
		return handlers
	}
	p := f.fields[f.cursor]
	move := func(by int) func() { return func() { f.cursor = (f.cursor + by + len(f.fields)) % len(f.fields) } }
	return slices.Concat(handlers, []handler{on(keyNextField, move(1)), on(keyLastField, move(-1))},
		when(p.choices != nil, either(keyChoice, func(by int) { p.chosen, p.problem = (p.chosen+by+len(p.choices))%len(p.choices), nil })))
}

func (f *form) draw(a area) []string {
	var rows []string
	if f.about != "" {
		about := margin(wrap(oneLine(f.about), a.inside()))
		rows = append(about[:min(len(about), 3)], "")
	}
	end := 0
	for at, p := range f.fields {
		rows = append(rows, p.lines(at == f.cursor && !f.sent, a.inside())...)
		if at == f.cursor {
			end = len(rows)
		}
		rows = append(rows, "")
	}
	if len(f.fields) == 0 {
		rows = append(rows, placeholder("Its schema names no arguments.", a)...)
	}
	b := box{title: "Call " + label(f.tool) + " on " + label(f.server), status: only(f.sent, accent.on("▸ calling…"))}
	b.scroll.top, b.scroll.total = max(end-a.rows(), 0), len(rows)-1
	return b.draw(a, rows[b.scroll.top:])
}

func (p *parameter) lines(current bool, width int) []string {
	title := pick(current, bold+accent, bold).on(label(p.name)) + "  " +
		dotted(faint.on(label(p.kind)), only(p.required, yellow.on("required")), only(p.preset != "", faint.on("default "+label(p.preset))))
	value := pick(current, p.draw(width-4), label(p.value()))
	if p.choices != nil {
		value = faint.on("‹ ") + pick(current, inverse, plain).on(cmp.Or(label(p.choices[p.chosen]), "not set")) + faint.on(" ›")
	}
	lines := []string{pick(current, accent.on("›"), " ") + title, "   " + pick(current, accent.on("┃ "), faint.on("│ ")) + value}
	if p.problem != nil {
		return append(lines, "   "+red.on(fmt.Sprint("✗ ", label(p.name), " ", p.problem)))
	}
	if p.about != "" {
		about := indent("   ", wrap(faint.on(oneLine(p.about)), width-2))
		lines = append(lines, about[:min(len(about), pick(current, 3, 1))]...)
	}
	return lines
}
