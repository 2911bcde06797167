package approvals

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestWhatEachAnswerKeepsOfProjectsHostsAndLogins(t *testing.T) {
	root := filepath.FromSlash("/code/app")
	project := Need{Kind: Project, Subject: root}
	directory := Need{Kind: WriteDir, Subject: root}
	program := Need{Kind: Program, Subject: "gh pr view", Dir: root}
	host := Need{Kind: Host, Subject: "example.invalid:443", Program: "gh"}
	login := Need{Kind: Login, Subject: "gh"}
	inSandbox := program
	inSandbox.Sandbox = root
	request := Request{Project: root, Needs: []Need{inSandbox, host, login, directory, {Kind: EachTime, Subject: "x", Sandbox: root}}}
	for scope, want := range map[Scope]struct{ forSession, rules []Need }{
		Session:        {forSession: []Need{program, host, login, directory}},
		Always:         {[]Need{login}, []Need{program, host, directory}},
		ProjectSession: {forSession: []Need{directory, project}},
		ProjectAlways:  {[]Need{directory}, []Need{project}},
	} {
		if forSession, rules := request.Grants(scope); !slices.Equal(forSession, want.forSession) || !slices.Equal(rules, want.rules) {
			t.Errorf("%s keeps %v and saves %v", scope, forSession, rules)
		}
	}
	if !project.Covers(inSandbox) || project.Covers(program) || inSandbox.Covers(program) {
		t.Error("the project must cover exactly the needs that are marked for it")
	}
	if project.Covers(Need{Kind: Category, Subject: Delete, Dir: root, Sandbox: root, Irreversible: true}) {
		t.Error("the project covers a deletion that the checkpoint cannot hold")
	}
	if rights := (Rules{{Need: login}}).Rights(); rights != nil {
		t.Errorf("an edited file grants %v", rights)
	}
	never := Request{Needs: []Need{host}}.Refusals()
	if len(never) != 1 || !never[0].Refuses(Need{Kind: Host, Subject: host.Subject, Program: "curl"}) || never[0].Refuses(login) {
		t.Errorf("never refuses %v", never)
	}
	for _, scope := range []Scope{ProjectSession, ProjectAlways} {
		if request.accepts(Decision{Allow: true, Scope: scope}) == nil {
			t.Errorf("%s was accepted, and not offered", scope)
		}
	}
}
