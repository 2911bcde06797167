package tui

import (
	"context"
	"fmt"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// visitInterval is how often the console tells the host that it is still open, in case it is killed before it can quit.
const visitInterval = time.Minute

// An absence is the time for which no console was open before this one.
type absence struct {
	from, until time.Time
	// sessions holds the sessionKey of each session that changed files in that time.
	sessions map[string]bool
	// notice points to those changes, until the operator opens the Changes view. It is empty if there were none.
	notice string
}

func (a *absence) includes(t time.Time) bool { return !t.Before(a.from) && t.Before(a.until) }

// fetch tells the host that a console has opened, and asks what changed since one last was. It may block.
func (a *absence) fetch(api operator.ChangeLog) callback {
	until := time.Now()
	// If either query fails, the Changes view says why.
	from, err := api.Visit()
	if err != nil || from.IsZero() {
		return func() {}
	}
	sessions, _ := api.ChangedSessions(record.Filter{Since: from, Until: until})
	return func() {
		*a = absence{from: from, until: until, sessions: map[string]bool{}, notice: absenceNotice(sessions)}
		for _, s := range sessions {
			a.sessions[sessionKey(s)] = true
		}
	}
}

func absenceNotice(sessions []record.ChangedSession) string {
	if len(sessions) == 0 {
		return ""
	}
	var calls int
	projects := map[string]bool{}
	for _, s := range sessions {
		calls += s.Calls
		projects[s.Project] = true
	}
	where := ifElse(len(projects) > 1, text.Plural(len(projects), "project"), projectName(sessions[0].Project, "", maxProjectWidth))
	return fmt.Sprintf("While you were away, %s changed files%s: press %s to look",
		text.Plural(calls, "call"), onlyIf(where != "", " in "+where), keyChanges.short())
}

// keepVisiting tells the host that the console is open, at intervals and once more when ctx ends.
// It ignores failures, which at worst make the next console point to changes that the operator has seen.
func keepVisiting(ctx context.Context, api operator.ChangeLog) {
	for ctx.Err() == nil {
		select {
		case <-time.After(visitInterval):
		case <-ctx.Done():
		}
		_, _ = api.Visit()
	}
}
