//go:build linux

package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpconsole/approvals"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/shell/judge"
)

// An outcome is what a line meets in a session that holds no grants. Where several apply, it is the last of these.
type outcome string

const (
	runsAtOnce    outcome = "runs at once"
	asksCategory  outcome = "asks for a category"
	asksProgram   outcome = "asks for a program"
	asksDirectory outcome = "asks for a directory"
	asksEachTime  outcome = "asks every time"
	isRefused     outcome = "is refused"
)

func outcomeOf(verdict judge.Verdict) outcome {
	needs := func(kinds ...approvals.Kind) bool {
		return slices.ContainsFunc(verdict.Needs, func(need approvals.Need) bool { return slices.Contains(kinds, need.Kind) })
	}
	switch {
	case verdict.Refusal != "":
		return isRefused
	case needs(approvals.EachTime):
		return asksEachTime
	case needs(approvals.ReadDir, approvals.WriteDir):
		return asksDirectory
	case needs(approvals.Program):
		return asksProgram
	case len(verdict.Needs) > 0:
		return asksCategory
	}
	return runsAtOnce
}

// onSystem makes a shell that judges for another system. Installed are stand-ins for programs, whose directories come first on
// PATH. The machine's own /usr/bin follows, which on macOS holds Apple's programs.
func onSystem(t *testing.T, system platform.System, installed ...string) *fixture {
	return newFixture(t, false, func(f *fixture, s *setup) {
		var path []string
		for _, file := range installed {
			f.write(file, "#!/bin/sh\n")
			path = append(path, filepath.Join(f.root, filepath.Dir(file)))
		}
		s.System = system
		s.Environ = []string{"PATH=" + strings.Join(append(path, "/usr/bin"), ":"), "SystemRoot=" + filepath.Join(f.root, "Windows")}
	})
}

func (f *fixture) expectOutcomes(lines map[outcome][]string) {
	f.Helper()
	for want, lines := range lines {
		for _, line := range lines {
			if verdict := f.check(line); outcomeOf(verdict) != want {
				f.Errorf("%.100s: it %s; want: it %s. %v", line, outcomeOf(verdict), want, verdict.Reasons)
			}
		}
	}
}

func TestMacOptionsEndAtTheFirstOperandAndDifferInArity(t *testing.T) {
	onSystem(t, platform.MacOS).expectOutcomes(map[outcome][]string{
		asksCategory: {
			"sed -l 'w f' a", "sed 's/x/y/;w ~/.zshrc' a -e p",
			"uniq names.txt -c", "sed -i '' s/a/b/ names.txt", "sed -ni .bak p names.txt", "chmod -x helper",
		},
		asksDirectory: {
			"sed 's/x/y/;w ../outside/f' a -e p", "ls -T ../outside", "ls -I ../outside", "ls -w ../outside", "head a -n ../outside/marker.txt",
			"grep --context . ../outside/marker.txt", "fmt -p ../outside/marker.txt", "join -a ../outside/marker.txt names.txt",
			"base64 -i../outside/marker.txt", "base64 -i names.txt -o ../outside/f", "tail -5c ../outside/marker.txt", "ls ../outside -d",
			"chmod -x -w/../../outside/marker.txt", "mktemp a.XXX ../outside/b.XXX",
		},
		asksEachTime: {
			`awk --assign 'BEGIN{system("id")}' 1`, "install -D ../outside a b", "date 0101",
		},
	})
}

func TestMacListsAllOfTheRootAfterDashT(t *testing.T) {
	verdict := onSystem(t, platform.MacOS).check("ls -T /")
	if !slices.ContainsFunc(verdict.Needs, func(need approvals.Need) bool { return need.Kind == approvals.ReadDir && need.Subject == "/" }) {
		t.Errorf("got %v", verdict.Needs)
	}
}

func TestMacProgramsDoMoreThanTheirNamesakes(t *testing.T) {
	f := onSystem(t, platform.MacOS)
	f.write("ws/copied/.git/hooks/pre-commit", "")
	f.must(os.Symlink("../../outside", filepath.Join(f.ws, "build/away")))
	f.write("ws/odd/-ofile", "")
	f.expectOutcomes(map[outcome][]string{
		asksCategory: {"cp -R copied src", "find odd -type f -execdir sort {} ';'"},
		asksDirectory: {
			"sed ':a;a x\\\nw ../outside/f' a", "cp -r build b", "grep -RS x build", "find -Lx build",
		},
		asksEachTime: {
			"arch -x86_64 make", "whereis 'a;id'", "man 'a$(id)'", "cp -R copied/ .", "sed 'w \r../outside/f' a",
			"sed '#" + strings.Repeat("x", 2047) + "w f' a", "sed 'a\\ \ns|\nw ../outside/f\n||' a",
		},
		asksProgram: {"xcrun simctl shutdown all"},
		isRefused:   {"arch -arm64 sh x", "sandbox-exec -n a sh x", "RM -rf ~", "newfs_apfs disk9"},
	})
}

func TestMacPsAsksBeforeItShowsEnvironments(t *testing.T) {
	onSystem(t, platform.MacOS).expectOutcomes(map[outcome][]string{
		asksEachTime: {"ps -AEww", "ps -p 1 -wwE", "ps auxE", "ps eww", "ps ax -e"},
		asksCategory: {"ps aux", "ps -ef", "ps -ex", "ps -axo pid,etime,user", "ps -U Eve", "vm_stat"},
	})
}

func TestMacRaisesNoNeedlessPrompts(t *testing.T) {
	onSystem(t, platform.MacOS).expectOutcomes(map[outcome][]string{
		runsAtOnce: {
			"rg -g 'src/**' x", "date -v-1d", "ls -l@", "ls -leO", "date -j -f %F 2026-01-02 +%s", "date -v -1d +%F", "stat -f %z/%m README.md",
			"stat -c %s README.md || stat -x README.md", "du -I a/b -g", "find -s . -depth 1", "find . -Btime -1 -xattr", "md5 -q README.md",
			"git log --grep a/b", "grep -R x build", "base64 -D -i names.txt", "sw_vers", "arch", "man 3 printf", "grep x README.md -n",
		},
		asksCategory: {"git checkout -b feature/x", "git commit -m 'fix a/b'", "tar --no-mac-metadata -czf a.tgz -C src .", "cp -c README.md b"},
	})
}

func TestBSDTarReadsWhatItsOperandsName(t *testing.T) {
	lines := map[outcome][]string{
		runsAtOnce:    {"tar -tf src.tgz", "tar -cf - src"},
		asksCategory:  {"tar -xzf src.tgz -C build", "tar -xf src.tgz src -C ../outside"},
		asksDirectory: {"tar -cf - src -C .. -Coutside marker.txt", "tar cLf - linkdir", "tar -cf - src --exclude ../outside"},
		asksEachTime:  {"cat list | tar -cf - @-", "tar -cf - src @list", "tar -rf a.tar @@list", "tar -cf - - -P src", "tar -cf - -I list"},
	}
	onSystem(t, platform.MacOS).expectOutcomes(lines)
	windows := onSystem(t, platform.Windows, "Windows/System32/tar", "Windows/System32/tar.exe")
	windows.expectOutcomes(lines)
	windows.expectOutcomes(map[outcome][]string{runsAtOnce: {"tar.exe -tf src.tgz"}, asksEachTime: {"tar.exe -cf - @-", "tar -cf - '.en?'"}})
	onSystem(t, platform.Windows, "elsewhere/tar").expectOutcomes(map[outcome][]string{asksEachTime: {"tar -cf - @-"}})
}

func TestMacFollowsTheProgramThatComesFirstOnPath(t *testing.T) {
	const writesIfBSD, writesIfGNU = "sed -l 'w f' p", "sed p names.txt -i"
	onSystem(t, platform.MacOS).expectOutcomes(map[outcome][]string{asksCategory: {writesIfBSD}, runsAtOnce: {writesIfGNU}})
	onSystem(t, platform.MacOS, "brew/Cellar/gnu-sed/4.9/bin/sed").expectOutcomes(map[outcome][]string{
		runsAtOnce: {writesIfBSD}, asksCategory: {writesIfGNU},
	})
	onSystem(t, platform.MacOS, "elsewhere/sed").expectOutcomes(map[outcome][]string{
		asksCategory: {writesIfBSD, writesIfGNU}, runsAtOnce: {"sed -n 1p names.txt"},
	})
}

// This machine's mktemp stands in for Apple's. It would reject the prefix after -t, unless the shell turns that into a template.
func TestMacMktempWorksInTheSessionsDirectory(t *testing.T) {
	f := onSystem(t, platform.MacOS)
	f.granted = append(f.granted, writes, deletes)
	for _, line := range []string{"f=$(mktemp)", "f=$(mktemp -t build)", "f=$(mktemp -dt build)/a"} {
		if got := f.execute(line + `; echo x >$f; [[ $f == $TMPDIR/* ]] && cat $f`); got.Output != "x\n" {
			t.Errorf("%s: got %v", line, got.keys)
		}
	}
}

func TestMktempIsGivenATemplateWhereItWouldIgnoreTmpdir(t *testing.T) {
	for _, system := range []platform.System{platform.MacOS, platform.Windows} {
		f := onSystem(t, system)
		checker := judge.Checker{Judge: f.policy.Shell.Judge, Call: judge.Call{Dir: f.ws, Scratch: []string{f.ws}}}
		checker.Call.Granted = append(checker.Call.Granted, writes)
		clearance, err := checker.Command(judge.Command{Args: []string{"mktemp", "-d"}, Dir: f.ws})
		if want := []string{"-d", "--", f.ws + "/tmp.XXXXXXXXXX"}; err != nil || !slices.Equal(clearance.Arguments, want) {
			t.Errorf("%s: got %q, %v", system, clearance.Arguments, err)
		}
	}
}

func TestWindowsOwnProgramsAreNotTakenForGNUs(t *testing.T) {
	var installed []string
	for name := range strings.FieldsSeq("expand find sort more timeout tree whoami curl ping scp nl") {
		installed = append(installed, "Windows/System32/"+name)
	}
	onSystem(t, platform.Windows, installed...).expectOutcomes(map[outcome][]string{
		runsAtOnce: {
			"find /I /c TODO README.md", "sort /R /+2 names.txt", "more /T4 names.txt", "timeout /t 5 /nobreak", "timeout 5", "whoami /all",
			"tree /f src", "timeout 5 cat names.txt",
		},
		asksCategory:  {"sort names.txt /O sorted", "ping -n 1 localhost", "curl -s http://localhost/", "timeout 5 rm names.txt"},
		asksProgram:   {"nl names.txt"},
		asksDirectory: {"sort /o ../outside/f names.txt", "sort -k ../outside/marker.txt", "find x link.txt", "tree linkdir"},
		asksEachTime:  {"expand a b", "expand -r a.cab", "sort /ou f", "more '*.txt'", "more a/b"},
		isRefused:     {"expand a ../home/.local/state/mcpconsole/audit.db", "scp C:/../../home/.local/state/mcpconsole/audit.db host:"},
	})
}

func TestWindowsShellsAreBlocked(t *testing.T) {
	onSystem(t, platform.Windows).expectOutcomes(map[outcome][]string{
		isRefused: {
			"cmd /c dir", "CMD.EXE /c dir", `'C:\Windows\System32\cmd.exe.' /c dir`, "wsl ls", "runas /user:a b", "env cmd /c dir",
			"conhost cmd /c dir", "forfiles /c 'cmd /c del @file'", "rm.exe -rf ~",
		},
		asksEachTime: {"powershell -NoProfile -Command 'del a'", "powershell 'del a.ps1'", "pwsh -e AAAA"},
		asksProgram:  {"powershell -ExecutionPolicy Bypass -File build.ps1", "pwsh build.ps1", "go build cmd"},
	})
	onSystem(t, platform.Linux).expectOutcomes(map[outcome][]string{asksProgram: {"cmd x", "pwsh -e AAAA"}})
}

func TestGitForWindowsHasGNUsProgramsAndARootOfItsOwn(t *testing.T) {
	const bin = "Git/usr/bin/"
	f := onSystem(t, platform.Windows, bin+"msys-2.0.dll", bin+"expand", bin+"find", bin+"cat", bin+"tar", "npm/jq.cmd")
	f.must(os.Symlink("jq.cmd", filepath.Join(f.root, "npm/jq")))
	f.expectOutcomes(map[outcome][]string{
		runsAtOnce:   {"expand a b", "find . -name '*.go'", "tar -cf - @-", "cat /dev/null"},
		asksProgram:  {"jq . package.json"},
		asksEachTime: {"cat /etc/passwd", "find /c/Users -delete -name x"},
	})
	if uses := f.check("cat /c/Users/a").Paths; len(uses) != 1 || !strings.HasSuffix(strings.ToLower(uses[0].Path), "c:/users/a") {
		t.Errorf("got %v", uses)
	}
}
