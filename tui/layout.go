package tui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpconsole/engine/text"
)

const (
	// On a screen smaller than this no prompt is drawn, so nothing can be approved.
	minWidth  = 40
	minHeight = 12
	// A screen of this size or more shows all panes at once.
	wideWidth  = 110
	wideHeight = 26
	// minBoxHeight is the height of a box that shows one row.
	minBoxHeight = 3
)

// An area is the part of the screen that something is drawn in.
type area struct {
	width, height int
	focused       bool
	palette       palette
}

// part returns an area of another size that does not have the focus.
func (a area) part(width, height int) area {
	return area{width: width, height: height, palette: a.palette}
}

// A layout is what goes between the header and the footer, and in place of the footer.
type layout struct {
	banners []string
	body    body
	toast   []string
}

// A body is the views on screen.
type body struct {
	// tabs is true if a line that names the panes comes first.
	tabs bool
	// columns are side by side, and the views of each are stacked. Without any, the body is height blank lines.
	columns [][]placement
	height  int
}

type placement struct {
	view view
	area area
}

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

func (m *model) wide() bool { return m.width >= wideWidth && m.height >= wideHeight }

// updateScreen divides the screen, and updates the prompt and each view for its share.
// The prompt is drawn over the views, so that they stay where they are when it opens, closes or changes size.
func (m *model) updateScreen() layout {
	if m.tooSmall() {
		m.prompt.hide()
		return layout{}
	}
	rest := area{width: m.width, height: m.height - 2, palette: m.palette} // The header and the footer take a row each.
	if m.programs.running {
		m.prompt.hide()
	} else {
		m.prompt.update(rest)
	}

	var l layout
	l.toast = m.toastLines(rest.height - m.prompt.area.height + 1)
	if l.toast != nil {
		rest.height -= len(l.toast) - 1
		m.loop.redrawAt(m.loop.toast.expires)
	}
	l.banners = m.banners(rest.height / 3)
	rest.height -= len(l.banners)
	rest.focused = !m.prompt.shown && m.nav.dialog == nil
	l.body = m.placeViews(rest)
	for _, placed := range slices.Concat(l.body.columns...) {
		placed.view.update(placed.area)
	}
	return l
}

func (m *model) placeViews(a area) body {
	top := m.nav.top()
	onPage := len(m.nav.pages) > 0
	switch {
	case a.height < minBoxHeight, a.height == minBoxHeight && onPage:
		return body{height: a.height}
	case a.height == minBoxHeight, onPage:
		return body{columns: [][]placement{{{top, a}}}}
	case m.wide() && !m.nav.zoomed && a.height >= 3*minBoxHeight:
		return body{columns: m.dashboard(a)}
	}
	a.height-- // The tabs take a row.
	var column []placement
	// Until a client connects, the rows that the setup guide does not need show the servers.
	if spare := a.height - m.calls.guide.height(a.width); m.nav.focus == callsPane && m.calls.showsGuide() && spare >= minBoxHeight {
		servers := a.part(a.width, min(spare, m.serversHeight(a.width)))
		column = append(column, placement{m.nav.panes[serversPane], servers})
		a.height -= servers.height
	}
	return body{tabs: true, columns: [][]placement{append(column, placement{top, a})}}
}

// dashboard places all panes, in two columns of three.
func (m *model) dashboard(a area) [][]placement {
	stack := func(pane paneID, width, top, middle int) (column []placement) {
		top = clamp(top, minBoxHeight, a.height-2*minBoxHeight)
		middle = clamp(middle, minBoxHeight, a.height-top-minBoxHeight)
		for _, height := range []int{top, middle, a.height - top - middle} {
			share := a.part(width, height)
			share.focused = a.focused && m.nav.focus == pane
			column = append(column, placement{m.nav.panes[pane], share})
			pane++
		}
		return column
	}
	left := clamp(a.width*28/100, 36, 52)
	servers := clamp(m.serversHeight(left), a.height*36/100, a.height*60/100)
	calls := a.height * 42 / 100
	if m.calls.showsGuide() {
		calls = max(calls, m.calls.guide.height(a.width-left))
	}
	alertCount := len(m.host.state.Alerts)
	alerts := clamp(alertCount+ifElse(alertCount > 2, 3, 2), minBoxHeight, (a.height-calls)*45/100)
	return [][]placement{
		stack(serversPane, left, servers, (a.height-servers)/2),
		stack(callsPane, a.width-left, calls, a.height-calls-alerts),
	}
}

// serversHeight returns the height at which the servers pane shows every server, up to a screenful.
func (m *model) serversHeight(width int) int {
	servers := m.host.state.Servers
	height := 2
	for _, server := range servers[:min(len(servers), m.height)] {
		height += len(serverLines(server, m.host.state.Host.UserHome, width-4))
	}
	return max(height, minBoxHeight)
}

// draw returns the whole screen. It changes nothing.
func (m *model) draw(l layout) string {
	if m.tooSmall() {
		waiting := onlyIf(len(m.prompt.waiting) > 0, text.Plural(len(m.prompt.waiting), "request")+" waiting.\n")
		return m.palette.apply(wrapText(waiting+fmt.Sprintf("The console needs %d×%d or more.", minWidth, minHeight), plain, m.width))
	}
	lines := slices.Concat([]string{m.header()}, l.banners, m.drawBody(l.body))
	copy(lines[len(lines)-m.prompt.area.height:], m.prompt.draw())
	if m.nav.dialog != nil {
		lines = overlay(lines, m.nav.dialog.draw(area{min(m.width-4, 64), len(lines), true, m.palette}), m.width)
	}
	if l.toast != nil {
		return m.palette.apply(append(lines, l.toast...))
	}
	return m.palette.apply(append(lines, m.footer()))
}

func (m *model) drawBody(b body) []string {
	lines := make([]string, b.height)
	for i, column := range b.columns {
		var stacked []string
		for _, placed := range column {
			stacked = append(stacked, placed.view.draw(placed.area)...)
		}
		if i == 0 {
			lines = stacked
		} else {
			lines = beside(lines, stacked)
		}
	}
	if b.tabs {
		lines = slices.Insert(lines, 0, m.tabs())
	}
	return lines
}

// overlay puts a box in the middle of the lines, and dims all else but the header.
func overlay(lines, box []string, width int) []string {
	for i := 1; i < len(lines); i++ {
		lines[i] = faint.render(ansi.Strip(lines[i]))
	}
	under := lipgloss.NewLayer(strings.Join(lines, "\n"))
	over := lipgloss.NewLayer(strings.Join(box, "\n")).X((width - cells(box[0])) / 2).Y((len(lines) - len(box)) / 2).Z(1)
	return strings.Split(lipgloss.NewCompositor(under, over).Render(), "\n")
}
