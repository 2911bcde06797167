package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

var rareWords = []string{"Übung", "密码文件", "NEEDLE in", "zq", "100%_", "a\\b", "\x00after NUL"}

// varied returns a sample call, now and then with a rare value for a filter to find.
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

// spreadOut returns calls that began a tenth of a second apart. Some have a time or a duration at the edge of an index.
func spreadOut(source *rand.Rand, count int) (calls []record.Call) {
	start := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	skews := []time.Duration{maxIDTimeSkew, maxIDTimeSkew + time.Microsecond - 1, maxIDTimeSkew + time.Microsecond, 5 * time.Minute}
	for n := range count {
		call := varied(source, n)
		call.ID = record.FirstIDAt(start.Add(time.Duration(n)*time.Second/10)) + record.ID(source.IntN(record.MaxWriters))
		call.Time = call.ID.Time()
		if source.IntN(10) == 0 {
			sign := time.Duration(2*source.IntN(2) - 1)
			call.Time = call.Time.Add(sign * skews[source.IntN(len(skews))])
			call.Duration = minSlowDuration - time.Duration(source.IntN(2))
		}
		calls = append(calls, call)
	}
	return calls
}

func drawQuery(t *rapid.T, calls []record.Call) (query operator.CallQuery) {
	some := func() record.Call { return calls[rapid.IntRange(0, len(calls)-1).Draw(t, "call")] }
	words := rapid.SampledFrom([]string{"üBUNG", "码文", "needle IN", "ZQ", "z", "0%_", "A\\B", "RARE", "after nul", "absent"})
	f := &query.Filter
	terms := []func(){
		func() { f.Server = "rare" },
		func() { f.Server = "files" },
		func() { f.Tool = "rare" },
		func() { f.Verdict = "rare" },
		func() { f.Method = "rare" },
		func() { f.Session = some().Session },
		func() { f.Outcome = record.Error },
		func() { f.Outcome = record.OK },
		func() {
			f.Slower = rapid.SampledFrom([]time.Duration{minSlowDuration - 1, minSlowDuration, time.Second}).Draw(t, "slower")
		},
		func() { f.Since = some().Time },
		func() { f.Until = some().Time },
		func() { f.Until = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC) },
		func() { f.Words = append(f.Words, some().Arguments[12:]) },
		func() { f.Words = append(f.Words, words.Draw(t, "word")) },
		func() { query.Before = some().ID },
		func() { query.After = some().ID },
	}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(terms)-1), 0, 3).Draw(t, "terms") {
		terms[i]()
	}
	query.Frames = rapid.Bool().Draw(t, "frames")
	query.Forward = rapid.Bool().Draw(t, "forward")
	query.Limit = rapid.SampledFrom([]int{0, 1, 3, 50}).Draw(t, "limit")
	return query
}

// answer works out a query's result without SQLite.
func answer(query operator.CallQuery, calls []record.Call) []record.Call {
	want := slices.DeleteFunc(slices.Clone(calls), func(c record.Call) bool {
		return !query.Filter.Match(&c) || c.ID <= query.After || query.Before != 0 && c.ID >= query.Before ||
			!query.Frames && query.Filter.Method == "" && c.Method != "tools/call"
	})
	switch {
	case query.Limit == 0 || len(want) <= query.Limit:
		return want
	case query.Forward:
		return want[:query.Limit]
	}
	return want[len(want)-query.Limit:]
}

func TestQueriesAgreeWithTheFilter(t *testing.T) {
	path := scratch(t)
	source := rand.New(rand.NewPCG(1, 2))
	logs := []*Log{open(t, path, config.Audit{}), open(t, path, config.Audit{})}
	calls := spreadOut(source, 6000)
	order := slices.Clone(calls)
	for range 10 { // Some calls are stored long after they began.
		i, j := source.IntN(len(order)), source.IntN(len(order))
		order[i], order[j] = order[j], order[i]
	}
	for n, call := range order {
		log := logs[n/700%2]
		log.Call(call)
		if source.IntN(100) == 0 {
			check(log.Flush())
		}
	}
	check(logs[1].Flush())
	check(logs[0].Flush())
	indexAll(t, path)
	rapid.Check(t, func(t *rapid.T) {
		query := drawQuery(t, calls)
		if got, want := must(logs[0].Calls(query)), answer(query, calls); !slices.Equal(got, want) {
			t.Fatalf("%+v: got %d calls, want %d", query, len(got), len(want))
		}
	})
}

func TestACallIsFoundAtItsOwnTimeHoweverFarThatIsFromItsID(t *testing.T) {
	log := open(t, scratch(t), config.Audit{})
	calls := spreadOut(rand.New(rand.NewPCG(1, 2)), 1000)
	for _, call := range calls {
		log.Call(call)
	}
	for _, call := range calls {
		query := operator.CallQuery{Filter: record.Filter{Since: call.Time, Until: call.Time}, Frames: true}
		if !slices.Contains(must(log.Calls(query)), call) {
			t.Fatalf("a call whose time is %v from its ID's was not found", call.Time.Sub(call.ID.Time()))
		}
	}
}

func TestAFilterMayHaveAnyNumberOfWords(t *testing.T) {
	log := open(t, scratch(t), config.Audit{})
	log.Call(sample(1))
	words := slices.Repeat([]string{"hello"}, 5000)
	expectEqual(t, len(must(log.Calls(operator.CallQuery{Filter: record.Filter{Words: words}}))), 1)
	expectEqual(t, len(must(log.Calls(operator.CallQuery{Filter: record.Filter{Words: append(words, "absent")}}))), 0)
}

func TestSearchesUseTheirIndexAndDoNotSort(t *testing.T) {
	log := open(t, scratch(t), config.Audit{})
	for text, want := range map[string]string{
		"status:denied session:s1": "USING INDEX calls_not_ok (outcome=? AND rowid>? AND rowid<?)",
		"session:s1 status:ok":     "USING INDEX calls_by_session (session=? AND rowid>? AND rowid<?)",
		"slower:10ms":              "USING INDEX calls_slow (id>? AND id<?)",
		"server:files since:1h":    "USING INTEGER PRIMARY KEY (rowid>? AND rowid<?)",
	} {
		check(log.read(func(db *database) error {
			s := must(db.searchCalls(operator.CallQuery{Filter: must(record.ParseFilter(text, time.Now()))}))
			sql, values := s.statement(false)
			plan := must(list(db, func(r *row) string { return r.statement.ColumnText(3) }, "EXPLAIN QUERY PLAN "+sql, values...))
			if len(plan) != 1 || !strings.HasSuffix(plan[0], want) {
				t.Errorf("%q: the plan is %q", text, plan)
			}
			return nil
		}))
	}
}
