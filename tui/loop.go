package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// A callback is a message that Update runs. Background work returns one to change state on the event loop.
type callback func()

// A loop is what the parts of the console need from the event loop: the time, a way to
// start work and to ask for a redraw, and a place to report how the work ended.
type loop struct {
	// now is when the current update began.
	now   time.Time
	toast toast

	// commands and wantedRedraw collect what the current update has asked for.
	commands     []tea.Cmd
	wantedRedraw time.Time
	// nextRedraw is when the earliest running timer fires, or zero if none is running.
	nextRedraw time.Time
}

// A toast is a message that takes the footer's place until it expires or a key is pressed.
type toast struct {
	message string
	style   style
	expires time.Time
	// confirmsAnswer is true if the message confirms the answer to a prompt.
	confirmsAnswer bool
}

// start runs a command once the current update has finished.
func (l *loop) start(command tea.Cmd) { l.commands = append(l.commands, command) }

// background runs work off the event loop, and then the callback that it returns. If the work fails, the error is shown instead.
func (l *loop) background(work func() (callback, error)) {
	l.start(func() tea.Msg {
		then, err := work()
		return ifElse(err == nil, then, func() { l.showError(err) })
	})
}

func (l *loop) showSuccess(message string) {
	l.toast = toast{message: "✓ " + message, style: green, expires: l.now.Add(4 * time.Second)}
}

func (l *loop) showNote(message string) {
	l.toast = toast{message: message, style: plain, expires: l.now.Add(6 * time.Second)}
}

func (l *loop) showError(err error) {
	l.toast = toast{message: "✗ " + err.Error(), style: red, expires: l.now.Add(15 * time.Second)}
}

// redrawAt asks for an update at a later time. The console has no other timer, so it does nothing while it is idle.
func (l *loop) redrawAt(due time.Time) {
	if l.wantedRedraw.IsZero() || due.Before(l.wantedRedraw) {
		l.wantedRedraw = due
	}
}

// tickEverySecond keeps a clock on screen moving.
func (l *loop) tickEverySecond() { l.redrawAt(l.now.Add(time.Second)) }

// flush ends an update. It returns the commands to run, with a timer for the wanted redraw unless an earlier one is running.
func (l *loop) flush() tea.Cmd {
	if due := l.wantedRedraw; !due.IsZero() && (l.nextRedraw.IsZero() || due.Before(l.nextRedraw)) {
		l.nextRedraw = due
		fired := callback(func() {
			if l.nextRedraw.Equal(due) {
				l.nextRedraw = time.Time{}
			}
		})
		l.start(tea.Tick(due.Sub(l.now), func(time.Time) tea.Msg { return fired }))
	}
	commands := l.commands
	l.commands = nil
	l.wantedRedraw = time.Time{}
	return tea.Batch(commands...)
}
