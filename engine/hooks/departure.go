package hooks

import (
	"context"
	"time"

	"mcpconsole/engine/departure"
	"mcpconsole/engine/hooks/agent"
)

// untilUserLeaves returns a context that also ends when the user has left an agent that lets its hook run on. Gemini CLI does so after
// Esc, and Codex's daemon after its terminal has closed. Gemini itself runs nothing after Esc, so a late approval does no harm.
func (c *Call) untilUserLeaves(ctx context.Context) (context.Context, context.CancelFunc) {
	const interval = 250 * time.Millisecond
	ctx, stop := context.WithCancel(ctx)
	var watch func() (left func() string)
	switch c.agent.Name {
	case agent.Gemini:
		left := departure.WatchGeminiChat(c.event.Transcript, time.Now())
		watch = func() func() string { return left }
	case agent.Codex:
		watch = func() func() string { return departure.WatchCodexTerminals(c.session.Place().Dir) }
	default:
		return ctx, stop
	}
	go func() {
		// Finding the terminals reads every process, which is not worth doing for a call that is answered at once.
		const delay = 10 * time.Millisecond
		if !lasts(ctx, delay) {
			return
		}
		for left := watch(); left != nil && lasts(ctx, interval); {
			if left() != "" {
				stop()
			}
		}
	}()
	return ctx, stop
}

// lasts waits for some time, and reports false if the context ends first.
func lasts(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
