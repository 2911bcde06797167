//go:build unix

package audit

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// pathVariable names the audit for a helper process, and tells the process that it is one.
const pathVariable = "AUDIT_TEST_PATH"

// helper returns a command that runs the current test again in a process of its own, with pathVariable set.
func helper(t *testing.T, path string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), pathVariable+"="+path)
	return command
}

// hostUntilKilled commits approved calls, and prints the ID of each at the point where a host would run it.
func hostUntilKilled(path string) {
	log := must(Open(path, config.Audit{}))
	for range 4 {
		go func() {
			for n := 0; ; n++ {
				for range 10 {
					log.Call(sample(n))
				}
				call := running(n)
				check(log.Commit(call, allowed))
				fmt.Println(call.ID)
			}
		}()
	}
	time.Sleep(time.Minute)
}

func TestEveryApprovedCallOutlives100Kills(t *testing.T) {
	if path := os.Getenv(pathVariable); path != "" {
		hostUntilKilled(path)
		return
	}
	if testing.Short() {
		t.Skip("starts and kills 100 processes")
	}
	path := scratch(t)
	source := rand.New(rand.NewPCG(3, 4))
	var ran []record.ID
	for range 100 / 2 {
		// Two hosts share the file, so each also dies while the other writes.
		var hosts []*exec.Cmd
		var outputs []*bufio.Scanner
		for range 2 {
			host := helper(t, path)
			host.Stderr = os.Stderr
			hosts = append(hosts, host)
			outputs = append(outputs, bufio.NewScanner(must(host.StdoutPipe())))
			check(host.Start())
		}
		for i, host := range hosts {
			for left := source.IntN(20); ; left-- {
				if left == 0 {
					time.Sleep(time.Duration(source.IntN(3000)) * time.Microsecond)
					check(host.Process.Kill())
				}
				if !outputs[i].Scan() {
					break
				}
				ran = append(ran, record.ID(must(strconv.ParseInt(outputs[i].Text(), 10, 64))))
			}
			if err := host.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
				t.Fatalf("the host ended by itself: %v", err)
			}
		}
	}
	log := openReadOnly(t, path)
	stored := map[record.ID]bool{}
	for _, call := range must(log.Calls(operator.CallQuery{Filter: record.Filter{Outcome: record.Interrupted}})) {
		stored[call.ID] = true
	}
	decisions := must(log.Decisions(ran...))
	for _, id := range ran {
		if !stored[id] || len(decisions[id]) != 1 {
			t.Fatalf("call %d ran, and has no record or not one decision", id)
		}
	}
	expectEqual(t, must(list(log.reader, (*row).text, "PRAGMA integrity_check")), []string{"ok"})
	if len(ran) < 500 {
		t.Errorf("only %d calls ran", len(ran))
	}
}

// migrateUntilKilled runs the last migration step and then deletes every call, but stops before the step commits.
func migrateUntilKilled(path string) {
	db := must(openWriter(path, migrations[:1]))
	check(db.conn.CreateFunction("wait_for_kill", 0, 0, func(sqlite3.Context, ...sqlite3.Value) {
		check(db.conn.CacheFlush()) // This puts the uncommitted pages on disk.
		fmt.Println("half way")
		time.Sleep(time.Minute)
	}))
	steps := slices.Clone(migrations)
	steps[len(steps)-1] += "DELETE FROM calls; SELECT wait_for_kill()"
	check(db.migrate(steps))
}

func TestAMigrationThatIsKilledHalfWayLosesNothing(t *testing.T) {
	if path := os.Getenv(pathVariable); path != "" {
		migrateUntilKilled(path)
		return
	}
	path := scratch(t)
	call := indexedSample(1)
	old := must(openWriter(path, migrations[:1]))
	storeAsFormat1Host(old, call)
	old.close()

	host := helper(t, path)
	host.Stderr = os.Stderr
	output := bufio.NewReader(must(host.StdoutPipe()))
	check(host.Start())
	expectEqual(t, must(output.ReadString('\n')), "half way\n")
	expectEveryFilterFinds(t, openReadOnly(t, path), call)
	check(host.Process.Kill())
	if err := host.Wait(); err == nil {
		t.Fatal("the host ended by itself")
	}

	expectEqual(t, versionOf(path), len(migrations)-1)
	expectEveryFilterFinds(t, openReadOnly(t, path), call)
	expectEveryFilterFinds(t, open(t, path, config.Audit{}), call)
	expectEqual(t, versionOf(path), len(migrations))
}

// limitFiles makes every write past an offset fail, as on a full disk, until the function that it returns is called.
func limitFiles(size uint64) (lift func()) {
	var limit syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: limit.Max}))
	return func() { check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
}

func TestAFullDiskDeniesAndRecovers(t *testing.T) {
	path := os.Getenv(pathVariable)
	if path == "" {
		if output, err := helper(t, scratch(t)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	expectDenied := func(log *Log) record.ID {
		t.Helper()
		call := running(0)
		err := log.Commit(call, allowed)
		if !errors.Is(err, ErrDiskFull) || !errors.Is(log.Fault(), ErrDiskFull) || !strings.Contains(err.Error(), "free some space") {
			t.Fatalf("got %v, and the fault %v", err, log.Fault())
		}
		return call.ID
	}

	lift := limitFiles(0)
	log := open(t, path, config.Audit{})
	expectDenied(log)
	lift()
	check(log.Commit(sample(0), allowed))

	lift = limitFiles(0)
	const offered = 100_000
	for n := range offered {
		log.Call(sample(n))
	}
	denied := expectDenied(log)
	expectEqual(t, len(everything(log)), 1)
	lift()
	eventually(t, "writing resumes by itself", func() bool { return log.Fault() == nil })

	kept := len(everything(log)) - 1
	events := must(log.Events(record.Filter{}, 1))
	loss := fmt.Sprintf("with %d records lost", offered-kept)
	if kept < 10_000 || kept*recordSize > 2*maxQueueSize || !strings.Contains(events[0].Message, loss) {
		t.Errorf("%d calls were kept: %+v", kept, events)
	}
	if _, err := log.Detail(denied); !errors.Is(err, ErrNotFound) {
		t.Errorf("the denied call is stored as approved: %v", err)
	}

	defer limitFiles(0)()
	log.Call(sample(0))
	if err := log.Close(); !errors.Is(err, ErrDiskFull) {
		t.Errorf("closing hid the loss: %v", err)
	}
}
