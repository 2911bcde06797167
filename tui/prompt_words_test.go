package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/effects"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/threat"
)

var (
	userHome = filepath.FromSlash("/home/u")
	webapp   = filepath.Join(userHome, "code", "webapp")
)

// askInProject shows a request from a session of the project webapp.
func (c *console) askInProject(request approvals.Request) {
	request.Project = webapp
	c.change(func() { c.state.Host.UserHome = userHome })
	c.ask(request)
}

// promptLines returns the lines of the screen that the prompt takes.
func (c *console) promptLines() []string {
	lines := strings.Split(c.screen(), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.IndexAny(line, "┏┃┗") != 0 })
}

func TestOneLineCommandTakesAtMostNineLines(t *testing.T) {
	narrow.run(t, func(c *console) {
		request := shellRequest("r1", "npm install")
		request.OffersUnconfined = true
		request.Needs = []approvals.Need{
			{Kind: approvals.Program, Subject: "npm install", Dir: webapp},
			{Kind: approvals.Category, Subject: approvals.Network, Program: "npm install", Dir: webapp},
			{Kind: approvals.WriteDir, Subject: filepath.Join(userHome, ".npm")},
			{Kind: approvals.ReadDir, Subject: filepath.Join(userHome, ".nvm", "versions", "node", "v22.11.0")},
		}
		request.Effects = []approvals.Effect{{Words: "npm install can change files in the project and ~/.npm, and use the network"}}
		c.askInProject(request)
		c.shows("editor in "+filepath.FromSlash("~/code/webapp")+" wants to run", "Can change files", "the network here", "v22.11.0")
		if len(c.promptLines()) > 9 {
			t.Errorf("the prompt is too tall:\n%s", c.screen())
		}
	})
}

func TestOnlyAReadOutsideTheProjectIsCalledSo(t *testing.T) {
	for dir, outside := range map[string]bool{filepath.Join(userHome, "notes"): true, webapp: false, filepath.Join(webapp, "src"): false} {
		narrow.run(t, func(c *console) {
			request := shellRequest("r1", "cat a.txt")
			request.Needs = []approvals.Need{{Kind: approvals.ReadDir, Subject: dir}}
			c.askInProject(request)
			if strings.Contains(c.screen(), "outside the project") != outside {
				t.Errorf("a read in %s:\n%s", dir, c.screen())
			}
		})
	}
}

func TestAForcedPushTakesAtMostNineLines(t *testing.T) {
	narrow.run(t, func(c *console) {
		request := shellRequest("r1", "git push -f")
		request.OffersUnconfined = true
		request.Needs = []approvals.Need{
			{Kind: approvals.Program, Subject: "git push", Dir: webapp},
			{Kind: approvals.Category, Subject: approvals.Network, Program: "git push", Dir: webapp},
			{Kind: approvals.Category, Subject: approvals.Delete, Program: "git push", Dir: webapp, Irreversible: true},
		}
		const words = "Force-pushes 1 commit to main on origin (https://example.com/webapp.git): 5126222 Fix the total"
		request.Effects = []approvals.Effect{{Words: words, Destructive: true}}
		c.askInProject(request)
		c.shows("cannot be undone", "Fix the total", "never", "unconfined")
		if len(c.promptLines()) > 9 {
			t.Errorf("the prompt is too tall:\n%s", c.screen())
		}
		c.press("d")
		c.shows("N refuses", "any file and any host")
	})
}

func TestEveryCategoryHasWords(t *testing.T) {
	for _, subject := range []string{approvals.Write, approvals.Delete, approvals.System, approvals.Network, approvals.NoUndo} {
		need := approvals.Need{Kind: approvals.Category, Subject: subject}
		if categoryWords([]approvals.Need{need}, false)[0] == "" || need.String() == "" {
			t.Errorf("%s has no words", subject)
		}
	}
	narrow.run(t, func(c *console) {
		request := shellRequest("r1", "touch a")
		request.Needs = []approvals.Need{{Kind: approvals.Category, Subject: approvals.NoUndo}}
		c.askInProject(request)
		c.shows("changes that cannot be undone in any permitted directory")
	})
}

func TestOnlyHarmlessEffectsAreLeftToTheDetails(t *testing.T) {
	narrow.run(t, func(c *console) {
		request := shellRequest("r1", "make-things")
		for n := range 6 {
			request.Effects = append(request.Effects, approvals.Effect{Words: fmt.Sprint("Creates file ", n)})
		}
		deletion := approvals.Effect{Words: "Deletes 9 files: a and 8 more", Destructive: true, Details: []string{"zz"}}
		request.Effects = append(request.Effects, deletion)
		c.ask(request)
		c.shows("! Deletes 9 files: a and 8 more (d shows all)", "… and 5 more effects")
		if len(c.promptLines()) > 9 {
			t.Errorf("the prompt is too tall:\n%s", c.screen())
		}
		c.press("d")
		c.shows("Creates file 5", "│ zz")
	})
}

func TestPromptSaysWhatIsUnusual(t *testing.T) {
	for want, change := range map[string]func(*approvals.Request){
		"has run this; its result waits": func(r *approvals.Request) { r.HasRun = true },
		"outside the project":            func(r *approvals.Request) { r.Dir = userHome },
		"includes deleting": func(r *approvals.Request) {
			r.Command = ""
			r.Needs = []approvals.Need{{Kind: approvals.Category, Subject: approvals.Write}, {Kind: approvals.Category, Subject: approvals.Delete}}
		},
	} {
		narrow.run(t, func(c *console) {
			request := shellRequest("r1", "mkdir x")
			change(&request)
			c.askInProject(request)
			c.shows(want)
		})
	}
}

func TestAnswersNameAllThatTheyKeep(t *testing.T) {
	dirs := []string{webapp, filepath.Join(webapp, "src"), filepath.Join(userHome, "other"), filepath.FromSlash("/srv")}
	dirNames := map[string]string{dirs[0]: "here", dirs[1]: "src", dirs[2]: "other", dirs[3]: "srv"}
	categories := map[string]string{
		approvals.Write: "changing files", approvals.Delete: "deleting", approvals.System: "system programs", approvals.Network: "the network",
	}
	need := rapid.Custom(func(r *rapid.T) approvals.Need {
		dir := rapid.SampledFrom(dirs).Draw(r, "dir")
		program := rapid.SampledFrom([]string{"git commit", "rm", "curl"}).Draw(r, "program")
		category := rapid.SampledFrom([]string{approvals.Write, approvals.Delete, approvals.System, approvals.Network}).Draw(r, "category")
		return rapid.SampledFrom([]approvals.Need{
			{Kind: approvals.Category, Subject: category, Dir: dir, Program: program},
			{Kind: approvals.Category, Subject: category, Dir: dir},
			{Kind: approvals.Program, Subject: program, Dir: dir},
			{Kind: approvals.Tool, Subject: "write_file", Dir: dir},
			{Kind: approvals.ReadDir, Subject: filepath.Join(dir, "read")},
			{Kind: approvals.WriteDir, Subject: filepath.Join(dir, "written")},
			{Kind: approvals.SecretFile, Subject: filepath.Join(dir, ".env")},
		}).Draw(r, "need")
	})
	rapid.Check(t, func(r *rapid.T) {
		w := wording{Request: &approvals.Request{Project: webapp, Needs: rapid.SliceOfN(need, 1, 6).Draw(r, "needs")}, home: userHome}
		check := func(words string, rights []approvals.Need) {
			for _, right := range rights {
				wanted := []string{dirNames[right.Dir], right.Program}
				switch {
				case right.Kind == approvals.Program, right.Kind == approvals.Tool:
					wanted = append(wanted, right.Subject)
				case right.Kind != approvals.Category:
					wanted = append(wanted, w.path(right.Subject))
				case right.Program == "", right.Dir != "" && (right.Subject == approvals.Delete || right.Subject == approvals.Network):
					wanted = append(wanted, categories[right.Subject])
				}
				if slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(words, word) }) {
					r.Fatalf("%q does not name %+v", words, right)
				}
			}
		}
		forSession, _ := w.Grants(approvals.Session)
		check(w.sessionWords(), forSession)
		check(w.neverWords(), w.Refusals())
		if rest, rules := w.Grants(approvals.Always); rules != nil {
			check(strings.Replace(w.alwaysWords(), "the same paths", w.places(forSession), 1), append(rest, rules...))
		}
	})
}

// overwrite returns a request to replace a file's content, with the effects that the engine works out for it.
func overwrite(t *testing.T, before, after string) approvals.Request {
	t.Helper()
	dir := protect.Resolve(t.TempDir())
	path := filepath.Join(dir, "f.go")
	if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
		t.Fatal(err)
	}
	arguments := []byte(`{"path":` + asJSON(path) + `,"content":` + asJSON(after) + `,"origin":"elsewhere"}`)
	setting := effects.Setting{Project: dir, Protected: protect.New(protect.Options{UserHome: t.TempDir()})}
	setting.Scanner = threat.New(config.Threats{}, nil, nil)
	tool := effects.Tool{Server: config.Server{Command: "server"}, Name: "write_file", Arguments: arguments}
	return approvals.Request{
		ID: "r1", Client: "editor", Server: "files", Tool: "files__write_file", Arguments: arguments, Held: true, Expires: time.Now(),
		Needs: []approvals.Need{{Kind: approvals.Tool, Subject: "files__write_file"}}, Effects: effects.OfTool(t.Context(), setting, tool),
	}
}

func TestSmallChangeToALongFileIsOnePage(t *testing.T) {
	before := "\t" + strings.Join(numbered(1, 500), "\n\t")
	middle := numbered(250, 250)[0]
	request := overwrite(t, before, strings.Replace(before, middle, middle+" more", 1))
	narrow.run(t, func(c *console) {
		c.ask(request)
		c.shows("wants to call write_file of files", "content: 500 lines, shown as the diff", `origin: "elsewhere"`, " 250 +     "+middle+" more")
		c.wait(armWait)
		c.press("y")
		c.sent(allowedOnce("r1"))
	})
}

func TestArgumentThatTheDiffMayNotShowIsShown(t *testing.T) {
	cut := overwrite(t, "old\n", "first\n"+strings.Repeat("x", 300<<10)+" unseen\n")
	if len(cut.Effects) == 0 || cut.Effects[0].Diff == "" || strings.Contains(cut.Effects[0].Diff, "unseen") {
		t.Fatal("this test needs a diff that is cut short")
	}
	requests := []approvals.Request{cut}
	edit := []approvals.Effect{{Diff: "@@ -1 +1 @@\n-old\n+new\n"}}
	for _, arguments := range []string{
		`{"content":"unseen","content":"new"}`, `{"content":"new","Content":"unseen"}`, `{"content":"new","note":"unseen"}`,
		`{"edits":[{"oldText":"old","newText":"new","note":"unseen"}]}`, `{"old_string":"old","new_string":"new","content":"unseen"}`,
	} {
		requests = append(requests, approvals.Request{Arguments: []byte(arguments), Effects: edit})
	}
	for _, request := range requests {
		if lines, _ := (wording{Request: &request}).mainLines(76, 1, unbounded); !strings.Contains(strings.Join(lines, ""), "unseen") {
			t.Errorf("some of %s is hidden", head(string(request.Arguments), 100))
		}
	}
}

func TestDiffMarksTheChangedWords(t *testing.T) {
	o := outline{width: 76, maxLines: unbounded}
	o.diff("@@ -7,2 +7,2 @@\n-\tx := price * 2\n-    y()\n+\tx := cost * 2\n+\ty()\n")
	want := []string{"   7 -     x := price * 2", "   8 -     y()", "   7 +     x := cost * 2", "   8 + ␉   y()"}
	drawn := strings.Join(o.lines, "\n")
	if ansi.Strip(drawn) != strings.Join(want, "\n") {
		t.Errorf("the diff is drawn as:\n%s", drawn)
	}
	if !strings.Contains(drawn, red.badge().render("price")) || !strings.Contains(drawn, green.badge().render("cost")) {
		t.Errorf("the changed words are not marked: %q", drawn)
	}
}

func TestPanesStayWhereTheyAreBehindThePrompt(t *testing.T) {
	for _, size := range []scenario{narrow, wide} {
		size.run(t, func(c *console) {
			c.set(func() { c.populate("") })
			corners := func() (found []string) {
				for y, line := range strings.Split(c.screen(), "\n")[:size.height-10] {
					found = append(found, fmt.Sprint(y, strings.Count(line, "╭"), strings.Count(line, "╰")))
				}
				return found
			}
			before := corners()
			c.ask(shellRequest("r1", "mkdir x"))
			c.shows("wants to run")
			if !slices.Equal(corners(), before) {
				t.Errorf("the panes moved:\n%s", c.screen())
			}
		})
	}
}
