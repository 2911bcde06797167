package tui

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
)

// questionLines are the parts of a prompt.
type questionLines struct {
	// call says who asks for what, why gives the reasons for asking, and scopes says what each answer would cover.
	call, why, scopes []string
	// brief replaces scopes, and makes why optional, on a screen that is too small for both.
	brief []string
	// cut is true if call holds only the start of the call. The other parts are then empty.
	cut bool
}

// requestLines returns what a prompt says about a request to a server of the given kind. It cuts
// the command and the arguments after about maxLines each. Text from the request never
// appears in the column of titles, so it cannot imitate the console's own words.
func requestLines(r *approvals.Request, kind operator.ServerKind, whatIf bool, width, maxLines int) questionLines {
	valueWidth := width - titleWidth
	lines := slices.Concat(
		fact("Who", dotted(bold.render(clip(clientName(r.Client), 40)), faint.render("session ")+label(r.Session)), width),
		fact("Tool", dotted(bold.render(safe(r.Tool)), onlyIf(r.Server != "", faint.render("server ")+safe(r.Server))), width),
	)
	if r.Command != "" {
		command := outline{width: valueWidth, maxLines: maxLines}
		command.text("", r.Command, bold)
		lines = append(lines, titled("Command", command.lines...)...)
		if command.full() {
			return questionLines{call: lines, cut: true}
		}
	}
	// A PowerShell command line holds every argument.
	if r.Command == "" || kind != operator.PowerShellServer {
		arguments, whole := argumentLines(r, valueWidth, maxLines)
		lines = append(lines, titled("Arguments", arguments...)...)
		if !whole {
			return questionLines{call: lines, cut: true}
		}
	}

	var reasons, alerts []string
	for _, need := range r.Needs {
		reasons = append(reasons, needLines(need, valueWidth)...)
	}
	for _, alert := range r.Alerts {
		alerts = append(alerts, wrapHanging(red.render("▲ "), "  ", red.render(safe(alert)), valueWidth)...)
	}
	offers := slices.Concat(
		fact("Unconfined", onlyIf(r.OffersUnconfined, yellow.render("one run that can reach all your files and the network")), width),
		fact("WhatIf", onlyIf(whatIf, "a dry run, which "+yellow.render("runs the cmdlet's code")+" and may have effects"), width))
	return questionLines{
		call:   append(lines, titled("Alerts", alerts...)...),
		why:    titled("Why", reasons...),
		scopes: append(scopeLines(r, width), offers...),
		brief:  append(briefLines(r, width), offers...),
	}
}

func clientName(name string) string { return ifElse(name == "", "(unnamed)", label(name)) }

// argumentLines returns the outline of a request's arguments, and whether it is complete. It leaves out a command that is already shown.
func argumentLines(r *approvals.Request, width, maxLines int) (lines []string, whole bool) {
	if len(r.Arguments) == 0 {
		return nil, true
	}
	o := outline{width: width, maxLines: maxLines}
	arguments, whole := parseStart(string(r.Arguments), maxLines)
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
		title = "asks every time"
		why = need.Subject + onlyIf(why != "", ": "+why)
	} else if why == "" && need.Kind != approvals.Category {
		why = need.Subject
	}
	return wrapHanging("• ", "  ", yellow.render(safe(title))+onlyIf(why != "", ": "+safe(why)), width)
}

// previewLines returns a shell command's effect or a cmdlet's dry run, with any diff in colour.
func previewLines(preview string, kind operator.ServerKind, width int) (lines []string) {
	for line := range strings.Lines(preview) {
		_, st := diffStyle(line)
		lines = append(lines, quoted(strings.TrimSuffix(line, "\n"), st, width-titleWidth)...)
	}
	return titled(ifElse(kind == operator.ShellServer, "Effect", "Dry run"), lines...)
}

// scopeLines says what each allow key would cover, including the exact rule that "always" saves.
func scopeLines(r *approvals.Request, width int) []string {
	var grants []string
	var admits, saves bool
	for _, need := range r.Needs {
		if !need.AsksEveryTime() {
			grants = append(grants, grantLines(need, width-titleWidth)...)
			admits = admits || need.Kind == approvals.Admission
			saves = saves || need.Kind != approvals.Admission
		}
	}
	lines := fact("Once", "this call only"+onlyIf(admits, ", and the session is let in"), width)
	if grants == nil {
		return slices.Concat(lines, fact("Session", "this call only: nothing here can be granted", width), fact("Always", "likewise", width))
	}
	always := "saves the same as a rule for every client, until revoked" + onlyIf(admits, ", except for letting in")
	return slices.Concat(lines,
		titled("Session", append(wrap("until this session ends, with no further prompt:", width-titleWidth), grants...)...),
		fact("Always", ifElse(saves, always, "the same: letting a session in is never saved"), width))
}

func grantLines(need approvals.Need, width int) []string {
	return wrapHanging("• ", "  ", accent.render(safe(need.String())), width)
}

// briefLines is a short form of the reasons and the scopes, which names each need only once.
func briefLines(r *approvals.Request, width int) []string {
	var needs []string
	for _, need := range r.Needs {
		needs = append(needs, ifElse(!need.AsksEveryTime(), grantLines, needLines)(need, width-titleWidth)...)
	}
	scopes := fact("Allow for", "y this call · s this session · A every client, as a saved rule", width)
	return append(titled("Needs to", needs...), scopes...)
}

func reloadLines(reload *operator.Reload, file string, width int) []string {
	return slices.Concat(
		fact("File", safe(file), width),
		fact("Why", "it starts a program or widens a permission", width),
		titled("Change", diffLines(reload.Diff, width-titleWidth)...),
	)
}
