package hooks

import (
	"context"
	"time"

	"mcpconsole/engine/departure"
	"mcpconsole/engine/hooks/agent"
)

// untilUserLeaves returns a context that also ends when the user presses Esc in an agent that lets its hook run on, as Gemini CLI does.
// Gemini itself runs nothing after Esc, so an approval that comes before the next look does no harm.
func (c *Call) untilUserLeaves(ctx context.Context) (context.Context, context.CancelFunc) {
	const interval = 250 * time.Millisecond
	ctx, stop := context.WithCancel(ctx)
	if c.agent.Name != agent.Gemini {
		return ctx, stop
	}
	left := departure.WatchGeminiChat(c.event.Transcript, time.Now())
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(interval):
				if left() != "" {
					stop()
				}
			}
		}
	}()
	return ctx, stop
}
