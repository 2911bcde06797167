package tui

import (
	"strings"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// A headline is a call's command, or its tool with its files or arguments. It is safe to draw.
type headline struct {
	name, subject string
	isUndo        bool
}

func newHeadline(c record.Call, home string) headline {
	name, subject := c.Headline(home)
	return headline{label(name), safe(strings.ReplaceAll(text.Ends(subject, 600), "\n", "↵")), c.IsUndo()}
}

// draw fits the headline into width cells. The subject is cut in the middle.
func (h headline) draw(width int) string {
	if h.name == "" {
		return ifElse(h.isUndo, magenta, plain).render(shorten(h.subject, width))
	}
	name := shorten(h.name, max(width-cells(h.subject)-1, width/2))
	return ifElse(h.isUndo, magenta, accent).render(name) + onlyIf(h.subject != "", " "+shorten(h.subject, width-cells(name)-1))
}

// headlines outlast a frame, because making one decodes all of a call's stored arguments, which may be many kilobytes.
type headlines struct {
	of   map[record.Call]headline
	home string
}

// update keeps the headlines of these calls, and makes those that are missing.
func (h *headlines) update(calls []record.Call, home string) {
	kept := make(map[record.Call]headline, len(calls))
	for _, c := range calls {
		made, ok := h.of[c]
		if !ok || home != h.home {
			made = newHeadline(c, home)
		}
		kept[c] = made
	}
	*h = headlines{kept, home}
}
