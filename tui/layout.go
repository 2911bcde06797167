package tui

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// Below the least size nothing is drawn, so nothing can be approved.
const (
	leastWidth, leastHeight = 40, 12
	wideWidth, wideHeight   = 110, 26
	// A box needs this many rows to show one.
	leastBox = 3
)

func (m *model) wide() bool { return m.width >= wideWidth && m.height >= wideHeight }

// compose draws the screen. The prompt gets the rows it wants, and the panes what is left.
func (m *model) compose() []string {
	if m.width < leastWidth || m.height < leastHeight {
		m.prompt.hide()
		waiting := only(len(m.prompt.waiting) > 0, count(len(m.prompt.waiting), "request")+" waiting.\n")
		return prose(waiting+fmt.Sprintf("The console needs %d×%d or more.", leastWidth, leastHeight), plain, m.width)
	}
	room := m.height - 2
	prompt := m.prompt.draw(area{width: m.width, height: room})
	toast := m.toastLines(room - len(prompt) + 1)
	room -= len(prompt) + max(len(toast)-1, 0)
	banners := m.banners(room / 3)
	body := m.body(area{m.width, room - len(banners), !m.prompt.shown && m.dialog == nil})
	lines := slices.Concat([]string{m.header()}, banners, body, prompt)
	if m.dialog != nil {
		overlay(lines, m.dialog.draw(area{min(m.width-4, 64), len(lines), true}), m.width)
	}
	if toast != nil {
		return append(lines, toast...)
	}
	// This comes last, as drawing the views settles which keys apply.
	return append(lines, m.footer())
}

func (m *model) body(a area) []string {
	switch {
	case a.height == leastBox && len(m.pages) == 0:
		return m.top().draw(a)
	case a.height <= leastBox:
		return make([]string, a.height)
	case len(m.pages) > 0:
		return m.top().draw(a)
	case m.wide() && !m.zoomed && a.height >= 3*leastBox:
		return m.dashboard(a)
	}
	a.height--
	lines := []string{m.tabs()}
	if spare := a.height - m.setupHeight(a.width); m.focus == callsPane && m.calls.unused() && spare >= leastBox {
		servers := min(spare, m.serversHeight(a.width))
		lines = append(lines, m.panes[serversPane].draw(area{a.width, servers, false})...)
		a.height -= servers
	}
	return append(lines, m.top().draw(a)...)
}

func (m *model) dashboard(a area) []string {
	stack := func(first, width, top, middle int) (lines []string) {
		top = clamp(top, leastBox, a.height-2*leastBox)
		middle = clamp(middle, leastBox, a.height-top-leastBox)
		for i, height := range []int{top, middle, a.height - top - middle} {
			lines = append(lines, m.panes[first+i].draw(area{width, height, a.focused && m.focus == first+i})...)
		}
		return lines
	}
	left := clamp(a.width*28/100, 36, 52)
	servers := clamp(m.serversHeight(left), a.height*36/100, a.height*60/100)
	calls := a.height * 42 / 100
	if m.calls.unused() {
		calls = max(calls, m.setupHeight(a.width-left))
	}
	alerts := clamp(len(m.state.Alerts)+pick(len(m.state.Alerts) > 2, 3, 2), leastBox, (a.height-calls)*45/100)
	return beside(
		stack(serversPane, left, servers, (a.height-servers)/2),
		stack(callsPane, a.width-left, calls, a.height-calls-alerts),
	)
}

// overlay puts a box in the middle of the lines, and dims the rest.
func overlay(lines, box []string, width int) {
	top, left := (len(lines)-len(box))/2, (width-cells(box[0]))/2
	for i := 1; i < len(lines); i++ {
		under := ansi.Strip(lines[i])
		lines[i] = faint.on(under)
		if row := i - top; row >= 0 && row < len(box) {
			right := left + cells(box[row])
			lines[i] = faint.on(fit(ansi.TruncateWc(under, left, ""), left)) + box[row] + faint.on(fit(ansi.TruncateLeftWc(under, right, ""), width-right))
		}
	}
}

func paneTitle(pane int) string { return fmt.Sprintf("%d %s", pane+1, paneNames[pane]) }
