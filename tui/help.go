package tui

import (
	"fmt"
	"slices"
	"strings"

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
		if width < wideWidth {
			return plainRows(slices.Concat(helpLines(groups, width)[1:], hostLines(state, width))...)
		}
		half := width / 2
		left := append(helpLines(groups[:3], half-3), hostLines(state, half-3)...)[1:]
		right := helpLines(groups[3:], half)[1:]
		lines := make([]string, max(len(left), len(right)))
		copy(lines, left)
		for i := range right {
			lines[i] = fit(lines[i], half) + right[i]
		}
		return plainRows(lines...)
	}
	return p
}

func (p *helpPage) draw(a area) []string { return p.drawIn(box{title: "Help"}, a) }

func (p *helpPage) keys() []handler {
	return append(p.document.keys(), on(keyHelp, p.close))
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
			lines = append(lines, wrapHanging(fit(accent.render(strings.Join(names, " ")), keyWidth), spaces(keyWidth), b.help, width)...)
		}
	}
	return lines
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
