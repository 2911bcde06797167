package run

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/bash"
	"mcpconsole/engine/shell/judge"
)

var (
	generatorSeed  = flag.Uint64("bash.seed", 1, "the seed of the lines that are compared with bash")
	generatedLines = flag.Int("bash.lines", 600, "how many lines are compared with bash")
)

// prelude sets the values that compared lines use. The function p shows where each of its arguments begins and ends.
const prelude = `p() { local w; for w; do echo -n "<$w>"; done; echo; }; e=; s=abc; t=' a  b '; g='*.txt'; c=a,,b,; f=d/x.tar.gz; q="it's"
x='*.* .h*'; n=3; k=-2; r=1+2; l=$'x\ny'; U=éÀb; a=(one 'two 2' '' '*'); z=(); h=([2]=x [5]=y); set -- 'a b' '' c
`

// An outcome is what a line did.
type outcome struct {
	stdout, files string
	status        int
}

// A comparer runs lines here and in bash, in one scratch directory.
type comparer struct {
	t         *testing.T
	dir       string
	environ   []string
	judge     *judge.Judge
	call      judge.Call
	untouched string
}

func newComparer(t *testing.T) *comparer {
	c := &comparer{t: t, dir: filepath.Join(protect.Resolve(t.TempDir()), "work")}
	c.environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir + "/d", "LC_ALL=C.UTF-8"}
	c.reset()
	c.untouched = c.files()
	c.judge = judge.New(judge.Options{
		Security: config.Security{WhitelistedDirectories: []string{c.dir}, AllowSeparators: true},
		Home:     t.TempDir(), Protected: protect.New(protect.Options{}), Environ: c.environ, Confined: true,
	})
	c.call = judge.Call{Dir: c.dir, Scratch: []string{t.TempDir()}}
	return c
}

func (c *comparer) reset() {
	err := errors.Join(os.RemoveAll(c.dir), os.MkdirAll(c.dir+"/d/e", 0o755), os.Symlink("d/e", c.dir+"/link"))
	for _, name := range []string{"a.txt", "b.txt", "B.md", ".hidden", ".d.md", "é.md", "x y", "d/c.txt", "d/.h.txt", "d/e/f.txt"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(c.dir, name), []byte("1 2\n"+name+"\n"), 0o644))
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *comparer) files() string {
	var listing strings.Builder
	_ = fs.WalkDir(os.DirFS(c.dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(filepath.Join(c.dir, path))
		fmt.Fprintf(&listing, "%s=%q ", path, content)
		return nil
	})
	return listing.String()
}

// changes describes the files if a line has changed any, and puts them back.
func (c *comparer) changes() string {
	files := c.files()
	if files == c.untouched {
		return ""
	}
	c.reset()
	return files
}

// here runs a line in this shell, with what its verdict asks for. The refusal is the message if it did not run to its end.
func (c *comparer) here(text string) (got outcome, stderr, refusal string) {
	line := c.judge.Line(text, c.call)
	if line.Refusal != "" {
		return outcome{}, "", line.Refusal
	}
	call := c.call
	call.Granted = append(line.Needs, approvals.Need{Kind: approvals.Category, Subject: approvals.Write})
	r, err := Prepare(Options{Line: line, Checker: judge.Checker{Judge: c.judge, Call: call}, Space: &Space{},
		MaxOutput: 1 << 20, Timeout: time.Minute})
	if err != nil {
		c.t.Fatal(err)
	}
	result := runToEnd(r)
	got = outcome{result.Stdout.Head, c.changes(), result.ExitCode}
	if _, isDifference := errors.AsType[bash.Difference](result.Stopped); isDifference {
		return got, "", result.Stopped.Error()
	} else if result.Stopped != nil || len(result.Denials) > 0 {
		c.t.Errorf("%s\nwas stopped by %v, and denied %v", strings.TrimPrefix(text, prelude), result.Stopped, result.Denials)
	}
	return got, result.Stderr.Head, ""
}

func (c *comparer) inBash(text string) (want outcome, stderr string) {
	var complaints strings.Builder
	cmd := exec.Command("bash", "--norc", "-c", text)
	cmd.Dir = c.dir
	cmd.Env = c.environ
	cmd.Stderr = &complaints
	stdout, err := cmd.Output()
	if cmd.ProcessState == nil {
		c.t.Fatal(err)
	}
	return outcome{string(stdout), c.changes(), cmd.ProcessState.ExitCode()}, complaints.String()
}

// compare fails the test if a line runs differently from bash, and returns the message if it was refused.
func (c *comparer) compare(line string) (refusal string) {
	got, stderr, refusal := c.here(prelude + line)
	if refusal != "" {
		return refusal
	}
	want, complaints := c.inBash(prelude + line)
	// An unset variable ends bash with 127 if its commands came from -c, and with 1 if they came from a file.
	if want.status == 127 && got.status == 1 && stderr != "" {
		want.status = 1
	}
	if got != want {
		c.t.Errorf("%s\n here: %#v %q\n bash: %#v %q", line, got, stderr, want, complaints)
	}
	return ""
}

func linesOf(t *testing.T, file string) (lines []string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(data), "\n") {
		if line != "" && line[0] != '#' {
			lines = append(lines, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return lines
}

func TestListedLinesRunAsInBash(t *testing.T) {
	c := newComparer(t)
	for _, line := range linesOf(t, "testdata/as_in_bash.txt") {
		if refusal := c.compare(line); refusal != "" {
			t.Errorf("%s\nwas refused: %s", line, refusal)
		}
	}
}

func TestWhatWouldDifferFromBashSaysWhatToWriteInstead(t *testing.T) {
	c := newComparer(t)
	for _, line := range linesOf(t, "testdata/unlike_bash.txt") {
		got, _, refusal := c.here(prelude + line + "\necho went on")
		if !strings.Contains(refusal, "bash -c") || strings.Contains(got.stdout, "went on") {
			t.Errorf("%s\ngave %+v, with the message %q", line, got, refusal)
		}
	}
}

func TestGeneratedLinesRunAsInBashOrAreRefused(t *testing.T) {
	const maxRefusedShare = 0.06
	c := newComparer(t)
	g := newGenerator(*generatorSeed)
	refusals := map[string]int{}
	refused := 0
	for range *generatedLines {
		if refusal := c.compare(g.expand("‹line›", 0)); refusal != "" {
			refusals[refusal]++
			refused++
		}
	}
	t.Logf("%d of %d lines were refused", refused, *generatedLines)
	if float64(refused) > maxRefusedShare*float64(*generatedLines) {
		t.Errorf("too many lines were refused: %v", refusals)
	}
}

// Verdicts rest on the words that the judge predicts, so they must be those that the command then gets.
func TestTheJudgePredictsTheWordsOfGeneratedLines(t *testing.T) {
	c := newComparer(t)
	g := newGenerator(*generatorSeed)
	predicted := 0
	for range *generatedLines / 2 {
		text := g.expand(`‹setting›echo ‹word› ‹word› >out`, 0)
		for _, use := range c.judge.Line(prelude+text, c.call).Paths {
			if use.Content == nil || filepath.Base(use.Path) != "out" {
				continue
			}
			got, stderr, refusal := c.here(prelude + text)
			if refusal == "" && stderr == "" && !strings.Contains(got.files, fmt.Sprintf("out=%q", *use.Content)) {
				t.Errorf("%s\npredicted %q, and left %s", text, *use.Content, got.files)
			}
			predicted++
		}
	}
	if predicted < *generatedLines/5 {
		t.Errorf("only %d lines were predicted", predicted)
	}
}

func TestEndlessArithmeticEndsAtTheTimeLimit(t *testing.T) {
	const endless = `a=(1); s=abc; read x <<< 'n < 99 && (n++, x, x, n--)'; `
	c := newComparer(t)
	for _, use := range []string{
		"((x))", "echo $((x))", "(let x)", "((x)) & wait", "{ echo $(echo ${a[x]}); } & wait", "echo ${s:x} | cat", "true | [[ x -eq 1 ]]",
		"cat <(a[x]=1)", "v='a[x]'; echo ${!v}", "unset 'a[x]'", "declare -a b=([x]=1)", "case 1 in $((x))) ;; esac",
	} {
		// The judge knows this value, and must come to an end too.
		c.judge.Line(strings.Replace(endless, "read x <<< ", "x=", 1)+use, c.call)
		line := c.judge.Line(endless+use, c.call)
		r, err := Prepare(Options{Line: line, Checker: judge.Checker{Judge: c.judge, Call: c.call}, Space: &Space{},
			MaxOutput: 1 << 20, Timeout: 20 * time.Millisecond})
		if err != nil {
			t.Fatal(use, err)
		}
		if result := runToEnd(r); !errors.Is(result.Stopped, ErrTimeLimit) {
			t.Errorf("%s: gave %+v", use, result)
		}
	}
}

func TestKillEndsTheSubstitutionsOfAJob(t *testing.T) {
	c := newComparer(t)
	for _, endless := range []string{"$(while :; do :; done)", "$(sleep 999)", "$((x))", "$(true | (while :; do :; done))"} {
		line := "read x <<< 'n < 99 && (n++, x, x, n--)'; { v=" + endless + "; echo no; } & sleep 0.05; kill %1; wait; echo ended"
		if got, stderr, refusal := c.here(line); got.stdout != "ended\n" {
			t.Errorf("%s: gave %+v %q %q", endless, got, stderr, refusal)
		}
	}
}
