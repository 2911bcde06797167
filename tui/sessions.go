package tui

import (
	"fmt"
	"slices"

	"mcpconsole/engine/operator"
)

// A sessionList shows each session, with its background jobs under it.
type sessionList struct {
	list[sessionRow]
	m *model
}

type sessionRow struct {
	*operator.Session
	job operator.Job // has no ID in the session's own row
}

func (l *sessionList) draw(a area) []string {
	var all []sessionRow
	for i := range l.m.state.Sessions {
		s := &l.m.state.Sessions[i]
		all = append(all, sessionRow{Session: s})
		for _, job := range s.Jobs {
			all = append(all, sessionRow{s, job})
		}
	}
	l.set(all, func(s sessionRow) []string {
		return []string{s.ID + " " + s.job.ID, s.Client, string(s.Transport), s.job.Command}
	})
	const roomy = 60
	columns := []column{
		{title: "CLIENT", most: pick(a.inside() < roomy, a.inside()-16, 26)}, {title: "ID", most: 12}, {title: "VIA", most: 8, from: roomy},
		{title: "SINCE", most: 8, from: roomy}, {title: "GRANTS", most: 6, from: roomy, right: true}, {title: "CALLS"},
	}
	rows := l.table(l.m, a, columns, func(s sessionRow) []string {
		if s.job.ID != "" {
			l.m.tickEverySecond()
			return []string{faint.on("└ job ") + accent.on(age(l.m.now.Sub(s.job.Started))) + " " + label(s.job.Command)}
		}
		calls := pick(s.Paused, yellow.on("paused"), fmt.Sprint(s.Calls)+only(s.InFlight > 0, accent.on(" ▸")))
		return []string{clientName(s.Client), faint.on(label(s.ID)), label(string(s.Transport)), clock(s.Started), fmt.Sprint(len(s.Grants)), calls}
	})
	return l.frame(a, box{title: paneTitle(sessionsPane)}, rows, "No client is connected.")
}

func (l *sessionList) keys() (handlers []handler) {
	m := l.m
	switch s, ok := l.selected(); {
	case ok && s.job.ID != "":
		kill := func() { m.do(operator.Command{Action: operator.KillJob, ID: s.ID, Job: s.job.ID}, "Killed the job") }
		handlers = []handler{on(keyKill, func() { m.confirm("Kill job", s.job.Command, kill) })}
	case ok:
		name := head(s.Client, 60) + " (" + s.ID + ")"
		end := func() { m.do(operator.Command{Action: operator.EndSession, ID: s.ID}, "Ended "+name) }
		handlers = slices.Concat([]handler{
			on(keyOpen, func() { m.open(&sessionPage{grantList{m: m, session: s.ID}, *s.Session}) }).saying("grants"),
			on(keyEnd, func() {
				m.confirm("End session", name+" loses its connection, its grants and its calls in flight.", end)
			}),
		}, m.sessionKeys(*s.Session))
	}
	return append(handlers, l.list.keys(m)...)
}

func (m *model) sessionKeys(s operator.Session) []handler {
	command := operator.Command{Action: pick(s.Paused, operator.ResumeSession, operator.PauseSession), ID: s.ID}
	return []handler{
		on(keyPause, func() { m.do(command, pick(s.Paused, "Resumed ", "Paused ")+head(s.Client, 60)) }).saying(only(s.Paused, "resume")),
		on(keyTraffic, func() { m.showCalls("session", s.ID) }),
	}
}

// A sessionPage shows one session with its grants.
type sessionPage struct {
	grants  grantList
	session operator.Session
}

func (p *sessionPage) draw(a area) []string {
	sessions, status := p.grants.m.state.Sessions, red.on("ended")
	if at := slices.IndexFunc(sessions, func(s operator.Session) bool { return s.ID == p.session.ID }); at >= 0 {
		p.session = sessions[at]
		status = pick(p.session.Paused, yellow.on("paused"), green.on("● live"))
	}
	s, width := p.session, a.inside()
	facts := slices.Concat(
		fact("Client", bold.on(clientName(s.Client))+faint.on("  as it calls itself"), width),
		fact("Via", dotted(label(string(s.Transport)), label(s.Revision), only(s.Server != "", "only "+label(s.Server))), width),
		fact("Time", dotted("started "+clock(s.Started), only(!s.Active.IsZero(), "last active "+clock(s.Active))), width),
		fact("Calls", dotted(fmt.Sprint(s.Calls), fmt.Sprint(s.InFlight, " in flight")), width),
	)
	top := area{a.width, min(len(facts)+2, a.height/2), false}
	a.height -= top.height
	return append(box{title: "Session " + label(s.ID), status: status}.draw(top, margin(facts)), p.grants.draw(a)...)
}

func (p *sessionPage) keys() []handler {
	return append(p.grants.keys(), p.grants.m.sessionKeys(p.session)...)
}
