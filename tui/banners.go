package tui

// This file fits the host's messages under the header and in the footer, without losing their point.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/homedir"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// maxMessageBytes is how much of a banner or a toast is shown.
const maxMessageBytes = 2000

// longPath matches a path with at least three directories, and the character before it. Its last element is the second group.
var longPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(^|[ \"'`(])(?:~|[A-Za-z]:)?(?:[/\\\\][^/\\\\\\s]+){3,}([/\\\\][^/\\\\\\s]+)")
})

// withShortPaths leaves out the directories of each long path in a message.
func withShortPaths(message string) string { return longPath().ReplaceAllString(message, "$1…$2") }

// fitMessage wraps a message in at most maxLines. A message says what is wrong first and what to do last, so what gives
// way is the directories of its paths, and then its middle.
func fitMessage(message, home string, st style, width, maxLines int) []string {
	message = homedir.AbbreviateAll(text.Ends(message, maxMessageBytes), home)
	if lines := wrapText(message, st, width); len(lines) <= maxLines {
		return lines
	}
	line := safe(strings.Join(strings.Fields(withShortPaths(message)), " "))
	for room := width * maxLines; ; room -= 2 {
		if lines := wrap(st.render(shorten(line, room)), width); len(lines) <= maxLines || room <= width {
			return lines
		}
	}
}

// A banner is a message under the header.
type banner struct {
	sign    string
	style   style
	message string
}

func faultBanner(fault string) banner {
	if strings.HasPrefix(fault, operator.RecoveredPrefix) {
		return banner{"•", plain, fault}
	}
	return banner{"✗", red, fault}
}

func (b banner) lines(home string, width, maxLines int) []string {
	return prefixLines(b.style.render(b.sign)+" ", "  ", fitMessage(b.message, home, b.style, width-2, maxLines))
}

// allBanners returns the messages for under the header, the most urgent first.
func (m *model) allBanners() (banners []banner) {
	if n := len(m.prompt.waiting); n > 0 && !m.prompt.shown {
		how := ifElse(m.nav.dialog != nil || m.nav.typing(), "shown when you finish here", "press v to decide")
		banners = append(banners, banner{"◆", yellow.bold(), text.Plural(n, "request") + " waiting for you: " + how})
	}
	for _, fault := range m.host.state.Faults {
		banners = append(banners, faultBanner(fault))
	}
	banners = append(banners, banner{"»", accent, m.changes.away.notice})
	if m.options.Tip != nil {
		banners = append(banners, banner{"»", accent.bold(), m.options.Tip()})
	}
	banners = append(banners, banner{"»", faint, m.options.Banner})
	if !m.keyPressed { // After the first key, the notices are only on the help page.
		for _, notice := range m.host.state.Notices {
			banners = append(banners, banner{"•", faint, notice})
		}
	}
	return slices.DeleteFunc(banners, func(b banner) bool { return b.message == "" })
}

// banners returns the lines under the header. Each message gets its share, and those that do not fit are counted.
func (m *model) banners(maxLines int) (lines []string) {
	const shortest = 2 // A message in fewer lines would be mostly cut.
	banners := m.allBanners()
	home := m.host.state.Host.UserHome
	for at, b := range banners {
		left, later := maxLines-len(lines), len(banners)-at-1
		if left < 1 {
			break
		}
		share := clamp(left-shortest*later, min(shortest, left), left)
		own := b.lines(home, m.width-2, share)
		if at > 0 && (later > 0 && len(own) == left || share < shortest && len(b.lines(home, m.width-2, shortest)) > share) {
			more := fmt.Sprintf("  … and %s: press %s", text.Plural(later+1, "more message"), keyHelp.short())
			return margin(append(lines, faint.render(more)))
		}
		lines = append(lines, own...)
	}
	return margin(lines)
}

// toastLines returns nil if no toast is showing.
func (m *model) toastLines(maxLines int) []string {
	t := m.loop.toast
	if m.nav.line != nil || !m.loop.now.Before(t.expires) {
		return nil
	}
	home := m.host.state.Host.UserHome
	if t.confirmsAnswer && m.prompt.shown { // The operator must not take it for the answer to the request that is now on screen.
		before := " " + faint.render("Before this one: ")
		return []string{before + fitMessage(t.message, home, t.style, m.width-cells(before)-1, 1)[0]}
	}
	return margin(fitMessage(t.message, home, t.style, m.width-2, clamp(maxLines, 1, 3)))
}
