// Package tui is the console. Start with [Run].
//
// One model routes keys and messages. Each pane and page is a view: it draws
// its visible rows and lists the keys that apply to it now, and that list drives
// dispatch and the footer. Views ask the host through a feed, off the event loop.
// Text from outside is drawn only through safe, label or logText.
package tui

import (
	"context"
	"errors"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"mcpconsole/engine/operator"
)

// Options say how a console was started.
type Options struct {
	// Attached is true when the host is another process, which quitting leaves running.
	Attached bool
	// Self is this binary with its global flags. Without it, import and install are not offered.
	Self []string
	// SaveDir receives what the operator saves, and drafts for the editor.
	SaveDir string
	// Banner is a line that stays under the header.
	Banner string
}

// ErrHostGone is why Run returns when the host ends first.
var ErrHostGone = errors.New("the host has stopped")

// Run shows the console until the operator quits, ctx ends or the host goes
// away. It restores the terminal, also after a panic.
func Run(ctx context.Context, host operator.Host, options Options) error {
	// Left to itself, Bubble Tea waits for tmux to describe its colours, and takes NO_COLOR as a boolean.
	profile := max(colorprofile.Env(os.Environ()), colorprofile.ASCII)
	if os.Getenv("NO_COLOR") != "" {
		profile = colorprofile.ASCII
	}
	return run(ctx, host, options, tea.WithColorProfile(profile))
}

func run(ctx context.Context, host operator.Host, options Options, terminal ...tea.ProgramOption) error {
	work, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(work, host, options)
	_, err := tea.NewProgram(m, append(terminal, tea.WithContext(ctx), tea.WithFPS(framesPerSecond))...).Run()
	switch {
	case errors.Is(err, tea.ErrProgramPanic):
		return err
	case ctx.Err() != nil, errors.Is(err, tea.ErrInterrupted):
		return nil
	}
	return errors.Join(err, m.failure)
}

// The renderer draws on a frame's boundary, and only when something has changed.
const framesPerSecond = 120
