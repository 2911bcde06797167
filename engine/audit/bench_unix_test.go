//go:build unix

package audit

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// reportCPU reports the whole process's CPU time, since another goroutine does the writing.
func reportCPU(b *testing.B) (stop func()) {
	used := func() int64 {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	start := used()
	b.ResetTimer()
	return func() { b.ReportMetric(float64(used()-start)/float64(b.N), "cpu-ns/op") }
}

func BenchmarkCall(b *testing.B) {
	for name, limits := range map[string]config.Audit{"growing": {MaxSize: 1 << 40}, "at the size limit": {MaxSize: 8 << 20}} {
		b.Run(name, func(b *testing.B) {
			log := open(b, scratch(b), limits)
			source := rand.New(rand.NewPCG(1, 2))
			calls := make([]record.Call, 1000)
			for n := range calls {
				calls[n] = varied(source, n)
				calls[n].Session = fmt.Sprint("session", n%16) // Sessions that take turns cost their index the most.
			}
			b.ReportAllocs()
			defer reportCPU(b)()
			for n := range b.N {
				call := calls[n%len(calls)]
				call.ID = record.NewID()
				call.Time = call.ID.Time()
				log.Call(call)
			}
			check(log.Flush())
		})
	}
}

func BenchmarkCommit(b *testing.B) {
	log := open(b, scratch(b), config.Audit{MaxSize: 1 << 40})
	defer reportCPU(b)()
	for n := range b.N {
		check(log.Commit(running(n), allowed))
	}
}

func BenchmarkMigrateMillion(b *testing.B) {
	db := must(openWriter(scratch(b), migrations[:1]))
	defer db.close()
	source := rand.New(rand.NewPCG(1, 2))
	check(db.transact(beginWrite, func() error {
		for n := range 1_000_000 {
			insertWithBatch(db, 1, varied(source, n))
		}
		return nil
	}))
	check(db.conn.Exec("PRAGMA temp_store = DEFAULT")) // as in a host that has just opened the file
	defer reportCPU(b)()
	for b.Loop() {
		check(db.exec(string(beginWrite)))
		check(db.applyNextStep(migrations))
		check(db.exec("ROLLBACK"))
	}
}

func BenchmarkMillion(b *testing.B) {
	path := scratch(b)
	source := rand.New(rand.NewPCG(1, 2))
	log := open(b, path, config.Audit{})
	for n := range 1_000_000 {
		log.Call(varied(source, n))
	}
	check(log.Close())
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			check(must(Open(path, config.Audit{MaxAge: time.Hour, MaxSize: 1 << 40})).Close())
		}
	})
	for _, text := range []string{
		"", "until:1d", "status:error", "server:files status:denied", "slower:500ms", "session:s7 slower:500ms", "slower:2ms",
		"session:s7", "session:s7 absent", "server:absent", "server:files tool:absent", "needle server:rare",
		"needle", "absent", `"hello 123456"`, "слово", `"hello echo"`,
	} {
		query := operator.CallQuery{Filter: must(record.ParseFilter(text, time.Now())), Limit: 100}
		b.Run("query "+text, func(b *testing.B) {
			defer reportCPU(b)()
			for b.Loop() {
				reader := must(OpenReadOnly(path))
				must(reader.Calls(query))
				reader.Close()
			}
		})
	}
}
