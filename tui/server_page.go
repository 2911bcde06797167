package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/engine/operator"
)

// A serverPage shows how a server does and what it offers.
type serverPage struct {
	list[operator.Entry]
	m      *model
	detail operator.ServerDetail
	feed   feed
	// tab is an index of offerings.
	tab int
	// beside describes the selected entry on a wide screen.
	beside struct {
		document
		of string
	}
}

var offerings = [...]string{"Tools", "Resources", "Prompts"}

func newServerPage(m *model, server operator.Server) *serverPage {
	return &serverPage{m: m, detail: operator.ServerDetail{Server: server}}
}

func (p *serverPage) entries() [len(offerings)][]operator.Entry {
	return [...][]operator.Entry{p.detail.ToolList, p.detail.Resources, p.detail.Prompts}
}

func (p *serverPage) draw(a area) []string {
	name := p.detail.Name
	p.feed.pull(p.m, name, func() (step, error) {
		detail, err := p.m.host.Server(name)
		return func() { p.detail = detail }, err
	})
	p.set(p.entries()[p.tab], func(e operator.Entry) []string { return []string{e.Name, string(e.Gate)} })

	facts := p.facts(a.inside())
	sign, style := stateInk(p.detail.State)
	top := area{a.width, clamp(len(facts)+2, 0, a.height-pick(len(p.items) > 0, min(a.height/2, 7), leastBox)), false}
	lines := box{title: "Server " + label(name), status: style.on(sign + " " + label(string(p.detail.State)))}.draw(top, margin(facts))

	a.height -= top.height
	entry, ok := p.selected()
	if !ok || a.width < wideWidth {
		return append(lines, p.drawList(a)...)
	}
	if of := string(entry.Gate) + entry.Change + string(entry.Definition); p.beside.of != of {
		p.beside.of, p.beside.document = of, document{build: func(width int) []row { return entryRows(entry, nil, width) }}
	}
	right := area{a.width * 45 / 100, a.height, false}
	a.width -= right.width
	return append(lines, beside(p.drawList(a), p.beside.draw(p.m, right, box{title: label(entry.Name)}))...)
}

func (p *serverPage) facts(width int) []string {
	d := &p.detail
	var lines, problems []string
	if p.feed.err != nil {
		lines = fact("Error", red.on(label(p.feed.err.Error())), width)
	}
	_, style := stateInk(d.State)
	if d.Reason != "" {
		lines = append(lines, titled("Reason", prose(d.Reason, style, width-termWidth)...)...)
	}
	for _, problem := range d.Problems {
		if problem != d.Reason {
			problems = append(problems, prose(problem, yellow, width-termWidth)...)
		}
	}
	var stderr []string
	for _, line := range d.LastStderr[max(len(d.LastStderr)-6, 0):] {
		stderr = append(stderr, faint.on("│ ")+logText(head(line, 1000)))
	}
	p.m.tickEverySecond()
	latency := dotted("p50 "+elapsed(d.P50), "p99 "+elapsed(d.P99)) + "  "
	return slices.Concat(lines, titled("Problems", problems...),
		fact("Runs", label(d.Target), width),
		fact("Process", dotted(label(string(d.Kind)), only(d.PID > 0, fmt.Sprint("pid ", d.PID)),
			only(!d.Since.IsZero(), pick(d.State == operator.Ready, "up ", label(string(d.State))+" for ")+age(p.m.now.Sub(d.Since))),
			count(d.Restarts, "restart"), only(d.Memory > 0, size(d.Memory)+" of memory")), width),
		fact("Protocol", dotted(label(d.Revision), label(d.Identity)), width),
		fact("Calls", dotted(fmt.Sprint(d.Calls), pick(d.Errors > 0, red, plain).on(count(d.Errors, "error")), fmt.Sprint(d.InFlight, " in flight")), width),
		fact("Latency", only(len(d.Recent) > 0, latency+accent.on(sparkline(d.Recent, width-termWidth-cells(latency)))), width),
		titled("Stderr", stderr...),
	)
}

func (p *serverPage) drawList(a area) []string {
	var tabs []string
	for tab, entries := range p.entries() {
		tabs = append(tabs, reset+pick(tab == p.tab, bold+accent, faint).on(fmt.Sprintf("%s %d", offerings[tab], len(entries))))
	}
	columns := []column{{title: "NAME", most: 34}, {title: "GATE", most: 8, from: pick(p.tab == 0, 0, far)}, {title: "SIZE", most: 6, right: true}, {title: "ABOUT"}}
	rows := p.table(p.m, a, columns, func(e operator.Entry) []string {
		about := faint.on(oneLine(gjson.GetBytes(e.Definition, "description").Str))
		switch {
		case e.Withheld != "":
			about = red.on("withheld: " + label(e.Withheld))
		case e.Change != "":
			about = yellow.on("▲ changed")
		}
		return []string{label(e.Name), gateInk(string(e.Gate)).on(label(string(e.Gate))), size(len(e.Definition)), about}
	})
	return p.frame(a, box{title: dotted(tabs...)}, rows, "No "+strings.ToLower(offerings[p.tab])+".")
}

func gateInk(gate string) ink {
	return pick(gate == "allow", green, pick(gate == "ask", yellow, red))
}

func (p *serverPage) keys() (handlers []handler) {
	if entry, ok := p.selected(); ok {
		var tool []handler
		if p.tab == 0 {
			tool = p.m.toolKeys(p.detail.Name, entry)
		}
		handlers = append([]handler{on(keyOpen, func() { p.m.open(newEntryPage(p.m, entry, tool)) })}, tool...)
	}
	return slices.Concat(handlers,
		[]handler{either(keyList, func(by int) { p.tab, p.list = (p.tab+by+len(offerings))%len(offerings), list[operator.Entry]{} })},
		p.m.serverKeys(p.detail.Server), p.list.keys(p.m))
}

func (m *model) toolKeys(server string, tool operator.Entry) []handler {
	return append(when(tool.Change != "", m.acceptKey(server, tool.Name, tool.Change)),
		on(keyCall, func() { m.open(newForm(m, server, tool)) }),
		on(keyEdit, func() { newForm(m, server, tool).edit() }))
}

// acceptKey also closes a page that shows the change, which is then out of date.
func (m *model) acceptKey(server, tool, change string) handler {
	return on(keyAccept, func() {
		shown, _ := m.top().(*page)
		m.send(operator.Command{Action: operator.AcceptTool, Server: server, Tool: tool, Change: change}, func(_ string, err error) {
			if err == nil {
				m.pages = slices.DeleteFunc(m.pages, func(v view) bool { return v == shown })
				m.say("Accepted the change to " + tool)
			}
		})
	})
}

func newEntryPage(m *model, entry operator.Entry, handlers []handler) *page {
	p := &page{m: m, box: box{title: label(entry.Name)}, source: string(entry.Definition), file: "definition.json"}
	tree := parseJSON(p.source)
	if tree != nil {
		p.trees = []*node{tree}
	}
	p.build = func(width int) []row { return entryRows(entry, tree, width) }
	p.more = func() []handler { return handlers }
	return p
}

// entryRows shows the definition as the tree if there is one, and otherwise in outline.
func entryRows(entry operator.Entry, tree *node, width int) []row {
	lines := slices.Concat(
		fact("Exposed as", label(entry.Exposed), width),
		fact("Gate", gateInk(string(entry.Gate)).on(label(string(entry.Gate))), width),
		fact("Withheld", red.on(safe(entry.Withheld)), width),
	)
	if entry.Change != "" {
		lines = slices.Concat(lines, heading("Changed", "it asks until you accept this"), diffLines(splitLines(entry.Change), width))
	}
	lines = append(lines, heading("Definition", size(len(entry.Definition)))[pick(lines == nil, 1, 0):]...)
	if tree != nil {
		return tree.tree(plainRows(lines...), "", "", 0, width)
	}
	if whole := parseJSON(string(entry.Definition)); whole != nil {
		lines = append(lines, outlined(whole, width)...)
	}
	return plainRows(lines...)
}

func splitLines(s string) []string { return strings.Split(strings.TrimRight(s, "\n"), "\n") }
