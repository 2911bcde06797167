package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// An addPage adds servers in two steps. It takes a command line, a URL or a pasted snippet, and then shows what will be written.
type addPage struct {
	actions *serverActions
	field   field
	// pasted, if set, is a text of several lines, which stands in for the field. It is not shown, since it may hold secrets.
	pasted string
	// edit is what plan was worked out for. plan is nil in the first step.
	edit    operator.Edit
	plan    *operator.EditResult
	preview document
	problem error
	// busy is true while the host has been asked, and has not answered.
	busy bool
}

func (s *serverActions) addKey() handler {
	return on(keyAdd, func() { s.nav.open(&addPage{actions: s, field: newField("")}) })
}

func (p *addPage) typing() bool { return p.plan == nil }

func (p *addPage) input(msg tea.Msg) {
	p.problem = nil
	paste, isPaste := msg.(tea.PasteMsg)
	key, _ := msg.(tea.KeyPressMsg)
	// Terminals send a carriage return for each line break of a paste.
	paste.Content = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(paste.Content))
	switch {
	case isPaste && strings.Contains(paste.Content, "\n"):
		p.pasted = p.field.value() + paste.Content
		p.field = newField("")
		p.next()
	case p.pasted != "" && !isPaste && key.Text == "" && key.Code != tea.KeyBackspace:
	case isPaste:
		p.pasted = ""
		p.field.input(paste)
	default:
		p.pasted = ""
		p.field.input(msg)
	}
}

// next goes on to the second step.
func (p *addPage) next() {
	given := operator.NewServer{Text: p.pasted + p.field.value(), Directory: p.actions.directory}
	p.show(operator.Edit{Kind: operator.AddServer, New: given})
}

// show asks the host what an edit would write. If the host refuses it, the page stays as it is, and says why.
func (p *addPage) show(edit operator.Edit) {
	if p.busy {
		return
	}
	p.busy = true
	host := p.actions.host
	host.loop.background(func() (callback, error) {
		preview := edit
		preview.Preview = true
		plan, err := host.api.Edit(preview)
		return func() {
			p.busy = false
			p.problem = err
			if err == nil {
				p.edit = edit
				p.plan = &plan
			}
			p.preview = document{build: p.previewRows}
		}, nil
	})
}

func (p *addPage) add() {
	if p.busy {
		return
	}
	p.busy = true
	p.actions.edit(p.edit, "Added server "+strings.Join(p.plan.Servers, ", "), func(result operator.EditResult, err error) {
		p.busy = false
		if err == nil && p.actions.nav.top() == view(p) {
			p.actions.nav.show(serversPane)
			p.actions.added = result.Servers[0]
		}
	})
}

func (p *addPage) rename() {
	line := p.actions.nav.openLine("Name", p.plan.Servers[0], "")
	line.done = func(accepted bool) {
		if accepted {
			edit := p.edit
			edit.Server = strings.TrimSpace(line.value())
			p.show(edit)
		}
	}
}

func (p *addPage) keys() []handler {
	if p.plan == nil {
		return []handler{on(keySubmit, p.next).withHint("see what will be written"), on(keyDismiss, p.actions.nav.back)}
	}
	toggleSandbox := func() {
		edit := p.edit
		edit.New.Sandbox = !edit.New.Sandbox
		p.show(edit)
	}
	back := func() {
		p.plan = nil
		p.problem = nil
	}
	return slices.Concat(
		[]handler{on(keySubmit, p.add).withHint("add")},
		when(len(p.plan.Servers) == 1, on(keyRename, p.rename)),
		[]handler{on(keySandbox, toggleSandbox).withHint(onlyIf(p.edit.New.Sandbox, "no sandbox")), on(keyBack, back)},
		p.preview.keys(),
	)
}

func (p *addPage) update(a area) {
	if p.plan != nil {
		p.preview.update(a)
	}
}

func (p *addPage) problemLines(width int) []string {
	if p.problem == nil {
		return nil
	}
	return append(wrapText("✗ "+p.problem.Error(), red, width), "")
}

func (p *addPage) previewRows(width int) []row {
	home := p.actions.host.state.Host.UserHome
	file := fromHome(p.plan.File, home)
	lines := slices.Concat(p.problemLines(width), wrapText("This will be added to "+file+":", plain, width), []string{""},
		diffLines(p.plan.Diff, width))
	for _, remark := range p.plan.Remarks {
		lines = slices.Concat(lines, []string{""}, fitMessage(remark, home, yellow, width, unbounded))
	}
	return plainRows(lines...)
}

func (p *addPage) draw(a area) []string {
	if p.plan != nil {
		return p.preview.drawIn(box{title: "Add " + label(strings.Join(p.plan.Servers, ", "))}, a)
	}
	width := a.inside()
	entry := p.maskedField().draw(width - 2)
	if p.pasted != "" {
		entry = inverse.render(" "+text.Plural(1+strings.Count(p.pasted, "\n"), "pasted line")+" ") + faint.render("  Backspace clears them")
	}
	example := func(title, line string) string { return clip(faint.render(fit(title, 16)+line), width) }
	lines := slices.Concat(
		wrap("Type or paste a command line, a URL, or what the server's README tells you to give a client.", width),
		[]string{"", accent.bold().render("> ") + entry, ""},
		p.problemLines(width),
		[]string{
			example("A command", "npx -y @modelcontextprotocol/server-filesystem ~/notes"),
			example("With variables", "API_KEY=$MY_KEY uvx some-mcp-server"),
			example("A URL", `https://mcp.example.com/mcp -H "X-Api-Key: $MY_KEY"`),
			example("A snippet", `{"mcpServers": …}, [mcp_servers.NAME], claude mcp add …`),
		},
	)
	return box{title: "Add a server"}.draw(a, margin(lines))
}

// maskedField returns a copy of the field with a dot for each character of a secret, so that the cursor keeps its place.
func (p *addPage) maskedField() *field {
	value := p.field.value()
	secrets := append(config.SecretsIn("", " "+value), config.SecretArguments(strings.Fields(value))...)
	isVariable := func(secret string) bool { return strings.HasPrefix(secret, "$") && secret == strings.ToUpper(secret) }
	dots := func(secret string) string { return strings.Repeat("•", utf8.RuneCountInString(secret)) }
	masked := newField(config.Mask(value, slices.DeleteFunc(secrets, isVariable), dots))
	masked.editor.SetCursor(p.field.editor.Position())
	return &masked
}
