package audit

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func TestTailMissesNothingAndRepeatsNothing(t *testing.T) {
	path := scratch(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		follow := func(limit int) <-chan string {
			// Each follower has a Log of its own. SQLite may sleep while it holds a Log's lock,
			// and synctest's clock does not advance while another goroutine waits for that lock.
			calls := openReadOnly(t, path)
			alerts := openReadOnly(t, path)
			seen := make(chan string, 9000)
			query := operator.CallQuery{Filter: record.Filter{Server: "files"}, Limit: limit}
			go func() {
				check(calls.Tail(ctx, query, func(c record.Call) { seen <- c.Tool + " " + string(c.Outcome) }))
			}()
			go func() { check(alerts.TailAlerts(ctx, query, func(a record.Alert) { seen <- a.Kind })) }()
			synctest.Wait()
			return seen
		}
		expect := func(seen <-chan string, want ...string) {
			t.Helper()
			time.Sleep(time.Second)
			var got []string
			for len(seen) > 0 {
				got = append(got, <-seen)
			}
			expectEqual(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		}
		named := func(tool string, outcome record.Outcome) record.Call {
			call := sample(0)
			call.Tool = tool
			call.Outcome = outcome
			return call
		}

		early := follow(-1) // This one starts before the file exists.
		log := open(t, path, config.Audit{})
		slow := named("slow", record.OK)
		approved := named("approved", record.Running)
		doomed := named("doomed", record.Running)
		log.Call(named("old", record.OK))
		log.Call(named("recent", record.OK))
		log.Alert(record.Alert{Server: "files", Kind: "old alert"})
		check(log.Commit(approved, allowed))
		check(log.Commit(doomed, allowed))
		expect(early, "old ok", "recent ok", "old alert")
		late := follow(1)
		expect(late, "recent ok", "old alert")
		expect(follow(0), "old ok", "recent ok", "old alert")

		want := []string{"slow ok", "approved error", "new alert", "doomed interrupted"}
		for range 2500 {
			log.Call(named("flood", record.OK))
			want = append(want, "flood ok")
		}
		approved.Outcome = record.Error
		elsewhere := sample(0)
		elsewhere.Server = "other"
		for _, call := range []record.Call{slow, approved, elsewhere} {
			log.Call(call)
		}
		log.Alert(record.Alert{Server: "files", Kind: "new alert"})
		log.Alert(record.Alert{Server: "other", Kind: "elsewhere"})
		check(log.Close())
		expect(early, want...)
		expect(late, want...)
		stop()
		synctest.Wait()
	})
}
