package tui

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/text"
)

// addEffects adds the effects, with their diffs. If they need more than rows, it makes the harmless ones
// shorter, the last first: each is cut to one row, and then they are only counted. The details have them whole.
func (w wording) addEffects(o *outline, rows int) {
	lines := make([][]string, len(w.Effects))
	var harmless []int
	for at, effect := range slices.Backward(w.Effects) {
		lines[at] = noteLines(effectSign(effect), w.effectWords(effect), o.width)
		rows -= len(lines[at])
		if !effect.Destructive && effect.Diff == "" {
			harmless = append(harmless, at)
		}
	}
	for _, at := range harmless {
		if rows < 0 && len(lines[at]) > 1 {
			rows += len(lines[at]) - 1
			more := faint.render(" (d shows all)")
			lines[at] = []string{clip(effectSign(w.Effects[at])+" "+w.effectWords(w.Effects[at]), o.width-cells(more)) + reset + more}
		}
	}
	// The count takes a row itself, so it is worth having only for two effects or more. The first effect always stays.
	countable := slices.DeleteFunc(harmless, func(at int) bool { return at == 0 })
	counted := min(1-rows, len(countable))
	if counted > 1 {
		for _, at := range countable[:counted] {
			lines[at] = nil
		}
	}
	endsWithWords := false
	for at, effect := range w.Effects {
		if !o.full() && lines[at] != nil {
			o.lines = append(o.lines, lines[at]...)
			o.diff(effect.Diff)
			endsWithWords = effect.Diff == ""
		}
	}
	if counted <= 1 || o.full() {
		return
	}
	count := text.Plural(counted, "more effect")
	beside := faint.render(" · " + count + " (d shows all)")
	// If there is still a row too many, the count shares the last one.
	if last := len(o.lines) - 1; rows+counted < 1 && endsWithWords && cells(o.lines[last]+beside) <= o.width {
		o.lines[last] += beside
	} else {
		o.note(faint.render("·"), "… and "+count+faint.render(" (d shows all)"))
	}
}

// undoLines say what an undo could take back.
func (w wording) undoLines(width int) []string {
	switch {
	case w.Undo == "":
		return nil
	case w.CannotUndo:
		return noteLines(red.bold().render("!"), red.bold().render(safe(w.Undo)), width)
	}
	return noteLines(green.render("↶"), green.render(safe(w.Undo)), width)
}

func effectSign(effect approvals.Effect) string {
	return ifElse(effect.Destructive, red.bold().render("!"), faint.render("·"))
}

func (w wording) effectWords(effect approvals.Effect) string {
	words := effect.Words
	// The command is on the row above, so the sentence need not start with it again.
	if rest, repeats := strings.CutPrefix(words, w.Command+" can "); repeats {
		words = "Can " + rest
	}
	return ifElse(effect.Destructive, red.bold(), plain).render(safe(words)) + onlyIf(len(effect.Details) > 0, faint.render(" (d shows all)"))
}
