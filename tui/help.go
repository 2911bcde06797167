package tui

import (
	"fmt"
	"slices"
	"strings"
)

// A helpPage lists the keys, and says which host this is.
type helpPage struct {
	document
	m *model
}

func newHelpPage(m *model) *helpPage {
	p := &helpPage{m: m}
	p.build = func(width int) []row {
		groups := keyGroups()
		if width < wideWidth {
			return plainRows(slices.Concat(helpLines(groups, width)[1:], m.hostLines(width))...)
		}
		half := width / 2
		left, right := append(helpLines(groups[:3], half-3), m.hostLines(half-3)...)[1:], helpLines(groups[3:], half)[1:]
		lines := make([]string, max(len(left), len(right)))
		copy(lines, left)
		for i := range right {
			lines[i] = fit(lines[i], half) + right[i]
		}
		return plainRows(lines...)
	}
	return p
}

func (p *helpPage) draw(a area) []string { return p.document.draw(p.m, a, box{title: "Help"}) }

func (p *helpPage) keys() []handler {
	return append(p.document.keys(), on(keyHelp, p.m.back))
}

func helpLines(groups []keyGroup, width int) (lines []string) {
	const keyWidth = 13
	for _, group := range groups {
		lines = append(lines, heading(group.title, "")...)
		for _, b := range group.bindings {
			names := b.names()
			for cells(strings.Join(names, " ")) >= keyWidth {
				names = names[:len(names)-1]
			}
			lines = append(lines, hang(fit(accent.on(strings.Join(names, " ")), keyWidth), spaces(keyWidth), b.help, width)...)
		}
	}
	return lines
}

func (m *model) hostLines(width int) []string {
	host := m.state.Host
	var notices []string
	for _, notice := range m.state.Notices {
		notices = append(notices, prose(notice, plain, width-termWidth)...)
	}
	return slices.Concat(heading("This host", ""),
		fact("Process", dotted(label(host.Version), fmt.Sprint("pid ", host.PID), "started "+host.Started.Local().Format("2006-01-02 15:04")), width),
		fact("Config", safe(host.ConfigFile), width),
		fact("Directory", safe(host.Directory), width),
		fact("HTTP", safe(host.HTTP), width),
		fact("Shell", dotted(pick(host.Confined, "confined", "unconfined"), safe(host.Confinement)), width),
		titled("Notices", notices...),
	)
}
