//go:build unix

package undo

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mcpconsole/engine/operator"
)

func TestLaterEditsAreLeftUnlessForced(t *testing.T) {
	m := newMachine(t)
	m.sh("echo 1 > edited; echo 1 > plain; echo 1 > gone")
	call := m.call("echo 2 > edited; echo 2 > plain; rm gone; mkdir new; echo 2 > new/made")
	m.sh("echo mine > edited; echo mine > gone; echo mine > new/mine")
	plan := m.undo(operator.UndoRequest{Call: call})
	m.wantStep(plan, "edited", operator.Leave, "edited later")
	m.wantStep(plan, "gone", operator.Leave, "created again")
	m.wantStep(plan, "new", operator.Leave, "added later")
	m.wantFile("plain", "1\n")
	m.wantFile("edited", "mine\n")

	mine := m.picture()
	forced := m.undo(operator.UndoRequest{Call: call, Force: true})
	m.wantFile("edited", "1\n")
	m.wantFile("gone", "1\n")
	m.wantFile("new/mine", "mine\n")
	m.undo(operator.UndoRequest{Call: forced.Done})
	m.wantPicture(mine)
}

func TestAPlanThatHasChangedIsNotCarriedOut(t *testing.T) {
	m := newMachine(t)
	request := operator.UndoRequest{Call: m.call("echo 1 > a"), Force: true}
	m.sh("echo seen > a")
	shown, err := m.store.Undo(t.Context(), request)
	m.must(err)
	m.sh("echo unseen > a")
	request.Confirm = shown.Digest
	if plan, err := m.store.Undo(t.Context(), request); err != nil || plan.Done != 0 || plan.Digest == shown.Digest {
		t.Errorf("got %+v, %v", plan, err)
	}
	m.wantFile("a", "unseen\n")
}

func TestOneFileAndAWholeSession(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir -m 750 dir; echo 0 > dir/a; echo 0 > dir/b; echo 0 > c; echo 0 > d")
	m.call("echo kept > kept")
	before := m.picture()
	first := m.call("rm -r dir; echo 1 > c; echo 1 > d")
	file := m.changes(first)[slices.IndexFunc(m.changes(first), hasPath("dir/a"))]
	if plan := m.undo(operator.UndoRequest{Call: first, Changes: []int64{file.ID}}); plan.Changes() != 2 {
		t.Errorf("got %+v", plan.Steps)
	}
	m.wantFile("dir/a", "0\n")
	m.wantFile("c", "1\n")

	m.undo(operator.UndoRequest{Call: m.call("echo 2 > c")})
	m.sh("echo mine >> d")
	m.call("echo 3 > c; echo 3 >> d")
	m.wantStep(m.undo(operator.UndoRequest{Session: "s1", Call: first}), "d", operator.Leave, "between these calls")
	m.undo(operator.UndoRequest{Session: "s1", Call: first, Force: true})
	m.wantPicture(before)
}

func TestUndoneFollowsTheChainOfUndos(t *testing.T) {
	m := newMachine(t)
	call := m.call("echo 1 > a")
	for last, turn := call, 0; turn < 4; turn++ {
		last = m.undo(operator.UndoRequest{Call: last}).Done
		sets, err := m.store.ChangeSets(operator.ChangeQuery{Call: call})
		if want := turn%2 == 0; err != nil || sets[0].Undone != want || exists(m.path("a")) == want {
			t.Errorf("after %d undos: %+v, %v", turn+1, sets, err)
		}
	}
}

func TestRestoringFollowsNoLink(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir dir ../outside ../named; echo 1 > dir/a; echo 1 > b; echo 1 > ../named/c; echo marker > ../outside/b")
	call := m.call("rm dir/a ../named/c; echo 2 > b; echo 2 > dir/made", removing("dir/a"), removing("../named/c"), Path{Path: "b"},
		Path{Path: "dir/made"})
	m.sh("mv dir/made ../outside; rmdir dir ../named; ln -s ../outside dir; ln -s outside ../named; ln -sf ../outside/b b")
	plan := m.undo(operator.UndoRequest{Call: call, Force: true})
	m.wantStep(plan, "dir/a", operator.Impossible, "dir has become a link")
	m.wantFile("b", "1\n")
	if got := m.sh("cd ../outside; ls; cat b"); got != "b\nmade\nmarker\n" {
		t.Errorf("outside has %q", got)
	}
}

func TestWhatIsNotHeldIsNeverDestroyed(t *testing.T) {
	m := newMachine(t)
	m.sh("head -c 2000000 /dev/zero > big; cp big other; mkdir -m 750 dir; cp big dir/inside")
	before := m.picture()
	m.undo(operator.UndoRequest{Call: m.call("mv dir renamed; mv big renamed/big")})
	m.wantPicture(before)
	m.sh("rm -r dir")

	plan := m.undo(operator.UndoRequest{Call: m.call("cp big moved; rm big; chmod 700 other"), Force: true})
	m.wantStep(plan, "big", operator.Impossible, "max_file_size")
	m.wantStep(plan, "moved", operator.Impossible, "lost for good")
	if got := m.sh("ls; test ! -x other"); got != "moved\nother\n" {
		t.Errorf("got %q", got)
	}
}

func TestAnUndoThatWasCutShortCanBeFinished(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir -m 555 was-dir; mkdir -m 750 gone; echo 1 > gone/a; echo 1 > gone/b; echo 1 > was-file")
	before := m.picture()
	call := m.call("rm -r gone was-file was-dir; mkdir was-file; echo 2 > was-dir")
	m.sh("rm was-dir; rmdir was-file; mkdir -m 700 gone; echo 1 > gone/a; echo half > gone/" + temporaryName)
	m.undo(operator.UndoRequest{Call: call})
	m.wantPicture(before)
}

func TestGitsStateIsRestoredWholeOrNotAtAll(t *testing.T) {
	for _, init := range []string{"git init -q", "git init -q --object-format=sha256", "git init -q; git config index.version 4"} {
		m := newMachine(t)
		const state = "git log --all --format='%H %d'; git stash list; git ls-files -s; git status --porcelain"
		m.sh(init + "; mkdir -p long/name; echo 1 > long/name/a; echo 1 > long/name/b; git add .; git commit -qm one; echo 2 > long/name/a")
		before := m.sh(state)
		call := m.call("git commit -qam two", Path{Path: ".", Extent: GitState})
		index := m.sh("cksum .git/index")
		if m.sh("touch -d yesterday long/name/b; git status >/dev/null; cksum .git/index") == index {
			t.Fatal("git has not rewritten its index")
		}
		m.undo(operator.UndoRequest{Call: call})
		if got := m.sh(state); got != before {
			t.Errorf("%s: got\n%swant\n%s", init, got, before)
		}

		call = m.call("git commit -qam again", Path{Path: ".", Extent: GitState})
		m.sh("git commit -q --allow-empty -m mine")
		mine := m.sh(state)
		m.wantStep(m.undo(operator.UndoRequest{Call: call}), ".git/index", operator.Leave, "restored whole")
		if got := m.sh(state); got != mine {
			t.Errorf("%s: got\n%swant\n%s", init, got, mine)
		}
	}
}

func TestARepositoryThatWasMadeOrMovedIsUndone(t *testing.T) {
	m := newMachine(t)
	m.undo(operator.UndoRequest{Call: m.call("git init -q", Path{Path: ".", Extent: Tracked})})
	if exists(m.path(".git")) {
		t.Error(".git is still there")
	}
	m.sh("git init -q sub; git -C sub commit -q --allow-empty -m one")
	m.undo(operator.UndoRequest{Call: m.call("mv sub moved", Path{Path: "sub", Extent: AllBelow}, Path{Path: "moved", Extent: AllBelow})})
	m.sh("git -C sub fsck --no-progress; test ! -e moved")
	m.undo(operator.UndoRequest{Call: m.call("mv sub moved")})
	m.sh("git -C moved fsck --no-progress")
}

func TestAProgramThatDestroysTheHistoryIsUndone(t *testing.T) {
	m := newMachine(t)
	m.sh("git init -q; head -c 2000000 /dev/urandom > a; git add a; git commit -qm one; git gc -q; git rm -q a; git commit -qm two")
	m.wantChanges(m.call("git commit -q --allow-empty -m three"))
	const state = "git fsck --no-progress; git log --format=%H"
	before := m.sh(state)
	for _, script := range []string{"rm -rf .git", "rm -rf .git; git init -q", "rm .git/objects/pack/*"} {
		m.undo(operator.UndoRequest{Call: m.call(script)})
		if got := m.sh(state); got != before {
			t.Errorf("after %s: %s", script, got)
		}
	}
	m = newMachine(t)
	m.settings.MaxSize = 4 << 20
	m.sh("git init -q; head -c 900000 /dev/urandom > a; git add a")
	coverage, err := m.store.Survey(t.Context(), m.reach())
	if want := []Gap{{m.path(".git/objects"), "git's history"}}; err != nil || !slices.Equal(coverage.Exposed, want) {
		t.Errorf("got %v, %v", coverage, err)
	}
}

func TestUndoingInGitLeavesWhatOthersDid(t *testing.T) {
	m := newMachine(t)
	m.sh("git init -qb main; git commit -q --allow-empty -m one; git branch feat; git branch old; git worktree add -q ../other")
	const branches = "git for-each-ref --format='%(refname:short) %(subject)'"
	m.undo(operator.UndoRequest{Call: m.call("git commit -q --allow-empty -m call; git -C ../other commit -q --allow-empty -m theirs")})

	deleted := m.call("git branch -qD feat", Path{Path: ".", Extent: GitState})
	m.sh("git gc -q")
	m.undo(operator.UndoRequest{Call: deleted})
	deleted = m.call("git branch -qD old", Path{Path: ".", Extent: GitState})
	m.sh("git branch new; git gc -q")
	m.wantStep(m.undo(operator.UndoRequest{Call: deleted, Force: true}), ".git/packed-refs", operator.Impossible, "drop other branches")
	if got := m.sh(branches); got != "feat one\nmain one\nnew one\nother theirs\n" {
		t.Errorf("got %q", got)
	}
}

func TestASmallIgnoredDirectoryIsHeldForACheckout(t *testing.T) {
	m := newMachine(t)
	m.sh(`git init -qb main; echo data > .gitignore; git add .; git commit -qm one; git checkout -qb other; mkdir data; echo theirs > data/db
		git add -f data; git commit -qm two; git checkout -q main; mkdir data; echo mine > data/db`)
	m.undo(operator.UndoRequest{Call: m.call("git checkout -q other", Path{Path: ".", Extent: Tracked})})
	m.wantFile("data/db", "mine\n")
}

func TestDiffsHideSecrets(t *testing.T) {
	m := newMachine(t)
	m.sh(`echo 'A=1' > .env; printf 'one\npassword hunter2\n' > code; echo hunter2 > only; printf 'a\r\n' > endings; printf '\0' > binary
		printf '\xff\xfea\0\n\0' > utf16; touch mode`)
	call := m.call(`echo 'A=2' > .env; printf 'two\npassword hunter2\n' > code; echo hunter3 > only; echo a > endings; printf '\0\0' > binary
		printf '\xff\xfeb\0\n\0' > utf16; chmod 755 mode; ln -s hunter2 link; cp .env copy`)
	want := map[string]string{
		".env": "file of secrets", "code": "-one\n+two\n password ***", "only": "Only a secret", "endings": "line endings",
		"binary": "1 byte before, and 2 bytes after", "utf16": "-a\n+b", "mode": "to -rwxr-xr-x", "link": "link to ***",
		"copy": "content of a file of secrets",
	}
	for _, c := range m.changes(call) {
		diff, err := m.store.Diff(c.ID)
		m.must(err)
		if got := diff.Hunks + strings.Join(diff.Notes, "\n"); !strings.Contains(got, want[c.Path]) || strings.Contains(got, "hunter") {
			t.Errorf("%s: got %q, want %q", c.Path, got, want[c.Path])
		}
		delete(want, c.Path)
	}
	if len(want) > 0 {
		t.Errorf("no change for %v", want)
	}
}

// Root is let into any directory, so the test runs again as another user.
func TestAnOrdinaryUserCanUndoInClosedDirectories(t *testing.T) {
	if os.Geteuid() == 0 {
		runAsOrdinaryUser(t)
		return
	}
	m := newMachine(t)
	m.sh("mkdir fixed closed; echo 1 > fixed/a; echo 1 > closed/b; echo 1 > hidden; chmod 555 fixed")
	before := m.picture()
	m.undo(operator.UndoRequest{Call: m.call("chmod 755 fixed; rm fixed/a; touch fixed/new; chmod 555 fixed; chmod 0 closed hidden")})
	m.wantPicture(before)
	m.sh("chmod 0 closed")
	m.store = m.open()
	m.wantChanges(m.call("chmod 755 closed"), "modified closed")
}
