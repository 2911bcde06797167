package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/operator"
)

// A sessionList is the sessions pane. It shows each session with its background jobs under it.
type sessionList struct {
	list[sessionRow]
	host      *hostClient
	nav       *navigator
	changes   *changeActions
	showCalls func(key, name string)
	showJob   func(id string)
}

// A sessionRow is a session, one of its jobs, or the warning that its hooks have a fault.
type sessionRow struct {
	*operator.Session
	job       operator.Job
	isWarning bool
}

func (r sessionRow) isJob() bool { return r.job.ID != "" }

func (l *sessionList) update(a area) {
	var rows []sessionRow
	for i := range l.host.state.Sessions {
		s := &l.host.state.Sessions[i]
		rows = append(rows, sessionRow{Session: s})
		if s.Hooks.IsFault() {
			rows = append(rows, sessionRow{Session: s, isWarning: true})
		}
		for _, job := range s.Jobs {
			rows = append(rows, sessionRow{Session: s, job: job})
		}
	}
	l.set(rows, func(r sessionRow) []string {
		return []string{r.ID + " " + r.job.ID + onlyIf(r.isWarning, "hooks"), r.Client, r.Project, string(r.Transport), r.job.Command}
	})
	l.scroll(tableRows(a))
	if slices.ContainsFunc(l.visible(), sessionRow.isJob) {
		l.host.loop.tickEverySecond()
	}
}

func (l *sessionList) draw(a area) []string {
	const (
		idColumnWidth      = 44
		allColumnsWidth    = 72
		hooksColumnWidth   = 24
		serversColumnWidth = 18
	)
	// Where there is no room for both, the state of an agent's hooks matters more than how and when it came.
	hasAgent := slices.ContainsFunc(l.visible(), func(r sessionRow) bool { return r.Hooks != "" })
	isLimited := slices.ContainsFunc(l.visible(), func(r sessionRow) bool { return r.Server != "" })
	originWidth := allColumnsWidth + ifElse(hasAgent, hooksColumnWidth, 0) + ifElse(isLimited, serversColumnWidth, 0)
	projectWidth := ifElse(a.inside() < allColumnsWidth, min(a.inside()/3, maxProjectWidth), a.inside()/4)
	clientWidth := ifElse(a.inside() < allColumnsWidth, a.inside()-projectWidth-8, 26)
	// A column of paths and bare names together would read as two kinds of thing.
	home := l.host.state.Host.UserHome
	pathsFit := !slices.ContainsFunc(l.visible(), func(r sessionRow) bool { return cells(projectPath(r.Project, home)) > projectWidth })
	columns := []column{
		{title: "CLIENT", maxWidth: clientWidth},
		{title: "PROJECT", maxWidth: projectWidth},
		{title: "ID", maxWidth: 12, minTableWidth: idColumnWidth},
		{title: "VIA", maxWidth: 8, minTableWidth: originWidth},
		{title: "SINCE", maxWidth: 8, minTableWidth: originWidth},
		{title: "GRANTS", maxWidth: 6, minTableWidth: allColumnsWidth, alignRight: true},
		{title: "HOOKS", maxWidth: 13, minTableWidth: allColumnsWidth},
		{title: "SERVERS", maxWidth: 16, minTableWidth: allColumnsWidth},
		{title: "CALLS"},
	}
	rows := l.drawTable(a, columns, func(r sessionRow) []string {
		if r.isJob() {
			return []string{faint.render("└ ") + jobLine(r.job, l.host.loop.now, a.inside()-2)}
		}
		if r.isWarning {
			return []string{faint.render("└ ") + hookWarning(r.Session, home, a.inside()-2)}
		}
		calls := ifElse(r.Paused, yellow.render("paused"), fmt.Sprint(r.Calls)+onlyIf(r.InFlight > 0, accent.render(" ▸")))
		// The mark comes first, so that a long name cannot push it out of the column.
		claimed := onlyIf(r.Claimed, yellow.render("?"))
		name := ifElse(pathsFit || r.Project == "", r.Project, filepath.Base(r.Project))
		project := claimed + projectName(name, home, projectWidth-cells(claimed))
		id := faint.render(label(r.ID))
		grants := fmt.Sprint(len(r.Grants))
		client := sessionName(r.Session, clientWidth)
		return []string{client, project, id, label(r.Transport), clock(r.Started), grants, hookState(r.Hooks), label(r.Server), calls}
	})
	b := box{title: sessionsPane.title()}
	if r, ok := l.selected(); ok && a.focused && a.inside() < idColumnWidth {
		b.status = faint.render(label(r.ID))
	}
	return l.drawBox(a, b, rows, "No client is connected.")
}

// jobLine describes a job. Its addresses come before its command, so that a narrow pane still shows them whole.
func jobLine(job operator.Job, now time.Time, width int) string {
	var addresses []string
	for _, port := range job.Ports {
		addresses = append(addresses, green.render(label(port.URL)))
	}
	rest := strings.Join(append(addresses, label(job.Command)), " ")
	prefix := faint.render("job ") + accent.render(age(now.Sub(job.Started))) + " "
	return onlyIf(len(addresses) == 0 || cells(prefix+strings.Join(addresses, " ")) < width, prefix) + rest
}

func (l *sessionList) keys() (handlers []handler) {
	switch r, ok := l.selected(); {
	case ok && r.isJob():
		kill := func() {
			l.host.do(operator.Command{Action: operator.KillJob, ID: r.ID, Job: r.job.ID}, "Killed the job")
		}
		handlers = []handler{
			on(keyOutput, func() { l.showJob(r.job.ID) }),
			on(keyKill, func() { l.nav.confirm("Kill job", r.job.Command, kill) }),
		}
		handlers = append(handlers, withoutHints(on(keyOpen, func() { l.showJob(r.job.ID) }))...)
	case ok:
		handlers = append([]handler{
			on(keyOpen, func() { l.openPage(*r.Session) }).withHint(ifElse(r.isWarning, "why", "grants")),
			on(keyEnd, func() { l.end(*r.Session) }),
		}, l.sessionKeys(*r.Session)...)
	}
	return append(handlers, l.list.keys(l.nav)...)
}

// sessionKeys returns the keys that act on a session, both in the pane and on the session's page.
func (l *sessionList) sessionKeys(s operator.Session) []handler {
	togglePause := func() {
		command := operator.Command{Action: ifElse(s.Paused, operator.ResumeSession, operator.PauseSession), ID: s.ID}
		l.host.do(command, ifElse(s.Paused, "Resumed ", "Paused ")+head(s.Client, 60))
	}
	return append(
		when(len(s.Jobs) > 0, on(keyOutput, func() { l.chooseJob(s.Jobs) }).withHint("job output")),
		on(keyPause, togglePause).withHint(onlyIf(s.Paused, "resume")),
		on(keyTraffic, func() { l.showCalls("session", s.ID) }),
		l.changes.undoKey(sessionScope(s.ID, "")),
	)
}

// chooseJob shows the output of a session's job, and asks which if there are several.
func (l *sessionList) chooseJob(jobs []operator.Job) {
	if len(jobs) == 1 {
		l.showJob(jobs[0].ID)
		return
	}
	var answers []string
	for _, job := range jobs {
		answers = append(answers, jobLine(job, l.host.loop.now, unbounded))
	}
	l.nav.openDialog("Job output", "Whose output do you want to follow?", answers, func(answer int) { l.showJob(jobs[answer].ID) })
}

func (l *sessionList) end(s operator.Session) {
	name := head(s.Client, 60) + " (" + s.ID + ")"
	l.nav.confirm("End session", name+" loses its connection, its grants and its calls in flight.", func() {
		l.host.do(operator.Command{Action: operator.EndSession, ID: s.ID}, "Ended "+name)
	})
}

func (l *sessionList) openPage(s operator.Session) {
	grants := grantList{host: l.host, nav: l.nav, session: s.ID}
	l.nav.open(&sessionPage{state: &l.host.state, session: s, grants: grants, sessionKeys: l.sessionKeys})
}

// A sessionPage shows one session with its grants.
type sessionPage struct {
	state *operator.State
	// session is the session as the host last listed it, and ended is true once the host no longer does.
	session     operator.Session
	ended       bool
	grants      grantList
	sessionKeys func(operator.Session) []handler
}

func (p *sessionPage) facts(width int) []string {
	s := &p.session
	home := p.state.Host.UserHome
	project := cmp.Or(projectPath(s.Project, home), faint.render("none"))
	return slices.Concat(
		fact("Client", bold.render(clientName(s.Client))+faint.render("  as it calls itself"), width),
		fact("Project", project+onlyIf(s.Claimed, yellow.render("  as the client claims; not verified")), width),
		fact("Started in", onlyIf(s.Directory != s.Project, projectPath(s.Directory, home)), width),
		fact("Via", dotted(label(s.Transport), label(s.Revision), onlyIf(isHooksOnly(s), "only its own tools, not its calls over MCP")), width),
		fact("Servers", onlyIf(!isHooksOnly(s), cmp.Or(label(s.Server), "all")), width),
		titled("Hooks", hookLines(s, home, width-titleWidth)...),
		fact("Time", dotted("started "+clock(s.Started), onlyIf(!s.Active.IsZero(), "last active "+clock(s.Active))), width),
		fact("Calls", dotted(fmt.Sprint(s.Calls), fmt.Sprint(s.InFlight, " in flight")), width),
		titled("Jobs", p.jobLines(width-titleWidth)...),
	)
}

func (p *sessionPage) jobLines(width int) (lines []string) {
	for _, job := range p.session.Jobs {
		lines = append(lines, clip(jobLine(job, p.grants.host.loop.now, width), width))
	}
	return lines
}

// split divides an area between the facts and the grants under them.
func (p *sessionPage) split(a area) (facts, grants area) {
	facts = a.part(a.width, min(len(p.facts(a.inside()))+2, a.height*2/3))
	a.height -= facts.height
	return facts, a
}

func (p *sessionPage) update(a area) {
	at := slices.IndexFunc(p.state.Sessions, func(s operator.Session) bool { return s.ID == p.session.ID })
	p.ended = at < 0
	if !p.ended {
		p.session = p.state.Sessions[at]
	} else {
		p.session.Jobs = nil
	}
	if len(p.session.Jobs) > 0 {
		p.grants.host.loop.tickEverySecond()
	}
	_, grants := p.split(a)
	p.grants.update(grants)
}

func (p *sessionPage) draw(a area) []string {
	b := box{title: "Session " + label(p.session.ID), status: green.render("● live")}
	switch {
	case p.ended:
		b.status = red.render("ended")
	case p.session.Paused:
		b.status = yellow.render("paused")
	}
	facts, grants := p.split(a)
	return append(b.draw(facts, margin(p.facts(a.inside()))), p.grants.draw(grants)...)
}

func (p *sessionPage) keys() []handler { return append(p.grants.keys(), p.sessionKeys(p.session)...) }
