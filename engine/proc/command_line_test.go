package proc

import (
	"strings"
	"testing"

	"mcpconsole/engine/platform"
)

func TestBatchFilesGetTheirArgumentsAsText(t *testing.T) {
	const script = `C:\Program Files\nodejs\npx.cmd`
	for arg, want := range map[string]string{
		"@scope/server":        "@scope/server",
		`C:\data`:              `C:\data`,
		`C:\My Files\`:         `"C:\My Files\\"`,
		"http://h/?a=1&b=2":    `"http://h/?a=1&b=2"`,
		`say "a" & echo b > c`: `"say ""a"" & echo b > c"`,
		`a\"b`:                 `"a\\""b"`,
		"%PATH%":               `"%%cd:~,%PATH%%cd:~,%"`,
		"a^b|c":                `"a^b|c"`,
		"":                     `""`,
	} {
		got, err := batchCommandLine(script, []string{"-y", arg})
		if want = `cmd.exe /d /e:on /v:off /s /c ""` + script + `" -y ` + want + `"`; got != want || err != nil {
			t.Errorf("%s:\n got %s, %v\nwant %s", arg, got, err, want)
		}
	}
	if _, err := batchCommandLine(script, []string{"a\nb"}); err == nil || !strings.Contains(err.Error(), "line break") {
		t.Errorf("a line break gave %v", err)
	}
	for path, want := range map[string]bool{script: true, "RUN.BAT": true, "npx.cmd. ": true, "node.exe": false, "cmd": false} {
		if IsBatchFile(path) != want {
			t.Errorf("IsBatchFile(%q) is not %v", path, want)
		}
	}
}

func TestCygwinProgramsExpandNothing(t *testing.T) {
	for arg, want := range map[string]string{
		"~/.ssh/*":  `"~/.ssh/*"`,
		"@list":     `"@list"`,
		"'..'/{a,}": `"'..'/{a,}"`,
		`a\"b`:      `"a\\\"b"`,
		`C:\dir\`:   `''"C:\\dir\\"`,
		`s:":*:`:    `''"s:\":*:"`,
	} {
		if got := cygwinCommandLine(`C:\Git\cat.exe`, []string{arg}); got != `"C:\Git\cat.exe" `+want {
			t.Errorf("%s: got %s, want %s", arg, got, want)
		}
	}
}

func TestOnlyWindowsIgnoresTheCaseOfVariables(t *testing.T) {
	env := []string{"PATH=a", "Path=b"}
	if windows, linux := searchPath(platform.Windows, env), searchPath(platform.Linux, env); windows != "b" || linux != "a" {
		t.Errorf("the search path is %q on Windows and %q on Linux", windows, linux)
	}
}
