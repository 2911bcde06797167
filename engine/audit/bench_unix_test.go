//go:build unix

package audit

import (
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
			log, source := open(b, scratch(b), limits), rand.New(rand.NewPCG(1, 2))
			calls := make([]record.Call, 1000)
			for n := range calls {
				calls[n] = varied(source, n)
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

func BenchmarkMillion(b *testing.B) {
	path, source := scratch(b), rand.New(rand.NewPCG(1, 2))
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
		"", "server:absent", "status:error", "session:s7 slower:500ms", "server:files status:denied", "server:rare slower:500ms",
		"until:1d", "absent", `"hello 123456"`, "needle server:rare", "#", "слово",
	} {
		query := operator.CallQuery{Filter: must(record.ParseFilter(text, time.Now())), Limit: 100}
		b.Run("query "+text, func(b *testing.B) {
			for b.Loop() {
				reader := must(OpenReadOnly(path))
				must(reader.Calls(query))
				reader.Close()
			}
		})
	}
}
