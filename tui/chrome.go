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

// maxMessageBytes is how much of a banner or a toast is shown.
const maxMessageBytes = 2000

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

// banners returns the lines under the header, the most urgent first.
func (m *model) banners(maxLines int) (lines []string) {
	add := func(sign string, st style, message string) {
		wrapped := indent("   ", wrapText(head(message, maxMessageBytes), st, m.width-4))
		wrapped[0] = " " + st.render(sign) + wrapped[0][2:]
		lines = append(lines, wrapped...)
	}
	if n := len(m.prompt.waiting); n > 0 && !m.prompt.shown {
		how := ifElse(m.nav.dialog != nil || m.nav.typing(), "shown when you finish here", "press v to decide")
		add("◆", yellow.bold(), text.Plural(n, "request")+" waiting for you: "+how)
	}
	for _, fault := range m.host.state.Faults {
		if strings.HasPrefix(fault, operator.RecoveredPrefix) {
			add("•", plain, fault)
		} else {
			add("✗", red, fault)
		}
	}
	if notice := m.changes.away.notice; notice != "" {
		add("»", accent, notice)
	}
	if m.options.Tip != nil {
		if tip := m.options.Tip(); tip != "" {
			add("»", accent.bold(), tip)
		}
	}
	if m.options.Banner != "" {
		add("»", faint, m.options.Banner)
	}
	if !m.keyPressed { // After the first key, the notices are only on the help page.
		for _, notice := range m.host.state.Notices {
			add("•", faint, notice)
		}
	}
	return lines[:min(len(lines), maxLines)]
}

// toastLines returns nil if no toast is showing.
func (m *model) toastLines(maxLines int) []string {
	t := m.loop.toast
	if m.nav.line != nil || !m.loop.now.Before(t.expires) {
		return nil
	}
	message := t.style.render(safe(head(t.message, maxMessageBytes)))
	if t.confirmsAnswer && m.prompt.shown { // The operator must not take it for the answer to the request that is now on screen.
		return []string{" " + clip(faint.render("Before this one: ")+message, m.width-2)}
	}
	lines := wrap(message, m.width-2)
	return margin(lines[:min(len(lines), maxLines, 3)])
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
