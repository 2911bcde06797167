package engine

import (
	"maps"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/store"
	"mcpconsole/engine/threat"
)

const alertsShown = 500

// alerts records every alert, and keeps the latest of each kind for the screen.
type alerts struct {
	engine *Engine
	file   store.File[map[string][]string]

	mu     sync.Mutex
	folded []operator.Alert    // oldest first
	muted  map[string][]string // from the console, by server
}

func openAlerts(e *Engine) (a *alerts, err error) {
	a = &alerts{engine: e}
	a.file.Path = e.options.Source.Home.Path("muted.json")
	a.muted, err = a.file.Load()
	return a, err
}

// raise makes an alert like about for each finding that is not muted, and returns them.
func (a *alerts) raise(about record.Alert, findings []threat.Finding) (raised []record.Alert) {
	e := a.engine
	for _, finding := range findings {
		alert := about
		alert.ID, alert.Time = record.NewID(), time.Now()
		alert.Kind, alert.Pattern, alert.Severity, alert.Context = finding.Kind, finding.Pattern, finding.Severity, finding.Context
		alert.Match = finding.Match
		count := a.fold(alert)
		if count == 0 {
			continue
		}
		e.audit.Alert(alert)
		e.changes.note()
		if raised = append(raised, alert); count == 1 {
			e.report("%s alert: %s in the %s of %s, of %s: %s", alert.Severity, alert.Kind, alert.Place, alert.Tool, alert.Server, alert.Context)
		}
	}
	return raised
}

// fold returns how often the alert has now been seen, or 0 if it is muted.
func (a *alerts) fold(alert record.Alert) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, muted := range [...][]string{a.muted[alert.Server], a.engine.Config().Threats.Mute[alert.Server]} {
		if alert.Kind != operator.KindToolChanged && (slices.Contains(muted, alert.Pattern) || slices.Contains(muted, alert.Kind)) {
			return 0
		}
	}
	count := 1
	for at, old := range slices.Backward(a.folded) {
		if old.Pattern == alert.Pattern && old.Tool == alert.Tool && old.Server == alert.Server && old.Place == alert.Place {
			count += old.Count
			a.folded = slices.Delete(a.folded, at, at+1)
			break
		}
	}
	a.folded = append(a.folded[max(0, len(a.folded)+1-alertsShown):], operator.Alert{Alert: alert, Count: count})
	return count
}

func (a *alerts) dismissChange(server, tool string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.folded = slices.DeleteFunc(a.folded, func(old operator.Alert) bool {
		return old.Kind == operator.KindToolChanged && old.Server == server && old.Tool == tool
	})
}

func (a *alerts) mute(server, pattern string, muted bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := map[string][]string{}
	maps.Copy(next, a.muted)
	next[server] = slices.DeleteFunc(slices.Clone(next[server]), func(old string) bool { return old == pattern })
	if muted {
		next[server] = append(next[server], pattern)
	} else if len(next[server]) == 0 {
		delete(next, server)
	}
	if err := a.file.Save(next); err != nil {
		return err
	}
	a.muted = next
	return nil
}

func (a *alerts) state() ([]operator.Alert, map[string][]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.folded), a.muted
}
