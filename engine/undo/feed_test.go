//go:build unix

package undo

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mcpconsole/engine/record"
)

// follow returns a function that gives the changes since its last call, and any loss.
func (m *machine) follow() func() (changes []string, loss record.Loss) {
	feed := OpenFeed(m.store.options.Dir)
	m.t.Cleanup(feed.Close)
	mark, err := feed.End()
	m.must(err)
	return func() (changes []string, loss record.Loss) {
		for more := true; more; {
			page, err := feed.Changes(&mark)
			m.must(err)
			for _, c := range page.Records {
				changes = append(changes, string(c.Kind)+" "+c.Path)
			}
			more, loss = page.More, loss+page.Loss
		}
		return changes, loss
	}
}

func (m *machine) wantFed(next func() ([]string, record.Loss), want string, wantLoss record.Loss) {
	m.t.Helper()
	changes, loss := next()
	slices.Sort(changes)
	if got := strings.Join(changes, ", "); got != want || loss != wantLoss {
		m.t.Errorf("the feed gave %q with the loss %q, want %q and %q", got, loss, want, wantLoss)
	}
}

func TestAFeedGivesAJobsChangesAsTheyAreAtItsEnd(t *testing.T) {
	m := newMachine(t)
	m.call("touch earlier")
	next := m.follow()
	job := m.begin()
	m.sh("echo more > earlier; touch temporary")
	m.must(job.Detach())
	m.wantFed(next, "", "")
	m.sh("rm earlier temporary; touch last")
	m.must(job.End())
	m.wantFed(next, "created last, removed earlier", "")
	m.wantFed(next, "", "")
}

func TestAFeedPagesThroughManyChanges(t *testing.T) {
	for _, seenRunning := range []bool{true, false} {
		m := newMachine(t)
		next := m.follow()
		job := m.begin()
		m.sh("seq 2100 | xargs touch")
		if seenRunning {
			m.must(job.Detach())
			m.wantFed(next, "", "")
		}
		m.must(job.End())
		changes, _ := next()
		if different := slices.Compact(slices.Sorted(slices.Values(changes))); len(changes) != 2100 || len(different) != 2100 {
			t.Errorf("the feed gave %d changes, of which %d differ", len(changes), len(different))
		}
	}
}

func TestAFeedFollowsAStoreThatIsMadeAgain(t *testing.T) {
	m := newMachine(t)
	next := m.follow()
	m.call("touch a")
	m.wantFed(next, "created a", "")
	m.store.Close()
	m.must(os.RemoveAll(m.store.options.Dir))
	m.store = m.open()
	m.call("touch b c")
	m.wantFed(next, "created b, created c", record.Replaced)
}
