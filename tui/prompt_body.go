package tui

// This file writes the main view of a prompt: who asks for what, and what is at stake.

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/operator"
)

const (
	// maxShortRows is how many rows the prompt for a one-line command takes inside its frame.
	maxShortRows = 7
	// titleMargin is how much of a row's width the top border needs beside its title, for the time left.
	titleMargin = 11
	// maxClientWidth is the most cells that the title gives to a client's name, and minProjectWidth the fewest for a project.
	maxClientWidth  = 30
	minProjectWidth = 16
)

// A wording puts one request into words. It quotes the request's text or puts it after a sign, so that it cannot imitate the console's.
type wording struct {
	*approvals.Request
	// kind is the kind of the request's server, and home is the user's home directory.
	kind operator.ServerKind
	home string
}

// title says who asks, where, and for what. If that is wider than width, rest has the words that the first row must say instead.
func (w wording) title(width int) (title, rest string) {
	who, what := w.titleParts(width)
	switch whole := who + " " + what; {
	case cells(whole) <= width:
		return whole, ""
	case cells(who+" …") <= width:
		return who + " …", what
	default:
		return clip(whole, width), whole
	}
}

// titleParts shortens the project if the sentence is wider than width.
func (w wording) titleParts(width int) (who, what string) {
	tool := w.toolName(w.Tool)
	what = "wants to use its tool " + tool
	if !w.OwnTool {
		tool += onlyIf(w.Server != "", " of "+quotedName(w.Server))
		what = "wants to call " + tool
	}
	switch {
	case w.TakenBack:
		what = "has had a change taken back"
	case w.Running:
		what = w.connecting()
	case w.HasRun:
		what = ifElse(w.Command != "", "has run this", "has called "+tool) + "; its result waits"
	case w.Command != "":
		what = "wants to run" + onlyIf(w.kind == operator.PowerShellServer, " in PowerShell")
	}
	who = ifElse(w.Client == "", "A client with no name", shorten(quotedName(head(w.Client, 200)), maxClientWidth))
	if w.Project == "" {
		return who, what
	}
	room := max(width-cells(who+" in  "+what), minProjectWidth)
	return who + " in " + shorten(safe(fromHome(w.Project, w.home)), room), what
}

// connecting says which program of a running call waits for which host.
func (w wording) connecting() string {
	for _, need := range w.Needs {
		if need.Kind == approvals.Host && w.kind == operator.StdioServer {
			return "calls " + quotedName(w.Server) + ", which wants to connect to " + safe(need.Subject)
		}
		if need.Kind == approvals.Host {
			return "runs " + quotedName(need.Program) + ", which wants to connect to " + safe(need.Subject)
		}
	}
	return "runs a program that wants to connect"
}

// toolName returns a tool's name without the prefix that only repeats its server.
func (w wording) toolName(exposed string) string {
	return quotedName(strings.TrimPrefix(exposed, w.Server+"__"))
}

// path returns a path for a sentence of the console's own, made safe. It starts with ./ in the project, and with ~ elsewhere in the home.
func (w wording) path(path string) string {
	if path != w.Project && approvals.Within(w.Project, path) {
		return quotedPath("." + path[len(w.Project):])
	}
	return quotedPath(fromHome(path, w.home))
}

// quotedPath quotes a path that could otherwise pass for more words of the sentence around it.
func quotedPath(path string) string {
	return ifElse(strings.ContainsAny(path, ` ,;"`), inQuotes(path), safe(path))
}

// sentence returns the host's words about a need, with the paths in them shortened.
func (w wording) sentence(s string) string {
	const separator = string(filepath.Separator)
	if w.Project != "" {
		s = strings.ReplaceAll(s, " "+w.Project+separator, " ."+separator)
	}
	return homedir.AbbreviateAll(s, w.home)
}

func (w wording) startsElsewhere() bool { return w.Dir != "" && !approvals.Within(w.Project, w.Dir) }

// isOutside is false of every path if the session has no project.
func (w wording) isOutside(path string) bool {
	return w.Project != "" && !approvals.Within(w.Project, path)
}

// mainLines returns the rows of the main view that stand above the answers, which take answerRows. It stops after about maxLines.
func (w wording) mainLines(width, answerRows, maxLines int) (lines []string, cut bool) {
	o := outline{width: width, maxLines: maxLines}
	if _, rest := w.title(width - titleMargin); rest != "" {
		o.note(faint.render("…"), bold.render(rest))
	}
	if w.Command != "" {
		o.text("", w.Command, bold)
	}
	// A PowerShell command line holds every argument.
	if w.Command == "" || w.kind != operator.PowerShellServer {
		o.arguments(w.Arguments, w.abridge)
	}
	if o.full() {
		return o.lines, true
	}
	warnings := outline{width: width, maxLines: unbounded}
	w.addWarnings(&warnings)
	o.lines = append(o.lines, warnings.lines...)
	isOneLine := w.Command != "" && len(o.lines)-len(warnings.lines) == 1
	undo := w.undoLines(width)
	w.addEffects(&o, ifElse(isOneLine, maxShortRows-answerRows-len(o.lines)-len(undo), maxShortRows))
	if !o.full() {
		o.lines = append(o.lines, undo...)
	}
	return o.lines, o.full()
}

// addWarnings adds what the operator must know beside the effects. None of it is ever left to the details.
func (w wording) addWarnings(o *outline) {
	for _, alert := range w.Alerts {
		o.note(red.bold().render("▲"), red.bold().render("Alert: ")+red.render(safe(alert)))
	}
	if w.Dir != "" && w.Dir != w.Project {
		outside := w.isOutside(w.Dir)
		o.note(ifElse(outside, yellow.render("!"), faint.render("·")), "Starts in "+w.path(w.Dir)+onlyIf(outside, ", outside the project"))
	}
	if w.TakenBack {
		const words = "While this ran, a file changed that later runs outside the sandbox. If you did that, put it back"
		o.note(yellow.render("!"), yellow.render(words))
		return
	}
	var everyTime []string
	for _, need := range w.Needs {
		if need.Kind == approvals.SecretFile {
			o.note(yellow.render("!"), yellow.render("Reads the secrets in ")+w.path(need.Subject)+onlyIf(!w.ByHand, ", for the model to see"))
		}
		if need.Kind == approvals.ReadDir && w.isOutside(need.Subject) && len(w.Effects) == 0 && !w.startsElsewhere() {
			o.note(faint.render("·"), "Reads in "+w.path(need.Subject)+", outside the project")
		}
		words := yellow.render("Asks every time to ") + safe(w.sentence(need.String()))
		if need.Irreversible {
			words = yellow.render("Asks every time, because this cannot be undone")
		}
		isSaidByUndo := need.Irreversible && w.CannotUndo
		if need.AsksEveryTime() && !isSaidByUndo && !slices.Contains(everyTime, words) {
			everyTime = append(everyTime, words)
			o.note(yellow.render("!"), words)
		}
	}
	if w.asksAhead(approvals.Write) && w.asksAhead(approvals.Delete) {
		o.note(red.bold().render("!"), red.bold().render("Asks ahead to change files, which includes deleting them"))
	}
	if admission, _ := w.Grants(approvals.Once); len(admission) > 0 {
		o.note(faint.render("·"), "This is the session's first call, and allowing it lets the session in")
	}
}

// asksAhead reports whether the request is for a whole category, before there is a command that needs it.
func (w wording) asksAhead(category string) bool {
	return w.Command == "" && slices.ContainsFunc(w.Needs, func(n approvals.Need) bool {
		return n.Kind == approvals.Category && n.Subject == category && n.Program == ""
	})
}

func clientName(name string) string { return ifElse(name == "", "(unnamed client)", label(name)) }

func reloadLines(reload *operator.Reload, file string, width int) []string {
	return slices.Concat(
		fact("File", safe(file), width),
		fact("Why", "it starts a program or widens a permission", width),
		titled("Change", diffLines(reload.Diff, width-titleWidth)...),
	)
}
