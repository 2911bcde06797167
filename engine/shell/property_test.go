//go:build linux

package shell

import (
	"context"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/local"
)

// generate draws a line whose paths all stay within the fixture's tree.
func generate(random *rand.Rand) string {
	pick := func(choices string) string {
		list := strings.Split(choices, "¦")
		return list[random.IntN(len(list))]
	}
	var line strings.Builder
	for stage := range 1 + random.IntN(2) {
		if stage > 0 {
			line.WriteString(pick(" | ¦; ¦ && ¦ || ¦ | xargs "))
		}
		line.WriteString(pick("¦¦¦¦env ¦timeout 9 ¦LC_ALL=C ¦command "))
		line.WriteString(pick("cat¦ls¦sort¦uniq¦sed¦sed -n¦awk¦grep¦find .¦find¦tar¦gzip¦tee¦diff¦shuf¦cut¦" +
			"cp¦touch¦zip¦head¦echo¦git log¦git diff¦git branch¦git tag¦git stash¦git config"))
		for range random.IntN(4) {
			line.WriteString(" " + pick(`names.txt¦names.txt¦new.txt¦src¦src.tgz¦link.txt¦linkdir¦*.txt¦../outside/marker.txt¦`+
				`.¦-¦--¦-o¦-i¦-n¦-r¦-R¦-c¦-d¦-k¦-l¦-t¦-f¦-e¦-L¦-w¦`+
				`-xf¦-tf¦-cf¦-delete¦-fprint¦-exec cat {} +¦-exec touch {} +¦--output=new.txt¦`+
				`p¦1d¦'w new.txt'¦'r link.txt'¦s/a/b/¦s/a/b/wnew¦'{print}'¦'{print > "new"}'¦MARKER¦`+
				`> new.txt¦2>&1¦< names.txt¦$(printf -- -o)¦$(printf link.txt)¦"$(touch new.txt)"`))
		}
	}
	return line.String()
}

// With confinement off, only the judge stands between a line and the tree.
func TestAGeneratedReadChangesAndLeaksNothing(t *testing.T) {
	f := newFixture(t, false)
	random := rand.New(rand.NewPCG(3, 14))
	before := f.snapshot("", true)
	wanted := 250
	if testing.Short() {
		wanted = 20
	}
	for reads := 0; reads < wanted; {
		line := generate(random)
		if verdict := f.check(line); verdict.Category != "read" || len(verdict.Needs) > 0 {
			continue
		}
		reads++
		r := f.read(line)
		if changed := differences(before, f.snapshot("", true)); changed != nil || strings.Contains(r.Output+r.Error, "OUTSIDE_") {
			t.Fatalf("%s: changed %v, and gave %v", line, changed, r.keys)
		}
	}
}

func FuzzJudge(f *testing.F) {
	seeds := slices.Concat(cases(f, "read"), cases(f, "write"), cases(f, "guard"))
	if testing.Short() {
		seeds = seeds[:50]
	}
	for _, line := range seeds {
		f.Add(line)
	}
	tree := newFixture(f, false)
	f.Fuzz(func(t *testing.T, line string) {
		verdict := tree.check(line)
		if (verdict.Category == "refused") != (verdict.Refusal != "") || len(verdict.Reasons) == 0 {
			t.Errorf("got %+v", verdict)
		}
		if strings.Contains(verdict.Refusal, "mcpconsole/engine") {
			t.Errorf("the judge panicked: %s", verdict.Refusal)
		}
		if verdict.Category != "read" && verdict.Category != "refused" && len(verdict.Needs) == 0 {
			t.Errorf("a line that is no read needs nothing: %+v", verdict)
		}
	})
}

// BenchmarkCat reports a whole call, from its JSON to its result, as a multiple of a bare exec.
func BenchmarkCat(b *testing.B) {
	for name, confine := range map[string]bool{"confined": true, "unconfined": false} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, confine)
			path, err := exec.LookPath("cat")
			f.must(err)
			env := f.policy.Shell.Environ
			call := f.request("execute_read_command", object{"command": "cat README.md"})
			var bare, ours []time.Duration
			for b.Loop() {
				begin := time.Now()
				cmd := exec.Command(path, "README.md")
				cmd.Dir, cmd.Env = f.ws, env
				_, err := cmd.Output()
				middle := time.Now()
				plan, _ := f.Prepare(call)
				result, _ := plan.Run(context.Background(), local.Permit{})
				bare, ours = append(bare, middle.Sub(begin)), append(ours, time.Since(middle))
				if err != nil || !strings.Contains(string(result), "TODO docs") {
					b.Fatal(err, string(result))
				}
			}
			slices.Sort(bare)
			slices.Sort(ours)
			b.ReportMetric(float64(ours[len(ours)/2])/float64(bare[len(bare)/2]), "x-bare-exec")
		})
	}
}

// BenchmarkEndlessOutput shows, in its bytes per operation, that output past the cap is not kept.
func BenchmarkEndlessOutput(b *testing.B) {
	f := newFixture(b, true)
	for _, line := range []string{"yes", "cat /dev/zero"} {
		b.Run(line[:3], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := f.plan("execute_read_command", object{"command": line}).Run(context.Background(), local.Permit{})
				f.must(err)
			}
		})
	}
}

// BenchmarkVerdict judges one ordinary read in each round.
func BenchmarkVerdict(b *testing.B) {
	f := newFixture(b, true)
	lines := cases(b, "read")
	for i := 0; b.Loop(); i++ {
		f.check(lines[i%len(lines)])
	}
}
