package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/record"
)

// maxListedFiles is how many changed files a call's page names.
const maxListedFiles = 6

// A callPage shows one call with its context: the changes, decisions, alerts and stderr that belong to it.
type callPage struct {
	document
	host    *hostClient
	export  *exporter
	actions *callActions

	fetcher        fetcher
	loaded         bool
	detail         record.Detail
	request, reply payload
	// files are the first of those that the call changed, and filesErr is why they could not be fetched.
	files    fileWindow
	filesErr error
	text     callText
	view     callView
	// sideContext is the context while it has a box beside the payloads. While it is nil, the context comes above them.
	sideContext []string
}

// A callView is one way to show a call. One key goes through them in this order.
type callView int

const (
	textView callView = iota
	jsonView
	rawView // the payloads as they were sent
)

func (v callView) String() string { return [...]string{"text", "JSON", "raw"}[v] }

// shownView is the chosen view, unless that is a text view which the call does not have.
func (p *callPage) shownView() callView {
	return max(p.view, ifElse(hasText(p.detail.Call), textView, jsonView))
}

// A payload is a request or a reply. Its tree is nil if its source is not valid JSON.
type payload struct {
	source string
	tree   *node
}

// withSource returns the payload for a source. If that has not changed, the tree stays, along with its folds.
func (p payload) withSource(source string) payload {
	if p.source == source {
		return p
	}
	return payload{source, parseJSON(source)}
}

func newCallPage(host *hostClient, export *exporter, actions *callActions, call record.Call) *callPage {
	p := &callPage{host: host, export: export, actions: actions, detail: record.Detail{Call: call}}
	p.build = p.buildRows
	return p
}

func (p *callPage) load() {
	id := p.detail.ID
	request, reply := p.request, p.reply
	p.fetcher.refresh(p.host, id, func() (callback, error) {
		detail, err := p.host.api.Call(id)
		request = request.withSource(cmp.Or(detail.Request, detail.Arguments))
		reply = reply.withSource(cmp.Or(detail.Reply, detail.Result))
		asText := readCall(&detail)
		files, filesErr := fetchFiles(p.host.api, id, detail.Changed, 0, maxListedFiles)
		return func() {
			p.loaded = true
			p.files, p.filesErr = files, filesErr
			p.detail = detail
			p.text = asText
			p.request, p.reply = request, reply
			p.invalidate()
		}, err
	})
}

// splitForContext divides an area between the payloads and the context beside them.
func splitForContext(a area) (payloads, context area) {
	context = a.part(a.width*2/5, a.height)
	a.width -= context.width
	return a, context
}

func (p *callPage) update(a area) {
	call := p.detail.Call
	if inFlight(call) {
		p.host.loop.tickEverySecond()
	}
	// A call no longer changes once it has ended, but its stderr and alerts can arrive a moment later.
	justEnded := p.host.loop.now.Sub(call.End()) < 2*time.Second
	if !p.loaded || inFlight(call) || justEnded {
		p.load()
	}
	if !p.loaded {
		return
	}
	left, right := splitForContext(a)
	context := p.contextLines(right.inside())
	fitsBeside := a.width >= wideWidth && len(context) <= right.rows()
	if fitsBeside != (p.sideContext != nil) {
		p.invalidate()
	}
	p.sideContext = ifElse(fitsBeside, context, nil)
	p.document.update(ifElse(fitsBeside, left, a))
}

func (p *callPage) draw(a area) []string {
	if !p.loaded {
		return box{title: "Call"}.draw(a, placeholder(ifElse(p.fetcher.err == nil, "Loading…", fmt.Sprint(p.fetcher.err)), a))
	}
	call := p.detail.Call
	b := box{
		title:  dotted(label(call.Server), accent.bold().render(label(callName(call)))),
		status: dotted(onlyIf(p.view != textView, accent.render(p.view.String())), outcome(call.Outcome), took(call, p.host.loop.now)),
	}
	if p.sideContext == nil {
		return p.drawIn(b, a)
	}
	left, right := splitForContext(a)
	return beside(p.drawIn(b, left), box{title: "Context"}.draw(right, margin(p.sideContext)))
}

func (p *callPage) buildRows(width int) (rows []row) {
	d := &p.detail
	p.trees = nil
	if p.shownView() == textView {
		return plainRows(p.textLines(width)...)
	}
	// kept is as much of the frame as the host has, and sentSize is the size of all of it.
	add := func(title string, content payload, kept string, sentSize int) {
		note := byteSize(sentSize)
		switch {
		case content.source == "":
			note = ifElse(inFlight(d.Call), "none yet", "none kept")
		case kept == "":
			note += "; only this preview is kept"
		case content.tree == nil && len(kept) < sentSize:
			note += "; only the first " + byteSize(len(kept)) + " is kept"
		}
		rows = append(rows, plainRows(heading(title, note)[ifElse(rows == nil, 1, 0):]...)...)
		if content.tree != nil && p.view != rawView {
			rows = content.tree.appendRows(rows, "", "", 0, width)
			p.trees = append(p.trees, content.tree)
		} else if content.source != "" {
			rows = append(rows, plainRows(wrap(safe(content.source), width)...)...)
		}
	}
	add("Request", p.request, d.Request, d.RequestSize)
	add("Reply", p.reply, d.Reply, d.ReplySize)
	return rows
}

// textLines lead with the call and what came of it. Unless the context has a box of its own, the rest of that follows the result.
func (p *callPage) textLines(width int) []string {
	d := &p.detail
	lines := append(p.text.requestLines(width), fact("Status", p.text.statusLine(d.Call), width)...)
	if p.sideContext == nil {
		lines = append(lines, p.consequenceLines(width)...)
	}
	lines = append(lines, p.text.resultLines(width)...)
	if isCut := strings.HasSuffix(cmp.Or(d.Reply, d.Result), "…"); isCut {
		lines = append(lines, faint.render("Only the start of this result is kept. It had "+byteSize(d.ReplySize)+"."))
	}
	if p.sideContext == nil {
		lines = slices.Concat(lines, []string{""}, p.originLines(width))
	}
	return lines
}

func (p *callPage) contextLines(width int) []string {
	return append(p.consequenceLines(width), p.originLines(width)...)
}

// consequenceLines say what the call has changed, reached and raised.
func (p *callPage) consequenceLines(width int) []string {
	d := &p.detail
	valueWidth := width - titleWidth
	var alerts []string
	for _, alert := range d.Alerts {
		summary := severity(alert.Severity) + " " + label(alert.Kind) + faint.render(" in the "+label(alert.Place))
		alerts = slices.Concat(alerts, wrap(summary, valueWidth), quotedLine(matchInContext(&alert, unbounded), valueWidth))
	}
	return slices.Concat(
		violationLines(p.detail.Call, width),
		titled("Changed", p.changedLines(valueWidth)...),
		titled("Network", connectionLines(d.Connections, valueWidth)...),
		titled("Alerts", alerts...),
	)
}

// originLines say who made the call and who decided on it, and what its server logged meanwhile.
func (p *callPage) originLines(width int) []string {
	d := &p.detail
	home := p.host.state.Host.UserHome
	valueWidth := width - titleWidth
	var decisions, stderr []string
	for _, decision := range d.Decisions {
		answer := ifElse(decision.Allow, green, red).render(decision.Answer() + onlyIf(decision.Unconfined, ", outside the sandbox"))
		summary := dotted(answer+" by "+label(decision.By), clock(decision.Time), label(decision.Reason))
		decisions = append(decisions, wrap(summary, valueWidth)...)
		for _, need := range decision.Needs {
			words := safe(record.RightWords(need, d.Project, home))
			decisions = append(decisions, wrapHanging(faint.render("• "), faint.render("↪ "), words, valueWidth)...)
		}
	}
	for _, line := range d.Stderr {
		stderr = append(stderr, quotedLine(logText(line.Text), valueWidth)...)
	}
	return slices.Concat(
		fact("Time", d.Time.Local().Format("2006-01-02 15:04:05.000"), width),
		fact("From", ifElse(d.Session == "", "the host", dotted(clientName(d.Client), faint.render("session ")+label(d.Session))), width),
		fact("Project", projectPath(d.Project, home), width),
		fact("Method", dotted(label(d.Method), verdictWords[d.Verdict]), width),
		titled("Decision", decisions...),
		titled("Server log", stderr...),
	)
}

var verdictWords = map[record.Verdict]string{
	record.VerdictRead: "only reads", record.VerdictWrite: "can change things", record.VerdictSystem: "uses the system or the network",
	record.VerdictUnlisted: "runs a program that is on no command list",
}

func (p *callPage) changedLines(width int) []string {
	count := p.detail.Changed.String()
	switch {
	case count == "":
		return nil
	case p.filesErr != nil:
		return wrapText(count+"; "+p.filesErr.Error(), red, width)
	}
	how := faint.render(fmt.Sprintf("%s shows the diffs, %s undoes", keyDiffs.short(), keyUndo.short()))
	return append(wrap(dotted(count, how), width), p.files.summary(width)...)
}

func (p *callPage) keys() []handler {
	next := max((p.shownView()+1)%(rawView+1), ifElse(hasText(p.detail.Call), textView, jsonView))
	showNext := func() {
		p.view = next
		p.top, p.cursor = 0, 0
		p.invalidate()
	}
	return slices.Concat(
		p.document.keys(),
		[]handler{on(keyRaw, showNext).withHint(next.String())},
		p.actions.keys(p.detail.Call),
		p.export.keys("call.json", func() string { return asJSON(p.detail) }),
	)
}
