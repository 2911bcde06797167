//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// oddNames are those of the random files. The last three are ignored, the first of them as a directory that is left out.
var oddNames = []string{
	"a", "b.txt", "src", "with space", "-dash", "new\nline", "é日本", "not\xffutf8", "*", "'q\"", "Case", "case", "dist", "x.log", "local",
}

// A randomProject is a tree of files, with or without git, in which random lines are run and undone.
type randomProject struct {
	*rig.Home
	t      *testing.T
	random *rand.Rand
	hasGit bool
}

func pick[T any](p *randomProject, from []T) T { return from[p.random.IntN(len(from))] }

func (p *randomProject) sh(script string) string {
	p.t.Helper()
	out, err := p.Program("bash", "-c", script).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// paths lists all in the project but git's own files, from the project.
func (p *randomProject) paths() (paths []string) {
	err := filepath.WalkDir(p.Work, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || path == p.Work:
		case d.Name() != ".git":
			paths = append(paths, strings.TrimPrefix(path, p.Work+"/"))
		case d.IsDir():
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return paths
}

// quoted spells any name in ASCII, so that it survives JSON.
func quoted(path string) string {
	var word strings.Builder
	for _, b := range []byte("./" + path) {
		if b >= 'a' && b <= 'z' || b == '/' || b == '.' {
			word.WriteByte(b)
		} else {
			fmt.Fprintf(&word, `\x%02x`, b)
		}
	}
	return "$'" + word.String() + "'"
}

// place returns a path that may or may not exist, in the project or in one of its directories.
func (p *randomProject) place() string {
	dirs := slices.DeleteFunc(append(p.paths(), "."), func(path string) bool {
		info, err := os.Lstat(filepath.Join(p.Work, path))
		return err != nil || !info.IsDir()
	})
	return quoted(filepath.Join(pick(p, dirs), pick(p, oddNames)))
}

// command returns one that changes files. It may well fail.
func (p *randomProject) command(withGit bool) string {
	old := p.place()
	if paths := p.paths(); len(paths) > 0 {
		old = quoted(pick(p, paths))
	}
	n := p.random.IntN(1000)
	commands := []string{
		fmt.Sprintf("echo %d > %s", n, p.place()), fmt.Sprintf("echo %d >> %s", n, old), ": > " + old, "touch " + p.place(),
		"mkdir -p " + p.place() + "/empty", fmt.Sprintf("d=%s; mkdir -p \"$d/in\" && seq %d > \"$d/in/f\"", p.place(), 100*n),
		"rm -rf " + old, "mv " + old + " " + p.place(), "cp -a " + old + " " + p.place(), "sed -i s/1/one/ " + old,
		"ln -sfn " + pick(p, []string{"a", "src", "nowhere"}) + " " + p.place(), "chmod " + pick(p, []string{"700 ", "755 ", "-R g+w "}) + old,
		fmt.Sprintf("rm -rf %[1]s && mkdir %[1]s && echo %[2]d > %[1]s/a", old, n), fmt.Sprintf("rm -rf %[1]s && echo %[2]d > %[1]s", old, n),
		"for f in $(echo dist local); do rm -rf $f; done", "find . -name x.log -delete",
	}
	if withGit {
		commands = append(commands,
			"git reset --hard HEAD~1 && git clean -fdx", "git add -A", fmt.Sprintf("git add -A && git commit -qm %d", n), "git stash -u",
			"git stash drop", fmt.Sprintf("git checkout -qb topic%d", n), "git branch -D spare", "git checkout -- .", "git clean -fd")
	}
	return pick(p, commands)
}

func (p *randomProject) scatter(commands int) {
	for range commands {
		p.sh(p.command(false) + "; true")
	}
}

// state is all that an undo must restore.
func (p *randomProject) state() map[string]string {
	state := map[string]string{}
	for _, name := range p.paths() {
		path := filepath.Join(p.Work, name)
		info, err := os.Lstat(path)
		if err != nil {
			p.t.Fatal(err)
		}
		content, isLink := os.Readlink(path)
		if isLink != nil {
			content = p.Read(path)
		}
		state[name] = fmt.Sprint(info.Mode(), " ", content)
	}
	if p.hasGit {
		state["git"] = p.sh("git rev-parse HEAD --symbolic-full-name HEAD; git for-each-ref; git stash list --format=%H; git ls-files -s")
	}
	return state
}

func (p *randomProject) wantState(want map[string]string, after string) {
	p.t.Helper()
	got := p.state()
	all := maps.Clone(want)
	maps.Copy(all, got)
	for name := range all {
		if got[name] != want[name] {
			p.t.Fatalf("after %s, %q is %.200q, want %.200q", after, name, got[name], want[name])
		}
	}
}

func (p *randomProject) setUp(kind string) {
	p.Write(filepath.Join(p.User, ".gitconfig"), "[user]\nname = T\nemail = t@example.com\n")
	p.sh(`printf 'dist/\n*.log\nlocal\n' > .gitignore`)
	p.scatter(12)
	if p.hasGit = kind != "no git"; p.hasGit {
		p.sh("git init -q && git add -A && git commit -qm one && git branch spare")
		for range 3 {
			p.scatter(4)
			p.sh("git add -A && git commit -q --allow-empty -m more")
		}
		p.sh("echo stashed >> .gitignore && git stash -q")
	}
	if kind == "linked work tree" {
		p.sh("git worktree add -q ../linked")
		p.Work = p.Path("linked")
	}
	p.scatter(6)
	p.sh("mkdir -p dist/in; echo built > dist/in/f; echo log > x.log; true")
}

func TestUndoRestoresRandomTreesAfterRandomLines(t *testing.T) {
	const rounds = 2
	for round := range rounds {
		for at, kind := range []string{"git", "linked work tree", "no git"} {
			t.Run(fmt.Sprint(kind, " ", round), func(t *testing.T) {
				t.Parallel()
				home := rig.NewHome(t, scripted+"auto_approve = ['write']\n[security]\nwhitelisted_directories = ['@ROOT/work', '@ROOT/linked']\n")
				p := &randomProject{Home: home, t: t, random: rand.New(rand.NewPCG(uint64(round), uint64(at)))}
				p.setUp(kind)
				p.Serve()
				p.undoRandomLines(p.Connect())
			})
		}
	}
}

func (p *randomProject) undoRandomLines(client *rig.Client) {
	var lines, calls []string
	states := []map[string]string{p.state()}
	for turn := range 8 {
		line := p.command(p.hasGit) + "; " + p.command(p.hasGit)
		if turn == 3 && p.hasGit {
			line = "git reset --hard HEAD~1 && git clean -fdx"
		}
		p.t.Logf("%s\n%s", line, client.Call("execute_command", object{"command": line}).Text())
		if rows := p.Rows("changes", "--json"); len(rows) > 0 && !slices.Contains(calls, rows[len(rows)-1].Get("call").String()) {
			lines = append(lines, line)
			calls = append(calls, rows[len(rows)-1].Get("call").String())
			states = append(states, p.state())
		}
		p.wantState(states[len(states)-1], line+", which has no changes on record")
	}
	// All at once, that undone in turn, and then call by call.
	p.Run("undo", "--yes", "--session", p.Rows("changes", "--json")[0].Get("session").String())
	p.wantState(states[0], "undoing the session")
	p.Run("undo", "--yes", "--session", "undo")
	p.wantState(states[len(calls)], "undoing the undo")
	for at, call := range slices.Backward(calls) {
		p.Run("undo", "--yes", call)
		p.wantState(states[at], "undoing "+lines[at])
	}
}
