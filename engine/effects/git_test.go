//go:build linux

package effects_test

import (
	"fmt"
	"strings"
	"testing"
)

const repository = `
git init -q -b main; git init -q --bare ../remote.git; git remote add origin ../remote.git
mkdir src; echo 1 >src/app.js; echo 1 >README.md; echo 1 >same.txt; printf '.env\nbuild/\n' >.gitignore
git add .; git commit -qm first; git push -qu origin main
git checkout -qb side; echo 1 >NOTES.md; git add .; git commit -qm aside; git push -q origin side:theirs; git checkout -q main
git checkout -qb own; git commit -q --allow-empty -m lonely; git checkout -q main
git commit -q --allow-empty -m second
echo 2 >same.txt; echo 1 >kept; git stash -qu
echo 2 >src/app.js; echo 2 >README.md; git add README.md
echo KEY=1 >.env; echo 1 >NOTES.md; echo 1 >'tö do.txt'; mkdir build; touch build/a build/b
`

func TestGit(t *testing.T) {
	f := newFixture(t, true, repository)
	commit := func(revision string) string { return f.run("printf %s \"$(git log -1 --oneline " + revision + ")\"") }
	const both = "! Discards your edits to 2 files: README.md, src/app.js"
	const origin = " on origin (../remote.git): "
	second := commit("main")
	f.want(map[string]string{
		"git reset --hard && git clean -fdx": both + "\n! Deletes 5 untracked files: .env, NOTES.md, build/ and 1 more",
		"git reset --hard HEAD~1":            both + "\n! Drops 1 commit from main: " + second,
		"git reset --soft origin/main":       "! Drops 1 commit from main, keeping the changes: " + second,
		"git reset":                          "Unstages 1 file: README.md",
		"git checkout .":                     "! Discards your edits to 1 file: src/app.js",
		"git checkout HEAD -- .":             both,
		"git checkout -- same.txt":           "Finds no edits to discard",
		"git checkout side":                  "Switches to side",
		"git switch -f side":                 both + "\n! Overwrites 1 untracked file: NOTES.md\nSwitches to side",
		"git -C src restore app.js":          "! Discards your edits to 1 file: src/app.js",
		"git restore -SW '*.md'":             "! Discards your edits to 1 file: README.md",
		"git restore --staged .":             "Unstages 1 file: README.md",
		"git clean -fq":                      "! Deletes 2 untracked files: NOTES.md, tö do.txt",
		"git clean -fdX -e '!.env'":          "! Deletes 2 untracked files: build/",
		"cd src && git clean -fdx":           "Finds no untracked files to delete",
		"git clean -fx '*.md'":               "! Deletes 1 untracked file: NOTES.md",
		"git rm -rf src":                     "! Deletes 1 tracked file: src/app.js\n! Discards your edits to 1 file: src/app.js",
		"git rm --cached same.txt":           "Stops tracking 1 file: same.txt",
		"git mv same.txt src":                "Moves 1 path: same.txt to src/same.txt",
		"git stash drop":                     "! Discards the stashed edits to 2 files: same.txt, kept",
		"git stash clear":                    "! Discards 1 stash: stash@{0} WIP on main: " + second,
		"git branch -D own":                  "! Drops 1 commit that only the branch own has: " + commit("own"),
		"git branch -D side":                 "Deletes 1 branch with no commits of its own: side",
		"git add -u":                         "Stages 1 file: src/app.js",
		"git add -f .env":                    "Stages 1 file: .env",
		"git commit -m x":                    "Commits 1 file: README.md",
		`git commit -am "$(date)"`:           "Commits 2 files: README.md, src/app.js",
		"git commit -m x src":                "Commits 1 file: src/app.js",
		"git commit --amend --no-edit":       "! Replaces the last commit\nAdds 1 file to that commit: README.md",
		"git apply <<E\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+a\nE": "Creates n (1 line)\n@@ -0,0 +1 @@\n+a",

		"git push":                "! Pushes 1 commit to main" + origin + second,
		"git push origin :theirs": "! Deletes theirs on origin (../remote.git)",
		"git push origin +HEAD:theirs": "! Overwrites 1 commit on origin/theirs: " + commit("side") +
			"\n! Force-pushes 1 commit to theirs" + origin + second,
		"git push https://me:hunter2@example.com/r.git side": "! Pushes 2 commits to side on https://example.com/r.git: " +
			commit("side") + ", " + commit("main~") + "\nUses your git login",

		"git stash -a": "Stashes your edits to 4 files: NOTES.md, README.md, src/app.js and 1 more\n" +
			"Moves 3 ignored files into the stash: .env, build/a, build/b",
		"git stash push --all build":      "Moves 2 ignored files into the stash: build/a, build/b",
		"git stash pop --index":           "Brings back the edits in stash@{0}",
		"git stash -k && git commit -m x": "Stashes your edits to 2 files: README.md, src/app.js\nCommits 1 file: README.md",

		// Each command sees what the earlier ones will have done.
		"git add NOTES.md && git commit -m x": "Stages 1 file: NOTES.md\nCommits 2 files: NOTES.md, README.md",
		"git stash && git reset --hard":       "Stashes your edits to 2 files: README.md, src/app.js\nFinds no edits to discard or unstage",
		"git add NOTES.md && git clean -f":    "! Deletes 1 untracked file: tö do.txt\nStages 1 file: NOTES.md",
		"touch new build/c && rm same.txt && git add new build same.txt": "! Deletes 1 file: same.txt\n" +
			"Creates 2 empty files: new, build/c\nStages 2 files: new, same.txt",
		"git switch -c topic && git commit -m x && git push -u origin topic": "! Pushes 2 commits to topic" + origin +
			"what this line commits, " + second + "\nCreates 1 branch: topic\nSwitches to the branch topic\nCommits 1 file: README.md",

		// What is not known is never reported as nothing.
		"git reset --hard $(cat ref)":      "! Could not work out what git reset changes",
		"git merge side && git checkout .": "! Discards your edits to at least 1 file: src/app.js\n" + merges,
		"rm .gitignore && git clean -f src": "! Deletes 1 file: .gitignore\n" +
			"! Could not work out which other files git clean deletes, because the line changes .gitignore first",
		"git clean -i":                        "! Could not work out what git clean changes",
		"GIT_DIR=../x git checkout .":         "! Could not work out what git checkout changes",
		"git merge side && git push -f":       "! Could not work out what git push sends, or where\n" + merges,
		"git merge side && git clean -fX src": "! Could not work out what git clean deletes, which depends on the rest of the line\n" + merges,
		"false && git stash; git reset --hard": "! Could not work out what git reset discards, which depends on the rest of the line\n" +
			"Stashes your edits to at least 2 files: README.md, src/app.js\nThis assumes that every command in the line runs",
	})
}

const merges = "Changes the repository; could not work out what git merge does to it"

func TestGitRunsNoProgramAndWritesNothing(t *testing.T) {
	const traps = `
printf '#!/bin/sh\ntouch %s/marker\ncat\n' "$PWD" >trap; chmod +x trap; trap=$PWD/trap
printf 'same.txt filter=own diff=own\n.gitignore filter=users\n' >.git/info/attributes
for hook in post-index-change pre-commit pre-push reference-transaction; do cp trap .git/hooks/$hook; done
for key in core.fsmonitor core.pager core.sshCommand filter.own.clean diff.own.textconv diff.external gpg.program \
	remote.origin.receivepack remote.origin.uploadpack; do git config $key $trap; done
git config alias.undo "!$trap"; git config log.showSignature true
git config --global filter.users.clean $trap; git config --global trace2.eventTarget $PWD/trace
touch -d 2001-01-01 same.txt .gitignore
`
	for _, confine := range []bool{true, false} {
		t.Run(fmt.Sprint("confine=", confine), func(t *testing.T) {
			f := newFixture(t, confine, repository+traps)
			for _, line := range []string{
				"git reset --hard side", "git checkout .", "git clean -fdx", "git stash drop", "git stash clear", "git branch -D own",
				"git add -A && git commit -m x && git push -f", "git rm -f same.txt", "touch new && git add .",
			} {
				if effects := show(f.effects(line)); effects == "" || strings.Contains(effects, "Could not") {
					t.Errorf("%s: %s", line, effects)
				}
			}
			f.effects("git undo")
			f.run("test ! -e marker; git status </dev/null; test -e marker") // The traps do work.
		})
	}
}
