package audit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

var rareWords = []string{"Übung", "密码文件", "NEEDLE in", "zq", "100%_", "a\\b"}

// varied returns calls with rare values here and there, for the digests to tell apart.
func varied(source *rand.Rand, n int) record.Call {
	call := sample(n)
	rarely := func() bool { return source.IntN(1500) == 0 }
	call.Session = fmt.Sprint("s", n/3000+source.IntN(2))
	for _, field := range []*string{&call.Server, &call.Tool, (*string)(&call.Verdict), &call.Method, &call.Client} {
		if rarely() {
			*field = "rare"
		}
	}
	if rarely() {
		call.Outcome = record.Error
	}
	if rarely() {
		call.Duration = time.Second
	}
	if source.IntN(300) == 0 {
		call.Result += rareWords[source.IntN(len(rareWords))]
	}
	return call
}

func TestQueriesAgreeWithTheFilter(t *testing.T) {
	path, source := scratch(t), rand.New(rand.NewPCG(1, 2))
	logs := []*Log{open(t, path, config.Audit{}), open(t, path, config.Audit{})}
	var calls []record.Call
	for n := range 9000 {
		calls = append(calls, varied(source, n))
	}
	order := slices.Clone(calls) // some end long after they began
	for range 10 {
		i, j := source.IntN(len(order)), source.IntN(len(order))
		order[i], order[j] = order[j], order[i]
	}
	for n, call := range order {
		if logs[n/700%2].Call(call); source.IntN(100) == 0 {
			check(logs[n/700%2].Flush())
		}
	}
	check(logs[1].Flush())
	rapid.Check(t, func(t *rapid.T) {
		var query operator.CallQuery
		some := func() record.Call { return calls[rapid.IntRange(0, len(calls)-1).Draw(t, "call")] }
		f := &query.Filter
		choices := []func(){
			func() { f.Server = "rare" }, func() { f.Server = "files" }, func() { f.Tool = "rare" }, func() { f.Verdict = "rare" },
			func() { f.Method = "rare" }, func() { f.Session = some().Session }, func() { f.Outcome = record.Error }, func() { f.Outcome = record.OK },
			func() { f.Slower = time.Second }, func() { f.Since = some().Time }, func() { f.Until = some().Time },
			func() { f.Words = append(f.Words, some().Arguments[12:]) },
			func() {
				f.Words = append(f.Words, rapid.SampledFrom([]string{"üBUNG", "码文", "needle IN", "ZQ", "z", "0%_", "A\\B", "RARE", "absent"}).Draw(t, "word"))
			},
			func() { query.Before = some().ID }, func() { query.After = some().ID },
		}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(choices)-1), 0, 3).Draw(t, "terms") {
			choices[i]()
		}
		query.Frames, query.Forward = rapid.Bool().Draw(t, "frames"), rapid.Bool().Draw(t, "forward")
		query.Limit = rapid.SampledFrom([]int{0, 1, 3, 50}).Draw(t, "limit")
		want := slices.DeleteFunc(slices.Clone(calls), func(c record.Call) bool {
			return !f.Match(&c) || c.ID <= query.After || query.Before != 0 && c.ID >= query.Before ||
				!query.Frames && f.Method == "" && c.Method != "tools/call"
		})
		if extra := len(want) - query.Limit; query.Limit > 0 && extra > 0 {
			if query.Forward {
				want = want[:query.Limit]
			} else {
				want = want[extra:]
			}
		}
		if got := must(logs[0].Calls(query)); !slices.Equal(got, want) {
			t.Fatalf("%+v: got %d calls, want %d", query, len(got), len(want))
		}
	})
	for _, filter := range []record.Filter{{Words: []string{"nowhere"}}, {Server: "nowhere"}, {Server: "rare", Outcome: record.Error}} {
		check(logs[0].read(func(db *database) error {
			expectEqual(t, must(db.candidates(filter, window(operator.CallQuery{}))), []idRange(nil))
			return nil
		}))
	}
}

// Stored digests must rule out the same calls in every later release.
func TestDigestHashesAreFixed(t *testing.T) {
	expectEqual(t, slices.Concat(requiredBits(record.Filter{Server: "files", Outcome: record.OK, Words: []string{"Word"}})...),
		[]uint32{2738, 966, 2517, 433, 2355, 2396, 917, 2597, 3454, 19303, 14915, 6188, 19393, 20862, 18285, 11636, 16781, 18219, 26501})
}

func TestTailMissesNothingAndRepeatsNothing(t *testing.T) {
	path := scratch(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		follow := func(limit int) <-chan string {
			// Each has a Log of its own: SQLite may sleep under a Log's lock, and this clock stands still while one waits for a lock.
			seen, calls, alerts := make(chan string, 9000), openReadOnly(t, path), openReadOnly(t, path)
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
			call.Tool, call.Outcome = tool, outcome
			return call
		}

		early := follow(-1) // before there is a file
		log := open(t, path, config.Audit{})
		slow, approved, doomed := named("slow", record.OK), named("approved", record.Running), named("doomed", record.Running)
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
