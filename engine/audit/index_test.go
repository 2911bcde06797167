package audit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// otherProgram opens an audit as any program might, with its triggers on.
func otherProgram(t testing.TB, path string) *database {
	db := must(openWriter(path, migrations))
	t.Cleanup(db.close)
	return db
}

// indexAll builds every segment that is due, without waiting for a host to be idle.
func indexAll(t testing.TB, path string) {
	db := otherProgram(t, path)
	for must(db.buildSegment(0)) {
	}
}

func indexedCalls(db *database) int { return int(must(db.number("SELECT sum(calls) FROM segments"))) }

func matching(log *Log, text string) []record.Call {
	return must(log.Calls(operator.CallQuery{Filter: must(record.ParseFilter(text, time.Now())), Frames: true}))
}

// letters include cases of unlike length, cases that are neither upper nor lower, bytes that are not UTF-8, and JSON's escapes.
var letters = []string{
	"a", "A", "b", "k", "K", "\u212A", "s", "ſ", "σ", "ς", "Σ", "ß", "ẞ", "İ", "ı", "i", "é", "É", "я", "Я", "密", "😀", "𐐀", "𐐨",
	" ", " ", " ", "\x00", "\uFFFD", "\xff", "\xc3", "\xa9", `"`, "/", `\`, `\\`, `\n`, "\n", `\"`, `\u00e9`, `\ud83d\ude00`,
}

func TestTheIndexChangesNoResult(t *testing.T) {
	path := scratch(t)
	log := open(t, path, config.Audit{})
	source := rand.New(rand.NewPCG(3, 4))
	text := func(most int) (text string) {
		for range source.IntN(most + 1) {
			text += letters[source.IntN(len(letters))]
		}
		return text
	}
	projects := []string{"", "/src/api", "/other/api", "/src/web", "/"}
	var calls []record.Call
	for n := range 1500 {
		call := sample(n)
		call.Session, call.Client, call.Server, call.Tool = text(2), text(2), text(2), text(2)
		call.Arguments, call.Result = text(12), text(40)
		call.Project = projects[source.IntN(len(projects))]
		calls = append(calls, call)
		log.Call(call)
	}
	check(log.Flush())
	db := otherProgram(t, path)
	// Calls are left out before the segments, between them and after them.
	for _, part := range [][2]int{{20, 20}, {21, 28}, {29, 1100}, {1130, 1400}, {1401, 1490}} {
		check(db.storeSegment(idRange{int64(calls[part[0]].ID), int64(calls[part[1]].ID)}))
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			query := drawTextQuery(t, calls)
			if got, want := must(log.Calls(query)), answer(query, calls); !slices.Equal(got, want) {
				t.Fatalf("%#v: got %d calls, want %d", query, len(got), len(want))
			}
		}
	})
}

// drawTextQuery mostly asks for what one call has, with its words cut at any byte and in any case.
func drawTextQuery(t *rapid.T, calls []record.Call) (query operator.CallQuery) {
	c := calls[rapid.IntRange(0, len(calls)-1).Draw(t, "call")]
	f := &query.Filter
	terms := []func(){
		func() {
			text := rapid.SampledFrom([]string{c.Arguments, c.Result, c.Session, c.Client, c.Server, c.Tool, c.Method}).Draw(t, "text")
			text = text[rapid.IntRange(0, len(text)).Draw(t, "from"):]
			text = text[:rapid.IntRange(0, len(text)).Draw(t, "to")]
			f.Words = append(f.Words, rapid.SampledFrom([]string{text, strings.ToUpper(text), strings.ToLower(text)}).Draw(t, "word"))
		},
		func() {
			f.Words = append(f.Words, strings.Join(rapid.SliceOfN(rapid.SampledFrom(letters), 1, 3).Draw(t, "letters"), ""))
		},
		func() { f.Server, f.Tool = c.Server, c.Tool },
		func() { f.Session, f.Outcome, f.Verdict = c.Session, c.Outcome, c.Verdict },
		func() { f.Project = rapid.SampledFrom([]string{c.Project, "api", "src/api", "pi"}).Draw(t, "project") },
		func() { query.Before = c.ID },
		func() { query.After = c.ID },
	}
	terms[0]()
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(terms)-1), 0, 2).Draw(t, "terms") {
		terms[i]()
	}
	query.Forward = rapid.Bool().Draw(t, "forward")
	query.Limit = rapid.SampledFrom([]int{0, 1, 50}).Draw(t, "limit")
	return query
}

// twoSegments returns an open audit with calls enough for two segments and a few more.
func twoSegments(t *testing.T, limits config.Audit) (*Log, []record.Call) {
	log := open(t, scratch(t), limits)
	calls := make([]record.Call, 2*maxSegmentCalls+10)
	for n := range calls {
		calls[n] = sample(n)
		calls[n].ID = record.FirstIDAt(time.Now()) + record.ID(2*n) // Every other ID is free.
		log.Call(calls[n])
	}
	check(log.Flush())
	return log, calls
}

func TestASearchReadsOnlyTheCallsThatMayMatch(t *testing.T) {
	log, calls := twoSegments(t, config.Audit{})
	calls[77].Result, calls[77].Server, calls[77].Project = "Жук zq", "rare", "/src/api"
	calls[77].Arguments += " the if"
	log.Call(calls[77])
	for _, call := range calls[100:110] {
		call.Arguments += " the end, one item, or if" // It has each trigram of that phrase.
		log.Call(call)
	}
	check(log.Flush())
	indexAll(t, log.path)
	for _, text := range []string{"жУК", "ж", "ZQ", "q", `"к z" hello`, `"THE if"`, "server:rare", "project:api", "project:/src/api"} {
		check(log.read(func(db *database) error {
			s := must(db.searchCalls(operator.CallQuery{Filter: must(record.ParseFilter(text, time.Now()))}))
			var read int64
			check(db.eachRange(s, false, func(ids idRange) bool {
				read += must(db.number("SELECT count(*) FROM calls WHERE id BETWEEN ? AND ?", ids.first, ids.last))
				return true
			}))
			if want := int64(1 + len(calls)%maxSegmentCalls); read != want {
				t.Errorf("%q reads %d calls, want %d", text, read, want)
			}
			return nil
		}))
	}
}

func TestACallStoredAmongIndexedOnesIsFound(t *testing.T) {
	log, calls := twoSegments(t, config.Audit{})
	db := otherProgram(t, log.path)
	next := 100
	for name, store := range map[string]func(record.Call){
		"host":    log.Call,
		"format1": func(c record.Call) { storeAsFormat1Host(db, c) },
		"program": func(c record.Call) { storeAsAnotherProgram(db, c) },
		"update": func(c record.Call) {
			check(db.exec("UPDATE calls SET id = ?, result = ? WHERE id = ?", int64(c.ID), c.Result, int64(calls[next].ID)))
		},
	} {
		for _, offset := range []record.ID{0, 1} { // The call replaces one, and then it is a new one.
			indexAll(t, log.path)
			next++
			call := calls[next]
			call.ID += offset
			call.Result = fmt.Sprint("from-", name, offset)
			store(call)
			expectEqual(t, matching(log, call.Result), []record.Call{call})
			indexAll(t, log.path)
			expectEqual(t, matching(log, call.Result), []record.Call{call})
		}
	}
	expectEqual(t, indexedCalls(db), len(everything(log))-len(calls)%maxSegmentCalls)
	expectEqual(t, must(db.number("SELECT count(*) FROM postings WHERE id >> 16 NOT IN (SELECT number FROM segments)")), int64(0))
}

func TestAHostIndexesOnceItIsNoLongerBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _ := twoSegments(t, config.Audit{})
		db := otherProgram(t, log.path)
		time.Sleep(indexDelay + indexDelay/2)
		expectEqual(t, indexedCalls(db), 0)
		time.Sleep(indexDelay)
		expectEqual(t, indexedCalls(db), 2*maxSegmentCalls)

		for n := range maxSegmentCalls { // A host that is never idle keeps up too.
			log.Call(sample(n))
			time.Sleep(10 * time.Millisecond)
		}
		for n := range indexAfterBytes / recordSize {
			log.Call(sample(n))
			time.Sleep(10 * time.Millisecond)
		}
		expectEqual(t, indexedCalls(db), 3*maxSegmentCalls)
	})
}

func TestTheIndexKeepsNoTextOfRemovedCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, calls := twoSegments(t, config.Audit{MaxAge: time.Hour})
		db := otherProgram(t, log.path)
		time.Sleep(time.Minute)
		check(db.exec("DELETE FROM calls WHERE id = ?", int64(calls[5].ID)))
		expectEqual(t, indexedCalls(db), maxSegmentCalls)
		time.Sleep(2 * time.Hour)
		expectEqual(t, must(db.number("SELECT (SELECT count(*) FROM segments) + (SELECT count(*) FROM postings)")), int64(0))
	})
}

func TestIndexingAnUpgradedAuditRemovesNoRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := scratch(t)
		old := openAsFormat1Host(t, path)
		check(old.transact(beginWrite, func() error {
			for n := range maxSegmentCalls {
				insertWithBatch(old, 1, sample(n))
			}
			return nil
		}))
		db := otherProgram(t, path)
		size := must(db.number("PRAGMA page_count")) * pageSize
		for _, c := range []struct {
			limit   int64
			indexed int
		}{{size/9*10 + 4*pageSize, 0}, {1 << 30, maxSegmentCalls}} {
			log := open(t, path, config.Audit{MaxSize: c.limit})
			time.Sleep(time.Minute)
			log.Call(sample(0))
			check(log.Close())
			expectEqual(t, indexedCalls(db), c.indexed)
		}
		expectEqual(t, len(everything(openReadOnly(t, path))), maxSegmentCalls+2)
	})
}

func TestAnIndexThatCannotBeReadIsReportedAsDamage(t *testing.T) {
	log, _ := twoSegments(t, config.Audit{})
	indexAll(t, log.path)
	db := otherProgram(t, log.path)
	for _, data := range []string{"x'4c'", "x'4c05ff'", "x'4c02ff7f'", "x'4c0100'"} {
		check(db.exec("UPDATE postings SET data = " + data))
		if _, err := log.Calls(operator.CallQuery{Filter: record.Filter{Words: []string{"hel"}}}); !isDamaged(err) {
			t.Errorf("%s: got %v", data, err)
		}
	}
	expectEqual(t, len(must(db.segmentsIn(idRange{0, math.MaxInt64}))), 2)
}

func TestTheIndexFoldsCaseAsItDidWhenItWasStored(t *testing.T) {
	if unicode.Version != "15.0.0" {
		t.Errorf("Unicode %s may pair more letters; add a migration that empties the table segments", unicode.Version)
	}
}
