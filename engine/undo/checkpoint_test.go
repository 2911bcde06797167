//go:build unix

package undo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func TestChangesAreThoseOfTheCallAlone(t *testing.T) {
	for _, watched := range []bool{true, false} {
		m := newMachine(t)
		m.store.treeAt(m.project).unwatched = !watched
		m.sh("mkdir -p src/deep; echo 1 > src/a; echo 2 > src/deep/b; echo 3 > mode; echo 4 > same; ln -s src/a link")
		m.call("true")
		m.sh("echo mine > edited-between-calls")
		call := m.call("echo 9 > src/a; mv src/deep moved; chmod +x mode; touch same; ln -sfn mode link; mkdir empty; mkfifo pipe")
		m.wantChanges(call, "created empty", "modified link", "modified mode", "created moved", "created moved/b", "modified src/a",
			"removed src/deep", "removed src/deep/b")
		m.wantChanges(m.call("echo 5 > moved/b"), "modified moved/b")
		m.wantChanges(m.call("echo 6 > moved/b"), "modified moved/b")
		m.wantChanges(m.call("echo x > brief; rm brief"))
	}
}

func TestAWatcherThatOverflowsMissesNothing(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir noisy quiet; touch noisy/a noisy/b; echo old > quiet/file")
	checkpoint := m.begin(Path{Path: "quiet/file"})
	var limit int
	_, _ = fmt.Sscan(m.sh("cat /proc/sys/fs/inotify/max_queued_events 2>/dev/null || echo 0"), &limit)
	for at := range limit + 10 {
		m.must(os.Chmod(m.path([]string{"noisy/a", "noisy/b"}[at%2]), 0o644))
	}
	m.sh("echo new > quiet/file")
	m.must(checkpoint.End())
	m.wantChanges(checkpoint.id, "modified quiet/file")
	m.wantChanges(m.call("echo newer > quiet/file"), "modified quiet/file")
}

func TestAFileIsSeenToChangeThroughItsOtherNames(t *testing.T) {
	m := newMachine(t)
	m.sh("echo old > a; echo old > b; ln b ../outside")
	m.wantChanges(m.call("ln a twin; echo new >> twin", Path{Path: "twin"}), "modified a", "created twin")
	m.wantChanges(m.call("echo new >> ../outside", Path{Path: "c"}), "modified b")
}

func TestAProjectThatIsReplacedIsWatchedAgain(t *testing.T) {
	m := newMachine(t)
	m.call("echo 1 > a")
	m.sh("cd ..; mv project old; mkdir project; echo 2 > project/b")
	m.wantChanges(m.call("echo 3 > b; echo 4 > ../old/a"), "modified b")
}

func TestIgnoredDirectoriesAreHeldOnlyWhenNamed(t *testing.T) {
	m := newMachine(t)
	m.sh(`git init -q; printf '\xef\xbb\xbfdist/\r\nvendor\r\n.env\r\n.vscode\r\n' > .gitignore
		mkdir -p dist/x vendor/cache .vscode node_modules/m
		for f in dist/x/a vendor/kept vendor/cache/b .env .vscode/tasks.json node_modules/m/c; do echo old > $f; done; git add -f vendor/kept`)
	const editAll = "for f in dist/x/a vendor/kept vendor/cache/b .env .vscode/tasks.json node_modules/m/c; do echo new > $f; done"
	m.wantChanges(m.call(editAll), "modified .env", "modified .vscode/tasks.json", "modified vendor/kept")

	coverage, err := m.store.Survey(t.Context(), m.reach())
	m.must(err)
	const why = "an ignored directory"
	want := []Gap{{m.path("dist"), why}, {m.path("node_modules"), why}, {m.path("vendor/cache"), why}}
	if !slices.Equal(coverage.Exposed, want) {
		t.Errorf("exposed are %v, want %v", coverage.Exposed, want)
	}

	before := m.picture()
	call := m.call("rm -r vendor; echo newer > dist/x/a; mkdir -p sub/node_modules/n; touch sub/node_modules/n/d",
		removing("vendor"), Path{Path: "dist/x/a"}, Path{Path: "sub/node_modules/n/d"})
	m.undo(operator.UndoRequest{Call: call})
	m.wantPicture(before)

	plan := m.undo(operator.UndoRequest{Call: m.call("mv dist dist.old")})
	m.wantStep(plan, "dist", operator.Impossible, "ignored directory")
	m.wantStep(plan, "dist.old/x/a", operator.Leave, "all that is left of dist")
	m.wantFile("dist.old/x/a", "new\n")
}

func TestChangingWhatIsIgnoredChangesNoFile(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir out src; echo 1 > out/a; echo 2 > src/b; echo out > .gitignore")
	m.wantChanges(m.call("echo src > .gitignore; echo 3 > src/b"), "modified .gitignore", "modified src/b")
	m.wantChanges(m.call("echo 4 > out/a"), "modified out/a")
	m.store = m.open()
	m.wantChanges(m.call("echo 5 > src/b"))
}

func TestWhatCannotBeHeldIsSaidBeforehand(t *testing.T) {
	m := newMachine(t)
	m.settings.MaxSize = 4 << 20
	m.sh(`git init -q; mkdir data ../.ssh ../many; echo key > ../.ssh/id_rsa; echo '*.db' > .gitignore
		for f in data/tracked data/loose data/local.db; do head -c 2000000 /dev/zero > $f; done; git add data/tracked
		for n in 1 2 3 4; do head -c 1000000 /dev/zero > ../many/$n; done`)
	for _, c := range []struct {
		path Path
		want []string
	}{
		{removing("data"), []string{"data/local.db", "data/loose", "data/tracked"}},
		{Path{Path: "data", Extent: AllBelow}, nil},
		{Path{Path: "data/loose", Loses: true}, []string{"data/loose"}},
		{Path{Path: "data", Extent: Tracked, Loses: true}, nil},
		{Path{Path: ".", Extent: Untracked, Loses: true}, []string{"data/loose"}},
		{Path{Path: ".", Extent: UntrackedAndIgnored, Loses: true}, []string{"data/local.db", "data/loose"}},
		{removing("../.ssh/id_rsa"), []string{"../.ssh/id_rsa"}},
		{removing("../many"), []string{"../many"}},
		{removing("../many/1"), nil},
	} {
		coverage, err := m.store.Survey(t.Context(), m.reach(c.path))
		m.must(err)
		var got []string
		for _, gap := range coverage.Lost {
			name, _ := filepath.Rel(m.project, gap.Path)
			got = append(got, name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v would lose %q, want %q", c.path, got, c.want)
		}
	}
}

func TestCredentialsAreNeverCopied(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir ../.ssh; echo MARKER-OF-A-KEY > ../.ssh/id_rsa; ln ../.ssh/id_rsa hard; ln -s ../.ssh soft; echo 'gitdir: ../.ssh' > .git")
	m.settings.Protected = protectedIn(m.home)
	m.call("echo MARKER-OF-A-FILE > plain; rm ../.ssh/id_rsa hard", removing("../.ssh"), Path{Path: "plain"})
	stored := func(content string) (found bool) {
		hash := sha256.Sum256([]byte(content))
		m.must(m.store.reader.use(func(db *database) error { return db.row("SELECT 1 FROM "+chunkSQL, []any{hash[:]}, &found) }))
		return found
	}
	if stored("MARKER-OF-A-KEY\n") || !stored("MARKER-OF-A-FILE\n") {
		t.Error("the store has the key, or this test cannot see what it has")
	}
	if strings.Contains(m.sh("cat ../state/undo/*"), "MARKER") {
		t.Error("content is stored as plain text")
	}
	if open := m.sh("find ../state/undo -perm /077"); open != "" {
		t.Errorf("others may read %s", open)
	}
}

func TestChangesOfOthersAreNotBlamedSilently(t *testing.T) {
	m := newMachine(t)
	unsure := func(call *Checkpoint) map[string]string {
		m.must(call.End())
		why := map[string]string{}
		for _, c := range m.changes(call.id) {
			why[c.Path] = c.Unsure
		}
		return why
	}
	want := func(got map[string]string, doubts map[string]doubt) {
		t.Helper()
		for path, d := range doubts {
			if why, listed := got[path]; !listed || why != d.String() || len(got) != len(doubts) {
				t.Errorf("got %q, want %s to be: %s", got, path, d)
			}
		}
	}

	listed := m.begin(Path{Path: "a"})
	m.age(listed, time.Second)
	m.sh("echo call > a; echo user > b")
	want(unsure(listed), map[string]doubt{"a": sure, "b": outOfReach})
	m.wantStep(m.undo(operator.UndoRequest{Call: listed.id}), "b", operator.Leave, "somebody else probably did")
	m.wantFile("b", "user\n")

	first := m.begin()
	m.age(first, time.Second)
	m.sh("echo 1 > alone")
	m.store = m.open()
	second := m.begin()
	third := m.begin(Path{Path: "named"})
	m.sh("echo 2 > either; echo 3 > named")
	want(unsure(third), map[string]doubt{"named": sure})
	want(unsure(second), map[string]doubt{"either": overlapped})
	want(unsure(first), map[string]doubt{"alone": notNamed, "either": overlapped})

	server := m.begin()
	m.must(server.Detach())
	m.age(server, time.Hour)
	m.wantChanges(m.call("echo 4 > built"), "created built")
	m.sh("echo user > typed")
	want(unsure(server), map[string]doubt{"typed": duringJob})
}

func TestACallWhoseHostDiedIsCompletedByTheNext(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir -p node_modules/m; echo 1 > a; echo 2 > node_modules/m/b; echo 3 > ../c")
	before := m.picture()
	killed := m.begin(removing("a"), removing("node_modules"), removing("../c"))
	m.sh("rm -r a node_modules ../c")
	killed.ended = true
	m.dead[killed.id] = true

	m.store = m.open()
	sets, err := m.store.ChangeSets(operator.ChangeQuery{})
	if err != nil || len(sets) != 1 || sets[0].Running || !sets[0].Unsure || sets[0].Count.Files != 3 {
		t.Fatalf("got %+v, %v", sets, err)
	}
	m.undo(operator.UndoRequest{Call: killed.id})
	m.wantPicture(before)
	m.wantFile("../c", "3\n")
}

func TestPathsThatBecomeKnownLateAreHeld(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir node_modules; echo 1 > node_modules/a; head -c 2000000 /dev/zero > big")
	checkpoint := m.begin(Path{Path: "other"})
	lost, err := checkpoint.Extend(t.Context(), m.reach(removing("node_modules"), removing("big")).Paths)
	if err != nil || len(lost) != 1 || lost[0].Path != m.path("big") {
		t.Fatalf("got %v, %v", lost, err)
	}
	m.sh("rm -r node_modules")
	m.must(checkpoint.End())
	m.undo(operator.UndoRequest{Call: checkpoint.id})
	m.wantFile("node_modules/a", "1\n")
}

func TestProcessesShareAStore(t *testing.T) {
	m := newMachine(t)
	var calls [4][10]record.ID
	var writers sync.WaitGroup
	for writer := range calls {
		store := m.open()
		writers.Go(func() {
			for at := range calls[writer] {
				name := fmt.Sprint("file", writer)
				checkpoint, _, err := store.Begin(t.Context(), m.about(), m.reach(Path{Path: name}))
				if err == nil {
					calls[writer][at] = checkpoint.id
					err = errors.Join(os.WriteFile(m.path(name), fmt.Append(nil, at), 0o600), checkpoint.End())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	for writer := range calls {
		for at := len(calls[writer]) - 1; at > 0; at-- {
			m.undo(operator.UndoRequest{Call: calls[writer][at]})
			m.wantFile(fmt.Sprint("file", writer), fmt.Sprint(at-1))
		}
	}
}
