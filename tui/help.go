package tui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"

	"mcpconsole/engine/operator"
)

// A helpPage lists the keys, and describes the host.
type helpPage struct {
	document
	close func()
}

func newHelpPage(state *operator.State, closePage func()) *helpPage {
	p := &helpPage{close: closePage}
	p.build = func(width int) []row {
		groups := keyGroups()
		faults := faultLines(state, width)
		if width < wideWidth {
			return plainRows(slices.Concat(faults, helpLines(groups, width)[1:], hostLines(state, width))...)
		}
		half := width / 2
		left := append(helpLines(groups[:3], half-3), hostLines(state, half-3)...)[1:]
		return plainRows(append(faults, beside(left, indent("   ", helpLines(groups[3:], half)[1:]))...)...)
	}
	return p
}

func (p *helpPage) draw(a area) []string { return p.drawIn(box{title: "Help"}, a) }

func (p *helpPage) keys() []handler {
	return append(p.document.keys(), on(keyHelp, p.close))
}

// helpLines returns a table for each group of keys. Bubbles' full help has no headings, and does not wrap.
func helpLines(groups []keyGroup, width int) (lines []string) {
	const keyWidth = 14
	columns := []lipgloss.Style{accent.Width(keyWidth), plain.Width(width - keyWidth)}
	for _, group := range groups {
		keys := table.New().Border(lipgloss.Border{}).BorderTop(false).BorderBottom(false).
			StyleFunc(func(_, column int) lipgloss.Style { return columns[column] })
		for _, b := range group.bindings {
			keys.Row(strings.Join(b.names(), " "), b.help)
		}
		lines = slices.Concat(lines, heading(group.title, ""), splitLines(keys.Render()))
	}
	return lines
}

// faultLines show each fault whole, since the room under the header may have made it short.
func faultLines(state *operator.State, width int) (lines []string) {
	for _, fault := range state.Faults {
		lines = append(lines, faultBanner(fault).lines(state.Host.UserHome, width, unbounded)...)
	}
	if lines == nil {
		return nil
	}
	return append(lines, "")
}

func hostLines(state *operator.State, width int) []string {
	host := state.Host
	var notices []string
	for _, notice := range state.Notices {
		notices = append(notices, wrapText(notice, plain, width-titleWidth)...)
	}
	started := "started " + dateAndTime(host.Started)
	return slices.Concat(
		heading("This host", ""),
		fact("Process", dotted(label(host.Version), fmt.Sprint("pid ", host.PID), started), width),
		fact("Config", safe(host.ConfigFile), width),
		fact("Directory", safe(host.Directory), width),
		fact("HTTP", safe(host.HTTP), width),
		fact("Shell", dotted(ifElse(host.Confined, "confined", "unconfined"), safe(host.Confinement)), width),
		titled("Notices", notices...),
	)
}
