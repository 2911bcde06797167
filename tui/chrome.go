package tui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/help"
	"charm.land/bubbles/v2/key"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

func (m *model) windowTitle() string {
	if n := len(m.prompt.waiting); n > 0 {
		return fmt.Sprintf("(%d) mcpconsole", n)
	}
	return "mcpconsole"
}

func (m *model) header() string {
	name := accent.badge().render(" mcpconsole ")
	if m.host.version == 0 {
		return name
	}
	state := &m.host.state
	var ready, failed int
	for _, server := range state.Servers {
		switch server.State {
		case operator.Ready:
			ready++
		case operator.Failed:
			failed++
		}
	}
	summary := []string{
		fmt.Sprintf("%d/%s", ready, text.Plural(len(state.Servers), "server")),
		onlyIf(failed > 0, red.render(fmt.Sprintf("%d failed", failed))),
		text.Plural(len(state.Sessions), "session"),
		onlyIf(m.options.Attached, "attached"),
		faint.render(label(state.Host.HTTP)),
	}
	shell := onlyIf(m.width >= 60, "shell ")
	status := ifElse(state.Host.Confined, green.render("● "+shell+"confined"), yellow.render("○ "+shell+"unconfined"))
	if n := len(m.prompt.waiting); n > 0 {
		status += " " + yellow.badge().render(fmt.Sprintf(" %d waiting ", n))
	}
	for len(summary) > 0 && cells(name+dotted(summary...)+status)+3 > m.width {
		summary = summary[:len(summary)-1]
	}
	return spread(name+" "+dotted(summary...), status, m.width)
}

// tabs returns the line that names the panes while only one of them is shown.
func (m *model) tabs() string {
	counts := [paneCount]int{sessionsPane: len(m.host.state.Sessions), alertsPane: len(m.host.state.Alerts)}
	var line strings.Builder
	for pane := range paneCount {
		focused := pane == m.nav.focus
		name := onlyIf(m.width >= 72 || focused, " "+paneNames[pane]+onlyIf(counts[pane] > 0, fmt.Sprintf(" (%d)", counts[pane])))
		line.WriteString(" " + faint.render(fmt.Sprint(pane+1)) + ifElse(focused, accent.bold(), plain).render(name) + " ")
	}
	return fit(line.String(), m.width)
}

func (m *model) footer() string {
	if m.nav.line != nil && m.nav.dialog == nil {
		return m.nav.line.draw(m.width)
	}
	var always string
	handlers := m.keys()
	if m.nav.dialog == nil && !m.nav.typing() {
		// Esc comes first, so that its hint is never the one that does not fit.
		if at := slices.IndexFunc(handlers, func(h handler) bool { return slices.Equal(h.Keys(), keyBack.Keys()) }); at >= 0 {
			handlers = slices.Insert(handlers, 0, handlers[at])
		}
		quit := handler{binding: keyQuit, hint: ifElse(m.options.Attached, "detach", "quit")}
		_, inChanges := m.nav.top().(*changesPage)
		changes := when(m.width >= 60 && !inChanges && !m.prompt.shown, handler{binding: keyChanges, hint: "changes"})
		always = hints(append(changes, handler{binding: keyHelp, hint: "help"}, quit), m.width) + " "
	}
	return spread(" "+hints(handlers, m.width-cells(always)-3), always, m.width)
}

// hints returns as many of the handlers' hints as fit. It skips a handler whose keys an earlier one has taken.
func hints(handlers []handler, width int) string {
	var shown []key.Binding
	for i, h := range handlers {
		taken := slices.ContainsFunc(handlers[:i], func(earlier handler) bool { return slices.Equal(earlier.Keys(), h.Keys()) })
		if h.hint != "" && !taken {
			shown = append(shown, key.NewBinding(key.WithKeys(h.Keys()...), key.WithHelp(h.short(), h.hint)))
		}
	}
	line := help.Model{ShortSeparator: "  ", Styles: help.Styles{ShortKey: accent.Bold(true), ShortDesc: faint.Style}}
	line.SetWidth(max(width, 1)) // A width of 0 would mean no limit.
	return line.ShortHelpView(shown)
}
