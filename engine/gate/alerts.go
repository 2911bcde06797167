package gate

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/store"
	"mcpconsole/engine/threat"
)

const maxAlertsShown = 500

// mutes are the patterns or kinds that raise no alert, by server.
type mutes = map[string][]string

// Alerts records every alert, and keeps the latest of each sort for the screen. It is safe for concurrent use.
type Alerts struct {
	options Options
	// muted holds the mutes that were made in a console, of this host or of another.
	muted store.File[mutes]

	mu     sync.Mutex
	latest []operator.Alert // oldest first
}

func openAlerts(options Options) (*Alerts, error) {
	a := &Alerts{options: options}
	a.muted.Path = options.Policy().Source.Home.Path("muted.json")
	_, err := a.muted.Load()
	return a, err
}

// Raise makes an alert like about for each finding that is not muted, and returns them. Serious is true if any is above low.
func (a *Alerts) Raise(about record.Alert, findings []threat.Finding) (raised []record.Alert, serious bool) {
	findings = a.unmuted(about.Server, findings)
	for _, finding := range findings {
		alert := record.Alert{
			ID: record.NewID(), Time: time.Now(), Call: about.Call, Session: about.Session, Server: about.Server, Tool: about.Tool,
			Place: about.Place, Kind: finding.Kind, Pattern: finding.Pattern, Severity: finding.Severity, Context: finding.Context,
			Match: finding.Match,
		}
		raised = append(raised, alert)
		a.options.Audit.Alert(alert)
		if a.show(alert) == 1 {
			a.options.Report(fmt.Sprintf("%s alert: %s in the %s of %s, of %s: %s",
				alert.Severity, alert.Kind, alert.Place, alert.Tool, alert.Server, alert.Context))
		}
		a.options.Changes.Soon()
	}
	return raised, anyAboveLow(findings)
}

func (a *Alerts) unmuted(server string, findings []threat.Finding) []threat.Finding {
	if len(findings) == 0 {
		return nil
	}
	muted := slices.Concat(a.Muted()[server], a.options.Policy().Threats.Mute[server])
	return slices.DeleteFunc(slices.Clone(findings), func(finding threat.Finding) bool {
		return finding.Kind != operator.KindToolChanged && (slices.Contains(muted, finding.Pattern) || slices.Contains(muted, finding.Kind))
	})
}

// WouldAlert reports what [Call.ScanAction] would for an action, and raises nothing.
func WouldAlert(p *policy.Policy, project string, action policy.Action) (bool, error) {
	a, err := openAlerts(Options{Policy: func() *policy.Policy { return p }})
	return anyAboveLow(a.unmuted(action.Server, findInCall(p, project, action.Effect, action.Arguments))), err
}

func anyAboveLow(findings []threat.Finding) bool {
	return slices.ContainsFunc(findings, func(finding threat.Finding) bool { return finding.Severity != record.Low })
}

// show puts an alert in place of the last of its sort, and returns how many there have now been.
func (a *Alerts) show(alert record.Alert) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	count := 1
	for at, old := range slices.Backward(a.latest) {
		// A harmless match must not take the place of a serious one.
		sameSource := old.Tool == alert.Tool && old.Server == alert.Server && old.Place == alert.Place
		if sameSource && old.Pattern == alert.Pattern && old.Severity == alert.Severity {
			count += old.Count
			a.latest = slices.Delete(a.latest, at, at+1)
			break
		}
	}
	a.latest = append(a.latest[max(0, len(a.latest)+1-maxAlertsShown):], operator.Alert{Alert: alert, Count: count})
	return count
}

// Latest returns the alerts for the screen, oldest first.
func (a *Alerts) Latest() []operator.Alert {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.latest)
}

// DismissChange takes the alert about a changed tool off the screen.
func (a *Alerts) DismissChange(server, tool string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest = slices.DeleteFunc(a.latest, func(old operator.Alert) bool {
		return old.Kind == operator.KindToolChanged && old.Server == server && old.Tool == tool
	})
}

// Muted returns the saved mutes, which the caller must not change. Mutes that cannot be read silence nothing.
func (a *Alerts) Muted() map[string][]string {
	muted, _ := a.muted.Load()
	return muted
}

// SetMuted saves or removes the mute of one pattern on one server.
func (a *Alerts) SetMuted(server, pattern string, muted bool) error {
	return a.muted.Update(func(saved mutes) (mutes, error) {
		if saved == nil {
			saved = mutes{}
		}
		saved[server] = slices.DeleteFunc(saved[server], func(old string) bool { return old == pattern })
		if muted {
			saved[server] = append(saved[server], pattern)
		} else if len(saved[server]) == 0 {
			delete(saved, server)
		}
		return saved, nil
	})
}
