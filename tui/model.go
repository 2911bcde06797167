package tui

import (
	"context"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// A model wires the parts of the console together and routes messages to them. No part points back at it.
type model struct {
	options Options
	// failure is the error that Run returns.
	failure error

	loop     *loop
	host     *hostClient
	watcher  *watcher
	nav      *navigator
	programs *programs
	prompt   *prompt
	calls    *callList
	changes  *changeActions

	// keyPressed is true once the operator has pressed any key.
	keyPressed    bool
	width, height int
	palette       palette
	// frame is the screen as the last update left it.
	frame string
}

func newModel(ctx context.Context, api operator.Host, options Options) *model {
	events := &loop{}
	host := &hostClient{ctx: ctx, loop: events, api: api, inFlight: map[operator.Command]bool{}}
	nav := &navigator{focus: callsPane}
	export := &exporter{loop: events, dir: options.SaveDir}
	external := &programs{ctx: ctx, loop: events, nav: nav, export: export}
	guide := &setupGuide{host: host, nav: nav, programs: external, self: options.Self}
	changes := &changeActions{host: host, nav: nav, export: export}
	onCall := &callActions{host: host, nav: nav, export: export, programs: external, changes: changes}

	calls := newCallList(host, nav, export, onCall, guide)
	logs := newLogList(host, nav, export)
	onServer := &serverActions{host: host, nav: nav, export: export, calls: onCall, showLog: logs.showServer, showCalls: calls.showMatching}
	onServer.directory, _ = os.Getwd() // Without it, a relative path starts at the configuration's directory.
	guide.add = onServer.addKey()
	nav.panes = [paneCount]view{
		serversPane:  &serverList{host: host, nav: nav, actions: onServer, guide: guide},
		sessionsPane: &sessionList{host: host, nav: nav, changes: changes, showCalls: calls.showMatching, showJob: logs.showJob},
		grantsPane:   &grantList{host: host, nav: nav},
		callsPane:    calls,
		logsPane:     logs,
		alertsPane:   &alertList{host: host, nav: nav, export: export, calls: onCall},
	}
	return &model{
		options:  options,
		loop:     events,
		host:     host,
		watcher:  &watcher{ctx: ctx, host: api},
		nav:      nav,
		programs: external,
		prompt:   &prompt{host: host, nav: nav},
		calls:    calls,
		changes:  changes,
	}
}

func (m *model) Init() tea.Cmd {
	visit := func() tea.Msg { return m.changes.away.fetch(m.host.api) }
	return tea.Batch(m.watcher.next, visit, tea.RequestBackgroundColor)
}

// Update handles a message, updates whatever is on screen, and then draws it. It draws the frame
// itself so that the lines that the prompt counts as seen are always the ones that View returns.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m.loop.now = time.Now()
	switch msg := msg.(type) {
	case callback:
		msg()
	case stateMsg:
		m.setState(operator.State(msg))
		m.loop.start(m.watcher.next)
	case hostGoneMsg:
		m.failure = ErrHostGone
		m.loop.start(tea.Quit)
	case tea.KeyPressMsg:
		m.keyPressed = true
		m.loop.toast = toast{}
		if !dispatch(m.keys(), msg) {
			m.nav.input(msg)
		}
		m.disarm()
	case tea.PasteMsg:
		m.nav.input(msg)
		m.disarm()
	case tea.MouseMsg, tea.PasteStartMsg:
		m.disarm()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.disarm()
	case tea.BackgroundColorMsg:
		m.palette.background = msg.Color
	case tea.ColorProfileMsg:
		m.palette.profile = msg.Profile
	default:
		return m, nil
	}
	m.frame = m.draw(m.updateScreen())
	return m, m.loop.flush()
}

// disarm starts the wait for quiet input again, for the prompt and for the plan of an undo.
func (m *model) disarm() {
	m.prompt.disarm()
	if plan, ok := m.nav.top().(*undoPage); ok {
		plan.disarm()
	}
}

func (m *model) View() tea.View {
	return tea.View{Content: m.frame, AltScreen: true, WindowTitle: m.windowTitle()}
}

func (m *model) setState(state operator.State) {
	m.host.state = state
	m.host.version++
	m.prompt.sync()
}

// keys returns the keys that apply now. Of two handlers for one key, the first wins.
func (m *model) keys() []handler {
	top := m.nav.top()
	switch {
	case m.nav.dialog != nil:
		return m.nav.dialog.keys()
	case m.nav.line != nil:
		return append(m.nav.line.keys(), on(keyInterrupt, m.quit))
	case m.nav.typing():
		return append(top.keys(), on(keyInterrupt, m.quit))
	case m.prompt.shown:
		// Of a view's keys only its filter works, so that a key meant for the prompt cannot change anything behind it.
		filter := slices.DeleteFunc(top.keys(), func(h handler) bool { return h.binding != keyFilter && h.binding != keyClear })
		return slices.Concat(m.prompt.keys(), withoutHints(filter...), m.globalKeys())
	}
	return slices.Concat(when(len(m.prompt.waiting) > 0, on(keyRequests, m.prompt.recall)), top.keys(), m.globalKeys())
}

func (m *model) globalKeys() []handler {
	nav := m.nav
	_, onHelp := nav.top().(*helpPage)
	return slices.Concat(
		when(len(nav.pages) > 0, on(keyBack, nav.back)),
		when(len(nav.pages) == 0 && nav.zoomed, on(keyBack, func() { nav.zoomed = false })),
		when(len(nav.pages) == 0 && m.wide() && !m.prompt.shown, on(keyZoom, func() { nav.zoomed = !nav.zoomed })),
		[]handler{
			on(keyNextPane, func() { nav.show(nav.focus + 1) }),
			on(keyPreviousPane, func() { nav.show(nav.focus - 1) }),
			{binding: keyPane, act: func(nth int) { nav.show(paneID(nth)) }},
			{binding: keyChanges, act: func(int) { m.changes.open() }}, // The footer has its hint beside that for help.
			on(keyQuit, m.quit),
			on(keyInterrupt, m.quit),
		},
		when(!onHelp, on(keyHelp, func() { nav.open(newHelpPage(&m.host.state, nav.back)) })),
	)
}

// quit ends the console. It asks first if there are sessions or requests.
func (m *model) quit() {
	leave := func() { m.loop.start(tea.Quit) }
	state := &m.host.state
	if len(state.Sessions) == 0 && len(state.Pending) == 0 {
		leave()
		return
	}
	sessions := text.Plural(len(state.Sessions), "session")
	if m.options.Attached {
		m.nav.confirm("Detach", "The host goes on with "+sessions+". Requests will wait for the next console.", leave)
	} else {
		m.nav.confirm("Quit", "This stops the host and its servers, ends "+sessions+" and denies what is waiting.", leave)
	}
	m.nav.dialog.quitting = true
}
