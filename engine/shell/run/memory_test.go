//go:build linux

package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
)

// testLimit stands in for maxMemory, so that the tests need little time and memory.
const testLimit = 1 << 20

// prepareLine judges a line that may write in a new directory, and prepares it to run there.
// The file "big" in that directory holds 64 KiB in lines of 64 bytes.
func prepareLine(t *testing.T, text string) (r *Run, dir string) {
	t.Helper()
	dir = protect.Resolve(t.TempDir())
	if err := os.WriteFile(filepath.Join(dir, "big"), []byte(strings.Repeat(strings.Repeat("x", 63)+"\n", 1024)), 0o600); err != nil {
		t.Fatal(err)
	}
	j := judge.New(judge.Options{
		Security:  config.Security{WhitelistedDirectories: []string{dir}, AllowSeparators: true},
		Home:      t.TempDir(),
		Protected: protect.New(protect.Options{}),
		Environ:   []string{"PATH=" + os.Getenv("PATH")},
	})
	writes := approvals.Need{Kind: approvals.Category, Subject: approvals.Write}
	call := judge.Call{Dir: dir, Scratch: []string{t.TempDir()}, Granted: []approvals.Need{writes}}
	line := j.Line(text, call)
	if line.Refusal != "" {
		t.Fatal(line.Refusal)
	}
	r, err := Prepare(Options{Line: line, Checker: judge.Checker{Judge: j, Call: call}, Space: &Space{},
		MaxOutput: 1000, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	r.memory.limit = testLimit
	return r, dir
}

func runToEnd(r *Run) Result {
	r.Foreground()
	<-r.Done()
	return r.Take()
}

func TestALineThatHoldsTooMuchIsStopped(t *testing.T) {
	var manyPrintfs strings.Builder
	for i := range 30 {
		fmt.Fprintf(&manyPrintfs, "printf -v v%d %%100000s .; ", i)
	}
	for name, text := range map[string]string{
		"doubling a string":            `x=a; while :; do x=$x$x; done`,
		"doubling in one statement":    `x=a` + strings.Repeat(` x=$x$x`, 60),
		"doubling by appending":        `x=a; while :; do x+=$x; done`,
		"doubling an array":            `a=(1); while :; do a+=("${a[@]}"); done`,
		"doubling a first element":     `a=({1..100}); while :; do a+=$a; done`,
		"doubling the parameters":      `set -- 1; while :; do set -- "$@" "$@"; done`,
		"doubling through a reference": `x=a; declare -n y=x; while :; do x=$y$y; done`,
		"doubling indirectly":          `x=a; y=x; while :; do x=${!y}${!y}; done`,
		"doubling in a pipeline":       `true | { x=a; while :; do x=$x$x; done; }`,
		"doubling in a substitution":   `: "$(x=a; while :; do x=$x$x; done)"`,
		"many variables":               `x=$(<big); for ((i = 0; ; i++)); do declare "v$i=$i$x"; done`,
		"many printf -v":               manyPrintfs.String(),
		"an associative array":         `x=$(<big); declare -A m; for ((i = 0; ; i++)); do m[$i]=$i$x; done`,
		"slices that keep the whole":   `while :; do x=$(<big); for first in $x; do a+=($first); break; done; done`,
		"slices of a substitution":     `while :; do for first in $(<big); do a+=($first); break; done; done`,
		"a copy in each job":           `x=$(<big); for i in {1..40}; do x=.$x; sleep 50 & done`,
		"braces around a variable":     `x=$(<big); : {1..16000}"$x"`,
		"braces around a substitution": `: {1..16000}"$(<big)"`,
		"many braces":                  `for i in` + strings.Repeat(` {1..16000}`, 6) + `; do ((i)); done`,
		"a replacement":                `x=$(<big); : "${x//?/$x}"`,
		"nested replacements":          `x=` + strings.Repeat("a", 4000) + `; : "${x//?/${x//?/$x}}"`,
		"a here-document":              "x=$(<big); cat <<E\n" + strings.Repeat("$x\n", 10_000) + "E",
		"an endless substitution":      `x=$(yes)`,
		"a builtin in a substitution":  `x=$(<big); y=$(while :; do echo "$x"; done)`,
		"a wide printf":                `x=$(printf %2000000s .)`,
		"recursion":                    `f() { $next; }; next=f; false && next=true; f`,
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := prepareLine(t, text)
			if result := runToEnd(r); !errors.Is(result.Stopped, errTooMuchMemory) {
				t.Errorf("got %.300v", result)
			}
		})
	}
}

func TestALineThatHoldsLittleRunsToItsEnd(t *testing.T) {
	for name, text := range map[string]string{
		"replacing a value again and again": `x=$(<big); for i in {1..100}; do y=$i$x; done`,
		"substituting again and again":      `for i in {1..30}; do x=$(<big); done`,
		"appending to a string":             `x=$(head -n 100 big); for i in {1..100}; do all+=$x; done`,
		"appending to an array":             `x=$(head -n 20 big); for i in {1..300}; do a+=("$i$x"); done`,
		"cutting a string down":             `x=$(<big); for i in {1..40}; do x=${x#?}; done`,
		"jobs that share a value":           `x=$(<big); for i in {1..30}; do { : "${#x}"; sleep 0.1; } & done; wait`,
		"filling in a template":             `x=$(<big)NAME; y=$(head big); : "${x//NAME/$y}"`,
		"calling a function often":          `f() { local y=$1; }; for i in {1..300}; do f "$i"; done`,
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := prepareLine(t, text+"; echo done")
			if result := runToEnd(r); result.Stopped != nil || result.Stdout.Head != "done\n" {
				t.Errorf("got %.300v", result)
			}
		})
	}
}

func TestTheHostsOtherMemoryDoesNotCount(t *testing.T) {
	r, dir := prepareLine(t, `until [ -e grown ]; do touch started; done; for i in 1 2 3; do touch "f$i"; done; echo f*`)
	done := make(chan Result, 1)
	go func() { done <- runToEnd(r) }()
	for len(done) == 0 {
		if _, err := os.Stat(filepath.Join(dir, "started")); err == nil {
			break
		}
		time.Sleep(time.Millisecond)
	}
	otherSessions := make([]byte, maxMemory+64<<20)
	if err := os.WriteFile(filepath.Join(dir, "grown"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if result := <-done; result.Stopped != nil || result.Stdout.Head != "f1 f2 f3\n" {
		t.Errorf("got %+v", result)
	}
	runtime.KeepAlive(otherSessions)
}

func TestMetersChangeNoStatusOrStream(t *testing.T) {
	r, _ := prepareLine(t, `f() { return 3; }; f; echo $?; x=$(f); echo $? >&2; false; y=$(echo $? >&2; echo a) 2>/dev/null; echo "$y$(f)$?"`)
	if result := runToEnd(r); result.Stdout.Head != "3\na0\n" || result.Stderr.Head != "3\n1\n" {
		t.Errorf("got %+v", result)
	}
}
