package tui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"
)

// A view is a pane, or a page that is opened over the panes.
type view interface {
	// update prepares the view for an area: it starts queries, scrolls to the cursor and asks for
	// later redraws. It is called after every message for each view that is on screen.
	update(a area)
	// draw returns exactly a.height lines of a.width cells for the area of the last update. It changes nothing.
	draw(a area) []string
	// keys returns the keys that apply now, in the order of the footer.
	keys() []handler
}

// A textInput is a page that takes every key as text while typing is true.
type textInput interface {
	typing() bool
	input(msg tea.Msg)
}

// A paneID is a pane's position, which is one less than the digit that goes to it.
type paneID int

const (
	serversPane paneID = iota
	sessionsPane
	grantsPane
	callsPane
	logsPane
	alertsPane
	paneCount
)

var paneNames = [paneCount]string{"Servers", "Sessions", "Grants", "Calls", "Stderr", "Alerts"}

func (p paneID) title() string { return fmt.Sprintf("%d %s", p+1, paneNames[p]) }

// A navigator knows where the operator is: which pane has the focus, and what is open over it.
type navigator struct {
	panes  [paneCount]view
	focus  paneID
	zoomed bool
	// pages is a stack, whose last page is on screen.
	pages []view
	// dialog and line are nil unless they are open.
	dialog *dialog
	line   *lineInput
}

// top returns the view that has the keys when no prompt, dialog or line input does.
func (n *navigator) top() view {
	if len(n.pages) > 0 {
		return n.pages[len(n.pages)-1]
	}
	return n.panes[n.focus]
}

func (n *navigator) open(page view) { n.pages = append(n.pages, page) }

func (n *navigator) back() { n.pages = n.pages[:len(n.pages)-1] }

// close removes a page from anywhere in the stack.
func (n *navigator) close(page view) {
	n.pages = slices.DeleteFunc(n.pages, func(v view) bool { return v == page })
}

// show closes all pages and focuses a pane. Going beyond the first or the last pane wraps around.
func (n *navigator) show(pane paneID) {
	n.focus = (pane + paneCount) % paneCount
	n.pages = nil
}

// typing reports whether a text field has the keys.
func (n *navigator) typing() bool {
	page, ok := n.top().(textInput)
	return n.line != nil || ok && page.typing()
}

// input gives a key or a paste to the text field that has the keys, if there is one.
func (n *navigator) input(msg tea.Msg) {
	switch {
	case n.dialog != nil:
	case n.line != nil:
		n.line.input(msg)
	case n.typing():
		n.top().(textInput).input(msg)
	}
}
