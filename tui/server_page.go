package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// A serverPage shows a server's health, and lists its entries: its tools, resources or prompts, or what its sandbox saw.
type serverPage struct {
	list[operator.Entry]
	host    *hostClient
	nav     *navigator
	actions *serverActions

	fetcher fetcher
	detail  operator.ServerDetail
	tab     entryTab
	sandbox sandboxList
	// facts are the lines of the box at the top.
	facts []string
	// preview describes the selected entry on a wide screen. It is built again when previewKey changes.
	preview    document
	previewKey string
}

// An entryTab says which of a server's entries the page lists.
type entryTab int

const (
	toolsTab entryTab = iota
	resourcesTab
	promptsTab
	sandboxTab
	tabCount
)

var tabNames = [tabCount]string{toolsTab: "Tools", resourcesTab: "Resources", promptsTab: "Prompts", sandboxTab: "Sandbox"}

func newServerPage(host *hostClient, nav *navigator, actions *serverActions, server operator.Server) *serverPage {
	return &serverPage{
		host: host, nav: nav, actions: actions, detail: operator.ServerDetail{Server: server},
		sandbox: sandboxList{host: host, nav: nav}, tab: ifElse(wasDenied(server), sandboxTab, toolsTab),
	}
}

// tabs returns how many tabs the page has. The last is there only for a sandboxed server.
func (p *serverPage) tabs() entryTab { return ifElse(p.detail.Sandbox != nil, tabCount, sandboxTab) }

func (p *serverPage) entries(tab entryTab) []operator.Entry {
	switch tab {
	case toolsTab:
		return p.detail.ToolList
	case resourcesTab:
		return p.detail.Resources
	case promptsTab:
		return p.detail.Prompts
	}
	return nil
}

// split divides an area between the facts, the list of entries, and the preview beside it. The preview's width is 0 if there is none.
func (p *serverPage) split(a area) (facts, entries, preview area) {
	minListHeight := ifElse(len(p.items) > 0 || p.tab == sandboxTab, min(a.height/2, 7), minBoxHeight)
	facts = a.part(a.width, clamp(len(p.facts)+2, 0, a.height-minListHeight))
	a.height -= facts.height
	if len(p.items) > 0 && a.width >= wideWidth {
		preview = a.part(a.width*45/100, a.height)
		a.width -= preview.width
	}
	return facts, a, preview
}

func (p *serverPage) update(a area) {
	name := p.detail.Name
	p.fetcher.refresh(p.host, name, func() (callback, error) {
		detail, err := p.host.api.Server(name)
		return func() { p.detail = detail }, err
	})
	p.host.loop.tickEverySecond()
	if p.tab >= p.tabs() {
		p.tab = toolsTab
	}
	p.facts = p.factLines(a.inside())
	p.set(p.entries(p.tab), func(e operator.Entry) []string { return []string{e.Name, string(e.Gate)} })

	_, entries, preview := p.split(a)
	p.scroll(tableRows(entries))
	p.sandbox.update(p.detail.Server, entries)
	if preview.width == 0 {
		return
	}
	entry, _ := p.selected()
	saved := p.actions.savedRules(entry)
	if key := fmt.Sprint(entry.Gate, saved, entry.Change, string(entry.Definition)); p.preview.build == nil || p.previewKey != key {
		p.previewKey = key
		p.preview = document{build: func(width int) []row { return entryRows(entry, saved, nil, width) }}
	}
	p.preview.update(preview)
}

func (p *serverPage) draw(a area) []string {
	facts, entries, preview := p.split(a)
	sign, st := stateStyle(p.detail.State)
	top := box{title: "Server " + label(p.detail.Name), status: st.render(sign + " " + label(p.detail.State))}
	top.foot = hints(p.actions.editKeys(p.detail.Server), a.width/2)
	bottom := p.drawEntries(entries)
	if preview.width > 0 {
		entry, _ := p.selected()
		bottom = beside(bottom, p.preview.drawIn(box{title: label(entry.Name)}, preview))
	}
	return append(top.draw(facts, margin(p.facts)), bottom...)
}

func (p *serverPage) factLines(width int) []string {
	d := &p.detail
	valueWidth := width - titleWidth
	var lines, problems, stderr []string
	if p.fetcher.err != nil {
		lines = fact("Error", red.render(label(p.fetcher.err.Error())), width)
	}
	if d.Reason != "" {
		_, st := stateStyle(d.State)
		lines = append(lines, titled("Reason", wrapText(d.Reason, st, valueWidth)...)...)
	}
	for _, problem := range d.Problems {
		if problem != d.Reason {
			problems = append(problems, wrapText(problem, yellow, valueWidth)...)
		}
	}
	for _, line := range d.LastStderr[ifElse(d.Crash == "", max(len(d.LastStderr)-6, 0), 0):] {
		stderr = append(stderr, faint.render("│ ")+logText(head(line, 1000)))
	}
	process := dotted(
		label(d.Kind),
		onlyIf(d.PID > 0, fmt.Sprint("pid ", d.PID)),
		onlyIf(!d.Since.IsZero(), ifElse(d.State == operator.Ready, "up ", label(d.State)+" for ")+age(p.host.loop.now.Sub(d.Since))),
		text.Plural(d.Restarts, "restart"),
		onlyIf(d.Memory > 0, byteSize(d.Memory)+" of memory"),
	)
	errors := ifElse(d.Errors > 0, red, plain).render(text.Plural(d.Errors, "error"))
	latency := dotted("p50 "+elapsed(d.P50), "p99 "+elapsed(d.P99)) + "  "
	return slices.Concat(
		lines,
		titled("Problems", problems...),
		watchFacts(d.Server, p.host.state.Host.UserHome, width),
		fact("Runs", label(homedir.AbbreviateAll(d.Target, p.host.state.Host.UserHome)), width),
		sandboxFacts(d.Server, p.host.state.Host.UserHome, width),
		fact("Process", process, width),
		titled("Sessions", p.processLines()...),
		fact("Protocol", dotted(label(d.Revision), label(d.Identity)), width),
		fact("Costs", onlyIf(d.Tokens > 0, tokenCount(d.Tokens)+" tokens"+faint.render(" of a model's context, as an estimate")), width),
		fact("Calls", dotted(fmt.Sprint(d.Calls), errors, fmt.Sprint(d.InFlight, " in flight")), width),
		fact("Latency", onlyIf(len(d.Recent) > 0, latency+accent.render(sparkline(d.Recent, valueWidth-cells(latency)))), width),
		titled("Stderr", stderr...),
	)
}

// processLines says which session each process serves, if any has one to itself.
func (p *serverPage) processLines() (lines []string) {
	const maxLines = 6
	processes := p.detail.Processes
	if !slices.ContainsFunc(processes, func(process operator.Process) bool { return process.Session != "" }) {
		return nil
	}
	for at, process := range processes {
		if at == maxLines {
			return append(lines, faint.render(fmt.Sprint("and ", len(processes)-at, " more")))
		}
		owner := faint.render("no session")
		for _, session := range p.host.state.Sessions {
			if session.ID == process.Session {
				owner = clientName(session.Client) + " " + faint.render(label(session.ID))
			}
		}
		_, st := stateStyle(process.State)
		lines = append(lines, dotted(owner, onlyIf(process.PID > 0, fmt.Sprint("pid ", process.PID)), st.render(label(process.State))))
	}
	return lines
}

func (p *serverPage) drawEntries(a area) []string {
	var tabs []string
	for tab := range p.tabs() {
		count := ifElse(tab == sandboxTab, p.sandbox.count(), fmt.Sprint(len(p.entries(tab))))
		tabs = append(tabs, reset+ifElse(tab == p.tab, accent.bold(), faint).render(tabNames[tab]+" "+count))
	}
	if p.tab == sandboxTab {
		return p.sandbox.draw(a, box{title: dotted(tabs...)})
	}
	columns := []column{
		{title: "NAME", maxWidth: 34},
		{title: "GATE", maxWidth: 23, minTableWidth: ifElse(p.tab == toolsTab, 0, unbounded)},
		{title: ifElse(p.tab == toolsTab, "TOKENS", "SIZE"), maxWidth: 6, alignRight: true},
		{title: "ABOUT"},
	}
	rows := p.drawTable(a, columns, func(e operator.Entry) []string {
		about := faint.render(oneLine(gjson.GetBytes(e.Definition, "description").Str))
		switch {
		case e.Withheld != "":
			about = red.render("withheld: " + label(e.Withheld))
		case e.Change != "":
			about = yellow.render("▲ changed")
		}
		size := ifElse(p.tab == toolsTab, tokenCount(e.Tokens), byteSize(len(e.Definition)))
		gate := gateStyle(e, p.host.state.Rules).render(label(e.GateWords(p.host.state.Rules)))
		return []string{label(e.Name), gate, ifElse(e.Gate == config.Deny || e.Withheld != "", faint, plain).render(size), about}
	})
	b := box{title: dotted(tabs...)}
	// The footer has no room for these keys at 80 columns.
	if tool, ok := p.selected(); ok && p.tab == toolsTab && p.query == "" {
		b.status = hints(p.actions.gateKeys(p.detail.Name, tool), a.width/2)
	}
	return p.drawBox(a, b, rows, "No "+strings.ToLower(tabNames[p.tab])+".")
}

func gateStyle(tool operator.Entry, rules []approvals.Grant) style {
	saved := tool.SavedRules(rules)
	switch {
	case tool.Gate == config.Deny || slices.ContainsFunc(saved, func(rule approvals.Grant) bool { return rule.Deny }):
		return red
	case tool.Gate == config.Allow || saved != nil:
		return green
	}
	return yellow
}

func (p *serverPage) keys() (handlers []handler) {
	if entry, ok := p.selected(); ok {
		entryKeys := when(p.tab == toolsTab, p.actions.toolKeys(p.detail.Name, entry)...)
		entryKeys = append(entryKeys, when(p.tab != toolsTab, p.actions.calls.readKey(p.detail.Name, entry, p.tab == promptsTab))...)
		handlers = append([]handler{on(keyOpen, func() { p.actions.openEntry(entry, entryKeys) })}, entryKeys...)
		if p.tab == toolsTab {
			handlers = append(handlers, withoutHints(p.actions.gateKeys(p.detail.Name, entry)...)...)
		}
	}
	switchTab := func(by int) {
		p.tab = entryTab(cycle(int(p.tab), by, int(p.tabs())))
		p.list = list[operator.Entry]{}
	}
	if p.tab == sandboxTab {
		return slices.Concat(p.sandbox.grantKeys(), []handler{onPair(keyList, switchTab)}, p.actions.keys(p.detail.Server), p.sandbox.keys(p.nav))
	}
	return slices.Concat(handlers, []handler{onPair(keyList, switchTab)}, p.actions.keys(p.detail.Server), p.list.keys(p.nav),
		withoutHints(p.actions.addKey()))
}

// entryRows describes an entry. It shows the definition as the foldable tree if one is given, and otherwise as an outline.
func entryRows(entry operator.Entry, saved []string, tree *node, width int) []row {
	var rules []string
	for _, rule := range saved {
		rules = append(rules, wrapText(rule, plain, width-titleWidth)...)
	}
	lines := slices.Concat(
		fact("Exposed as", onlyIf(entry.Exposed != entry.Name, label(entry.Exposed)), width),
		fact("Gate", gateStyle(entry, nil).render(label(entry.Gate))+onlyIf(saved != nil, ", unless a saved rule answers"), width),
		titled("Saved", rules...),
		fact("Costs", onlyIf(entry.Tokens > 0, tokenCount(entry.Tokens)+" tokens"+faint.render(", as an estimate")), width),
		fact("Withheld", red.render(safe(entry.Withheld)), width),
	)
	if entry.Change != "" {
		lines = slices.Concat(lines, heading("Changed", "it asks until you accept this"), diffLines(splitLines(entry.Change), width))
	}
	lines = append(lines, heading("Definition", byteSize(len(entry.Definition)))[ifElse(lines == nil, 1, 0):]...)
	if tree != nil {
		return tree.appendRows(plainRows(lines...), "", "", 0, width)
	}
	if whole := parseJSON(string(entry.Definition)); whole != nil {
		lines = append(lines, outlined(whole, width)...)
	}
	return plainRows(lines...)
}
