package tui

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// The kinds of server whose requests are shown in their own way.
const (
	shellKind      = "shell"
	powerShellKind = "powershell"
)

// questionLines are the parts of a prompt.
type questionLines struct {
	// call is who asks for what, why gives the causes, and terms says what each answer would cover.
	call, why, terms []string
	// brief stands for why and terms on a screen that cannot hold both.
	brief []string
	// cut is true if call is only the start of the call, and nothing follows it yet.
	cut bool
}

// requestLines is what a prompt says about a request to a server of that kind.
// Only the console's own words ever stand in the column of titles. A command
// or arguments that take more than about most lines are cut.
func requestLines(r *approvals.Request, kind string, whatIf bool, width, most int) questionLines {
	room := width - termWidth
	lines := slices.Concat(
		fact("Who", dotted(bold.on(clip(clientName(r.Client), 40)), faint.on("session ")+label(r.Session)), width),
		fact("Tool", dotted(bold.on(safe(r.Tool)), only(r.Server != "", faint.on("server ")+safe(r.Server))), width),
	)
	if r.Command != "" {
		command := outline{width: room, most: most}
		command.text("", r.Command, bold)
		if lines = append(lines, titled("Command", command.lines...)...); command.full() {
			return questionLines{call: lines, cut: true}
		}
	}
	// A PowerShell command line holds every argument.
	if r.Command == "" || kind != powerShellKind {
		arguments, whole := argumentLines(r, room, most)
		if lines = append(lines, titled("Arguments", arguments...)...); !whole {
			return questionLines{call: lines, cut: true}
		}
	}

	var reasons, alerts []string
	for _, need := range r.Needs {
		reasons = append(reasons, needLines(need, room)...)
	}
	for _, alert := range r.Alerts {
		alerts = append(alerts, hang(red.on("▲ "), "  ", red.on(safe(alert)), room)...)
	}
	offers := slices.Concat(
		fact("Unconfined", only(r.OffersUnconfined, yellow.on("one run that can reach all your files and the network")), width),
		fact("WhatIf", only(whatIf, "a dry run, which "+yellow.on("runs the cmdlet's code")+" and may have effects"), width))
	return questionLines{
		call: append(lines, titled("Alerts", alerts...)...), why: titled("Why", reasons...),
		terms: append(scopeLines(r, width), offers...), brief: append(briefLines(r, width), offers...),
	}
}

func clientName(name string) string { return pick(name == "", "(unnamed)", label(name)) }

// argumentLines leaves out only what the command line already shows.
func argumentLines(r *approvals.Request, width, most int) (lines []string, whole bool) {
	if len(r.Arguments) == 0 {
		return nil, true
	}
	o := outline{width: width, most: most}
	arguments, whole := parseStart(string(r.Arguments), most)
	if arguments == nil {
		o.text("", string(r.Arguments), plain)
		return o.lines, !o.full()
	}
	if r.Command != "" && arguments.kind == objectNode {
		arguments.children = slices.DeleteFunc(arguments.children, func(n *node) bool { return n.key == "command" && n.text == r.Command })
		if len(arguments.children) == 0 {
			return nil, whole
		}
	}
	o.value(arguments, "", 0)
	return o.lines, whole && !o.full()
}

func needLines(need approvals.Need, width int) []string {
	title := strings.ReplaceAll(string(need.Kind), "-", " ")
	if need.Kind == approvals.Category {
		title = need.Subject
	}
	why := need.Why
	if need.Kind == approvals.EachTime {
		title, why = "asks every time", need.Subject+only(why != "", ": "+why)
	} else if why == "" && need.Kind != approvals.Category {
		why = need.Subject
	}
	return hang("• ", "  ", yellow.on(safe(title))+only(why != "", ": "+safe(why)), width)
}

// previewLines show a shell line's effect, or a cmdlet's dry run, with any diff in colour.
func previewLines(preview, kind string, width int) (lines []string) {
	for line := range strings.Lines(preview) {
		style := pick(line[0] == '+', green, pick(line[0] == '-', red, plain))
		lines = append(lines, quoted(strings.TrimSuffix(line, "\n"), style, width-termWidth)...)
	}
	return titled(pick(kind == shellKind, "Effect", "Dry run"), lines...)
}

// scopeLines say what each allow key would cover, with the exact rule that "always" saves.
func scopeLines(r *approvals.Request, width int) []string {
	var grants []string
	admits, saves := false, false
	for _, need := range r.Needs {
		if need.Lasts(approvals.Session) {
			grants = append(grants, grantLines(need, width-termWidth)...)
			admits, saves = admits || need.Kind == approvals.Admission, saves || need.Kind != approvals.Admission
		}
	}
	lines := fact("Once", "this call only"+only(admits, ", and the session is let in"), width)
	if grants == nil {
		return slices.Concat(lines, fact("Session", "this call only: nothing here can be granted", width), fact("Always", "likewise", width))
	}
	always := "saves the same as a rule for every client, until revoked" + only(admits, ", except for letting in")
	return slices.Concat(lines,
		titled("Session", append(wrap("until this session ends, with no further prompt:", width-termWidth), grants...)...),
		fact("Always", pick(saves, always, "the same: letting a session in is never saved"), width))
}

func grantLines(need approvals.Need, width int) []string {
	return hang("• ", "  ", accent.on(safe(need.String())), width)
}

// briefLines name each need once.
func briefLines(r *approvals.Request, width int) []string {
	var needs []string
	for _, need := range r.Needs {
		needs = append(needs, pick(need.Lasts(approvals.Session), grantLines, needLines)(need, width-termWidth)...)
	}
	return append(titled("Needs to", needs...), fact("Allow for", "y this call · s this session · A every client, as a saved rule", width)...)
}

func reloadLines(reload *operator.Reload, file string, width int) []string {
	return slices.Concat(
		fact("File", safe(file), width),
		fact("Why", "it starts a program or widens a permission", width),
		titled("Change", diffLines(reload.Diff, width-termWidth)...),
	)
}
