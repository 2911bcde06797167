//go:build unix

package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpconsole/approvals"
	"mcpconsole/engine/project"
	"mcpconsole/engine/shell/judge"
)

// A deed is one command or tool call, with what a person would have to be told for a grant to cover it.
type deed struct {
	// line is a shell command to run in a directory, or else tool is called on a file there.
	line, tool string
	// actor is how a rule would name it, and kind how a grant for a session would.
	actor, kind string
}

const (
	changes = "create and change files"
	deletes = "delete files and discard work"
)

var deeds = []deed{
	{line: "mkdir new", actor: "`mkdir`", kind: changes},
	{line: "touch -c new", actor: "`touch`", kind: changes},
	{line: "echo a > new", actor: "with > and >>", kind: changes},
	{line: "sed -i s/a/b/ file", actor: "`sed`", kind: changes},
	{line: "rm file", actor: "`rm`", kind: deletes},
	{line: "rm -rf sub", actor: "`rm`", kind: deletes},
	{line: "find sub -delete", actor: "`find`", kind: deletes},
	{line: "make test", actor: "`make test`", kind: "`make test`"},
	{line: "make install", actor: "`make install`", kind: "`make install`"},
	{tool: "edit", actor: "m__edit", kind: "m__edit"},
	{tool: "wipe", actor: "m__wipe", kind: "m__wipe"},
}

type step struct {
	deed
	dir string
}

// planOf judges the steps as one line, or as the call of the first step's tool.
func planOf(t *rapid.T, p *Policy, session Session, scratch string, steps []step) Plan {
	first := steps[0]
	action := Action{Server: "m", Tool: tool(first.tool, false), Arguments: fmt.Appendf(nil, `{"path":%q}`, first.dir+"/file")}
	if first.tool == "" {
		var commands []string
		for _, s := range steps {
			commands = append(commands, "cd "+s.dir+" && "+s.line)
		}
		line := strings.Join(commands, " && ")
		call := judge.Call{Dir: session.Dir, Project: session.Root, ProjectPermitted: true, Scratch: []string{scratch}}
		call.Granted = p.Rights(session)
		action = Action{Effect: p.Shell.EffectOf(line, session.Dir, p.Shell.Line(line, call).Verdict)}
	}
	plan, err := p.Judge(session, action)
	if err != nil || len(plan.Needs) == 0 {
		t.Fatalf("%+v needs nothing, or is refused: %v", steps, err)
	}
	return plan
}

func TestWhateverAGrantCoversWasNamedInThePromptThatGaveIt(t *testing.T) {
	m := newMachine(t)
	home := m.source.UserHome
	// They are the console's directory, the session's project, a part of that, and one that is neither.
	dirs := []string{m.source.Directory, home + "/own", home + "/own/part", home + "/elsewhere"}
	for _, dir := range dirs {
		if err := os.MkdirAll(dir+"/sub", 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+"/file", nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p := m.policy(server)
	scratch := t.TempDir()
	steps := rapid.Custom(func(t *rapid.T) step {
		return step{rapid.SampledFrom(deeds).Draw(t, "deed"), rapid.SampledFrom(dirs).Draw(t, "dir")}
	})
	covered := 0
	rapid.Check(t, func(t *rapid.T) {
		asked := rapid.SliceOfN(steps, 1, 3).Draw(t, "asked")
		if asked[0].tool == "" {
			asked = slices.DeleteFunc(asked, func(s step) bool { return s.tool != "" })
		}
		scope := rapid.SampledFrom([]approvals.Scope{approvals.Once, approvals.Session, approvals.Always}).Draw(t, "scope")
		session := holding()
		session.Place = project.Place{Root: dirs[1], Dir: dirs[1]}
		request := approvals.Request{Needs: planOf(t, p, session, scratch, asked).Missing}
		forSession, rules := request.Grants(scope)
		rights := slices.Concat(forSession, rules)
		session.Held = func() []approvals.Need { return rights }

		for _, d := range deeds {
			for _, dir := range dirs {
				if len(planOf(t, p, session, scratch, []step{{d, dir}}).Missing) > 0 {
					continue
				}
				covered++
				what := d.kind
				if scope == approvals.Always {
					what = d.actor
				}
				if !slices.ContainsFunc(rights, func(right approvals.Need) bool { return names(right.String(), what, dir) }) {
					t.Fatalf("%+v goes ahead in %s, but the prompt for %s named only: %s", d, dir, scope, approvals.Describe(rights))
				}
			}
		}
	})
	if covered == 0 {
		t.Error("no grant covered anything")
	}
}

// names reports whether words name a deed, and dir or a directory above it.
func names(words, what, dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if strings.Contains(words, what) && strings.Contains(words+" ", " in "+dir+" ") {
			return true
		}
	}
	return false
}
