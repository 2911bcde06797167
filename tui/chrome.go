package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/operator"
)

func (m *model) windowTitle() string {
	if n := len(m.prompt.waiting); n > 0 {
		return fmt.Sprintf("(%d) mcpconsole", n)
	}
	return "mcpconsole"
}

func (m *model) header() string {
	name := (bold + accent + inverse).on(" mcpconsole ")
	if m.version == 0 {
		return name
	}
	ready, failed := 0, 0
	for _, server := range m.state.Servers {
		switch server.State {
		case operator.Ready:
			ready++
		case operator.Failed:
			failed++
		}
	}
	summary := []string{
		fmt.Sprintf("%d/%s", ready, count(len(m.state.Servers), "server")),
		only(failed > 0, red.on(fmt.Sprintf("%d failed", failed))),
		count(len(m.state.Sessions), "session"),
		only(m.options.Attached, "attached"),
		faint.on(label(m.state.Host.HTTP)),
	}
	shell := only(m.width >= 60, "shell ")
	status := pick(m.state.Host.Confined, green.on("● "+shell+"confined"), yellow.on("○ "+shell+"unconfined"))
	if n := len(m.prompt.waiting); n > 0 {
		status += " " + (bold + yellow + inverse).on(fmt.Sprintf(" %d waiting ", n))
	}
	for len(summary) > 0 && cells(name+dotted(summary...)+status)+3 > m.width {
		summary = summary[:len(summary)-1]
	}
	return spread(name+" "+dotted(summary...), status, m.width)
}

// tabs names the panes when they take turns.
func (m *model) tabs() string {
	counts := [paneCount]int{sessionsPane: len(m.state.Sessions), alertsPane: len(m.state.Alerts)}
	var line strings.Builder
	for pane, name := range paneNames {
		style := pick(pane == m.focus, bold+accent, plain)
		name = only(m.width >= 72 || pane == m.focus, " "+name+only(counts[pane] > 0, fmt.Sprintf(" (%d)", counts[pane])))
		line.WriteString(" " + faint.on(fmt.Sprint(pane+1)) + style.on(name) + " ")
	}
	return fit(line.String(), m.width)
}

// banners are the lines under the header, the most pressing first.
func (m *model) banners(most int) (lines []string) {
	add := func(sign string, style ink, words string) {
		wrapped := indent("   ", prose(head(words, 2000), style, m.width-4))
		wrapped[0] = " " + style.on(sign) + wrapped[0][2:]
		lines = append(lines, wrapped...)
	}
	if n := len(m.prompt.waiting); n > 0 && !m.prompt.shown {
		how := pick(m.dialog != nil || m.typing(), "shown when you finish here", "press v to decide")
		add("◆", bold+yellow, count(n, "request")+" waiting for you: "+how)
	}
	for _, fault := range m.state.Faults {
		add("✗", red, fault)
	}
	if m.options.Banner != "" {
		add("»", faint, m.options.Banner)
	}
	if !m.touched { // from then on they are on the help page
		for _, notice := range m.state.Notices {
			add("•", faint, notice)
		}
	}
	return lines[:min(len(lines), most)]
}

// A toast takes the footer's place until its time is up or a key is pressed.
type toast struct {
	words string
	style ink
	until time.Time
	// answer is true if it confirms the answer to a prompt.
	answer bool
}

func (m *model) say(words string) {
	m.toast = toast{words: "✓ " + words, style: green, until: m.now.Add(4 * time.Second)}
}

func (m *model) complain(err error) {
	m.toast = toast{words: "✗ " + err.Error(), style: red, until: m.now.Add(15 * time.Second)}
}

func (m *model) toastLines(most int) []string {
	if m.line != nil || !m.now.Before(m.toast.until) {
		return nil
	}
	m.redrawAt(m.toast.until)
	words := m.toast.style.on(safe(head(m.toast.words, 2000)))
	if m.toast.answer && m.prompt.shown { // it must not pass for the answer to this one
		return []string{" " + clip(faint.on("Before this one: ")+words, m.width-2)}
	}
	lines := wrap(words, m.width-2)
	return margin(lines[:min(len(lines), most, 3)])
}

func (m *model) footer() string {
	if m.line != nil && m.dialog == nil {
		return m.line.draw(m.width)
	}
	var always string
	handlers := m.keys()
	if m.dialog == nil && !m.typing() {
		// The way out comes first, so that it is never the one left off.
		if at := slices.IndexFunc(handlers, func(h handler) bool { return h.keys == keyBack.keys }); at >= 0 {
			handlers = slices.Insert(handlers, 0, handlers[at])
		}
		always = hint(keyHelp, "help") + "  " + hint(keyQuit, pick(m.options.Attached, "detach", "quit")) + " "
	}
	return spread(" "+hints(handlers, m.width-cells(always)-3), always, m.width)
}

func hint(b *binding, words string) string {
	return (bold + accent).on(b.short()) + " " + faint.on(words)
}

// hints lists as many of the keys as fit.
func hints(handlers []handler, width int) string {
	var shown, taken []string
	for _, h := range handlers {
		words := cmp.Or(h.words, h.hint)
		if !h.quiet && words != "" && !slices.Contains(taken, h.keys) {
			if next := hint(h.binding, words); cells(next) <= width {
				shown, width = append(shown, next), width-cells(next)-2
			}
		}
		taken = append(taken, h.keys)
	}
	return strings.Join(shown, "  ")
}
