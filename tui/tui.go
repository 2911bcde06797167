// Package tui is the console. Start with [Run].
//
// The model (model.go) handles each message in three steps. It passes the message to a key's
// handler or runs a callback, it updates the prompt and every view on screen, and it draws them.
// Drawing changes nothing. A view is a pane or a page, and holds only the parts that it uses,
// such as the hostClient, which talks to the host off the event loop, and the navigator.
// Each view lists the keys that apply to it now, and that list drives both dispatch and the footer.
//
// Lip Gloss gives the styles, borders, joins and layers, and Bubbles the key bindings, the footer and text editing.
// Lip Gloss drops spaces when it wraps, so text from outside is wrapped and cut by text.go before it gets there.
//
// Text from clients and servers must pass through safe, label or logText before it is drawn.
package tui

import (
	"context"
	"errors"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"mcpconsole/engine/operator"
)

// Options say how a console was started.
type Options struct {
	// Attached is true if the host is another process, which keeps running when the console quits.
	Attached bool
	// Self is the command that runs this binary, with its global flags. Without it, import and install are not offered.
	Self []string
	// SaveDir is the directory for the files that the operator saves, and for the editor's drafts.
	SaveDir string
	// Banner is a line that stays under the header.
	Banner string
	// Tip, if set, is called at each redraw. What it returns, unless that is empty, is shown above the banner.
	Tip func() string
}

// ErrHostGone is what Run returns if the host stops before the console does.
var ErrHostGone = errors.New("the host has stopped")

// Run shows the console until the operator quits, ctx ends or the host goes
// away. It restores the terminal, also after a panic.
func Run(ctx context.Context, host operator.Host, options Options) error {
	// Bubble Tea's own detection waits for tmux to describe its colours, and ignores a NO_COLOR that is not a boolean.
	profile := max(colorprofile.Env(os.Environ()), colorprofile.ASCII)
	if os.Getenv("NO_COLOR") != "" {
		profile = colorprofile.ASCII
	}
	return run(ctx, host, options, tea.WithColorProfile(profile))
}

func run(ctx context.Context, host operator.Host, options Options, terminal ...tea.ProgramOption) error {
	work, stop := context.WithCancel(ctx)
	var visits sync.WaitGroup
	visits.Go(func() { keepVisiting(work, host) })
	defer visits.Wait()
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

// framesPerSecond is how often the renderer checks for a new frame. It writes to the terminal only if the frame has changed.
const framesPerSecond = 120
