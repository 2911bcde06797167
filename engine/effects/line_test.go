//go:build linux

package effects_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/approvals"
)

const files = `
printf 'a\nb\n' >ab; printf 'a\nc\n' >ac; printf 'a\r\nb\r\n' >crlf; seq 50000 >long; printf '\0' >bin; truncate -s 1G huge; mkfifo pipe
mkdir -p build/x empty ../.ssh ../other; touch build/{1.tmp,2,x/3}; echo o >../other/o
echo KEY=hidden >.env; ln -s .env link; echo hidden >../.ssh/key; ln ../.ssh/key hard
echo '{"scripts": {"prebuild": "rm -rf dist", "build": "tsc -p ."}}' >package.json
printf 'X := $(shell touch marker)\ntest: lint\n\tgo test ./...\nlint:\n\tgo vet\n' >Makefile
diff -u --label a/ab --label b/ab ab ac >fix.diff || true
`

const bToC = " (+1 -1 lines)\n@@ -1,2 +1,2 @@\n a\n-b\n+c"

func TestFiles(t *testing.T) {
	newFixture(t, true, files).want(map[string]string{
		"rm -r build ab empty":              "! Deletes 4 files: build/, ab\n! Deletes 1 directory: empty/",
		"for f in ab ac; do rm $f; done":    "! Deletes 2 files: ab, ac",
		"rm ~/other/o":                      "! Deletes 1 file: ~/other/o",
		"rmdir build":                       "Deletes 1 directory, if empty: build/",
		"rm -f empty":                       "Fails to delete 1 directory, because rm has no -r or -d: empty/",
		"rm -fd empty":                      "Deletes 1 directory, if empty: empty/",
		"unlink empty":                      "Fails to delete 1 directory, because unlink deletes only files: empty/",
		"git apply fix.diff":                "! Could not work out what git apply changes",
		"rm -f absent":                      "Finds nothing to delete at absent",
		"find . -name '*.tmp' -delete":      "! Deletes up to 1 file: build/1.tmp",
		"mkdir d && touch d/f && mv ab d":   "Creates 1 directory: d\nCreates 1 empty file: d/f\nMoves 1 path: ab to d/ab",
		"echo hi >new":                      "Creates new (1 line)\n@@ -0,0 +1 @@\n+hi",
		"echo c | tee -a ab":                "Appends to ab (1 line)\n@@ -1,2 +1,3 @@\n a\n b\n+c",
		"cat >ab <<E\na\nc\nE":              "! Overwrites ab" + bToC,
		"cp ac ab":                          "! Overwrites ab" + bToC,
		"mv ac ab":                          "! Overwrites ab" + bToC + "\nMoves 1 path: ac to ab",
		"cp ab crlf":                        "Overwrites crlf (+0 -0 lines; line endings become LF)",
		"chmod -R go-r build":               "Changes the mode or owner of 3 files: build/",
		"date >ab":                          "! Overwrites 1 file (no diff: could not work out the content): ab",
		"echo a >bin":                       "! Overwrites 1 file (no diff: it is not UTF-8 text): bin",
		"echo a >huge":                      "! Overwrites 1 file (no diff: it is too large): huge",
		"cp pipe ab":                        "! Overwrites 1 file (no diff: it is not a regular file): ab",
		"ls | xargs rm":                     "! Could not work out what rm changes",
		"rm ab $(cat ac)":                   "! Could not work out what rm changes\n! Deletes 1 file: ab",
		"echo a >$(cat ac)":                 "! Could not work out what the line changes",
		"sed -i s/b/c/ ab >$(cat ac)":       "! Could not work out what sed changes\nEdits ab" + bToC,
		"cd $(cat ac) && rm -r build":       "! Could not work out what rm changes",
		"sed -i.bak s/b/c/ ab":              "Edits ab" + bToC + "\nKeeps 1 backup: ab.bak",
		"timeout 5 sed -Ei -e 's/b+/c/' ab": "Edits ab" + bToC,
		"sed -i s/z/y/ ab":                  "Leaves the content of 1 file as it is: ab",
		"sed -i 25000s/$/x/ long": "Edits long (+1 -1 lines)\n@@ -24997,7 +24997,7 @@\n 24997\n 24998\n 24999\n-25000\n+25000x\n" +
			" 25001\n 25002\n 25003",
		"cp ab n && sed -i s/b/c/ n": "Copies 1 file: ab to n\nEdits n" + bToC,
		"patch -p1 <fix.diff":        "Edits ab (+1 -1 lines; if the patch applies)\n@@ -1,2 +1,2 @@\n a\n-b\n+c",
		"npm install":                "npm install can change files in the project, and reach registry.npmjs.org:443",
		"npm run build": "Runs the script prebuild: rm -rf dist\nRuns the script build: tsc -p .\n" +
			"npm run build can change files in the project",
		"make test": "Makes 1 prerequisite first: lint\nRuns the recipe for test: go test ./...\nmake test can change files in the project",
	})
}

func TestAProgramIsSaidToChangeOnlyWhatItCan(t *testing.T) {
	f := newFixture(t, true, "mkdir sub ../other")
	f.rights = []approvals.Need{{Kind: approvals.WriteDir, Subject: f.home + "/other"}}
	f.want(map[string]string{
		"make":                       "make can change files in the project",
		"cd sub && timeout 5 make":   "make can change files in the project",
		"python3 x.py $(cat a)":      "python3 x.py can change files in the project",
		"python3 $(cat a)":           "python3 … can change files in the project",
		"python3 x.py ~/start":       "python3 x.py can change files in the project and ~/start",
		"cd ~/other && make":         "make can change files in ~/other",
		"sh -c 'sleep 1; python3 x'": "python3 x can change files in the project\nsh -c 'sleep 1; python3 x' can change files in the project",
	})
}

func TestALoginIsAnEffect(t *testing.T) {
	newFixture(t, true, "mkdir ../bin; cp /bin/true ../bin/gh").want(map[string]string{
		"gh auth token": "! Shows the assistant your gh token or password\nUses your gh login",
		"gh pr list":    "Uses your gh login\ngh pr list can change files in the project, and reach api.github.com:443",
	})
}

func TestTemporaryFilesHaveTheNamesThatTheLineGivesThem(t *testing.T) {
	f := newFixture(t, true, "")
	f.rights = []approvals.Need{{Kind: approvals.Project, Subject: f.app}}
	f.want(map[string]string{
		"echo a >/tmp/body-of-a-test.md": "Creates /tmp/body-of-a-test.md (1 line)\n@@ -0,0 +1 @@\n+a",
		"touch $TMPDIR/a; make":          "Creates 1 empty file: $TMPDIR/a\nmake can change files in the project",
	})
}

func TestAnUnconfinedProgramCanReachEverything(t *testing.T) {
	newFixture(t, false, "").want(map[string]string{"make": "! make is not confined: it can change any of your files and use the network"})
}

func TestEditorsRunNothing(t *testing.T) {
	for _, confine := range []bool{true, false} {
		f := newFixture(t, confine, files)
		for _, line := range []string{
			"sed -i 'w marker' ab", "sed -i 's/a/b/w marker' ab", "sed -i '1e touch marker' ab", "sed -i 's/a/touch marker/e' ab",
			"sed -i '1r ac' ab", "sed -i ':a;s/.*/&&/;ta' ab", `perl -pi -e 's/a/system("touch marker")/e' ab`,
			`perl -pi -e 's/a(?{ system "touch marker" })/b/' ab`, `perl -pi -e 's/a/@{[ system "touch marker" ]}/' ab`,
		} {
			if effects := show(f.effects(line)); effects == "" || strings.Contains(effects, "@@") || strings.Contains(effects, "Leaves") {
				t.Errorf("%s: %s", line, effects)
			}
		}
	}
}

func TestSecretsStayOutOfDiffs(t *testing.T) {
	f := newFixture(t, true, files)
	for _, line := range []string{
		"echo a >>.env", "echo a >link", "echo a >hard", "sed -i s/K/k/ .env", "perl -pi -e s/K/k/ link", "cp .env ab", "mv .env ab",
		"cp ~/.ssh/key ab", "echo a >~/.ssh/key", "mv .env n && sed -i s/K/k/ n", "cp link n; echo a >>n", "ln -s .env n; echo a >>n",
		"ln -sf .env ab; echo a >>ab",
	} {
		if effects := show(f.effects(line)); !strings.Contains(effects, "no diff") || strings.Contains(effects, "hidden") {
			t.Errorf("%s: %s", line, effects)
		}
	}
}

func TestPerlIsFollowedExactly(t *testing.T) {
	f := newFixture(t, true, "")
	for _, script := range []string{
		`s/foo/bar/`, `s/foo/bar/g;`, `s/\bfoo\b/x/g`, `s/^/# /`, `s/\s+$//`, `s/(\w+) (\w+)/$2 ${1}s/`, `s|/usr|/opt|g`, `s/caf./x/`,
		`s/é/e/`, `s/\$x/\$y\n/`, `s/\/usr/\\/`, `s/fo|foo/-/g`, `s/o$/0/`,
	} {
		f.run(`printf 'foo food foo\ncafé  \r\n/usr $x\nfoo' | tee text >real; perl -pi -e '` + script + `' real`)
		want := f.effects("cp real text")[0]
		if got := f.effects("perl -pi -e '" + script + "' text")[0]; got.Diff != want.Diff || got.Diff == "" && script != `s/caf./x/` {
			t.Errorf("%s: got %v, want %v", script, got, want)
		}
	}
}

func TestALargeChangeIsBoundedAndSaysSo(t *testing.T) {
	f := newFixture(t, true, "seq 100000 >long; mkdir many")
	for i := range 300 {
		f.must(os.WriteFile(filepath.Join(f.app, "many", fmt.Sprint(i)), []byte("a\n"), 0o644))
	}
	if effect := f.effects("sed -i s/$/x/ long")[0]; len(effect.Diff) > 256<<10 || !effect.DiffCut {
		t.Errorf("%s, with %d bytes", effect.Words, len(effect.Diff))
	}
	effects := f.effects("sed -i s/a/b/ many/*")
	if len(effects) != 21 || !strings.HasPrefix(effects[0].Words, "Edits 280 files (no diff: too much") || len(effects[0].Details) != 201 {
		t.Errorf("%d effects, of which the first is %v", len(effects), effects[0].Words)
	}
}

func TestRunningOutOfTimeIsReported(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f := newFixture(t, true, files)
	f.ctx = ctx
	f.want(map[string]string{"rm ab": "! Could not work out the rest of the line in time"})
}

func TestManyScatteredEditsStayApart(t *testing.T) {
	f := newFixture(t, true, "seq 20000 >long")
	for line, want := range map[string]string{
		"sed -i s/00$/x/ long":          "Edits long (+200 -200 lines)",
		"sed -i '/00$/d;/50$/a x' long": "Edits long (+200 -200 lines)",
		"sed -i '/00$/a x' long":        "Edits long (+200 -0 lines)",
	} {
		if got := f.effects(line)[0].Words; got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
