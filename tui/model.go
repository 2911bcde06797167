package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/operator"
)

// A view is a pane or a page.
type view interface {
	// draw returns exactly area.height lines of area.width cells.
	draw(area area) []string
	// keys lists what applies now, in the footer's order.
	keys() []handler
}

// A typist is a page that at times takes every key as text.
type typist interface {
	typing() bool
	input(msg tea.Msg)
}

type area struct {
	width, height int
	focused       bool
}

// The panes, in the order of their digits.
const (
	serversPane = iota
	sessionsPane
	grantsPane
	callsPane
	logsPane
	alertsPane
	paneCount
)

var paneNames = [paneCount]string{"Servers", "Sessions", "Grants", "Calls", "Stderr", "Alerts"}

type model struct {
	ctx     context.Context
	host    operator.Host
	options Options
	failure error

	state operator.State
	// version counts the states received; 0 means none yet.
	version int
	// doing holds the commands on their way, so that a held key sends one.
	doing  map[operator.Command]bool
	saving bool

	panes  [paneCount]view
	calls  *callList
	logs   *logList
	focus  int
	zoomed bool
	pages  []view
	prompt prompt
	dialog *dialog
	line   *lineInput
	toast  toast
	// away is true while another program has the terminal.
	away bool
	// touched is true once the operator has pressed a key.
	touched bool

	width, height int
	palette       palette
	frame         string
	now           time.Time
	// alarm is the earliest redraw that is scheduled, and wanted the earliest that this frame needs.
	alarm, wanted time.Time
	commands      []tea.Cmd
}

// A step is the part of some background work that runs on the event loop.
type step func()

func newModel(ctx context.Context, host operator.Host, options Options) *model {
	m := &model{ctx: ctx, host: host, options: options, focus: callsPane, doing: map[operator.Command]bool{}}
	m.calls, m.logs = newCallList(m), newLogList(m)
	m.panes = [paneCount]view{&serverList{m: m}, &sessionList{m: m}, &grantList{m: m}, m.calls, m.logs, &alertList{m: m}}
	m.prompt = prompt{m: m, marks: map[string]mark{}}
	return m
}

func (m *model) Init() tea.Cmd {
	return tea.Batch((&watcher{m: m}).next, tea.RequestBackgroundColor)
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m.now = time.Now()
	switch msg := msg.(type) {
	case step:
		msg()
	case tea.KeyPressMsg:
		m.touched, m.toast = true, toast{}
		if !dispatch(m.keys(), msg) {
			m.input(msg)
		}
		m.prompt.disarm()
	case tea.PasteMsg:
		m.input(msg)
		m.prompt.disarm()
	case tea.MouseMsg, tea.PasteStartMsg:
		m.prompt.disarm()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.prompt.disarm()
	case tea.BackgroundColorMsg:
		m.palette.background = msg.Color
	case tea.ColorProfileMsg:
		m.palette.profile = msg.Profile
	default:
		return m, nil
	}
	m.redraw()
	commands := m.commands
	m.commands = nil
	return m, tea.Batch(commands...)
}

func (m *model) View() tea.View {
	return tea.View{Content: m.frame, AltScreen: true, WindowTitle: m.windowTitle()}
}

// redraw happens in Update, because drawing tells the views what is on screen:
// which rows to fetch, and whether a request has been shown.
func (m *model) redraw() {
	m.wanted = time.Time{}
	m.frame = m.palette.apply(m.compose())
	if due := m.wanted; !due.IsZero() && (m.alarm.IsZero() || due.Before(m.alarm)) {
		m.alarm = due
		m.start(tea.Tick(due.Sub(m.now), func(time.Time) tea.Msg {
			return step(func() {
				if m.alarm.Equal(due) {
					m.alarm = time.Time{}
				}
			})
		}))
	}
}

// redrawAt asks for a frame at a later time. Nothing else ticks.
func (m *model) redrawAt(due time.Time) {
	if m.wanted.IsZero() || due.Before(m.wanted) {
		m.wanted = due
	}
}

// tickEverySecond keeps a clock on screen moving.
func (m *model) tickEverySecond() { m.redrawAt(m.now.Add(time.Second)) }

func (m *model) start(command tea.Cmd) { m.commands = append(m.commands, command) }

// top is the view that has the keys when no prompt, dialog or field does.
func (m *model) top() view {
	if len(m.pages) > 0 {
		return m.pages[len(m.pages)-1]
	}
	return m.panes[m.focus]
}

func (m *model) open(page view) { m.pages = append(m.pages, page) }

func (m *model) back() { m.pages = m.pages[:len(m.pages)-1] }

func (m *model) show(pane int) { m.focus, m.pages = (pane+paneCount)%paneCount, nil }

// typing reports whether a text field has the keys.
func (m *model) typing() bool {
	page, ok := m.top().(typist)
	return m.line != nil || ok && page.typing()
}

func (m *model) input(msg tea.Msg) {
	switch {
	case m.dialog != nil:
	case m.line != nil:
		m.line.input(msg)
	case m.typing():
		m.top().(typist).input(msg)
	}
}

func (m *model) keys() []handler {
	switch {
	case m.dialog != nil:
		return m.dialog.keys()
	case m.line != nil:
		return append(m.line.keys(), on(keyInterrupt, m.quit))
	case m.typing():
		return append(m.top().keys(), on(keyInterrupt, m.quit))
	case m.prompt.shown:
		// The panes stay in reach for a look, but nothing in them can be changed by a key meant for the prompt.
		looking := slices.DeleteFunc(m.top().keys(), func(h handler) bool { return h.binding != keyFilter && h.binding != keyClear })
		return slices.Concat(m.prompt.keys(), quietly(looking...), m.navigation())
	}
	return slices.Concat(when(len(m.prompt.waiting) > 0, on(keyRequests, m.prompt.recall)), m.top().keys(), m.navigation())
}

func (m *model) navigation() []handler {
	_, helping := m.top().(*helpPage)
	return slices.Concat(
		when(len(m.pages) > 0, on(keyBack, m.back)),
		when(len(m.pages) == 0 && m.zoomed, on(keyBack, func() { m.zoomed = false })),
		when(len(m.pages) == 0 && m.wide() && !m.prompt.shown, on(keyZoom, func() { m.zoomed = !m.zoomed })),
		[]handler{
			on(keyNextPane, func() { m.show(m.focus + 1) }),
			on(keyPreviousPane, func() { m.show(m.focus - 1) }),
			{binding: keyPane, act: m.show},
			on(keyQuit, m.quit),
			on(keyInterrupt, m.quit),
		},
		when(!helping, on(keyHelp, func() { m.open(newHelpPage(m)) })),
	)
}

func (m *model) quit() {
	leave := func() { m.start(tea.Quit) }
	sessions, requests := len(m.state.Sessions), len(m.state.Pending)
	switch {
	case sessions == 0 && requests == 0:
		leave()
		return
	case m.options.Attached:
		m.confirm("Detach", "The host goes on with "+count(sessions, "session")+". Requests will wait for the next console.", leave)
	default:
		m.confirm("Quit", "This stops the host and its servers, ends "+count(sessions, "session")+" and denies what is waiting.", leave)
	}
	m.dialog.quitting = true
}
