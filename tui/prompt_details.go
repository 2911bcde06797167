package tui

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
)

// detailLines returns all that is known about the request. The call itself is cut after about maxLines.
func (w wording) detailLines(preview string, width, maxLines int) (lines []string, cut bool) {
	inner := width - titleWidth
	var effects, previewLines []string
	for _, effect := range w.Effects {
		effects = append(effects, noteLines(effectSign(effect), safe(effect.Words), inner)...)
		for _, detail := range effect.Details {
			effects = append(effects, indent("  ", quotedLine(safe(detail), inner-2))...)
		}
	}
	for line := range strings.Lines(preview) {
		_, st := diffStyle(line)
		previewLines = append(previewLines, quoted(strings.TrimSuffix(line, "\n"), st, inner)...)
	}
	forSession, _ := w.Grants(approvals.Session)
	_, rules := w.Grants(approvals.Always)
	lines = slices.Concat(
		titled("Dry run", previewLines...),
		titled("Needs to", w.rightLines(w.Needs, inner)...),
		titled("Effects", effects...),
		titled("s grants", w.rightLines(forSession, inner)...),
		titled("A saves", w.rightLines(rules, inner)...),
		fact("p grants", onlyIf(w.OffersProject, w.projectDetails()), width),
		fact("P saves", onlyIf(w.OffersProject, "the same, as a rule for this project"), width),
		titled("N refuses", w.rightLines(w.Refusals(), inner)...),
		fact("u runs", onlyIf(w.OffersUnconfined, "this line once, unconfined: it can reach any file and any host"), width),
		fact("Who", dotted(bold.render(clientName(w.Client)), faint.render("session ")+label(w.Session)), width),
		fact("Project", safe(w.Project), width),
		fact("Starts in", safe(w.Dir), width),
		fact("Tool", dotted(bold.render(safe(w.Tool)), onlyIf(w.Server != "", faint.render("server ")+safe(w.Server))), width),
	)
	o := outline{width: inner, maxLines: maxLines}
	o.arguments(w.Arguments, func(*node) {})
	return append(lines, titled("Arguments", o.lines...)...), o.full()
}

// projectDetails says all that the answer p grants, and what it allows only once.
func (w wording) projectDetails() string {
	words := "any program, in a sandbox that can change and delete files in " + w.path(w.Project) + ", with a checkpoint first. " +
		"Hosts, logins, secret files, other directories and what cannot be undone still ask."
	granted, _ := w.Grants(approvals.ProjectSession)
	if once := approvals.Uncovered(w.Needs, granted); len(once) > 0 {
		words += " This call may also, once: " + safe(w.sentence(approvals.Describe(once)))
	}
	return words
}

// needLines says what a need allows, and what in the call causes it.
func needLines(need approvals.Need, width int) []string {
	words := onlyIf(need.Kind != "", safe(need.String())) // A need from an audit row that was edited has only its reason.
	return noteLines("•", words+onlyIf(words != "" && need.Why != "", ": ")+faint.render(safe(need.Why)), width)
}

// rightLines is like needLines for several rights, with their paths shortened.
func (w wording) rightLines(rights []approvals.Need, width int) (lines []string) {
	for _, right := range rights {
		right.Subject = fromHome(w.sentence(right.Subject), w.home)
		right.Dir = fromHome(right.Dir, w.home)
		right.Why = w.sentence(right.Why)
		lines = append(lines, needLines(right, width)...)
	}
	return lines
}
