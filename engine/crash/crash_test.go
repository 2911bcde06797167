package crash

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func find(printed, dir string) (Report, bool) {
	var tail Tail
	for line := range strings.SplitSeq(printed, "\n") {
		tail.Add(line)
	}
	return Find(tail.Lines(), dir)
}

func TestRealCrashes(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs Node.js, Python, Go and PowerShell")
	}
	commands := map[string][]string{
		".cjs": {"node"}, ".mjs": {"node"}, ".py": {"python3"}, ".go": {"go", "run"}, ".ps1": {"pwsh", "-NoProfile", "-File"},
	}
	const sleepers = "package main\nimport \"sync\"\nfunc main() {\n" +
		"for range 300 { go func() { select {} }() }\nvar m sync.Mutex; m.Lock(); m.Lock()\n}"
	for _, c := range []struct{ file, source, want string }{
		{"syntax.cjs", "\nlet a = (1;", `syntax.cjs:2: SyntaxError: Unexpected token ';'`},
		{"syntax é.mjs", "\nlet a = (1;", `syntax é.mjs:2: SyntaxError: Unexpected token ';'`},
		{"unclosed.cjs", "function f() {\n", `unclosed.cjs:2: SyntaxError: Unexpected end of input`},
		{"thrown.mjs", "function f() {\n  null.x\n}\nf()", `thrown.mjs:2: TypeError: Cannot read properties of null \(reading 'x'\)`},
		{"cause.mjs", "const a = new Error('inner')\nthrow new RangeError('outer', {cause: a})", `cause.mjs:2: RangeError: outer`},
		{"missing.cjs", "\nrequire('nope')", `missing.cjs:2: Error: Cannot find module 'nope'`},
		{"missing.mjs", "import 'nope'", `missing.mjs: Error \[ERR_MODULE_NOT_FOUND\]: Cannot find package 'nope'`},
		{"export.mjs", "import { nope } from 'node:fs'", `export.mjs:1: SyntaxError: .* an export named 'nope'`},
		{"file.cjs", "require('fs').readFileSync('nope')", `file.cjs:1: Error: ENOENT: .*`},
		{"json.cjs", "\nJSON.parse('{x')", `json.cjs:2: SyntaxError: .*JSON.*`},
		{"string.cjs", "throw 'no key'", `string.cjs:1: uncaught no key`},
		{"caught.mjs", "\nconsole.error('Fatal error in main():', new TypeError('x')); process.exit(1)", `caught.mjs:2: TypeError: x`},
		{"syntax.py", "\nx = (1", `syntax.py:2: SyntaxError: .*`},
		{"library.py", "import json\njson.loads('{')", `library.py:2: json.decoder.JSONDecodeError: .*`},
		{"missing.py", "import nope", `missing.py:1: ModuleNotFoundError: No module named 'nope'`},
		{"chain.py", "try:\n  {}['a']\nexcept KeyError as e:\n  raise ValueError('b') from e", `chain.py:4: ValueError: b`},
		{"lines.py", `raise ValueError("2 errors\na\n  missing\nb\n  missing\nc\n  missing")`, `lines.py:1: ValueError: 2 errors`},
		{
			"group.py", "import asyncio\nasync def f():\n  1/0\nasync def main():\n  async with asyncio.TaskGroup() as g:\n" +
				"    g.create_task(f())\nasyncio.run(main())", `group.py:3: ZeroDivisionError: division by zero`,
		},
		{"panic.go", "package main\nfunc main() {\nvar p *int\nprintln(*p)\n}", `panic.go:4: panic: runtime error: invalid memory .*`},
		{"fatal.go", sleepers, `fatal.go:5: fatal error: all goroutines are asleep - deadlock!`},
		{"build.go", "package main\nfunc main() {\na()\nb()\n}", `build.go:3: undefined: a`},
		{"parse.ps1", "function f {\n foo(\n", `parse.ps1:2: ParserError: An expression was expected after '\('.`},
		{"throw.ps1", "\nthrow 'no key'", `throw.ps1:2: Exception: no key`},
	} {
		t.Run(c.file, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, c.file), []byte(c.source), 0o600); err != nil {
				t.Fatal(err)
			}
			command := commands[filepath.Ext(c.file)]
			cmd := exec.Command(command[0], append(command[1:], c.file)...)
			cmd.Dir = dir
			printed, err := cmd.CombinedOutput()
			report, _ := find("listening on stdio\n"+string(printed), dir)
			if !regexp.MustCompile("^" + c.want + "$").MatchString(report.String()) {
				t.Errorf("got %q, want %q, after %v and\n%s", report, c.want, err, printed)
			}
			if slices.ContainsFunc(report.Lines, regexp.MustCompile(`node:internal|Node\.js v|/src/runtime/`).MatchString) {
				t.Errorf("the runtime's own lines are kept: %q", report.Lines)
			}
		})
	}
}

func TestAnErrorThatWasSurvivedIsNoCrash(t *testing.T) {
	for _, report := range []string{
		"Error: retrying\n    at f (/a/b.js:1:2)",
		"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 1",
		"panic: recovered\ngoroutine 1 [running]:\nmain.f()\n\t/a/b.go:1 +0x1",
	} {
		if _, found := find(report, "/"); !found {
			t.Errorf("%q is not found", report)
		}
		for _, later := range []int{4, 1000} {
			if got, found := find(report+strings.Repeat("\nserved a call", later), "/"); found {
				t.Errorf("%q is blamed %d lines later", got, later)
			}
		}
	}
}

func TestTailKeepsEachLineOnce(t *testing.T) {
	for _, count := range []int{0, 1, maxHead, maxTail - 1, maxTail, maxTail + 10, 3 * maxTail} {
		var tail Tail
		tail.Add("panic: first")
		for at := range count {
			tail.Add(fmt.Sprintf("%04d", at))
		}
		lines := tail.Lines()
		if lines[0] != "panic: first" || !slices.IsSorted(lines[1:]) || len(lines) != min(count+1, maxHead+maxTail) {
			t.Errorf("of %d more lines it keeps %d: %q", count, len(lines), lines)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("a.js:1\nx\n^\nError: a\n    at f (a.js:1:2)\nNode.js v1")
	f.Add("  File \"a\", line 1\n    x\nE: a\nA: b:1\nLine |\n 1 | x\npanic: a\nmain.f()\n\ta.go:1\na.go:1:1: b")
	f.Fuzz(func(t *testing.T, printed string) {
		if report, found := find(printed, "/"); found && len(report.Lines) == 0 {
			t.Errorf("%q has no lines", report)
		}
	})
}
